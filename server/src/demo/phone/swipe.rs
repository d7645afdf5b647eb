//! Simulated swipes: arcs on the screen, with a person's own place, pace and pressure.

use std::f32::consts::PI;

use rand::{Rng, rngs::StdRng};
use stillyou_proto::v1::{TouchAction, Touches};

use super::{SECOND_US, around};

/// The screen is 65 by 116 mm.
pub const DPI: f32 = 420.0;
const PX_PER_MM: f32 = DPI / 25.4;
const FRAME_US: i64 = 16_667;

/// A person's typical swipe up the screen. Lengths are in millimetres.
#[derive(Clone, Debug)]
pub struct Hand {
    start: [f32; 2],
    length: f32,
    /// How far it ends to the right of its start, as a share of its length.
    lean: f32,
    /// How far its middle bulges to the right, as a share of its length.
    bow: f32,
    seconds: f32,
    /// Above 1 the finger speeds up until it lifts; below 1 it starts fast and comes to rest.
    snap: f32,
    pressure: f32,
    size: f32,
}

impl Hand {
    pub const RIGHT_THUMB: Self = Self {
        start: [47.0, 74.0],
        length: 18.0,
        lean: 0.35,
        bow: -0.09,
        seconds: 0.16,
        snap: 1.4,
        pressure: 0.45,
        size: 0.17,
    };

    pub const LEFT_DRAG: Self = Self {
        start: [21.0, 64.0],
        length: 33.0,
        lean: -0.12,
        bow: 0.03,
        seconds: 0.62,
        snap: 0.7,
        pressure: 0.72,
        size: 0.27,
    };

    pub fn draw(rng: &mut StdRng) -> Self {
        let side = if rng.random_bool(0.8) { 1.0 } else { -1.0 };
        Self {
            start: [32.5 + side * rng.random_range(2.0..16.0), rng.random_range(58.0..85.0)],
            length: rng.random_range(14.0..34.0),
            lean: side * rng.random_range(0.0..0.4),
            bow: -side * rng.random_range(0.0..0.1),
            seconds: rng.random_range(0.15..0.6),
            snap: rng.random_range(0.6..1.6),
            pressure: rng.random_range(0.42..0.75),
            size: rng.random_range(0.15..0.28),
        }
    }

    pub fn towards(&self, other: &Self, share: f32) -> Self {
        let blend = |of: fn(&Self) -> f32| of(self) + share * (of(other) - of(self));
        Self {
            start: [blend(|hand| hand.start[0]), blend(|hand| hand.start[1])],
            length: blend(|hand| hand.length),
            lean: blend(|hand| hand.lean),
            bow: blend(|hand| hand.bow),
            seconds: blend(|hand| hand.seconds),
            snap: blend(|hand| hand.snap),
            pressure: blend(|hand| hand.pressure),
            size: blend(|hand| hand.size),
        }
    }

    /// One swipe, somewhere in the second that begins at `second_us`.
    pub fn swipe(&self, second_us: i64, rng: &mut StdRng) -> Touches {
        let this = self.vary(rng);
        let frames = ((this.seconds * 1e6) as i64 / FRAME_US).clamp(6, 52);
        let down_us = second_us + rng.random_range(0..SECOND_US - (frames + 1) * FRAME_US);
        let mut touches = Touches::default();
        for frame in 0..=frames {
            let elapsed = frame as f32 / frames as f32;
            let [x, y] = this.position(elapsed);
            // The finger settles onto the glass, and lightens as it leaves.
            let contact = 0.9 + 0.25 * (PI * elapsed).sin() - 0.35 * elapsed.powi(4);
            touches.time_us.push(down_us + frame * FRAME_US + rng.random_range(0..1500));
            touches.pointer.push(0);
            touches.push_action(match frame {
                0 => TouchAction::Down,
                _ if frame == frames => TouchAction::Up,
                _ => TouchAction::Move,
            });
            touches.x_px.push(around(x * PX_PER_MM, 0.7, rng));
            touches.y_px.push(around(y * PX_PER_MM, 0.7, rng));
            touches.pressure.push(around(this.pressure * contact, 0.02, rng));
            touches.size.push(around(this.size * contact, 0.012, rng));
        }
        touches
    }

    /// Nobody makes the same swipe twice.
    fn vary(&self, rng: &mut StdRng) -> Self {
        Self {
            start: [around(self.start[0], 2.0, rng), around(self.start[1], 4.0, rng)],
            length: self.length * around(1.0, 0.14, rng),
            lean: around(self.lean, 0.06, rng),
            bow: around(self.bow, 0.015, rng),
            seconds: self.seconds * around(1.0, 0.14, rng),
            snap: self.snap * around(1.0, 0.1, rng),
            pressure: around(self.pressure, 0.04, rng),
            size: around(self.size, 0.015, rng),
        }
    }

    /// Where the finger is when the share `elapsed` of the swipe's time has passed.
    fn position(&self, elapsed: f32) -> [f32; 2] {
        let along = (elapsed.powf(self.snap) * 0.42 * PI).sin() / (0.42 * PI).sin();
        let across = self.lean * along + self.bow * 4.0 * along * (1.0 - along);
        [self.start[0] + self.length * across, self.start[1] - self.length * along]
    }
}
