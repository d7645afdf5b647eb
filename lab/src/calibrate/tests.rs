//! Calibration of a tiny simulated set, through the real encoders. It backs no accuracy claim.

use stillyou::demo::phone::{Activity, Person, SimulatedPhone};
use stillyou_engine::{scoring::Basis, window::Windower};
use tempfile::TempDir;

use super::*;
use crate::replay::tests::write_simulated_set;

/// Calibrates on two simulated people of `split`, and gives the folder of the bundle.
fn calibrate(split: &str, folds: Option<&Path>) -> Result<TempDir> {
    let (set, out) = (tempfile::tempdir()?, tempfile::tempdir()?);
    write_simulated_set(set.path());
    let listing = set.path().join("sessions.csv");
    fs::write(&listing, fs::read_to_string(&listing)?.replace(",dev,", &format!(",{split},")))?;
    run(&Arguments {
        sets: vec![set.path().into()],
        out: out.path().into(),
        encoders: None,
        false_challenges_per_hour: 2.0,
        folds: folds.map(Into::into),
        seed: 0,
    })?;
    Ok(out)
}

#[test]
fn a_calibrated_bundle_loads_repeats_and_keeps_the_built_in_fit_where_it_had_no_data() {
    let bundle = || stillyou::bundle::from_folder(calibrate("train", None).unwrap().path()).unwrap();
    let (first, second) = (bundle(), bundle());
    assert_eq!(first.revision(), second.revision());
    let swipe = first.fit(Modality::Swipe).unwrap();
    assert!(swipe.weight > 0.0);
    assert!(swipe.calibration[&Basis::Profile][1] > 0.0, "likeness must speak for the owner");
    assert_eq!(first.fit(Modality::Gait), stillyou::bundle::shipped().unwrap().fit(Modality::Gait));
    assert!(first.encoder(Modality::Tap).is_some() && first.fit(Modality::Tap).is_none());
    assert!(first.thresholds().high > first.thresholds().standard);
}

#[test]
fn nothing_is_fitted_on_dev_people() {
    assert!(calibrate("dev", None).unwrap_err().to_string().contains("no train people"));
}

#[test]
fn folds_must_all_have_encoders_and_enough_people() {
    let folds = tempfile::tempdir().unwrap();
    let refusal = || calibrate("train", Some(folds.path())).unwrap_err().to_string();
    assert!(refusal().contains("0 has no encoder"));
    for fold in 0..recordings::FOLDS {
        let folder = folds.path().join(fold.to_string());
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("swipe.onnx"), include_bytes!("../../../models/swipe.onnx")).unwrap();
    }
    // The two people fall into different folds, whose scores cannot be compared.
    assert!(refusal().contains("nothing could be calibrated"));
}

#[test]
fn the_shipped_swipe_encoder_is_blind_to_a_phones_scale_of_pressure_and_size() {
    stillyou::local::onnx_runtime::load().unwrap();
    let mut networks = Networks::load(&rehearsal::encoders(&stillyou::bundle::shipped().unwrap())).unwrap();
    let mut similarities = |scale: f32| {
        let (mut phone, mut windower) = (SimulatedPhone::with_seed(Person::owner(), 1), Windower::default());
        let (screen, mut windows) = (phone.describe(), Vec::new());
        for _ in 0..20 {
            let mut events = phone.second(Activity::Swiping);
            let readings = events.touches.iter_mut().flat_map(|t| t.pressure.iter_mut().chain(&mut t.size));
            readings.for_each(|reading| *reading *= scale);
            windows.extend(windower.extend(&events, &screen));
        }
        let encoded = networks.encode(windows, &screen).unwrap();
        let products =
            encoded.array_windows().map(|[(_, a), (_, b)]| a.iter().zip(b).map(|(a, b)| a * b).sum());
        products.collect::<Vec<f32>>()
    };
    let (plain, scaled) = (similarities(1.0), similarities(37.0));
    assert!(plain.len() > 5);
    assert!(plain.iter().zip(scaled).all(|(plain, scaled)| (plain - scaled).abs() < 1e-3));
}
