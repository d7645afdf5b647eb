use std::{collections::BTreeMap, io};

use proptest::prelude::*;
use stillyou_proto::v1::Phone;

use super::{
    Background, Bundle, BundleError, Encoder, FITTED, Fit, Fitted, Fusion, INPUTS, MANIFEST, Thresholds,
};
use crate::{
    modality::{Input, Modality},
    scoring::{Basis, UserModel},
};

/// The length of a test embedding, as in the shipped swipe encoder.
pub(crate) const WIDTH: usize = 128;

/// A similarity of 0.3 to a well-supported reference is neutral.
fn fitted() -> Fitted {
    let calibration =
        Basis::ALL.map(|basis| (basis, [vec![-6.0, 20.0], vec![0.0; basis.width() - 2]].concat()));
    let fit = |contexts: u8, run, width| Fit {
        contexts,
        run,
        sharpness: 20.0,
        by_distance: false,
        whitening: None,
        user_model: UserModel::Styles,
        coherence: Some(0.6),
        weight: 0.1,
        calibration: calibration.clone().into(),
        unlisted_calibration: BTreeMap::new(),
        background: Background {
            anywhere: vec![vec![0.0; width]; contexts.max(1).into()],
            ..Background::default()
        },
    };
    Fitted {
        false_challenges_per_hour: 1.0,
        fusion: Fusion::Sum,
        trust_rule: super::TrustRule::Sum,
        thresholds: Thresholds { low: 0.25, standard: 0.5, high: 0.9 },
        modalities: [(Modality::Swipe, fit(4, 16, WIDTH)), (Modality::Gait, fit(0, 4, WIDTH / 2))].into(),
    }
}

fn files(change: impl FnOnce(&mut Fit)) -> BTreeMap<String, Vec<u8>> {
    let mut fitted = fitted();
    change(fitted.modalities.get_mut(&Modality::Swipe).unwrap());
    Bundle::pack(&encoders(), &fitted).unwrap()
}

fn encoders() -> BTreeMap<Modality, Encoder> {
    Modality::ALL.map(|modality| (modality, Encoder::new(modality, vec![1, 2, 3]))).into()
}

fn load(files: &BTreeMap<String, Vec<u8>>) -> Result<Bundle, BundleError> {
    Bundle::load(|name| files.get(name).cloned().ok_or(io::ErrorKind::NotFound.into()))
}

/// A bundle for tests of scoring, after a change to its swipe figures. Its encoders cannot be run.
pub(crate) fn bundle(change: impl FnOnce(&mut Fit)) -> Bundle {
    load(&files(change)).unwrap()
}

/// The same bundle, under another fusion rule.
pub(crate) fn fused_by(fusion: Fusion) -> Bundle {
    load(&Bundle::pack(&encoders(), &Fitted { fusion, ..fitted() }).unwrap()).unwrap()
}

#[test]
fn an_encoder_keeps_its_input_and_one_of_another_modality_is_refused() {
    let taking = |modality| {
        let mut encoders = encoders();
        encoders.get_mut(&modality).unwrap().input = Input::Path;
        load(&Bundle::pack(&encoders, &fitted()).unwrap())
    };
    let bundle = taking(Modality::Swipe).unwrap();
    let encoder = bundle.encoder(Modality::Swipe).unwrap();
    assert_eq!((encoder.input, encoder.input_shape.as_slice()), (Input::Path, &[16, 8][..]));
    assert!(taking(Modality::Gait).unwrap_err().to_string().starts_with("inputs.json: gait has no such"));
}

#[test]
fn standard_inputs_and_the_default_fusion_are_not_written() {
    let files = files(|_| {});
    assert!(!files.contains_key(INPUTS) && !String::from_utf8_lossy(&files[FITTED]).contains("fusion"));
}

