//! Gathers concurrent callers' work into groups, for inference, commits and reads alike.
//!
//! Nothing waits for a group to fill: a group is whatever queued while the workers were busy, and
//! what the tasks that are ready to run add to it.

use std::{
    panic::AssertUnwindSafe,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::anyhow;
use futures_util::FutureExt;
use tokio::{
    sync::{Mutex, mpsc, oneshot},
    task::yield_now,
    time::timeout,
};

use crate::{metrics::queue::Queue, refusal::Refusal, traces};

/// The most jobs that share one call or statement.
pub const LARGEST_GROUP: usize = 256;
const LONGEST_QUEUE: usize = 16 * LARGEST_GROUP;

/// A group that takes this long is given up, so that a dead connection cannot keep a worker.
const PATIENCE: Duration = Duration::from_secs(5);

type Job<I, O> = (I, oneshot::Sender<Result<O, Refusal>>);

/// Does work that is cheaper in bulk, and owns what that needs, such as a network or a connection.
pub trait Worker<I, O>: Send + 'static {
    /// Gives one output per input, in order. It may be dropped half-way, and then be called again.
    fn work(&mut self, inputs: Vec<I>) -> impl Future<Output = Result<Vec<O>, Refusal>> + Send;
}

/// A bounded queue in front of some workers.
pub struct Batcher<I, O> {
    queue: mpsc::Sender<Job<I, O>>,
    metrics: &'static Queue,
}

impl<I: Send + 'static, O: Send + 'static> Batcher<I, O> {
    /// Runs the workers on the current runtime, until dropped.
    pub fn spawn(metrics: &'static Queue, workers: impl IntoIterator<Item = impl Worker<I, O>>) -> Self {
        let (queue, jobs) = mpsc::channel(LONGEST_QUEUE);
        let jobs = Arc::new(Mutex::new(jobs));
        for mut worker in workers {
            let jobs = jobs.clone();
            tokio::spawn(async move {
                while let Some(group) = next_group(&jobs).await {
                    let (jobs, started) = (group.len(), Instant::now());
                    metrics.waiting.dec_by(jobs as i64);
                    serve(&mut worker, group).await;
                    metrics.worked(jobs, started.elapsed());
                }
            });
        }
        Self { queue, metrics }
    }

    /// Queues `input` and waits for its output. A full queue refuses at once.
    pub async fn submit(&self, input: I) -> Result<O, Refusal> {
        let (caller, output) = oneshot::channel();
        let _span = traces::stage(self.metrics.name);
        let slot = self.queue.try_reserve().map_err(|_| Refusal::Overloaded)?;
        self.metrics.waiting.inc();
        slot.send((input, caller));
        output.await.map_err(|_| anyhow!("a worker dropped its job"))?
    }
}

async fn next_group<J>(jobs: &Mutex<mpsc::Receiver<J>>) -> Option<Vec<J>> {
    let mut jobs = jobs.lock().await;
    let mut group = vec![jobs.recv().await?];
    // Tokio runs a woken task next, which would leave the first caller in a group of its own.
    yield_now().await;
    if !jobs.is_empty() {
        jobs.recv_many(&mut group, LARGEST_GROUP - 1).await;
    }
    Some(group)
}

async fn serve<I, O>(worker: &mut impl Worker<I, O>, group: Vec<Job<I, O>>) {
    let (inputs, callers): (Vec<_>, Vec<_>) =
        group.into_iter().filter(|(_, caller)| !caller.is_closed()).unzip();
    if inputs.is_empty() {
        return;
    }
    let outputs = match timeout(PATIENCE, AssertUnwindSafe(worker.work(inputs)).catch_unwind()).await {
        Ok(outputs) => outputs.unwrap_or_else(|_| Err(anyhow!("a worker crashed").into())),
        Err(_) => Err(anyhow!("no answer in {PATIENCE:?}").into()),
    };
    match outputs {
        Ok(outputs) => {
            callers.into_iter().zip(outputs).for_each(|(caller, output)| drop(caller.send(Ok(output))))
        }
        Err(refusal) => callers.into_iter().for_each(|caller| drop(caller.send(Err(refusal.clone())))),
    }
}

#[cfg(test)]
mod tests {
    use futures_util::future::join_all;

    use super::*;
    use crate::metrics::queue::READS;

    /// Pairs each input with the size of its group.
    struct Counter;

    impl Worker<usize, (usize, usize)> for Counter {
        async fn work(&mut self, inputs: Vec<usize>) -> Result<Vec<(usize, usize)>, Refusal> {
            assert!(!inputs.contains(&usize::MAX));
            Ok(inputs.iter().map(|input| (*input, inputs.len())).collect())
        }
    }

    #[tokio::test]
    async fn concurrent_callers_share_a_group_and_get_their_own_outputs() {
        let batcher = Batcher::spawn(&READS, [Counter]);
        let outputs = join_all((0..20).map(|input| batcher.submit(input))).await;
        for (input, output) in outputs.into_iter().enumerate() {
            assert_eq!(output.unwrap(), (input, 20));
        }
    }

    #[tokio::test]
    async fn a_full_queue_refuses_at_once() {
        let batcher = Batcher::spawn(&READS, [Counter]);
        let _slots = batcher.queue.try_reserve_many(LONGEST_QUEUE).unwrap();
        assert!(matches!(batcher.submit(0).await, Err(Refusal::Overloaded)));
    }

    #[tokio::test]
    async fn a_crash_fails_one_group_and_no_later_one() {
        let batcher = Batcher::spawn(&READS, [Counter]);
        assert!(matches!(batcher.submit(usize::MAX).await, Err(Refusal::Broken(_))));
        assert_eq!(batcher.submit(7).await.unwrap(), (7, 1));
    }
}
