//! Reads sessions.

use std::{collections::VecDeque, fmt, str::FromStr};

use anyhow::Context;
use stillyou_engine::{
    ids::{SessionKey, UserId},
    session::Session,
    time::Time,
};

use super::{Kept, Store, column, timestamp::At, verdict_log::Logged};
use crate::{batcher::Worker, refusal::Refusal};

/// Builds a query for [`StoredSession`]s from what follows its select list, where `s` is `sessions`.
macro_rules! select_sessions {
    ($rest:literal) => {
        sqlx::query_as::<_, $crate::store::sessions::StoredSession>(concat!(
            "SELECT s.user_id, s.session_id, s.handle, s.version, s.state::text, s.due_at, ",
            "s.decision, s.reason, s.shadow, s.risk ",
            $rest
        ))
    };
}
pub(super) use select_sessions;

/// A random name for a session that tells nothing of its user, and is not reused if its id is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, sqlx::Type)]
#[sqlx(transparent)]
pub struct Handle(pub(super) i64);

impl fmt::Display for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Handle {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(|handle| Self(handle.cast_signed()))
    }
}

/// One committed version of a session.
#[derive(Clone)]
pub struct SessionRow {
    /// Its name.
    pub key: SessionKey,
    /// Its name in references.
    pub handle: Handle,
    /// Counts its commits.
    pub version: i64,
    /// The state machine.
    pub state: Session,
    pub(super) logged: Logged,
    pub(super) due_at: Option<Time>,
}

/// A row whose state is not parsed yet, so that a damaged one fails only its own caller.
#[derive(sqlx::FromRow)]
pub(super) struct StoredSession {
    user_id: String,
    session_id: String,
    handle: Handle,
    version: i64,
    state: String,
    #[sqlx(flatten)]
    logged: Logged,
    due_at: Option<At>,
}

impl StoredSession {
    pub(super) fn parse(self) -> Result<SessionRow, Refusal> {
        let damaged = || format!("session {} is damaged", self.handle);
        Ok(SessionRow {
            state: serde_json::from_str(&self.state).with_context(damaged)?,
            key: SessionKey::new(self.user_id, self.session_id).with_context(damaged)?,
            handle: self.handle,
            version: self.version,
            logged: self.logged,
            due_at: self.due_at.map(|at| at.0),
        })
    }

    fn name(&self) -> (&str, &str) {
        (&self.user_id, &self.session_id)
    }
}

impl Worker<SessionKey, Option<StoredSession>> for Kept {
    async fn work(&mut self, keys: Vec<SessionKey>) -> Result<Vec<Option<StoredSession>>, Refusal> {
        let mut connection = self.take().await?;
        let rows = select_sessions!(
            "FROM unnest($1::text[], $2::text[]) AS k (user_id, session_id),
             LATERAL (SELECT * FROM sessions WHERE user_id = k.user_id AND session_id = k.session_id LIMIT 1) s"
        )
        .bind(column(&keys, |key| key.user().as_str()))
        .bind(column(&keys, SessionKey::session))
        .fetch_all(&mut connection)
        .await?;
        self.keep(connection);
        // A key that is named twice has two rows. They tend to come in the order of the keys.
        let mut rows = VecDeque::from(rows);
        let take = |key: &SessionKey| {
            let index = rows.iter().position(|row| row.name() == (key.user().as_str(), key.session()))?;
            rows.remove(index)
        };
        Ok(column(&keys, take))
    }
}

impl Store {
    /// A session as the primary has it now. Concurrent calls share one query; nothing is cached.
    pub async fn session(&self, key: &SessionKey) -> Result<Option<SessionRow>, Refusal> {
        self.reads.submit(key.clone()).await?.map(StoredSession::parse).transpose()
    }

    /// The session that a reference names.
    pub async fn session_by_handle(&self, handle: Handle) -> Result<Option<SessionRow>, Refusal> {
        let query = select_sessions!("FROM sessions s WHERE handle = $1").bind(handle);
        query.fetch_optional(&self.pool).await?.map(StoredSession::parse).transpose()
    }

    /// A user's sessions, newest first.
    pub async fn sessions_of(&self, user: &UserId, limit: u32) -> Result<Vec<SessionRow>, Refusal> {
        let query = select_sessions!(
            "FROM sessions s WHERE user_id = $1 ORDER BY created_at DESC, session_id LIMIT $2"
        );
        let rows = query.bind(user.as_str()).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        rows.into_iter().map(StoredSession::parse).collect()
    }

    /// Sessions whose verdict time may have changed. A damaged one is logged and left out.
    pub async fn sessions_due(&self, now: Time, limit: u32) -> Result<Vec<SessionRow>, Refusal> {
        let query = select_sessions!("FROM sessions s WHERE due_at <= $1 ORDER BY due_at LIMIT $2");
        let rows = query.bind(At(now)).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        let parse =
            |row: StoredSession| row.parse().inspect_err(|error| tracing::error!(%error, "not swept")).ok();
        Ok(rows.into_iter().filter_map(parse).collect())
    }
}
