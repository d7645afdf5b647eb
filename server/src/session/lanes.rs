//! The threads that score batches, apart from those that answer checks.
//!
//! A lane takes the batches of a few hundredths of a second together. They then pass each stage side
//! by side, and share one call to each network and one commit.

use std::{
    iter,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering},
    },
    thread,
    time::Duration,
};

use anyhow::{Context, Result, anyhow};
use futures_util::future::BoxFuture;
use tokio::{
    runtime,
    sync::{Notify, mpsc, oneshot},
    task::yield_now,
    time::{Instant, sleep, timeout_at},
};

use crate::{batcher::LARGEST_GROUP, refusal::Refusal, threads};

/// The longest that a batch waits for company.
const GATHER_FOR: Duration = Duration::from_millis(50);

/// A silence that ends the wait of callers in a hurry, since each may be waiting for its answer.
const LULL: Duration = Duration::from_millis(2);

type Job<L> = Box<dyn FnOnce(L) -> BoxFuture<'static, ()> + Send>;

/// Whether a caller gains from a quick answer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Haste {
    /// A phone that sends as things happen, about once a second.
    Patient,
    /// One that may have a backlog, and sends the next batch when this one is answered.
    Hurried,
}

/// Threads that each own one `L`. They stop when this is dropped.
pub(super) struct Lanes<L> {
    /// Unbounded, because each job holds a permit of admission.
    queues: Vec<(mpsc::UnboundedSender<Job<L>>, Arc<Notify>)>,
    turn: AtomicUsize,
}

impl<L: Clone + Send + 'static> Lanes<L> {
    /// Calls `equip` on each lane, so that the tasks and connections that it makes belong to that lane.
    pub(super) async fn start(equip: impl FnOnce() -> Result<L> + Clone + Send + 'static) -> Result<Self> {
        let mut queues = Vec::new();
        for _ in 0..threads::for_lanes() {
            let ((queue, jobs), (report, equipped)) = (mpsc::unbounded_channel(), oneshot::channel());
            let (equip, hurry) = (equip.clone(), Arc::new(Notify::new()));
            queues.push((queue, hurry.clone()));
            thread::Builder::new().name("lane".to_owned()).spawn(move || {
                threads::give_way();
                let started = runtime::Builder::new_current_thread().enable_all().build();
                let started = started
                    .map_err(anyhow::Error::from)
                    .and_then(|runtime| Ok((runtime.block_on(async { equip() })?, runtime)));
                match started {
                    Ok((lane, runtime)) => {
                        drop(report.send(Ok(())));
                        runtime.block_on(serve(lane, jobs, &hurry));
                    }
                    Err(error) => drop(report.send(Err(error))),
                }
            })?;
            equipped.await.context("a lane crashed")??;
        }
        Ok(Self { queues, turn: AtomicUsize::new(0) })
    }

    /// Does `work` on the next lane, and drops it if the caller goes away.
    pub(super) async fn run<T, F>(
        &self,
        haste: Haste,
        work: impl FnOnce(L) -> F + Send + 'static,
    ) -> Result<T, Refusal>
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
        let (queue, hurry) = self.queues.get(turn).context("there is no lane")?;
        queue.send(job).map_err(|_| anyhow!("a lane has stopped"))?;
        if haste == Haste::Hurried {
            hurry.notify_one();
        }
        answer.await.map_err(|_| anyhow!("scoring crashed"))?
    }
}

async fn serve<L: Clone>(lane: L, mut jobs: mpsc::UnboundedReceiver<Job<L>>, hurry: &Notify) {
    let mut crowded_until = Instant::now();
    while let Some(first) = jobs.recv().await {
        let deadline = Instant::now() + GATHER_FOR;
        let has_room = |waiting: usize| waiting + 1 < LARGEST_GROUP;
        if has_room(jobs.len()) && timeout_at(deadline, hurry.notified()).await.is_ok() {
            // A hurried caller who has the lane to itself does not wait at all.
            let mut arriving = !jobs.is_empty() || Instant::now() < crowded_until;
            while arriving && has_room(jobs.len()) && Instant::now() < deadline {
                let before = jobs.len();
                sleep(LULL).await;
                arriving = jobs.len() > before;
            }
        }
        if !jobs.is_empty() {
            crowded_until = Instant::now() + GATHER_FOR;
        }
        for job in iter::once(first).chain(iter::from_fn(|| jobs.try_recv().ok())).take(LARGEST_GROUP) {
            tokio::spawn(job(lane.clone()));
        }
        if !jobs.is_empty() {
            // Those left behind have had their wait.
            hurry.notify_one();
        }
        yield_now().await;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn work_runs_on_the_thread_that_was_equipped_for_it_and_a_crash_spares_the_lane() {
        let lanes = Lanes::start(|| Ok(thread::current().id())).await.unwrap();
        assert!(lanes.run::<(), _>(Haste::Hurried, async |_| panic!("a fault in scoring")).await.is_err());
        let (equipped, ran) =
            lanes.run(Haste::Patient, async |id| Ok((id, thread::current().id()))).await.unwrap();
        assert_eq!(equipped, ran);
        assert_ne!(ran, thread::current().id());
    }

    #[tokio::test]
    async fn a_lane_that_cannot_be_equipped_says_why() {
        let started = Lanes::<()>::start(|| Err(anyhow!("no encoder"))).await;
        assert_eq!(started.err().unwrap().to_string(), "no encoder");
    }
}
