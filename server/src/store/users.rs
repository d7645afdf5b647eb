//! Users and their wrapped keys.

use anyhow::Context;
use stillyou_engine::{ids::UserId, time::Time};

use super::{Store, timestamp::At};
use crate::{crypto::keyring::WrappedKey, refusal::Refusal};

/// A line of the list of users.
pub struct UserSummary {
    /// The user.
    pub id: String,
    /// When their first session started.
    pub created_at: Time,
    /// How many devices have attached.
    pub devices: i64,
    /// How many sessions are stored.
    pub sessions: i64,
}

impl Store {
    /// Adds a user with this key, unless the user exists.
    pub async fn add_user(&self, user: &UserId, key: &WrappedKey, now: Time) -> Result<(), Refusal> {
        sqlx::query("INSERT INTO users (user_id, key_id, wrapped_key, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(user.as_str())
            .bind(&key.key_id)
            .bind(&key.wrapped_key)
            .bind(At(now))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// A user's wrapped key.
    pub async fn user_key(&self, user: &UserId) -> Result<Option<WrappedKey>, Refusal> {
        let query = sqlx::query_as("SELECT key_id, wrapped_key FROM users WHERE user_id = $1");
        Ok(query.bind(user.as_str()).fetch_optional(&self.pool).await?)
    }

    /// One user for each of the operator's keys that is in use, found without reading every row.
    pub async fn one_user_per_key(&self) -> Result<Vec<(UserId, WrappedKey)>, Refusal> {
        let mut found = Vec::new();
        let mut after = String::new();
        while let Some((user, key_id, wrapped_key)) = sqlx::query_as::<_, (String, String, Vec<u8>)>(
            "SELECT user_id, key_id, wrapped_key FROM users WHERE key_id > $1 ORDER BY key_id LIMIT 1",
        )
        .bind(&after)
        .fetch_optional(&self.pool)
        .await?
        {
            after.clone_from(&key_id);
            found.push((UserId::new(user).context("a user is damaged")?, WrappedKey { key_id, wrapped_key }));
        }
        Ok(found)
    }

    /// Users in the order of their ids, from just past `after`.
    pub async fn users(&self, after: &str, limit: u32) -> Result<Vec<UserSummary>, Refusal> {
        let query = sqlx::query_as::<_, (String, At, i64, i64)>(
            "SELECT user_id, created_at, (SELECT count(*) FROM devices d WHERE d.user_id = u.user_id),
                    (SELECT count(*) FROM sessions s WHERE s.user_id = u.user_id)
             FROM users u WHERE user_id > $1 ORDER BY user_id LIMIT $2",
        );
        let rows = query.bind(after).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(id, at, devices, sessions)| UserSummary { id, created_at: at.0, devices, sessions })
            .collect())
    }
}
