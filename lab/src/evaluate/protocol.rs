//! Return and Takeover: scores everyone's trials against each owner, with the engine's own scorer.

use std::collections::BTreeMap;

use serde::Serialize;
use stillyou::progress;
use stillyou_engine::{
    bundle::Bundle,
    modality::Modality,
    scoring::{Lesson, Profile, Scorer},
    session::Quota,
};

use super::task::{Run, Task};
use crate::{recordings::Recording, rehearsal::Encoded};

/// Under Takeover, the owner has held the phone for at least this many units.
const LEAD_IN: usize = 30;

/// What the model has seen of the owner before a trial.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Protocol {
    /// The enrolment alone.
    Return,
    /// The current session too, up to the trial.
    Takeover,
}

/// One person, as owner and as impostor, in one task.
pub struct Subject<'a> {
    pub user: &'a str,
    model: &'a str,
    profile: Profile,
    /// Each later session's phone model and trials.
    later: Vec<(&'a str, Vec<Run>)>,
}

/// One trial, scored against one owner.
pub(super) struct Comparison {
    /// Places among the subjects.
    pub owner: usize,
    pub holder: usize,
    /// The sum of the windows' log-likelihood ratios, for each modality that could be scored.
    pub sums: BTreeMap<Modality, f32>,
}

impl<'a> Subject<'a> {
    /// Enrols one person on session 1. Whoever did not do the task there for as long as one trial, or
    /// in any later session, takes no part in it.
    pub fn new(task: Task, sessions: &'a [(&Recording, Vec<Encoded>)], bundle: &Bundle) -> Option<Self> {
        let ((enrolment, windows), later) = sessions.split_first()?;
        let runs = |(recording, windows): &'a (&Recording, Vec<Encoded>)| {
            Some((recording.phone.model.as_str(), task.runs(recording, windows, bundle)))
                .filter(|(_, runs)| !runs.is_empty())
        };
        let later: Vec<_> = later.iter().filter_map(runs).collect();
        if enrolment.session != 1 || runs(&sessions[0]).is_none() || later.is_empty() {
            return None;
        }
        let samples = task.modalities().iter().flat_map(|&modality| {
            let own = windows.iter().filter(move |(window, _)| window.modality == modality);
            let kept = own.take(Quota::of(modality).per_session as usize);
            kept.map(move |(_, output)| (modality, bundle.embedding(modality, &enrolment.phone, output)))
        });
        let profile = Profile::build(bundle, &[samples.collect()]);
        Some(Self { user: &enrolment.user, model: &enrolment.phone.model, profile, later })
    }

    /// The trials of each later session on a phone model.
    pub fn sessions_on(&self, model: &str) -> impl Iterator<Item = &Vec<Run>> {
        self.later.iter().filter(move |(own, _)| *own == model).map(|(_, runs)| runs)
    }

    /// The owner's trials, each with what the scorer has seen before it.
    pub fn points(&self, task: Task, protocol: Protocol, bundle: &Bundle) -> Vec<(Option<Scorer>, &Run)> {
        match protocol {
            Protocol::Return => self.sessions_on(self.model).flatten().map(|run| (None, run)).collect(),
            Protocol::Takeover => self.lead_ins(task, bundle),
        }
    }

    /// The owner's trials that come late enough for Takeover, each with the scorer as it then stands.
    fn lead_ins(&self, task: Task, bundle: &Bundle) -> Vec<(Option<Scorer>, &Run)> {
        let mut points = Vec::new();
        for runs in self.sessions_on(self.model) {
            let (mut scorer, mut seen) = (Scorer::default(), BTreeMap::new());
            for (index, run) in runs.iter().enumerate() {
                if index * task.length().0 >= LEAD_IN {
                    points.push((Some(scorer.clone()), run));
                }
                for (modality, embedding) in run {
                    let seen = seen.entry(modality).or_insert(0);
                    *seen += 1;
                    let seeding = *seen <= Quota::of(*modality).seeds;
                    scorer.learn(
                        bundle,
                        *modality,
                        embedding,
                        if seeding { Lesson::Seed } else { Lesson::Trusted },
                    );
                }
            }
        }
        points
    }

    /// The scorer is not told who holds the phone, so it is offered an impostor's windows too.
    pub fn score(&self, run: &Run, lead_in: Option<&Scorer>, bundle: &Bundle) -> BTreeMap<Modality, f32> {
        let (mut scorer, mut sums) = (lead_in.cloned().unwrap_or_default(), BTreeMap::new());
        for (modality, embedding) in run {
            if let Some(ratio) = scorer.ratio(bundle, &self.profile, *modality, embedding) {
                *sums.entry(*modality).or_default() += ratio;
            }
            if lead_in.is_some() {
                scorer.learn(bundle, *modality, embedding, Lesson::Trusted);
            }
        }
        sums
    }
}

/// Scores every trial once against every owner with its phone model. Under Takeover, an impostor's
/// trials follow each point of the owner's sessions in turn.
pub(super) fn compare(
    task: Task,
    protocol: Protocol,
    subjects: &[Subject],
    bundle: &Bundle,
) -> Vec<Comparison> {
    let mut comparisons = Vec::new();
    for (owner, subject) in progress::through("owners scored", subjects).enumerate() {
        let points = subject.points(task, protocol, bundle);
        let others = subjects.iter().enumerate().filter(|(holder, _)| *holder != owner);
        let theirs = others.flat_map(|(holder, other)| {
            other.sessions_on(subject.model).flatten().map(move |run| (holder, run))
        });
        let theirs = theirs
            .zip(points.iter().cycle())
            .map(|((holder, run), (lead_in, _))| (holder, lead_in.as_ref(), run));
        let own = points.iter().map(|(lead_in, run)| (owner, lead_in.as_ref(), *run));
        comparisons.extend(own.chain(theirs).map(|(holder, lead_in, run)| Comparison {
            owner,
            holder,
            sums: subject.score(run, lead_in, bundle),
        }));
    }
    comparisons
}
