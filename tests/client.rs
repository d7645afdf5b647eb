//! The Rust client against the real server, over a network and with a key that both fail.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use stillyou::{
    demo::phone::{Activity, Person, SimulatedPhone},
    local,
};
use stillyou_client::{
    Client, Connection, Counters, Error, Options, Signer, SignerError, SoftwareSigner, State,
};
use stillyou_proto::v1::{Decision, EndRequest, GetCountersRequest, Reason, Sensor};

use crate::harness::{MINUTE, Network, PASSKEY, SECOND, TRUSTED, USER, World, eventually};

/// A hardware key, which does not sign while the phone is locked.
struct Key {
    software: SoftwareSigner,
    locked: AtomicBool,
}

impl Signer for Key {
    fn public_key(&self) -> Result<Vec<u8>, SignerError> {
        self.software.public_key()
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SignerError> {
        if self.locked.load(Ordering::SeqCst) {
            return Err(SignerError("the phone is locked".to_owned()));
        }
        self.software.sign(message)
    }
}

/// A server of its own, and a phone whose user has signed in.
struct Rig {
    world: World,
    network: Network,
    phone: SimulatedPhone,
    key: Arc<Key>,
    ticket: String,
}

fn quick() -> Options {
    let (first_backoff, longest_backoff) = (Duration::from_millis(5), Duration::from_millis(50));
    Options { first_backoff, longest_backoff, ..Options::manual() }
}

impl Rig {
    async fn new() -> Self {
        let world = World::new().await;
        let ticket = world.sign_in("s", PASSKEY).await;
        let network = Network::to(world.server.config().listen).await;
        let key = Arc::new(Key { software: SoftwareSigner::generate().unwrap(), locked: false.into() });
        Self { world, network, phone: SimulatedPhone::new(Person::owner()), key, ticket }
    }

    async fn try_attach(&self, options: Options) -> Result<Client, Error> {
        let Self { network, key, phone, ticket, .. } = self;
        Client::attach(network.endpoint(), key.clone(), phone.clock(), ticket, phone.describe(), options)
            .await
    }

    /// A client that has already delivered one batch.
    async fn attach(&mut self, options: Options) -> Client {
        let client = self.try_attach(options).await.unwrap();
        self.swipe(&client, 1).await;
        assert_eq!(client.flush().await, Ok(Decision::Allow));
        client
    }

    async fn resume(&self) -> Result<Client, Error> {
        Client::resume(self.network.endpoint(), self.key.clone(), self.phone.clock(), quick()).await
    }

    /// Makes one batch for each second, and waits for no answer.
    async fn swipe(&mut self, client: &Client, seconds: u32) {
        for _ in 0..seconds {
            client.record(&self.phone.second(Activity::Swiping));
            self.world.clock.advance(SECOND);
            let _ = futures_util::poll!(Box::pin(client.flush()));
        }
    }

