//! Turns motion from the phone's axes into the walker's: up, swing and forward.

use super::signal::{self, Channel, SILENCE, Signal, Vector, along, cross, inner, unit};

/// Typical sizes in a pocket, in m/s² and rad/s, which bring the channels near unit variance.
const ACCELERATION_SCALE: f32 = 4.0;
const TURN_SCALE: f32 = 1.5;

/// Acceleration without gravity, then rate of turn, each along up, swing and forward.
///
/// Up is against gravity. Swing is the level axis about which the leg turns most; without a
/// gyroscope, it lies across the strongest level acceleration.
pub(super) fn channels(acceleration: &Signal, turn: Option<&Signal>) -> [Channel; 6] {
    let up = unit(signal::mean(acceleration));
    let movement = signal::centred(acceleration);
    let swing = match turn {
        Some(turn) => main_level_axis(&signal::centred(turn), up),
        None => cross(main_level_axis(&movement, up), up),
    };
    let forward = cross(up, swing);
    let moved = |axis| along(&movement, axis).map(|value| value / ACCELERATION_SCALE);
    let turned = |axis| along(turn.unwrap_or(&SILENCE), axis).map(|value| value / TURN_SCALE);
    [moved(up), moved(swing), moved(forward), turned(up), turned(swing), turned(forward)]
}

/// An acceleration, of a phone that stands upright, whose channels are the first three of `input`.
pub(super) fn acceleration(input: &[f32]) -> Signal {
    std::array::from_fn(|point| {
        let [up, swing, forward] = [0, 1, 2]
            .map(|channel| ACCELERATION_SCALE * input.get(channel * signal::POINTS + point).unwrap_or(&0.0));
        [up + 9.81, swing, forward]
    })
}

/// The level direction in which a centred signal varies most. Of its two senses, this is the one
/// with positive skew: a leg swings forward faster than it moves back.
fn main_level_axis(centred: &Signal, up: Vector) -> Vector {
    let [up_x, _, _] = up;
    let first = unit(cross(up, if up_x.abs() < 0.7 { [1.0, 0.0, 0.0] } else { [0.0, 1.0, 0.0] }));
    let second = cross(up, first);
    let (p, q) = (along(centred, first), along(centred, second));
    let (sin, cos) = (0.5 * (2.0 * inner(&p, &q)).atan2(inner(&p, &p) - inner(&q, &q))).sin_cos();
    let ([a, b, c], [x, y, z]) = (first, second);
    let axis = [a * cos + x * sin, b * cos + y * sin, c * cos + z * sin];
    let skew: f32 = along(centred, axis).iter().map(|value| value.powi(3)).sum();
    axis.map(|value| value * skew.signum())
}
