//! Decides which touches keep their positions.
//!
//! The server has no use for where a tap landed, and on a keypad that is what was entered. So a gesture is
//! held back until it has become a swipe, and a keypad that nobody marked gives nothing away.

use std::collections::BTreeMap;

use stillyou_client::{SWIPE_MM, Touch};

use crate::wire::TouchAction;

const MM_PER_INCH: f32 = 25.4;
/// For a phone that does not tell its density. Few are denser, so a tap is not taken for a swipe.
const HIGH_DPI: f32 = 560.0;
/// A finger that has reported this often without travelling is resting.
const MOST_HELD_BACK: usize = 256;
/// Any more are fingers whose ups were lost.
const MOST_FINGERS: usize = 32;

/// One report of one finger.
#[derive(Clone, Copy, Debug, uniffi::Record)]
pub struct TouchSample {
    /// When, on the clock that stops in sleep.
    pub awake_us: i64,
    /// Which finger. The number stays the same from its down to its up.
    pub pointer: u32,
    /// What the finger did.
    pub action: TouchAction,
    /// Pixels from the left edge of the screen, as it is held.
    pub x_px: f32,
    /// Pixels from the top edge of the screen, as it is held.
    pub y_px: f32,
    /// Pressure as the phone reports it, if it does.
    #[uniffi(default = None)]
    pub pressure: Option<f32>,
    /// Contact size as the phone reports it, if it does.
    #[uniffi(default = None)]
    pub size: Option<f32>,
    /// On a down: it landed on a marked view, so even a swipe goes without positions.
    #[uniffi(default = false)]
    pub marked: bool,
}

enum Finger {
    Undecided { held_back: Vec<TouchSample>, travelled_px: f32 },
    Decided { placed: bool },
}

/// The fingers that are down.
pub(crate) struct Gestures {
    swipe_px: f32,
    fingers: BTreeMap<u32, Finger>,
}

impl Gestures {
    pub fn new(dpi: f32) -> Self {
        let dpi = if dpi > 0.0 { dpi } else { HIGH_DPI };
        Self { swipe_px: SWIPE_MM / MM_PER_INCH * dpi, fingers: BTreeMap::new() }
    }

    /// Drops the gestures under way, and with them their further samples.
    pub fn forget(&mut self) {
        self.fingers.clear();
    }

    /// Takes the next sample, and returns the touches that may now be recorded, with their times.
    pub fn follow(&mut self, sample: TouchSample) -> Vec<(i64, Touch)> {
        if sample.action == TouchAction::Down {
            self.land(sample);
        }
        let Some(finger) = self.fingers.get_mut(&sample.pointer) else { return Vec::new() };
        let ends = matches!(sample.action, TouchAction::Up | TouchAction::Cancel);
        let (samples, placed) = match finger {
            Finger::Decided { placed } => (vec![sample], *placed),
            Finger::Undecided { held_back, travelled_px } => {
                let last = held_back.last().unwrap_or(&sample);
                *travelled_px += (sample.x_px - last.x_px).hypot(sample.y_px - last.y_px);
                held_back.push(sample);
                let placed = *travelled_px >= self.swipe_px;
                if !placed && !ends && held_back.len() < MOST_HELD_BACK {
                    return Vec::new();
                }
                (std::mem::take(held_back), placed)
            }
        };
        *finger = Finger::Decided { placed };
        if ends {
            self.fingers.remove(&sample.pointer);
        }
        samples.into_iter().map(|sample| (sample.awake_us, sample.touch(placed))).collect()
    }

    fn land(&mut self, down: TouchSample) {
        if self.fingers.len() >= MOST_FINGERS {
            self.forget();
        }
        let finger = if down.marked {
            Finger::Decided { placed: false }
        } else {
            Finger::Undecided { held_back: Vec::new(), travelled_px: 0.0 }
        };
        self.fingers.insert(down.pointer, finger);
    }
}

impl TouchSample {
    fn touch(self, placed: bool) -> Touch {
        let Self { pointer, action, pressure, size, .. } = self;
        Touch { pointer, action, position_px: placed.then_some([self.x_px, self.y_px]), pressure, size }
    }
}

#[cfg(test)]
mod tests;
