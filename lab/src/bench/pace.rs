//! Requests on a fixed schedule, and how they fared.

use std::time::Duration;

use anyhow::{Result, ensure};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep_until},
};

/// Each request's time from being due to being answered.
#[derive(Default)]
pub(super) struct Run {
    pub(super) latencies: Vec<Duration>,
    /// What the requests that failed were told.
    pub(super) refusals: Vec<anyhow::Error>,
}

impl Run {
    pub(super) fn record(&mut self, answer: Result<Duration>) {
        match answer {
            Ok(latency) => self.latencies.push(latency),
            Err(refusal) => self.refusals.push(refusal),
        }
    }

    pub(super) fn absorb(&mut self, other: Self) {
        self.latencies.extend(other.latencies);
        self.refusals.extend(other.refusals);
    }

    pub(super) fn len(&self) -> usize {
        self.latencies.len()
    }

    /// Fails if any request did.
    pub(super) fn served(self) -> Result<Self> {
        let count = self.refusals.len();
        ensure!(count == 0, "{count} requests failed, the first with: {:#}", self.refusals[0]);
        Ok(self)
    }

    pub(super) fn percentile_ms(&self, percent: usize) -> f64 {
        let mut latencies = self.latencies.clone();
        latencies.sort_unstable();
        let place = latencies.len().saturating_sub(1) * percent / 100;
        latencies.get(place).map_or(f64::NAN, |latency| latency.as_secs_f64() * 1e3)
    }
}

/// Starts each numbered request when it is due, whatever has become of the earlier ones.
pub(super) async fn at_rate<F>(per_second: u32, seconds: u32, request: impl Fn(usize) -> F) -> Run
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (start, mut requests, mut run) = (Instant::now(), JoinSet::new(), Run::default());
    for number in 0..per_second.saturating_mul(seconds) {
        let due = start + Duration::from_secs(number.into()) / per_second;
        sleep_until(due).await;
        let request = request(number as usize);
        requests.spawn(async move { request.await.map(|()| due.elapsed()) });
        while let Some(answer) = requests.try_join_next() {
            run.record(answer.unwrap_or_else(|crash| Err(crash.into())));
        }
    }
    requests.join_all().await.into_iter().for_each(|answer| run.record(answer));
    run
}

/// How long one request took.
pub(super) async fn timed<T>(request: impl Future<Output = Result<T>>) -> Result<Duration> {
    let began = Instant::now();
    request.await.map(|_| began.elapsed())
}
