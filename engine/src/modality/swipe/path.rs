//! A swipe as a sequence of points, evenly spread over its time.

use stillyou_proto::v1::{Phone, Touches};

use super::{
    features::bounded,
    stroke::{Stroke, interpolate},
};
use crate::{modality::presses::is_live, window::Window};

/// For each point: x and y in millimetres; velocity along each, and speed, in millimetres a second; the
/// seconds since the down; pressure and size, which are zero if unknown or constant. Velocities are
/// compressed by the inverse hyperbolic sine, since a flick is a hundred times as fast as a drag.
pub const SHAPE: &[usize] = &[POINTS, 8];

const POINTS: usize = 16;

/// The encoder's input, in [`SHAPE`].
pub fn input(window: &Window, phone: &Phone) -> Vec<f32> {
    let none = Touches::default();
    let touches = window.events.touches.as_ref().unwrap_or(&none);
    let stroke = Stroke::new(touches, phone);
    let [pressure, size] = [&touches.pressure, &touches.size].map(|readings| -> Vec<f64> {
        if is_live(readings) { readings.iter().copied().map(f64::from).collect() } else { Vec::new() }
    });
    let step = stroke.duration() / (POINTS - 1) as f64;
    let point = |index: usize| {
        let now = index as f64 * step;
        let read = |column: &[f64], at| interpolate(&stroke.seconds, column, at);
        let (from, to) = ((now - step).max(0.0), (now + step).min(stroke.duration()));
        let rate = |column| ((read(column, to) - read(column, from)) / (to - from)).asinh();
        let [x, y, pressure, size] = [&stroke.x_mm, &stroke.y_mm, &pressure, &size].map(|it| read(it, now));
        [x, y, rate(&stroke.x_mm), rate(&stroke.y_mm), rate(&stroke.travelled_mm), now, pressure, size]
    };
    (0..POINTS).flat_map(point).map(|value| bounded(&value)).collect()
}

#[cfg(test)]
mod tests {
    use stillyou_proto::v1::Events;

    use super::*;
    use crate::modality::Modality;

    fn path(time_us: [i64; 3]) -> Vec<f32> {
        let touches = Touches {
            time_us: time_us.into(),
            x_px: vec![0.0, 30.0, 90.0],
            y_px: vec![100.0, 140.0, 220.0],
            pressure: vec![0.1, 0.2, 0.4],
            size: vec![1.0; 3],
            ..Touches::default()
        };
        let events = Events { touches: Some(touches), ..Events::default() };
        let window = Window { modality: Modality::Swipe, start_us: 0, end_us: 0, pause_us: None, events };
        input(&window, &Phone { dpi: 254.0, ..Phone::default() })
    }

    #[test]
    fn a_steady_swipe_gives_evenly_spaced_points_and_no_constant_channel() {
        let path = path([0, 100_000, 300_000]);
        assert_eq!(path.len(), SHAPE.iter().product::<usize>());
        for (index, point) in path.chunks(8).enumerate() {
            let now = index as f32 * 0.02;
            let [right, down, along] = [30.0, 40.0, 50.0].map(f32::asinh);
            let expected = [30.0 * now, 10.0 + 40.0 * now, right, down, along, now, 0.1 + now, 0.0];
            assert!(point.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-4), "{point:?}");
        }
    }

    #[test]
    fn a_swipe_that_took_no_time_is_finite() {
        assert!(path([5; 3]).iter().all(|value| value.is_finite()));
    }
}
