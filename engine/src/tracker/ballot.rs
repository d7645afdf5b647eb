//! Keeps each modality's latest opinion, for a bundle that fuses by voting.

use std::{collections::BTreeMap, time::Duration};

use crate::{
    bundle::{Bundle, Fusion},
    modality::Modality,
    scoring::Evidence,
    session::Moment,
    time::Time,
};

/// A modality with no window for this long is absent.
const PRESENT_FOR: Duration = Duration::from_secs(10);

/// When each modality last had a timely window, and that window's log-likelihood ratio.
#[derive(Clone, Default)]
pub(super) struct Ballot(BTreeMap<Modality, (Time, f32)>);

impl Ballot {
    /// What a window's evidence comes to under the bundle's fusion rule. An authentication settles all
    /// votes before it.
    pub fn fuse(
        &mut self,
        bundle: &Bundle,
        (modality, evidence): (Modality, Evidence),
        moment: Moment,
        authenticated_at: Time,
    ) -> Option<Evidence> {
        let Fusion::Vote(vote) = &bundle.fitted().fusion else { return Some(evidence) };
        let weight = bundle.fit(modality)?.weight;
        let own = evidence.log_odds / weight;
        let ratio = if moment.timely {
            self.0.insert(modality, (moment.at, own));
            self.0.retain(|_, (at, _)| authenticated_at < *at && moment.at < *at + PRESENT_FOR);
            vote.ratio(self.0.iter().map(|(modality, (_, ratio))| (*modality, *ratio)))?
        } else {
            // A late window votes alone and leaves no vote behind, which could raise trust afterwards.
            vote.ratio([(modality, own)])?
        };
        // Others may excuse a window, but only one that itself speaks for the holder adds trust. So no
        // vote vouches for someone whom the profile rejects.
        let ratio = if own > 0.0 { ratio } else { ratio.min(0.0) };
        Some(Evidence { log_odds: weight * ratio, ..evidence })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        bundle::{Vote, Voting, tests::fused_by},
        modality::Modality::{Gait, Swipe},
    };

    /// Plays windows of a modality, a ratio, a second and a timeliness. Gives the last one's fused ratio.
    /// The holder authenticated just before second 0.
    fn last(fusion: Fusion, windows: &[(Modality, f32, i64, bool)]) -> f32 {
        let (bundle, mut ballot) = (fused_by(fusion), Ballot::default());
        let fuse = |&(modality, ratio, second, timely): &(Modality, f32, i64, bool)| {
            let moment = Moment { at: Time(second * 1_000_000), timely };
            ballot.fuse(
                &bundle,
                (modality, Evidence { log_odds: 0.1 * ratio, profile: 0.0 }),
                moment,
                Time(-1),
            )
        };
        let fused: Vec<_> = windows.iter().map(fuse).collect();
        (100.0 * fused.last().unwrap().unwrap().log_odds).round() / 10.0
    }

    fn soft(threshold: f32) -> Fusion {
        Fusion::Vote(Vote { voting: Voting::Soft, threshold })
    }

    #[test]
    fn a_modality_votes_until_it_has_been_silent_for_ten_seconds() {
        let after = |second| [(Gait, -3.0, 0, true), (Swipe, 1.0, second, true)];
        assert_eq!(last(soft(0.5), &after(9)), -0.5);
        assert_eq!(last(soft(0.5), &after(10)), 1.0);
        assert_eq!(last(Fusion::Sum, &after(9)), 1.0);
    }

    #[test]
    fn a_vote_from_before_an_authentication_is_void() {
        assert_eq!(last(soft(0.5), &[(Gait, -3.0, -1, true), (Swipe, 1.0, 1, true)]), 1.0);
    }

    #[test]
    fn no_vote_makes_a_window_speak_for_a_holder_whom_it_doubts() {
        assert_eq!(last(soft(0.5), &[(Gait, 4.0, 0, true), (Swipe, -1.0, 1, true)]), 0.0);
        assert_eq!(last(soft(0.1), &[(Swipe, 0.0, 0, true)]), 0.0);
    }

    #[test]
    fn a_late_window_neither_lifts_a_later_one_nor_is_excused() {
        assert_eq!(last(soft(0.5), &[(Gait, 4.0, 0, false), (Swipe, 1.0, 1, true)]), 1.0);
        assert_eq!(last(soft(0.5), &[(Gait, 4.0, 0, true), (Swipe, -1.0, 1, false)]), -1.0);
    }
}
