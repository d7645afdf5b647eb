//! What the profile learns, how it is kept, and how it is rebuilt.

use std::{fs, process::Command};

use aws_lc_rs::digest::{SHA256, digest};
use prost::Message;
use stillyou::{
    demo::phone::{Activity, Person},
    local::Options,
};
use stillyou_engine::session::Quota;
use stillyou_proto::v1::{Decision::*, *};

use crate::harness::*;

const SAMPLES: &str = "SELECT count(*) FROM samples";
const IN_PROFILE: &str = "SELECT coalesce(sum(sample_count), 0)::bigint FROM profiles";

/// Starts a session whose sign-in is too old to seed a reference, so that only the profile can speak.
async fn return_on_a_refresh_token(world: &World, handset: &mut Handset, session: &str) {
    let old = world.authenticate(PASSWORD);
    handset.sleep(world, 120 * MINUTE);
    assert_eq!(
        handset.attach(world, &world.start(session, old).await.ticket).await.unwrap().decision(),
        Challenge
    );
}

#[tokio::test]
async fn only_a_strong_sign_in_teaches_at_once_and_a_trusted_stretch_does_later() {
    let world = World::new().await;
    let mut handset = Handset::new();
    handset.sign_in(&world, "weak", PASSWORD).await;
    handset.swipe(&world, 6).await;
    assert_eq!(world.count(SAMPLES).await, 0);
    handset.swipe(&world, 60).await;
    assert!(world.count(SAMPLES).await > 0);

    handset.sign_in(&world, "strong", PASSKEY).await;
    handset.swipe(&world, 6).await;
    assert!(world.count("SELECT count(*) FROM samples WHERE session_id = 'strong'").await >= 4);
}

#[tokio::test]
async fn the_profile_alone_clears_staleness_for_the_owner_and_nobody_else() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "enrol").await;
    return_on_a_refresh_token(&world, &mut handset, "owner").await;
    handset.act_until(&world, Activity::Swiping, Allow).await;

    return_on_a_refresh_token(&world, &mut handset, "thief").await;
    handset.phone.hand_to(Person::thief());
    for _ in 0..60 {
        assert_eq!(handset.swipe(&world, 1).await, Challenge);
    }
}

#[tokio::test]
async fn a_thiefs_windows_never_become_samples() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    handset.swipe(&world, 30).await;
    let stolen_at = world.clock.now().0;
    handset.phone.hand_to(Person::thief());
    assert_eq!(handset.swipe(&world, 60).await, Challenge);
    let newest =
        world.count("SELECT (extract(epoch FROM max(captured_at)) * 1e6)::bigint FROM samples").await;
    assert!(newest < stolen_at - 15_000_000, "samples from just before the suspicion go too");
}

#[tokio::test]
async fn a_challenged_style_waits_out_a_quarantine() {
    let world = World::new().await;
    let mut handset = Handset::stolen(&world, "s").await;
    let confirmed = world.count(SAMPLES).await;
    world.pass("s").await;
    handset.swipe(&world, 30).await;
    let all = world.count(SAMPLES).await;
    assert!(all > confirmed);

    for (wait, usable) in [(71 * 60 * MINUTE, confirmed), (2 * 60 * MINUTE, all)] {
        handset.sleep(&world, wait);
        handset.sign_in(&world, &format!("after {wait:?}"), PASSWORD).await;
        handset.act(&world, Activity::Resting, 1).await;
        assert_eq!(world.count(IN_PROFILE).await, usable);
    }
}

#[tokio::test]
async fn samples_are_bounded_per_session_and_per_device() {
    let quota = Quota::of(stillyou_engine::modality::Modality::Gait);
    let world = World::new().await;
    let mut handset = Handset::new();
    for session in 0..=quota.per_device / quota.per_session {
        handset.sign_in(&world, &session.to_string(), PASSKEY).await;
        handset.act(&world, Activity::Walking, 200).await;
    }
    let most = "SELECT max(n) FROM (SELECT count(*) AS n FROM samples GROUP BY session_id) counts";
    assert_eq!(world.count(most).await, i64::from(quota.per_session));
    handset.sign_in(&world, "last", PASSKEY).await;
    handset.act(&world, Activity::Resting, 1).await;
    assert_eq!(world.count(SAMPLES).await, i64::from(quota.per_device));
}

