//! Replays, scripts and touches without a hand.

use stillyou::demo::phone::Activity::{self, *};
use stillyou_engine::screening::Signal;
use stillyou_proto::{
    rows::{self, Event, Sensed, Touch},
    v1::{Decision::*, *},
};

use crate::harness::*;

const REPLAYED: (Decision, Reason) = (Challenge, Reason::ReplayedBehaviour);

impl Handset {
    /// Sends the next second after `edit` has had its way with it.
    async fn send_edited(
        &mut self,
        world: &World,
        activity: Activity,
        edit: impl FnOnce(&mut Events, i64),
    ) -> Decision {
        let mut batch = self.second(world, activity);
        edit(batch.events.as_mut().unwrap(), batch.clock_us - 1_000_000);
        world.push(self.sign(&batch)).await.unwrap().decision()
    }

    /// Sends some honest seconds, and returns their events with times that count from the first.
    async fn record(&mut self, world: &World, activity: Activity, seconds: usize) -> Vec<Event> {
        let (origin_us, mut tape) = (self.phone.clock_us(), Vec::new());
        for _ in 0..seconds {
            let keep = |events: &mut Events, _| {
                tape.extend(
                    rows::touches(events).chain(rows::keys(events)).chain(rows::readings(events)).flatten(),
                );
            };
            assert_eq!(self.send_edited(world, activity, keep).await, Allow);
        }
        tape.into_iter().map(|event| Event { time_us: event.time_us - origin_us, ..event }).collect()
    }

    /// Plays a tape in new batches that are cut elsewhere, to each server in turn, until it is challenged.
    async fn replay(&mut self, worlds: &[&World], tape: &[Event]) {
        let origin_us = self.phone.clock_us() + 123_457;
        let tape: Vec<_> =
            tape.iter().map(|&event| Event { time_us: origin_us + event.time_us, ..event }).collect();
        for world in worlds.iter().cycle() {
            let second = self.phone.clock_us()..self.phone.clock_us() + 1_000_000;
            let part: Vec<_> = tape.iter().copied().filter(|event| second.contains(&event.time_us)).collect();
            if part.is_empty()
                || self.send_edited(world, Resting, |events, _| *events = rows::pack(&part)).await != Allow
            {
                return;
            }
        }
    }
}

/// What `adb shell input swipe` sends, from a place that varies.
fn ruled_swipe(events: &mut Events, start_us: i64) {
    let x = (start_us / 1_000_000 % 500) as f32;
    let row = |step: u8| {
        let action = [TouchAction::Down, TouchAction::Move, TouchAction::Up][usize::from(step.div_ceil(10))];
        let position_px = Some([x + 3.0 * f32::from(step), 1500.0 - 40.0 * f32::from(step)]);
        let touch = Touch { pointer: 0, action, position_px, pressure: Some(0.5), size: Some(0.2) };
        Event { time_us: start_us + 16_000 * i64::from(step), sensed: Sensed::Touch(touch) }
    };
    events.touches = rows::pack(&(0..=11).map(row).collect::<Vec<_>>()).touches;
}

fn timed_taps(events: &mut Events, start_us: i64) {
    for (row, time_us) in (0..).zip(&mut events.keypad.as_mut().unwrap().time_us) {
        *time_us = start_us + row / 3 * 250_000 + row % 3 * 30_000;
    }
}

fn steady(events: &mut Events, xyz: [f32; 3]) {
    let Motion { x, y, z, .. } = &mut events.motion[0];
    [x, y, z].into_iter().zip(xyz).for_each(|(axis, value)| axis.fill(value));
}

fn injected(events: &mut Events) {
    let touches = events.touches.as_mut().unwrap();
    touches.pressure.fill(1.0);
    touches.size.fill(1.0);
}

/// The verdict after 20 edited seconds. The sign-in is too old to seed a reference and the device has
/// no profile, so nothing but a signal can challenge.
async fn after(
    world: &World,
    handset: &mut Handset,
    activity: Activity,
    edit: impl Fn(&mut Events, i64),
) -> Reason {
    for _ in 0..20 {
        handset.send_edited(world, activity, &edit).await;
    }
    world.says(&handset.joined.session_id).await.1
}

