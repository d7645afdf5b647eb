//! One session's state machine: sign-in, attachment, batches, challenges and step-ups.
//!
//! A [`Session`] is small and is committed with every batch. Its serde form is a stored format:
//! a new field needs a default, and a renamed one needs a migration.

mod authentication;
mod key;
mod learning;
mod ledger;
mod lifecycle;
mod screening;
mod shadow;
mod telemetry;
#[cfg(test)]
mod tests;
mod verdict;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::{
    authentication::Authentication,
    key::KeyProtection,
    learning::Quota,
    ledger::{Moment, Stamp, Timing},
    lifecycle::{History, StepUp},
    screening::Screened,
    telemetry::Arrival,
    verdict::{Tally, Verdict},
};
use self::{learning::Learning, ledger::Ledger, screening::Screening, shadow::Shadow};
use crate::{ids::DeviceId, modality::Modality, policy::Policy, time::Time, trust::Trust};

/// Everything that a verdict depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Session {
    status: Status,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    shadow: Option<Shadow>,
    /// The user's place in a roll-out.
    cohort: u8,
    /// When the user signed in. A ticket and a session reference belong to one sign-in.
    signed_in_at: Time,
    /// When the backend reported that sign-in.
    started_at: Time,
    /// The latest sign-in or passed step-up.
    authentication: Authentication,
    /// The latest counted batch or reported authentication.
    active_at: Time,
    /// When the ticket lapses. Empty once it has been used.
    ticket_until: Option<Time>,
    /// Whether the sign-in came with a grace before attaching.
    grace: bool,
    unmonitored: bool,
    device: Option<DeviceId>,
    #[serde(default, skip_serializing_if = "KeyProtection::is_unproven")]
    key_protection: KeyProtection,
    /// How many challenges have been answered. The next one to answer carries this number.
    round: u32,
    /// The latest denial, kept after the session is reopened.
    denied_at: Option<Time>,
    trust: Trust,
    tallies: BTreeMap<Modality, Tally>,
    ledger: Ledger,
    learning: Learning,
    #[serde(default)]
    screening: Screening,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Open,
    Challenged(Challenge),
    Denied(Denial),
    Ended,
    /// Another session took the device.
    Replaced,
}

/// A challenge that only a step-up clears.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct Challenge {
    cause: Suspicion,
    opened_at: Time,
    /// How long the screen has been in use since the phone was told.
    used_us: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Suspicion {
    BehaviourChanged,
    ProfileMismatch,
    UnapprovedDevice,
    SuspectDevice,
    ReplayedBehaviour,
    ScriptedTouches,
    NoHand,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Denial {
    StepUpFailed,
    ChallengeIgnored,
    Revoked,
    Tampering,
    SignInTooOld,
}

/// What a device carries from one session to the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It may join a session without a challenge.
    Approved,
    /// It needs a step-up, or a sign-in by a method that approves devices.
    Unapproved,
    /// It needs a step-up.
    Suspect,
}

/// Why a session does not take a well-formed request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Conflict {
    /// The session has ended or expired.
    #[error("the session has ended or expired; start one with a newer authentication")]
    Over,
    /// The session takes no telemetry.
    #[error("the session is unmonitored; stop capturing")]
    Unmonitored,
    /// The ticket has lapsed or has admitted another key.
    #[error("the ticket has lapsed or has admitted another key; ask the backend for a new one")]
    TicketSpent,
    /// The number belongs to a batch with another boot id.
    #[error("a batch with another boot id has this sequence number; Attach gives the next free one")]
    SequenceTaken,
    /// No verdict has carried this challenge id.
    #[error("the session has no such challenge; take challenge_id from its latest verdict")]
    UnknownChallenge,
    /// The step-up is older than what it should clear.
    #[error("the step-up is older than the challenge or the last authentication; ask for a new one")]
    StepUpTooEarly,
}

impl Session {
    /// When the user signed in.
    pub fn signed_in_at(&self) -> Time {
        self.signed_in_at
    }

    /// When the backend reported that sign-in.
    pub fn started_at(&self) -> Time {
        self.started_at
    }

    /// When the user last signed in or passed a step-up.
    pub fn authenticated_at(&self) -> Time {
        self.authentication.at
    }

    /// Whether the session takes no telemetry.
    pub fn is_unmonitored(&self) -> bool {
        self.unmonitored
    }

    /// The attached device.
    pub fn device(&self) -> Option<&DeviceId> {
        self.device.as_ref()
    }

    /// When this session was last denied. No older sign-in may start a session for its user.
    pub fn denied_at(&self) -> Option<Time> {
        self.denied_at
    }

    /// The sequence number that the phone should use next.
    pub fn next_sequence(&self) -> u64 {
        self.ledger.next_sequence()
    }

    /// What this session makes of its device. An ended one has nothing new to say.
    pub fn standing(&self) -> Option<(&DeviceId, Standing)> {
        let standing = match self.status {
            Status::Open => Standing::Approved,
            Status::Challenged(Challenge { cause: Suspicion::UnapprovedDevice, .. }) | Status::Denied(_) => {
                Standing::Unapproved
            }
            Status::Challenged(_) => Standing::Suspect,
            Status::Ended | Status::Replaced => return None,
        };
        Some((self.device.as_ref()?, standing))
    }

    fn challenge(&mut self, cause: Suspicion, opened_at: Time, policy: &Policy, now: Time) {
        let status = Status::Challenged(Challenge { cause, opened_at, used_us: 0 });
        if !self.record_in_shadow(status, policy, now) {
            self.status = status;
        }
    }

    fn deny(&mut self, denial: Denial, at: Time) {
        self.status = Status::Denied(denial);
        self.denied_at = self.denied_at.max(Some(at));
    }

    /// Whether behaviour, in this session or an earlier one on its device, is under challenge.
    fn is_suspect(&self) -> bool {
        matches!(self.status, Status::Challenged(open) if open.cause != Suspicion::UnapprovedDevice)
    }

    fn is_denied(&self) -> bool {
        matches!(self.status, Status::Denied(_))
    }
}
