//! Doubt never allows, trust decays, and stale is not suspect.

use stillyou::demo::phone::Activity;
use stillyou_proto::v1::{Decision::*, *};
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn an_unknown_session_or_the_wrong_user_is_challenged() {
    let world = World::new().await;
    Handset::signed_in(&world, "s").await;
    assert_eq!(world.says("other").await, (Challenge, Reason::UnknownSession));
    let request = CheckRequest { user_id: "user-2".into(), level: Level::Low.into(), ..check_request("s") };
    let verdict = world.ask(request).await;
    assert_eq!(gist(&verdict), (Challenge, Reason::UnknownSession));
    assert_eq!((verdict.challenge_id.as_str(), verdict.reference.as_str()), ("", ""));
}

#[tokio::test]
async fn the_grace_is_short_and_only_for_levels_that_need_no_evidence() {
    let world = World::new().await;
    world.sign_in("s", PASSKEY).await;
    assert_eq!(world.says("s").await, (Allow, Reason::Grace));
    assert_eq!(gist(&world.check_at("s", Level::High).await), (Challenge, Reason::NotAttached));
    world.clock.advance(30 * SECOND);
    assert_eq!(gist(&world.check_at("s", Level::Low).await), (Challenge, Reason::NotAttached));
}

#[tokio::test]
async fn trust_starts_at_the_time_of_the_sign_in_not_of_its_report() {
    let world = World::new().await;
    let sign_in = world.authenticate(PASSKEY);
    world.clock.advance(20 * MINUTE);
    let started = world.start("s", sign_in).await;
    assert_eq!(gist(&started.verdict.unwrap()), (Challenge, Reason::NotAttached));
    Handset::new().attach(&world, &started.ticket).await.unwrap();
    assert_eq!(world.says("s").await, (Challenge, Reason::Stale));
}

#[tokio::test]
async fn silence_closes_the_levels_from_the_top_down() {
    let world = World::new().await;
    Handset::signed_in(&world, "s").await;
    let mut seen = Vec::new();
    for _ in 0..15 {
        let mut allowed = Vec::new();
        for level in [Level::Low, Level::Standard, Level::High] {
            allowed.push(world.check_at("s", level).await.decision() == Allow);
        }
        seen.push(allowed);
        world.clock.advance(MINUTE);
    }
    seen.dedup();
    assert_eq!(seen, [[true, true, true], [true, true, false], [true, false, false], [false, false, false]]);
}

#[tokio::test]
async fn good_evidence_clears_a_stale_challenge() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    handset.sleep(&world, 30 * MINUTE);
    assert_eq!(world.says("s").await, (Challenge, Reason::Stale));
    handset.act_until(&world, Activity::Swiping, Allow).await;
}

#[tokio::test]
async fn unscorable_telemetry_goes_stale_never_escalates_and_yields_to_a_step_up() {
    let world = World::with(|config| config.policy.deny_after_use = 10 * SECOND).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    for tap in 0..60 {
        handset.sleep(&world, 20 * SECOND);
        let mut batch = handset.second(&world, Activity::Resting);
        batch.events.get_or_insert_default().touches = Some(Touches {
            time_us: vec![batch.clock_us - 50_000 - 7919 * (tap * tap % 7), batch.clock_us],
            pointer: vec![0; 2],
            action: vec![TouchAction::Down.into(), TouchAction::Up.into()],
            x_px: vec![100.0; 2],
            y_px: vec![100.0; 2],
            ..Default::default()
        });
        world.push(handset.sign(&batch)).await.unwrap();
    }
    let verdict = world.check("s").await;
    assert_eq!((gist(&verdict), verdict.evidence_windows), ((Challenge, Reason::Stale), 0));
    world.pass("s").await;
    assert_eq!(world.says("s").await, TRUSTED);
}

#[tokio::test]
async fn enrolling_long_after_the_sign_in_earns_nothing() {
    let world = World::new().await;
    let mut handset = Handset::signed_in(&world, "s").await;
    handset.sleep(&world, 10 * MINUTE);
    assert_eq!(handset.swipe(&world, 60).await, Challenge);
    assert_eq!(world.check("s").await.evidence_windows, 0);
    assert_eq!(world.count("SELECT count(*) FROM samples").await, 0);
}

