//! Erasing a user, withdrawing consent, and resetting a profile.

use stillyou::demo::phone::Activity;
use stillyou_proto::v1::{Decision::*, *};
use tonic::Code;

use crate::harness::*;

const BIOMETRICS: [&str; 4] = ["samples", "profiles", "checkpoints", "evidence"];

/// A phone in its second session, `s`, which has a profile.
async fn with_profile(world: &World) -> Handset {
    let mut handset = world.enrol(USER).await;
    handset.sign_in(world, "s", PASSKEY).await;
    handset.swipe(world, 12).await;
    for table in BIOMETRICS {
        assert!(world.rows(table, USER).await > 0, "{table}");
    }
    handset
}

#[tokio::test]
async fn erasure_reaches_every_table_and_the_memory_of_a_replica_whose_phone_is_silent() {
    let one = World::new().await;
    let two = one.replica().await;
    let mut handset = with_profile(&one).await;
    let mut bystander = one.enrol("bystander").await;
    let (device, reference) =
        (one.explain("s").await.session.unwrap().device_id, one.check("s").await.reference);
    assert_eq!(one.sessions_held().await, 2, "the session that was replaced is freed already");

    let receipt = two.erase(USER).await;
    eventually("the other replica to forget", async || one.sessions_held().await == 1).await;
    let dump = dump(one.database_url()).await;
    assert!(dump.contains("bystander") && !dump.contains(USER) && !dump.contains(&device));
    assert_eq!(one.command(&["erasures"]).await.trim(), receipt);

    assert_eq!(one.says("s").await, (Challenge, Reason::UnknownSession));
    assert_refused(handset.send(&one, Activity::Swiping).await, Code::Unauthenticated, "signature");
    let mut admin = one.server.admin();
    assert_refused(
        admin.explain_session(ExplainSessionRequest { reference }).await,
        Code::NotFound,
        "session",
    );
    assert_refused(admin.erase_user(EraseUserRequest { user_id: USER.into() }).await, Code::NotFound, "user");
    assert_eq!(bystander.swipe(&one, 1).await, Allow);
}

#[tokio::test]
async fn withdrawing_consent_erases_the_biometrics_and_leaves_the_session_unmonitored() {
    let one = World::new().await;
    let two = one.replica().await;
    let mut handset = with_profile(&one).await;
    two.withdraw_consent(USER).await;

    eventually("the other replica to forget", async || one.sessions_held().await == 0).await;
    assert_eq!(one.says("s").await, (Allow, Reason::Unmonitored));
    assert_refused(handset.send(&one, Activity::Swiping).await, Code::FailedPrecondition, "stop capturing");
    for table in BIOMETRICS {
        assert_eq!(one.rows(table, USER).await, 0, "{table}");
    }

    assert_eq!(one.sign_in("next", PASSKEY).await, "", "a backend that forgets the flag gets no ticket");
    assert_eq!(one.says("next").await, (Allow, Reason::Unmonitored));
    one.server.sessions().renew_consent(RenewConsentRequest { user_id: USER.into() }).await.unwrap();
    assert_eq!(one.says("next").await, (Allow, Reason::Unmonitored));
    handset.sign_in(&one, "last", PASSKEY).await;
    handset.swipe(&one, 5).await;
    assert!(one.rows("samples", USER).await > 0);
}

#[tokio::test]
async fn consent_can_be_withdrawn_before_the_first_sign_in() {
    let world = World::new().await;
    world.withdraw_consent(USER).await;
    assert_eq!(world.sign_in("s", PASSKEY).await, "");
}

#[tokio::test]
async fn neither_a_reset_nor_a_withdrawal_clears_a_challenge_or_revives_an_idle_session() {
    let world = World::new().await;
    world.sign_in("idle", PASSKEY).await;
    world.clock.advance(61 * MINUTE);
    let stolen_sign_in = world.authenticate(PASSWORD);
    Handset::stolen(&world, "s").await;
    world.command(&["users", "reset-profile", USER, "--yes"]).await;
    world.withdraw_consent(USER).await;

    assert_eq!(world.says("idle").await, (Challenge, Reason::SessionExpired));
    assert_eq!(world.says("s").await, (Challenge, Reason::BehaviourChanged));
    world.start("refreshed", stolen_sign_in).await;
    assert_eq!(world.says("refreshed").await, (Challenge, Reason::SuspectDevice));
    world.pass("s").await;
    assert_eq!(world.says("s").await, (Allow, Reason::Unmonitored));
}

#[tokio::test]
async fn after_a_reset_the_session_goes_on_and_the_next_one_enrols() {
    let world = World::new().await;
    let mut handset = with_profile(&world).await;
    world.server.admin().reset_profile(ResetProfileRequest { user_id: USER.into() }).await.unwrap();
    eventually("the replica to forget", async || world.sessions_held().await == 0).await;

    let windows = world.check("s").await.evidence_windows;
    assert_eq!(handset.swipe(&world, 30).await, Allow);
    assert!(world.check("s").await.evidence_windows > windows, "the session reference still judges");
    assert_eq!(world.rows("samples", USER).await + world.rows("profiles", USER).await, 0);
    handset.sign_in(&world, "next", PASSKEY).await;
    handset.swipe(&world, 5).await;
    assert!(world.rows("samples", USER).await > 0);
}

#[tokio::test]
async fn a_profile_that_was_being_built_during_a_withdrawal_is_not_stored() {
    let world = World::new().await;
    let mut handset = world.enrol(USER).await;
    handset.sign_in(&world, "s", PASSKEY).await;
    // Stands for a withdrawal that commits after the samples were read.
    let mut withdrawal = world.sql().await;
    let begin = "BEGIN; SELECT FROM users FOR NO KEY UPDATE; DELETE FROM samples";
    sqlx::raw_sql(begin).execute(&mut withdrawal).await.unwrap();
    let meanwhile = async {
        world.until_blocked().await;
        sqlx::raw_sql("COMMIT").execute(&mut withdrawal).await.unwrap();
    };
    tokio::join!(handset.swipe(&world, 1), meanwhile);
    assert_eq!(world.rows("profiles", USER).await, 0);
}
