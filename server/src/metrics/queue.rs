//! What passes through the batchers. Every lane has its own, so these are sums over the process.

use std::{sync::LazyLock, time::Duration};

use prometheus_client::{
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::Registry,
};

const SECONDS_BUCKETS: [f64; 9] = [0.00025, 0.001, 0.0025, 0.01, 0.025, 0.1, 0.25, 1.0, 5.0];

/// Reads of sessions from Postgres.
pub static READS: LazyLock<Queue> = LazyLock::new(|| Queue::new("read"));
/// Commits of sessions to Postgres.
pub static COMMITS: LazyLock<Queue> = LazyLock::new(|| Queue::new("commit"));
/// Look-ups of API keys in Postgres.
pub static KEYS: LazyLock<Queue> = LazyLock::new(|| Queue::new("api_key"));
/// Windows on their way through an encoder.
pub static WINDOWS: LazyLock<Queue> = LazyLock::new(|| Queue::new("inference"));
/// Faces on their way through the operator's model.
pub static FACES: LazyLock<Queue> = LazyLock::new(|| Queue::new("face"));

static FAMILIES: LazyLock<Families> = LazyLock::new(|| Families {
    waiting: Family::default(),
    jobs: Family::default(),
    group_seconds: Family::new_with_constructor(|| Histogram::new(SECONDS_BUCKETS)),
});

type Labels = [(&'static str, &'static str); 1];

struct Families {
    waiting: Family<Labels, Gauge>,
    jobs: Family<Labels, Counter>,
    group_seconds: Family<Labels, Histogram>,
}

/// The figures of one kind of queue.
pub struct Queue {
    /// Its label, and the name of its spans.
    pub name: &'static str,
    /// Jobs that no worker has taken yet.
    pub waiting: Gauge,
    jobs: Counter,
    group_seconds: Histogram,
}

impl Queue {
    fn new(name: &'static str) -> Self {
        let labels = [("queue", name)];
        Self {
            name,
            waiting: FAMILIES.waiting.get_or_create_owned(&labels),
            jobs: FAMILIES.jobs.get_or_create_owned(&labels),
            group_seconds: FAMILIES.group_seconds.get_or_create_owned(&labels),
        }
    }

    /// Counts a group that a worker has finished with.
    pub fn worked(&self, jobs: usize, took: Duration) {
        self.jobs.inc_by(jobs as u64);
        self.group_seconds.observe(took.as_secs_f64());
    }
}

/// Adds every queue that has been used to a page.
pub fn register(page: &mut Registry) {
    page.register("queue_waiting", "Jobs that no worker has taken yet", FAMILIES.waiting.clone());
    page.register("queue_jobs", "Jobs that workers have finished", FAMILIES.jobs.clone());
    page.register(
        "queue_group_seconds",
        "Time that a worker spent on a group",
        FAMILIES.group_seconds.clone(),
    );
}
