//! A Postgres that can be restarted, crashed and cut off, behind a proxy that keeps its address.

use std::sync::{Arc, Mutex};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use sqlx::{Connection, PgConnection, postgres::PgConnectOptions};
use stillyou::local::postgres::Postgres;
use tempfile::TempDir;
use tokio::{net::UnixStream, task::block_in_place};

use crate::harness::Network;

pub struct Database {
    /// What the replicas reach it through.
    pub network: Network,
    postgres: Mutex<Option<Postgres>>,
    /// Its own URL, which changes with each start.
    url: Arc<Mutex<String>>,
    folder: TempDir,
}

impl Database {
    pub async fn start() -> Self {
        let url = Arc::new(Mutex::new(String::new()));
        let current = Arc::clone(&url);
        let network = Network::through(move || {
            let options: PgConnectOptions = current.lock().unwrap().parse().unwrap();
            UnixStream::connect(options.get_socket().unwrap().join(".s.PGSQL.5432"))
        });
        let (network, folder) = (network.await, tempfile::tempdir().unwrap());
        let database = Self { network, postgres: Mutex::default(), url, folder };
        database.restart();
        database
    }

    pub fn direct_url(&self) -> String {
        self.url.lock().unwrap().clone()
    }

    pub fn proxied_url(&self) -> String {
        format!("postgres://stillyou@{}/postgres?sslmode=disable", self.network.address)
    }

    pub async fn sql(&self) -> PgConnection {
        PgConnection::connect(&self.direct_url()).await.unwrap()
    }

    /// A fast shutdown, which aborts the open transactions, and a start.
    pub fn restart(&self) {
        block_in_place(|| {
            let mut postgres = self.postgres.lock().unwrap();
            *postgres = None;
            let started = postgres.insert(Postgres::persistent(&self.folder).unwrap());
            *self.url.lock().unwrap() = started.url("postgres");
        });
    }

    /// Kills one of its processes, so that it drops its memory and recovers from its write-ahead log.
    pub async fn crash(&self) {
        let mut connection = self.sql().await;
        let pid = sqlx::query_scalar("SELECT pg_backend_pid()").fetch_one(&mut connection).await.unwrap();
        let mut witness = self.sql().await;
        kill(Pid::from_raw(pid), Signal::SIGKILL).unwrap();
        crate::harness::eventually("Postgres to crash", async || witness.ping().await.is_err()).await;
    }
}
