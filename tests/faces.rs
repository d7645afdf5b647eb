//! Faces, with a model that only flattens its input, and images of noise for people.

use std::{fs, sync::Arc};

use prost::encoding;
use rand::{Rng, SeedableRng, rngs::StdRng};
use stillyou::{
    config::FaceSettings,
    demo::phone::{Activity, Person, SimulatedPhone},
    export::export,
    inference::FaceModel,
    local::{LocalServer, onnx_runtime},
};
use stillyou_client::{Client, SoftwareSigner};
use stillyou_engine::modality::face::Calibration;
use stillyou_proto::v1::{Decision::*, *};
use tempfile::NamedTempFile;
use tonic::{Code, Status};

use crate::harness::*;

const OWNER: u64 = 1;
const STRANGER: u64 = 2;
const FACES: &str = "SELECT count(*) FROM samples WHERE modality = 'face'";

/// An ONNX `ModelProto` with one `Flatten` node, from float `x` to float `y`.
fn flatten() -> Vec<u8> {
    let field = |tag, value: &[u8]| {
        let mut bytes = Vec::new();
        encoding::bytes::encode(tag, &value.to_vec(), &mut bytes);
        bytes
    };
    let floats = |name| [field(1, name), field(2, &field(1, &[8, 1]))].concat();
    let node = [field(1, b"x"), field(2, b"y"), field(4, b"Flatten")].concat();
    let graph = [field(1, &node), field(2, b"test"), field(11, &floats(b"x")), field(12, &floats(b"y"))];
    let (ir_version_8, opset_17) = (vec![8, 8], field(8, &[16, 17]));
    [ir_version_8, field(7, &graph.concat()), opset_17].concat()
}

fn face(person: u64, time_us: i64) -> Face {
    let rgb = StdRng::seed_from_u64(person).random_iter().take(8 * 8 * 3).collect();
    Face { time_us, width_px: 8, height_px: 8, rgb }
}

/// The settings of a calibrated model, and its file.
fn settings(mean: f32) -> (FaceSettings, NamedTempFile) {
    onnx_runtime::load().unwrap();
    let file = NamedTempFile::new().unwrap();
    fs::write(&file, flatten()).unwrap();
    let settings = FaceSettings {
        model: file.path().into(),
        width_px: 8,
        height_px: 8,
        mean: [mean; 3],
        deviation: [128.0; 3],
        bgr: false,
        channels_last: false,
        calibration: None,
    };
    let model = FaceModel::load(&settings).unwrap().embed(&face(OWNER, 0).rgb).unwrap().model;
    (
        FaceSettings { calibration: Some(Calibration { model, slope: 20.0, intercept: -10.0 }), ..settings },
        file,
    )
}

async fn world(change: impl FnOnce(&mut FaceSettings)) -> (World, NamedTempFile) {
    let (mut settings, file) = settings(127.5);
    change(&mut settings);
    (World::with(|config| config.face = Some(settings)).await, file)
}

async fn send(world: &World, handset: &mut Handset, change: impl FnOnce(&mut Face)) -> Result<Ack, Status> {
    handset.sleep(world, 5 * SECOND);
    let batch = handset.second(world, Activity::Swiping);
    let mut face = face(OWNER, batch.clock_us);
    change(&mut face);
    world.push(handset.sign(&Batch { events: None, face: Some(face), ..batch })).await
}

/// Shows a face three times, and returns the last decision.
async fn show(world: &World, handset: &mut Handset, person: u64) -> Decision {
    let mut decision = Decision::Unspecified;
    for _ in 0..3 {
        decision = send(world, handset, |shown| shown.rgb = face(person, 0).rgb).await.unwrap().decision();
    }
    decision
}

#[test]
fn pixels_reach_the_model_in_the_configured_order_and_scale() {
    let (plain, _file) = settings(0.0);
    let two_pixels = FaceSettings { width_px: 2, height_px: 1, deviation: [1.0; 3], ..plain };
    let input = |settings| FaceModel::load(&settings).unwrap().embed(&[1, 2, 3, 4, 5, 6]).unwrap().values;
    assert_eq!(input(two_pixels.clone()), [1.0, 4.0, 2.0, 5.0, 3.0, 6.0]);
    let other = FaceSettings { bgr: true, channels_last: true, mean: [1.0, 0.0, 0.0], ..two_pixels };
    assert_eq!(input(other), [2.0, 2.0, 1.0, 5.0, 5.0, 4.0]);
}

