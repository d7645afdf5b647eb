//! Connections to Postgres: pools for occasional work, and kept ones for the batchers.

use std::time::Duration;

use anyhow::{Context, Result};
use secrecy::ExposeSecret;
use sqlx::{
    ConnectOptions, Connection, Executor, PgConnection, PgPool,
    postgres::{PgConnectOptions, PgPoolOptions},
};

use super::schema;
use crate::{config::Database, refusal::Refusal};

/// The timeouts release a frozen replica's locks. The rest keeps each statement on one plan, by index,
/// even if that plan was made while the tables were empty.
const SESSION_SETTINGS: &str = "SET statement_timeout = '5s'; SET idle_in_transaction_session_timeout = '5s'; \
     SET default_transaction_isolation = 'read committed'; SET plan_cache_mode = force_generic_plan; \
     SET enable_seqscan = off; SET jit = off; SELECT refuse_restored()";

/// Firewalls and proxies drop idle connections without a word, so one that has been idle this long is replaced.
const IDLE_FOR: Duration = Duration::from_mins(1);

/// How soon a pooled connection must answer a ping. It gets one after each use, and after resting this long.
const PING_WITHIN: Duration = Duration::from_secs(1);

pub(super) fn connect_options(config: &Database) -> Result<PgConnectOptions> {
    let url = config
        .url
        .as_ref()
        .context("database.url is not set; set it in the config file or STILLYOU_DATABASE__URL")?;
    let options: PgConnectOptions =
        url.expose_secret().parse().context("database.url is not a Postgres URL")?;
    Ok(options.application_name(if config.recovering { "stillyou recover" } else { "stillyou" }))
}

pub(super) fn pool(options: &PgConnectOptions, connections: u32) -> PgPool {
    PgPoolOptions::new()
        .max_connections(connections)
        .acquire_timeout(Duration::from_secs(2))
        .idle_timeout(IDLE_FOR)
        .test_before_acquire(false)
        .before_acquire(|connection, about| {
            Box::pin(
                async move { if about.idle_for < PING_WITHIN { Ok(true) } else { ping(connection).await } },
            )
        })
        // The pool's own ping would wait for ever on a silent connection, and so lose its place.
        .after_release(|connection, _| Box::pin(ping(connection)))
        .after_connect(|connection, _| {
            Box::pin(async {
                prepare(connection).await.map_err(|error| sqlx::Error::Configuration(error.into()))
            })
        })
        .connect_lazy_with(options.clone())
}

async fn prepare(connection: &mut PgConnection) -> Result<()> {
    connection.execute(SESSION_SETTINGS).await?;
    schema::hold(connection).await
}

/// An error has the pool close the connection without another word to it.
async fn ping(connection: &mut PgConnection) -> sqlx::Result<bool> {
    let answer = tokio::time::timeout(PING_WITHIN, connection.ping()).await;
    answer.map_err(std::io::Error::from)?.map(|()| true)
}

/// One worker's connection. A pool would add a round trip each time that it took the connection back.
pub(super) struct Kept {
    options: PgConnectOptions,
    idle: Option<(PgConnection, tokio::time::Instant)>,
}

impl Kept {
    pub(super) fn new(options: &PgConnectOptions) -> Self {
        Self { options: options.clone(), idle: None }
    }

    /// Takes the connection out, so that work which fails or is abandoned closes it.
    pub(super) async fn take(&mut self) -> Result<PgConnection, Refusal> {
        if let Some((connection, _)) = self.idle.take().filter(|(_, since)| since.elapsed() < IDLE_FOR) {
            return Ok(connection);
        }
        let mut connection = self.options.connect().await?;
        prepare(&mut connection).await?;
        Ok(connection)
    }

    /// Keeps a connection whose work went well.
    pub(super) fn keep(&mut self, connection: PgConnection) {
        self.idle = Some((connection, tokio::time::Instant::now()));
    }
}
