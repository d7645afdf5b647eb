//! Tells touches that were computed from touches that were made.

use std::iter::repeat_n;

use stillyou_proto::v1::{TouchAction, Touches};

use super::{hand::is_made_up, range};
use crate::{modality::Modality, window::Window};

/// Fewer events lie on a line by chance.
const LEAST_EVENTS: usize = 5;
/// How far a line's points stray when they are rounded to pixels.
const ROUNDING_PX: f32 = 1.0;
/// How far a steady swipe may run ahead or behind, as a share of its length.
const STEADY: f32 = 0.1;
/// How much a timer's intervals vary.
const TIMER_US: f32 = 3000.0;
/// How many swipes a window of taps counts for.
const TAPS_WEIGHT: usize = 3;

/// Whether a program could have made the window, once for each swipe that it counts for.
pub(super) fn judge(window: &Window) -> impl Iterator<Item = bool> {
    match (window.modality, &window.events.touches, &window.events.keypad) {
        (Modality::Swipe, Some(swipe), _) if swipe.time_us.len() >= LEAST_EVENTS => {
            repeat_n(is_ruled(swipe) == Some(true), 1)
        }
        (Modality::Tap, _, Some(taps)) => repeat_n(is_timed(taps), TAPS_WEIGHT),
        _ => repeat_n(false, 0),
    }
}

/// A thumb draws an arc, and speeds up and slows down. A straight line alone is not rare enough.
fn is_ruled(swipe: &Touches) -> Option<bool> {
    let points = swipe.x_px.iter().zip(&swipe.y_px).zip(&swipe.time_us);
    let (((x0, y0), start_us), ((x1, y1), end_us)) = (points.clone().next()?, points.clone().next_back()?);
    let (dx, dy) = (x1 - x0, y1 - y0);
    let length = dx.hypot(dy);
    let straight =
        points.clone().all(|((x, y), _)| ((x - x0) * dy - (y - y0) * dx).abs() < ROUNDING_PX * length);
    let on_schedule = |((x, y), time_us): ((&f32, &f32), &i64)| {
        let along = ((x - x0) * dx + (y - y0) * dy) / (length * length);
        (along - (time_us - start_us) as f32 / (end_us - start_us) as f32).abs() <= STEADY
    };
    Some(straight && (points.clone().all(on_schedule) || is_made_up(swipe)))
}

/// Ten taps at even intervals, or of one length and one force.
fn is_timed(taps: &Touches) -> bool {
    let times = |wanted: TouchAction| {
        let rows = taps.time_us.iter().zip(&taps.action);
        rows.filter(move |(_, action)| **action == wanted as i32).map(|(time_us, _)| time_us)
    };
    let downs = || times(TouchAction::Down);
    let span = |(from_us, to_us): (&i64, &i64)| (to_us - from_us) as f32;
    let (gaps, dwells) =
        (downs().zip(downs().skip(1)).map(span), downs().zip(times(TouchAction::Up)).map(span));
    let one_force = [&taps.pressure, &taps.size].iter().all(|values| range(values.iter().copied()) == 0.0);
    range(gaps) <= TIMER_US || (range(dwells) <= TIMER_US && (one_force || is_made_up(taps)))
}
