//! More batches than a replica can take, and clients that stall, never read or flood.

use std::{
    convert::Infallible,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use axum::{body::Bytes, http::Request};
use futures_util::{StreamExt, future::join_all, stream};
use prost::Message;
use stillyou::{
    demo::phone::{Activity, Person, SimulatedPhone},
    local::ApiKey,
};
use stillyou_client::{Context, Signer};
use stillyou_proto::{
    rows,
    v1::{telemetry_service_client::TelemetryServiceClient, verdict_service_client::VerdictServiceClient, *},
};
use tokio::{
    net::TcpStream,
    runtime::Runtime,
    task::JoinSet,
    time::{Instant, sleep, sleep_until},
};
use tonic::{Code, Status, body::Body, transport::Channel};
use tonic_types::StatusExt;
use tower::ServiceExt;

use crate::{
    bystanders::{endure, spread},
    harness::{Handset, PASSKEY, SECOND},
    insist,
    people::sign_in,
    replica::Replica,
    setting,
};

const PHONES: usize = 64;

/// A phone that sends the same five seconds over and over, each time under a new number. That keeps a
/// batch far cheaper to make than to score, as it must be when one machine does both.
struct Repeater {
    handset: Handset,
    telemetry: TelemetryServiceClient<Channel>,
    /// A batch without its number. Protobuf messages that are joined are merged.
    body: Vec<u8>,
    sent: AtomicU64,
}

impl Repeater {
    async fn attached(replica: &Replica, channel: Channel, number: usize) -> Self {
        let (user_id, session_id) = (format!("user-{number}"), "s".to_owned());
        let ticket = sign_in(&(user_id.clone(), session_id.clone()), PASSKEY, || replica).await;
        let (handset, telemetry) = (Handset::new(), TelemetryServiceClient::new(channel));
        let signed =
            stillyou_client::sign(&handset.signer, Context::Attachment, &handset.attachment(&ticket));
        let request = AttachRequest { attachment: Some(signed.unwrap()) };
        insist("an attachment", || async { telemetry.clone().attach(request.clone()).await }).await;

        let mut phone = SimulatedPhone::new(Person::owner());
        let seconds: Vec<_> = (0..5).map(|_| phone.second(Activity::SwipingWhileWalking)).collect();
        let events = seconds.iter().flat_map(|events| rows::touches(events).chain(rows::readings(events)));
        let (events, clock_us) = (Some(rows::pack(&Vec::from_iter(events.flatten()))), phone.clock_us());
        let body = Batch { user_id, session_id, boot_id: vec![1], clock_us, events, ..Batch::default() };
        Self { handset, telemetry, body: body.encode_to_vec(), sent: AtomicU64::new(0) }
    }

    /// Every other number is left out, since a gap tells the server to start its windows afresh.
    fn next(&self) -> Signed {
        let mut payload = self.body.clone();
        Batch { sequence: 1 + self.sent.fetch_add(2, Relaxed), ..Batch::default() }
            .encode(&mut payload)
            .unwrap();
        Signed { signature: self.handset.signer.sign(&Context::Batch.message(&payload)).unwrap(), payload }
    }

    /// How long the answer took, and whether it was a refusal. Each must say when to retry.
    fn push(&self) -> impl Future<Output = (Duration, Option<Code>)> + use<> {
        let (mut telemetry, request) = (self.telemetry.clone(), PushRequest { batch: Some(self.next()) });
        async move {
            let began = Instant::now();
            let refusal = telemetry.push(request).await.err();
            assert!(refusal.as_ref().is_none_or(|it| it.get_details_retry_info().is_some()), "{refusal:?}");
            (began.elapsed(), refusal.as_ref().map(Status::code))
        }
    }
}

/// Batches a second, with two of each phone always in flight.
async fn capacity(phones: &[Repeater], span: Duration) -> f64 {
    let began = Instant::now();
    let keep_busy = async |phone: &Repeater| {
        let mut acknowledged = 0;
        while began.elapsed() < span {
            acknowledged += u32::from(phone.push().await.1.is_none());
        }
        acknowledged
    };
    let acknowledged: u32 = join_all(phones.iter().chain(phones).map(keep_busy)).await.into_iter().sum();
    f64::from(acknowledged.max(1)) / began.elapsed().as_secs_f64()
}

fn span() -> Duration {
    Duration::from_secs(setting("OVERLOAD_SECONDS", 2))
}

#[tokio::test(flavor = "multi_thread")]
async fn at_five_times_capacity_the_excess_is_told_to_retry_and_the_rest_is_served() {
    let (replica, _settings) = Replica::alone("").await;
    // The flood has threads of its own, so that the others' times do not include its queue.
    let flood = Runtime::new().unwrap();
    let mut phones = Vec::new();
    for number in 0..PHONES {
        let endpoint = replica.endpoint.clone();
        let channel = flood.spawn(async move { endpoint.connect_lazy() }).await.unwrap();
        phones.push(Repeater::attached(&replica, channel, number).await);
    }
    let probe = Repeater::attached(&replica, replica.endpoint.connect_lazy(), PHONES).await;
    join_all(phones.iter().map(Repeater::push)).await;
    let capacity = capacity(&phones, span() / 2).await;

    let overload = async {
        let (began, mut calls) = (Instant::now(), JoinSet::new());
        let due = (0..).map(|number| SECOND.mul_f64(f64::from(number) / (5.0 * capacity)));
        for (due, phone) in due.take_while(|due| *due < span()).zip(phones.iter().cycle()) {
            if began.elapsed() < due {
                sleep_until(began + due).await;
            }
            calls.spawn_on(phone.push(), flood.handle());
            tokio::task::consume_budget().await;
        }
        let offered = calls.len() as f64 / began.elapsed().as_secs_f64();
        let answers = calls.join_all().await;
        let times = |code| Vec::from_iter(answers.iter().filter(|it| it.1 == code).map(|it| it.0));
        let [acknowledged, refused, failed] =
            [None, Some(Code::ResourceExhausted), Some(Code::Unavailable)].map(times);
        let taken = acknowledged.len() as f64 / began.elapsed().as_secs_f64();
        assert!(!acknowledged.is_empty());
        println!("overload: capacity {capacity:.0}, offered {offered:.0}, acknowledged {taken:.0} a second");
        let [acknowledged, refused, failed] = [acknowledged, refused, failed].map(spread);
        println!("overload: acknowledged {acknowledged}; refused {refused}; timed out {failed}");
    };
    let probing = async {
        let ask = async |number| {
            sleep(span() * number / 200).await;
            probe.push().await
        };
        let answers = join_all((0..200).map(ask)).await;
        let refusals = answers.into_iter().filter_map(|(took, refusal)| refusal.map(|_| took)).collect();
        println!("overload: refusals outside the flood's queue {}", spread(refusals));
    };
    let growth = endure(&replica, "overload", async { _ = tokio::join!(overload, probing) }).await;
    flood.shutdown_background();
    assert!(growth < 512, "memory grew by {growth} MiB");
    replica.kill();
}

/// Opens a stream and sends most of a message, of nearly the greatest length that is read at all.
async fn stall_in_a_message(channel: Channel) -> impl Sized {
    let start = [&[0][..], &1_000_000_u32.to_be_bytes(), &[0; 999_000]].concat();
    let body = stream::iter([Ok::<_, Infallible>(Bytes::from(start))]).chain(stream::pending());
    let request =
        Request::post("/stillyou.v1.TelemetryService/Stream").header("content-type", "application/grpc");
    channel.oneshot(request.body(Body::new(axum::body::Body::from_stream(body))).unwrap()).await
}

/// Repeats a call from many callers at once, and returns how often it was answered.
async fn flood(call: impl AsyncFn() -> Status, expected: Code) -> usize {
    let began = Instant::now();
    let caller = async |_| {
        let mut answered = 0;
        while began.elapsed() < span() {
            answered += usize::from(call().await.code() == expected);
        }
        answered
    };
    join_all((0..32).map(caller)).await.into_iter().sum()
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_that_stall_never_read_or_flood_take_bounded_memory_and_keep_nobody_out() {
    // Far below the defaults, so that one test can pass them.
    let (replica, _settings) = Replica::alone("limits = { connections = 128, calls = 256 }").await;
    let connect = || replica.endpoint.connect_lazy();
    let deaf = replica.endpoint.clone().initial_stream_window_size(64).connect_lazy();
    let (deaf, stalling) = (Repeater::attached(&replica, deaf, 0).await, connect());
    // Once served, a connection is spared, so that its calls are stopped one by one.
    let victim = Repeater::attached(&replica, stalling.clone(), 1).await;

    let trouble = async {
        let batches = stream::repeat(StreamRequest { batch: Some(deaf.next()) });
        let _unread =
            join_all((0..16).map(async |_| deaf.telemetry.clone().stream(batches.clone()).await)).await;
        let (mut silent, mut stalled) = (Vec::new(), Vec::new());
        for _ in 0..200 {
            silent.push(TcpStream::connect(replica.grpc.address()).await.unwrap());
            stalled.push(stall_in_a_message(stalling.clone()).await);
            sleep(span() / 200).await;
        }

        let forged =
            PushRequest { batch: Some(Signed { signature: deaf.next().signature, ..victim.next() }) };
        let (telemetry, keyless) = (TelemetryServiceClient::new(connect()), connect());
        let forge = async || telemetry.clone().push(forged.clone()).await.unwrap_err();
        let guess = async || {
            let key = ApiKey(format!("sy_{:x}", rand::random::<u128>()));
            let mut verdicts = VerdictServiceClient::with_interceptor(keyless.clone(), key);
            verdicts.check(CheckRequest::default()).await.unwrap_err()
        };
        let (forgeries, keys) =
            tokio::join!(flood(forge, Code::Unauthenticated), flood(guess, Code::Unauthenticated));
        println!("bad clients: {forgeries} forgeries and {keys} wrong API keys refused");
    };
    let growth = endure(&replica, "bad clients", trouble).await;
    assert!(growth < 120, "memory grew by {growth} MiB, with 190 MiB offered in unfinished messages");
    replica.kill();
}
