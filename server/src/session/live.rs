//! The state that one session keeps in memory between batches.

use std::time::Duration;

use anyhow::Context as _;
use stillyou_engine::{
    bundle::Bundle,
    ids::SessionKey,
    modality::{Modality, face::FacePrint},
    screening::{Clues, Inspector, Memory},
    session::{Arrival, Screened, Session, Stamp},
    time::Time,
    tracker::{Context, Embedded, Outcome, Tracker},
    window::{Window, Windower},
};
use stillyou_proto::v1::{Ack, Batch, Disposition, Level};

use super::{
    device::{Device, user_key},
    lane::Lane,
    profile::LoadedProfile,
    sample,
};
use crate::{
    crypto::{
        device_key::Verified,
        keyring::{Content, UserKey},
        sha256,
    },
    refusal::Refusal,
    store::{Change, Scored, SessionRow},
};

/// The most learning that a crash or a move to another replica can lose.
const CHECKPOINT_EVERY: Duration = Duration::from_mins(1);

/// How often a batch may lose the race for its session before the phone is told to retry.
const ATTEMPTS: usize = 8;

/// `row`, `tracker` and `memory` change only after a commit, so a batch that fails leaves no trace.
pub(super) struct Live {
    row: SessionRow,
    user_key: UserKey,
    profile: LoadedProfile,
    tracker: Tracker,
    memory: Memory,
    checkpointed_at: Time,
    windower: Windower,
    inspector: Inspector,
    /// The last batch that `windower` took.
    windowed: Option<Stamp>,
}

/// What the networks and the inspector made of a batch.
struct Encoded {
    windows: Vec<Embedded>,
    clues: Clues,
    /// With its time on the phone's clock.
    face: Option<(i64, FacePrint)>,
}

impl Live {
    pub(super) async fn load(lane: &Lane, key: &SessionKey, device: &Device) -> Result<Self, Refusal> {
        Self::around(lane, read_row(lane, key, device).await?, device).await
    }

    async fn around(lane: &Lane, row: SessionRow, device: &Device) -> Result<Self, Refusal> {
        let key = &row.key;
        let user_key = user_key(&lane.store, &lane.keyring, key.user()).await?.ok_or(Refusal::Forged)?;
        let revision = lane.encoders.bundle().revision();
        let tracker = match lane.store.checkpoint(key, revision).await? {
            Some(sealed) => {
                rmp_serde::from_slice(&user_key.open(Content::Checkpoint(key.session()), sealed)?)
                    .context("a checkpoint is damaged")?
            }
            None => Tracker::default(),
        };
        Ok(Self {
            profile: LoadedProfile::load(lane, &row, device, &user_key).await?,
            memory: lane.store.memory(key.user(), device.key.id()).await?,
            row,
            user_key,
            tracker,
            checkpointed_at: lane.authority.clock.now(),
            windower: Windower::default(),
            inspector: Inspector::default(),
            windowed: None,
        })
    }

    /// Scores and commits a batch. If another writer gets to the session first, catches up and tries again.
    pub(super) async fn accept(
        &mut self,
        lane: &Lane,
        device: &Device,
        batch: &Verified<Batch>,
    ) -> Result<Ack, Refusal> {
        let clock = &lane.authority.clock;
        let stamp = stamp(batch);
        let mut encoded = None;
        for _ in 0..ATTEMPTS {
            let now = clock.now();
            let mut state = self.row.state.clone();
            let arrival = state.receive(stamp, &lane.authority.rules().policy, now);
            if state == self.row.state {
                // With nothing to commit, only a read can show that this answer is current.
                if Box::pin(self.catch_up(lane, device)).await? {
                    continue;
                }
                return Ok(self.ack(lane, stamp, arrival?));
            }
            let arrival = arrival?;
            if encoded.is_none() && matches!(arrival, Arrival::Counted(_)) {
                let face = self.embed_face(lane, batch, now).await?;
                let (windows, clues) = self.cut(stamp, batch, device, lane.encoders.bundle());
                let windows = lane.encoders.embed(windows, &device.phone).await?;
                encoded = Some(Encoded { windows, clues, face });
            }
            if self.commit(lane, device, state, arrival, encoded.as_ref(), now).await? {
                return Ok(self.ack(lane, stamp, arrival));
            }
            Box::pin(self.catch_up(lane, device)).await?;
        }
        Err(Refusal::Overloaded)
    }

    async fn embed_face(
        &self,
        lane: &Lane,
        batch: &Batch,
        now: Time,
    ) -> Result<Option<(i64, FacePrint)>, Refusal> {
        match (&lane.faces, &batch.face) {
            (Some(faces), Some(face)) if self.tracker.wants_face(now) => {
                Ok(Some((face.time_us, faces.embed(face).await?)))
            }
            _ => Ok(None),
        }
    }

    /// Cuts the windows that a batch completes, with its clues. None spans a gap, a boot or a straggler.
    fn cut(&mut self, stamp: Stamp, batch: &Batch, device: &Device, bundle: &Bundle) -> (Vec<Window>, Clues) {
        let fresh = || Windower::new(bundle.encoder(Modality::Burst).is_some());
        let mut straggler;
        let (windower, inspector) = if stamp.sequence < self.row.state.next_sequence() {
            straggler = fresh();
            (&mut straggler, &mut Inspector::default())
        } else {
            if !self.windowed.replace(stamp).is_some_and(|previous| stamp.follows(previous)) {
                self.windower = fresh();
                self.inspector = Inspector::default();
            }
            (&mut self.windower, &mut self.inspector)
        };
        let Some(events) = &batch.events else { return Default::default() };
        let windows = windower.extend(events, &device.phone);
        let clues = inspector.inspect(events, &windows);
        (windows, clues)
    }