async fn unscored(world: &World, session: &str) -> Handset {
    let mut handset = Handset::signed_in(world, session).await;
    handset.sleep(world, 3 * MINUTE);
    handset
}

#[tokio::test]
async fn behaviour_that_is_signed_again_and_shifted_in_time_is_a_replay() {
    let world = World::new().await;
    for activity in [Swiping, Walking, Typing, Tapping] {
        let session = format!("{activity:?}");
        let mut handset = Handset::signed_in(&world, &session).await;
        let tape = handset.record(&world, activity, 40).await;
        handset.replay(&[&world], &tape).await;
        assert_eq!(world.says(&session).await, REPLAYED, "{activity:?}");
        assert_eq!(handset.act(&world, activity, 5).await, Challenge, "it sticks");
        world.pass(&session).await;
        assert_eq!(handset.act(&world, activity, 10).await, Allow);
    }
    assert_eq!(world.count("SELECT count(*) FROM samples WHERE usable_at < captured_at + '1 hour'").await, 0);
}

#[tokio::test]
async fn a_replay_is_known_in_a_later_session_and_on_any_replica() {
    let world = World::new().await;
    let replica = world.replica().await;
    let mut handset = Handset::signed_in(&world, "recorded").await;
    let filed = handset.record(&world, Swiping, 45).await;
    let unfiled = handset.record(&world, Swiping, 10).await;
    world.end("recorded").await;
    for (session, tape) in [("new prints", unfiled), ("old prints", filed)] {
        handset.sleep(&world, 24 * 60 * MINUTE);
        assert_eq!(handset.sign_in(&world, session, PASSKEY).await, Allow);
        handset.replay(&[&replica, &world], &tape).await;
        assert_eq!(world.says(session).await, REPLAYED, "{session}");
        world.pass(session).await;
    }
}

#[tokio::test]
async fn a_replay_too_short_for_a_challenge_is_no_recent_evidence() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "s").await;
    let mut swipes = Vec::new();
    for _ in 0..2 {
        let keep = |events: &mut Events, start_us| swipes.push((events.touches.clone().unwrap(), start_us));
        handset.send_edited(&world, Swiping, keep).await;
    }
    handset.sleep(&world, 2 * MINUTE);
    for (touches, recorded_us) in swipes {
        let replay = |events: &mut Events, start_us: i64| {
            let time_us = touches.time_us.iter().map(|time_us| time_us - recorded_us + start_us).collect();
            events.touches = Some(Touches { time_us, ..touches.clone() });
        };
        handset.send_edited(&world, Swiping, replay).await;
    }
    assert_eq!(gist(&world.check_at("s", Level::High).await), (Challenge, Reason::Stale));
    handset.swipe(&world, 5).await;
    assert_eq!(gist(&world.check_at("s", Level::High).await), TRUSTED);
}

#[tokio::test]
async fn a_held_key_and_a_resent_batch_are_no_replay_and_a_secret_leaves_no_print() {
    let world = World::new().await;
    let mut handset = unscored(&world, "s").await;
    let secret = |events: &mut Events, _| {
        events.secret = true;
        events.keys.as_mut().unwrap().kind.clear();
    };
    after(&world, &mut handset, Typing, secret).await;
    assert!(!world.state("s").await.contains("unfiled"));

    let held = |events: &mut Events, start_us: i64| {
        let time_us = (0..20).map(|key| start_us + 50_000 * key + 1000 * (key * key % 3)).collect();
        events.keys = Some(Keys { time_us, ..Keys::default() });
    };
    assert_eq!(after(&world, &mut handset, Resting, held).await, Reason::Trusted);
    let batches = handset.offline(&world, 10);
    for signed in batches.iter().chain(&batches) {
        assert_eq!(world.push(signed.clone()).await.unwrap().decision(), Allow);
    }
    assert!(world.state("s").await.contains("unfiled"));
}

