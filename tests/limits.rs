//! Each limit on connections, calls and rates refuses whoever passes it, and spares everyone else.

use futures_util::{
    StreamExt,
    future::join,
    stream::{self, FuturesUnordered},
};
use sqlx::Connection;
use stillyou::demo::phone::Activity;
use stillyou_proto::v1::{telemetry_service_client::TelemetryServiceClient, *};
use tokio::{io::AsyncReadExt, net::TcpStream, sync::mpsc, time::timeout};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Code, Status, Streaming, transport::Channel};
use tonic_types::StatusExt;

use crate::harness::*;

/// A phone that keeps one stream open, and so notices if that or its connection is closed.
struct Streamer {
    handset: Handset,
    batches: mpsc::Sender<StreamRequest>,
    acks: Streaming<StreamResponse>,
}

impl Streamer {
    async fn served(world: &World) -> Self {
        let handset = Handset::signed_in(world, "s").await;
        let (batches, outgoing) = mpsc::channel(1);
        let acks = world.telemetry().stream(ReceiverStream::new(outgoing)).await.unwrap().into_inner();
        let mut streamer = Self { handset, batches, acks };
        streamer.is_served(world).await;
        streamer
    }

    async fn is_served(&mut self, world: &World) {
        self.batches.send(StreamRequest { batch: self.handset.offline(world, 1).pop() }).await.unwrap();
        self.acks.message().await.unwrap().unwrap();
    }
}

/// A client on a connection of its own.
fn stranger(world: &World) -> TelemetryServiceClient<Channel> {
    let url = format!("http://{}", world.server.config().listen);
    TelemetryServiceClient::new(Channel::from_shared(url).unwrap().connect_lazy())
}

#[track_caller]
fn assert_told_to_retry(status: &Status) {
    assert_eq!(status.code(), Code::ResourceExhausted, "{status:?}");
    assert!(status.get_details_retry_info().is_some());
}

#[tokio::test]
async fn silent_connections_give_way_to_newcomers_and_never_displace_a_phone() {
    let world = World::with(|config| config.limits.connections = 8.try_into().unwrap()).await;
    let mut phone = Streamer::served(&world).await;
    let silent = FuturesUnordered::new();
    for _ in 0..40 {
        let mut socket = TcpStream::connect(world.server.config().listen).await.unwrap();
        silent.push(async move { socket.read_to_end(&mut Vec::new()).await });
    }
    let mut closed = silent.skip(40 - 8);
    timeout(MINUTE, closed.next()).await.expect("more than seven are still open");

    phone.is_served(&world).await;
    let request = PushRequest { batch: phone.handset.offline(&world, 1).pop() };
    eventually("a newcomer's turn", async || stranger(&world).push(request.clone()).await.is_ok()).await;
}

#[tokio::test]
async fn silent_streams_give_way_to_newcomers_and_never_displace_a_phone_or_a_check() {
    let world = World::with(|config| config.limits.calls = 8.try_into().unwrap()).await;
    let mut phone = Streamer::served(&world).await;
    let silent = (0..40).map(async |_| {
        stranger(&world).stream(stream::pending()).await?.into_inner().message().await.map(drop)
    });
    let mut silent: FuturesUnordered<_> = silent.collect();
    for _ in 0..40 - 7 {
        assert_told_to_retry(&timeout(MINUTE, silent.next()).await.unwrap().unwrap().unwrap_err());
    }

    phone.is_served(&world).await;
    assert_eq!(world.says("s").await, TRUSTED);
    let batch = phone.handset.offline(&world, 1).remove(0);
    eventually("a newcomer's turn", async || world.push(batch.clone()).await.is_ok()).await;
}

#[tokio::test]
async fn a_session_that_floods_is_slowed_alone_and_a_forger_cannot_spend_its_allowance() {
    let world = World::with(|config| config.limits.batches_per_second = 1.try_into().unwrap()).await;
    let (mut flooder, mut other) =
        (Handset::signed_in(&world, "s").await, Handset::signed_in(&world, "t").await);
    let mut batch = flooder.second(&world, Activity::Resting);
    batch.events = None;
    let (genuine, forged) = (flooder.sign(&batch), other.sign(&batch));
    for _ in 0..180 {
        world.push(genuine.clone()).await.unwrap();
        assert_refused(world.push(forged.clone()).await, Code::Unauthenticated, "signature");
    }
    assert_told_to_retry(&world.push(genuine.clone()).await.unwrap_err());

    assert_eq!(other.swipe(&world, 1).await, Decision::Allow);
    world.push(genuine).await.unwrap();
}

#[tokio::test]
async fn connections_that_were_never_served_get_only_half_of_a_busy_replica() {
    let world = World::with(|config| config.limits.batches_in_flight = 2.try_into().unwrap()).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    let mut blocker = world.sql().await;
    sqlx::raw_sql("BEGIN; SELECT FROM sessions FOR UPDATE").execute(&mut blocker).await.unwrap();
    let held = world.push(handset.offline(&world, 1).remove(0));
    let meanwhile = async {
        world.until_blocked().await;
        assert_told_to_retry(&stranger(&world).push(PushRequest::default()).await.unwrap_err());
        assert_refused(world.telemetry().push(PushRequest::default()).await, Code::InvalidArgument, "batch");
        blocker.close().await.unwrap();
    };
    join(held, meanwhile).await.0.unwrap();
}

#[tokio::test]
async fn what_would_take_much_memory_is_refused_before_it_waits_for_the_database() {
    let world = World::new().await;
    let mut handset = Handset::new();
    assert_refused(handset.attach(&world, &"t".repeat(70_000)).await, Code::InvalidArgument, "65536");

    let events = Some(Events { motion: vec![Motion::default(); 100_000], ..Events::default() });
    let (user_id, session_id) = ("nobody".into(), "none".into());
    let batch = Batch { user_id, session_id, events, ..handset.second(&world, Activity::Resting) };
    let batch = Batch { sequence: 1, ..batch };
    assert_refused(world.push(handset.sign(&batch)).await, Code::InvalidArgument, "motion[0]");
}