    /// Returns false if another writer came first.
    async fn commit(
        &mut self,
        lane: &Lane,
        device: &Device,
        mut state: Session,
        arrival: Arrival,
        encoded: Option<&Encoded>,
        now: Time,
    ) -> Result<bool, Refusal> {
        let rules = lane.authority.rules();
        let (bundle, policy) = (lane.encoders.bundle(), &rules.policy);
        let mut scored = Scored::default();
        let mut next_tracker = None;
        let screened = match (arrival, encoded) {
            (Arrival::Counted(timing), Some(encoded)) => {
                Some(state.screen(&encoded.clues, &self.memory, timing, policy, now))
            }
            _ => None,
        };
        if let (&Some(Screened { timing, .. }), Some(Encoded { windows, face, .. })) = (&screened, encoded)
            && (!windows.is_empty() || face.is_some())
        {
            let tracker = next_tracker.insert(self.tracker.clone());
            let context = Context { bundle, policy, profile: &self.profile.profile, now };
            let mut outcome = tracker.observe(&mut state, timing, windows, context);
            if let (Some((time_us, print)), Some(faces)) = (face, &lane.faces)
                && let Some(moment) = timing.moment(*time_us, policy.late_after, now)
            {
                tracker.observe_face(
                    &mut state,
                    moment,
                    (print, faces.calibration.as_ref()),
                    context,
                    &mut outcome,
                );
            }
            let Outcome { evidence, samples, face, retract_from, precious } = outcome;
            lane.authority.metrics.scored(&evidence);
            let samples = samples.iter().map(|confirmed| {
                sample::seal(
                    confirmed,
                    tracker.warrant(&state, confirmed.window.modality),
                    device,
                    &self.user_key,
                )
            });
            let samples = samples.chain(face.map(|face| sample::seal_face(face, device, &self.user_key)));
            let due = precious || now >= self.checkpointed_at + CHECKPOINT_EVERY;
            let checkpoint =
                if due { Some((bundle.revision().to_owned(), self.seal(tracker)?)) } else { None };
            scored = Scored {
                evidence,
                samples: samples.collect::<Result<_, _>>()?,
                retract_from,
                checkpoint,
                memory: None,
            };
        }
        let (raised, memory) = screened.map_or((None, None), |screened| (screened.raised, screened.memory));
        scored.retract_from = scored.retract_from.or(raised.map(|(_, from)| from));
        scored.memory = memory.as_ref().map(Memory::to_bytes);
        let checkpointed_at = if scored.checkpoint.is_some() { now } else { self.checkpointed_at };
        let change = Change::new(&self.row, state, policy, now).with(scored);
        let Some(row) = lane.store.commit(change).await? else { return Ok(false) };
        if let Some((reason, shadow)) = row.challenged_since(&self.row) {
            lane.authority.metrics.challenged(reason, shadow);
        }
        self.row = row;
        self.checkpointed_at = checkpointed_at;
        if let Some(memory) = memory {
            self.memory = memory;
        }
        if let Some(tracker) = next_tracker {
            self.tracker = tracker;
        }
        Ok(true)
    }

    fn seal(&self, tracker: &Tracker) -> anyhow::Result<Vec<u8>> {
        self.user_key.seal(Content::Checkpoint(self.row.key.session()), rmp_serde::to_vec_named(tracker)?)
    }

    /// Adopts what other writers have committed, and says whether there was any.
    async fn catch_up(&mut self, lane: &Lane, device: &Device) -> Result<bool, Refusal> {
        let row = read_row(lane, &self.row.key, device).await?;
        if (row.handle, row.version) == (self.row.handle, self.row.version) {
            return Ok(false);
        }
        if row.handle == self.row.handle && row.state.next_sequence() == self.row.state.next_sequence() {
            // No other replica has scored a batch, so ours is still the best tracker there is.
            self.profile.refresh(lane, &row, device, &self.user_key).await?;
            self.memory = lane.store.memory(row.key.user(), device.key.id()).await?;
            self.row = row;
        } else {
            *self = Self::around(lane, row, device).await?;
        }
        Ok(true)
    }

    fn ack(&self, lane: &Lane, stamp: Stamp, arrival: Arrival) -> Ack {
        let disposition = match arrival {
            Arrival::Counted(_) => Disposition::Counted,
            Arrival::Duplicate => Disposition::Duplicate,
            Arrival::Ignored => Disposition::Ignored,
        };
        let verdict = self.row.state.verdict(
            Level::Standard,
            &lane.authority.rules().policy,
            lane.authority.clock.now(),
        );
        Ack { sequence: stamp.sequence, disposition: disposition.into(), decision: verdict.decision.into() }
    }
}

/// The session, unless it has since been erased or given to another device.
async fn read_row(lane: &Lane, key: &SessionKey, device: &Device) -> Result<SessionRow, Refusal> {
    let row = lane.store.session(key).await?;
    row.filter(|row| row.state.device() == Some(device.key.id())).ok_or_else(|| {
        lane.held.invalidate(key);
        Refusal::Forged
    })
}

fn stamp(batch: &Verified<Batch>) -> Stamp {
    let hash = |bytes| sha256(bytes).as_ref().first_chunk().copied().map_or(0, u32::from_be_bytes);
    Stamp {
        sequence: batch.sequence,
        boot: hash(&batch.boot_id),
        digest: hash(batch.payload()),
        clock_us: batch.clock_us,
        touched: batch.events.as_ref().is_some_and(stillyou_engine::events::is_touched),
    }
}
