//! Pick-up: the motion of lifting a phone that lay flat and still.
//!
//! The limits here come from the physics of the gesture. No recordings of it were at hand.

use stillyou_proto::{
    rows::{self, Event, Sensed},
    v1::{Events, Sensor},
};

use super::{
    Modality,
    gait::signal::{self, Vector, dot, mean, unit},
    statistics,
    track::Track,
};
use crate::window::Window;

/// The last 2.5 seconds at 10 Hz: acceleration in g, then rate of turn in units of 2 rad/s, each along
/// the phone's x, y and z. Without a gyroscope, the last three channels are zero.
pub const INPUT_SHAPE: &[usize] = &[6, STEPS];

/// The statistics of the accelerometer, then those of the gyroscope.
pub const STATISTICS_SHAPE: &[usize] = &[2 * statistics::PER_SENSOR];

const STEPS: usize = 25;
const STEP_US: i64 = 100_000;

/// How long the phone must have rested. A window keeps a little more, and so can be cut again.
const REST_US: i64 = 1_000_000;
const KEPT_REST_US: i64 = 1_200_000;
const LIFT_US: i64 = 2_000_000;

/// Readings are kept at 25 Hz, which is 4 KB for both sensors.
const SLOT_US: i64 = 40_000;
const KEPT_US: i64 = KEPT_REST_US + LIFT_US + 300_000;

/// The most that a resting phone's acceleration changes between two readings, in m/s².
const STILL: f32 = 0.25;
/// The cosine of 15°: within this of level a phone lies flat, and beyond it the phone has been raised.
const FLAT: f32 = 0.966;

/// Watches for a rest that ends with the phone raised.
#[derive(Default)]
pub struct Cutter {
    accelerometer: Track<SLOT_US>,
    gyroscope: Track<SLOT_US>,
    previous: Vector,
    resting_since_us: Option<i64>,
    lift: Option<Lift>,
}

struct Lift {
    start_us: i64,
    left_rest_us: i64,
    /// The direction of gravity at rest.
    down: Vector,
}

impl Cutter {
    /// Takes the next validated events and returns the windows that they complete, oldest first.
    pub fn extend(&mut self, events: &Events) -> Vec<Window> {
        let turns = events.motion.iter().filter(|motion| motion.sensor() == Sensor::Gyroscope);
        turns.for_each(|motion| self.gyroscope.extend(motion));
        let mut windows = Vec::new();
        for Event { time_us, sensed } in rows::readings(events).flatten() {
            if let Sensed::Motion(Sensor::Accelerometer, xyz) = sensed
                && self.accelerometer.push(time_us, xyz)
            {
                let ended = self.lift.take_if(|lift| time_us.saturating_sub(lift.left_rest_us) >= LIFT_US);
                windows.extend(ended.and_then(|lift| self.cut(&lift, time_us, xyz)));
                self.follow(time_us, xyz);
            }
        }
        // A window begins with a rest, so a phone in the hand has nothing worth keeping.
        let in_hand = self.lift.is_none() && self.resting_since_us.is_none();
        let useless_until_us = self.accelerometer.newest_us().filter(|_| in_hand);
        for track in [&mut self.accelerometer, &mut self.gyroscope] {
            track.keep_last(KEPT_US);
            track.forget_before(useless_until_us.unwrap_or(i64::MIN));
        }
        windows
    }

    fn follow(&mut self, time_us: i64, xyz @ [x, y, z]: Vector) {
        let previous @ [a, b, c] = std::mem::replace(&mut self.previous, xyz);
        let change = [x - a, y - b, z - c];
        if dot(change, change) < STILL * STILL && dot(unit(xyz), [0.0, 0.0, 1.0]).abs() > FLAT {
            self.resting_since_us.get_or_insert(time_us);
        } else if let Some(since_us) = self.resting_since_us.take()
            && time_us.saturating_sub(since_us) >= REST_US
        {
            let start_us = since_us.max(time_us.saturating_sub(KEPT_REST_US));
            self.lift = Some(Lift { start_us, left_rest_us: time_us, down: unit(previous) });
        }
    }

