//! Adds a session's clues up to signals, each of which opens a challenge.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Session, Suspicion, Timing};
use crate::{
    policy::Policy,
    screening::{Clues, Memory, Signal, Unfiled},
    time::Time,
};

/// What a clue against the holder adds to its signal's count.
const STRIKE: u8 = 10;

/// How far back a signal takes the session's samples with it.
const RETRACT: Duration = Duration::from_mins(2);

/// What a clue for the holder takes off the count, and the count that raises the signal.
fn scale(signal: Signal) -> (u8, u8) {
    match signal {
        // Most of an old recording has been forgotten, and a match is hardly ever chance.
        Signal::Replay => (1, 35),
        Signal::Script => (10, 60),
        Signal::NoHand => (20, 80),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Screening {
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(super) counts: BTreeMap<Signal, u8>,
    #[serde(default, skip_serializing_if = "Unfiled::is_empty")]
    unfiled: Unfiled,
}

/// What screening a batch came to, beside its effect on the session.
pub struct Screened {
    /// The timing to weigh its windows by. A batch with a known print cannot raise trust.
    pub timing: Timing,
    /// The signal that it raised. This session's samples captured from that time on are to be dropped.
    pub raised: Option<(Signal, Time)>,
    /// The device's memory, if it has changed. It must be stored with the session.
    pub memory: Option<Memory>,
}

impl Session {
    /// Takes the clues of a batch that has just been counted, before its windows are weighed.
    pub fn screen(
        &mut self,
        clues: &Clues,
        memory: &Memory,
        timing: Timing,
        policy: &Policy,
        now: Time,
    ) -> Screened {
        let mut screened = Screened { timing, raised: None, memory: None };
        let moment = timing.moment(i64::MAX, policy.late_after, now);
        let heeded = moment.filter(|moment| self.heeds(*moment) && !self.is_suspect());
        let Screening { counts, unfiled } = &mut self.screening;

        let prints = clues.prints.iter().filter(|_| policy.signals.contains(&Signal::Replay));
        let replays = prints.map(|&print| (Signal::Replay, unfiled.insert(print) || memory.holds(print)));
        let scripts = clues.scripted.iter().map(|&scripted| (Signal::Script, scripted));
        let hand = clues.hand.is_absent(memory.feels_fingertips).map(|absent| (Signal::NoHand, absent));
        for (signal, against) in replays.chain(scripts).chain(hand) {
            if against && signal == Signal::Replay {
                screened.timing = timing.out_of_step();
            }
            if let Some(moment) = heeded.filter(|_| policy.signals.contains(&signal))
                && count(counts, signal, against)
            {
                screened.raised.get_or_insert((signal, moment.at - RETRACT));
            }
        }

        if unfiled.is_full() || (clues.hand.fingertip && !memory.feels_fingertips) {
            let filed = screened.memory.insert(memory.with(&std::mem::take(unfiled)));
            filed.feels_fingertips |= clues.hand.fingertip;
        }
        if let Some((signal, _)) = screened.raised {
            counts.clear();
            self.challenge(signal.into(), now, policy, now);
        }
        screened
    }

    /// Takes over the prints that the device's previous session has not filed.
    pub fn follow(&mut self, previous: &mut Self) {
        self.screening.unfiled = std::mem::take(&mut previous.screening.unfiled);
    }

    /// Drops the prints that have not been filed.
    pub fn forget_prints(&mut self) {
        self.screening.unfiled = Unfiled::default();
    }
}

/// Says whether the clue raises the signal.
fn count(counts: &mut BTreeMap<Signal, u8>, signal: Signal, against: bool) -> bool {
    let (relief, limit) = scale(signal);
    let count = counts.remove(&signal).unwrap_or(0);
    let count = if against { count.saturating_add(STRIKE) } else { count.saturating_sub(relief) };
    if count > 0 {
        counts.insert(signal, count);
    }
    count >= limit
}

impl From<Signal> for Suspicion {
    fn from(signal: Signal) -> Self {
        match signal {
            Signal::Replay => Self::ReplayedBehaviour,
            Signal::Script => Self::ScriptedTouches,
            Signal::NoHand => Self::NoHand,
        }
    }
}
