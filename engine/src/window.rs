//! Cuts a phone's event stream into windows.

mod packed;

use stillyou_proto::v1::{Events, Phone};

pub use self::packed::PackedWindow;
use crate::{
    events,
    modality::{Modality, burst, gait, hold, pickup, presses::Series, swipe, tap, typing},
};

/// The phone still swings from the last key of a secret for a moment after it.
const SECRET_MARGIN_US: i64 = 1_000_000;

/// The raw events of one unit of behaviour. It needs no neighbour to be encoded, so it can be stored
/// as a sample and encoded again under a later bundle.
#[derive(Clone, Debug, PartialEq)]
pub struct Window {
    /// What kind of behaviour it holds.
    pub modality: Modality,
    /// When it began, on the phone's clock.
    pub start_us: i64,
    /// When it ended, on the phone's clock.
    pub end_us: i64,
    /// The time since the previous window of its modality ended, if that was seen.
    pub pause_us: Option<i64>,
    /// The events, as the phone sent them.
    pub events: Events,
}

impl Window {
    /// Whether it overlaps the use of a secret field. It may then be scored, but not learned or stored.
    pub fn is_secret(&self) -> bool {
        self.events.secret
    }

    /// The encoder's input for this window, in row-major order. Every value is finite.
    pub fn input(&self, phone: &Phone) -> Vec<f32> {
        match self.modality {
            Modality::Swipe => swipe::input(self, phone),
            Modality::Gait => gait::input(self),
            Modality::Tap => tap::input(self),
            Modality::Hold => hold::input(self),
            Modality::Typing => typing::input(self),
            Modality::Pickup => pickup::input(self),
            Modality::Burst => burst::input(self),
            Modality::Face => Vec::new(),
        }
    }
}

/// Holds the events of unfinished windows between batches, in bounded memory.
#[derive(Default)]
pub struct Windower {
    swipes: swipe::Cutter,
    gait: gait::Cutter,
    taps: tap::Finder,
    tapping: Series,
    typing: Series,
    hold: hold::Cutter,
    pickup: pickup::Cutter,
    bursts: Option<Box<burst::Cutter>>,
    /// Windows that began by this time may hold events of a secret field.
    secret_until_us: Option<i64>,
}

impl Windower {
    /// Bursts hold seconds of motion that no other window needs, so the default cuts none.
    pub fn new(bursts: bool) -> Self {
        Self { bursts: bursts.then(Box::default), ..Self::default() }
    }

    /// Takes the next validated events and returns the windows that they complete, oldest first.
    pub fn extend(&mut self, events: &Events, phone: &Phone) -> Vec<Window> {
        let mut windows = self.swipes.extend(events, phone);
        windows.extend(self.gait.extend(events));
        windows.extend(self.pickup.extend(events));
        let (taps, keys) = (self.taps.extend(events, phone), typing::presses(events));
        windows.extend(self.tapping.extend(Modality::Tap, &taps));
        windows.extend(self.typing.extend(Modality::Typing, &keys));
        if let Some(bursts) = &mut self.bursts {
            windows.extend(bursts.extend(events, [&taps[..], &keys].concat()));
        }
        windows.extend(self.hold.extend(events, taps.into_iter().chain(keys).collect()));
        self.mark_secrets(events, &mut windows);
        windows.sort_by_key(|window| window.end_us);
        windows
    }

    fn mark_secrets(&mut self, events: &Events, windows: &mut [Window]) {
        if events.secret {
            let latest_us = events::times(events).flatten().max();
            let until_us = latest_us.map(|time_us| time_us.saturating_add(SECRET_MARGIN_US));
            self.secret_until_us = self.secret_until_us.max(until_us);
        }
        let Some(until_us) = self.secret_until_us else { return };
        for window in windows {
            window.events.secret = window.start_us <= until_us;
            // A pause that reaches back into the secret would tell when its last key was pressed.
            window.pause_us =
                window.pause_us.filter(|pause| window.start_us.saturating_sub(*pause) > until_us);
        }
    }
}

/// The events are biometric, so they stay out of logs.
impl std::fmt::Debug for Windower {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Windower").finish_non_exhaustive()
    }
}
