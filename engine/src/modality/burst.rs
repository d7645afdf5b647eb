//! Burst: five seconds of keys or taps, with the phone's motion throughout.
//!
//! It is the window of the `typing-logistic` method, and is cut only for a bundle that has its encoder.

use std::collections::BTreeMap;

use stillyou_proto::{
    rows::{self, Sensed},
    v1::{Events, KeyKind, Sensor},
};

use super::{
    Modality,
    presses::Press,
    statistics::{self, PER_SENSOR},
    tap,
    track::Track,
    typing,
};
use crate::window::Window;

/// The statistics of the accelerometer (or else of gravity) and of the gyroscope. Then the number of
/// presses and of deletions, the variance of the seconds between each of those, and the share of deletions.
pub const INPUT_SHAPE: &[usize] = &[2 * PER_SENSOR + 5];

/// How long a burst lasts, from its first press.
const SECONDS: usize = 5;
const LENGTH_US: i64 = SECONDS as i64 * 1_000_000;
/// A longer pause abandons a burst.
const LONGEST_PAUSE_US: i64 = 2_000_000;
/// How far a press may be delivered behind the motion readings.
const SKEW_US: i64 = 1_500_000;
/// Readings are kept at 50 Hz.
const SLOT_US: i64 = 20_000;
/// Nobody presses more often in one burst.
const MOST_PRESSES: usize = 100;

/// Keeps recent motion, and the presses of the unfinished burst.
#[derive(Default)]
pub struct Cutter {
    tracks: BTreeMap<Sensor, Track<SLOT_US>>,
    presses: Vec<Press>,
}

impl Cutter {
    /// Takes the next events and the presses that they complete. Returns the finished windows.
    pub fn extend(&mut self, events: &Events, mut presses: Vec<Press>) -> Vec<Window> {
        for motion in events.motion.iter().filter(|motion| motion.sensor() != Sensor::Magnetometer) {
            self.tracks.entry(motion.sensor()).or_default().extend(motion);
        }
        presses.sort_by_key(|press| press.start_us);
        let mut windows = Vec::new();
        for press in presses {
            if self.end_us().is_some_and(|end_us| press.start_us >= end_us) {
                windows.extend(self.cut());
            } else if self.is_paused_at(press.start_us) {
                self.presses.clear();
            }
            if self.presses.len() < MOST_PRESSES {
                self.presses.push(press);
            }
        }
        let is_over =
            |end_us: i64| self.tracks.values().any(|track| track.has_reached(end_us.saturating_add(SKEW_US)));
        if self.end_us().is_some_and(is_over) {
            windows.extend(self.cut());
        }
        self.tracks.values_mut().for_each(|track| track.keep_last(LENGTH_US + SKEW_US));
        windows
    }

    fn end_us(&self) -> Option<i64> {
        Some(self.presses.first()?.start_us.saturating_add(LENGTH_US))
    }

    fn is_paused_at(&self, time_us: i64) -> bool {
        self.presses.last().is_some_and(|last| time_us.saturating_sub(last.start_us) > LONGEST_PAUSE_US)
    }

    fn cut(&mut self) -> Option<Window> {
        let (start_us, end_us) = (self.presses.first()?.start_us, self.end_us()?);
        let abandoned = self.is_paused_at(end_us);
        let mut pressed: Vec<_> = self.presses.drain(..).flat_map(|press| press.events).collect();
        if abandoned {
            return None;
        }
        pressed.sort_by_key(|event| event.time_us);
        let during = |sensor| {
            Some(self.tracks.get(&sensor)?.during(sensor, start_us..end_us))
                .filter(|it| !it.time_us.is_empty())
        };
        let force = during(Sensor::Accelerometer).or_else(|| during(Sensor::Gravity));
        let motion = force.into_iter().chain(during(Sensor::Gyroscope)).collect();
        let events = Events { motion, ..rows::pack(&pressed) };
        Some(Window { modality: Modality::Burst, start_us, end_us, pause_us: None, events })
    }
}

