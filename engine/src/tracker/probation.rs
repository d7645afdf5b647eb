//! Holds windows back until later behaviour confirms them as samples.

use std::time::Duration;

use super::{Context, Outcome, Sample, Tracker};
use crate::{
    modality::Modality,
    scoring::{Evidence, Lesson, Warrant},
    session::{Moment, Quota, Session},
};

/// How long trust must outlast a window that has no weight of its own.
const UNWEIGHTED_WAIT: Duration = Duration::from_secs(20);

impl Tracker {
    /// What speaks for the holder being the owner, as of the latest window of `modality`.
    pub fn warrant(&self, session: &Session, modality: Modality) -> Warrant {
        match self.scorer.recognises(modality) {
            None => Warrant::Firm,
            Some(_) if !session.teaches_profile() => Warrant::Weak,
            Some(true) if !session.is_quarantined() => Warrant::Firm,
            Some(_) => Warrant::Disputed,
        }
    }

    /// Returns the window, this or an earlier one, that `candidate` confirms as the owner's.
    pub(super) fn confirm(
        &mut self,
        candidate: Sample,
        lesson: Lesson,
        evidence: Option<Evidence>,
        taught: bool,
    ) -> Option<Sample> {
        if lesson == Lesson::Seed && taught {
            return Some(candidate);
        }
        let modality = candidate.window.modality;
        let waiting = self.probation.entry(modality).or_default();
        // Taking before adding keeps a full queue from doubling its room.
        let oldest = (waiting.len() >= Quota::of(modality).probation).then(|| waiting.pop_front()).flatten();
        waiting.push_back(candidate);
        // After a weak sign-in, matching the session reference shows only that the same person stayed.
        let recognised = taught || evidence.is_some_and(|evidence| evidence.profile >= 0.0);
        oldest.filter(|_| lesson == Lesson::Trusted && recognised)
    }

    /// Behaviour at `moment` has spoken for the holder, and so for the unweighted windows well before it.
    pub(super) fn confirm_unweighted(
        &mut self,
        session: &mut Session,
        moment: Moment,
        context: Context,
        outcome: &mut Outcome,
    ) {
        for sample in
            self.unweighted.extract_if(.., |sample| sample.captured_at + UNWEIGHTED_WAIT <= moment.at)
        {
            let modality = sample.window.modality;
            if session.wants_samples(modality) {
                let usable_at = session.take_sample(modality, context.policy, context.now);
                outcome.samples.push(Sample { usable_at, ..sample });
            }
        }
    }
}
