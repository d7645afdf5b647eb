//! What one lane needs to take a batch from signature to committed verdict.

use std::{num::NonZeroU32, sync::Arc};

use moka::sync::Cache;
use stillyou_engine::{events::check_batch, ids::SessionKey};
use stillyou_proto::{
    signing::Context,
    v1::{Ack, Batch, Signed},
};
use tokio::sync::Mutex;

use super::{device::Device, live::Live, pace::Pace};
use crate::{
    authority::Authority,
    crypto::{
        device_key::{Claimed, Verified},
        keyring::Keyring,
    },
    inference::{Encoders, Faces},
    refusal::Refusal,
    store::Store,
};

/// The store and the encoders are the lane's own. All lanes share the rest.
pub(super) struct Lane {
    /// Telemetry never touches the connections or the queue that checks use.
    pub(super) store: Store,
    pub(super) encoders: Encoders,
    pub(super) authority: Arc<Authority>,
    pub(super) keyring: Arc<Keyring>,
    pub(super) faces: Option<Arc<Faces>>,
    pub(super) batches_per_second: NonZeroU32,
    pub(super) held: Cache<SessionKey, Arc<Held>>,
}

/// A session that this replica holds. The key is outside the lock, so forgeries never wait on the owner.
pub(super) struct Held {
    pub(super) device: Device,
    pace: Pace,
    pub(super) live: Mutex<Option<Live>>,
}

impl Lane {
    /// Takes one batch from signature to committed verdict.
    pub(super) async fn accept(&self, signed: Option<Signed>) -> Result<Ack, Refusal> {
        let claimed = Claimed::<Batch>::decode("batch", signed, Context::Batch)?;
        let key =
            SessionKey::new(claimed.unverified().user_id.clone(), claimed.unverified().session_id.clone())?;
        // Before any wait, since a payload of empty messages decodes to fifty times its size.
        check_batch(claimed.unverified())?;
        let (held, batch) = self.verify(&key, claimed).await?;
        let _paced = held.pace.admit(self.batches_per_second, self.authority.clock.now())?;

        let mut slot = held.live.lock().await;
        let live = match &mut *slot {
            Some(live) => live,
            None => slot.insert(Box::pin(Live::load(self, &key, &held.device)).await?),
        };
        live.accept(self, &held.device, &batch).await
    }

    /// Finds the session's device, from memory if its key fits there, and checks the signature.
    async fn verify(
        &self,
        key: &SessionKey,
        mut claimed: Box<Claimed<Batch>>,
    ) -> Result<(Arc<Held>, Verified<Batch>), Refusal> {
        if let Some(held) = self.held.get(key) {
            match held.device.key.verify(claimed) {
                Ok(batch) => return Ok((held, batch)),
                Err(unproven) => claimed = unproven,
            }
            // Only a change of device could make it genuine, and that read is shared with others.
            let row = Box::pin(self.store.session(key)).await?;
            if row.is_none_or(|row| row.state.device() == Some(held.device.key.id())) {
                return Err(Refusal::Forged);
            }
        }
        let device = Box::pin(Device::of_session(&self.store, key)).await?.ok_or(Refusal::Forged)?;
        let batch = device.key.verify(claimed).map_err(|_| Refusal::Forged)?;
        let id = device.key.id().clone();
        let fresh = || Arc::new(Held { device, pace: Pace::new(), live: Mutex::default() });
        let held = self.held.entry_by_ref(key).or_insert_with_if(fresh, |held| *held.device.key.id() != id);
        Ok((held.into_value(), batch))
    }
}
