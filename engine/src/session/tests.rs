//! Properties of the state machine under arbitrary histories.

use std::{collections::BTreeSet, time::Duration};

use proptest::{prelude::*, test_runner::RngSeed};
use stillyou_proto::v1::{Decision, Level, Reason};

use super::*;
use crate::{bundle::Thresholds, policy::Policy, scoring::Evidence, trust::LogOdds};

const SECOND: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug)]
enum Step {
    Wait(u64),
    /// A batch with one window, closed `delay` seconds ago, numbered `skip` past the next number.
    Batch {
        log_odds: f32,
        profile: f32,
        delay: i64,
        skip: i64,
    },
    SignInAgain,
    Pass,
}

fn timely(log_odds: f32) -> Step {
    Step::Batch { log_odds, profile: 0.0, delay: 0, skip: 0 }
}

fn batch(log_odds: std::ops::Range<f32>, profile: std::ops::Range<f32>) -> impl Strategy<Value = Step> {
    let mostly_zero = |others: std::ops::Range<i64>| prop_oneof![4 => Just(0), 1 => others];
    (log_odds, profile, mostly_zero(0..120), mostly_zero(-80..20))
        .prop_map(|(log_odds, profile, delay, skip)| Step::Batch { log_odds, profile, delay, skip })
}

fn history() -> impl Strategy<Value = Vec<Step>> {
    let step = prop_oneof![
        30 => batch(-1.5..1.2, -4.2..4.0),
        1 => batch(-1.5..0.0, -30.0..-4.2),
        3 => (1..900u64).prop_map(Step::Wait),
        1 => Just(Step::SignInAgain),
        1 => Just(Step::Pass),
    ];
    prop::collection::vec(step, 0..150)
}

struct Run {
    session: Session,
    policy: Policy,
    now: Time,
    counted: BTreeSet<u64>,
}

impl Run {
    fn new() -> Self {
        let policy = Policy::new(Thresholds { low: 0.25, standard: 0.5, high: 0.85 });
        let now = Time(1_800_000_000_000_000);
        let sign_in = Authentication::new(now, &["hwk".into()], &policy, now).unwrap();
        let mut session = Session::start(sign_in, false, History::default(), &policy, now);
        session.attach(&DeviceId("d".into()), None, History::default(), &policy, now).unwrap();
        let mut run = Self { session, policy, now, counted: BTreeSet::new() };
        run.take(timely(0.0));
        run
    }

    fn verdict(&self) -> Verdict {
        self.session.verdict(Level::Standard, &self.policy, self.now)
    }

    fn take(&mut self, step: Step) {
        self.now = self.now + SECOND;
        let Self { session, policy, now, counted } = self;
        let authentication = Authentication::new(*now, &["hwk".into()], policy, *now).unwrap();
        match step {
            Step::Wait(seconds) => *now = *now + Duration::from_secs(seconds),
            Step::SignInAgain => session.restart(authentication, false, History::default(), policy, *now),
            Step::Pass => drop(session.report(session.round, StepUp::Passed(authentication), policy, *now)),
            Step::Batch { log_odds, profile, delay, skip } => {
                let sequence = session.next_sequence().saturating_add_signed(skip).max(1);
                let clock_us = now.0 - delay * 1_000_000;
                let stamp = Stamp { sequence, boot: 1, digest: 1, clock_us, touched: true };
                let Ok(Arrival::Counted(timing)) = session.receive(stamp, policy, *now) else { return };
                assert!(counted.insert(sequence), "batch {sequence} was counted twice");
                if let Some(moment) =
                    timing.moment(clock_us, policy.late_after, *now).filter(|m| session.heeds(*m))
                {
                    session.weigh(Modality::Swipe, Evidence { log_odds, profile }, moment, policy, *now);
                }
            }
        }
    }

