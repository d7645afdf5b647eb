//! Works out what a counted batch does to a session, without changing the session.

use anyhow::Result;
use stillyou_engine::{
    modality::face::FacePrint,
    screening::{Clues, Memory},
    session::{Screened, Session, Timing},
    time::Time,
    tracker::{Context, Embedded, Outcome, Tracker},
};

use super::{CHECKPOINT_EVERY, Live};
use crate::{
    authority::Rules,
    crypto::keyring::Content,
    session::{device::Device, lane::Lane, sample},
    store::Scored,
};

/// What the networks and the inspector made of a batch.
pub(super) struct Encoded {
    pub(super) windows: Vec<Embedded>,
    pub(super) clues: Clues,
    /// With its time on the phone's clock.
    pub(super) face: Option<(i64, FacePrint)>,
}

/// What is to be committed beside the state, and what then replaces its like in memory.
#[derive(Default)]
pub(super) struct Next {
    pub(super) scored: Scored,
    pub(super) tracker: Option<Tracker>,
    pub(super) memory: Option<Memory>,
}

impl Live {
    pub(super) fn score(
        &self,
        lane: &Lane,
        device: &Device,
        state: &mut Session,
        (timing, Encoded { windows, clues, face }): (Timing, &Encoded),
        (rules, now): (&Rules, Time),
    ) -> Result<Next> {
        let (bundle, policy) = (lane.encoders.bundle(), &rules.policy);
        let Screened { timing, raised, memory } = state.screen(clues, &self.memory, timing, policy, now);
        let mut scored = Scored {
            retract_from: raised.map(|(_, from)| from),
            memory: memory.as_ref().map(Memory::to_bytes),
            ..Scored::default()
        };
        if windows.is_empty() && face.is_none() {
            return Ok(Next { scored, tracker: None, memory });
        }

        let mut tracker = self.tracker.clone();
        let context = Context { bundle, policy, profile: &self.profile.profile, now };
        let mut outcome = tracker.observe(state, timing, windows, context);
        if let (Some((time_us, print)), Some(faces)) = (face, &lane.faces)
            && let Some(moment) = timing.moment(*time_us, policy.late_after, now)
        {
            tracker.observe_face(state, moment, (print, faces.calibration.as_ref()), context, &mut outcome);
        }

        let Outcome { evidence, samples, face, retract_from, precious } = outcome;
        lane.authority.metrics.scored(&evidence);
        scored.evidence = evidence;
        scored.retract_from = retract_from.or(scored.retract_from);
        for confirmed in &samples {
            let warrant = tracker.warrant(state, confirmed.window.modality);
            scored.samples.push(sample::seal(confirmed, warrant, device, &self.user_key)?);
        }
        scored.samples.extend(face.map(|face| sample::seal_face(face, device, &self.user_key)).transpose()?);
        if precious || now >= self.checkpointed_at + CHECKPOINT_EVERY {
            let content = Content::Checkpoint(self.row.key.session());
            let sealed = self.user_key.seal(content, rmp_serde::to_vec_named(&tracker)?)?;
            scored.checkpoint = Some((bundle.revision().to_owned(), sealed));
        }
        Ok(Next { scored, tracker: Some(tracker), memory })
    }
}
