//! One set's Return and Takeover error rates, per modality and fused.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use stillyou::progress;
use stillyou_engine::{
    bundle::{Bundle, Fusion},
    modality::Modality,
};

use super::{
    protocol::{self, Comparison, Protocol, Subject},
    scores::{Score, Scores},
    task::Task,
};
use crate::{recordings::Recording, rehearsal::Networks};

/// How many of the worst-served people are named.
const WORST: usize = 3;

/// One row. Its serde form is an element of `rates` in the output of `--json`.
#[derive(Serialize)]
pub struct Rate {
    pub set: String,
    pub modality: &'static str,
    pub units: usize,
    pub protocol: Protocol,
    pub eer: f64,
    pub eer_interval: Option<[f64; 2]>,
    /// The share of trials that the product could not score: the owners' or the impostors', whichever
    /// is larger.
    pub unscored: f64,
    pub eer_of_scored: Option<f64>,
    pub false_rejects_at_1_percent: f64,
    pub cllr: f64,
    pub people: usize,
    pub owner_trials: usize,
    pub worst_served: Vec<Served>,
    #[serde(skip)]
    pub task: Task,
    #[serde(skip)]
    pub scores: Scores,
}

/// How one owner fares at the threshold of the equal error rate.
#[derive(Serialize)]
pub struct Served {
    pub user: String,
    pub false_rejects: f64,
}

/// The rows of every task that the set has windows for.
pub fn measure(
    set: &str,
    recordings: &[Recording],
    bundle: &Bundle,
    networks: &mut Networks,
    seed: u64,
) -> Result<Vec<Rate>> {
    let (mut sessions, mut present) = (Vec::new(), BTreeSet::new());
    for recording in progress::through("sessions encoded", recordings) {
        let windows = networks.cut(recording);
        present.extend(windows.iter().map(|window| window.modality));
        sessions.push((recording, networks.encode(windows, &recording.phone)?));
    }
    for unknown in present.iter().filter(|modality| bundle.fit(**modality).is_none()) {
        eprintln!("{set}: this bundle does not score {}; calibrate one that does", unknown.name());
    }

    let mut rates = Vec::new();
    for task in Task::ALL {
        let mut modalities = task.modalities().to_vec();
        if !modalities.first().is_some_and(|lead| present.contains(lead)) {
            continue;
        }
        modalities.retain(|modality| present.contains(modality) && bundle.fit(*modality).is_some());
        let people = sessions.chunk_by(|(one, _), (other, _)| one.user == other.user);
        let subjects: Vec<_> = people.filter_map(|own| Subject::new(task, own, bundle)).collect();
        for &protocol in task.protocols() {
            let comparisons = protocol::compare(task, protocol, &subjects, bundle);
            let fused = (modalities.len() > 1).then_some(None);
            for modality in modalities.iter().copied().map(Some).chain(fused) {
                let scores = comparisons.iter().map(|comparison| score(comparison, modality, bundle));
                let Some(scores) = Scores::new(scores.collect()) else { continue };
                let name = modality.map_or("fused", Modality::name);
                rates.push(Rate::new(set, (task, name, protocol), scores, &subjects, seed));
            }
        }
    }
    Ok(rates)
}

/// One modality's ratio as it was calibrated, or else all of them under the bundle's fusion rule.
fn score(Comparison { owner, holder, sums }: &Comparison, alone: Option<Modality>, bundle: &Bundle) -> Score {
    let parts = sums.iter().filter_map(|(&modality, sum)| {
        let fit = bundle.fit(modality)?;
        let counts = alone.map_or(fit.weight > 0.0, |alone| alone == modality);
        counts.then(|| (modality, sum / f32::from(fit.run), sum * fit.weight))
    });
    let value = match (alone, &bundle.fitted().fusion) {
        (Some(_), _) => parts.map(|(_, ratio, _)| ratio).next(),
        (None, Fusion::Sum) => parts.map(|(.., weighted)| weighted).reduce(|sum, part| sum + part),
        (None, Fusion::Vote(vote)) => vote.ratio(parts.map(|(modality, ratio, _)| (modality, ratio))),
    };
    Score { owner: *owner, holder: *holder, value }
}

impl Rate {
    fn new(
        set: &str,
        (task, modality, protocol): (Task, &'static str, Protocol),
        scores: Scores,
        subjects: &[Subject],
        seed: u64,
    ) -> Self {
        let (eer, threshold) = scores.equal_error();
        let served = subjects.iter().enumerate().filter_map(|(owner, subject)| {
            Some(Served {
                user: subject.user.to_owned(),
                false_rejects: scores.false_rejects_of(owner, threshold)?,
            })
        });
        let mut served: Vec<_> = served.collect();
        served.sort_by(|a, b| b.false_rejects.total_cmp(&a.false_rejects));
        Self {
            set: set.to_owned(),
            modality,
            units: task.length().0,
            protocol,
            eer,
            eer_interval: scores.interval(seed),
            unscored: scores.unscored(),
            eer_of_scored: scores.scored().map(|scored| scored.equal_error().0),
            false_rejects_at_1_percent: scores.false_rejects_at(0.01),
            cllr: scores.cllr(),
            people: served.len(),
            owner_trials: scores.of(true).count(),
            worst_served: served.into_iter().take(WORST).collect(),
            task,
            scores,
        }
    }

    /// Such as "hold, 30 taps".
    pub fn title(&self) -> String {
        format!("{}, {} {}", self.modality, self.units, self.task.length().1)
    }
}
