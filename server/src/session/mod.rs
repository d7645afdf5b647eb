//! A live session: verify, score, commit, acknowledge.
//!
//! What a replica holds of a session is only a cache. The row's version fences every commit, so a
//! phone may move between replicas, or talk to two at once.

mod admission;
mod attach;
mod cutter;
mod device;
mod forget;
mod lane;
mod lanes;
mod live;
mod pace;
mod profile;
pub mod sample;

use std::{sync::Arc, time::Duration};

use anyhow::Result;
use moka::{policy::EvictionPolicy, sync::Cache};
use prometheus_client::{metrics::gauge::ConstGauge, registry::Registry};
use stillyou_engine::{bundle::Bundle, ids::SessionKey};
use stillyou_proto::v1::{Ack, Signed};

pub use self::lanes::Haste;
use self::{
    admission::Admission,
    lane::{Held, Lane},
    lanes::Lanes,
};
use crate::{
    attestation::Verifier,
    authority::Authority,
    config::Config,
    crypto::keyring::Keyring,
    inference::{Encoders, Faces},
    refusal::Refusal,
    traces::Carried,
};

/// How long a silent session stays in memory. Its checkpoint brings it back.
const KEPT_IDLE_FOR: Duration = Duration::from_mins(10);

/// Everything that phones talk to.
pub struct Phones {
    authority: Arc<Authority>,
    keyring: Arc<Keyring>,
    attestations: Verifier,
    lanes: Lanes<Arc<Lane>>,
    admission: Arc<Admission>,
    held: Cache<SessionKey, Arc<Held>>,
}

impl Phones {
    /// Starts the lanes. Holds no session yet.
    pub async fn start(
        authority: Arc<Authority>,
        keyring: Arc<Keyring>,
        bundle: Arc<Bundle>,
        config: &Config,
    ) -> Result<Self> {
        let limits = &config.limits;
        let faces = config.face.as_ref().map(Faces::start).transpose()?.map(Arc::new);
        let held = Cache::builder()
            .max_capacity(limits.live_sessions.get().into())
            .eviction_policy(EvictionPolicy::lru())
            .time_to_idle(KEPT_IDLE_FOR)
            .build();
        let batches_per_second = limits.batches_per_second;
        let equip = {
            let (authority, keyring, held) = (authority.clone(), keyring.clone(), held.clone());
            move || {
                let (store, encoders) = (authority.store.for_lane(), Encoders::start(bundle)?);
                Ok(Arc::new(Lane { store, encoders, authority, keyring, faces, batches_per_second, held }))
            }
        };
        Ok(Self {
            authority,
            keyring,
            attestations: Verifier::new(&config.attestation)?,
            lanes: Lanes::start(equip).await?,
            admission: Admission::new(limits.batches_in_flight.get()),
            held,
        })
    }

    /// Takes one batch, and counts what became of it. A `stranger`'s connection has never been served.
    pub async fn receive(
        &self,
        signed: Option<Signed>,
        stranger: bool,
        haste: Haste,
    ) -> Result<Ack, Refusal> {
        let answer = self.accept(signed, stranger, haste).await;
        let metrics = &self.authority.metrics;
        let counter = match answer {
            Ok(_) => &metrics.batches_acknowledged,
            Err(Refusal::Forged) => &metrics.batches_forged,
            Err(_) => &metrics.batches_refused,
        };
        counter.inc();
        answer
    }

    async fn accept(&self, signed: Option<Signed>, stranger: bool, haste: Haste) -> Result<Ack, Refusal> {
        let admitted = self.admission.admit(stranger, haste)?;
        let call = Carried::along();
        let work = async move |lane: Arc<Lane>| {
            let _admitted = admitted;
            call.resume(lane.accept(signed)).await
        };
        self.lanes.run(haste, work).await
    }

    /// Adds how full this replica is to a page of metrics.
    pub fn register(&self, page: &mut Registry) {
        let (in_flight, admits) = self.admission.load();
        let room = self.held.policy().max_capacity().unwrap_or_default();
        for (name, help, value) in [
            ("batches_in_flight", "Batches and attachments being worked on", in_flight as f64),
            ("batches_in_flight_limit", "How many may be", admits as f64),
            ("live_sessions", "Sessions held in memory", self.held.entry_count() as f64),
            ("live_sessions_limit", "How many may be", room as f64),
        ] {
            page.register(name, help, ConstGauge::new(value));
        }
    }

    /// Frees the sessions that have gone silent.
    pub fn tidy(&self) {
        self.held.run_pending_tasks();
    }
}
