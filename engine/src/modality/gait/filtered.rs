//! Motion along the phone's own axes, at 50 Hz, through a third-order Butterworth low-pass filter.

use std::f32::consts::PI;

use stillyou_proto::v1::{Events, Sensor};

pub use super::signal::STEP_US;
use super::signal::{self, POINTS, POINTS_PER_SECOND};
use crate::window::Window;

/// For each point: acceleration, then rate of turn, along x, y and z. A missing sensor reads zero.
pub const SHAPE: &[usize] = &[POINTS, 6];

const CUT_OFF_HZ: f32 = 20.0;

/// The encoder's input, in [`SHAPE`].
pub fn input(window: &Window) -> Vec<f32> {
    stretch(&window.events, window.start_us, POINTS).into_flattened()
}

/// The same for any motion, walking or not, and of any length.
pub fn stretch(events: &Events, start_us: i64, points: usize) -> Vec<[f32; 6]> {
    let [acceleration, turn] = [Sensor::Accelerometer, Sensor::Gyroscope].map(|sensor| {
        let motion = events.motion.iter().find(|motion| motion.sensor() == sensor);
        let grid = motion.into_iter().flat_map(move |motion| signal::points(motion, start_us));
        grid.chain(std::iter::repeat([0.0; 3])).take(points)
    });
    let mut rows: Vec<_> = acceleration.zip(turn).map(|([a, b, c], [x, y, z])| [a, b, c, x, y, z]).collect();
    for channel in 0..6 {
        low_pass(rows.iter_mut().map(|row| &mut row[channel]));
    }
    rows
}

/// A first-order and a second-order section, by the bilinear transform. The filter starts at rest on the
/// first value, or gravity would set it ringing.
fn low_pass<'a>(values: impl Iterator<Item = &'a mut f32>) {
    let k = (PI * CUT_OFF_HZ / POINTS_PER_SECOND as f32).tan();
    let mut sections = [
        ([k, k, 0.0], [k + 1.0, k - 1.0, 0.0], [0.0; 2]),
        ([k * k, 2.0 * k * k, k * k], [k * k + k + 1.0, 2.0 * (k * k - 1.0), k * k - k + 1.0], [0.0; 2]),
    ];
    let mut first = None;
    for value in values {
        let rest = *first.get_or_insert(*value);
        let departure = sections.iter_mut().fold(*value - rest, |x, ([b0, b1, b2], [a0, a1, a2], state)| {
            let y = (*b0 * x + state[0]) / *a0;
            *state = [*b1 * x - *a1 * y + state[1], *b2 * x - *a2 * y];
            y
        });
        *value = rest + departure;
    }
}

#[cfg(test)]
mod tests {
    use stillyou_proto::v1::Motion;

    use super::*;

    /// The expected values are SciPy's, from `b, a = butter(3, 20, fs=50)` and
    /// `lfilter(b, a, x, zi=lfilter_zi(b, a) * x[0])`.
    #[test]
    fn the_filter_agrees_with_scipy() {
        let mut values = [9.8, 11.0, 7.5, 12.25, 3.0, -4.0, 15.0, 9.0, 9.0, 9.0, 20.0, -20.0];
        let expected = [
            9.8, 10.4331, 9.3715, 9.3567, 8.1938, -2.1097, 4.2139, 16.5436, 7.1117, 7.8968, 16.8816, -0.9315,
        ];
        low_pass(values.iter_mut());
        assert!(values.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-3), "{values:?}");
    }

    #[test]
    fn a_shake_at_25_hz_is_taken_out_and_a_missing_sensor_reads_zero() {
        let motion = Motion {
            sensor: Sensor::Accelerometer.into(),
            time_us: (0..100).map(|point| 10_000 + point * 20_000).collect(),
            x: (0..100).map(|point| if point % 2 == 0 { 4.0 } else { -4.0 }).collect(),
            y: vec![1.0; 100],
            z: vec![9.0; 100],
        };
        let rows = stretch(&Events { motion: vec![motion], ..Events::default() }, 0, 90);
        let [x, rest @ ..] = rows[89];
        assert!(x.abs() < 0.001, "{x}");
        assert_eq!(rest, [1.0, 9.0, 0.0, 0.0, 0.0]);
    }
}
