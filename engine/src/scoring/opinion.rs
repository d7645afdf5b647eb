//! What the profile makes of a session, in one modality.
//!
//! A whole session shares that day's habits, so an hour of it says little more than one run of
//! windows. The opinion is therefore a moving mean, not a sum: it levels off, and still follows a
//! late change.

use serde::{Deserialize, Serialize};

/// Good standing beyond this would only delay noticing a change.
const BEST: f32 = 2.0;
/// How much faster `lately` moves than `level`.
const LATELY_SPEED: f32 = 3.0;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Opinion {
    /// The log-likelihood ratio of about the last run of windows.
    level: f32,
    /// Where `level` is heading.
    lately: f32,
    /// The lowest `level` since the profile last recognised the holder.
    lowest: f32,
    /// The level that a step-up has shown to be the owner's today.
    forgiven: f32,
}

impl Opinion {
    /// Takes in a window's ratio, and returns how much of it is evidence where no session reference
    /// exists. Once the profile is doubtful only a new low counts, so that evidence levels off too.
    pub(super) fn add(&mut self, ratio: f32, run: f32) -> f32 {
        self.level = (self.level + (ratio - self.level) / run).min(BEST);
        self.lately += (ratio - self.lately) * (LATELY_SPEED / run).min(1.0);
        if self.level > 0.0 {
            (self.lowest, self.forgiven) = (0.0, 0.0);
            return ratio;
        }
        let fall = (self.level - self.lowest).min(0.0);
        self.lowest += fall;
        fall * run
    }

    /// The log-likelihood ratio. Forgiveness cancels doubt, and never amounts to recognition.
    pub(super) fn ratio(&self) -> f32 {
        if self.level > 0.0 { self.level } else { (self.level - self.forgiven).min(0.0) }
    }

    /// Whether the profile knows the holder, with nothing forgiven.
    pub(super) fn recognises(&self) -> bool {
        self.level > 0.0 && self.lately > 0.0
    }

    pub(super) fn forgive(&mut self) {
        self.forgiven = self.forgiven.min(self.level).min(self.lately);
        self.lowest = self.lowest.min(self.forgiven);
    }
}
