//! Seeded properties of the whole way from events to trust, with every modality at once.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use stillyou::{
    demo::phone::{Activity::*, Person, SimulatedPhone},
    inference::Network,
    local::onnx_runtime,
};
use stillyou_engine::{modality::Modality, window::Windower};
use stillyou_proto::{
    limits,
    rows::{self, Event, Sensed},
    v1::{Batch, Phone},
};

use crate::fuzz::targets::{batch, monitor::BUNDLE};

/// A minute in which somebody does one thing after another, oldest event first.
fn minute(rng: &mut StdRng) -> (Phone, Vec<Event>) {
    let mut phone = SimulatedPhone::new(Person::new(rng.random()));
    let mut all = Vec::new();
    for _ in 0..4 {
        let activity = [Swiping, Walking, SwipingWhileWalking, Typing, Tapping, Resting].choose(rng).unwrap();
        for _ in 0..15 {
            let events = phone.second(*activity);
            all.extend(rows::touches(&events).chain(rows::keys(&events)).chain(rows::readings(&events)));
        }
    }
    let mut all: Vec<_> = all.into_iter().flatten().collect();
    all.sort_by_key(|event| event.time_us);
    (phone.describe(), all)
}

#[test]
fn any_split_of_the_same_events_gives_the_same_windows() {
    let mut seen = BTreeSet::new();
    for seed in 0..24 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (phone, events) = minute(rng);
        let mut cut = |chance: f64| {
            let mut windower = Windower::default();
            let batches = events.chunk_by(|_, _| !rng.random_bool(chance));
            let mut windows: Vec<_> =
                batches.flat_map(|batch| windower.extend(&rows::pack(batch), &phone)).collect();
            windows.sort_by_key(|window| (window.modality, window.end_us));
            windows
        };
        let whole = cut(0.0);
        for chance in [0.001, 0.01, 0.3] {
            assert!(cut(chance) == whole, "seed {seed}, with a split after {chance} of the events");
        }
        seen.extend(whole.iter().map(|window| window.modality));
    }
    assert!(seen.len() >= 5, "only {seen:?} were cut");
}

/// Replaces a share of the values by the most awkward ones that a batch may hold.
fn distort(events: &mut [Event], share: f64, rng: &mut StdRng) {
    let awkward = [0.0, -0.0, 1e-45, f32::MIN_POSITIVE, 1e-20, 1.0, limits::MAGNITUDE, -limits::MAGNITUDE];
    let stuck = awkward.choose(rng).copied().filter(|_| rng.random());
    for event in events {
        let values: Vec<&mut f32> = match &mut event.sensed {
            Sensed::Touch(touch) => {
                let position = touch.position_px.iter_mut().flatten();
                position.chain(&mut touch.pressure).chain(&mut touch.size).collect()
            }
            Sensed::Key(key) => key.pressure.iter_mut().chain(&mut key.size).collect(),
            Sensed::Motion(_, xyz) => xyz.iter_mut().collect(),
        };
        for value in values {
            if rng.random_bool(share) {
                *value = stuck.unwrap_or_else(|| *awkward.choose(rng).unwrap());
            }
        }
    }
}

/// The fuzz target's assertions, with the real encoders in place of its stand-in.
#[test]
fn no_valid_input_gives_nan_or_raises_trust_without_evidence() {
    onnx_runtime::load().unwrap();
    let network = |modality| Some((modality, Network::load(BUNDLE.encoder(modality)?).unwrap()));
    let mut networks: BTreeMap<_, _> = Modality::ALL.into_iter().filter_map(network).collect();
    let mut scored = 0;
    for seed in 0..48 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let (phone, mut events) = minute(rng);
        let phone = Phone { dpi: *[0.0, 20.0, 420.0, 5000.0].choose(rng).unwrap(), ..phone };
        let from = rng.random_range(0..events.len());
        distort(&mut events[from..], *[0.001, 0.02, 0.3, 1.0].choose(rng).unwrap(), rng);
        // Some phones stamp a whole burst of events with one time.
        let tick_us = [1, 1, 16_000, 250_000].choose(rng).unwrap();
        events.iter_mut().for_each(|event| event.time_us -= event.time_us % tick_us);

        let seconds = events.chunk_by(|a, b| a.time_us / 1_000_000 == b.time_us / 1_000_000);
        let batches = (1..).zip(seconds).map(|(sequence, events)| Batch {
            sequence,
            boot_id: vec![1],
            clock_us: events[events.len() - 1].time_us,
            events: Some(rows::pack(events)),
            ..Batch::default()
        });
        scored += batch::score(&phone, batches, |modality, input| {
            let output = networks.get_mut(&modality).map(|network| network.run(input).unwrap().remove(0));
            BUNDLE.embedding(modality, &phone, &output.unwrap_or_default())
        });
    }
    assert!(scored > 200, "only {scored} windows were scored");
}
