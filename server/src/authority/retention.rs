//! Applies the retention limits, apart from the sweeper so that a backlog delays no verdict's record.

use std::{sync::Arc, time::Duration};

use stillyou_engine::time::Time;

use super::Authority;
use crate::{config::Retention, store::Aged};

/// By the server's clock, which is looked at every `TICK`.
const EVERY: Duration = Duration::from_mins(1);
const TICK: Duration = Duration::from_secs(1);

/// Between the steps of a backlog, so that it leaves Postgres to the requests.
const PAUSE: Duration = Duration::from_millis(50);

impl Authority {
    /// Runs until dropped.
    pub async fn retain(self: Arc<Self>, keep: Retention) {
        let mut next = self.clock.now();
        loop {
            tokio::time::sleep(TICK).await;
            let now = self.clock.now();
            if now >= next {
                next = now + EVERY;
                while self.forget_some(&keep, now).await {
                    tokio::time::sleep(PAUSE).await;
                }
            }
        }
    }

    /// Takes one step in each table, and says whether more may be due.
    async fn forget_some(&self, keep: &Retention, now: Time) -> bool {
        // A device's challenge binds the user's other sessions for as long as one may live.
        let devices = keep.devices.max(self.rules().policy.absolute_lifetime);
        let mut more = false;
        for (aged, kept_for) in [
            (Aged::History, keep.sessions),
            (Aged::Samples, keep.samples),
            (Aged::Devices, devices),
            (Aged::Audit, keep.audit),
            (Aged::Erasures, keep.audit),
            (Aged::Policies, keep.audit.max(keep.sessions)),
            (Aged::PreviousKeys, Duration::ZERO),
        ] {
            match self.store.forget(aged, now - kept_for).await {
                Ok(some) => more |= some,
                Err(error) => tracing::warn!(%error, "cannot apply a retention limit"),
            }
        }
        more
    }
}