#[tokio::test]
async fn the_client_sends_faces_and_a_strangers_opens_a_challenge() {
    let (world, _file) = world(|_| {}).await;
    let mut phone = SimulatedPhone::new(Person::owner());
    let (ticket, key) = (world.sign_in("s", PASSKEY).await, Arc::new(SoftwareSigner::generate().unwrap()));
    let (channel, options) = (world.server.channel(), Default::default());
    let client =
        Client::attach(channel, key, phone.clock(), ticket, phone.describe(), options).await.unwrap();
    let mut decisions = Vec::new();
    for person in [OWNER, OWNER, STRANGER, STRANGER, STRANGER] {
        world.clock.advance(5 * SECOND);
        phone.sleep(5 * SECOND);
        client.record_face(face(person, phone.clock_us()));
        decisions.push(client.flush().await.unwrap());
    }
    assert_eq!(decisions, [Allow, Allow, Allow, Allow, Challenge]);
    client.record_face(Face { width_px: 9, ..face(OWNER, 0) });
    assert_eq!(client.counters().events_discarded, 1);
}

#[tokio::test]
async fn the_owners_face_raises_trust_only_after_good_behaviour_and_never_clears_staleness() {
    let (world, _file) = world(|_| {}).await;
    let mut handset = Handset::in_use(&world, "s").await;
    show(&world, &mut handset, OWNER).await;
    let trust = async || world.check("s").await.trust;
    let stranger = |shown: &mut Face| shown.rgb = face(STRANGER, 0).rgb;

    send(&world, &mut handset, stranger).await.unwrap();
    let lowered = trust().await;
    send(&world, &mut handset, |_| {}).await.unwrap();
    assert!(trust().await <= lowered);

    handset.swipe(&world, 3).await;
    let by_behaviour = trust().await;
    send(&world, &mut handset, |_| {}).await.unwrap();
    assert!(trust().await > by_behaviour);

    handset.sleep(&world, 20 * MINUTE);
    show(&world, &mut handset, OWNER).await;
    assert_eq!(world.says("s").await, (Challenge, Reason::Stale));
}

#[tokio::test]
async fn faces_enrol_after_a_strong_sign_in_and_serve_only_the_model_that_made_them() {
    let (world, _file) = world(|_| {}).await;
    let mut handset = Handset::new();
    handset.sign_in(&world, "weak", PASSWORD).await;
    show(&world, &mut handset, OWNER).await;
    assert_eq!(world.count(FACES).await, 0);
    handset.sign_in(&world, "strong", PASSKEY).await;
    show(&world, &mut handset, OWNER).await;
    assert_eq!(world.count(FACES).await, 3);
    let out = tempfile::tempdir().unwrap();
    let nothing = export(world.server.config(), out.path(), 0, world.clock.now()).await.unwrap_err();
    assert!(nothing.to_string().contains("no samples"), "{nothing:#}");

    let (other_model, _file) = settings(128.0);
    let mut options = world.replica_options();
    options.config.as_mut().unwrap().face = Some(other_model);
    let other = World::run(options).await;
    handset.sign_in(&other, "other model", PASSWORD).await;
    assert_eq!(show(&other, &mut handset, STRANGER).await, Allow);

    handset.sign_in(&world, "thief", PASSWORD).await;
    assert_eq!(show(&world, &mut handset, STRANGER).await, Challenge);
}

#[tokio::test]
async fn faces_have_no_weight_without_a_calibration_of_this_very_model() {
    let (world, _file) = world(|settings| settings.calibration = None).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    show(&world, &mut handset, OWNER).await;
    assert_eq!(show(&world, &mut handset, STRANGER).await, Allow);

    let mut options = world.replica_options();
    options.config.as_mut().unwrap().face.as_mut().unwrap().calibration = settings(0.0).0.calibration;
    let error = LocalServer::start(options).await.err().unwrap();
    assert!(format!("{error:#}").contains("calibrate-face"), "{error:#}");
}

#[tokio::test]
async fn a_face_of_the_wrong_size_is_refused() {
    let (world, _file) = world(|_| {}).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    let short = send(&world, &mut handset, |face| face.rgb.truncate(5)).await;
    assert_refused(short, Code::InvalidArgument, "three bytes");
    let wide = send(&world, &mut handset, |face| (face.width_px, face.height_px) = (16, 4)).await;
    assert_refused(wide, Code::InvalidArgument, "8 by 8");
}
