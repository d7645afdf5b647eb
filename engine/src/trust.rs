//! The running trust score: a capped sum of evidence that decays in silence.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{policy::Policy, scoring::Evidence, session::Moment, time::Time};

/// The natural logarithm of the odds that the holder is the one who authenticated.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
pub struct LogOdds(pub f32);

impl LogOdds {
    /// The most that can be banked, and what an authentication grants.
    pub const CAP: Self = Self(4.0);
    /// Where silence takes trust: below every level, but within reach of a few good windows.
    const REST: Self = Self(-2.0);

    /// From the 0 to 1 scale of verdicts and config.
    pub fn from_score(score: f32) -> Self {
        Self((score / (1.0 - score)).ln())
    }

    /// To the 0 to 1 scale of verdicts and config.
    pub fn score(self) -> f32 {
        1.0 / (1.0 + (-self.0).exp())
    }

    /// The most trust that the profile's opinion in `evidence` leaves room for.
    pub fn ceiling(evidence: Evidence) -> Self {
        // Not below the floor of the sum, or the next bad window would lift trust back up to that.
        Self((Self::CAP.0 + evidence.profile.min(0.0)).max(-Self::CAP.0))
    }

    fn after(self, evidence: Evidence) -> Self {
        Self((self.0 + evidence.log_odds).max(-Self::CAP.0)).min(Self::ceiling(evidence))
    }

    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }
}

/// How long good behaviour lets a face raise trust, and by how much at most.
const BACKING_LASTS: Duration = Duration::from_secs(30);
const MOST_BACKING: f32 = 2.0;

/// Trust, kept as two sums so that silence can lower it without ever making the holder suspect.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trust {
    /// The evidence alone. Only this can make a session suspect.
    behaviour: LogOdds,
    /// The evidence less decay, as it stood at `vouched_at`. Never above `behaviour`.
    standing: LogOdds,
    /// The latest authentication or positive evidence.
    vouched_at: Time,
    /// When `behaviour` last stood at its ceiling: where any suspicion began.
    settled_at: Time,
    /// Where `behaviour` would be had the current run of late windows been on time. Counting only
    /// their bad news would challenge every owner who comes back from a tunnel.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    backlog: Option<LogOdds>,
    /// The net of recent good behaviour that no face has matched yet.
    #[serde(default)]
    backing: f32,
}

impl Trust {
    /// Full trust, as of an authentication.
    pub fn granted(at: Time) -> Self {
        Self {
            behaviour: LogOdds::CAP,
            standing: LogOdds::CAP,
            vouched_at: at,
            settled_at: at,
            backlog: None,
            backing: 0.0,
        }
    }

    /// Adds the evidence of a window that arrived on time.
    pub fn add(&mut self, evidence: Evidence, at: Time, policy: &Policy) {
        self.settle_backlog();
        let backing = (self.backing_at(at) + evidence.log_odds).clamp(0.0, MOST_BACKING);
        self.backing = if evidence.profile < 0.0 { 0.0 } else { backing };
        if evidence.log_odds > 0.0 {
            self.standing = self.at(at, policy);
            self.vouched_at = self.vouched_at.max(at);
        }
        self.behaviour = self.behaviour.after(evidence);
        self.standing = self.standing.after(evidence);
        if self.behaviour >= LogOdds::ceiling(evidence) {
            self.settled_at = self.settled_at.max(at);
        }
    }

    /// Adds the evidence of a face, and returns how much of it counted. A photograph would match too, so
    /// a face adds no more than behaviour has just added, makes nothing recent, and repairs no decay.
    pub fn add_face(&mut self, evidence: Evidence, moment: Moment, policy: &Policy) -> f32 {
        self.settle_backlog();
        let backed = moment.timely && self.at(moment.at, policy) >= self.behaviour;
        let log_odds = evidence.log_odds.min(if backed { self.backing_at(moment.at) } else { 0.0 });
        self.backing = (self.backing - log_odds.abs()).max(0.0);
        self.behaviour = self.behaviour.after(Evidence { log_odds, ..evidence });
        self.standing = self.standing.after(Evidence { log_odds, ..evidence });
        log_odds
    }

    fn backing_at(&self, at: Time) -> f32 {
        if at < self.vouched_at + BACKING_LASTS { self.backing } else { 0.0 }
    }

    /// Adds the evidence of a late window, which may lower trust and never raises it.
    pub fn add_late(&mut self, evidence: Evidence, suspect_below: LogOdds) {
        self.backing = 0.0;
        let backlog = self.backlog.unwrap_or(self.behaviour).after(evidence);
        self.backlog = Some(backlog);
        if backlog < suspect_below {
            self.settle_backlog();
        }
    }

    /// Forgets the evidence against the holder, but not how long ago anything spoke for them.
    pub fn pardon(&mut self, at: Time) {
        *self = Self { vouched_at: self.vouched_at, ..Self::granted(at) };
    }

    fn settle_backlog(&mut self) {
        if let Some(backlog) = self.backlog.take() {
            self.behaviour = self.behaviour.min(backlog);
            self.standing = self.standing.min(backlog);
        }
    }

    /// Trust at `now`, with decay.
    pub fn at(&self, now: Time, policy: &Policy) -> LogOdds {
        let half_lives = now.since(self.vouched_at + policy.decay_after).div_duration_f32(policy.half_life);
        let lost = (self.standing.0 - LogOdds::REST.0).max(0.0) * (1.0 - (-half_lives).exp2());
        LogOdds(self.standing.0 - lost)
    }

    /// The time from which, without more evidence, trust is below `threshold`.
    pub fn falls_below(&self, threshold: LogOdds, policy: &Policy) -> Time {
        if self.standing < threshold {
            return Time(i64::MIN);
        }
        let half_lives = ((self.standing.0 - LogOdds::REST.0) / (threshold.0 - LogOdds::REST.0)).log2();
        let decay = Duration::try_from_secs_f32(policy.half_life.as_secs_f32() * half_lives);
        self.vouched_at + policy.decay_after + decay.unwrap_or(Duration::MAX)
    }

    /// The sum of the evidence, without decay.
    pub fn behaviour(&self) -> LogOdds {
        self.behaviour
    }

    /// The latest authentication or positive evidence.
    pub fn vouched_at(&self) -> Time {
        self.vouched_at
    }

    /// When the evidence last left nothing to doubt.
    pub fn settled_at(&self) -> Time {
        self.settled_at
    }
}
