//! A stored profile and a checkpoint, as MessagePack, which a session is then scored against.

use std::ops::RangeInclusive;

use stillyou_engine::{
    modality::Modality,
    scoring::{Embedding, Profile},
    window::Window,
};
use stillyou_proto::v1::{Batch, Events, Phone};

use super::monitor::{BUNDLE, Monitor, embed};

/// Returns how many windows gave evidence.
pub fn run(bytes: &[u8]) -> usize {
    let Ok(stored) = rmp_serde::from_slice(bytes) else { return 0 };
    let mut monitor = Monitor::new();
    (monitor.profile, monitor.tracker) = stored;
    let scored = behave(&mut monitor, &Modality::ALL, 1..=3);
    monitor.assert_storable();
    scored
}

/// What a few windows of `modality` leave in the database.
pub fn seed(modality: Modality) -> Vec<u8> {
    let mut monitor = Monitor::new();
    let samples = (1..=2).map(|second| (modality, embedding(modality, second))).collect();
    monitor.profile = Profile::build(&BUNDLE, &[samples]);
    behave(&mut monitor, &[modality], 1..=3);
    rmp_serde::to_vec_named(&(monitor.profile, monitor.tracker)).unwrap()
}

fn behave(monitor: &mut Monitor, modalities: &[Modality], seconds: RangeInclusive<u8>) -> usize {
    let take = |second: u8| {
        let end_us = i64::from(second) * 1_000_000;
        let window = |&modality| {
            let window = Window { modality, start_us: 0, end_us, pause_us: None, events: Events::default() };
            (window, embedding(modality, second))
        };
        let batch = Batch { sequence: second.into(), boot_id: vec![1], clock_us: end_us, ..Batch::default() };
        monitor.take(&batch, modalities.iter().map(window).collect())
    };
    seconds.map(take).sum()
}

fn embedding(modality: Modality, second: u8) -> Embedding {
    embed(modality, &Phone::default(), &[9.0, 0.3, second.into(), -0.5, 0.1])
}
