//! Applies the migrations, and keeps every binary off a schema that it cannot work on.
//!
//! A migration whose file name ends in `_rolling.sql` promises that older binaries still work after it.
//! Any other needs the database to itself: each connection shares a lock, which it takes exclusively.

use anyhow::{Context, Result, bail, ensure};
use sqlx::{
    Connection, Executor, PgConnection,
    migrate::{Migrate, Migration, Migrator},
    postgres::PgConnectOptions,
};

use crate::config::Database;

static MIGRATIONS: Migrator = sqlx::migrate!();

/// The key of the advisory lock.
const IN_USE: i64 = i64::from_be_bytes(*b"stillyou");

/// Brings the database to this binary's schema, and returns that schema's version.
pub async fn migrate(config: &Database) -> Result<i64> {
    let mut connection = open(&super::connect_options(config)?).await?;
    let applied = apply(&mut connection, MIGRATIONS.iter().cloned().collect()).await;
    connection.close().await.ok();
    applied
}

async fn apply(connection: &mut PgConnection, known: Vec<Migration>) -> Result<i64> {
    // Replicas that start together each run this, and must not take each other for servers.
    connection.lock().await?;
    let pending = pending(connection, &known).await?;
    if let Some(Migration { version, .. }) = pending.iter().find(|pending| !rolls(&pending.description)) {
        let query = sqlx::query_scalar("SELECT pg_try_advisory_lock($1)").bind(IN_USE);
        let alone: bool = query.fetch_one(&mut *connection).await?;
        ensure!(alone, "older replicas cannot run on schema {version}; stop them all, and migrate again");
    } else {
        // Checks would queue behind a statement that waits for a table.
        connection.execute("SET lock_timeout = '1s'").await?;
    }
    let mut migrator = Migrator::with_migrations(known);
    migrator.set_ignore_missing(true);
    migrator.run_direct(None, connection, false).await.context("cannot migrate the database")?;
    Ok(migrator.iter().map(|migration| migration.version).max().unwrap_or(0))
}

/// Fails with the cause, which a pool would only report as a timeout.
pub(super) async fn check(options: &PgConnectOptions) -> Result<()> {
    let mut connection = open(options).await?;
    hold(&mut connection).await?;
    Ok(connection.close().await?)
}

/// Checks the schema, and keeps it one that this binary can work on for as long as the connection lives.
pub(super) async fn hold(connection: &mut PgConnection) -> Result<()> {
    sqlx::query("SELECT pg_advisory_lock_shared($1)").bind(IN_USE).execute(&mut *connection).await?;
    if let Some(Migration { version, .. }) = pending(connection, MIGRATIONS.iter().as_slice()).await?.last() {
        bail!("the database is not yet at schema {version}; run `stillyou migrate`");
    }
    Ok(())
}

/// The known migrations that are yet to be applied. Fails on an unknown one that shuts this binary out.
async fn pending<'a>(connection: &mut PgConnection, known: &'a [Migration]) -> Result<Vec<&'a Migration>> {
    const UNDEFINED_TABLE: &str = "42P01";
    let query = sqlx::query_as("SELECT version, description FROM _sqlx_migrations WHERE success");
    let applied: Vec<(i64, String)> = match query.fetch_all(connection).await {
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some(UNDEFINED_TABLE) => Vec::new(),
        applied => applied?,
    };
    for (version, description) in &applied {
        ensure!(
            rolls(description) || known.iter().any(|known| known.version == *version),
            "the database has schema {version}, on which this binary cannot run; upgrade it"
        );
    }
    Ok(known.iter().filter(|known| applied.iter().all(|(version, _)| *version != known.version)).collect())
}

/// A description is the file's name, with spaces for underscores.
fn rolls(description: &str) -> bool {
    description.ends_with(" rolling")
}

async fn open(options: &PgConnectOptions) -> Result<PgConnection> {
    PgConnection::connect_with(options).await.context("cannot connect to the Postgres at database.url")
}

#[cfg(test)]
mod tests {
    use std::{fs, time::Duration};

    use super::*;
    use crate::{local::postgres::Postgres, store::Store};

    /// What the `migrate` of a later release does, if that release adds one file.
    async fn migrate_as_next_release(config: &Database, file: &str) -> Result<i64> {
        let folder = tempfile::tempdir()?;
        fs::write(folder.path().join(file), "ALTER TABLE users ADD COLUMN later text")?;
        let added = Migrator::new(folder.path()).await?;
        let mut connection = open(&crate::store::connect_options(config)?).await?;
        apply(&mut connection, MIGRATIONS.iter().chain(added.iter()).cloned().collect()).await
    }

    fn database(postgres: &Postgres) -> Database {
        let defaults = crate::config::Config::defaults(&crate::bundle::shipped().unwrap()).unwrap();
        Database { url: Some(postgres.url("postgres").into()), ..defaults.database }
    }

    #[tokio::test]
    async fn an_older_binary_runs_through_a_rolling_migration_and_restarts_after_it() {
        let postgres = Postgres::temporary().unwrap();
        let config = database(&postgres);
        let (first, second) = tokio::join!(migrate(&config), migrate(&config));
        assert_eq!(first.unwrap(), second.unwrap());
        let running = Store::connect(&config).await.unwrap();
        running.api_keys().await.unwrap();

        assert_eq!(migrate_as_next_release(&config, "9999_later_rolling.sql").await.unwrap(), 9999);
        running.api_keys().await.unwrap();
        migrate(&config).await.unwrap();
        Store::connect(&config).await.unwrap().ping().await.unwrap();
    }

    #[tokio::test]
    async fn any_other_migration_waits_for_older_binaries_to_go_and_then_keeps_them_out() {
        let postgres = Postgres::temporary().unwrap();
        let config = database(&postgres);
        migrate(&config).await.unwrap();
        let (running, cut_off) =
            (Store::connect(&config).await.unwrap(), Store::connect(&config).await.unwrap());
        running.api_keys().await.unwrap();
        let refused = migrate_as_next_release(&config, "9999_later.sql").await.unwrap_err();
        assert!(refused.to_string().contains("stop them all"), "{refused}");

        running.pool.close().await;
        // Postgres frees the lock a moment after the connection closes.
        while let Err(error) = migrate_as_next_release(&config, "9999_later.sql").await {
            assert_eq!(error.to_string(), refused.to_string());
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        cut_off.api_keys().await.unwrap_err();
        for refused in [Store::connect(&config).await.err(), migrate(&config).await.err()] {
            assert!(refused.unwrap().to_string().contains("schema 9999, on which this binary cannot run"));
        }
    }
}
