//! Who is signed in to the console. Only the hash of each cookie is stored.

use std::time::Duration;

use stillyou_engine::time::Time;

use super::{Store, timestamp::At};
use crate::refusal::Refusal;

const IDLE_LIFETIME: Duration = Duration::from_mins(30);
const ABSOLUTE_LIFETIME: Duration = Duration::from_hours(12);

impl Store {
    /// Records a sign-in with an API key, and drops those that have lapsed.
    pub async fn add_sign_in(&self, hash: &[u8], key_hash: &[u8], now: Time) -> Result<(), Refusal> {
        let query = sqlx::query(
            "WITH lapsed AS (DELETE FROM console_sign_ins WHERE used_at <= $4)
             INSERT INTO console_sign_ins VALUES ($1, $2, $3, $3)",
        );
        query
            .bind(hash)
            .bind(key_hash)
            .bind(At(now))
            .bind(At(now - IDLE_LIFETIME))
            .execute(&self.pool)
            .await?;
        Ok(())
    }

    /// Notes that a sign-in is in use, and gives the hash of its API key, unless it has lapsed.
    pub async fn use_sign_in(&self, hash: &[u8], now: Time) -> Result<Option<Vec<u8>>, Refusal> {
        let query = sqlx::query_scalar(
            "UPDATE console_sign_ins SET used_at = $2 WHERE sha256 = $1 AND used_at > $3 AND signed_in_at > $4
             RETURNING key_sha256",
        );
        let query =
            query.bind(hash).bind(At(now)).bind(At(now - IDLE_LIFETIME)).bind(At(now - ABSOLUTE_LIFETIME));
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// Ends a sign-in.
    pub async fn delete_sign_in(&self, hash: &[u8]) -> Result<(), Refusal> {
        sqlx::query("DELETE FROM console_sign_ins WHERE sha256 = $1").bind(hash).execute(&self.pool).await?;
        Ok(())
    }
}
