//! Hold: how the phone lies and moves in the hand during ten presses.
//!
//! Only motion that leads up to a tap or a key counts, so a phone that nobody uses gives no window.
//! Nor does one that is used on a table or a stand, since that says nothing about the person.

use litemap::LiteMap;
use stillyou_proto::{
    rows::{self, Event, Sensed},
    v1::{Events, Sensor},
};

use super::{
    gait::signal::{Vector, dot, mean},
    presses::{PRESSES, Press, Series, table},
    tap,
    track::{Reading, Track},
    typing,
};
use crate::{modality::Modality, window::Window};

/// For each press, along x, y and z: the direction of gravity, how far that moved, the shake that the
/// accelerometer felt, and the rate of turn. Last is how far the magnetic field turned; where it points
/// would describe the room, and not the person. Whatever the phone's sensors cannot tell is zero.
pub const INPUT_SHAPE: &[usize] = &[PRESSES, 13];

/// The motion that belongs to a press ends with it, and is this long: two readings at 5 Hz.
const LEAD_US: i64 = 420_000;
/// How far a press may be delivered behind the motion readings.
const SKEW_US: i64 = 1_500_000;
/// Of each sensor, only the first reading in a slot of this length is kept.
const SLOT_US: i64 = 40_000;
/// Fewer readings of gravity do not show its course during one press.
const COURSE_READINGS: usize = 6;
/// No hand keeps a phone this still from one press to the next, in radians.
const STILL: f32 = 0.003;

/// Keeps recent motion, and joins it to presses.
#[derive(Default)]
pub struct Cutter {
    recent: LiteMap<Sensor, Track<SLOT_US>>,
    series: Series,
}

impl Cutter {
    /// Takes the next events and the presses that they complete. Returns the finished windows.
    pub fn extend(&mut self, events: &Events, mut presses: Vec<Press>) -> Vec<Window> {
        for motion in &events.motion {
            self.recent.entry(motion.sensor()).or_default().extend(motion);
        }
        presses.sort_by_key(|press| press.end_us);
        let windows = presses.into_iter().filter_map(|press| self.add(press)).filter(is_in_hand).collect();
        self.recent.iter_mut().for_each(|(_, recent)| recent.keep_last(LEAD_US + SKEW_US));
        windows
    }

    fn add(&mut self, mut press: Press) -> Option<Window> {
        // What the press before it has taken is in the window already.
        let after_us = press.end_us.saturating_sub(LEAD_US).max(self.series.end_us().unwrap_or(i64::MIN));
        for (&sensor, recent) in &self.recent {
            let readings = recent.within(&(after_us.saturating_add(1)..press.end_us.saturating_add(1)));
            let event = |&Reading { time_us, xyz }| Event { time_us, sensed: Sensed::Motion(sensor, xyz) };
            press.events.extend(readings.map(event));
        }
        self.series.add(Modality::Hold, press)
    }
}

/// The encoder's input, in [`INPUT_SHAPE`]. Presses with no motion are stood in for by the others.
pub fn input(window: &Window) -> Vec<f32> {
    table(describe(window).into_iter().cycle())
}

/// Goes by the median step, so that one knock on the table does not count as a hand.
fn is_in_hand(window: &Window) -> bool {
    let tilts: Vec<_> = describe(window).iter().map(|&[x, y, z, ..]| [x, y, z]).collect();
    let moved = tilts.array_windows().filter(|[before, after]| length(less(*after, *before)) > STILL);
    2 * moved.count() >= PRESSES
}

/// A row for each press at which the direction of gravity is known.
fn describe(window: &Window) -> Vec<[f32; 13]> {
    let presses = tap::presses(window).into_iter().chain(typing::presses(&window.events));
    let mut ends: Vec<_> = presses.map(|press| press.end_us).collect();
    ends.sort_unstable();
    let readings: Vec<_> = rows::readings(&window.events).flatten().collect();
    let row = |end_us: i64| {
        let lead = end_us.saturating_sub(LEAD_US - 1)..=end_us;
        let [gravity, acceleration, turn, field] =
            [Sensor::Gravity, Sensor::Accelerometer, Sensor::Gyroscope, Sensor::Magnetometer].map(|wanted| {
                let own = readings.iter().filter_map(|reading| match reading.sensed {
                    Sensed::Motion(sensor, xyz) if sensor == wanted && lead.contains(&reading.time_us) => {
                        Some(xyz)
                    }
                    _ => None,
                });
                own.collect::<Vec<_>>()
            });
        let down = gravity.last().copied().unwrap_or_else(|| mean(&acceleration));
        let sway = if gravity.len() < COURSE_READINGS { [0.0; 3] } else { spread(&gravity, mean(&gravity)) };
        let swing = || Some(length(less(direction(*field.last()?)?, direction(*field.first()?)?)));
        let parts = [direction(down)?, sway, spread(&acceleration, down), spread(&turn, [0.0; 3])];
        [parts.as_flattened(), &[swing().unwrap_or_default()]].concat().try_into().ok()
    };
    ends.into_iter().filter_map(row).collect()
}

fn less([a, b, c]: Vector, [x, y, z]: Vector) -> Vector {
    [a - x, b - y, c - z]
}

fn length(vector: Vector) -> f32 {
    dot(vector, vector).sqrt()
}

fn direction(vector: Vector) -> Option<Vector> {
    let length = length(vector);
    (length > 1e-3).then(|| vector.map(|value| value / length))
}

/// The root mean square of the departures from `centre`, along each axis.
fn spread(readings: &[Vector], centre: Vector) -> Vector {
    let squares = readings.iter().map(|&reading| less(reading, centre).map(|value| value * value));
    mean(&squares.collect::<Vec<_>>()).map(f32::sqrt)
}
