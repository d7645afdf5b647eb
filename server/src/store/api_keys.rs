//! The hashes of API keys.

use stillyou_engine::time::Time;

use super::{Store, column, connection::Kept, timestamp::At};
use crate::{api_key::Role, batcher::Worker, crypto::sha256, refusal::Refusal};

impl Worker<Vec<u8>, Option<Role>> for Kept {
    async fn work(&mut self, hashes: Vec<Vec<u8>>) -> Result<Vec<Option<Role>>, Refusal> {
        let mut connection = self.take().await?;
        let query = sqlx::query_as("SELECT sha256, role FROM api_keys WHERE sha256 = ANY ($1)").bind(&hashes);
        let known: Vec<(Vec<u8>, Role)> = query.fetch_all(&mut connection).await?;
        self.keep(connection);
        Ok(column(&hashes, |hash| known.iter().find(|(known, _)| known == hash).map(|(_, role)| *role)))
    }
}

impl Store {
    /// Stores a key's hash. Returns false if the name is taken.
    pub async fn add_api_key(&self, name: &str, role: Role, key: &str, now: Time) -> Result<bool, Refusal> {
        let added = sqlx::query("INSERT INTO api_keys (name, role, sha256, created_at) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING")
            .bind(name)
            .bind(role)
            .bind(sha256(key.as_bytes()).as_ref())
            .bind(At(now))
            .execute(&self.pool)
            .await?;
        Ok(added.rows_affected() == 1)
    }

    /// The role of the key with this hash.
    pub async fn api_key_role(&self, hash: &[u8]) -> Result<Option<Role>, Refusal> {
        self.keys.submit(hash.to_vec()).await
    }

    /// Each key's name, role and time of creation.
    pub async fn api_keys(&self) -> Result<Vec<(String, Role, Time)>, Refusal> {
        let query = sqlx::query_as::<_, (String, Role, At)>(
            "SELECT name, role, created_at FROM api_keys ORDER BY name",
        );
        Ok(query
            .fetch_all(&self.pool)
            .await?
            .into_iter()
            .map(|(name, role, at)| (name, role, at.0))
            .collect())
    }

    /// Deletes a key. Returns false if there is none of that name.
    pub async fn delete_api_key(&self, name: &str) -> Result<bool, Refusal> {
        let deleted =
            sqlx::query("DELETE FROM api_keys WHERE name = $1").bind(name).execute(&self.pool).await?;
        Ok(deleted.rows_affected() == 1)
    }
}
