//! The threads that score batches, apart from those that answer checks.
//!
//! A lane takes the batches of a few hundredths of a second together. They then pass each stage side
//! by side, and share one call to each network and one commit.

use std::{
    sync::atomic::{AtomicUsize, Ordering},
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use tokio::{
    runtime,
    sync::{mpsc, oneshot},
    time::{Instant, sleep},
};

use crate::{refusal::Refusal, threads};

/// The longest that a batch waits for company. A phone sends one a second, and needs no quick answer.
const GATHER_FOR: Duration = Duration::from_millis(40);

/// A silence that ends the wait, so that callers who each wait for their answer are hardly slowed.
const LULL: Duration = Duration::from_millis(2);

const LARGEST_GROUP: usize = 256;

type Job<L> = Box<dyn FnOnce(L) -> BoxFuture<'static, ()> + Send>;

/// Threads that each own one `L`. They stop when this is dropped.
pub(super) struct Lanes<L> {
    /// Unbounded, because each job holds a permit of admission.
    queues: Vec<mpsc::UnboundedSender<Job<L>>>,
    turn: AtomicUsize,
}

impl<L: Clone + Send + 'static> Lanes<L> {
    /// Calls `equip` on each lane, so that the tasks and connections that it makes belong to that lane.
    pub(super) async fn start(equip: impl FnOnce() -> Result<L> + Clone + Send + 'static) -> Result<Self> {
        let mut queues = Vec::new();
        for _ in 0..threads::for_lanes() {
            let ((queue, jobs), (report, equipped)) = (mpsc::unbounded_channel(), oneshot::channel());
            let equip = equip.clone();
            thread::Builder::new().name("lane".to_owned()).spawn(move || {
                threads::give_way();
                let started = runtime::Builder::new_current_thread().enable_all().build();
                let started = started
                    .map_err(anyhow::Error::from)
                    .and_then(|runtime| Ok((runtime.block_on(async { equip() })?, runtime)));
                match started {
                    Ok((lane, runtime)) => {
                        drop(report.send(Ok(())));
                        runtime.block_on(serve(lane, jobs));
                    }
                    Err(error) => drop(report.send(Err(error))),
                }
            })?;
            equipped.await.context("a lane crashed")??;
            queues.push(queue);
        }
        Ok(Self { queues, turn: AtomicUsize::new(0) })
    }

    /// Does `work` on the next lane, and drops it if the caller goes away.
    pub(super) async fn run<T, F>(&self, work: impl FnOnce(L) -> F + Send + 'static) -> Result<T, Refusal>
    where
        T: Send + 'static,
        F: Future<Output = Result<T, Refusal>> + Send + 'static,
    {
        let (mut caller, answer) = oneshot::channel();
        let job: Job<L> = Box::new(|lane| {
            Box::pin(async move {
                tokio::select! {
                    biased;
                    () = caller.closed() => {}
                    answer = work(lane) => drop(caller.send(answer)),
                }
            })
        });
        let turn = self.turn.fetch_add(1, Ordering::Relaxed) % self.queues.len();
        self.queues.get(turn).and_then(|queue| queue.send(job).ok()).context("a lane has stopped")?;
        answer.await.map_err(|_| anyhow!("scoring crashed"))?
    }
}

async fn serve<L: Clone>(lane: L, mut jobs: mpsc::UnboundedReceiver<Job<L>>) {
    let (mut group, mut busy_until) = (Vec::new(), Instant::now());
    while jobs.recv_many(&mut group, LARGEST_GROUP).await > 0 {
        // A phone that has the lane to itself never waits.
        let began = Instant::now();
        while (group.len() > 1 || began < busy_until)
            && group.len() < LARGEST_GROUP
            && began.elapsed() < GATHER_FOR
        {
            sleep(LULL).await;
            if jobs.is_empty() {
                break;
            }
            let room = LARGEST_GROUP - group.len();
            jobs.recv_many(&mut group, room).await;
        }
        if group.len() > 1 {
            busy_until = Instant::now() + GATHER_FOR;
        }
        group.drain(..).for_each(|job| drop(tokio::spawn(job(lane.clone()))));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_runs_on_the_thread_that_was_equipped_for_it_and_a_crash_spares_the_lane() {
        let lanes = Lanes::start(|| Ok(thread::current().id())).await.unwrap();
        assert!(lanes.run::<(), _>(async |_| panic!("a fault in scoring")).await.is_err());
        let (equipped, ran) = lanes.run(async |id| Ok((id, thread::current().id()))).await.unwrap();
        assert_eq!(equipped, ran);
        assert_ne!(ran, thread::current().id());
    }

    #[tokio::test]
    async fn a_lane_that_cannot_be_equipped_says_why() {
        let started = Lanes::<()>::start(|| Err(anyhow!("no encoder"))).await;
        assert_eq!(started.err().unwrap().to_string(), "no encoder");
    }
}
