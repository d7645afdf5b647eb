//! Notices a window that repeats one just before it.
//!
//! Calibration takes the windows of a run for separate draws, so a run that repeats one window counts
//! that window's luck many times over. That would favour a script that plays the average person's
//! gesture again and again. No hand is so steady.

use std::collections::VecDeque;

use litemap::LiteMap;

use super::{Embedding, styles::Styles};
use crate::modality::Modality;

/// How many of a modality's latest windows are kept.
const RECENT: usize = 4;

/// A repeat is this many times nearer than the owner's windows lie to each other.
fn nearness(modality: Modality) -> f32 {
    // A hand never makes one gesture twice, but it can keep a posture.
    if modality == Modality::Hold { 100.0 } else { 10.0 }
}

/// The latest windows. They are not checkpointed, so a secret's may be among them.
#[derive(Clone, Debug, Default)]
pub(super) struct Recent(LiteMap<Modality, VecDeque<Embedding>>);

impl Recent {
    /// Notes a window, and says whether it is a repeat for an owner with these styles.
    pub(super) fn repeats<'a>(
        &mut self,
        modality: Modality,
        window: &Embedding,
        mut owner: impl Iterator<Item = &'a Styles>,
    ) -> bool {
        let recent = self.0.entry(modality).or_default();
        let step = recent.iter().map(|earlier| 1.0 - earlier.similarity(window)).fold(1.0, f32::min);
        recent.truncate(RECENT - 1);
        recent.push_front(window.clone());
        // Both sides are half a squared distance. A copy, to within rounding, repeats for any owner who varies.
        let spread = if step < 1e-6 { 1e-4 } else { step * nearness(modality).powi(2) };
        // The first test spares nearly every window the second.
        spread < 1.0 && owner.any(|styles| spread < 1.0 - styles.agreement(styles))
    }
}

#[cfg(test)]
mod tests {
    use crate::{
        bundle::tests::{WIDTH, bundle},
        modality::Modality::Swipe,
        scoring::{Embedding, Profile, Scorer},
    };

    /// Windows of different numbers differ by `wobble`.
    fn window(number: usize, wobble: f32) -> Embedding {
        let mut values = vec![0.0; WIDTH];
        (values[0], values[1 + number]) = (1.0, wobble);
        Embedding::new(0, &values)
    }

    /// Whether each window speaks for the holder.
    fn speak(owners_wobble: f32, numbers: [usize; 4], wobble: f32) -> [bool; 4] {
        let (bundle, mut scorer) = (bundle(|_| {}), Scorer::default());
        let samples = (50..70).map(|number| (Swipe, window(number, owners_wobble))).collect();
        let profile = Profile::build(&bundle, &[samples]);
        numbers.map(|number| {
            scorer.weigh(&bundle, &profile, Swipe, &window(number, wobble)).unwrap().log_odds > 0.0
        })
    }

    #[test]
    fn a_window_that_suits_the_profile_speaks_for_the_holder_only_once() {
        assert_eq!(speak(0.6, [0, 1, 2, 3], 0.6), [true; 4]);
        assert_eq!(speak(0.6, [0, 1, 0, 1], 0.6), [true, true, false, false]);
        assert_eq!(speak(0.6, [0, 1, 2, 3], 0.03), [true, false, false, false]);
    }

    #[test]
    fn an_owner_who_is_that_steady_is_let_be() {
        assert_eq!(speak(0.05, [0, 1, 2, 3], 0.03), [true; 4]);
    }
}
