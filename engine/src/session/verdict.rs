//! The one function that decides: a session's state, the time and a level give a verdict.

use serde::{Deserialize, Serialize};
use stillyou_proto::v1::{Decision, Level, Reason};

use super::{Denial, Session, Status, Suspicion};
use crate::{
    modality::Modality,
    policy::{Needs, Policy},
    time::Time,
    trust::LogOdds,
};

/// The answer for one level at one time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Verdict {
    /// What to do.
    pub decision: Decision,
    /// Why.
    pub reason: Reason,
    /// From 0 to 1.
    pub trust: f32,
    /// The number of the challenge to answer, if a step-up would help.
    pub round: Option<u32>,
    /// In shadow mode, what the decision would have been. `reason` explains this one.
    pub shadow: Option<Decision>,
}

impl Verdict {
    /// A verdict that no step-up changes.
    pub fn closed(decision: Decision, reason: Reason) -> Self {
        Self { decision, reason, trust: 0.0, round: None, shadow: None }
    }

    /// Applies shadow mode, which allows everything but what an operator or the backend has stopped.
    pub fn enforced(self, enforced: bool) -> Self {
        let stopped =
            matches!(self.reason, Reason::Revoked | Reason::SignInPredatesDenial | Reason::SessionEnded);
        if enforced || stopped {
            return self;
        }
        Self { decision: Decision::Allow, round: None, shadow: Some(self.decision), ..self }
    }
}

/// One modality's evidence since the last authentication.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    /// Windows scored.
    pub windows: u32,
    /// The sum of their evidence, with older windows fading.
    pub recent: f32,
}

impl Tally {
    pub(super) fn count(&mut self, log_odds: f32) {
        self.windows = self.windows.saturating_add(1);
        self.recent = 0.9 * self.recent + log_odds;
    }
}

impl Session {
    /// Whether the session may act at `level` at `now`.
    pub fn verdict(&self, level: Level, policy: &Policy, now: Time) -> Verdict {
        let needs = policy.needs(level);
        self.judge(needs, policy, now).enforced(needs.enforces(self.cohort))
    }

    fn judge(&self, needs: &Needs, policy: &Policy, now: Time) -> Verdict {
        let shadow = self.open_shadow(policy, now);
        let (decision, reason) = match shadow.map_or(self.status, |shadow| shadow.status) {
            Status::Denied(denial) => return Verdict::closed(Decision::Deny, denial.into()),
            Status::Ended => return Verdict::closed(Decision::Challenge, Reason::SessionEnded),
            Status::Replaced => return Verdict::closed(Decision::Challenge, Reason::SessionReplaced),
            _ if now >= self.expires_at(policy) => {
                return Verdict::closed(Decision::Challenge, Reason::SessionExpired);
            }
            Status::Challenged(challenge) => (Decision::Challenge, challenge.cause.into()),
            Status::Open if self.lacks_hardware(needs) => (Decision::Challenge, Reason::KeyNotInHardware),
            Status::Open => match self.allowance(needs, policy) {
                (until, reason, _) if now < until => (Decision::Allow, reason),
                (.., reason) => (Decision::Challenge, reason),
            },
        };
        let trust = shadow.map_or_else(|| self.trust.at(now, policy).score(), |shadow| shadow.trust);
        Verdict {
            decision,
            reason,
            trust,
            round: (decision == Decision::Challenge && reason != Reason::KeyNotInHardware)
                .then_some(self.round),
            shadow: None,
        }
    }

    /// When time alone will next change the verdict at the standard level.
    pub fn next_change(&self, policy: &Policy, now: Time) -> Option<Time> {
        if !self.is_running(policy, now) {
            return None;
        }
        let (allowed_until, ..) = self.allowance(&policy.levels.standard, policy);
        let next = self.open_shadow(policy, now).map_or(allowed_until, |shadow| shadow.lapses_at);
        let expires_at = self.expires_at(policy);
        Some(if self.status == Status::Open && now < next { next.min(expires_at) } else { expires_at })
    }

    /// When the challenge that `level` now gives began.
    pub(super) fn challenged_since(&self, level: Level, policy: &Policy) -> Time {
        match (self.status, self.allowance(policy.needs(level), policy)) {
            (Status::Challenged(challenge), _) => challenge.opened_at,
            (_, (.., Reason::LowTrust)) => self.trust.settled_at(),
            (_, (until, ..)) => until,
        }
    }

    /// Each modality that has given evidence since the last authentication.
    pub fn tallies(&self) -> impl Iterator<Item = (Modality, Tally)> + Clone {
        self.tallies.iter().map(|(modality, tally)| (*modality, *tally))
    }

    /// Until when an unchallenged session meets `needs`, the reason until then, and the reason after.
    fn allowance(&self, needs: &Needs, policy: &Policy) -> (Time, Reason, Reason) {
        let authenticated_at = self.authentication.at;
        if self.unmonitored {
            return (authenticated_at + needs.unmonitored_within, Reason::Unmonitored, Reason::Unmonitored);
        }
        if self.device.is_none() {
            let graced = self.authentication.step_up || (self.grace && needs.evidence_within.is_none());
            let until = if graced { authenticated_at + policy.grace } else { Time(i64::MIN) };
            return (until, Reason::Grace, Reason::NotAttached);
        }
        let threshold = LogOdds::from_score(needs.min_trust);
        let decayed_at = self.trust.falls_below(threshold, policy);
        let until =
            needs.evidence_within.map_or(decayed_at, |age| decayed_at.min(self.trust.vouched_at() + age));
        (
            until,
            Reason::Trusted,
            if self.trust.behaviour() < threshold { Reason::LowTrust } else { Reason::Stale },
        )
    }
}

impl From<Suspicion> for Reason {
    fn from(suspicion: Suspicion) -> Self {
        match suspicion {
            Suspicion::BehaviourChanged => Self::BehaviourChanged,
            Suspicion::ProfileMismatch => Self::ProfileMismatch,
            Suspicion::UnapprovedDevice => Self::UnapprovedDevice,
            Suspicion::SuspectDevice => Self::SuspectDevice,
            Suspicion::ReplayedBehaviour => Self::ReplayedBehaviour,
            Suspicion::ScriptedTouches => Self::ScriptedTouches,
            Suspicion::NoHand => Self::NoHand,
        }
    }
}

impl From<Denial> for Reason {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::StepUpFailed => Self::StepUpFailed,
            Denial::ChallengeIgnored => Self::ChallengeIgnored,
            Denial::Revoked => Self::Revoked,
            Denial::Tampering => Self::Tampering,
            Denial::SignInTooOld => Self::SignInPredatesDenial,
        }
    }
}
