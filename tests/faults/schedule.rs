//! Strikes a cluster under load with one fault after another, in an order that a seed decides.

use std::{collections::BTreeMap, iter, sync::Arc, time::Duration};

use nix::sys::signal::Signal;
use rand::{Rng, SeedableRng, rngs::StdRng, seq::SliceRandom};
use stillyou::clock::Clock;
use stillyou_proto::v1::{CheckRequest, Decision};
use tokio::{
    task::JoinSet,
    time::{Instant, sleep},
};
use tokio_util::sync::CancellationToken;

use crate::{
    cluster::Cluster,
    harness::{PASSKEY, SECOND, eventually},
    insist,
    people::{self, Visit},
    replica::Replica,
    setting,
};

/// Longer than the five seconds after which Postgres ends a silent transaction, and a replica gives up
/// on a statement.
const SPELL: Duration = Duration::from_secs(6);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Kill,
    Freeze,
    RollingRestart,
    PostgresRestart,
    PostgresCrash,
    /// Connections are closed, and so is each new one.
    PostgresCutOff,
    /// Statements arrive and commit, but no answer comes back, and those connections never close.
    PostgresSilent,
}

impl Fault {
    /// Returns once the fault is over. While one replica is out, the other must serve.
    async fn strike(self, cluster: &Cluster, victim: usize) {
        let (victim, other) = (&cluster.replicas[victim], &cluster.replicas[1 - victim]);
        let database = &cluster.database;
        match self {
            Self::Kill => {
                victim.kill();
                serves(cluster, other).await;
                victim.start().await;
            }
            Self::Freeze => {
                victim.with_process(|process| process.signal(Signal::SIGSTOP));
                tokio::join!(serves(cluster, other), sleep(SPELL));
                victim.with_process(|process| process.signal(Signal::SIGCONT));
            }
            Self::RollingRestart => {
                for (leaving, staying) in [(victim, other), (other, victim)] {
                    tokio::join!(leaving.drain(), serves(cluster, staying));
                    leaving.start().await;
                }
            }
            Self::PostgresRestart => database.restart(),
            Self::PostgresCrash => database.crash().await,
            Self::PostgresCutOff => {
                database.network.cut();
                sleep(SPELL / 3).await;
                database.network.restore();
            }
            Self::PostgresSilent => {
                database.network.fall_silent();
                sleep(SPELL).await;
                database.network.restore();
            }
        }
    }
}

/// Waits until `replica` alone has taken a new user from sign-in, through a batch, to an allow.
async fn serves(cluster: &Cluster, replica: &Replica) {
    let name = (format!("probe-{:x}", rand::random::<u64>()), "s".to_owned());
    let ticket = people::sign_in(&name, PASSKEY, || replica).await;
    let mut visit = Visit::attach(name.clone(), ticket, &replica.endpoint, 0).await;
    visit.swipe();
    assert_eq!(visit.finish(cluster).await, Decision::Allow);
    let request = CheckRequest { user_id: name.0, session_id: name.1, ..Default::default() };
    let answer = insist("a check", || async { replica.verdicts().check(request.clone()).await }).await;
    assert_eq!(answer.verdict.unwrap().decision(), Decision::Allow);
}

/// No request waits for the sweeper, so only its work shows that it has come back.
async fn sweeps(cluster: &Cluster) {
    let mut sql = cluster.database.sql().await;
    let overdue = "UPDATE sessions SET due_at = 'epoch'
                   WHERE user_id = (SELECT min(user_id) FROM sessions WHERE user_id LIKE 'probe-%')";
    assert_eq!(sqlx::query(overdue).execute(&mut sql).await.unwrap().rows_affected(), 1);
    eventually("the sweeper", async || {
        let query = sqlx::query("SELECT FROM sessions WHERE due_at = 'epoch'");
        query.fetch_optional(&mut sql).await.unwrap().is_none()
    })
    .await;
}

fn start_load(cluster: &Arc<Cluster>, rng: &mut StdRng, over: &CancellationToken) -> JoinSet<()> {
    let mut load = JoinSet::new();
    for number in 0..setting("FAULT_PEOPLE", 2) {
        let mut rng = || StdRng::from_rng(rng);
        load.spawn(people::owner(cluster.clone(), format!("owner-{number}"), rng(), over.clone()));
        load.spawn(people::thefts(cluster.clone(), format!("theft-{number}"), rng(), over.clone()));
        load.spawn(people::suspects(cluster.clone(), format!("suspect-{number}"), rng(), over.clone()));
    }
    for replica in 0..2 {
        let (cluster, mut rng, over) = (cluster.clone(), StdRng::from_rng(rng), over.clone());
        load.spawn(async move {
            while !over.is_cancelled() {
                cluster.checker.spot_check(&cluster.replicas[replica], &mut rng).await;
                sleep(SECOND / 20).await;
            }
        });
    }
    load
}

#[tokio::test(flavor = "multi_thread")]
async fn nothing_acknowledged_is_lost_and_service_returns_by_itself() {
    use Fault::*;
    let (seed, began) = (setting("FAULT_SEED", 1), Clock::system().now());
    let rng = &mut StdRng::seed_from_u64(seed);
    let others = [Freeze, RollingRestart, PostgresRestart, PostgresCrash, PostgresCutOff, PostgresSilent];
    let mut faults = others.repeat(setting("FAULT_ROUNDS", 1) as usize);
    faults.extend(iter::repeat_n(Kill, setting("FAULT_KILLS", 2) as usize));
    faults.shuffle(rng);

    let (cluster, over) = (Arc::new(Cluster::start().await), CancellationToken::new());
    let mut load = start_load(&cluster, rng, &over);
    let mut recoveries = BTreeMap::<_, Vec<_>>::new();
    for fault in faults {
        sleep(SECOND.mul_f32(rng.random())).await;
        eprintln!("seed {seed}, at {:.0?}: {fault:?}", Clock::system().now().since(began));
        fault.strike(&cluster, rng.random_range(0..2)).await;
        let ended = Instant::now();
        tokio::join!(serves(&cluster, &cluster.replicas[0]), serves(&cluster, &cluster.replicas[1]));
        recoveries.entry(fault).or_default().push(ended.elapsed());
        if fault >= PostgresRestart {
            sweeps(&cluster).await;
        }
        assert!(load.try_join_next().is_none(), "the load has failed");
    }
    for (fault, mut times) in recoveries {
        times.sort();
        let (count, median, worst) = (times.len(), times[times.len() / 2], times[times.len() - 1]);
        println!("{fault:?}: {count} times; both served after {median:.1?} (median), {worst:.1?} (worst)");
    }
    over.cancel();
    load.join_all().await;
    println!("checked: {}", cluster.checker.settle(&cluster.database, &cluster.replicas).await);
    cluster.replicas.iter().for_each(Replica::kill);
}
