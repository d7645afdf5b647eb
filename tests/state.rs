//! Postgres is the only shared state: replicas, restarts, the verdict log, overload and outages.

use futures_util::future::{join, join_all};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use stillyou::{
    demo::phone::{Activity, Person},
    local::LocalServer,
};
use stillyou_proto::v1::{Decision::*, *};
use tonic::Code;
use tonic_health::pb::{
    HealthCheckRequest, health_check_response::ServingStatus, health_client::HealthClient,
};
use tonic_types::StatusExt;

use crate::harness::*;

#[tokio::test]
async fn a_phone_can_hop_between_replicas() {
    let one = World::new().await;
    let two = one.replica().await;
    let mut handset = Handset::in_use(&one, "s").await;
    for replica in [&two, &one, &two] {
        let windows = replica.check("s").await.evidence_windows;
        assert_eq!(handset.swipe(replica, 5).await, Allow);
        assert!(replica.check("s").await.evidence_windows > windows);
    }
    handset.phone.hand_to(Person::thief());
    handset.act_until(&two, Activity::Swiping, Challenge).await;
    assert_eq!(one.says("s").await, (Challenge, Reason::BehaviourChanged));
    one.pass("s").await;
    assert_eq!(handset.swipe(&two, 1).await, Allow);
}

#[tokio::test]
async fn no_replica_answers_from_before_an_acknowledged_change() {
    let one = World::new().await;
    let two = one.replica().await;
    let mut handset = Handset::signed_in(&one, "s").await;
    let batch = handset.offline(&one, 1).remove(0);
    one.push(batch.clone()).await.unwrap();
    assert_eq!(one.says("s").await, TRUSTED);
    two.revoke("s").await;
    assert_eq!(one.says("s").await, (Deny, Reason::Revoked));
    assert_eq!(one.push(batch).await.unwrap().decision(), Deny, "not even to a resent batch");
}

#[tokio::test]
async fn batches_raced_through_two_replicas_count_once_each() {
    let one = World::new().await;
    let two = one.replica().await;
    let mut handsets = Vec::new();
    for session in 0..12 {
        handsets.push(Handset::signed_in(&one, &session.to_string()).await);
    }
    for _ in 0..10 {
        let batches: Vec<_> = handsets.iter_mut().flat_map(|handset| handset.offline(&one, 1)).collect();
        // Opposite orders would deadlock if groups did not lock their rows in key order.
        let forwards = join_all(batches.iter().map(|signed| one.push(signed.clone())));
        let backwards = join_all(batches.iter().rev().map(|signed| two.push(signed.clone())));
        let (forwards, backwards) = join(forwards, backwards).await;
        for (first, second) in forwards.into_iter().zip(backwards.into_iter().rev()) {
            let mut dispositions = [first.unwrap().disposition(), second.unwrap().disposition()];
            dispositions.sort();
            assert_eq!(dispositions, [Disposition::Counted, Disposition::Duplicate]);
        }
    }
}

#[tokio::test]
async fn a_lost_reference_is_not_reseeded_without_an_authentication() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    sqlx::query("DELETE FROM checkpoints").execute(&mut world.sql().await).await.unwrap();
    let restarted = world.replica().await;
    let windows = restarted.check("s").await.evidence_windows;
    handset.swipe(&restarted, 70).await;
    assert_eq!(restarted.check("s").await.evidence_windows, windows);
    assert_eq!(world.count("SELECT count(*) FROM checkpoints").await, 0, "a checkpoint never inserts");

    handset.sleep(&restarted, 10 * MINUTE);
    restarted.pass("s").await;
    handset.swipe(&restarted, 20).await;
    assert!(restarted.check("s").await.evidence_windows > 0);
}

#[tokio::test]
async fn the_log_has_every_change_in_order_including_those_of_time_alone() {
    let world = World::new().await;
    let mut handset = Handset::stolen(&world, "s").await;
    world.pass("s").await;
    handset.sleep(&world, 20 * MINUTE);
    let reasons =
        async || world.explain("s").await.changes.iter().map(VerdictChange::reason).collect::<Vec<_>>();
    eventually("the sweeper", async || reasons().await.last() == Some(&Reason::Stale)).await;
    world.pass("s").await;
    // This time the step-up comes before the sweeper can.
    handset.sleep(&world, 20 * MINUTE);
    world.fail("s").await;

    use Reason::*;
    assert_eq!(
        reasons().await,
        [Grace, Trusted, BehaviourChanged, Trusted, Stale, Trusted, Stale, StepUpFailed]
    );
    let positions: Vec<_> = world.explain("s").await.changes.iter().map(|change| change.position).collect();
    assert_eq!(positions, Vec::from_iter(1..=8));
}

#[tokio::test]
async fn overload_refuses_telemetry_early_and_checks_go_on() {
    let world = World::with(|config| config.limits.batches_in_flight = 1.try_into().unwrap()).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    let mut batches = handset.offline(&world, 2);
    let mut blocker = world.sql().await;
    sqlx::raw_sql("BEGIN; SELECT FROM sessions FOR UPDATE").execute(&mut blocker).await.unwrap();

    let held = world.push(batches.remove(0));
    let meanwhile = async {
        world.until_blocked().await;
        let status = world.push(batches.remove(0)).await.unwrap_err();
        assert_eq!(status.code(), Code::ResourceExhausted);
        assert!(status.get_details_retry_info().is_some());
        assert_eq!(world.says("s").await, TRUSTED);
        blocker.close().await.unwrap();
    };
    assert_eq!(join(held, meanwhile).await.0.unwrap().disposition(), Disposition::Counted);
}

#[tokio::test]
async fn a_broken_server_says_so_and_recovers_without_losing_the_batch() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    let batch = handset.offline(&world, 1).remove(0);
    let name: String = sqlx::query_scalar("SELECT current_database()::text")
        .fetch_one(&mut world.sql().await)
        .await
        .unwrap();
    let mut admin = PgConnection::connect(&POSTGRES.url("postgres")).await.unwrap();
    let mut run = async |sql: String| sqlx::raw_sql(AssertSqlSafe(sql)).execute(&mut admin).await.unwrap();
    let health = async || {
        let answer = HealthClient::new(world.server.channel()).check(HealthCheckRequest::default()).await;
        answer.unwrap().into_inner().status()
    };
    let check = async || world.server.verdicts().check(check_request("s")).await;

    run(format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false")).await;
    run(format!("SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = '{name}'"))
        .await;
    assert_refused(check().await, Code::Unavailable, "not a verdict");
    assert_refused(world.push(batch.clone()).await, Code::Unavailable, "retry");
    eventually("the health check to fail", async || health().await == ServingStatus::NotServing).await;

    run(format!("ALTER DATABASE {name} ALLOW_CONNECTIONS true")).await;
    eventually("the batch to count", async || {
        world.push(batch.clone()).await.is_ok_and(|ack| ack.disposition() == Disposition::Counted)
    })
    .await;
    eventually("checks", async || check().await.is_ok()).await;
    eventually("the health check to pass", async || health().await == ServingStatus::Serving).await;
}

#[tokio::test]
async fn a_server_with_the_wrong_encryption_key_does_not_start() {
    let world = World::new().await;
    world.sign_in("s", PASSKEY).await;
    let mut options = world.replica_options();
    options.config.as_mut().unwrap().encryption.keys.clear();
    let error = LocalServer::start(options).await.err().unwrap();
    assert!(error.to_string().contains("encryption.keys.local is not the key"), "{error}");
}
