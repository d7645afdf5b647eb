//! Keeps the gestures that are swipes.

use stillyou_proto::{
    rows::{self, Event, SWIPE_MM},
    v1::{Events, Phone, Touches},
};

use super::stroke::Stroke;
use crate::{
    modality::{Modality, fingers::Fingers},
    window::Window,
};

/// Holds the strokes of the fingers that are down, in bounded memory.
#[derive(Default)]
pub struct Cutter {
    fingers: Fingers,
    previous_end_us: Option<i64>,
}

impl Cutter {
    /// Takes the next events and returns the swipes that they complete, oldest first.
    pub fn extend(&mut self, events: &Events, phone: &Phone) -> Vec<Window> {
        let placed = events.touches.as_ref().map_or(0, |touches| touches.time_us.len());
        let swipe = |touch| {
            let gesture = self.fingers.follow(touch)?;
            self.swipe(&gesture, phone)
        };
        rows::touches(events).take(placed).flatten().filter_map(swipe).collect()
    }

    fn swipe(&mut self, gesture: &[Event], phone: &Phone) -> Option<Window> {
        let (start_us, end_us) = (gesture.first()?.time_us, gesture.last()?.time_us);
        let events = rows::pack(gesture);
        if gesture.len() <= 2 || start_us == end_us || !travels(events.touches.as_ref()?, phone) {
            return None;
        }
        let previous_end_us = self.previous_end_us.replace(end_us);
        Some(Window {
            modality: Modality::Swipe,
            start_us,
            end_us,
            pause_us: previous_end_us.and_then(|end| start_us.checked_sub(end)).filter(|pause| *pause >= 0),
            events,
        })
    }
}

/// Whether a gesture went too far to be a tap.
pub fn travels(touches: &Touches, phone: &Phone) -> bool {
    Stroke::new(touches, phone).length_mm() >= SWIPE_MM.into()
}
