//! The changes that the backend and the operator cause, and a device joining.

use std::collections::BTreeMap;

use stillyou_proto::v1::Level;

use super::{Authentication, Conflict, Denial, Session, Standing, Status, Suspicion};
use crate::{ids::DeviceId, policy::Policy, time::Time, trust::Trust};

/// What the user's other sessions and devices mean for this session.
#[derive(Clone, Copy, Debug, Default)]
pub struct History {
    /// The latest denial of any of the user's sessions.
    pub denied_at: Option<Time>,
    /// Whether any device has ever attached.
    pub has_device: bool,
    /// When a device that still lacks approval last lost it.
    pub device_doubted_at: Option<Time>,
    /// When a device whose challenge is still open was last suspected.
    pub device_suspected_at: Option<Time>,
    /// The user's place in a roll-out.
    pub cohort: u8,
}

/// How the user answered a challenge.
#[derive(Clone, Copy, Debug)]
pub enum StepUp {
    /// They proved who they are.
    Passed(Authentication),
    /// They did not.
    Failed,
}

impl Session {
    /// A session for a sign-in that the backend has just reported.
    pub fn start(
        sign_in: Authentication,
        unmonitored: bool,
        user: History,
        policy: &Policy,
        now: Time,
    ) -> Self {
        let mut session = Self {
            status: Status::Open,
            shadow: None,
            cohort: user.cohort,
            signed_in_at: sign_in.at,
            started_at: now,
            authentication: sign_in,
            active_at: now,
            ticket_until: Some(now + policy.ticket_lifetime),
            // Or whoever holds a challenged phone could sign in again and simply not attach.
            grace: user.device_doubted_at.is_none_or(|at| now >= at + policy.absolute_lifetime),
            unmonitored,
            device: None,
            key_protection: Default::default(),
            round: 0,
            denied_at: None,
            trust: Trust::granted(sign_in.at),
            tallies: BTreeMap::new(),
            ledger: Default::default(),
            learning: Default::default(),
            screening: Default::default(),
        };
        session.inherit(user, policy, now);
        session
    }

    /// A user's first session, whose device has attached at once. Recordings are played through these.
    pub fn attached(sign_in: Authentication, policy: &Policy, now: Time) -> Result<Self, Conflict> {
        let mut session = Self::start(sign_in, false, History::default(), policy, now);
        session.attach(&DeviceId("recording".to_owned()), None, History::default(), policy, now)?;
        Ok(session)
    }

    /// Takes a sign-in for an id that exists: a retry, or the user signing in again.
    pub fn restart(
        &mut self,
        sign_in: Authentication,
        unmonitored: bool,
        user: History,
        policy: &Policy,
        now: Time,
    ) {
        let running = self.is_running(policy, now);
        let newer = sign_in.at > self.signed_in_at
            && sign_in.at >= self.authentication.at
            && Some(sign_in.at) > self.denied_at.max(user.denied_at);
        if !newer {
            self.unmonitored |= unmonitored;
            if self.wants_phone(policy, now) {
                self.ticket_until = self.ticket_until.map(|_| now + policy.ticket_lifetime);
            }
            return;
        }
        let mut old = std::mem::replace(self, Self::start(sign_in, unmonitored, user, policy, now));
        // Old batches, reports and sign-ins must stay old.
        self.follow(&mut old);
        self.ledger = old.ledger;
        self.round = old.round;
        self.denied_at = old.denied_at;
        self.learning = old.learning.after_sign_in();
        if running {
            self.device = old.device;
            self.key_protection = old.key_protection;
            if let Status::Challenged(_) = old.status {
                self.status = old.status;
                self.trust = old.trust;
            }
        }
    }

    /// Admits the key that presented this sign-in's ticket. `standing` comes with the time that it
    /// dates from, and is empty for a new device.
    pub fn attach(
        &mut self,
        device: &DeviceId,
        standing: Option<(Standing, Time)>,
        user: History,
        policy: &Policy,
        now: Time,
    ) -> Result<(), Conflict> {
        self.check_monitored(policy, now)?;
        match self.ticket_until {
            None if self.device() == Some(device) => return Ok(()),
            Some(until) if now < until => {}
            _ => return Err(Conflict::TicketSpent),
        }
        self.inherit(user, policy, now);
        if self.is_denied() {
            return Ok(());
        }
        let approved = self.authentication.approves_device(now);
        // An inherited challenge keeps its time, for a step-up that came with a new session id.
        match standing.unwrap_or((Standing::Unapproved, now)) {
            (Standing::Suspect, since) if !self.is_suspect() => {
                self.challenge(Suspicion::SuspectDevice, since, policy, now)
            }
            (Standing::Unapproved, since) if self.status == Status::Open && user.has_device && !approved => {
                self.challenge(Suspicion::UnapprovedDevice, since, policy, now);
            }
            _ => {}
        }
        self.device = Some(device.clone());
        self.ticket_until = None;
        self.active_at = now;
        Ok(())
    }

