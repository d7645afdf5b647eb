//! Every table is bounded in time, and what is forgotten lets nobody back in.

use stillyou_proto::v1::{Decision::*, *};

use super::DAY;
use crate::{
    commands::{outcome, stillyou},
    harness::*,
};

/// Retention runs once a minute, and leaves a locked user for the next time.
async fn until(world: &World, what: &str, mut holds: impl AsyncFnMut() -> bool) {
    eventually(what, async || {
        world.clock.advance(MINUTE);
        holds().await
    })
    .await;
}

#[tokio::test]
async fn each_record_goes_in_its_time_and_denials_and_approvals_still_bind() {
    let world = World::new().await;
    sqlx::query("INSERT INTO receivers VALUES ('down')").execute(&mut world.sql().await).await.unwrap();
    world.enrol("erased").await;
    world.erase("erased").await;
    let mut handset = world.enrol(USER).await;
    let stolen_sign_in = world.authenticate(PASSKEY);
    handset.sign_in(&world, "s", PASSKEY).await;
    handset.swipe(&world, 3).await;
    world.revoke("s").await;
    let mut other = world.replica_options();
    other.config.as_mut().unwrap().policy.grace *= 2;
    World::run(other).await.server.stop().await.unwrap();

    let left = async |tables: &[&str]| {
        let mut left = Vec::new();
        for table in tables {
            left.push(world.rows(table, USER).await > 0);
        }
        left
    };
    let history = ["sessions", "verdict_log", "checkpoints", "outbox"];
    world.clock.advance(89 * DAY);
    until(&world, "old evidence to go", async || left(&["evidence"]).await == [false]).await;
    assert_eq!(left(&history).await, [true; 4]);

    world.clock.advance(2 * DAY);
    until(&world, "old sessions to go", async || left(&history).await == [false; 4]).await;
    assert_eq!(left(&["samples", "profiles", "devices"]).await, [true; 3]);
    world.start("refreshed", stolen_sign_in).await;
    assert_eq!(world.says("refreshed").await, (Deny, Reason::SignInPredatesDenial));

    world.clock.advance(275 * DAY);
    until(&world, "old samples to go", async || left(&["samples", "profiles"]).await == [false; 2]).await;
    assert_eq!(left(&["devices"]).await, [true]);
    let records = "SELECT (SELECT count(*) FROM audit_log) + (SELECT count(*) FROM erasures) + count(*) FROM policy_log";
    assert_eq!(world.count(records).await, 2 + 1 + 2);

    world.clock.advance(35 * DAY);
    until(&world, "the device to go", async || left(&["devices"]).await == [false]).await;
    until(&world, "all but the policy in force to go", async || world.count(records).await == 1).await;
    assert_eq!(world.count("SELECT max(position) FROM policy_log").await, 2);
    Handset::new().sign_in(&world, "new", PASSWORD).await;
    assert_eq!(world.says("new").await, (Challenge, Reason::UnapprovedDevice), "it is not the first device");
}

#[tokio::test]
async fn a_running_session_keeps_its_challenge_and_its_device_past_every_limit() {
    let world = World::with(|config| {
        (config.policy.idle_lifetime, config.policy.absolute_lifetime) = (1000 * DAY, 1000 * DAY);
    })
    .await;
    Handset::stolen(&world, "s").await;
    world.clock.advance(500 * DAY);
    let old = async || world.rows("verdict_log", USER).await + world.rows("samples", USER).await;
    until(&world, "the log and the samples to go", async || old().await == 0).await;
    assert_eq!(world.says("s").await, (Challenge, Reason::BehaviourChanged));
    assert!(world.command(&["users", "show", USER]).await.contains("suspect"));

    world.end("s").await;
    world.clock.advance(91 * DAY);
    until(&world, "the session to go", async || world.rows("sessions", USER).await == 0).await;
    assert!(world.command(&["users", "show", USER]).await.contains("suspect"));
}

#[tokio::test]
async fn minutes_in_place_of_months_are_refused() {
    let refused = outcome(stillyou(&["migrate"]).env("STILLYOU_RETENTION__SAMPLES", "6m")).await.unwrap_err();
    assert!(refused.contains("retention.samples must be at least a day"), "{refused}");
}
