//! Moves users' keys from one of the operator's keys to another.

use stillyou_engine::ids::UserId;

use super::{Store, column};
use crate::{crypto::keyring::WrappedKey, refusal::Refusal};

impl Store {
    /// Records a value that only the key with which this server wraps can open.
    pub async fn set_wrapping_proof(&self, proof: &WrappedKey) -> Result<(), Refusal> {
        let query = sqlx::query("UPDATE wrapping_key SET key_id = $1, proof = $2");
        query.bind(&proof.key_id).bind(&proof.wrapped_key).execute(&self.pool).await?;
        Ok(())
    }

    /// The proof of the server that started last.
    pub async fn wrapping_proof(&self) -> Result<Option<WrappedKey>, Refusal> {
        let query =
            sqlx::query_as("SELECT key_id, proof AS wrapped_key FROM wrapping_key WHERE proof IS NOT NULL");
        Ok(query.fetch_optional(&self.pool).await?)
    }

    /// How many users each of the operator's keys wraps.
    pub async fn users_per_key(&self) -> Result<Vec<(String, i64)>, Refusal> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("SET LOCAL statement_timeout = 0").execute(&mut *transaction).await?;
        let query = sqlx::query_as("SELECT key_id, count(*) FROM users GROUP BY key_id ORDER BY key_id");
        Ok(query.fetch_all(&mut *transaction).await?)
    }

    /// The next users in the order of their ids, with their keys.
    pub async fn user_keys_after(
        &self,
        after: &str,
        limit: u32,
    ) -> Result<Vec<(UserId, WrappedKey)>, Refusal> {
        let query = sqlx::query_as::<_, (String, String, Vec<u8>)>(
            "SELECT user_id, key_id, wrapped_key FROM users WHERE user_id > $1 ORDER BY user_id LIMIT $2",
        );
        let rows = query.bind(after).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        let read = |(user, key_id, wrapped_key)| Ok((UserId::new(user)?, WrappedKey { key_id, wrapped_key }));
        rows.into_iter().map(read).collect()
    }

    /// Replaces each user's old wrapping with the new, and says how many. A user who has been erased
    /// and has come back meanwhile has another key, and keeps it.
    pub async fn replace_user_keys(&self, keys: &[(UserId, Vec<u8>, WrappedKey)]) -> Result<u64, Refusal> {
        let query = sqlx::query(
            "UPDATE users u SET key_id = n.key_id, wrapped_key = n.new
             FROM unnest($1::text[], $2::bytea[], $3::text[], $4::bytea[]) AS n (user_id, old, key_id, new)
             WHERE u.user_id = n.user_id AND u.wrapped_key = n.old",
        );
        let query = query
            .bind(column(keys, |(user, ..)| user.as_str()))
            .bind(column(keys, |(_, old, _)| old.as_slice()))
            .bind(column(keys, |(.., new)| new.key_id.as_str()))
            .bind(column(keys, |(.., new)| new.wrapped_key.as_slice()));
        Ok(query.execute(&self.pool).await?.rows_affected())
    }
}