    /// Answers challenge number `round`. Returns false, and changes nothing, if that is already settled.
    pub fn report(
        &mut self,
        round: u32,
        step_up: StepUp,
        policy: &Policy,
        now: Time,
    ) -> Result<bool, Conflict> {
        if round > self.round {
            return Err(Conflict::UnknownChallenge);
        }
        if round < self.round || self.is_denied() {
            return Ok(false);
        }
        if !self.is_running(policy, now) {
            return Err(Conflict::Over);
        }
        match step_up {
            StepUp::Passed(authentication) => self.pass(authentication, now)?,
            StepUp::Failed => self.deny(Denial::StepUpFailed, now),
        }
        self.round += 1;
        Ok(true)
    }

    fn pass(&mut self, step_up: Authentication, now: Time) -> Result<(), Conflict> {
        let challenge = if let Status::Challenged(challenge) = self.status { Some(challenge) } else { None };
        let too_early = match challenge {
            Some(open) => step_up.at < open.opened_at.max(self.authentication.at),
            None => step_up.at <= self.authentication.at,
        };
        if too_early {
            return Err(Conflict::StepUpTooEarly);
        }
        self.learning.after_step_up(self.is_suspect());
        self.status = Status::Open;
        self.shadow = None;
        self.authentication = step_up;
        self.authentication.step_up = true;
        self.active_at = now;
        self.trust = Trust::granted(step_up.at);
        self.tallies.clear();
        self.screening.counts.clear();
        Ok(())
    }

    /// Passes the challenge that `level` gives, if `step_up` was made after it began. A token repeats
    /// its authentication with every request and every refresh, and this alone tells those from an answer.
    pub fn answer(&mut self, level: Level, step_up: Authentication, policy: &Policy, now: Time) -> bool {
        self.verdict(level, policy, now).round.is_some_and(|round| {
            step_up.at >= self.challenged_since(level, policy)
                && self.report(round, StepUp::Passed(step_up), policy, now) == Ok(true)
        })
    }

    /// The backend or a verified token says that the session is not to be monitored.
    pub fn stop_monitoring(&mut self) {
        self.unmonitored = true;
    }

    /// Another session took the device.
    pub fn replace(&mut self) {
        if matches!(self.status, Status::Open | Status::Challenged(_)) {
            self.status = Status::Replaced;
        }
    }

    /// The user signed out. A denial stands.
    pub fn end(&mut self) {
        if !self.is_denied() {
            self.status = Status::Ended;
        }
    }

    /// The operator denies the session.
    pub fn revoke(&mut self, now: Time) {
        if self.status != Status::Denied(Denial::Revoked) {
            self.deny(Denial::Revoked, now);
        }
    }

    /// Whether a phone may use this session's ticket, or has.
    pub fn wants_phone(&self, policy: &Policy, now: Time) -> bool {
        self.is_running(policy, now) && !self.unmonitored
    }

    /// Refuses a phone that should stop capturing. A denied session passes, to tell the phone so.
    pub fn check_monitored(&self, policy: &Policy, now: Time) -> Result<(), Conflict> {
        if self.unmonitored {
            Err(Conflict::Unmonitored)
        } else if self.is_running(policy, now) || self.is_denied() {
            Ok(())
        } else {
            Err(Conflict::Over)
        }
    }

    /// Whether the session is neither denied, ended nor expired.
    pub fn is_running(&self, policy: &Policy, now: Time) -> bool {
        matches!(self.status, Status::Open | Status::Challenged(_)) && now < self.expires_at(policy)
    }

    /// Checks write nothing, so an unmonitored session cannot be seen to idle.
    pub(super) fn expires_at(&self, policy: &Policy) -> Time {
        let absolute = self.started_at + policy.absolute_lifetime;
        if self.unmonitored { absolute } else { absolute.min(self.active_at + policy.idle_lifetime) }
    }

    /// Applies what has happened to the user since this session's authentication. Otherwise a thief could
    /// refresh the token into a new session, and leave a denial or a challenge behind with the old key.
    /// Each keeps its own time, or the thief's retries could keep outdating the owner's sign-ins.
    fn inherit(&mut self, user: History, policy: &Policy, now: Time) {
        let suspected = |at: &Time| self.authentication.at < *at && now < *at + policy.absolute_lifetime;
        if let Some(denied_at) = user.denied_at.filter(|at| self.signed_in_at <= *at && !self.is_denied()) {
            self.deny(Denial::SignInTooOld, denied_at);
        } else if let Some(at) =
            user.device_suspected_at.filter(suspected).filter(|_| self.status == Status::Open)
        {
            self.challenge(Suspicion::SuspectDevice, at, policy, now);
        }
    }
}
