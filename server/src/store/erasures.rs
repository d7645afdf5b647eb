//! What each kind of erasure deletes, and the record of erasures that replicas follow.

use sqlx::PgConnection;
use stillyou_engine::{ids::UserId, time::Time};

use super::{Store, UserLock, timestamp::At};
use crate::{
    authority::{Erased, Receipt},
    refusal::Refusal,
};

const PROFILE: [&str; 2] =
    ["DELETE FROM samples WHERE user_id = $1", "DELETE FROM profiles WHERE user_id = $1"];

/// Evidence has no foreign key to cascade along.
const EVIDENCE: &str = "DELETE FROM evidence WHERE user_id = $1";

/// Adds a receipt, last before the head of the verdict log. The lock puts positions in commit order,
/// and the time keeps them from being reused once retention or a restore has taken the latest.
pub(super) async fn record(transaction: &mut PgConnection, receipt: &Receipt) -> Result<(), Refusal> {
    sqlx::query("SELECT pg_advisory_xact_lock('erasures'::regclass::oid::bigint)")
        .execute(&mut *transaction)
        .await?;
    let query = sqlx::query(
        "INSERT INTO erasures (position, kind, subject, erased_at)
         SELECT greatest(max(position) + 1, $1), $2, $3, $4 FROM erasures",
    );
    let query = query.bind(receipt.at.0).bind(receipt.kind).bind(&receipt.subject).bind(At(receipt.at));
    query.execute(transaction).await?;
    Ok(())
}

impl UserLock {
    /// Deletes everything about the user.
    pub async fn erase_user(&mut self) -> Result<(), Refusal> {
        let sessions = "SELECT FROM sessions WHERE user_id = $1 ORDER BY session_id FOR UPDATE";
        self.run(&[sessions, EVIDENCE, "DELETE FROM users WHERE user_id = $1"]).await
    }

    /// Deletes the user's samples and profiles. Lock the sessions that could add some first.
    pub async fn erase_profile(&mut self) -> Result<(), Refusal> {
        self.run(&PROFILE).await
    }

    /// Deletes those and all else that was derived from the user's behaviour.
    pub async fn erase_biometrics(&mut self) -> Result<(), Refusal> {
        self.run(&PROFILE).await?;
        let prints = "UPDATE devices SET prints = NULL WHERE user_id = $1";
        // An ended session keeps its newest prints for the device's next one.
        let unfiled = "UPDATE sessions SET state = (state::jsonb #- '{screening,unfiled}')::json
                       WHERE user_id = $1 AND state #> '{screening,unfiled}' IS NOT NULL";
        self.run(&["DELETE FROM checkpoints WHERE user_id = $1", prints, unfiled, EVIDENCE]).await
    }

    /// Records that consent was withdrawn at a time, or that it stands.
    pub async fn set_consent_withdrawn(&mut self, at: Option<Time>) -> Result<(), Refusal> {
        let query = sqlx::query("UPDATE users SET consent_withdrawn_at = $2 WHERE user_id = $1");
        query.bind(self.user.as_str()).bind(at.map(At)).execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Puts an erasure on record. Only the commit may follow.
    pub async fn record(&mut self, receipt: &Receipt) -> Result<(), Refusal> {
        record(&mut self.transaction, receipt).await
    }

    async fn run(&mut self, statements: &[&'static str]) -> Result<(), Refusal> {
        for statement in statements {
            sqlx::query(*statement).bind(self.user.as_str()).execute(&mut *self.transaction).await?;
        }
        Ok(())
    }
}

impl Store {
    /// The position of the latest erasure.
    pub async fn erasures_head(&self) -> Result<i64, Refusal> {
        Ok(sqlx::query_scalar("SELECT coalesce(max(position), 0) FROM erasures")
            .fetch_one(&self.pool)
            .await?)
    }

    /// The erasures that were committed after `position`, with theirs, oldest first.
    pub async fn erasures_after(&self, position: i64, limit: u32) -> Result<Vec<(i64, Receipt)>, Refusal> {
        let query = sqlx::query_as::<_, (i64, Erased, String, At)>(
            "SELECT position, kind, subject, erased_at FROM erasures WHERE position > $1 ORDER BY position LIMIT $2",
        );
        let rows = query.bind(position).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(rows
            .into_iter()
            .map(|(position, kind, subject, at)| (position, Receipt { at: at.0, kind, subject }))
            .collect())
    }

    /// Whether this database has seen an erasure.
    pub async fn has_erasure(&self, receipt: &Receipt) -> Result<bool, Refusal> {
        let query = sqlx::query("SELECT FROM erasures WHERE subject = $1 AND kind = $2 AND erased_at = $3");
        let query = query.bind(&receipt.subject).bind(receipt.kind).bind(At(receipt.at));
        Ok(query.fetch_optional(&self.pool).await?.is_some())
    }

    /// Puts an erasure on record that has been carried out.
    pub async fn add_erasure(&self, receipt: &Receipt) -> Result<(), Refusal> {
        let mut transaction = self.pool.begin().await?;
        record(&mut transaction, receipt).await?;
        Ok(transaction.commit().await?)
    }

    /// A user's alias.
    pub async fn alias_of(&self, user: &UserId) -> Result<Option<String>, Refusal> {
        let query = sqlx::query_scalar("SELECT alias FROM users WHERE user_id = $1");
        Ok(query.bind(user.as_str()).fetch_optional(&self.pool).await?)
    }

    /// The user who has an alias.
    pub async fn user_with_alias(&self, alias: &str) -> Result<Option<UserId>, Refusal> {
        let query = sqlx::query_scalar("SELECT user_id FROM users WHERE alias = $1");
        Ok(query.bind(alias).fetch_optional(&self.pool).await?.map(UserId::new).transpose()?)
    }
}