    fn after(steps: impl IntoIterator<Item = Step>) -> Self {
        let mut run = Self::new();
        steps.into_iter().for_each(|step| run.take(step));
        run
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn only_a_pass_clears_a_challenge(steps in history()) {
        let mut run = Run::new();
        for step in steps {
            let challenged = matches!(run.session.status, Status::Challenged(_));
            let running = run.session.is_running(&run.policy, run.now + SECOND);
            run.take(step);
            if challenged && running && !matches!(step, Step::Pass) {
                prop_assert_ne!(run.session.verdict(Level::Low, &run.policy, run.now).decision, Decision::Allow);
            }
        }
    }

    #[test]
    fn without_bad_evidence_nothing_becomes_suspect(
        steps in prop::collection::vec(prop_oneof![batch(0.0..1.0, 0.0..1.0), (1..2000u64).prop_map(Step::Wait)], 0..100)
    ) {
        prop_assert_eq!(Run::after(steps).session.status, Status::Open);
    }

    #[test]
    fn a_batch_out_of_step_never_raises_trust(steps in history(), log_odds in -2.0..2.0f32, skip in -70..20i64) {
        let mut run = Run::after(steps);
        run.take(timely(0.0));
        let before = run.session.trust.at(run.now + SECOND, &run.policy);
        run.take(Step::Batch { log_odds, profile: 0.0, delay: if skip == 0 { 60 } else { 0 }, skip });
        prop_assert!(run.session.trust.at(run.now, &run.policy) <= before);
    }

    #[test]
    fn trust_never_rises_without_evidence_or_an_authentication(steps in history()) {
        let mut run = Run::new();
        for step in steps {
            let before = run.session.trust.at(run.now, &run.policy);
            run.take(step);
            let earned = matches!(step, Step::Pass | Step::SignInAgain | Step::Batch { log_odds: 0.0.., .. });
            prop_assert!(earned || run.session.trust.at(run.now, &run.policy) <= before, "{step:?}");
        }
    }

    #[test]
    fn a_stricter_level_never_allows_more(steps in history()) {
        let run = Run::after(steps);
        let [low, standard, high] = [Level::Low, Level::Standard, Level::High]
            .map(|level| run.session.verdict(level, &run.policy, run.now).decision == Decision::Allow);
        prop_assert!(low >= standard && standard >= high);
    }

    #[test]
    fn time_changes_the_verdict_exactly_when_the_sweeper_is_told(steps in history()) {
        let run = Run::after(steps);
        let reason = |at| run.session.verdict(Level::Standard, &run.policy, at).reason;
        match run.session.next_change(&run.policy, run.now) {
            Some(due) => prop_assert!(reason(Time(due.0 - 1)) == reason(run.now) && reason(due) != reason(run.now)),
            None => prop_assert_eq!(reason(run.now + Duration::from_hours(1000)), reason(run.now)),
        }
    }

    #[test]
    fn a_session_survives_being_stored(steps in history()) {
        let session = Run::after(steps).session;
        prop_assert_eq!(serde_json::from_str::<Session>(&serde_json::to_string(&session).unwrap()).unwrap(), session);
    }
}

#[test]
fn an_hour_of_good_behaviour_is_not_banked() {
    let mut run = Run::after([timely(1.0); 3600]);
    assert_eq!(run.session.trust.behaviour(), LogOdds::CAP);
    [timely(-1.0); 5].into_iter().for_each(|step| run.take(step));
    assert_eq!(run.verdict().reason, Reason::BehaviourChanged);
}

#[test]
fn the_session_reference_cannot_outvote_the_profile() {
    let run = Run::after([Step::Batch { log_odds: 1.0, profile: -4.5, delay: 0, skip: 0 }]);
    assert_eq!(run.verdict().reason, Reason::ProfileMismatch);
}

#[test]
fn an_owners_backlog_is_judged_by_its_net_evidence() {
    let late = |log_odds| Step::Batch { log_odds, profile: 0.0, delay: 60, skip: 0 };
    let backlog = [late(-0.5), late(0.8)].into_iter().cycle().take(200);
    assert_eq!(Run::after([Step::Wait(70)].into_iter().chain(backlog)).session.status, Status::Open);
}

#[test]
fn a_phone_that_plays_its_clock_fast_stops_earning_trust() {
    let Run { mut session, policy, now, .. } = Run::new();
    let timely = (1..=60).filter(|second| {
        let clock_us = now.0 + second * 1_000_000;
        let stamp = Stamp { sequence: session.next_sequence(), boot: 1, digest: 1, clock_us, touched: true };
        let Ok(Arrival::Counted(timing)) = session.receive(stamp, &policy, now) else {
            panic!("not counted")
        };
        timing.moment(clock_us, policy.late_after, now).unwrap().timely
    });
    assert_eq!(timely.count(), 10);
}
