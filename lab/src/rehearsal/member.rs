//! One person's enrolment and the trials against it, encoded once.

use anyhow::Result;
use stillyou::progress;

use super::{Networks, Script};
use crate::trials::{Kind, Outcome, Person, Trial, Visit};

/// One person's enrolment, and the trials against it.
pub struct Member {
    pub enrolment: Script,
    trials: Vec<(Outcome, Script)>,
}

impl Member {
    /// One for each of the people that the trials were drawn from.
    pub fn all(people: &[Person], trials: &[Trial], networks: &mut Networks) -> Result<Vec<Self>> {
        let mut members = Vec::new();
        for Person { enrolment, .. } in people {
            let enrolment = Script::new(&Visit::whole(enrolment), &enrolment.phone, networks)?;
            members.push(Self { enrolment, trials: Vec::new() });
        }
        for trial in progress::through("trials encoded", trials) {
            let visit = trial.visit();
            let script = Script::new(&visit, &trial.session.phone, networks)?;
            members[trial.person].trials.push((Outcome::new(trial, &visit), script));
        }
        Ok(members)
    }

    /// The enrolment and every trial.
    pub fn scripts_mut(&mut self) -> impl Iterator<Item = &mut Script> {
        self.trials.iter_mut().map(|(_, script)| script).chain([&mut self.enrolment])
    }

    /// Each with its outcome before any challenge.
    pub fn trials(&self, kind: Kind) -> impl Iterator<Item = &(Outcome, Script)> {
        self.trials.iter().filter(move |(outcome, _)| outcome.kind == kind)
    }
}
