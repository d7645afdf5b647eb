//! Tickets, resuming, and batches that come twice, late or out of order.

use stillyou::demo::phone::{Activity, Person, SimulatedPhone};
use stillyou_proto::v1::{Decision::*, *};
use tonic::Code;

use crate::harness::*;

#[tokio::test]
async fn start_and_attach_can_be_repeated_but_a_ticket_admits_one_key() {
    let world = World::new().await;
    let sign_in = world.authenticate(PASSKEY);
    let ticket = world.start("s", sign_in.clone()).await.ticket;
    let mut handset = Handset::new();
    let joined = handset.attach(&world, &ticket).await.unwrap();
    world.clock.advance(MINUTE);
    let state = world.state("s").await;

    assert_eq!(world.start("s", sign_in).await.ticket, ticket);
    assert_eq!(handset.attach(&world, &ticket).await.unwrap(), joined);
    assert_refused(Handset::new().attach(&world, &ticket).await, Code::FailedPrecondition, "ticket");
    assert_eq!(world.state("s").await, state);
}

#[tokio::test]
async fn a_ticket_lapses_and_cannot_be_altered() {
    let world = World::new().await;
    let sign_in = world.authenticate(PASSKEY);
    let ticket = world.start("s", sign_in.clone()).await.ticket;
    let middle = ticket.len() - 10;
    let swapped = if &ticket[middle..=middle] == "A" { "B" } else { "A" };
    for altered in [format!("{}{swapped}{}", &ticket[..middle], &ticket[middle + 1..]), "nonsense".into()] {
        assert_refused(Handset::new().attach(&world, &altered).await, Code::Unauthenticated, "ticket");
    }
    world.clock.advance(5 * MINUTE);
    assert_refused(Handset::new().attach(&world, &ticket).await, Code::FailedPrecondition, "lapsed");
    Handset::new().attach(&world, &world.start("s", sign_in).await.ticket).await.unwrap();
}

#[tokio::test]
async fn a_newer_sign_in_can_move_a_session_to_a_reinstalled_app() {
    let world = World::new().await;
    let mut old = Handset::in_use(&world, "s").await;
    let mut new = Handset::signed_in(&world, "s").await;
    assert_refused(old.send(&world, Activity::Swiping).await, Code::Unauthenticated, "signature");
    assert_eq!(new.swipe(&world, 20).await, Allow);
}

#[tokio::test]
async fn the_key_alone_resumes_after_a_reboot() {
    let world = World::new().await;
    let before = Handset::in_use(&world, "s").await;
    let phone = SimulatedPhone::with_seed(Person::owner(), 2);
    let mut after = Handset { signer: before.signer, boot_id: vec![2], phone, ..Handset::new() };
    world.clock.advance(MINUTE);
    assert_eq!(after.attach(&world, "").await.unwrap(), before.joined);
    let windows = world.check("s").await.evidence_windows;
    assert_eq!(after.swipe(&world, 10).await, Allow);
    assert!(world.check("s").await.evidence_windows > windows);
    assert_refused(Handset::new().attach(&world, "").await, Code::NotFound, "ticket");
}

#[tokio::test]
async fn a_resent_batch_counts_once() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    let batches = handset.offline(&world, 70);
    world.push_all(batches.clone()).await;
    let state = world.state("s").await;
    for (index, signed) in batches.into_iter().enumerate() {
        let expected = if index < 6 { Disposition::Ignored } else { Disposition::Duplicate };
        assert_eq!(world.push(signed).await.unwrap().disposition(), expected);
    }
    assert_eq!(world.state("s").await, state);
}

#[tokio::test]
async fn two_batches_with_one_number_are_tampering_only_within_one_boot() {
    let world = World::new().await;
    let mut handset = Handset::signed_in(&world, "s").await;
    let first = handset.second(&world, Activity::Swiping);
    world.push(handset.sign(&first)).await.unwrap();
    assert_eq!(
        world.push(handset.sign(&first)).await.unwrap().disposition(),
        Disposition::Duplicate,
        "signed anew"
    );

    let other = Batch { sequence: first.sequence, ..handset.second(&world, Activity::Swiping) };
    let restarted = Batch { boot_id: vec![2], ..other.clone() };
    assert_refused(world.push(handset.sign(&restarted)).await, Code::AlreadyExists, "sequence");
    assert_eq!(world.says("s").await, TRUSTED);
    world.push(handset.sign(&other)).await.unwrap();
    assert_eq!(world.says("s").await, (Deny, Reason::Tampering));
}

/// A session that has gone stale, so that any rise in trust shows.
async fn stale(world: &World) -> Handset {
    let mut handset = Handset::in_use(world, "s").await;
    handset.sleep(world, 30 * MINUTE);
    handset
}

async fn assert_no_rise(world: &World, batches: impl IntoIterator<Item = Signed>) {
    let before = world.check("s").await;
    world.push_all(batches).await;
    let after = world.check("s").await;
    assert!(
        after.trust <= before.trust && after.evidence_windows > before.evidence_windows,
        "{before:?} {after:?}"
    );
    assert_eq!(gist(&after), (Challenge, Reason::Stale));
}

#[tokio::test]
async fn late_batches_never_raise_trust() {
    let world = World::new().await;
    let mut handset = stale(&world).await;
    let backlog = handset.offline(&world, 30);
    handset.sleep(&world, MINUTE);
    assert_no_rise(&world, backlog).await;
}

#[tokio::test]
async fn batches_out_of_order_or_after_gaps_earn_no_trust() {
    let world = World::new().await;
    let mut handset = stale(&world).await;
    let backwards = handset.offline(&world, 20).into_iter().rev();
    assert_no_rise(&world, backwards).await;
    let every_other = handset.offline(&world, 20).into_iter().skip(1).step_by(2);
    assert_no_rise(&world, every_other).await;
}

#[tokio::test]
async fn a_new_boot_earns_no_trust() {
    let world = World::new().await;
    let mut handset = stale(&world).await;
    let batches: Vec<_> = (2..22)
        .map(|boot| Batch { boot_id: vec![boot], ..handset.second(&world, Activity::Swiping) })
        .collect();
    assert_no_rise(&world, batches.iter().map(|batch| handset.sign(batch))).await;
}

#[tokio::test]
async fn a_thiefs_late_batches_still_open_a_challenge() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    handset.phone.hand_to(Person::thief());
    let backlog = handset.offline(&world, 60);
    handset.sleep(&world, MINUTE);
    world.push_all(backlog).await;
    assert_eq!(world.says("s").await, (Challenge, Reason::BehaviourChanged));
}
