//! What the app's backend reports: sign-ins, step-ups and sign-outs.

use anyhow::Context;
use stillyou_engine::{
    ids::{SessionKey, UserId},
    session::{Authentication, Conflict, Session, StepUp},
};

use super::{Authority, reference};
use crate::{
    crypto::{keyring::Keyring, ticket::Ticket},
    refusal::Refusal,
    store::SessionRow,
};

impl Authority {
    /// Starts or renews a session. Returns it with a ticket, if it has use for a phone.
    pub async fn start(
        &self,
        key: &SessionKey,
        sign_in: Authentication,
        unmonitored: bool,
        keyring: &Keyring,
    ) -> Result<(SessionRow, Option<String>), Refusal> {
        const ERASED: &str = "the user was erased meanwhile";
        let rules = self.rules();
        let (user, policy, now) = (key.user(), &rules.policy, self.clock.now());
        let wrapped = match self.store.user_key(user).await? {
            Some(wrapped) => wrapped,
            None => {
                self.store.add_user(user, &keyring.generate(user)?, now).await?;
                self.store.user_key(user).await?.context(ERASED)?
            }
        };
        let user_key = keyring.open(user, wrapped)?;

        let mut lock = self.store.lock(user).await?.context(ERASED)?;
        let unmonitored = unmonitored || lock.consent_withdrawn;
        let existing = lock.sessions(&[key.session()]).await?.pop();
        let history = lock.history().await?;
        let row = match existing {
            Some(row) => row,
            None => {
                lock.insert_session(key, Session::start(sign_in, unmonitored, history, policy, now), now)
                    .await?
            }
        };
        let restart = |state: &mut Session, now| {
            state.restart(sign_in, unmonitored, history, policy, now);
            Ok(state.wants_phone(policy, now).then(|| Ticket::issue(key, state.signed_in_at(), &user_key)))
        };
        self.commit(lock, &row, restart).await
    }

    /// Answers a challenge. Returns the session, and false if the challenge was settled already.
    pub async fn report(
        &self,
        key: &SessionKey,
        challenge_id: &str,
        step_up: StepUp,
    ) -> Result<(SessionRow, bool), Refusal> {
        let (lock, row) = self.lock(key).await?;
        let round = reference::round(row.handle, challenge_id).ok_or(Conflict::UnknownChallenge)?;
        let counter = match step_up {
            StepUp::Passed(_) => &self.metrics.step_ups_passed,
            StepUp::Failed => &self.metrics.step_ups_failed,
        };
        let report =
            |state: &mut Session, now| Ok(state.report(round, step_up, &self.rules().policy, now)?);
        let (row, applied) = self.commit(lock, &row, report).await?;
        counter.inc_by(applied.into());
        Ok((row, applied))
    }

    /// Ends a session.
    pub async fn end(&self, key: &SessionKey) -> Result<(), Refusal> {
        self.apply(key, |state, _| state.end()).await.map(drop)
    }

    /// Ends all of a user's sessions, and says how many were running.
    pub async fn end_all(&self, user: &UserId) -> Result<u32, Refusal> {
        let Some(mut lock) = self.store.lock(user).await? else { return Ok(0) };
        let rows = lock.unrevoked_sessions().await?;
        let (rules, now) = (self.rules(), self.clock.now());
        let running = rows.iter().filter(|row| row.state.is_running(&rules.policy, now)).count();
        self.commit_each(lock, &rows, |_, state| state.end()).await?;
        Ok(running.try_into().unwrap_or(u32::MAX))
    }
}
