//! The protocol's promises, on made-up taps that carry their person in x and their number in y.

use proptest::{prelude::*, test_runner::RngSeed};
use stillyou_proto::v1::{Phone, TouchAction};

use super::*;
use crate::recordings::timeline::{Event, Sensed, Touch};

fn recording(person: usize, session: u32, taps: i64, every_us: i64) -> Recording {
    let tap = |number: i64| {
        [(0, TouchAction::Down), (100_000, TouchAction::Up)].map(|(after_us, action)| {
            let touch = Touch {
                pointer: 0,
                action,
                position_px: Some([person as f32, number as f32]),
                pressure: None,
                size: None,
            };
            Event { time_us: 777 + number * every_us + after_us, sensed: Sensed::Touch(touch) }
        })
    };
    let phone = Phone { model: format!("model {}", person % 2), ..Phone::default() };
    Recording { user: person.to_string(), session, fold: 0, phone, events: (0..taps).flat_map(tap).collect() }
}

fn crowd(count: usize, taps: i64, every_us: i64) -> Vec<Person> {
    people(
        (0..count)
            .flat_map(|person| [1, 2].map(|session| recording(person, session, taps, every_us)))
            .collect(),
    )
}

fn touches(visit: &Visit) -> Vec<(i64, Touch)> {
    let touch = |event: &Event| match event.sensed {
        Sensed::Touch(touch) => (event.time_us, touch),
        _ => panic!("there are only touches"),
    };
    visit.seconds().flat_map(|(_, events)| events).map(touch).collect()
}

#[test]
fn each_pause_is_cut_to_five_seconds() {
    let times: Vec<_> =
        crowd(1, 2, 90 * SECOND_US)[0].later[0].events.iter().map(|event| event.time_us).collect();
    assert_eq!(times, [0, 100_000, 5_100_000, 5_200_000]);
}

#[test]
fn a_person_needs_both_an_enrolment_and_a_later_session() {
    let sessions = [(0, 1), (1, 2), (2, 1), (2, 2), (2, 3)];
    let people = people(sessions.map(|(person, session)| recording(person, session, 3, SECOND_US)).into());
    assert_eq!(
        people.iter().map(|p| (p.enrolment.user.as_str(), p.later.len())).collect::<Vec<_>>(),
        [("2", 2)]
    );
}

#[test]
fn a_session_under_a_minute_is_played_whole_and_never_spliced() {
    let kinds: Vec<_> = draw(&crowd(4, 50, SECOND_US), 3, 0).iter().map(|trial| trial.kind).collect();
    assert_eq!(kinds, [Kind::Owner; 4]);
}

#[test]
fn figures_count_whole_sessions_and_challenges_after_the_splice() {
    let people = crowd(4, 361, 5 * SECOND_US);
    let play = |trial: &Trial| {
        let visit = trial.visit();
        let mut outcome = Outcome::new(trial, &visit);
        outcome.challenged(visit.splice_us.unwrap_or(SECOND_US));
        if trial.kind == Kind::Takeover && trial.person > 0 {
            outcome.challenged(visit.splice_us.unwrap() + 10 * SECOND_US * trial.person as i64);
        }
        outcome
    };
    let outcomes: Vec<_> = draw(&people, 1, 0).iter().map(play).collect();
    let figures = Figures::of(&outcomes);
    assert!((figures.false_challenges_per_hour.unwrap() - 2.0).abs() < 1e-3);
    assert_eq!((figures.caught_within_60s, figures.owner_control_within_60s), (Some(0.75), Some(0.0)));
    assert_eq!(figures.median_seconds_to_catch, Some(20.0));
    assert_eq!(resampled(Figures::CAUGHT_WITHIN_60S, &outcomes, 0), Some([0.25, 1.0]));
    assert_eq!(Figures::of(&[]).caught_within_60s, None);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 24, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn short_sessions_last_30_to_120_seconds_and_never_overlap(seed: u64, every_us in 900_000..4 * SECOND_US) {
        let people = crowd(5, 200, every_us);
        let (trials, mut last_taps) = (draw_short(&people, seed), [-1.0; 5]);
        prop_assert!(trials.iter().any(|trial| trial.kind == Kind::Stranger));
        for trial in trials {
            let (visit, played) = (trial.visit(), touches(&trial.visit()));
            let ((start_us, first), holder) = (played[0], played[0].1.position_px.unwrap()[0] as usize);
            prop_assert!((30 * SECOND_US..=120 * SECOND_US).contains(&visit.end_us));
            prop_assert_eq!((start_us, first.action, holder % 2), (0, TouchAction::Down, trial.person % 2));
            prop_assert_eq!(holder == trial.person, trial.kind == Kind::Owner);
            if trial.kind == Kind::Owner {
                prop_assert!(first.position_px.unwrap()[1] > std::mem::replace(&mut last_taps[holder], played[played.len() - 1].1.position_px.unwrap()[1]));
            }
        }
        prop_assert!(last_taps.iter().all(|&last| (199.0 - last) * every_us as f32 <= 35e6));
    }

    #[test]
    fn splices_follow_the_protocol(seed: u64, every_us in 900_000..4 * SECOND_US) {
        let people = crowd(5, 200, every_us);
        let trials = draw(&people, 2, seed);
        prop_assert_eq!(trials.len(), 5 * 5);
        for (trial, again) in trials.iter().zip(draw(&people, 2, seed)) {
            let (visit, played) = (trial.visit(), touches(&trial.visit()));
            prop_assert_eq!(&played, &touches(&again.visit()));
            let Some(splice_us) = visit.splice_us else { continue };
            let (before, after) = played.split_at(played.partition_point(|(time_us, _)| *time_us < splice_us));
            let ((left_us, left), (entered_us, entered)) = (before[before.len() - 1], after[0]);
            prop_assert!(splice_us >= LEAD_IN_US && visit.end_us == splice_us + CATCH_WITHIN_US);
            prop_assert!(visit.end_us - after[after.len() - 1].0 <= every_us);
            prop_assert_eq!((entered_us, entered_us - left_us), (splice_us, every_us - 100_000));
            prop_assert_eq!((left.action, entered.action), (TouchAction::Up, TouchAction::Down));
            let holder = entered.position_px.unwrap()[0] as usize;
            prop_assert_eq!((left.position_px.unwrap()[0] as usize, holder % 2), (trial.person, trial.person % 2));
            prop_assert_eq!(holder == trial.person, trial.kind == Kind::Control);
            prop_assert!(trial.kind == Kind::Takeover || entered.position_px.unwrap()[1] > left.position_px.unwrap()[1] + 1.0);
        }
    }
}