    /// How many batches the server has acknowledged, resent ones included.
    async fn acknowledged(&self) -> u64 {
        let counters =
            self.world.server.admin().get_counters(GetCountersRequest {}).await.unwrap().into_inner();
        assert_eq!(counters.batches_forged, 0);
        counters.batches_acknowledged
    }
}

async fn until(client: &Client, reached: impl FnMut(&State) -> bool) {
    let mut states = client.watch();
    tokio::time::timeout(Duration::from_secs(60), states.wait_for(reached)).await.unwrap().unwrap();
}

fn retrying(state: &State) -> bool {
    matches!(state.connection, Connection::Retrying(Error::Unavailable(_)))
}

fn all_acknowledged(batches_acknowledged: u64) -> Counters {
    Counters { batches_acknowledged, ..Counters::default() }
}

#[tokio::test]
async fn the_timer_sends_what_is_recorded_and_nothing_else() {
    let rig = Rig::new().await;
    let interval = Duration::from_millis(10);
    let client = rig.try_attach(Options { batch_interval: Some(interval), ..quick() }).await.unwrap();
    client.record_motion(Sensor::Gravity, rig.phone.clock_us(), [0.0, 0.0, 9.8]);
    client.record_motion(Sensor::Gravity, rig.phone.clock_us(), [f32::NAN; 3]);
    eventually("the batch", async || client.counters().batches_acknowledged > 0).await;
    tokio::time::sleep(interval * 10).await;
    assert_eq!(client.counters(), Counters { events_discarded: 1, ..all_acknowledged(1) });
    assert_eq!(rig.acknowledged().await, 1);
}

#[tokio::test]
async fn batches_wait_out_a_dropped_connection() {
    let mut rig = Rig::new().await;
    let client = rig.attach(quick()).await;
    rig.network.cut();
    rig.swipe(&client, 20).await;
    until(&client, retrying).await;
    assert_eq!(client.counters().batches_waiting, 20);

    rig.network.restore();
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(client.state().connection, Connection::Online);
    assert_eq!(client.counters(), all_acknowledged(21));
    assert_eq!(rig.acknowledged().await, 21);
}

#[tokio::test]
async fn a_silent_connection_is_replaced_and_its_batches_are_resent_unchanged() {
    let mut rig = Rig::new().await;
    let client = rig.attach(Options { reply_timeout: Duration::from_secs(2), ..quick() }).await;
    rig.network.lose_answers();
    rig.swipe(&client, 3).await;
    // The server gets each batch twice. Had one changed, it would deny the session for tampering.
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(client.counters(), all_acknowledged(4));
    assert!(rig.acknowledged().await > 4);
}

#[tokio::test]
async fn batches_wait_out_a_restart_of_the_server() {
    let mut rig = Rig::new().await;
    let replica = rig.world.replica().await.server;
    let same_port = local::Options { config: Some(replica.config().clone()), ..rig.world.replica_options() };
    rig.network = Network::to(replica.config().listen).await;
    let client = rig.attach(quick()).await;

    replica.stop().await.unwrap();
    rig.swipe(&client, 5).await;
    until(&client, retrying).await;
    let _restarted = World::run(same_port).await;
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(client.counters(), all_acknowledged(6));
}

#[tokio::test]
async fn an_outage_is_reported_once_patience_runs_out() {
    let mut rig = Rig::new().await;
    let impatient = Options { patience: Duration::from_millis(200), ..quick() };
    let client = rig.try_attach(impatient.clone()).await.unwrap();
    rig.network.cut();
    rig.swipe(&client, 1).await;
    assert!(matches!(client.flush().await, Err(Error::Unavailable(_))));
    assert_eq!(client.counters().batches_waiting, 1);
    assert!(matches!(rig.try_attach(impatient).await, Err(Error::Unavailable(_))));
}

#[tokio::test]
async fn a_failing_signer_loses_no_batch() {
    let mut rig = Rig::new().await;
    let client = rig.attach(quick()).await;
    rig.key.locked.store(true, Ordering::SeqCst);
    assert!(matches!(rig.resume().await, Err(Error::Signer(_))));
    rig.swipe(&client, 3).await;
    until(&client, |state| state.signer_failure.is_some()).await;

    rig.key.locked.store(false, Ordering::SeqCst);
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(client.state().signer_failure, None);
    assert_eq!(client.counters(), all_acknowledged(4));
}

#[tokio::test]
async fn a_full_buffer_drops_the_oldest_batches_and_the_session_goes_on() {
    let mut rig = Rig::new().await;
    let client = rig.attach(Options { buffer_bytes: 10_000, ..quick() }).await;
    rig.network.cut();
    rig.swipe(&client, 20).await;
    let Counters { batches_waiting, batches_dropped, .. } = client.counters();
    assert!((2..=5).contains(&batches_waiting), "{batches_waiting} batches of about 2 KB");
    assert_eq!(batches_waiting + batches_dropped, 20);

    rig.network.restore();
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(rig.acknowledged().await, 1 + batches_waiting);
}

#[tokio::test]
async fn a_killed_app_resumes_with_its_key_alone() {
    let mut rig = Rig::new().await;
    assert!(matches!(rig.resume().await, Err(Error::Ended { .. })), "the key has joined no session yet");
    let client = rig.attach(quick()).await;
    rig.network.cut();
    rig.swipe(&client, 2).await;
    drop(client);

    rig.network.restore();
    let client = rig.resume().await.unwrap();
    rig.swipe(&client, 3).await;
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(client.counters(), all_acknowledged(3));
}

#[tokio::test]
async fn a_refused_batch_is_dropped_and_the_next_goes_on() {
    let mut rig = Rig::new().await;
    let old = rig.attach(quick()).await;
    let new = rig.resume().await.unwrap();
    // The old run's last batch arrives late, and takes the number that the new run was given.
    rig.swipe(&old, 1).await;
    old.flush().await.unwrap();

    rig.swipe(&new, 3).await;
    assert!(matches!(new.flush().await, Err(Error::Refused(_))));
    assert_eq!(new.counters(), Counters { batches_refused: 1, ..all_acknowledged(2) });
    assert_eq!(new.flush().await, Ok(Decision::Allow));
}

#[tokio::test]
async fn the_end_of_the_session_stops_the_client() {
    let mut rig = Rig::new().await;
    let client = rig.attach(quick()).await;
    rig.world
        .server
        .sessions()
        .end(EndRequest { user_id: USER.into(), session_id: "s".into() })
        .await
        .unwrap();
    rig.swipe(&client, 2).await;
    assert!(matches!(client.flush().await, Err(Error::Ended { .. })));

    rig.swipe(&client, 2).await;
    assert!(matches!(client.state().connection, Connection::Ended(_)));
    assert_eq!(client.counters(), all_acknowledged(1));
}

#[tokio::test]
async fn a_phone_is_allowed_again_without_a_step_up_after_an_outage_of_half_an_hour() {
    let mut rig = Rig::new().await;
    let replica = rig.world.replica().await.server;
    let same_port = local::Options { config: Some(replica.config().clone()), ..rig.world.replica_options() };
    rig.network = Network::to(replica.config().listen).await;
    let client = rig.attach(Options { patience: 10 * MINUTE, ..quick() }).await;
    for _ in 0..45 {
        rig.swipe(&client, 1).await;
        client.flush().await.unwrap();
    }

    replica.stop().await.unwrap();
    rig.swipe(&client, 30 * 60).await;
    assert_eq!(rig.world.says("s").await, (Decision::Challenge, Reason::Stale));

    let _restarted = World::run(same_port).await;
    assert_eq!(client.flush().await, Ok(Decision::Allow));
    assert_eq!(rig.world.says("s").await, TRUSTED);
}
