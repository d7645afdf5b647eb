//! Describes a swipe to its encoder.
//!
//! Training relies on the order of the columns: pressure (12), contact size (12), place (4),
//! direction (2), bend (9), extent (4), pace (22), landing and lifting (8), and pause (2).

use stillyou_proto::v1::{Phone, Touches};

use super::stroke::{Stroke, interpolate, screen_width_mm, steps};
use crate::window::Window;

/// The shape of one swipe's input.
pub const INPUT_SHAPE: &[usize] = &[75];

const CHANNEL_COLUMNS: usize = 12;
/// No real swipe comes near this, and it keeps the network's sums finite.
const LIMIT: f64 = 1_000.0;
/// A longer pause says what the person was reading, not how they swipe.
const MAX_PAUSE_SECONDS: f64 = 5.0;

/// The encoder's input for a swipe. Every value is finite.
pub fn input(window: &Window, phone: &Phone) -> Vec<f32> {
    let none = Touches::default();
    let touches = window.events.touches.as_ref().unwrap_or(&none);
    let stroke = Stroke::new(touches, phone);
    let groups: [&[f64]; 6] = [
        &channel(&stroke, &touches.pressure),
        &channel(&stroke, &touches.size),
        &path(&stroke, screen_width_mm(phone)),
        &pace(&stroke),
        &landing_and_lifting(&stroke),
        &pause(window),
    ];
    groups.into_iter().flatten().map(bounded).collect()
}

pub(super) fn bounded(value: &f64) -> f32 {
    if value.is_nan() { 0.0 } else { value.clamp(-LIMIT, LIMIT) as f32 }
}

/// Pressure or contact size: whether it is live, its level, and its course relative to that level.
///
/// A phone model's scale only shifts the level, and the encoder is blind to such a shift. A channel
/// that never varies reads exactly like one that is missing.
fn channel(stroke: &Stroke, readings: &[f32]) -> [f64; CHANNEL_COLUMNS] {
    let count = readings.len() as f64;
    let mean = readings.iter().copied().map(f64::from).sum::<f64>() / count;
    let varies = readings.array_windows().any(|[before, after]| before != after);
    if !varies || mean <= 0.0 {
        return [0.0; CHANNEL_COLUMNS];
    }
    let course: Vec<f64> = readings.iter().map(|&reading| f64::from(reading) / mean - 1.0).collect();
    let at = |share: f64| interpolate(&stroke.seconds, &course, share * stroke.duration());
    [
        1.0,
        mean.ln(),
        at(0.0),
        at(0.2),
        at(0.4),
        at(0.6),
        at(0.8),
        course.last().copied().unwrap_or_default(),
        course.iter().copied().fold(0.0, f64::min),
        course.iter().copied().fold(0.0, f64::max),
        (course.iter().map(|value| value * value).sum::<f64>() / count).sqrt(),
        steps(&course).map(f64::abs).sum::<f64>().ln_1p(),
    ]
}

/// Place, direction, bend and extent. Place is in screen widths, so that every screen has the same range.
fn path(stroke: &Stroke, screen_mm: f64) -> Vec<f64> {
    let length = stroke.length_mm();
    let ([x0, y0], [x1, y1]) = (stroke.place_after(0.0), stroke.place_after(length));
    let reach = (x1 - x0).hypot(y1 - y0);
    let (cos, sin) = ((x1 - x0) / reach, (y1 - y0) / reach);
    // The sine of the angle between the chord and one stretch of the path.
    let veer = |from: f64, to: f64| {
        let ([xa, ya], [xb, yb]) = (stroke.place_after(from), stroke.place_after(to));
        ((yb - ya) * cos - (xb - xa) * sin) / (to - from)
    };
    let mut values = [x0, y0, x1, y1].map(|mm| mm / screen_mm).to_vec();
    values.extend([cos, sin]);
    values.extend(slices::<6>(length).map(|(from, to)| veer(from, to)));
    values.extend([veer(0.0, 1.5), veer(length - 1.5, length), veer(0.0, length / 2.0)]);
    let wobble = slices::<12>(length).map(|(from, to)| veer(from, to));
    values.extend([
        length.ln(),
        (reach + 0.1).ln(),
        (1.001 - reach / length).ln(),
        (steps(&wobble).map(f64::abs).sum::<f64>() + 0.01).ln(),
    ]);
    values
}

/// How the movement is spread over time.
fn pace(stroke: &Stroke) -> Vec<f64> {
    let (duration, length) = (stroke.duration(), stroke.length_mm());
    let speeds = slices::<8>(duration).map(|(from, to)| stroke.speed(from, to).ln_1p());
    let mean_speed = (length / duration).ln_1p();
    let mut values = vec![
        log_seconds(duration),
        mean_speed,
        speeds.into_iter().fold(0.0, f64::max),
        (stroke.seconds.len() as f64 / duration).ln(),
        stroke.speed(0.0, 0.03).ln_1p(),
        stroke.speed(0.03, 0.06).ln_1p(),
        stroke.speed(duration - 0.06, duration - 0.03).ln_1p(),
        stroke.speed(duration - 0.03, duration).ln_1p(),
        log_seconds(stroke.time_after(1.0)),
        log_seconds(duration - stroke.time_after(length - 1.0)),
        log_seconds(steps(&stroke.seconds).fold(0.0, f64::max)),
    ];
    values.extend(speeds.map(|speed| speed - mean_speed));
    values.extend([0.25, 0.5, 0.75].map(|share| stroke.time_after(share * length) / duration));
    values
}

/// The time and distance of the first two and the last two steps.
fn landing_and_lifting(stroke: &Stroke) -> Vec<f64> {
    let ends = |column| {
        let step = move |index| [steps(column).nth(index), steps(column).nth_back(index)];
        [0, 1].into_iter().flat_map(step).map(Option::unwrap_or_default)
    };
    let distances = ends(&stroke.travelled_mm).map(|mm| (mm + 0.05).ln());
    ends(&stroke.seconds).map(log_seconds).chain(distances).collect()
}

/// The time since the last swipe, and whether that was long or unknown.
fn pause(window: &Window) -> [f64; 2] {
    let seconds = window.pause_us.map_or(MAX_PAUSE_SECONDS, |pause| pause as f64 / 1e6);
    [log_seconds(seconds.min(MAX_PAUSE_SECONDS)), f64::from(seconds >= MAX_PAUSE_SECONDS)]
}

fn log_seconds(seconds: f64) -> f64 {
    (seconds + 0.002).ln()
}

/// Cuts the range from zero to `whole` into equal parts.
fn slices<const N: usize>(whole: f64) -> [(f64, f64); N] {
    let part = whole / N as f64;
    std::array::from_fn(|index| (index as f64 * part, (index + 1) as f64 * part))
}