#[test]
fn a_changed_or_missing_file_is_refused_by_name() {
    for name in [FITTED, "swipe.onnx", "gait.onnx"] {
        let mut files = files(|_| {});
        files.get_mut(name).unwrap().push(b' ');
        assert!(load(&files).unwrap_err().to_string().starts_with(&format!("{name}: does not match")));
        files.remove(name);
        assert!(load(&files).unwrap_err().to_string().starts_with(name));
    }
}

#[test]
fn a_bundle_of_another_format_is_refused() {
    let mut files = files(|_| {});
    files.insert(MANIFEST.to_owned(), br#"{"format": 2, "sha256": {}}"#.to_vec());
    assert!(load(&files).unwrap_err().to_string().contains("has format 2"));
}

#[test]
fn figures_that_cannot_work_are_refused() {
    let refusal = |change: fn(&mut Fit)| load(&files(change)).unwrap_err().to_string();
    assert!(refusal(|fit| fit.run = 0).contains("swipe: run"));
    assert!(refusal(|fit| fit.weight = -1.0).contains("swipe: weight"));
    assert!(refusal(|fit| fit.sharpness = 0.0).contains("swipe: sharpness"));
    assert!(refusal(|fit| fit.contexts = 5).contains("one mean per context"));
    assert!(refusal(|fit| fit.calibration.values_mut().for_each(Vec::clear)).contains("per cue"));
    let misfit = |fit: &mut Fit| fit.user_model = UserModel::SimpleLogistic { others: vec![vec![0.0]] };
    assert!(refusal(misfit).contains("swipe: user_model"));
}

#[test]
fn the_revision_follows_the_content() {
    assert_eq!(bundle(|_| {}).revision(), bundle(|_| {}).revision());
    assert_ne!(bundle(|_| {}).revision(), bundle(|fit| fit.weight = 0.11).revision());
}

fn stored(bundle: &Bundle, phone: &Phone, output: &[f32]) -> (u8, Vec<f32>, bool) {
    rmp_serde::from_slice(&rmp_serde::to_vec(&bundle.embedding(Modality::Swipe, phone, output)).unwrap())
        .unwrap()
}

#[test]
fn a_listed_phone_has_its_own_background_and_any_other_the_default() {
    let listed = Phone { model: "Listed".into(), ..Phone::default() };
    let bundle = bundle(|fit| {
        let centres =
            |second_context: [f32; 2]| vec![vec![0.0; 2], second_context.into(), vec![0.0; 2], vec![0.0; 2]];
        let phones = [(Background::key(&listed), centres([1.0, 0.0]))].into();
        fit.background = Background { anywhere: centres([0.0, 1.0]), phones };
    });
    let output = [0.0, 1.0, 0.0, -1.0, 1.0, 1.0];
    assert_eq!(stored(&bundle, &listed, &output), (1, vec![0.0, 1.0], false));
    assert_eq!(stored(&bundle, &Phone::default(), &output), (1, vec![1.0, 0.0], true));
}

#[test]
fn whitening_leaves_out_what_was_not_measured_or_is_bound_to_an_unlisted_phone() {
    let whitening =
        super::Whitening { portable: 2, fleeting: 0, axes: vec![vec![2.0], vec![], vec![1.0, 0.0, 1.0]] };
    let whiten =
        |values: [f32; 3], listed| whitening.apply(&whitening.departures(&values, &[1.0; 3], listed));
    assert_eq!(whiten([2.0, 7.0, 4.0], true), (vec![2.0, 4.0], 1.0));
    assert_eq!(whiten([2.0, 7.0, 0.0], true), (vec![2.0, 0.0], 0.5));
    assert_eq!(whiten([2.0, 7.0, 4.0], false), (vec![2.0, 0.0], 0.5));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn an_embedding_is_finite_whatever_the_encoder_gives(output in prop::collection::vec(prop::num::f32::ANY, 0..12)) {
        static BUNDLE: std::sync::LazyLock<Bundle> = std::sync::LazyLock::new(|| bundle(|_| {}));
        prop_assert!(stored(&BUNDLE, &Phone::default(), &output).1.iter().all(|value| value.is_finite()));
    }
}
