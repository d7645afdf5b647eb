//! The one object that Kotlin and Swift hold.

use std::{
    future::pending,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use stillyou_client::{Client, Error};
use tokio::{sync::Notify, time::timeout};
use tokio_util::sync::CancellationToken;

use crate::{
    clock::{PhoneClock, Timeline},
    error::MonitorError,
    gestures::TouchSample,
    recorder::{Recorder, Situation},
    settings::MonitorSettings,
    signer::{DeviceSigner, Foreign},
    status::{MonitorStatus, SessionStatus},
    wire::{Counters, Decision, Face, Phone, Sensor},
};

/// Serves one session after another for as long as the app runs. Any thread may call it, and only the
/// asynchronous calls wait for the network or the signer.
#[derive(uniffi::Object)]
pub struct Monitor {
    settings: MonitorSettings,
    phone: Phone,
    timeline: Timeline,
    state: Mutex<State>,
    changed: Notify,
}

struct State {
    recorder: Recorder,
    /// Ends the calls that still wait on behalf of the current session.
    stopping: CancellationToken,
}

#[uniffi::export(async_runtime = "tokio")]
impl Monitor {
    /// Captures nothing and opens no connection. The settings are checked when they are first used.
    #[uniffi::constructor]
    pub fn new(settings: MonitorSettings, phone: Phone, clock: Arc<dyn PhoneClock>) -> Self {
        let timeline = Timeline::new(clock);
        let recorder = Recorder::new(timeline.clone(), phone.dpi, settings.linger());
        let state = Mutex::new(State { recorder, stopping: CancellationToken::new() });
        Self { settings, phone, timeline, state, changed: Notify::new() }
    }

    /// Leaves any session, and joins the one that `ticket` is for. Safe to repeat.
    pub async fn attach(&self, signer: Arc<dyn DeviceSigner>, ticket: String) -> Result<(), MonitorError> {
        self.start(signer, Some(ticket)).await
    }

    /// Leaves any session, and finds the one that this key last joined, as after a kill or a reboot.
    pub async fn resume(&self, signer: Arc<dyn DeviceSigner>) -> Result<(), MonitorError> {
        self.start(signer, None).await
    }

    /// Stops capturing and forgets what has not been delivered. A waiting `attach`, `resume` or `flush` throws.
    pub fn stop(&self) {
        self.leave();
    }

    /// Sends what has been recorded, and returns the decision that the server acknowledged it with.
    pub async fn flush(&self) -> Result<Decision, MonitorError> {
        let (client, stopping) = {
            let state = self.state();
            (state.recorder.client().ok_or_else(MonitorError::stopped)?, state.stopping.clone())
        };
        Ok(stopping.run_until_cancelled(client.flush()).await.ok_or_else(MonitorError::stopped)??)
    }

    /// Says what is going on around the app. It holds across sessions.
    pub fn set_situation(&self, situation: Situation) {
        self.change(|recorder| recorder.set_situation(situation));
    }

    /// Records the samples of one of the platform's events, each finger's oldest first.
    pub fn record_touches(&self, samples: Vec<TouchSample>) {
        self.change(|recorder| recorder.touches(samples));
    }

    /// Records that the focused field's text grew by `growth` characters, or shrank.
    pub fn record_text_change(&self, awake_us: i64, growth: i32) {
        self.change(|recorder| recorder.text_change(awake_us, growth));
    }

    /// Records a reading as Android gives it: in SI units, on the clock that counts sleep.
    pub fn record_motion(&self, sensor: Sensor, elapsed_us: i64, x: f32, y: f32, z: f32) {
        self.state().recorder.motion(sensor, elapsed_us, [x, y, z]);
    }

    /// Records a reading as Core Motion gives it: accelerations in g, on the clock that stops in sleep.
    pub fn record_core_motion(&self, sensor: Sensor, awake_us: i64, x: f32, y: f32, z: f32) {
        self.state().recorder.core_motion(sensor, awake_us, [x, y, z]);
    }

    /// Records a face, in the size that the operator's model takes.
    pub fn record_face(&self, face: Face) {
        self.state().recorder.face(face);
    }

    /// The status now.
    pub fn status(&self) -> MonitorStatus {
        self.state().recorder.status()
    }

    /// The status, as soon as it is other than `seen`.
    pub async fn next_status(&self, seen: Option<MonitorStatus>) -> MonitorStatus {
        loop {
            // Every source of change is listened to before the status is read.
            let changed = self.changed.notified();
            let (session, motion_left, status) = {
                let recorder = &self.state().recorder;
                (recorder.client().map(|client| client.watch()), recorder.motion_left(), recorder.status())
            };
            if seen.as_ref() != Some(&status) {
                return status;
            }
            let session_changed = async {
                match session {
                    Some(mut session) => drop(session.changed().await),
                    None => pending().await,
                }
            };
            tokio::select! {
                () = changed => {}
                _ = timeout(motion_left.unwrap_or(Duration::MAX), session_changed) => {}
            }
        }
    }

    /// What has become of this session's events.
    pub fn counters(&self) -> Counters {
        self.state().recorder.client().map(|client| client.counters()).unwrap_or_default()
    }
}

impl Monitor {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Wakes `next_status` only for news, as each waking is a call into the app's main thread.
    fn change(&self, change: impl FnOnce(&mut Recorder)) {
        let recorder = &mut self.state().recorder;
        let before = recorder.status();
        change(recorder);
        if recorder.status() != before {
            self.changed.notify_waiters();
        }
    }

    /// Ends the current session here, and returns what will end the next.
    fn leave(&self) -> CancellationToken {
        let mut state = self.state();
        std::mem::take(&mut state.stopping).cancel();
        state.recorder.set_client(None);
        self.changed.notify_waiters();
        state.stopping.clone()
    }

    async fn start(&self, signer: Arc<dyn DeviceSigner>, ticket: Option<String>) -> Result<(), MonitorError> {
        let stopping = self.leave();
        let joined = stopping.run_until_cancelled(self.join(Arc::new(Foreign(signer)), ticket)).await;
        let mut state = self.state();
        let client = joined.filter(|_| !stopping.is_cancelled()).ok_or_else(MonitorError::stopped)??;
        state.recorder.set_client(Some(client));
        self.changed.notify_waiters();
        Ok(())
    }

    async fn join(&self, signer: Arc<Foreign>, ticket: Option<String>) -> Result<Client, MonitorError> {
        let (server, options, key) =
            (self.settings.endpoint()?, self.settings.options(), Arc::clone(&signer));
        let clock = self.timeline.clone();
        let client = match ticket {
            Some(ticket) => Client::attach(server, key, clock, ticket, self.phone.clone(), options).await?,
            None => Client::resume(server, key, clock, options).await?,
        };
        signer.attached(SessionStatus::from(&client).key_protection).await.map_err(Error::from)?;
        Ok(client)
    }
}
