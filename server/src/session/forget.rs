//! Drops from memory what any replica or command has erased, even if the phone never sends again.

use std::{collections::HashSet, sync::Arc, time::Duration};

use super::Phones;
use crate::refusal::Refusal;

const POLL: Duration = Duration::from_secs(1);
const AT_ONCE: u32 = 10_000;

impl Phones {
    /// Follows the erasures after `position` until dropped. After an outage it goes on where it was.
    pub async fn follow_erasures(self: Arc<Self>, mut position: i64) {
        loop {
            tokio::time::sleep(POLL).await;
            match self.forget_after(position).await {
                Ok(latest) => position = latest,
                Err(error) => tracing::warn!(%error, "cannot read the erasures"),
            }
        }
    }

    async fn forget_after(&self, position: i64) -> Result<i64, Refusal> {
        let erasures = self.authority.store.erasures_after(position, AT_ONCE).await?;
        let Some(&(latest, _)) = erasures.last() else { return Ok(position) };
        let subjects: HashSet<_> = erasures.iter().map(|(_, receipt)| &receipt.subject).collect();
        let erased: Vec<_> =
            self.held.iter().filter(|(_, held)| subjects.contains(&held.device.alias)).collect();
        for (key, held) in erased {
            self.held.invalidate(&*key);
            // The cache frees an entry only some time after it has dropped it.
            *held.live.lock().await = None;
        }
        // The log outlives the database, so a recovery can take its receipts from here.
        for (_, receipt) in &erasures {
            tracing::info!(%receipt, "erased");
        }
        Ok(latest)
    }

    /// How many sessions this replica has in memory.
    pub fn sessions_held(&self) -> u64 {
        self.held.run_pending_tasks();
        self.held.entry_count()
    }
}
