//! A simulated phone whose people differ, for the demo and tests.
//!
//! Its swipes and steps come from formulas, scaled to look like recorded ones. Simulated people are
//! far easier to tell apart than real people, so nothing here says anything about accuracy.

mod motion;
mod presses;
mod swipe;

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::Duration,
};

use motion::Gait;
use presses::Fingers;
use rand::{Rng, SeedableRng, rngs::StdRng};
use rand_distr::StandardNormal;
use stillyou_proto::{
    rows,
    v1::{Events, Phone},
};
use swipe::Hand;

const SECOND_US: i64 = 1_000_000;

/// A way of swiping, of walking and of pressing.
#[derive(Clone, Debug)]
pub struct Person {
    seed: u64,
    hand: Hand,
    gait: Gait,
    fingers: Fingers,
}

impl Person {
    /// Somebody drawn at random. Two such people may happen to be alike.
    pub fn new(seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        Self {
            seed,
            hand: Hand::draw(&mut rng),
            gait: Gait::draw(&mut rng),
            fingers: Fingers::draw(&mut rng),
        }
    }

    /// Flicks with the right thumb, and walks with a light, quick step.
    pub fn owner() -> Self {
        Self { seed: 1, hand: Hand::RIGHT_THUMB, gait: Gait::brisk(), fingers: Fingers::QUICK }
    }

    /// Unlike the owner in every respect: drags slowly with the left hand, and treads heavily.
    pub fn thief() -> Self {
        Self { seed: 2, hand: Hand::LEFT_DRAG, gait: Gait::heavy(), fingers: Fingers::SLOW }
    }

    /// This person, with swipes that have gone `share` of the way to `other`'s.
    pub fn swiping_towards(self, other: &Self, share: f32) -> Self {
        Self { hand: self.hand.towards(&other.hand, share), ..self }
    }
}

/// What the person does with the phone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// Sits and scrolls, with one swipe a second.
    Swiping,
    /// Walks, and does not touch the screen.
    Walking,
    /// Both at once.
    SwipingWhileWalking,
    /// Sits and types, with the phone in hand.
    Typing,
    /// Sits and taps on a keypad, with the phone in hand.
    Tapping,
    /// Leaves it on a table: motion readings, but nothing that can be scored.
    Resting,
}

/// A phone in somebody's hands. The same calls give the same events.
#[derive(Debug)]
pub struct SimulatedPhone {
    holder: Person,
    rng: StdRng,
    clock_us: Arc<AtomicI64>,
    /// Strides walked, so that a walk carries on smoothly from one second to the next.
    strides: f32,
}

impl SimulatedPhone {
    /// A phone that booted an hour ago, held by `person`.
    pub fn new(person: Person) -> Self {
        let seed = !person.seed;
        Self::with_seed(person, seed)
    }

    /// As [`Self::new`], but another `seed` gives other swipes and steps by the same person.
    pub fn with_seed(person: Person, seed: u64) -> Self {
        let clock_us = Arc::new(AtomicI64::new(3600 * SECOND_US));
        Self { holder: person, rng: StdRng::seed_from_u64(seed), clock_us, strides: 0.0 }
    }

    /// The hardware, for `Attach`.
    pub fn describe(&self) -> Phone {
        Phone {
            model: "StillYou simulated phone".to_owned(),
            width_px: 1080,
            height_px: 1920,
            dpi: swipe::DPI,
        }
    }

    /// From now on `person` holds the phone.
    pub fn hand_to(&mut self, person: Person) {
        self.holder = person;
    }

    /// The phone's clock, which is at the end of the latest second.
    pub fn clock_us(&self) -> i64 {
        self.clock_us.load(Ordering::Relaxed)
    }

    /// That clock, for a `Client`.
    pub fn clock(&self) -> impl Fn() -> i64 + Send + Sync + use<> {
        let clock_us = Arc::clone(&self.clock_us);
        move || clock_us.load(Ordering::Relaxed)
    }

