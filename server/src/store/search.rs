//! Finds users and sessions by how their ids begin.

use super::{
    SessionRow, Store,
    sessions::{StoredSession, select_sessions},
};
use crate::refusal::Refusal;

/// Sorts after every id that begins with `prefix` and holds only assigned characters.
fn past(prefix: &str) -> String {
    format!("{prefix}{}", char::MAX)
}

impl Store {
    /// The ids of users, in order.
    pub async fn users_beginning(&self, prefix: &str, limit: u32) -> Result<Vec<String>, Refusal> {
        let query = sqlx::query_scalar(
            "SELECT user_id FROM users WHERE user_id >= $1 AND user_id < $2 ORDER BY user_id LIMIT $3",
        );
        Ok(query.bind(prefix).bind(past(prefix)).bind(i64::from(limit)).fetch_all(&self.pool).await?)
    }

    /// Sessions of any user, in the order of their ids.
    pub async fn sessions_beginning(&self, prefix: &str, limit: u32) -> Result<Vec<SessionRow>, Refusal> {
        let query = select_sessions!(
            "FROM sessions s WHERE session_id >= $1 AND session_id < $2 ORDER BY session_id LIMIT $3"
        );
        let rows = query.bind(prefix).bind(past(prefix)).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        rows.into_iter().map(StoredSession::parse).collect()
    }
}
