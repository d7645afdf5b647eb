//! Erasing a user, their biometrics or their profile, and their consent.

use stillyou_engine::{ids::UserId, session::Session};

use super::{Authority, Erased, Receipt};
use crate::{refusal::Refusal, store::UserLock};

impl Authority {
    /// Deletes everything about a user.
    pub async fn erase_user(&self, user: &UserId) -> Result<Receipt, Refusal> {
        let mut lock = self.lock_user(user).await?;
        lock.erase_user().await?;
        let receipt = self.record(&mut lock, Erased::User).await?;
        lock.commit(&[]).await?;
        Ok(receipt)
    }

    /// Deletes a user's biometrics, and monitors them no more. Challenges, denials and the standing of
    /// devices remain, or a thief could withdraw consent to be rid of them.
    pub async fn withdraw_consent(&self, user: &UserId) -> Result<Receipt, Refusal> {
        let mut lock = self.lock_user(user).await?;
        let rows = lock.unrevoked_sessions().await?;
        let (rules, now) = (self.rules(), self.clock.now());
        lock.erase_biometrics().await?;
        lock.set_consent_withdrawn(Some(now)).await?;
        let receipt = self.record(&mut lock, Erased::Consent).await?;
        // An unmonitored session cannot idle, so marking one that has would bring it back.
        let stop = |_: &_, state: &mut Session| {
            state.forget_prints();
            if state.is_running(&rules.policy, now) { state.stop_monitoring() } else { state.bar_learning() }
        };
        self.commit_each(lock, &rows, stop).await?;
        Ok(receipt)
    }

    /// Lets a user's next sign-in be monitored.
    pub async fn renew_consent(&self, user: &UserId) -> Result<(), Refusal> {
        let Some(mut lock) = self.store.lock(user).await? else { return Ok(()) };
        lock.set_consent_withdrawn(None).await?;
        lock.commit(&[]).await
    }

    /// Deletes a user's samples and profiles, so that they enrol anew in their next session.
    pub async fn reset_profile(&self, user: &UserId) -> Result<Receipt, Refusal> {
        let mut lock = self.lock_user(user).await?;
        let mut rows = lock.unrevoked_sessions().await?;
        rows.retain(|row| row.state.is_running(&self.rules().policy, self.clock.now()));
        lock.erase_profile().await?;
        let receipt = self.record(&mut lock, Erased::Profile).await?;
        // Windows from before the reset are still on probation in these sessions.
        self.commit_each(lock, &rows, |_, state| state.bar_learning()).await?;
        Ok(receipt)
    }

    async fn lock_user(&self, user: &UserId) -> Result<UserLock, Refusal> {
        self.store.lock(user).await?.ok_or(Refusal::UnknownUser)
    }

    async fn record(&self, lock: &mut UserLock, kind: Erased) -> Result<Receipt, Refusal> {
        let receipt = Receipt { at: self.clock.now(), kind, subject: lock.alias.clone() };
        lock.record(&receipt).await?;
        Ok(receipt)
    }
}
