//! Signs that telemetry comes from no living hand, whoever's behaviour it resembles.
//!
//! An [`Inspector`] draws [`Clues`] from each batch, and the session adds them up to [`Signal`]s.
//! None of this moves trust.

mod hand;
mod memory;
mod prints;
mod script;

use serde::{Deserialize, Serialize};
use stillyou_proto::v1::Events;

pub use self::memory::Memory;
use self::prints::Rhythm;
pub(crate) use self::{hand::Hand, memory::Unfiled, prints::Print};
use crate::window::Window;

/// A ground for a challenge.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Signal {
    /// The device has sent this behaviour before.
    Replay,
    /// Touches are too regular for a finger.
    Script,
    /// Touches come with no trace of a hand.
    NoHand,
}

impl Signal {
    /// Every signal.
    pub fn all() -> Vec<Self> {
        vec![Self::Replay, Self::Script, Self::NoHand]
    }
}

/// What one batch shows.
#[derive(Clone, Default)]
pub struct Clues {
    pub(crate) prints: Vec<Print>,
    /// Of each swipe, and each few taps, whether a program could have made it.
    pub(crate) scripted: Vec<bool>,
    pub(crate) hand: Hand,
}

impl Clues {
    /// Whether the batch gives `signal` anything to judge.
    pub fn bear_on(&self, signal: Signal) -> bool {
        match signal {
            Signal::Replay => !self.prints.is_empty(),
            Signal::Script => !self.scripted.is_empty(),
            Signal::NoHand => self.hand.is_absent(true).is_some(),
        }
    }
}

/// Follows one unbroken stream of batches, beside the windower.
#[derive(Default)]
pub struct Inspector {
    rhythm: Rhythm,
}

impl Inspector {
    /// Takes the next validated events, and the windows that they completed.
    pub fn inspect(&mut self, events: &Events, windows: &[Window]) -> Clues {
        let mut clues = Clues { hand: Hand::of(events), ..Clues::default() };
        // Prints are stored, and one of a secret's timing could be searched for.
        if events.secret {
            self.rhythm = Rhythm::default();
        } else {
            clues.prints.extend(windows.iter().filter_map(prints::of_swipe));
            clues.prints.extend(self.rhythm.extend(events));
            clues.prints.extend(prints::of_movement(events));
            clues.prints.truncate(prints::MOST_PER_BATCH);
        }
        clues.scripted.extend(windows.iter().flat_map(script::judge));
        clues
    }
}

/// The tables of touches with positions and without.
fn touch_tables(events: &Events) -> impl Iterator<Item = &stillyou_proto::v1::Touches> + Clone {
    events.touches.iter().chain(&events.keypad)
}

/// The distance from the least value to the greatest.
fn range(values: impl IntoIterator<Item = f32>) -> f32 {
    let bounds = (f32::INFINITY, f32::NEG_INFINITY);
    let (least, most) =
        values.into_iter().fold(bounds, |(least, most), value| (least.min(value), most.max(value)));
    (most - least).max(0.0)
}
