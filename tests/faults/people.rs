//! The load: people who sign in, use the real client, and now and then get challenged or denied.

use std::{sync::Arc, time::Duration};

use futures_util::FutureExt;
use rand::{Rng, rngs::StdRng};
use stillyou::{
    clock::{Clock, timestamp},
    demo::phone::{Activity, Person, SimulatedPhone},
};
use stillyou_client::{Client, Endpoint, Options, SoftwareSigner};
use stillyou_proto::v1::*;
use tokio::time::sleep;
use tokio_util::sync::CancellationToken;

use crate::{
    HANG,
    checker::Name,
    cluster::Cluster,
    harness::{PASSKEY, PASSWORD, SECOND},
    insist,
    replica::Replica,
};

/// Faster than life, so that a fault finds batches in flight.
const HURRIED: Duration = Duration::from_millis(125);

/// Reports a sign-in to whichever replica `replica` names, and returns the ticket.
pub async fn sign_in<'a>(name: &Name, method: &str, replica: impl Fn() -> &'a Replica) -> String {
    let time = Some(timestamp(Clock::system().now()));
    let request = StartRequest {
        user_id: name.0.clone(),
        session_id: name.1.clone(),
        authentication: Some(Authentication { time, methods: vec![method.into()] }),
        ..Default::default()
    };
    insist("a sign-in", || async { replica().sessions().start(request.clone()).await }).await.ticket
}

/// One session, on a new device.
pub struct Visit {
    name: Name,
    phone: SimulatedPhone,
    client: Client,
    sent: u64,
    /// Batches acknowledged before any denial. A denied session acknowledges without counting.
    counted: u64,
}

impl Visit {
    pub async fn attach(name: Name, ticket: String, server: &Endpoint, seed: u64) -> Self {
        let phone = SimulatedPhone::with_seed(Person::owner(), seed);
        let key = Arc::new(SoftwareSigner::generate().unwrap());
        let (first_backoff, longest_backoff) = (SECOND / 20, SECOND);
        let buffer_bytes = usize::MAX;
        let options =
            Options { first_backoff, longest_backoff, patience: HANG, buffer_bytes, ..Options::manual() };
        let client = Client::attach(server.clone(), key, phone.clock(), ticket, phone.describe(), options);
        Self { client: client.await.unwrap(), name, phone, sent: 0, counted: 0 }
    }

    async fn begin(cluster: &Cluster, name: Name, method: &str, rng: &mut StdRng) -> Self {
        let ticket = sign_in(&name, method, || cluster.any()).await;
        Self::attach(name, ticket, &cluster.front, rng.random()).await
    }

    /// Makes a batch of one swipe, and does not wait for its answer.
    pub fn swipe(&mut self) {
        let mut events = self.phone.second(Activity::Swiping);
        events.motion.truncate(1);
        self.client.record(&events);
        self.client.flush().now_or_never();
        self.sent += 1;
        self.take_stock();
    }

    async fn swipe_for(&mut self, batches: u32, pace: Duration) {
        for _ in 0..batches {
            self.swipe();
            sleep(pace).await;
        }
    }

    /// The client shows a decision before it counts the answer, so this order errs on the low side.
    fn take_stock(&mut self) {
        let acknowledged = self.client.counters().batches_acknowledged;
        if self.client.state().decision != Decision::Deny {
            self.counted = acknowledged;
        }
    }

    /// Waits until every batch is acknowledged, and returns the last decision.
    pub async fn flush(&self) -> Decision {
        let decision = self.client.flush().await.unwrap();
        assert_eq!(self.client.counters().batches_acknowledged, self.sent, "{:?}", self.name);
        decision
    }

    /// Flushes, and tells the checker what must be stored.
    pub async fn finish(&mut self, cluster: &Cluster) -> Decision {
        let decision = self.flush().await;
        self.take_stock();
        cluster.checker.delivered(&self.name, self.counted..=self.sent);
        decision
    }

