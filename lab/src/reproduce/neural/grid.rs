//! The grid search for the vote with the best F1 score.

use serde::Deserialize;
use stillyou_engine::{
    bundle::{Vote, Voting},
    modality::Modality::{self, Hold, Swipe, Tap},
};

/// Weights are twentieths. None is zero, or its modality would have no vote even when it is alone.
const PARTS: u8 = 20;

/// The ways of counting votes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Rule {
    /// Each modality says yes or no.
    Hard,
    /// The mean of their probabilities.
    Soft,
    /// Their weighted mean.
    Weighted,
}

/// One holder's windows, as the owner's networks saw them.
#[derive(Clone, Deserialize)]
pub struct Trial {
    pub round: usize,
    pub owner: usize,
    pub holder: usize,
    pub votes: Vec<(Modality, f32)>,
}

impl Trial {
    /// With nobody to vote, it fails.
    pub fn count(&self, voting: &Voting) -> f32 {
        voting.count(self.votes.iter().copied()).unwrap_or(0.0)
    }
}

/// How some trials were decided.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    owners: usize,
    impostors: usize,
    accepted_owners: usize,
    accepted_impostors: usize,
}

impl Tally {
    pub fn add(&mut self, trial: &Trial, vote: &Vote) {
        let accepted = usize::from(trial.count(&vote.voting) > vote.threshold);
        if trial.owner == trial.holder {
            (self.owners, self.accepted_owners) = (self.owners + 1, self.accepted_owners + accepted);
        } else {
            (self.impostors, self.accepted_impostors) =
                (self.impostors + 1, self.accepted_impostors + accepted);
        }
    }

    pub fn accuracy(self) -> f64 {
        share(self.accepted_owners + self.impostors - self.accepted_impostors, self.owners + self.impostors)
    }

    pub fn precision(self) -> f64 {
        share(self.accepted_owners, self.accepted_owners + self.accepted_impostors)
    }

    pub fn recall(self) -> f64 {
        share(self.accepted_owners, self.owners)
    }

    pub fn f1(self) -> f64 {
        share(2 * self.accepted_owners, self.owners + self.accepted_owners + self.accepted_impostors)
    }
}

fn share(part: usize, whole: usize) -> f64 {
    part as f64 / whole.max(1) as f64
}

/// In hundredths, as far as a bundle allows.
fn thresholds() -> impl Iterator<Item = f32> {
    (2..=98_u8).map(|hundredths| f32::from(hundredths) / 100.0)
}

impl Rule {
    pub(super) const ALL: [Self; 3] = [Self::Hard, Self::Soft, Self::Weighted];

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Hard => "hard voting",
            Self::Soft => "soft voting",
            Self::Weighted => "weighted voting",
        }
    }

    /// The vote before any search: equal weights, and thresholds of a half.
    pub fn plain(self) -> Vote {
        Vote { voting: if self == Self::Hard { Voting::Hard(0.5) } else { Voting::Soft }, threshold: 0.5 }
    }

    /// The vote of this kind with the best F1 score on `trials`.
    pub fn search(self, trials: &[&Trial]) -> Vote {
        let mut best = (0.0, self.plain());
        for voting in self.candidates() {
            let [owners, impostors] = [true, false].map(|genuine| {
                let chosen = trials.iter().filter(|trial| (trial.owner == trial.holder) == genuine);
                let mut counts: Vec<_> = chosen.map(|trial| trial.count(&voting)).collect();
                counts.sort_unstable_by(f32::total_cmp);
                counts
            });
            for threshold in thresholds() {
                let above =
                    |counts: &[f32]| counts.len() - counts.partition_point(|count| *count <= threshold);
                let tally = Tally {
                    owners: owners.len(),
                    impostors: impostors.len(),
                    accepted_owners: above(&owners),
                    accepted_impostors: above(&impostors),
                };
                if tally.f1() > best.0 {
                    best = (tally.f1(), Vote { voting: voting.clone(), threshold });
                }
            }
        }
        best.1
    }

    fn candidates(self) -> Vec<Voting> {
        let weighted = |hold: u8, tap: u8| {
            let parts = [(Hold, hold), (Tap, tap), (Swipe, PARTS - hold - tap)];
            Voting::Weighted(
                parts.map(|(modality, part)| (modality, f32::from(part) / f32::from(PARTS))).into(),
            )
        };
        match self {
            Self::Hard => thresholds().map(Voting::Hard).collect(),
            Self::Soft => vec![Voting::Soft],
            Self::Weighted => {
                (1..PARTS).flat_map(|hold| (1..PARTS - hold).map(move |tap| weighted(hold, tap))).collect()
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Taps know the owner, though they are never sure. Motion and swipes are sure, and wrong.
    fn trials() -> Vec<Trial> {
        let trial = |holder, tap, others| Trial {
            round: 0,
            owner: 0,
            holder,
            votes: vec![(Hold, others), (Tap, tap), (Swipe, others)],
        };
        vec![
            trial(0, 0.4, 0.0),
            trial(0, 0.3, 0.9),
            trial(1, 0.0, 0.9),
            trial(2, 0.1, 0.8),
            trial(3, 0.0, 0.2),
        ]
    }

    fn tally(vote: &Vote) -> Tally {
        let mut tally = Tally::default();
        trials().iter().for_each(|trial| tally.add(trial, vote));
        tally
    }

    #[test]
    fn the_figures_agree_with_a_worked_example() {
        let tally = tally(&Rule::Soft.plain());
        assert_eq!(
            [tally.accuracy(), tally.precision(), tally.recall(), tally.f1()],
            [0.4, 1.0 / 3.0, 0.5, 0.4]
        );
    }

    #[test]
    fn the_search_finds_the_modality_that_knows_and_its_threshold() {
        let trials = trials();
        let best = |rule: Rule| tally(&rule.search(&Vec::from_iter(&trials))).f1();
        assert_eq!(best(Rule::Weighted), 1.0);
        assert_eq!(best(Rule::Soft), 2.0 / 3.0);
    }
}