#[tokio::test]
async fn a_verdict_says_what_backs_it() {
    let world = World::new().await;
    let mut handset = Handset::signed_in(&world, "s").await;
    handset.act(&world, Activity::SwipingWhileWalking, 60).await;
    let verdict = world.check("s").await;
    assert_eq!(gist(&verdict), TRUSTED);
    let modalities: Vec<_> = verdict.modalities.iter().map(ModalityShare::modality).collect();
    assert_eq!(modalities, [Modality::Swipe, Modality::Gait]);
    assert_eq!(verdict.evidence_windows, verdict.modalities.iter().map(|share| share.windows).sum::<u32>());
    assert!((verdict.modalities.iter().map(|share| share.share.abs()).sum::<f32>() - 1.0).abs() < 1e-3);
    assert_eq!(verdict.model_revision, stillyou::bundle::shipped().unwrap().revision());
    assert_eq!(world.explain("s").await.evidence.len(), verdict.evidence_windows as usize);

    let stricter = World::with(|config| config.policy.levels.high.min_trust = 0.97).await;
    assert_ne!(stricter.check("s").await.policy_revision, verdict.policy_revision);
}

#[tokio::test]
async fn gait_is_scored_only_while_the_person_walks() {
    let world = World::new().await;
    let mut handset = Handset::signed_in(&world, "s").await;
    handset.act(&world, Activity::Walking, 45).await;
    handset.act(&world, Activity::Resting, 10).await;
    let walked = world.check("s").await.evidence_windows;
    assert!(walked > 0);
    handset.act(&world, Activity::Resting, 30).await;
    assert_eq!(world.check("s").await.evidence_windows, walked);
}

#[tokio::test]
async fn an_unmonitored_session_rests_on_its_sign_in_and_takes_no_telemetry() {
    let world = World::new().await;
    let sign_in = world.authenticate(PASSKEY);
    let mut handset = Handset::new();
    handset.attach(&world, &world.start("s", sign_in.clone()).await.ticket).await.unwrap();

    let request = StartRequest { unmonitored: true, ..start_request("s", sign_in.clone()) };
    assert_eq!(world.server.sessions().start(request).await.unwrap().into_inner().ticket, "");
    assert_eq!(world.start("s", sign_in).await.ticket, "", "a retry of the first Start must not undo it");
    assert_refused(handset.send(&world, Activity::Swiping).await, Code::FailedPrecondition, "unmonitored");

    world.clock.advance(10 * MINUTE);
    assert_eq!(world.says("s").await, (Allow, Reason::Unmonitored));
    assert_eq!(gist(&world.check_at("s", Level::High).await), (Challenge, Reason::Unmonitored));
    world.clock.advance(10 * MINUTE);
    assert_eq!(world.says("s").await, (Challenge, Reason::Unmonitored));
    world.pass("s").await;
    assert_eq!(world.check_at("s", Level::High).await.decision(), Allow);
}

#[tokio::test]
async fn sessions_end_and_expire() {
    let world = World::with(|config| config.policy.absolute_lifetime = 150 * MINUTE).await;
    let mut busy = Handset::signed_in(&world, "busy").await;
    Handset::signed_in(&world, "idle").await;
    let mut ended = Handset::signed_in(&world, "ended").await;
    world.end("ended").await;
    assert_eq!(world.says("ended").await, (Challenge, Reason::SessionEnded));
    assert_refused(ended.send(&world, Activity::Resting).await, Code::FailedPrecondition, "ended");

    for _ in 0..2 {
        busy.sleep(&world, 50 * MINUTE);
        busy.send(&world, Activity::Resting).await.unwrap();
    }
    assert_eq!(world.says("idle").await, (Challenge, Reason::SessionExpired));
    assert_eq!(world.says("busy").await, (Challenge, Reason::Stale));
    busy.sleep(&world, 50 * MINUTE);
    assert_eq!(world.says("busy").await, (Challenge, Reason::SessionExpired));
    assert_refused(busy.attach(&world, "").await, Code::FailedPrecondition, "expired");
}