    /// Lets time pass with the sensors off.
    pub fn sleep(&mut self, duration: Duration) {
        self.clock_us.fetch_add(duration.as_micros() as i64, Ordering::Relaxed);
    }

    /// The next second's events. The clock moves on by that second.
    pub fn second(&mut self, activity: Activity) -> Events {
        let start_us = self.clock_us.fetch_add(SECOND_US, Ordering::Relaxed);
        let Self { holder, rng, strides, .. } = self;
        let swiping = matches!(activity, Activity::Swiping | Activity::SwipingWhileWalking);
        let touches = swiping.then(|| holder.hand.swipe(start_us, rng));
        let motion = match activity {
            Activity::Walking | Activity::SwipingWhileWalking => holder.gait.walk(start_us, strides, rng),
            Activity::Swiping => motion::in_hand(start_us, rng),
            Activity::Typing | Activity::Tapping => motion::tilted(holder.fingers.tilt, start_us, rng),
            Activity::Resting => motion::on_table(start_us, rng),
        };
        let presses = match activity {
            Activity::Typing => holder.fingers.keys(start_us, rng),
            Activity::Tapping => holder.fingers.taps(start_us, rng),
            _ => Vec::new(),
        };
        Events { touches, motion, ..rows::pack(&presses) }
    }
}

/// A normal draw, cut off at 2.5 deviations so that no outlier leaves the screen or the second.
fn around(mean: f32, deviation: f32, rng: &mut StdRng) -> f32 {
    mean + deviation * rng.sample::<f32, _>(StandardNormal).clamp(-2.5, 2.5)
}

#[cfg(test)]
mod tests {
    use stillyou_engine::{modality::Modality, window::Windower};
    use stillyou_proto::v1::Batch;

    use super::{Activity::*, *};

    #[test]
    fn every_second_is_a_valid_batch_that_stays_within_that_second() {
        for person in (0..40).map(Person::new).chain([Person::owner(), Person::thief()]) {
            let mut phone = SimulatedPhone::new(person);
            for activity in [Swiping, Walking, SwipingWhileWalking, Resting, Swiping, Typing, Tapping] {
                let start_us = phone.clock_us();
                let events = phone.second(activity);
                let touches = events.touches.iter().flat_map(|touches| &touches.time_us);
                let mut times = touches.chain(events.motion.iter().flat_map(|motion| &motion.time_us));
                assert!(times.all(|time| (start_us..phone.clock_us()).contains(time)));
                let batch = Batch { sequence: 1, boot_id: vec![1], events: Some(events), ..Batch::default() };
                stillyou_engine::events::check_batch(&batch).unwrap();
            }
        }
    }

    #[test]
    fn each_activity_gives_its_own_windows_and_no_others() {
        for seed in 0..20 {
            for (activity, swipes, walks) in [
                (Swiping, 12, false),
                (Walking, 0, true),
                (SwipingWhileWalking, 12, true),
                (Resting, 0, false),
            ] {
                let (mut phone, mut windower) = (SimulatedPhone::new(Person::new(seed)), Windower::default());
                let windows: Vec<_> = (0..12)
                    .flat_map(|_| windower.extend(&phone.second(activity), &phone.describe()))
                    .collect();
                let count = |modality| windows.iter().filter(|window| window.modality == modality).count();
                assert_eq!(
                    (count(Modality::Swipe), count(Modality::Gait) > 0),
                    (swipes, walks),
                    "{seed} {activity:?}"
                );
            }
        }
    }

    #[test]
    fn the_seeds_alone_decide_the_events() {
        let first_second =
            |person, seed| SimulatedPhone::with_seed(Person::new(person), seed).second(SwipingWhileWalking);
        assert_eq!(first_second(1, 1), first_second(1, 1));
        assert_ne!(first_second(1, 1), first_second(2, 1));
        assert_ne!(first_second(1, 1), first_second(1, 2));
    }
}
