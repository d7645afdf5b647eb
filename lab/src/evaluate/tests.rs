//! The measures on made-up scores, and the command on a tiny simulated set. It backs no accuracy claim.

use std::path::Path;

use proptest::{prelude::*, test_runner::RngSeed};
use stillyou_engine::{bundle, modality::Modality};

use super::{
    protocol::Protocol,
    scores::{Score, Scores},
    *,
};
use crate::{
    recordings::Split,
    replay::{replay, tests::write_simulated_set},
    trials::Outcome,
};

fn scores(owners: &[Option<f32>], impostors: &[Option<f32>]) -> Scores {
    let of = |holder| move |&value| Score { owner: 0, holder, value };
    Scores::new(owners.iter().map(of(0)).chain(impostors.iter().map(of(1))).collect()).unwrap()
}

fn arguments(set: &Path) -> Arguments {
    let setup = Setup { bundle: None, split: Split::Dev, splices: 2, seed: 0 };
    Arguments { sets: vec![set.into()], setup, rates_only: false, json: true, report: None }
}

fn rewrite(set: &Path, edit: impl Fn(String) -> String) {
    for table in ["sessions.csv", "touch.csv"].map(|name| set.join(name)) {
        fs::write(&table, edit(fs::read_to_string(&table).unwrap())).unwrap();
    }
}

#[test]
fn an_unscored_trial_is_an_error_whoever_held_the_phone() {
    let (high, low) = (Some(5.0), Some(-5.0));
    assert_eq!(scores(&[high; 4], &[low; 4]).equal_error().0, 0.0);
    for flawed in [scores(&[high, high, high, None], &[low; 4]), scores(&[high; 4], &[low, low, low, None])] {
        assert_eq!((flawed.equal_error().0, flawed.unscored()), (0.25, 0.25));
        assert_eq!(flawed.scored().unwrap().equal_error().0, 0.0);
    }
}

#[test]
fn cllr_is_one_bit_for_saying_nothing_and_grows_with_misplaced_confidence() {
    let cllr = |owner: f32| scores(&[Some(owner)], &[Some(-owner)]).cllr();
    assert!((cllr(0.0) - 1.0).abs() < 1e-9);
    assert!((cllr(3.0_f32.ln()) - (4.0_f64 / 3.0).log2()).abs() < 1e-6);
    assert!(cllr(-1000.0) > 1000.0 && cllr(-1000.0).is_finite());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn rates_are_the_best_that_any_one_threshold_gives(
        owners in prop::collection::vec(prop::option::weighted(0.9, -5..9_i8), 1..40),
        impostors in prop::collection::vec(prop::option::weighted(0.9, -9..5_i8), 1..40),
    ) {
        let share = |values: &[Option<i8>], wrong: &dyn Fn(i8) -> bool| {
            values.iter().filter(|value| value.is_none_or(wrong)).count() as f64 / values.len() as f64
        };
        let errors = (-10..10).map(|at| (share(&impostors, &|v| v > at), share(&owners, &|v| v <= at)));
        let floats = |values: &[Option<i8>]| values.iter().map(|value| value.map(f32::from)).collect::<Vec<_>>();
        let scores = scores(&floats(&owners), &floats(&impostors));
        prop_assert_eq!(scores.equal_error().0, errors.clone().map(|(a, r)| a.max(r)).fold(1.0, f64::min));
        let within = errors.filter(|(accepted, _)| *accepted <= 0.2).map(|(_, rejected)| rejected);
        prop_assert_eq!(scores.false_rejects_at(0.2), within.fold(1.0, f64::min));
    }
}