#[tokio::test]
async fn a_session_can_be_taken_out_again_even_of_a_live_profile() {
    let world = World::new().await;
    let unlearn = async |session: &str| {
        let request = LabelFraudRequest { user_id: USER.into(), session_id: session.into() };
        world.server.admin().label_fraud(request).await.unwrap().into_inner().samples
    };
    let mut handset = Handset::in_use(&world, "fraud").await;
    assert!(unlearn("fraud").await > 0);
    handset.swipe(&world, 20).await;
    assert_eq!(world.count(SAMPLES).await, 0, "it adds no more either");

    handset.sign_in(&world, "more fraud", PASSKEY).await;
    handset.swipe(&world, 45).await;
    return_on_a_refresh_token(&world, &mut handset, "s").await;
    handset.swipe(&world, 3).await;
    let windows = world.check("s").await.evidence_windows;
    assert!(windows > 0);
    unlearn("more fraud").await;
    handset.swipe(&world, 10).await;
    assert_eq!((world.check("s").await.evidence_windows, world.count(IN_PROFILE).await), (windows, 0));
}

#[tokio::test]
async fn a_new_bundle_rebuilds_the_profile_without_a_new_enrolment() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "enrol").await;
    return_on_a_refresh_token(&world, &mut handset, "s").await;
    handset.swipe(&world, 1).await;

    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/models")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    let [fitted, manifest] = ["fitted.json", "manifest.json"].map(|name| folder.path().join(name));
    let old = fs::read_to_string(&fitted).unwrap();
    let new = format!("{old}\n");
    let hash = |text: &str| hex::encode(digest(&SHA256, text.as_bytes()));
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replace(&hash(&old), &hash(&new))).unwrap();
    fs::write(fitted, new).unwrap();
    let bundle = stillyou::bundle::from_folder(folder.path()).unwrap();
    let revision = bundle.revision().to_owned();
    assert_ne!(revision, world.check("s").await.model_revision);

    let upgraded = World::run(Options { bundle: Some(bundle), ..world.replica_options() }).await;
    handset.act_until(&upgraded, Activity::Swiping, Allow).await;
    let stored: Vec<String> =
        sqlx::query_scalar("SELECT bundle FROM profiles").fetch_all(&mut world.sql().await).await.unwrap();
    assert_eq!(stored, [revision]);
}

#[tokio::test]
async fn a_dump_holds_no_events_embeddings_or_secrets() {
    let world = World::new().await;
    let mut handset = Handset::new();
    let ticket = world.sign_in("enrol", PASSKEY).await;
    handset.attach(&world, &ticket).await.unwrap();
    let mut secrets = vec![ticket, world.server.backend_key.0.clone(), hex::encode("scorer")];
    for _ in 0..20 {
        let batch = handset.second(&world, Activity::Swiping);
        world.push(handset.sign(&batch)).await.unwrap();
        let positions = batch.events.and_then(|events| events.touches).unwrap_or_default().x_px;
        let packed = Touches { x_px: positions, ..Touches::default() }.encode_to_vec();
        secrets.extend(packed.get(4..20).map(hex::encode));
    }
    handset.sign_in(&world, "s", PASSKEY).await;
    handset.swipe(&world, 5).await;
    assert!(secrets.len() > 10 && world.count(IN_PROFILE).await > 0);
    assert_eq!(
        world.count("SELECT count(sealed) FROM checkpoints").await,
        1,
        "an ended session's is dropped"
    );

    let dump = Command::new(POSTGRES.bin_dir().join("pg_dump")).arg(world.database_url()).output().unwrap();
    let dump = String::from_utf8(dump.stdout).unwrap();
    assert!(dump.contains(USER));
    assert_eq!(secrets.iter().find(|secret| dump.contains(*secret)), None);
}

#[tokio::test]
async fn evidence_is_kept_only_for_a_short_time() {
    let world = World::new().await;
    Handset::in_use(&world, "s").await;
    assert!(!world.explain("s").await.evidence.is_empty());
    world.clock.advance(world.server.config().retention.evidence + MINUTE);
    eventually("the evidence to go", async || world.explain("s").await.evidence.is_empty()).await;
}