    /// Takes an acknowledged decision, and sees that a later batch is answered no more kindly.
    async fn expect(&mut self, cluster: &Cluster, decision: Decision) {
        cluster.checker.promise(&self.name, decision, &cluster.replicas).await;
        self.swipe();
        assert_eq!(self.finish(cluster).await, decision, "{:?}", self.name);
    }
}

/// An owner who swipes in real time throughout. No fault may get them denied.
pub async fn owner(cluster: Arc<Cluster>, user: String, mut rng: StdRng, over: CancellationToken) {
    let mut visit = Visit::begin(&cluster, (user, "s".into()), PASSKEY, &mut rng).await;
    while !over.is_cancelled() {
        visit.swipe_for(1, SECOND).await;
    }
    assert_ne!(visit.finish(&cluster).await, Decision::Deny);
}

/// Phones that change hands, so that a batch's own commit opens the challenge.
pub async fn thefts(cluster: Arc<Cluster>, user: String, mut rng: StdRng, over: CancellationToken) {
    for number in (0..).take_while(|_| !over.is_cancelled()) {
        let name = (format!("{user}-{number}"), "s".into());
        let mut visit = Visit::begin(&cluster, name, PASSKEY, &mut rng).await;
        over.run_until_cancelled(visit.swipe_for(16, SECOND)).await;
        visit.phone.hand_to(Person::thief());
        for _ in (0..40).take_while(|_| !over.is_cancelled()) {
            visit.swipe_for(1, SECOND).await;
            // A challenge for staleness may clear by itself, so only a check can tell that this one is sticky.
            if visit.client.state().decision == Decision::Challenge
                && check(&cluster, &visit.name).await.reasons().any(|it| it == Reason::BehaviourChanged)
            {
                visit.phone.hand_to(Person::owner());
                visit.expect(&cluster, Decision::Challenge).await;
                break;
            }
        }
        visit.finish(&cluster).await;
    }
}

/// Users whose second device is challenged, and whose sessions are denied with batches in flight.
pub async fn suspects(cluster: Arc<Cluster>, user: String, mut rng: StdRng, over: CancellationToken) {
    for number in 0.. {
        let user_id = format!("{user}-{number}");
        let mut first = Visit::begin(&cluster, (user_id.clone(), "first".into()), PASSKEY, &mut rng).await;
        let mut second = Visit::begin(&cluster, (user_id.clone(), "second".into()), PASSWORD, &mut rng).await;
        second.expect(&cluster, Decision::Challenge).await;

        let batches = rng.random_range(4..24);
        let revocation = RevokeSessionRequest { user_id: user_id.clone(), session_id: "first".into() };
        tokio::join!(first.swipe_for(batches + 4, HURRIED), async {
            sleep(HURRIED * batches).await;
            insist("a revocation", || async {
                cluster.any().admin().revoke_session(revocation.clone()).await
            })
            .await;
            let name = (user_id.clone(), "first".into());
            cluster.checker.promise(&name, Decision::Deny, &cluster.replicas).await;
        });
        first.swipe();
        assert_eq!(first.finish(&cluster).await, Decision::Deny);

        second.swipe_for(rng.random_range(4..24), HURRIED).await;
        if rng.random() {
            let failure = ReportStepUpRequest {
                challenge_id: check(&cluster, &second.name).await.challenge_id,
                outcome: StepUpOutcome::Failed.into(),
                user_id,
                session_id: "second".into(),
                ..Default::default()
            };
            insist("a report", || async { cluster.any().sessions().report_step_up(failure.clone()).await })
                .await;
            second.expect(&cluster, Decision::Deny).await;
        }
        second.finish(&cluster).await;
        if over.is_cancelled() {
            return;
        }
    }
}

async fn check(cluster: &Cluster, (user_id, session_id): &Name) -> Verdict {
    let request =
        CheckRequest { user_id: user_id.clone(), session_id: session_id.clone(), ..Default::default() };
    insist("a check", || async { cluster.any().verdicts().check(request.clone()).await })
        .await
        .verdict
        .unwrap()
}
