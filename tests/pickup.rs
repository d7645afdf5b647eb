//! Pick-up, on simulated motion. It has no weight until an operator calibrates it.

use std::{collections::BTreeMap, io};

use stillyou::{demo::phone::Activity, local::Options};
use stillyou_engine::{
    bundle::{Background, Bundle, Fitted},
    modality::Modality,
    scoring::Basis,
};
use stillyou_proto::{
    rows::{Event, Sensed, pack},
    v1::{self, Batch, Decision, Sensor},
};

use crate::harness::*;

const PICKUPS: &str = "SELECT count(*) FROM samples WHERE modality = 'pickup'";

/// Two seconds on the table, and three in which the phone is tilted by up to `radians`.
async fn lift(world: &World, handset: &mut Handset, radians: f32) {
    for second in 0..5 {
        let batch = handset.second(world, Activity::Swiping);
        let reading = |tick: i64| {
            let angle = radians * (second as f32 + tick as f32 / 50.0 - 2.0).clamp(0.0, 1.0);
            let sensed = Sensed::Motion(Sensor::Accelerometer, [0.0, 9.81 * angle.sin(), 9.81 * angle.cos()]);
            Event { time_us: batch.clock_us - 1_000_000 + tick * 20_000, sensed }
        };
        let events = Some(pack(&(0..50).map(reading).collect::<Vec<_>>()));
        world.push(handset.sign(&Batch { events, ..batch })).await.unwrap();
    }
}

async fn is_weighed(world: &World) -> bool {
    world.check("s").await.modalities.iter().any(|share| share.modality() == v1::Modality::Pickup)
}

#[tokio::test]
async fn a_lift_has_no_weight_and_becomes_a_sample_once_later_behaviour_is_trusted() {
    let world = World::new().await;
    let mut handset = Handset::new();
    handset.sign_in(&world, "s", PASSWORD).await;
    handset.swipe(&world, 30).await;
    lift(&world, &mut handset, 1.0).await;
    lift(&world, &mut handset, 1.0).await;
    assert_eq!(world.count(PICKUPS).await, 0);
    handset.swipe(&world, 30).await;
    assert_eq!((world.count(PICKUPS).await, is_weighed(&world).await), (2, false));
}

#[tokio::test]
async fn a_thiefs_lift_never_becomes_a_sample() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    handset.swipe(&world, 150).await;
    handset.phone.hand_to(stillyou::demo::phone::Person::thief());
    lift(&world, &mut handset, 1.0).await;
    handset.act_until(&world, Activity::Swiping, Decision::Challenge).await;
    assert_eq!(world.count(PICKUPS).await, 0);
}

/// The shipped bundle with a made-up calibration, in which a similarity of 0.8 is neutral.
fn calibrated() -> Bundle {
    let shipped = stillyou::bundle::shipped().unwrap();
    let mut fit = shipped.fit(Modality::Gait).unwrap().clone();
    fit.background = Background { anywhere: vec![vec![0.0; 150]], ..Background::default() };
    fit.weight = 0.5;
    fit.unlisted_calibration.clear();
    fit.calibration.retain(|basis, _| *basis == Basis::Session);
    for weights in fit.calibration.values_mut() {
        weights.fill(0.0);
        weights[..2].copy_from_slice(&[-40.0, 50.0]);
    }
    let encoders = BTreeMap::from([(Modality::Pickup, shipped.encoder(Modality::Pickup).unwrap().clone())]);
    let modalities = [(Modality::Pickup, fit)].into();
    let fitted = Fitted { modalities, ..shipped.fitted().clone() };
    let files = Bundle::pack(&encoders, &fitted).unwrap();
    Bundle::load(|name| files.get(name).cloned().ok_or(io::ErrorKind::NotFound.into())).unwrap()
}

#[tokio::test]
async fn once_calibrated_lifts_reach_the_verdict() {
    let first = World::new().await;
    let world = World::run(Options { bundle: Some(calibrated()), ..first.replica_options() }).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    for _ in 0..4 {
        lift(&world, &mut handset, 1.0).await;
    }
    assert_eq!((world.says("s").await, is_weighed(&world).await), (TRUSTED, true));
    for _ in 0..10 {
        lift(&world, &mut handset, -1.5).await;
    }
    assert_eq!(world.check("s").await.decision(), Decision::Challenge);
}
