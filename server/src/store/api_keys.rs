//! The hashes of API keys.

use sqlx::{Postgres, postgres::PgArguments, query::QueryScalar};
use stillyou_engine::time::Time;

use super::{Store, column, connection::Kept, erasures, timestamp::At};
use crate::{
    api_key::{KnownKey, Role},
    authority::{Erased, Receipt},
    batcher::Worker,
    crypto::sha256,
    refusal::Refusal,
};

impl Worker<Vec<u8>, Option<KnownKey>> for Kept {
    async fn work(&mut self, hashes: Vec<Vec<u8>>) -> Result<Vec<Option<KnownKey>>, Refusal> {
        let mut connection = self.take().await?;
        let query = sqlx::query_as(
            "SELECT sha256, name, role, NULL FROM api_keys WHERE sha256 = ANY ($1) UNION ALL
             SELECT previous_sha256, name, role, previous_until FROM api_keys WHERE previous_sha256 = ANY ($1)",
        );
        let known: Vec<(Vec<u8>, String, Role, Option<At>)> =
            query.bind(&hashes).fetch_all(&mut connection).await?;
        self.keep(connection);
        Ok(column(&hashes, |hash| {
            let (_, name, role, until) = known.iter().find(|(known, ..)| known == hash)?;
            Some(KnownKey { name: name.as_str().into(), role: *role, until: until.map(Time::from) })
        }))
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

    /// The key with this hash.
    pub async fn api_key(&self, hash: &[u8]) -> Result<Option<KnownKey>, Refusal> {
        self.keys.submit(hash.to_vec()).await
    }

    /// Each key's name, role and time of creation, and until when the key that it replaced works.
    pub async fn api_keys(&self) -> Result<Vec<(String, Role, Time, Option<Time>)>, Refusal> {
        let query = sqlx::query_as::<_, (String, Role, At, Option<At>)>(
            "SELECT name, role, created_at, previous_until FROM api_keys ORDER BY name",
        );
        let rows = query.fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(name, role, at, until)| (name, role, at.0, until.map(Time::from)))
            .collect())
    }

    /// Replaces a key, which works on until `until`. Returns false if there is none of that name, or
    /// if its own predecessor still works.
    pub async fn rotate_api_key(
        &self,
        name: &str,
        key: &str,
        now: Time,
        until: Time,
    ) -> Result<bool, Refusal> {
        let query = sqlx::query_scalar(
            "UPDATE api_keys SET sha256 = $2, created_at = $3, previous_sha256 = sha256, previous_until = $4
             WHERE name = $1 AND (previous_until IS NULL OR previous_until <= $3) RETURNING previous_sha256",
        );
        let hash = sha256(key.as_bytes());
        self.retire(query.bind(name).bind(hash.as_ref()).bind(At(now)).bind(At(until)), now).await
    }

    /// Deletes a key. Returns false if there is none of that name.
    pub async fn delete_api_key(&self, name: &str, now: Time) -> Result<bool, Refusal> {
        self.retire(
            sqlx::query_scalar("DELETE FROM api_keys WHERE name = $1 RETURNING sha256").bind(name),
            now,
        )
        .await
    }

    /// Ends a rotation's overlap. Returns false if no key of that name has one.
    pub async fn delete_previous_api_key(&self, name: &str, now: Time) -> Result<bool, Refusal> {
        let query = sqlx::query_scalar(
            "UPDATE api_keys SET previous_until = 'epoch' WHERE name = $1 AND previous_until > $2 RETURNING previous_sha256",
        );
        self.retire(query.bind(name).bind(At(now)), now).await
    }

    /// Stops the key that a receipt names from working. Returns false if there is none.
    pub async fn delete_api_key_by_hash(&self, subject: &str) -> Result<bool, Refusal> {
        let query = sqlx::query(
            "WITH deleted AS (DELETE FROM api_keys WHERE starts_with(encode(sha256, 'hex'), $1) RETURNING name),
                  cut_short AS (UPDATE api_keys SET previous_until = 'epoch'
                                WHERE starts_with(encode(previous_sha256, 'hex'), $1) RETURNING name)
             SELECT FROM deleted UNION ALL SELECT FROM cut_short",
        );
        Ok(query.bind(subject).fetch_optional(&self.pool).await?.is_some())
    }

    /// Runs a statement that gives the hash of a key which no restore may bring back.
    async fn retire(
        &self,
        query: QueryScalar<'_, Postgres, Vec<u8>, PgArguments>,
        at: Time,
    ) -> Result<bool, Refusal> {
        let mut transaction = self.pool.begin().await?;
        let Some(mut hash) = query.fetch_optional(&mut *transaction).await? else { return Ok(false) };
        hash.truncate(16);
        erasures::record(&mut transaction, &Receipt { at, kind: Erased::Key, subject: hex::encode(hash) })
            .await?;
        transaction.commit().await?;
        Ok(true)
    }
}