/// The encoder's input, in [`INPUT_SHAPE`].
pub fn input(window: &Window) -> Vec<f32> {
    let (turn, force): (Vec<_>, Vec<_>) =
        window.events.motion.iter().partition(|motion| motion.sensor() == Sensor::Gyroscope);
    let mut presses = [tap::presses(window), typing::presses(&window.events)].concat();
    presses.sort_by_key(|press| press.start_us);
    let [pressed, pressing] = rhythm(&presses);
    presses.retain(|press| {
        press
            .events
            .iter()
            .any(|it| matches!(it.sensed, Sensed::Key(key) if key.kind == Some(KeyKind::Backspace)))
    });
    let [deleted, deleting] = rhythm(&presses);
    let [force, turn] = [force, turn].map(|sensor| statistics::of_sensor(sensor.first().copied()));
    [force, turn, vec![pressed, deleted, pressing, deleting, deleted / pressed.max(1.0)]].concat()
}

/// How many presses there are, and the variance of the seconds between them.
fn rhythm(presses: &[Press]) -> [f32; 2] {
    let gap = |[this, next]: &[Press; 2]| next.start_us.saturating_sub(this.start_us) as f64 / 1e6;
    [presses.len() as f32, statistics::variance(&Vec::from_iter(presses.array_windows().map(gap))) as f32]
}

/// All events here are simulated.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use stillyou_proto::{
        rows::{Event, Key},
        v1::Phone,
    };

    use super::*;
    use crate::window::Windower;

    /// Twenty seconds of motion, and keys at these tenths of a second. Those at odd tenths delete.
    fn bursts(mut windower: Windower, tenths: &[i64], batch: usize) -> Vec<Window> {
        let mut events = Vec::new();
        for tenth in 0..200 {
            let kind = Some(if tenth % 2 == 1 { KeyKind::Backspace } else { KeyKind::Character });
            let key = tenths.contains(&tenth).then_some(Sensed::Key(Key { kind, ..Key::default() }));
            let sensed =
                key.into_iter().chain([Sensed::Motion(Sensor::Accelerometer, [tenth as f32, 3.0, 4.0])]);
            events.extend(sensed.map(|sensed| Event { time_us: tenth * 100_000, sensed }));
        }
        let windows =
            events.chunks(batch).flat_map(|batch| windower.extend(&rows::pack(batch), &Phone::default()));
        windows.filter(|window| window.modality == Modality::Burst).collect()
    }

    #[test]
    fn a_burst_has_125_features_of_its_own_five_seconds() {
        let [window] = &bursts(Windower::new(true), &[10, 21, 31, 40, 51], 7)[..] else {
            panic!("one burst")
        };
        let values = input(window);
        assert_eq!((window.start_us, window.end_us, values.len()), (1_000_000, 6_000_000, 125));
        assert_eq!(values[..3], [10.0, 59.0, 34.5]);
        assert_eq!(values[60..120], [0.0; 60]);
        assert_eq!(values[120..], [5.0, 3.0, 0.006875, 0.25, 0.6]);
    }

    #[test]
    fn a_pause_of_over_two_seconds_abandons_it_and_the_next_key_starts_another() {
        let windows = bursts(Windower::new(true), &[0, 10, 32, 50, 70, 120, 130], 7);
        assert_eq!(Vec::from_iter(windows.iter().map(|window| window.start_us)), [3_200_000]);
    }

    #[test]
    fn none_is_cut_unless_it_is_asked_for() {
        assert_eq!(bursts(Windower::default(), &[10, 21, 31, 40, 51], 7), []);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn where_batches_are_split_makes_no_difference(
            tenths in prop::collection::vec(0..200_i64, 0..40),
            batch in 1..100_usize,
        ) {
            prop_assert_eq!(bursts(Windower::new(true), &tenths, batch), bursts(Windower::new(true), &tenths, 300));
        }
    }
}
