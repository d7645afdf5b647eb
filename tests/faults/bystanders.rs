//! A well-behaved phone and a policy engine, which must be served whatever others do to the replica.

use std::{fs, time::Duration};

use stillyou_proto::v1::CheckRequest;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;

use crate::{
    harness::{PASSKEY, SECOND},
    insist,
    people::{Visit, sign_in},
    replica::Replica,
};

/// Runs `trouble` beside them, and prints how they and the replica fared. Returns the growth of the
/// replica's peak memory, in MiB.
pub async fn endure(replica: &Replica, what: &str, trouble: impl Future<Output = ()>) -> u64 {
    let name = ("bystander".to_owned(), "s".to_owned());
    let ticket = sign_in(&name, PASSKEY, || replica).await;
    let mut visit = Visit::attach(name.clone(), ticket, &replica.endpoint, 0).await;
    visit.swipe();
    visit.flush().await;
    let request = CheckRequest { user_id: name.0, session_id: name.1, ..Default::default() };
    let (before, over) = (peak_mib(replica), CancellationToken::new());

    let batches = each(SECOND, &over, async || {
        visit.swipe();
        visit.flush().await;
    });
    let checks = each(SECOND / 50, &over, async || {
        insist("a check", || async { replica.verdicts().check(request.clone()).await }).await;
    });
    let (batches, checks, ()) = tokio::join!(batches, checks, async {
        trouble.await;
        over.cancel();
    });
    let after = peak_mib(replica);
    println!("{what}: a phone's batches {}; checks {}", spread(batches), spread(checks));
    println!("{what}: peak memory from {before} to {after} MiB");
    after.saturating_sub(before)
}

/// Does `call` at least once, and returns how long each took, retries included.
async fn each(pause: Duration, over: &CancellationToken, mut call: impl AsyncFnMut()) -> Vec<Duration> {
    let mut times = Vec::new();
    while times.is_empty() || !over.is_cancelled() {
        sleep(pause).await;
        let began = Instant::now();
        call().await;
        times.push(began.elapsed());
    }
    times
}

pub fn spread(mut times: Vec<Duration>) -> String {
    times.sort();
    let at = |percent: usize| times.get(times.len() * percent / 100).copied().unwrap_or_default();
    format!("{}, p50 {:.0?}, p99 {:.0?}", times.len(), at(50), at(99))
}

fn peak_mib(replica: &Replica) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", replica.with_process(|it| it.child.id())));
    let status = status.unwrap();
    let mut words = status.split_whitespace().skip_while(|word| *word != "VmHWM:");
    words.nth(1).unwrap().parse::<u64>().unwrap() / 1024
}
