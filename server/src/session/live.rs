//! The state that one session keeps in memory between batches.

mod score;

use std::time::Duration;

use anyhow::Context as _;
use stillyou_engine::{
    ids::SessionKey,
    screening::Memory,
    session::{Arrival, Session, Stamp},
    time::Time,
    tracker::Tracker,
};
use stillyou_proto::v1::{Ack, Batch, Disposition, Level};

use self::score::{Encoded, Next};
use super::{
    cutter::Cutter,
    device::{Device, user_key},
    lane::Lane,
    profile::LoadedProfile,
};
use crate::{
    crypto::{
        device_key::Verified,
        keyring::{Content, UserKey},
        sha256,
    },
    refusal::Refusal,
    store::{Change, SessionRow},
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
    cutter: Cutter,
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
            cutter: Cutter::default(),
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
                encoded = Some(self.encode(lane, device, stamp, batch, now).await?);
            }
            if self.commit(lane, device, state, arrival, encoded.as_ref(), now).await? {
                return Ok(self.ack(lane, stamp, arrival));
            }
            Box::pin(self.catch_up(lane, device)).await?;
        }
        Err(Refusal::Overloaded)
    }

    async fn encode(
        &mut self,
        lane: &Lane,
        device: &Device,
        stamp: Stamp,
        batch: &Batch,
        now: Time,
    ) -> Result<Encoded, Refusal> {
        let face = match (&lane.faces, &batch.face) {
            (Some(faces), Some(face)) if self.tracker.wants_face(now) => {
                Some((face.time_us, faces.embed(face).await?))
            }
            _ => None,
        };
        let (windows, clues) = {
            // A straggler is cut alone, and leaves the stream's unfinished windows as they are.
            let straggles = stamp.sequence < self.row.state.next_sequence();
            let cutter = if straggles { &mut Cutter::default() } else { &mut self.cutter };
            cutter.cut(stamp, batch.events.as_ref(), &device.phone, lane.encoders.bundle())
        };
        Ok(Encoded { windows: lane.encoders.embed(windows, &device.phone).await?, clues, face })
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
        let Next { scored, tracker, memory } = match (arrival, encoded) {
            (Arrival::Counted(timing), Some(encoded)) => {
                self.score(lane, device, &mut state, (timing, encoded), (&rules, now))?
            }
            _ => Next::default(),
        };
        let checkpointed_at = if scored.checkpoint.is_some() { now } else { self.checkpointed_at };
        let change = Change::new(&self.row, state, &rules.policy, now).with(scored);
        let Some(row) = lane.store.commit(change).await? else { return Ok(false) };
        if let Some((reason, shadow)) = row.challenged_since(&self.row) {
            lane.authority.metrics.challenged(reason, shadow);
        }
        self.row = row;
        self.checkpointed_at = checkpointed_at;
        if let Some(memory) = memory {
            self.memory = memory;
        }
        if let Some(tracker) = tracker {
            self.tracker = tracker;
        }
        Ok(true)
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
