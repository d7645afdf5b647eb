//! Every row about one user, from one snapshot.

use sqlx::AssertSqlSafe;
use stillyou_engine::ids::UserId;

use super::Store;
use crate::refusal::Refusal;

/// Each table that has a `user_id`, and the order of its rows. A test finds one that is missing.
const TABLES: &[(&str, &str)] = &[
    ("users", "user_id"),
    ("devices", "attached_at"),
    ("sessions", "created_at"),
    ("verdict_log", "position"),
    ("evidence", "recorded_at"),
    ("outbox", "position"),
    ("checkpoints", "session_id"),
    ("profiles", "device_id"),
    ("samples", "captured_at, sample_id"),
];

impl Store {
    /// Each row as its table and a JSON object, with bytes as `\x` and hex.
    pub async fn user_records(&self, user: &UserId) -> Result<Vec<(&'static str, String)>, Refusal> {
        let mut transaction = self
            .pool
            .begin_with("BEGIN ISOLATION LEVEL REPEATABLE READ; SET LOCAL TIME ZONE 'UTC'; SET LOCAL bytea_output = hex")
            .await?;
        let mut records = Vec::new();
        for (table, order) in TABLES {
            let query = format!("SELECT to_json(t)::text FROM {table} t WHERE user_id = $1 ORDER BY {order}");
            let rows = sqlx::query_scalar(AssertSqlSafe(query)).bind(user.as_str());
            records.extend(rows.fetch_all(&mut *transaction).await?.into_iter().map(|row| (*table, row)));
        }
        Ok(records)
    }
}
