//! Each method's bundle on the real server. The people are simulated, so this backs no accuracy claim.

use rand::{Rng, SeedableRng, rngs::StdRng};
use stillyou::demo::phone::{Activity, Person, SimulatedPhone};
use stillyou_engine::{
    modality::Modality,
    scoring::{Metric, UserModel},
};
use stillyou_proto::{rows, v1::Sensor};

use super::{pickup_face, typing_logistic};
use crate::{
    calibrate::Draft,
    recordings::{
        Recording,
        timeline::{Event, SECOND_US, Sensed},
    },
    replay, trials,
};

/// Two sessions of each person, every fourth of whom is held out.
fn recordings(people: usize, events: impl Fn(usize, u64) -> Vec<Event>) -> Vec<Recording> {
    let phone = SimulatedPhone::new(Person::owner()).describe();
    let recording = |person: usize, session: u32| Recording {
        user: format!("simulated-{person}"),
        session,
        fold: person % 4,
        phone: phone.clone(),
        events: events(person, 10 * person as u64 + u64::from(session)),
    };
    (0..people).flat_map(|person| [1, 2].map(|session| recording(person, session))).collect()
}

fn typing(person: Person, seed: u64) -> Vec<Event> {
    let mut phone = SimulatedPhone::with_seed(person, seed);
    let seconds = (0..100).map(|_| phone.second(Activity::Typing));
    let rows = |second| Vec::from_iter(rows::keys(&second).chain(rows::readings(&second)).flatten());
    let mut events: Vec<_> = seconds.flat_map(rows).collect();
    events.sort_by_key(|event| event.time_us);
    events
}

/// Every five seconds, a phone that lay still is tilted by about `radians`.
fn lifts(radians: f32, seed: u64) -> Vec<Event> {
    let mut random = StdRng::seed_from_u64(seed);
    let reading = |tick: i64| {
        let angle = radians * ((tick % 125) as f32 / 25.0 - 2.0).clamp(0.0, 1.0);
        let xyz = [0.0, angle.sin(), angle.cos()].map(|part| 9.81 * part + random.random_range(-0.02..0.02));
        Event { time_us: tick * SECOND_US / 25, sensed: Sensed::Motion(Sensor::Accelerometer, xyz) }
    };
    (0..25 * 100).map(reading).collect()
}

/// The owners' false challenges an hour, and the share of takeovers that were caught.
async fn serve(draft: &Draft, recordings: Vec<Recording>) -> [Option<f64>; 2] {
    let people = trials::people(recordings);
    let report = replay::serve(draft.bundle().unwrap(), &people, &trials::draw(&people, 1, 0)).await.unwrap();
    let report = serde_json::to_value(report).unwrap();
    ["false_challenges_per_hour", "caught_within_60s"].map(|figure| report[figure].as_f64())
}

#[tokio::test(flavor = "multi_thread")]
async fn the_typing_bundle_leaves_owners_alone_and_catches_thieves() {
    let train = recordings(8, |person, seed| typing(Person::new(person as u64), seed));
    let draft = typing_logistic::served::draft("simulated", &train, 35, 0).unwrap();
    assert!(matches!(draft.fitted.modalities[&Modality::Burst].user_model, UserModel::SimpleLogistic { .. }));
    assert_eq!((draft.encoders.len(), draft.fitted.trust_rule), (1, typing_logistic::served::QUEUE));
    let dev = recordings(2, |person, seed| typing([Person::owner, Person::thief][person](), seed));
    assert_eq!(serve(&draft, dev).await, [Some(0.0), Some(1.0)]);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_pick_up_bundle_leaves_owners_alone_and_catches_thieves() {
    // One sign-in enrols two lifts, which is enough for one neighbour. The calibration is made up.
    let model = UserModel::OutlierFactor { neighbours: 1, metric: Metric::Manhattan };
    let draft = pickup_face::served::draft(model, [16.0, 5.0]).unwrap();
    let dev = recordings(2, |person, seed| lifts([1.0, -1.5][person], seed));
    assert_eq!(serve(&draft, dev).await, [Some(0.0), Some(1.0)]);
}
