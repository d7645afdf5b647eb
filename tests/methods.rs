//! The published methods in the real server. The ignored tests serve the bundles that `.ci/methods` trains.

use std::{env, io, path::Path};

use stillyou::{
    demo::phone::{Activity, Person},
    local::Options,
};
use stillyou_engine::bundle::{Bundle, Fitted, Fusion, Vote, Voting};
use stillyou_proto::v1::{Decision, Modality, ModalityShare, Reason};

use crate::harness::*;

async fn serving(bundle: Bundle) -> World {
    let first = World::new().await;
    World::run(Options { bundle: Some(bundle), ..first.replica_options() }).await
}

fn made_by(method: &str) -> Bundle {
    let bundles = env::var("METHOD_BUNDLES").expect("run this through .ci/methods");
    stillyou::bundle::from_folder(&Path::new(&bundles).join(method)).unwrap()
}

/// Verdicts name the bundle, and rest on `modalities` and no others. A quickly trained bundle cannot be
/// held to being right, so a challenge of the owner is passed.
async fn assert_gives_verdicts(bundle: Bundle, activity: Activity, modalities: &[Modality]) {
    let revision = bundle.revision().to_owned();
    let world = serving(bundle).await;
    let mut handset = Handset::signed_in(&world, "s").await;
    let (mut scored, mut trust) = (Vec::new(), Vec::new());
    for person in [Person::owner(), Person::thief()] {
        handset.phone.hand_to(person);
        for _ in 0..12 {
            handset.act(&world, activity, 5).await;
            let verdict = world.check("s").await;
            assert_eq!(verdict.model_revision, revision);
            scored.extend(verdict.modalities.iter().map(ModalityShare::modality));
            trust.push(verdict.trust);
            if verdict.decision() != Decision::Allow {
                assert_eq!(gist(&verdict), (Decision::Challenge, Reason::BehaviourChanged));
                world.pass("s").await;
            }
        }
    }
    scored.sort();
    scored.dedup();
    assert_eq!(scored, modalities);
    assert!(trust.iter().all(|trust| (0.0..=1.0).contains(trust)), "{trust:?}");
}

#[tokio::test]
#[ignore = "needs Python and the corpus: run .ci/methods"]
async fn ensemble_voting_gives_verdicts_on_taps_and_on_swipes() {
    let bundle = made_by("ensemble-voting");
    assert!(matches!(bundle.fitted().fusion, Fusion::Vote(Vote { voting: Voting::Weighted(_), .. })));
    assert_gives_verdicts(bundle.clone(), Activity::Tapping, &[Modality::Tap, Modality::Hold]).await;
    assert_gives_verdicts(bundle, Activity::Swiping, &[Modality::Swipe]).await;
}

#[tokio::test]
#[ignore = "needs Python and the corpus: run .ci/methods"]
async fn cnn_lstm_swarm_gives_verdicts_on_swipes() {
    assert_gives_verdicts(made_by("cnn-lstm-swarm"), Activity::SwipingWhileWalking, &[Modality::Swipe]).await;
}

#[tokio::test]
#[ignore = "needs Python and the corpus: run .ci/methods"]
async fn deep_resnext_gives_verdicts_on_gait() {
    assert_gives_verdicts(made_by("deep-resnext"), Activity::SwipingWhileWalking, &[Modality::Gait]).await;
}

#[tokio::test]
#[ignore = "needs Python and the corpus: run .ci/methods"]
async fn typing_logistic_gives_verdicts_on_bursts() {
    assert_gives_verdicts(made_by("typing-logistic"), Activity::Typing, &[Modality::Burst]).await;
}

/// The shipped swipe encoder, under a vote.
fn voting_by(voting: Voting) -> Bundle {
    let (shipped, swipe) = (stillyou::bundle::shipped().unwrap(), stillyou_engine::modality::Modality::Swipe);
    let fitted = Fitted {
        modalities: [(swipe, shipped.fit(swipe).unwrap().clone())].into(),
        fusion: Fusion::Vote(Vote { voting, threshold: 0.5 }),
        ..shipped.fitted().clone()
    };
    let files = Bundle::pack(&[(swipe, shipped.encoder(swipe).unwrap().clone())].into(), &fitted).unwrap();
    Bundle::load(|name| files.get(name).cloned().ok_or(io::ErrorKind::NotFound.into())).unwrap()
}

#[tokio::test]
async fn a_vote_catches_a_thief_and_the_owners_later_votes_do_not_clear_the_challenge() {
    let weighted = Voting::Weighted([(stillyou_engine::modality::Modality::Swipe, 0.1)].into());
    for voting in [Voting::Hard(0.5), Voting::Soft, weighted] {
        let world = serving(voting_by(voting)).await;
        let mut handset = Handset::stolen(&world, "s").await;
        handset.phone.hand_to(Person::owner());
        assert_eq!(handset.swipe(&world, 20).await, Decision::Challenge);
        world.pass("s").await;
        assert_eq!(handset.swipe(&world, 20).await, Decision::Allow);
    }
}

#[tokio::test]
async fn a_modality_with_no_vote_gives_no_evidence() {
    let world = serving(voting_by(Voting::Weighted([].into()))).await;
    Handset::signed_in(&world, "s").await.swipe(&world, 30).await;
    assert_eq!(world.check("s").await.evidence_windows, 0);
}
