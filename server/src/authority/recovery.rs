//! Makes a database that has lost its latest commits safe to serve.
//!
//! Any session or device in it may have been denied or challenged since, so none is believed.

use std::{collections::BTreeSet, time::Duration};

use futures_util::future::try_join_all;
use stillyou_engine::time::Time;

use super::{Authority, Erased, Receipt, reference};
use crate::{progress, refusal::Refusal, store::Change};

const SESSIONS_AT_ONCE: u32 = 256;

/// What a recovery did.
#[derive(Default)]
pub struct Recovered {
    /// Sessions that were running.
    pub ended: usize,
    /// Erasures that the database had not seen, and that found something to erase.
    pub erased: usize,
}

impl Authority {
    /// Is safe to repeat. `receipts_kept_for` is how long the database remembers an erasure.
    pub async fn recover(
        &self,
        receipts: &BTreeSet<Receipt>,
        receipts_kept_for: Duration,
    ) -> Result<Recovered, Refusal> {
        let now = self.clock.now();
        self.store.begin_recovery(now).await?;
        let mut recovered = Recovered::default();
        for receipt in progress::through("receipts", receipts) {
            // To repeat one of these after it has been forgotten would take what was learned since.
            let spent = matches!(receipt.kind, Erased::Consent | Erased::Profile)
                && receipt.at < now - receipts_kept_for;
            if !spent && !self.store.has_erasure(receipt).await? && self.erase_again(receipt).await? {
                self.store.add_erasure(receipt).await?;
                recovered.erased += 1;
            }
        }
        recovered.ended = self.end_every_session().await?;
        self.store.end_recovery().await?;
        Ok(recovered)
    }

    /// Returns false if the database has nothing that the receipt names.
    async fn erase_again(&self, Receipt { kind, subject, .. }: &Receipt) -> Result<bool, Refusal> {
        match (kind, self.store.user_with_alias(subject).await?) {
            (Erased::User, Some(user)) => _ = self.erase_user(&user).await?,
            (Erased::Consent, Some(user)) => _ = self.withdraw_consent(&user).await?,
            (Erased::Profile, Some(user)) => _ = self.reset_profile(&user).await?,
            (Erased::Session, _) => {
                let Some(handle) = reference::session(subject) else { return Ok(false) };
                let Some(row) = self.store.session_by_handle(handle).await? else { return Ok(false) };
                self.label_fraud(&row.key).await?;
            }
            (Erased::Key, _) => return self.store.delete_api_key_by_hash(subject).await,
            (_, None) => return Ok(false),
        }
        Ok(true)
    }

    async fn end_every_session(&self) -> Result<usize, Refusal> {
        let (mut ended, progress) = (0, progress::counting("sessions ended", None));
        loop {
            // Whatever runs will expire one day, and so is due by the end of time.
            let running = self.store.sessions_due(Time(i64::MAX), SESSIONS_AT_ONCE).await?;
            if running.is_empty() {
                return Ok(ended);
            }
            let (rules, now) = (self.rules(), self.clock.now());
            let commits = running.iter().map(|row| {
                let mut state = row.state.clone();
                state.end();
                self.store.commit(Change::new(row, state, &rules.policy, now))
            });
            ended += try_join_all(commits).await?.iter().flatten().count();
            progress.set_position(ended as u64);
        }
    }
}