    /// After a knock on the table, the phone lies as it did.
    fn cut(&self, lift: &Lift, end_us: i64, last: Vector) -> Option<Window> {
        if dot(unit(last), lift.down) > FLAT {
            return None;
        }
        let span = lift.start_us..end_us.saturating_add(1);
        let acceleration = self.accelerometer.unbroken(Sensor::Accelerometer, span.clone())?;
        let motion = [acceleration].into_iter().chain(self.gyroscope.unbroken(Sensor::Gyroscope, span));
        let events = Events { motion: motion.collect(), ..Events::default() };
        Some(Window { modality: Modality::Pickup, start_us: lift.start_us, end_us, pause_us: None, events })
    }
}

/// The encoder's input, in [`INPUT_SHAPE`].
pub fn input(window: &Window) -> Vec<f32> {
    let start_us = window.end_us.saturating_sub(STEPS as i64 * STEP_US);
    let mut input = Vec::new();
    for (sensor, scale) in [(Sensor::Accelerometer, 9.81), (Sensor::Gyroscope, 2.0)] {
        let motion = window.events.motion.iter().find(|motion| motion.sensor() == sensor);
        let points = motion.map_or(signal::SILENCE, |motion| signal::resample(motion, start_us));
        let steps = points.chunks(signal::POINTS_PER_SECOND / 10).take(STEPS).map(mean);
        for axis in [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]] {
            input.extend(steps.clone().map(|step| dot(step, axis) / scale));
        }
    }
    input
}

/// The input of an encoder that asks for statistics, in [`STATISTICS_SHAPE`].
pub fn statistics(window: &Window) -> Vec<f32> {
    let read = |sensor| window.events.motion.iter().find(|motion| motion.sensor() == sensor);
    [Sensor::Accelerometer, Sensor::Gyroscope].map(|sensor| statistics::of_sensor(read(sensor))).concat()
}

/// All motion here is simulated.
#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Six seconds at 100 Hz of a phone that is tilted by `tilt(seconds)` radians, and jolted at 2 s.
    fn simulated(tilt: impl Fn(f32) -> f32) -> Vec<Event> {
        let reading = |tick: i64| {
            let (angle, jolt) =
                (tilt(tick as f32 / 100.0), if (200..210).contains(&tick) { 2.0 } else { 0.0 });
            let xyz = [0.0, 9.81 * angle.sin(), 9.81 * angle.cos() + jolt];
            Event { time_us: tick * 10_000, sensed: Sensed::Motion(Sensor::Accelerometer, xyz) }
        };
        (0..600).map(reading).collect()
    }

    fn lifted(seconds: f32) -> f32 {
        (seconds - 2.0).clamp(0.0, 0.8)
    }

    fn cut(events: &[Event], batch: usize) -> Vec<Window> {
        let mut cutter = Cutter::default();
        events.chunks(batch).flat_map(|batch| cutter.extend(&rows::pack(batch))).collect()
    }

    #[test]
    fn a_lift_gives_one_window_that_can_be_cut_again_from_its_own_events() {
        let [window] = &cut(&simulated(lifted), 100)[..] else { panic!("there was one lift") };
        assert_eq!((window.start_us, window.end_us), (800_000, 4_000_000));
        let values = input(window);
        assert_eq!(values.len(), INPUT_SHAPE.iter().product::<usize>());
        assert!((values[2 * STEPS - 1] - 0.8_f32.sin()).abs() < 0.01);
        let again = Cutter::default().extend(&window.events);
        assert_eq!(again.iter().map(input).collect::<Vec<_>>(), [values]);
    }

    #[test]
    fn a_knock_and_a_phone_that_was_already_in_hand_give_none() {
        assert!(cut(&simulated(|_| 0.0), 100).is_empty());
        assert!(cut(&simulated(|seconds| 0.6 + lifted(seconds)), 100).is_empty());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn where_batches_are_split_makes_no_difference(batch in 1..600_usize) {
            prop_assert_eq!(cut(&simulated(lifted), batch), cut(&simulated(lifted), 600));
        }
    }
}
