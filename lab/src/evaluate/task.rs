//! What one trial is made of: a run of consecutive units of a recording, and the windows in it.

use stillyou_engine::{bundle::Bundle, modality::Modality, scoring::Embedding};
use stillyou_proto::v1::{Sensor, TouchAction};

use super::protocol::Protocol;
use crate::{
    recordings::{
        Recording,
        timeline::{SECOND_US, Sensed},
    },
    rehearsal::Encoded,
};

/// The windows of one trial, in order.
pub type Run = Vec<(Modality, Embedding)>;

/// What a trial's length is counted in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Task {
    Swipes,
    Walking,
    Keys,
    Taps,
}

impl Task {
    pub const ALL: [Self; 4] = [Self::Swipes, Self::Walking, Self::Keys, Self::Taps];

    /// How many units make a trial, and what they are called.
    pub fn length(self) -> (usize, &'static str) {
        match self {
            Self::Swipes => (10, "swipes"),
            Self::Walking => (20, "s"),
            Self::Keys => (50, "keys"),
            Self::Taps => (30, "taps"),
        }
    }

    /// The modality that the units belong to, then any that is sensed along with it.
    pub fn modalities(self) -> &'static [Modality] {
        match self {
            Self::Swipes => &[Modality::Swipe],
            Self::Walking => &[Modality::Gait],
            Self::Keys => &[Modality::Typing, Modality::Hold, Modality::Burst],
            Self::Taps => &[Modality::Tap, Modality::Hold, Modality::Burst],
        }
    }

    /// A walk is too short to hold a lead-in and a trial.
    pub fn protocols(self) -> &'static [Protocol] {
        if self == Self::Walking { &[Protocol::Return] } else { &[Protocol::Return, Protocol::Takeover] }
    }

    /// Cuts a recording into trials without overlap. A window belongs to the trial that holds its
    /// middle. Units that became no window still count, so a trial may be empty.
    pub fn runs(self, recording: &Recording, windows: &[Encoded], bundle: &Bundle) -> Vec<Run> {
        let (units, length, modalities) =
            (self.units(recording, windows), self.length().0, self.modalities());
        let mut runs = vec![Run::new(); units.len() / length];
        for (window, output) in windows.iter().filter(|(window, _)| modalities.contains(&window.modality)) {
            let middle_us = window.start_us.midpoint(window.end_us);
            let unit = units.partition_point(|&start_us| start_us <= middle_us).checked_sub(1);
            if let Some(run) = unit.and_then(|unit| runs.get_mut(unit / length)) {
                run.push((window.modality, bundle.embedding(window.modality, &recording.phone, output)));
            }
        }
        runs
    }

    /// When each unit starts, in order.
    fn units(self, recording: &Recording, windows: &[Encoded]) -> Vec<i64> {
        let times = |counts: fn(&Sensed) -> bool| {
            recording.events.iter().filter(move |event| counts(&event.sensed)).map(|event| event.time_us)
        };
        let swipes = windows.iter().filter(|(window, _)| window.modality == Modality::Swipe);
        let mut swipes: Vec<_> = swipes.map(|(window, _)| window.start_us).collect();
        swipes.sort_unstable();
        match self {
            Self::Swipes => swipes,
            Self::Walking => {
                let readings = times(|sensed| matches!(sensed, Sensed::Motion(Sensor::Accelerometer, _)));
                let mut seconds: Vec<_> = readings.collect();
                let first_us = seconds.first().copied().unwrap_or(0);
                seconds.dedup_by_key(|time_us| (*time_us - first_us) / SECOND_US);
                seconds
            }
            Self::Keys => times(|sensed| matches!(sensed, Sensed::Key(_))).collect(),
            Self::Taps => {
                let downs =
                    times(|sensed| matches!(sensed, Sensed::Touch(t) if t.action == TouchAction::Down));
                downs.filter(|time_us| swipes.binary_search(time_us).is_err()).collect()
            }
        }
    }
}
