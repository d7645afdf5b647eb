use TouchAction::{Cancel, Down, Move, Up};
use proptest::prelude::*;

use super::*;

/// Ten pixels to the millimetre.
const DPI: f32 = 254.0;

fn sample(action: TouchAction, y_px: f32) -> TouchSample {
    TouchSample {
        awake_us: 0,
        pointer: 0,
        action,
        x_px: 500.0,
        y_px,
        pressure: None,
        size: None,
        marked: false,
    }
}

fn recorded(samples: impl IntoIterator<Item = TouchSample>) -> Vec<(i64, Touch)> {
    let mut gestures = Gestures::new(DPI);
    samples.into_iter().flat_map(|sample| gestures.follow(sample)).collect()
}

fn heights(samples: impl IntoIterator<Item = TouchSample>) -> Vec<Option<f32>> {
    recorded(samples).iter().map(|(_, touch)| touch.position_px.map(|[_, y]| y)).collect()
}

#[test]
fn a_swipe_keeps_every_position_and_a_tap_none() {
    let gesture = |end| [sample(Down, 100.0), sample(Move, 110.0), sample(Up, end)];
    assert_eq!(heights(gesture(131.0)), [Some(100.0), Some(110.0), Some(131.0)]);
    assert_eq!(heights(gesture(129.0)), [None; 3]);
    assert_eq!(heights([sample(Down, 100.0), sample(Cancel, 100.0)]), [None; 2]);
}

#[test]
fn a_swipe_from_a_marked_view_keeps_none() {
    let down = TouchSample { marked: true, ..sample(Down, 100.0) };
    assert_eq!(heights([down, sample(Move, 400.0), sample(Up, 900.0)]), [None; 3]);
}

#[test]
fn a_gesture_whose_down_was_not_seen_is_left_out() {
    assert_eq!(heights([sample(Move, 100.0), sample(Move, 400.0), sample(Up, 900.0)]), []);
}

#[test]
fn a_tap_whose_up_was_lost_does_not_join_the_next_tap_into_a_swipe() {
    assert_eq!(heights([sample(Down, 100.0), sample(Down, 900.0), sample(Up, 900.0)]), [None; 2]);
}

#[test]
fn a_resting_finger_is_not_held_back_for_ever() {
    let rest = std::iter::repeat_n(sample(Move, 100.0), MOST_HELD_BACK);
    assert_eq!(heights([sample(Down, 100.0)].into_iter().chain(rest)), [None; MOST_HELD_BACK + 1]);
}

fn gesture(pointer: u32) -> impl Strategy<Value = Vec<TouchSample>> {
    (prop::collection::vec(0.0..8.0_f32, 0..12), any::<bool>()).prop_map(move |(steps, marked)| {
        let (mut samples, mut y_px) = (vec![TouchSample { marked, ..sample(Down, 0.0) }], 0.0);
        for step in steps {
            y_px += step.round() * 1.01;
            samples.push(sample(Move, y_px));
        }
        samples.push(sample(Up, y_px));
        (0..).zip(samples).map(|(awake_us, sample)| TouchSample { awake_us, pointer, ..sample }).collect()
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn each_finger_comes_out_whole_and_is_placed_only_if_it_swiped_unmarked(fingers in [gesture(0), gesture(1)]) {
        let mut together = fingers.concat();
        together.sort_by_key(|sample| sample.awake_us);
        let all = recorded(together);
        for finger in fingers {
            let placed = !finger[0].marked && finger.last().unwrap().y_px > 30.0;
            let own = all.iter().copied().filter(|(_, touch)| touch.pointer == finger[0].pointer);
            let expected = finger.iter().map(|sample| (sample.awake_us, sample.touch(placed)));
            prop_assert_eq!(Vec::from_iter(own), Vec::from_iter(expected));
        }
    }
}
