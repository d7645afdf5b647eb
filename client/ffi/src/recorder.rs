//! What passes from the platform to the client, and when.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use stillyou_client::{Client, Connection};

use crate::{
    clock::Timeline,
    gestures::{Gestures, TouchSample},
    status::{Capture, MonitorStatus},
    typing::Typing,
    wire::{Face, Sensor, TouchAction},
};

/// Core Motion gives accelerations in g, and with the opposite sign to Android's.
const CORE_MOTION_G: f32 = -9.806_65;

/// What is going on around the app. Nothing is captured until the monitor has been told.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, uniffi::Record)]
pub struct Situation {
    /// The app is in front, in a window that the capture layer watches.
    pub foreground: bool,
    /// TalkBack, VoiceOver or the like is on.
    pub screen_reader: bool,
    /// A password, PIN or other secret is being entered.
    pub secret: bool,
}

pub(crate) struct Recorder {
    client: Option<Arc<Client>>,
    situation: Situation,
    timeline: Timeline,
    gestures: Gestures,
    typing: Typing,
    motion_linger: Duration,
    used_at: Instant,
}

impl Recorder {
    pub fn new(timeline: Timeline, dpi: f32, motion_linger: Duration) -> Self {
        Self {
            client: None,
            situation: Situation::default(),
            timeline,
            gestures: Gestures::new(dpi),
            typing: Typing::default(),
            motion_linger,
            used_at: Instant::now(),
        }
    }

    pub fn client(&self) -> Option<Arc<Client>> {
        self.client.clone()
    }

    pub fn set_client(&mut self, client: Option<Client>) {
        self.client = client.map(Arc::new);
        self.start_afresh();
    }

    pub fn set_situation(&mut self, situation: Situation) {
        if std::mem::replace(&mut self.situation, situation) != situation {
            self.start_afresh();
        }
    }

    /// No gesture outlasts a change, so none is sent under rules that no longer hold.
    fn start_afresh(&mut self) {
        self.gestures.forget();
        self.note_use();
        if let Some(client) = &self.client {
            client.set_secret(self.situation.secret);
        }
    }

    fn note_use(&mut self) {
        self.used_at = Instant::now();
        self.timeline.catch_up();
    }

    fn capture(&self) -> Capture {
        let is_live = |client: &Arc<Client>| !matches!(client.state().connection, Connection::Ended(_));
        if self.situation.screen_reader {
            Capture::ScreenReader
        } else if !self.client.as_ref().is_some_and(is_live) {
            Capture::Stopped
        } else if !self.situation.foreground {
            Capture::Background
        } else {
            Capture::Running
        }
    }

    /// The client, if events may go to it now.
    fn capturing(&self) -> Option<Arc<Client>> {
        self.client().filter(|_| self.capture() == Capture::Running)
    }

    /// How much longer motion is wanted, if it is.
    pub fn motion_left(&self) -> Option<Duration> {
        self.capturing()?;
        self.motion_linger.checked_sub(self.used_at.elapsed()).filter(|left| !left.is_zero())
    }

    pub fn status(&self) -> MonitorStatus {
        MonitorStatus {
            capture: self.capture(),
            wants_motion: self.motion_left().is_some(),
            session: self.client.as_deref().map(Into::into),
        }
    }

    pub fn touches(&mut self, samples: Vec<TouchSample>) {
        let Some(client) = self.capturing() else { return };
        for sample in samples {
            if sample.action == TouchAction::Down {
                self.note_use();
            }
            self.typing.touched(sample.awake_us);
            let marked = sample.marked || self.situation.secret;
            for (awake_us, touch) in self.gestures.follow(TouchSample { marked, ..sample }) {
                client.record_touch(self.timeline.place_awake(awake_us), touch);
            }
        }
    }

    pub fn text_change(&mut self, awake_us: i64, growth: i32) {
        if let Some(client) = self.capturing()
            && let Some(key) = self.typing.key(awake_us, growth)
        {
            self.note_use();
            client.record_key(self.timeline.place_awake(awake_us), key);
        }
    }

    pub fn motion(&self, sensor: Sensor, elapsed_us: i64, xyz: [f32; 3]) {
        if let Some(client) = self.capturing() {
            client.record_motion(sensor, self.timeline.place_elapsed(elapsed_us), xyz);
        }
    }

    pub fn core_motion(&self, sensor: Sensor, awake_us: i64, xyz: [f32; 3]) {
        let scale =
            if matches!(sensor, Sensor::Accelerometer | Sensor::Gravity) { CORE_MOTION_G } else { 1.0 };
        if let Some(client) = self.capturing() {
            client.record_motion(sensor, self.timeline.place_awake(awake_us), xyz.map(|value| value * scale));
        }
    }

    pub fn face(&self, face: Face) {
        if let Some(client) = self.capturing() {
            client.record_face(Face { time_us: self.timeline.place_elapsed(face.time_us), ..face });
        }
    }
}
