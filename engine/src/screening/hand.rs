//! Looks for the hand behind a batch's touches: in the phone's motion, and in the contact on the glass.
//!
//! People do use a phone that lies on a table or leans on a stand, so stillness alone shows nothing.

use stillyou_proto::v1::{Events, Sensor, Touches};

use super::{range, touch_tables};

/// Fewer readings do not show how the phone moved.
const LEAST_READINGS: usize = 4;
/// The most that a resting accelerometer's noise spans in a second, in m/s².
const NOISE: f32 = 0.2;
/// The part of gravity that a phone on a table feels through its screen, at least, in m/s².
const FLAT: f32 = 9.3;

#[derive(Clone, Copy, Default)]
pub(crate) struct Hand {
    /// The screen measured the area of a fingertip.
    pub fingertip: bool,
    /// Each touch has the contact that injected ones are given.
    made_up: bool,
    /// Unknown without both touches and readings.
    poise: Option<Poise>,
}

#[derive(Clone, Copy, PartialEq)]
enum Poise {
    Moving,
    Resting,
    /// Held up or weightless, and yet not one reading differs from the next, as in an emulator.
    Frozen,
}

impl Hand {
    pub(super) fn of(events: &Events) -> Self {
        let mut tables = touch_tables(events).filter(|touches| !touches.time_us.is_empty());
        if tables.clone().next().is_none() {
            return Self::default();
        }
        Self {
            fingertip: tables.clone().flat_map(|touches| &touches.size).any(is_measured),
            made_up: tables.all(is_made_up),
            poise: accelerometer(events).and_then(poise),
        }
    }

    /// Whether the touches lack a hand, if that can be told. Some screens never measure a contact.
    pub fn is_absent(self, feels_fingertips: bool) -> Option<bool> {
        Some(match self.poise? {
            Poise::Moving => false,
            Poise::Resting => self.made_up && feels_fingertips,
            Poise::Frozen => true,
        })
    }
}

/// Android's tools give an injected touch a size of exactly 0 or 1, and the same of pressure. A stylus
/// has no size either, but its pressure varies.
pub(super) fn is_made_up(touches: &Touches) -> bool {
    !touches.size.is_empty() && !touches.size.iter().chain(&touches.pressure).any(is_measured)
}

fn is_measured(value: &f32) -> bool {
    *value != 0.0 && *value != 1.0
}

/// The accelerometer's x, y and z.
pub(super) fn accelerometer(events: &Events) -> Option<[&[f32]; 3]> {
    let motion = events.motion.iter().find(|motion| motion.sensor() == Sensor::Accelerometer)?;
    Some([&motion.x, &motion.y, &motion.z])
}

fn poise(axes: [&[f32]; 3]) -> Option<Poise> {
    let [.., z] = axes;
    let flat = z.get(LEAST_READINGS - 1)?.abs() >= FLAT;
    let shake = axes.map(|axis| range(axis.iter().copied())).into_iter().fold(0.0, f32::max);
    Some(match shake {
        0.0 if !flat => Poise::Frozen,
        ..=NOISE => Poise::Resting,
        _ => Poise::Moving,
    })
}
