//! What the buffer promises, whatever the app records.

use proptest::{prelude::*, test_runner::RngSeed};
use stillyou_proto::{
    rows::{self, Sensed},
    v1::{Events, KeyKind, Sensor, TouchAction},
};

use super::*;
use crate::{Key, Touch, draft};

fn outbox(byte_limit: usize) -> Outbox {
    let id = "x".repeat(limits::TEXT_BYTES);
    let session =
        AttachResponse { user_id: id.clone(), session_id: id, next_sequence: 5, ..Default::default() };
    Outbox::new(session, byte_limit)
}

fn seal_one_reading(outbox: &mut Outbox) {
    let reading = Event { time_us: 1, sensed: Sensed::Motion(Sensor::Gyroscope, [0.5; 3]) };
    assert!(!outbox.record(Some(reading)));
    outbox.seal(2);
}

fn any_event() -> impl Strategy<Value = Event> {
    let value = || prop_oneof![9 => -2e3f32..2e3, 1 => proptest::num::f32::ANY, 1 => Just(f32::NAN)];
    let time = || prop_oneof![9 => 0..1000i64, 1 => any::<i64>()];
    let touch = (any::<u32>(), 0..5, prop::option::of([value(), value()]), value()).prop_map(
        |(pointer, action, position_px, pressure)| {
            let action = TouchAction::try_from(action).unwrap();
            Sensed::Touch(Touch { pointer, action, position_px, pressure: Some(pressure), size: None })
        },
    );
    let key = (any::<Option<u32>>(), 0..4, value()).prop_map(|(dwell_us, kind, pressure)| {
        Sensed::Key(Key {
            dwell_us,
            kind: KeyKind::try_from(kind).ok(),
            pressure: Some(pressure),
            size: None,
        })
    });
    let motion = (0..5, [value(), value(), value()])
        .prop_map(|(sensor, xyz)| Sensed::Motion(Sensor::try_from(sensor).unwrap(), xyz));
    (time(), prop_oneof![touch, key, motion]).prop_map(|(time_us, sensed)| Event { time_us, sensed })
}

/// Checks the rules of `events.proto`, and returns how many events there are.
fn count_if_valid(events: &Events) -> usize {
    let table = |times: &[i64], columns: &[&Vec<f32>]| {
        assert!(times.is_sorted() && times.iter().all(|&time| time >= 0));
        for column in columns {
            assert_eq!(column.len(), times.len());
            assert!(column.iter().all(|value| value.is_finite() && value.abs() <= limits::MAGNITUDE));
        }
        times.len()
    };
    let touches = events.touches.iter().map(|touches| {
        assert!(!touches.action.contains(&0) && touches.size.is_empty());
        let pressure = if touches.pressure.is_empty() { &touches.x_px } else { &touches.pressure };
        table(&touches.time_us, &[&touches.x_px, &touches.y_px, pressure])
    });
    let unplaced = |times: &[i64], pressure: &Vec<f32>| table(times, &[pressure][..pressure.len().min(1)]);
    let keypad = events.keypad.iter().map(|touches| {
        assert!(!touches.action.contains(&0) && touches.x_px.is_empty() && touches.y_px.is_empty());
        unplaced(&touches.time_us, &touches.pressure)
    });
    let keys = events.keys.iter().map(|keys| {
        let whole = |length| length == 0 || length == keys.time_us.len();
        assert!(!keys.kind.contains(&0) && whole(keys.kind.len()) && whole(keys.dwell_us.len()));
        unplaced(&keys.time_us, &keys.pressure)
    });
    assert!(events.motion.is_sorted_by(|a, b| a.sensor < b.sensor));
    assert!(events.motion.iter().all(|motion| motion.sensor != 0));
    let readings =
        events.motion.iter().map(|motion| table(&motion.time_us, &[&motion.x, &motion.y, &motion.z]));
    touches.chain(keypad).chain(keys).chain(readings).sum()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_event_ends_in_a_valid_batch_or_is_counted(events in prop::collection::vec(any_event(), 0..40)) {
        let mut outbox = outbox(1 << 20);
        for &event in &events {
            prop_assert!(!outbox.record(Some(event)));
        }
        outbox.seal(1000);
        let batch = outbox.unsigned().map(|(_, payload)| Batch::decode(&*payload).unwrap());
        let packed = batch.and_then(|batch| batch.events).unwrap_or_default();
        let discarded = outbox.counters().events_discarded as usize;
        prop_assert_eq!(count_if_valid(&packed) + discarded, events.len());
        prop_assert_eq!(rows::pack(&Vec::from_iter(draft::rows(&packed).into_iter().flatten())), packed);
    }
}

#[test]
fn the_fullest_batch_is_within_the_limits() {
    let mut outbox = outbox(0);
    let time_us = limits::COUNTER.cast_signed();
    let (action, pressure, size) = (TouchAction::Move, Some(1.0), Some(1.0));
    let touch = Touch { pointer: u32::MAX, action, position_px: Some([1.0; 2]), pressure, size };
    let recorded = (1..).find(|_| outbox.record(Some(Event { time_us, sensed: Sensed::Touch(touch) })));
    assert_eq!(recorded, Some(limits::BATCH_EVENTS));
    outbox.seal(i64::MAX);
    assert!(outbox.unsigned().unwrap().1.len() <= limits::PAYLOAD_BYTES);
}

#[test]
fn a_secret_field_marks_each_batch_with_its_events_and_withholds_their_kinds() {
    let mut outbox = outbox(1 << 20);
    let mut send = |change: fn(&mut Draft), time_us| {
        change(&mut outbox.draft);
        let key = Key { kind: Some(KeyKind::Backspace), ..Key::default() };
        assert!(!outbox.record(Some(Event { time_us, sensed: Sensed::Key(key) })));
        let events = outbox.draft.take().unwrap();
        (events.secret, events.keys.unwrap().kind.len())
    };
    assert_eq!(send(|_| {}, 10), (false, 1));
    assert_eq!(send(Draft::begin_secret, 20), (true, 0));
    assert_eq!(send(|_| {}, 30), (true, 0));
    assert_eq!(send(|draft| draft.end_secret(50), 40), (true, 0), "it was delivered late");
    assert_eq!(send(|_| {}, 60), (false, 1));
}

#[test]
fn no_events_make_no_batch() {
    let mut outbox = outbox(1 << 20);
    outbox.seal(1);
    assert_eq!(outbox.waiting(), 5..5);
}

#[test]
fn a_full_buffer_drops_its_oldest_batches_and_counts_them() {
    let mut outbox = outbox(2000);
    (0..10).for_each(|_| seal_one_reading(&mut outbox));
    assert_eq!(outbox.waiting(), 12..15);
    assert_eq!(outbox.counters().batches_dropped, 7);

    // The first of them was in flight, and arrived after all.
    outbox.acknowledged(5);
    assert_eq!(outbox.waiting(), 12..15);
    assert_eq!(outbox.counters().batches_dropped, 6);
}

#[test]
fn a_batch_keeps_its_bytes_until_it_is_answered() {
    let mut outbox = outbox(1 << 20);
    seal_one_reading(&mut outbox);
    assert_eq!(outbox.ready(0), None);
    outbox.signed(5, vec![1]);
    let first = outbox.ready(0);
    seal_one_reading(&mut outbox);
    assert!(first.is_some() && outbox.ready(0) == first);
    assert_eq!(outbox.unsigned().unwrap().0, 6);

    outbox.refused(5);
    assert_eq!(outbox.waiting(), 6..7);
}
