//! The audit log. It holds aliases and handles, and finds their ids only for as long as they exist.

use stillyou_engine::{ids::UserId, time::Time};
use stillyou_proto::v1::{AuditEntry, AuditOutcome};

use super::{Store, timestamp::At};
use crate::{authority::Action, clock::timestamp, refusal::Refusal};

#[derive(sqlx::FromRow)]
struct StoredEntry {
    position: i64,
    recorded_at: At,
    actor: String,
    action: String,
    detail: String,
    alias: Option<String>,
    user_id: Option<String>,
    session_id: Option<String>,
    succeeded: Option<bool>,
}

impl From<StoredEntry> for AuditEntry {
    fn from(entry: StoredEntry) -> Self {
        let outcome = match entry.succeeded {
            Some(true) => AuditOutcome::Succeeded,
            Some(false) => AuditOutcome::Failed,
            None => AuditOutcome::Unspecified,
        };
        Self {
            position: entry.position.unsigned_abs(),
            time: Some(timestamp(entry.recorded_at.0)),
            actor: entry.actor,
            action: entry.action,
            detail: entry.detail,
            user_alias: entry.alias.unwrap_or_default(),
            user_id: entry.user_id.unwrap_or_default(),
            session_id: entry.session_id.unwrap_or_default(),
            outcome: outcome.into(),
        }
    }
}

/// Builds a query for at most `$2` entries before position `$1`, newest first.
macro_rules! entries {
    ($condition:literal) => {
        sqlx::query_as::<_, StoredEntry>(concat!(
            "SELECT a.*, (SELECT user_id FROM users u WHERE u.alias = a.alias),
                    (SELECT session_id FROM sessions s WHERE s.handle = a.handle)
             FROM audit_log a WHERE position < $1 ",
            $condition,
            " ORDER BY position DESC LIMIT $2"
        ))
    };
}

impl Store {
    /// Records that an action is about to begin. Returns its position, and its user's alias.
    pub async fn begin_action(&self, action: &Action, now: Time) -> Result<(i64, Option<String>), Refusal> {
        let query = sqlx::query_as(
            "INSERT INTO audit_log (recorded_at, actor, action, detail, alias, handle)
             VALUES ($1, $2, $3, $4,
                 (SELECT alias FROM users WHERE user_id = coalesce($5, (SELECT user_id FROM sessions WHERE handle = $7))),
                 coalesce((SELECT handle FROM sessions WHERE user_id = $5 AND session_id = $6), $7))
             RETURNING position, alias",
        );
        let query = query.bind(At(now)).bind(&action.actor).bind(&action.name).bind(action.details.join(" "));
        Ok(query.bind(&action.user).bind(&action.session).bind(action.handle).fetch_one(&self.pool).await?)
    }

    /// Records how it ended, and its user if the action made them.
    pub async fn end_action(&self, position: i64, action: &Action, succeeded: bool) -> Result<(), Refusal> {
        let query = sqlx::query(
            "UPDATE audit_log SET succeeded = $2, alias = coalesce(alias, (SELECT alias FROM users WHERE user_id = $3))
             WHERE position = $1",
        );
        query.bind(position).bind(succeeded).bind(&action.user).execute(&self.pool).await?;
        Ok(())
    }

    /// The entries before a position, about one user or about anything, newest first.
    pub async fn audit_log(
        &self,
        user: Option<&UserId>,
        before: i64,
        limit: u32,
    ) -> Result<Vec<AuditEntry>, Refusal> {
        let query = match user {
            None => entries!("").bind(before).bind(i64::from(limit)),
            Some(user) => entries!("AND alias = (SELECT alias FROM users WHERE user_id = $3)")
                .bind(before)
                .bind(i64::from(limit))
                .bind(user.as_str()),
        };
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(Into::into).collect())
    }

    /// The role that this process has in Postgres.
    pub async fn database_role(&self) -> Result<String, Refusal> {
        Ok(sqlx::query_scalar("SELECT session_user::text").fetch_one(&self.pool).await?)
    }
}
