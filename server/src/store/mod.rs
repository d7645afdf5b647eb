//! All SQL. Postgres is the only state that replicas share.
//!
//! Writers lock in one order, which rules out deadlock: the user, sessions by key, whatever hangs
//! from those sessions, the record of erasures, and last the head of the verdict log.

mod api_keys;
mod audit;
mod commit;
mod connection;
mod console_sign_ins;
mod devices;
mod erasures;
mod evidence;
mod export;
mod models;
mod outbox;
mod overview;
mod policies;
mod recovery;
mod retention;
mod schema;
mod search;
mod sessions;
mod timestamp;
mod user_lock;
mod user_records;
mod users;
mod verdict_log;
mod wrapping;

use std::sync::Arc;

use anyhow::Result;
use sqlx::{PgPool, postgres::PgConnectOptions};
use stillyou_engine::ids::SessionKey;

pub use self::{
    commit::{Change, NewSample, Scored},
    devices::DeviceRow,
    evidence::ScoredBatch,
    models::{SampleCount, SampleSet},
    outbox::Pending,
    overview::Period,
    retention::Aged,
    schema::migrate,
    sessions::{Handle, SessionRow},
    user_lock::UserLock,
};
use self::{
    connection::{Kept, connect_options, pool},
    sessions::StoredSession,
};
use crate::{
    api_key::KnownKey,
    batcher::Batcher,
    config::Database,
    metrics::queue::{COMMITS, KEYS, READS},
    refusal::Refusal,
};

/// Groups of checks' reads in flight at once: one runs while the other is on the wire.
const READERS: usize = 2;

/// What a lane has for loading sessions, beside one connection for reads and one for commits.
const LANE_CONNECTIONS: u32 = 2;

type Keys = Batcher<Vec<u8>, Option<KnownKey>>;

/// A handle on the database. Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pool: PgPool,
    /// For API keys and for health, which neither other work nor a flood of wrong keys may starve.
    keys: Arc<Keys>,
    reads: Arc<Batcher<SessionKey, Option<StoredSession>>>,
    commits: Arc<Batcher<Change, Option<SessionRow>>>,
}

impl Store {
    /// Connects, and refuses a schema other than this binary's.
    pub async fn connect(config: &Database) -> Result<Self> {
        let options = connect_options(config)?;
        schema::check(&options).await?;
        recovery::check(&options).await?;
        let keys = Arc::new(Batcher::spawn(&KEYS, [Kept::new(&options)]));
        Ok(Self::lazy(&options, keys, config.connections.get(), READERS))
    }

    /// The same database, through connections and queues of its own on the current runtime.
    pub fn for_lane(&self) -> Self {
        Self::lazy(&self.pool.connect_options(), self.keys.clone(), LANE_CONNECTIONS, 1)
    }

    fn lazy(options: &PgConnectOptions, keys: Arc<Keys>, connections: u32, readers: usize) -> Self {
        Self {
            pool: pool(options, connections),
            keys,
            reads: Arc::new(Batcher::spawn(&READS, (0..readers).map(|_| Kept::new(options)))),
            commits: Arc::new(Batcher::spawn(&COMMITS, [Kept::new(options)])),
        }
    }

    /// Succeeds if the database answers.
    pub async fn ping(&self) -> Result<(), Refusal> {
        self.api_key(&[]).await.map(drop)
    }
}

/// One column of a group of rows, to bind as an array for `unnest`.
fn column<'a, R, T>(rows: &'a [R], value: impl FnMut(&'a R) -> T) -> Vec<T> {
    rows.iter().map(value).collect()
}
