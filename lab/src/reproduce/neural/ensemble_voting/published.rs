//! The voting paper's tables, from the probabilities that its networks gave under its own protocol.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use serde::Deserialize;
use stillyou_engine::{
    bundle::{Vote, Voting},
    modality::Modality::{self, Hold, Swipe, Tap},
};

use super::super::grid::{Rule, Tally, Trial};
use crate::{
    evaluate::scores::{Score, Scores},
    reproduce::Row,
};

/// No set has all three modalities, so each person of one is paired with a person of the other.
const PAIRED: &str = "strokepin + bbmas";

/// The paper's accuracy and F1 in percent, before the search and after it, in the order of `Rule::ALL`.
const TABLE_4: [[[f64; 2]; 2]; 3] =
    [[[95.87, 15.48], [97.72, 52.60]], [[96.09, 22.62], [96.33, 30.95]], [[96.09, 22.62], [99.23, 82.14]]];
/// Each network's F1 and equal error rate.
const TABLE_5: [(Modality, &str, &str, [f64; 2]); 3] = [
    (Hold, "CNN on motion", "strokepin", [50.74, 5.76]),
    (Tap, "GRU on taps", "strokepin", [55.52, 9.17]),
    (Swipe, "LSTM on swipes", "bbmas", [52.64, 4.17]),
];
/// F1 by the size of a window.
const TABLE_6: [(usize, f64); 4] = [(30, 34.36), (50, 23.43), (70, 82.14), (90, 85.0)];
/// F1 by the networks for motion, taps and swipes. The text gives only the best and the worst.
const FIGURE_3: [([&str; 3], f64); 2] = [(["CNN", "GRU", "LSTM"], 82.14), (["LSTM", "CNN", "GRU"], 22.92)];

/// What Python prints.
#[derive(Deserialize)]
pub(super) struct Experiments {
    /// The six assignments of networks to modalities, the proposed one first.
    assignments: [Experiment; 6],
    /// The proposed one at other sizes of window.
    windows: Vec<Experiment>,
}

#[derive(Deserialize)]
struct Experiment {
    networks: BTreeMap<Modality, String>,
    window: usize,
    trials: Vec<Trial>,
}

impl Experiments {
    /// The weights that the search finds on all rounds.
    pub fn best_weights(&self) -> Voting {
        Rule::Weighted.search(&Vec::from_iter(&self.assignments[0].trials)).voting
    }

    pub fn rows(&self) -> Result<Vec<Row>> {
        let (trials, mut rows) = (&self.assignments[0].trials, Vec::new());
        let mut add = |what: String, data: &str, percent: Option<f64>, measured| {
            let (data, paper) = (data.to_owned(), percent.map(|percent| (percent * 100.0).round() / 1e4));
            rows.push(Row { what, data, paper, as_published: Some(measured), our_protocol: None });
        };
        for (rule, [plain, searched]) in Rule::ALL.into_iter().zip(TABLE_4) {
            let before = ("", plain, tally(trials, |_| rule.plain()));
            let after = (" after grid search", searched, tally(trials, |others| rule.search(others)));
            for (when, [accuracy, f1], tally) in [before, after] {
                add(format!("Accuracy, {}{when}", rule.name()), PAIRED, Some(accuracy), tally.accuracy());
                add(format!("F1, {}{when}", rule.name()), PAIRED, Some(f1), tally.f1());
            }
        }
        let (best, name) = (weighted(trials), "weighted voting after grid search");
        add(format!("Precision, {name}"), PAIRED, Some(100.0), best.precision());
        add(format!("Recall, {name}"), PAIRED, Some(79.17), best.recall());
        add(format!("Equal error rate, {name}"), PAIRED, Some(0.16), equal_error(trials, Rule::Weighted)?);

        for (modality, name, data, [f1, error]) in TABLE_5 {
            let alone = &only(trials, &[modality]);
            add(format!("F1, {name}"), data, Some(f1), tally(alone, |_| Rule::Soft.plain()).f1());
            add(format!("Equal error rate, {name}"), data, Some(error), equal_error(alone, Rule::Soft)?);
        }
        for rule in Rule::ALL {
            let error = equal_error(&only(trials, &[Hold, Tap]), rule)?;
            add(format!("Equal error rate, {} without swipes", rule.name()), "strokepin", None, error);
        }
        for (window, f1) in TABLE_6 {
            let mut sizes = self.windows.iter().chain(&self.assignments);
            let trials = &sizes.find(|it| it.window == window).context("a size of window is missing")?.trials;
            add(format!("F1, windows of {window} points"), PAIRED, Some(f1), weighted(trials).f1());
        }
        for Experiment { networks, trials, .. } in &self.assignments {
            let names = [Hold, Tap, Swipe].map(|modality| networks.get(&modality).map_or("", String::as_str));
            let paper = FIGURE_3.iter().find(|(known, _)| *known == names).map(|(_, f1)| *f1);
            let [motion, taps, swipes] = names;
            let what = format!("F1, {motion} on motion, {taps} on taps, {swipes} on swipes");
            add(what, PAIRED, paper, weighted(trials).f1());
        }
        Ok(rows)
    }
}

/// Pairs each trial with the vote that `choose` makes of the other rounds, so that none judges itself.
fn judged(trials: &[Trial], choose: impl Fn(&[&Trial]) -> Vote) -> impl Iterator<Item = (&Trial, Vote)> {
    BTreeSet::from_iter(trials.iter().map(|trial| trial.round)).into_iter().flat_map(move |round| {
        let (own, others): (Vec<_>, Vec<_>) = trials.iter().partition(|trial| trial.round == round);
        own.into_iter().zip(std::iter::repeat(choose(&others)))
    })
}

fn tally(trials: &[Trial], choose: impl Fn(&[&Trial]) -> Vote) -> Tally {
    let mut tally = Tally::default();
    judged(trials, choose).for_each(|(trial, vote)| tally.add(trial, &vote));
    tally
}

fn weighted(trials: &[Trial]) -> Tally {
    tally(trials, |others| Rule::Weighted.search(others))
}

fn equal_error(trials: &[Trial], rule: Rule) -> Result<f64> {
    let scores = judged(trials, |others| rule.search(others)).map(|(trial, vote)| Score {
        owner: trial.owner,
        holder: trial.holder,
        value: Some(trial.count(&vote.voting)),
    });
    Ok(Scores::new(scores.collect()).context("the sets have too few people")?.equal_error().0)
}

/// The trials as they would be if every other modality were absent.
fn only(trials: &[Trial], modalities: &[Modality]) -> Vec<Trial> {
    let mut trials = trials.to_vec();
    trials.retain_mut(|trial| {
        trial.votes.retain(|(modality, _)| modalities.contains(modality));
        !trial.votes.is_empty()
    });
    trials
}