#[test]
fn every_run_of_ten_swipes_is_a_trial_and_takeover_waits_for_thirty() {
    let set = tempfile::tempdir().unwrap();
    write_simulated_set(set.path());
    let later = recordings::read(set.path(), Split::Dev).unwrap().into_iter().filter(|r| r.session == 2);
    let runs: usize =
        later.map(|r| r.windows().iter().filter(|w| w.modality == Modality::Swipe).count() / 10).sum();

    let evaluation = evaluate(&arguments(set.path())).unwrap();
    let swipes: Vec<_> = evaluation.rates.iter().filter(|rate| rate.modality == "swipe").collect();
    let counts: Vec<_> =
        swipes.iter().map(|rate| (rate.protocol, rate.owner_trials, rate.scores.of(false).count())).collect();
    assert_eq!(counts, [(Protocol::Return, runs, runs), (Protocol::Takeover, runs - 2 * 3, runs)]);
    assert!(swipes.iter().all(|rate| rate.eer < 0.1), "the simulated people are unlike");

    let row = serde_json::to_value(&evaluation).unwrap()["rates"][0].take();
    assert_eq!(row["set"], recordings::set_name(set.path()).unwrap());
    assert!(
        row["modality"] == "swipe"
            && row["units"] == 10
            && row["protocol"] == "return"
            && row["eer"].is_f64()
    );
}

#[test]
fn nobody_is_an_impostor_on_another_phone_model_or_tried_after_training_the_encoders() {
    let set = tempfile::tempdir().unwrap();
    write_simulated_set(set.path());
    rewrite(set.path(), |text| {
        text.replace("-2,1,dev,Simulated", "-2,1,dev,Other").replace("-2,2,dev,Simulated", "-2,2,dev,Other")
    });
    let evaluation = evaluate(&arguments(set.path())).unwrap();
    assert!(evaluation.rates.is_empty());
    assert_eq!((evaluation.sessions[0].takeovers, evaluation.short_sessions[0].strangers_caught), (0, None));

    rewrite(set.path(), |text| text.replace(",dev,", ",train,"));
    let mut train = arguments(set.path());
    train.setup.split = Split::Train;
    assert_eq!(evaluate(&train).unwrap().sessions[0].people, 2);
}

#[test]
fn the_report_has_every_chart_and_escapes_names_from_files() {
    let set = tempfile::Builder::new().prefix("<script>").tempdir().unwrap();
    write_simulated_set(set.path());
    rewrite(set.path(), |text| text.replace("simulated-1", "<img src=x>"));
    let evaluation = evaluate(&Arguments { report: Some("unused".into()), ..arguments(set.path()) }).unwrap();
    let page = report::page(&evaluation).unwrap();
    assert!(page.contains("&lt;script&gt;") && page.contains("&lt;img src=x&gt;"));
    assert!(!page.contains("<script") && !page.contains("<img"));
    for axis in [
        "Impostors accepted",
        "Share of trials",
        "Seconds since the phone",
        "Median seconds to catch\n</text>",
    ] {
        assert!(page.contains(axis), "no chart has {axis}");
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn the_engine_alone_and_the_real_server_agree_on_every_trial() {
    let (set, folder) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    write_simulated_set(set.path());
    // A bundle with a stricter threshold catches sooner, so both must have used it to agree.
    let shipped = stillyou::bundle::shipped().unwrap();
    let fits =
        Modality::ALL.into_iter().filter_map(|modality| Some((modality, shipped.fit(modality)?.clone())));
    let thresholds = bundle::Thresholds { standard: 0.9, high: 0.9, ..shipped.thresholds() };
    let fitted = bundle::Fitted {
        thresholds,
        modalities: fits.collect(),
        ..stillyou::bundle::shipped().unwrap().fitted().clone()
    };
    for (name, bytes) in bundle::Bundle::pack(&rehearsal::encoders(&shipped), &fitted).unwrap() {
        fs::write(folder.path().join(name), bytes).unwrap();
    }
    let mut strict = arguments(set.path());
    strict.setup.bundle = Some(folder.path().into());

    let sorted = |outcomes: &[Outcome]| {
        let mut outcomes = outcomes.to_vec();
        outcomes.sort_by_key(|o| (o.person, o.kind as u8, o.splice_us, o.caught_after_us));
        outcomes
    };
    let direct = |arguments| sorted(&evaluate(arguments).unwrap().sessions[0].outcomes);
    let (usual, stricter) = (arguments(set.path()), direct(&strict));
    assert!(stricter.iter().any(Outcome::is_over));
    assert_ne!(stricter, direct(&usual));
    assert_eq!(stricter, sorted(&replay(set.path(), &strict.setup).await.unwrap().outcomes));
}
