//! Counts the challenges that a policy would give, by playing recorded evidence through real sessions.
//!
//! Nobody can answer a replayed challenge. It stays open until the recording's next authentication, or
//! for as long as a shadow challenge would.

use stillyou_proto::v1::{Decision, Level, Reason};

use crate::{
    modality::Modality,
    policy::Policy,
    scoring::Evidence,
    session::{Authentication, Moment, Session},
    time::Time,
};

/// What a replay has counted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Sessions played.
    pub sessions: u64,
    /// Batches played.
    pub batches: u64,
    /// Challenges that behaviour opened.
    pub suspect: u64,
    /// Times that a session was found stale at the standard level when it was next used.
    pub stale: u64,
    /// Sessions with a challenge of either kind.
    pub sessions_challenged: u64,
    /// Batches after which the standard level allowed and the high level did not.
    pub below_high: u64,
}

/// Plays sessions, one after another, under one policy.
pub struct Replay {
    /// The counts so far.
    pub totals: Totals,
    policy: Policy,
    playing: Option<Playing>,
    challenged: bool,
}

struct Playing {
    session: Session,
    /// The recording's latest authentication.
    authenticated_at: Time,
    suspect_since: Option<Time>,
    stale: bool,
}

impl Replay {
    /// Shadow mode, lifetimes and the need for hardware are set aside: they end or hide these challenges.
    pub fn new(mut policy: Policy) -> Self {
        let levels = &mut policy.levels;
        [&mut levels.low, &mut levels.standard, &mut levels.high]
            .into_iter()
            .for_each(|needs| (needs.enforce_percent, needs.require_hardware) = (100, false));
        (policy.idle_lifetime, policy.absolute_lifetime) =
            (std::time::Duration::MAX, std::time::Duration::MAX);
        Self { totals: Totals::default(), policy, playing: None, challenged: false }
    }

    /// The batches from now on belong to another session.
    pub fn next_session(&mut self) {
        self.totals.sessions += 1;
        self.playing = None;
        self.challenged = false;
    }

    /// Plays the evidence of a batch that was committed at `now`.
    pub fn batch(
        &mut self,
        now: Time,
        authenticated_at: Time,
        windows: impl Iterator<Item = (Modality, Evidence)>,
    ) {
        let Self { totals, policy, playing, challenged } = self;
        let trusted_from = match playing {
            Some(playing) if playing.authenticated_at == authenticated_at => {
                playing.suspect_since.filter(|since| now >= *since + policy.shadow_lapse).map(|_| now)
            }
            _ => Some(authenticated_at),
        };
        if let Some(at) = trusted_from {
            *playing = start(at, policy).map(|session| Playing {
                session,
                authenticated_at,
                suspect_since: None,
                stale: false,
            });
        }
        let Some(Playing { session, suspect_since, stale, .. }) = playing else { return };

        let before = totals.stale + totals.suspect;
        let was_stale =
            std::mem::replace(stale, session.verdict(Level::Standard, policy, now).reason == Reason::Stale);
        totals.stale += u64::from(*stale && !was_stale);
        for (modality, evidence) in windows {
            if session.weigh(modality, evidence, Moment { at: now, timely: true }, policy, now).is_some() {
                totals.suspect += 1;
                *suspect_since = Some(now);
            }
        }
        let allows = |level| session.verdict(level, policy, now).decision == Decision::Allow;
        totals.below_high += u64::from(allows(Level::Standard) && !allows(Level::High));
        totals.batches += 1;
        if totals.stale + totals.suspect > before && !std::mem::replace(challenged, true) {
            totals.sessions_challenged += 1;
        }
    }
}

fn start(at: Time, policy: &Policy) -> Option<Session> {
    let sign_in = Authentication::new(at, &["replay".to_owned()], policy, at).ok()?;
    Session::attached(sign_in, policy, at).ok()
}
