//! How the modalities' opinions are joined.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{modality::Modality, trust::LogOdds};

/// Keeps the log-odds of a unanimous vote finite.
const LEAST_DOUBT: f32 = 0.01;

/// A bundle's fusion rule.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fusion {
    /// Every window adds its own weighted log-likelihood ratio.
    #[default]
    Sum,
    /// Every window calls a vote among the modalities that are present.
    Vote(Vote),
}

/// A vote on whether the holder is the owner.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Vote {
    /// How the votes are counted.
    pub voting: Voting,
    /// A count above this speaks for the holder.
    pub threshold: f32,
}

/// Turns each modality's probability for the owner into one count from 0 to 1.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Voting {
    /// The share of the probabilities that are above this one.
    Hard(f32),
    /// Their mean.
    Soft,
    /// Their mean under these weights. A modality that is not listed has no vote.
    Weighted(BTreeMap<Modality, f32>),
}

impl Voting {
    /// Counts the modalities that are present, as if there were no others. Nothing if none has a vote.
    pub fn count(&self, probabilities: impl IntoIterator<Item = (Modality, f32)>) -> Option<f32> {
        let votes = probabilities.into_iter().map(|(modality, probability)| match self {
            Self::Hard(least) => (1.0, f32::from(probability > *least)),
            Self::Soft => (1.0, probability),
            Self::Weighted(weights) => (weights.get(&modality).copied().unwrap_or(0.0), probability),
        });
        let (sum, total) =
            votes.fold((0.0, 0.0), |(sum, total), (weight, vote)| (sum + weight * vote, total + weight));
        (total > 0.0).then(|| sum / total)
    }
}

impl Vote {
    /// Votes with log-likelihood ratios, and gives the margin as another: zero at the threshold.
    pub fn ratio(&self, ratios: impl IntoIterator<Item = (Modality, f32)>) -> Option<f32> {
        let probabilities = ratios.into_iter().map(|(modality, ratio)| (modality, LogOdds(ratio).score()));
        let count = self.voting.count(probabilities)?;
        let log_odds = |share: f32| LogOdds::from_score(share.clamp(LEAST_DOUBT, 1.0 - LEAST_DOUBT)).0;
        Some(log_odds(count) - log_odds(self.threshold))
    }
}

impl Fusion {
    pub(super) fn is_sum(&self) -> bool {
        *self == Self::Sum
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let Self::Vote(Vote { voting, threshold }) = self else { return Ok(()) };
        // A threshold that no count can fall below would never find anyone suspect.
        let decides = |share: &f32| LEAST_DOUBT < *share && *share < 1.0 - LEAST_DOUBT;
        let counts = match voting {
            Voting::Hard(least) => decides(least),
            Voting::Soft => true,
            Voting::Weighted(weights) => weights.values().all(|weight| (0.0..=1.0).contains(weight)),
        };
        let rule = "a vote's thresholds must lie between 0.01 and 0.99, and its weights from 0 to 1";
        (counts && decides(threshold)).then_some(()).ok_or(rule)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modality::Modality::{Gait, Hold, Swipe, Tap};

    const ALL: [(Modality, f32); 3] = [(Hold, 0.875), (Tap, 0.25), (Swipe, 0.375)];

    fn weighted() -> Voting {
        Voting::Weighted([(Hold, 0.5), (Tap, 0.125), (Swipe, 0.375)].into())
    }

    #[test]
    fn each_way_of_voting_agrees_with_a_worked_example() {
        assert_eq!(Voting::Hard(0.3).count(ALL), Some(2.0 / 3.0));
        assert_eq!(Voting::Soft.count(ALL), Some(0.5));
        assert_eq!(weighted().count(ALL), Some(0.609375));
    }

    #[test]
    fn the_count_is_renormalised_when_a_modality_is_absent() {
        let [hold, tap, _] = ALL;
        assert_eq!(Voting::Hard(0.3).count([hold, tap]), Some(0.5));
        assert_eq!(Voting::Soft.count([hold, tap]), Some(0.5625));
        assert_eq!(weighted().count([hold, tap]), Some(0.75));
        assert_eq!(weighted().count([tap]), Some(0.25));
        assert_eq!(weighted().count([(Gait, 0.9)]), None);
    }

    #[test]
    fn a_vote_that_could_never_fail_is_refused() {
        let check = |voting, threshold| Fusion::Vote(Vote { voting, threshold }).check();
        assert!(check(weighted(), 0.5).is_ok());
        assert!(check(Voting::Soft, 0.0).is_err());
        assert!(check(Voting::Hard(0.0), 0.5).is_err());
        assert!(check(Voting::Weighted([(Tap, -1.0)].into()), 0.5).is_err());
    }
}
