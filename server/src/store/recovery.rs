//! Marks a restored database as fit to serve, and takes back what it may wrongly believe.

use anyhow::{Result, bail};
use sqlx::{ConnectOptions, Connection, postgres::PgConnectOptions};
use stillyou_engine::time::Time;

use super::{Store, timestamp::At};
use crate::refusal::Refusal;

/// Every connection makes this check, but a pool would report its failure only as a timeout.
pub(super) async fn check(options: &PgConnectOptions) -> Result<()> {
    let mut connection = options.connect().await?;
    if let Err(sqlx::Error::Database(refusal)) =
        sqlx::query("SELECT refuse_restored()").execute(&mut connection).await
    {
        bail!("{}", refusal.message());
    }
    Ok(connection.close().await?)
}

impl Store {
    /// Refuses every sign-in up to `now`, and withdraws every device's approval. Servers refuse the
    /// database from here until [`end_recovery`](Self::end_recovery).
    pub async fn begin_recovery(&self, now: Time) -> Result<(), Refusal> {
        let mut transaction = self.pool.begin().await?;
        sqlx::query("SET LOCAL statement_timeout = 0").execute(&mut *transaction).await?;
        for statement in [
            "UPDATE recovery SET origin = '', recovered_at = greatest(recovered_at, $1)",
            "UPDATE devices SET standing = 'unapproved', standing_at = $1 WHERE standing = 'approved'",
            // The backup may hold some that were signed out since.
            "DELETE FROM console_sign_ins",
            // Past every position that was lost, so that a watcher's cursor skips nothing.
            "UPDATE verdict_log_head SET position = greatest(position, (extract(epoch FROM $1) * 1e6)::bigint)",
        ] {
            sqlx::query(statement).bind(At(now)).execute(&mut *transaction).await?;
        }
        Ok(transaction.commit().await?)
    }

    /// Lets servers use the database.
    pub async fn end_recovery(&self) -> Result<(), Refusal> {
        sqlx::query("UPDATE recovery SET origin = concat(tableoid, '/', pg_current_xact_id()::xid)")
            .execute(&self.pool)
            .await?;
        Ok(())
    }
}