#[tokio::test]
async fn ruled_swipes_and_timed_taps_are_scripted_and_never_denied() {
    let world = World::with(|config| config.policy.deny_after_use = 5 * SECOND).await;
    let edits: [fn(&mut Events, i64); 2] = [ruled_swipe, timed_taps];
    for ((session, activity), edit) in [("swipes", Swiping), ("taps", Tapping)].into_iter().zip(edits) {
        let mut handset = unscored(&world, session).await;
        assert_eq!(after(&world, &mut handset, activity, |_, _| {}).await, Reason::Trusted);
        assert_eq!(after(&world, &mut handset, activity, edit).await, Reason::ScriptedTouches);
    }
}

#[tokio::test]
async fn a_phone_on_a_table_is_no_attack_until_its_touches_have_no_fingertip() {
    let world = World::new().await;
    let mut handset = unscored(&world, "s").await;
    let on_table = |events: &mut Events, _| steady(events, [0.0, 0.0, 9.81]);
    let remote = |events: &mut Events, start_us| {
        on_table(events, start_us);
        injected(events);
    };
    assert_eq!(
        after(&world, &mut handset, Swiping, remote).await,
        Reason::Trusted,
        "some screens measure nothing"
    );
    assert_eq!(after(&world, &mut handset, Swiping, on_table).await, Reason::Trusted);
    assert_eq!(after(&world, &mut handset, Swiping, |events, _| injected(events)).await, Reason::Trusted);
    assert_eq!(after(&world, &mut handset, Swiping, remote).await, Reason::NoHand);
}

#[tokio::test]
async fn an_upright_phone_whose_sensor_never_stirs_has_no_hand() {
    let world = World::new().await;
    let mut handset = unscored(&world, "s").await;
    let emulated = |events: &mut Events, _| steady(events, [0.0, 9.77, 0.81]);
    let on_stand = |events: &mut Events, start_us| {
        emulated(events, start_us);
        events.motion[0].x[7] = 0.01;
    };
    assert_eq!(after(&world, &mut handset, Resting, emulated).await, Reason::Trusted);
    assert_eq!(after(&world, &mut handset, Swiping, on_stand).await, Reason::Trusted);
    assert_eq!(after(&world, &mut handset, Swiping, emulated).await, Reason::NoHand);
}

#[tokio::test]
async fn a_signal_can_be_switched_off_and_batches_from_before_a_pass_raise_none() {
    let world = World::with(|config| config.policy.signals = vec![Signal::Replay]).await;
    let mut handset = unscored(&world, "s").await;
    assert_eq!(after(&world, &mut handset, Swiping, ruled_swipe).await, Reason::Trusted);

    let world = World::new().await;
    let mut handset = unscored(&world, "s").await;
    after(&world, &mut handset, Swiping, ruled_swipe).await;
    let mut backlog: Vec<_> = (0..20).map(|_| handset.second(&world, Swiping)).collect();
    backlog
        .iter_mut()
        .for_each(|batch| ruled_swipe(batch.events.as_mut().unwrap(), batch.clock_us - 1_000_000));
    world.pass("s").await;
    world.push_all(backlog.iter().map(|batch| handset.sign(batch))).await;
    assert_eq!(world.says("s").await, TRUSTED);
}

#[tokio::test]
async fn withdrawing_consent_deletes_the_prints_of_ended_and_running_sessions() {
    let world = World::new().await;
    let unfiled = "SELECT count(*) FROM sessions WHERE state::text LIKE '%unfiled%'";
    for session in ["ended", "running"] {
        Handset::signed_in(&world, session).await.swipe(&world, 5).await;
    }
    world.end("ended").await;
    assert_eq!(world.count(unfiled).await, 2);
    world.server.sessions().withdraw_consent(WithdrawConsentRequest { user_id: USER.into() }).await.unwrap();
    assert_eq!((world.count(unfiled).await, world.count("SELECT count(prints) FROM devices").await), (0, 0));
    assert_eq!(world.says("ended").await, (Challenge, Reason::SessionEnded));
}
