//! A transaction that holds one user's lock, for every change that is not a batch.
//!
//! These changes lock their rows instead of racing for the next version, so that a phone that
//! sends without pause cannot keep a revocation from landing.

use anyhow::{Context, anyhow};
use sqlx::{Postgres, Transaction};
use stillyou_engine::{
    ids::{SessionKey, UserId},
    session::{History, Session},
    time::Time,
};

use super::{
    Change, Handle, SessionRow, Store, commit,
    sessions::{StoredSession, select_sessions},
    timestamp::At,
};
use crate::{refusal::Refusal, signals::Risk};

/// Dropping it rolls back.
pub struct UserLock {
    pub(super) transaction: Transaction<'static, Postgres>,
    pub(super) user: UserId,
    /// Names the user in records that outlive them.
    pub alias: String,
    /// Whether the user is not to be monitored.
    pub consent_withdrawn: bool,
}

impl Store {
    /// Locks a user, if there is one.
    pub async fn lock(&self, user: &UserId) -> Result<Option<UserLock>, Refusal> {
        let mut transaction = self.pool.begin().await?;
        let query = sqlx::query_as(
            "SELECT alias, consent_withdrawn_at IS NOT NULL FROM users WHERE user_id = $1 FOR NO KEY UPDATE",
        );
        let found = query.bind(user.as_str()).fetch_optional(&mut *transaction).await?;
        Ok(found.map(|(alias, consent_withdrawn)| UserLock {
            transaction,
            user: user.clone(),
            alias,
            consent_withdrawn,
        }))
    }
}

impl UserLock {
    /// Locks and reads those of the named sessions that exist. Call it once, to keep the order of locks.
    pub async fn sessions(&mut self, ids: &[&str]) -> Result<Vec<SessionRow>, Refusal> {
        let query = select_sessions!(
            "FROM sessions s WHERE user_id = $1 AND session_id = ANY ($2) ORDER BY session_id FOR NO KEY UPDATE"
        );
        let rows = query.bind(self.user.as_str()).bind(ids).fetch_all(&mut *self.transaction).await?;
        rows.into_iter().map(StoredSession::parse).collect()
    }

    /// Locks and reads every session that is neither ended nor denied. One that has expired here may
    /// live on at its issuer.
    pub async fn unrevoked_sessions(&mut self) -> Result<Vec<SessionRow>, Refusal> {
        let query = select_sessions!(
            "FROM sessions s WHERE user_id = $1 AND risk <> $2 ORDER BY session_id FOR NO KEY UPDATE"
        );
        let rows =
            query.bind(self.user.as_str()).bind(Risk::Revoked).fetch_all(&mut *self.transaction).await?;
        rows.into_iter().map(StoredSession::parse).collect()
    }

    /// What the user's sessions and devices mean for another session.
    pub async fn history(&mut self) -> Result<History, Refusal> {
        let (denied_at, has_device, doubted_at, suspected_at): (Option<At>, bool, Option<At>, Option<At>) =
            sqlx::query_as(
                "SELECT greatest((SELECT max(denied_at) FROM sessions WHERE user_id = $1 AND denied_at IS NOT NULL),
                                 (SELECT denied_at FROM users WHERE user_id = $1), (SELECT recovered_at FROM recovery)),
                    count(*) > 0 OR (SELECT had_device FROM users WHERE user_id = $1),
                    max(standing_at) FILTER (WHERE standing <> 'approved'),
                    max(standing_at) FILTER (WHERE standing = 'suspect')
             FROM devices WHERE user_id = $1",
            )
            .bind(self.user.as_str())
            .fetch_one(&mut *self.transaction)
            .await?;
        Ok(History {
            cohort: self.user.cohort(),
            denied_at: denied_at.map(|at| at.0),
            has_device,
            device_doubted_at: doubted_at.map(|at| at.0),
            device_suspected_at: suspected_at.map(|at| at.0),
        })
    }

    /// Adds a session at version 0, with nothing logged. A change in this transaction must follow.
    pub async fn insert_session(
        &mut self,
        key: &SessionKey,
        state: Session,
        now: Time,
    ) -> Result<SessionRow, Refusal> {
        let handle = Handle(rand::random());
        sqlx::query(
            "INSERT INTO sessions (user_id, session_id, handle, version, state, decision, reason, shadow, risk, created_at)
             VALUES ($1, $2, $3, 0, $4::json, 0, 0, 0, 0, $5)",
        )
        .bind(key.user().as_str())
        .bind(key.session())
        .bind(handle)
        .bind(serde_json::to_string(&state).context("cannot encode a session")?)
        .bind(At(now))
        .execute(&mut *self.transaction)
        .await?;
        Ok(SessionRow {
            key: key.clone(),
            handle,
            version: 0,
            state,
            logged: Default::default(),
            due_at: None,
        })
    }

    /// Writes changes to sessions that this transaction has locked, and commits it.
    pub async fn commit(mut self, changes: &[Change]) -> Result<(), Refusal> {
        if !changes.is_empty() && commit::write(&mut self.transaction, changes).await?.contains(&false) {
            return Err(anyhow!("a locked session changed").into());
        }
        Ok(self.transaction.commit().await?)
    }
}
