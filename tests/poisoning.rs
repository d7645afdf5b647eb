//! Ways in which an impostor might become the profile, and the analyst's remedy.

use stillyou::demo::phone::{Activity, Person};
use stillyou_proto::v1::{Decision::*, *};

use crate::harness::*;

/// Longer than the quarantine.
const DAYS: std::time::Duration = std::time::Duration::from_hours(4 * 24);

/// A device whose profile knows the owner, some days on.
async fn enrolled(world: &World) -> Handset {
    let mut handset = Handset::in_use(world, "enrol").await;
    handset.swipe(world, 30).await;
    handset.sleep(world, DAYS);
    handset
}

/// Swipes in `person`'s way, and answers each challenge with `method`.
async fn hold(world: &World, handset: &mut Handset, person: Person, seconds: usize, method: &str) {
    handset.phone.hand_to(person);
    for _ in 0..seconds {
        if handset.swipe(world, 1).await == Challenge {
            answer(world, handset, method).await;
        }
    }
}

async fn answer(world: &World, handset: &mut Handset, method: &str) {
    let session = handset.joined.session_id.clone();
    let id = world.check(&session).await.challenge_id;
    world.report(&session, &id, Some(world.authenticate(method))).await.unwrap();
    handset.phone.sleep(SECOND);
}

/// Whether the profile alone, some days on, lets `person` in on a sign-in that has gone stale.
async fn is_recognised(world: &World, handset: &mut Handset, person: Person) -> bool {
    let old = world.authenticate(PASSWORD);
    handset.sleep(world, DAYS);
    let session = format!("probe at {}", world.seconds());
    handset.attach(world, &world.start(&session, old).await.ticket).await.unwrap();
    assert_eq!(world.says(&session).await, (Challenge, Reason::Stale));
    handset.phone.hand_to(person);
    let allowed = handset.swipe(world, 30).await == Allow;
    label_fraud(world, &session).await;
    if !allowed {
        answer(world, handset, PASSKEY).await;
    }
    allowed
}

async fn assert_still_the_owners(world: &World, handset: &mut Handset) {
    assert!(!is_recognised(world, handset, Person::thief()).await, "the thief has become the profile");
    assert!(is_recognised(world, handset, Person::owner()).await, "the owner is no longer the profile");
}

async fn label_fraud(world: &World, session: &str) -> u64 {
    let request = LabelFraudRequest { user_id: USER.into(), session_id: session.into() };
    world.server.admin().label_fraud(request).await.unwrap().into_inner().samples
}

#[tokio::test]
async fn an_impostor_who_passes_one_challenge_does_not_become_the_profile() {
    let world = World::new().await;
    let mut handset = enrolled(&world).await;
    handset.sign_in(&world, "stolen", PASSKEY).await;
    handset.swipe(&world, 30).await;
    handset.phone.hand_to(Person::thief());
    handset.act_until(&world, Activity::Swiping, Challenge).await;
    answer(&world, &mut handset, PASSKEY).await;
    hold(&world, &mut handset, Person::thief(), 100, PASSKEY).await;
    assert_still_the_owners(&world, &mut handset).await;
}

#[tokio::test]
async fn one_whole_trusted_session_does_not_make_a_style_the_owners_but_two_do() {
    let world = World::new().await;
    let mut handset = enrolled(&world).await;
    handset.sign_in(&world, "once", PASSKEY).await;
    hold(&world, &mut handset, Person::thief(), 120, PASSKEY).await;
    assert!(world.count("SELECT count(*) FROM samples WHERE session_id = 'once'").await > 50);
    assert_still_the_owners(&world, &mut handset).await;

    handset.sign_in(&world, "twice", PASSKEY).await;
    hold(&world, &mut handset, Person::thief(), 80, PASSKEY).await;
    assert!(is_recognised(&world, &mut handset, Person::thief()).await, "an owner can change hands");
}

#[tokio::test]
async fn an_impostor_who_drifts_through_one_session_does_not_become_the_profile() {
    let world = World::new().await;
    let mut handset = enrolled(&world).await;
    handset.sign_in(&world, "drift", PASSKEY).await;
    for step in 0..36u8 {
        let person = Person::owner().swiping_towards(&Person::thief(), (f32::from(step) / 30.0).min(1.0));
        hold(&world, &mut handset, person, 10, PASSKEY).await;
    }
    assert_still_the_owners(&world, &mut handset).await;
}

#[tokio::test]
async fn an_impostor_who_drifts_over_weeks_with_the_password_does_not_become_the_profile() {
    let world = World::new().await;
    let mut handset = enrolled(&world).await;
    for step in 1..=10u8 {
        handset.sign_in(&world, &format!("step {step}"), PASSWORD).await;
        let person = Person::owner().swiping_towards(&Person::thief(), f32::from(step) / 10.0);
        hold(&world, &mut handset, person, 50, PASSWORD).await;
        handset.sleep(&world, DAYS);
    }
    assert_still_the_owners(&world, &mut handset).await;
}

#[tokio::test]
async fn a_fraud_label_takes_a_session_out_for_good() {
    let world = World::new().await;
    let mut handset = Handset::new();
    handset.sign_in(&world, "fraud", PASSKEY).await;
    hold(&world, &mut handset, Person::thief(), 60, PASSKEY).await;
    assert!(is_recognised(&world, &mut handset, Person::thief()).await, "the first holder is the profile");
    assert!(!world.explain("fraud").await.session.unwrap().fraud);

    assert!(label_fraud(&world, "fraud").await > 0);
    assert_eq!(label_fraud(&world, "fraud").await, 0);
    assert!(!is_recognised(&world, &mut handset, Person::thief()).await);

    handset.sign_in(&world, "fraud", PASSKEY).await;
    handset.swipe(&world, 30).await;
    assert!(
        world.explain("fraud").await.session.unwrap().fraud,
        "a new sign-in under its id keeps the label"
    );
    assert_eq!(world.count("SELECT count(*) FROM samples").await, 0);
}
