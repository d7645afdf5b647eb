//! The changes that a phone's batches cause.

use std::time::Duration;

use super::{Conflict, Denial, Moment, Session, Stamp, Status, Suspicion, Timing, ledger::Entry};
use crate::{
    modality::Modality,
    policy::Policy,
    scoring::Evidence,
    time::{Time, micros},
    trust::LogOdds,
};

/// The most use of the screen that one batch stands for.
const USE_PER_BATCH: Duration = Duration::from_secs(2);

/// What a session makes of a batch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arrival {
    /// It is new, and its windows should be scored.
    Counted(Timing),
    /// It was counted before.
    Duplicate,
    /// It is too old to count, or the session is denied.
    Ignored,
}

impl Session {
    /// Enters a batch that the device's key has signed.
    pub fn receive(&mut self, stamp: Stamp, policy: &Policy, now: Time) -> Result<Arrival, Conflict> {
        self.check_monitored(policy, now)?;
        if self.is_denied() {
            return Ok(Arrival::Ignored);
        }
        match self.ledger.enter(stamp, now) {
            Entry::New(timing) => {
                let moment = timing.moment(stamp.clock_us, policy.late_after, now);
                if stamp.touched && moment.is_some_and(|moment| moment.timely) {
                    self.count_use(policy, now);
                }
                self.active_at = self.active_at.max(now);
                Ok(Arrival::Counted(timing))
            }
            Entry::Duplicate => Ok(Arrival::Duplicate),
            Entry::TooOld => Ok(Arrival::Ignored),
            Entry::Taken => Err(Conflict::SequenceTaken),
            Entry::Rewritten => {
                if !self.record_in_shadow(Status::Denied(Denial::Tampering), policy, now) {
                    self.deny(Denial::Tampering, now);
                }
                Ok(Arrival::Ignored)
            }
        }
    }

    /// Every answer to the phone since the challenge opened has carried it, so it has been delivered,
    /// unless the standard level is in shadow mode. A signal's challenge never ends in a deny, since
    /// assistive technology can raise one and then go on touching the screen.
    fn count_use(&mut self, policy: &Policy, now: Time) {
        if let Status::Challenged(challenge) = &mut self.status
            && policy.levels.standard.enforces(self.cohort)
            && !matches!(
                challenge.cause,
                Suspicion::ReplayedBehaviour | Suspicion::ScriptedTouches | Suspicion::NoHand
            )
        {
            challenge.used_us += micros(now.since(self.active_at).min(USE_PER_BATCH));
            if challenge.used_us >= micros(policy.deny_after_use) {
                self.deny(Denial::ChallengeIgnored, now);
            }
        }
    }

    /// Whether a window that ended at `moment` still has a say. An authentication settles all before it.
    pub fn heeds(&self, moment: Moment) -> bool {
        !self.is_denied() && moment.at > self.authentication.at
    }

    /// Adds one window's evidence. If that opens a challenge, returns where the suspicion began.
    pub fn weigh(
        &mut self,
        modality: Modality,
        evidence: Evidence,
        moment: Moment,
        policy: &Policy,
        now: Time,
    ) -> Option<Time> {
        let suspect_below = LogOdds::from_score(policy.levels.standard.min_trust);
        let began = self.trust.settled_at();
        let mut counted = evidence.log_odds;
        if modality == Modality::Face {
            counted = self.trust.add_face(evidence, moment, policy);
        } else if moment.timely {
            self.trust.add(evidence, moment.at, policy);
        } else {
            self.trust.add_late(evidence, suspect_below);
        }
        self.tallies.entry(modality).or_default().count(counted);

        if self.is_suspect() || self.trust.behaviour() >= suspect_below {
            return None;
        }
        let rejected = LogOdds::ceiling(evidence) < suspect_below;
        let cause = if rejected { Suspicion::ProfileMismatch } else { Suspicion::BehaviourChanged };
        self.challenge(cause, now, policy, now);
        Some(began)
    }
}
