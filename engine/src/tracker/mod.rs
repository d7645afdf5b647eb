//! Follows one session's holder: scores each window, moves trust, and picks what to learn.

mod ballot;
mod face;
mod probation;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use self::ballot::Ballot;
pub use self::face::FaceSample;
use crate::{
    bundle::Bundle,
    modality::{Modality, face::FacePrint},
    policy::Policy,
    scoring::{Embedding, Evidence, Lesson, Profile, Scorer},
    session::{Moment, Quota, Session, Timing},
    time::Time,
    window::{PackedWindow, Window},
};

/// A change of hands can precede the first sign of it, so samples from this much earlier go too.
const RETRACT_MARGIN: Duration = Duration::from_secs(30);

/// A window and what its encoder made of it.
pub type Embedded = (Arc<Window>, Embedding);

/// What scoring needs beside the session's own state.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The bundle that made the embeddings.
    pub bundle: &'a Bundle,
    /// The operator's policy.
    pub policy: &'a Policy,
    /// The owner's profile on this device, from other sessions.
    pub profile: &'a Profile,
    /// The server's time.
    pub now: Time,
}

/// A window that has been confirmed as the owner's.
#[derive(Clone)]
pub struct Sample {
    /// The raw events.
    pub window: PackedWindow,
    /// When they happened.
    pub captured_at: Time,
    /// When the profile may start to use them.
    pub usable_at: Time,
}

/// What a batch's windows came to, beside their effect on the session.
#[derive(Default)]
pub struct Outcome {
    /// The evidence of each window that could be scored.
    pub evidence: Vec<(Modality, Evidence)>,
    /// Samples to add.
    pub samples: Vec<Sample>,
    /// A face to enrol.
    pub face: Option<FaceSample>,
    /// If a challenge opened: this session's samples captured from this time on are to be dropped.
    pub retract_from: Option<Time>,
    /// Whether the tracker has learned what no later window could replace, and should be saved now.
    pub precious: bool,
}

/// The bulky half of a session's state. Its serde form is the checkpoint.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Tracker {
    /// The sign-in and the latest authentication that `scorer` has taken into account.
    signed_in_at: Time,
    authenticated_at: Time,
    scorer: Scorer,
    /// Votes last seconds, so a checkpoint need not hold them.
    #[serde(skip)]
    ballot: Ballot,
    /// Windows that become samples if trust outlasts them. Losing them costs nothing.
    #[serde(skip)]
    probation: LiteMap<Modality, VecDeque<Sample>>,
    /// The same for modalities with no weight, which other behaviour must confirm. Operators need
    /// these samples to calibrate them.
    #[serde(skip)]
    unweighted: Vec<Sample>,
    /// The faces seen right after the latest authentication.
    faces: Vec<FacePrint>,
    face_seen_at: Time,
}

impl Tracker {
    /// Takes the windows of a batch that `session` has just counted.
    pub fn observe(
        &mut self,
        session: &mut Session,
        timing: Timing,
        windows: &[Embedded],
        context: Context,
    ) -> Outcome {
        let Context { bundle, policy, profile, now } = context;
        let mut outcome = Outcome::default();
        self.catch_up(session);
        for (window, embedding) in windows {
            let modality = window.modality;
            let moment = timing.moment(window.end_us, policy.late_after, now);
            let Some(moment) = moment.filter(|moment| session.heeds(*moment)) else { continue };

            let evidence = self.scorer.weigh(bundle, profile, modality, embedding);
            let fuse = |own| self.ballot.fuse(bundle, (modality, own), moment, self.authenticated_at);
            if let Some(evidence) = evidence.and_then(fuse) {
                let counted = bundle.fitted().trust_rule.apply(evidence, policy);
                self.count(session, (modality, counted), moment, context, &mut outcome);
            }

            // The session reference is checkpointed, so it may not learn a secret either.
            if window.is_secret() {
                continue;
            }
            let lesson = session.lesson(modality, evidence, moment, policy);
            let candidate = || Sample { window: (&**window).into(), captured_at: moment.at, usable_at: now };
            let enrols = lesson == Some(Lesson::Seed) && session.teaches_profile();
            if !enrols && !bundle.fit(modality).is_some_and(|fit| fit.weight > 0.0) {
                let waiting =
                    self.unweighted.iter().filter(|other| other.window.modality == modality).count();
                if moment.timely && session.wants_samples(modality) && waiting < Quota::of(modality).probation
                {
                    self.unweighted.push(candidate());
                }
                continue;
            }
            let Some(lesson) = lesson else { continue };
            if lesson == Lesson::Trusted && evidence.is_some_and(|it| it.log_odds > 0.0 && it.profile >= 0.0)
            {
                self.confirm_unweighted(session, moment, context, &mut outcome);
            }
            self.scorer.learn(bundle, modality, embedding, lesson);
            outcome.precious |= lesson == Lesson::Seed;
            if !session.wants_samples(modality) {
                self.probation.remove(&modality);
                continue;
            }
            if let Some(sample) = self.confirm(candidate(), lesson, evidence, session.teaches_profile()) {
                outcome
                    .samples
                    .push(Sample { usable_at: session.take_sample(modality, policy, now), ..sample });
            }
        }
        outcome
    }

    /// Moves trust, and takes back what was about to be learned if that opens a challenge.
    fn count(
        &mut self,
        session: &mut Session,
        (modality, evidence): (Modality, Evidence),
        moment: Moment,
        context: Context,
        outcome: &mut Outcome,
    ) {
        outcome.evidence.push((modality, evidence));
        if let Some(began) = session.weigh(modality, evidence, moment, context.policy, context.now) {
            self.probation.clear();
            self.unweighted.clear();
            outcome.samples.clear();
            outcome.retract_from = Some(began - RETRACT_MARGIN);
            outcome.precious = true;
        }
    }

    /// Authentications are reported to any replica, so the tracker finds out from the session.
    fn catch_up(&mut self, session: &Session) {
        if self.signed_in_at != session.signed_in_at() {
            *self = Self { signed_in_at: session.signed_in_at(), ..Self::default() };
        } else if self.authenticated_at != session.authenticated_at() {
            self.scorer.vouch();
            self.faces.clear();
        }
        self.authenticated_at = session.authenticated_at();
    }
}
