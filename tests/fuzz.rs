//! Keeps the fuzz targets working, and writes their seeds to `$FUZZ_SEEDS` for `.ci/fuzz`.

#[path = "../fuzz/src/lib.rs"]
pub mod targets;

use std::{env, fs, path::Path};

use stillyou::demo::phone::{Activity, Person, SimulatedPhone};
use stillyou_engine::modality::Modality;
use stillyou_proto::v1::Batch;

use self::targets::{batch, profile};

/// Runs a target on each seed, and returns the sum of what it counted.
fn sow(target: &str, run: fn(&[u8]) -> usize, seeds: impl IntoIterator<Item = Vec<u8>>) -> usize {
    let folder = env::var_os("FUZZ_SEEDS").map(|folder| Path::new(&folder).join(target));
    let sow = |(number, seed): (usize, Vec<u8>)| {
        if let Some(folder) = &folder {
            fs::create_dir_all(folder).unwrap();
            fs::write(folder.join(format!("seed-{number}")), &seed).unwrap();
        }
        run(&seed)
    };
    seeds.into_iter().enumerate().map(sow).sum()
}

#[test]
fn the_batch_targets_seeds_reach_the_scorer() {
    use Activity::*;
    let scripts = [(Swiping, 2), (Swiping, 14), (Walking, 8), (Typing, 6), (Tapping, 8), (Resting, 3)];
    let seeds = scripts.map(|(activity, seconds)| {
        let mut phone = SimulatedPhone::new(Person::owner());
        let second = |sequence| {
            let mut events = phone.second(activity);
            // A fuzzer gets further on a small seed.
            events.motion.retain(|_| seconds < 10);
            let (events, clock_us) = (Some(events), phone.clock_us());
            Batch { sequence, boot_id: vec![1], events, clock_us, ..Batch::default() }
        };
        let batches: Vec<_> = (1..=seconds).map(second).collect();
        batch::seed(&phone.describe(), &batches)
    });
    assert!(sow("batch", batch::run, seeds) > 0);
}

#[test]
fn the_profile_targets_seeds_reach_the_scorer() {
    assert!(sow("profile", profile::run, Modality::ALL.map(profile::seed)) > 0);
}

#[test]
fn a_stored_number_that_is_not_finite_gives_no_evidence_and_spoils_nothing() {
    const FLOAT: u8 = 0xca;
    let seed = profile::seed(Modality::Typing);
    let places = (0..seed.len() - 4).filter(|place| seed[*place] == FLOAT);
    let scored = places.flat_map(|place| {
        [f32::NAN, f32::NEG_INFINITY, f32::MAX].map(|value| {
            let mut damaged = seed.clone();
            damaged[place + 1..][..4].copy_from_slice(&value.to_be_bytes());
            profile::run(&damaged)
        })
    });
    assert!(scored.min() < Some(profile::run(&seed)));
}
