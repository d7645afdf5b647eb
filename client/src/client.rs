//! The app's handle on a monitored session.

use std::sync::Arc;

use stillyou_proto::{
    rows::{Event, Key, Sensed, Touch},
    v1::{Attachment, Decision, Events, Face, KeyProtection, Phone, Sensor},
};
use tokio::{sync::watch, task::JoinHandle, time::timeout};

use crate::{
    Clock, Connection, Counters, Error, Options, Server, Signer, State, attach::attach, delivery, draft,
    session::Session,
};

/// One device in one session. It works on the Tokio runtime that made it, and any thread may record.
///
/// Dropping it stops delivery at once and forgets the buffer. Nothing is ever written to disk.
pub struct Client {
    session: Arc<Session>,
    delivery: JoinHandle<()>,
    key_protection: Result<KeyProtection, String>,
}

impl Client {
    /// Joins the session that `ticket` is for. Safe to repeat.
    pub async fn attach(
        server: impl Into<Server>,
        signer: Arc<dyn Signer>,
        clock: impl Clock,
        ticket: impl Into<String>,
        phone: Phone,
        options: Options,
    ) -> Result<Self, Error> {
        let attachment = Attachment { ticket: ticket.into(), phone: Some(phone), ..Attachment::default() };
        if attachment.ticket.is_empty() {
            // On the wire this would resume the key's previous session.
            let message = "the ticket is empty, so the session is unmonitored, denied or over".to_owned();
            return Err(Error::Ended { code: tonic::Code::FailedPrecondition, message });
        }
        Self::start(server.into(), signer, Box::new(clock), attachment, options).await
    }

    /// Finds the session that this key last joined, after the app was killed or the phone rebooted.
    pub async fn resume(
        server: impl Into<Server>,
        signer: Arc<dyn Signer>,
        clock: impl Clock,
        options: Options,
    ) -> Result<Self, Error> {
        Self::start(server.into(), signer, Box::new(clock), Attachment::default(), options).await
    }

    async fn start(
        mut server: Server,
        signer: Arc<dyn Signer>,
        clock: Box<dyn Clock>,
        attachment: Attachment,
        options: Options,
    ) -> Result<Self, Error> {
        let attached = attach(&mut server, &signer, attachment, &options).await?;
        let key_protection = match attached.attestation_flaw.as_str() {
            "" => Ok(attached.key_protection()),
            flaw => Err(flaw.to_owned()),
        };
        let session = Arc::new(Session::new(attached, clock, options));
        Ok(Self {
            delivery: tokio::spawn(delivery::run(Arc::clone(&session), server, signer)),
            session,
            key_protection,
        })
    }

    /// Records a touch. Like all recording, it never waits for the network or the signer.
    pub fn record_touch(&self, time_us: i64, touch: Touch) {
        self.session.record([Some(Event { time_us, sensed: Sensed::Touch(touch) })]);
    }

    /// Records a key that went down at `time_us`. If only that time is known, pass `Key::default()`.
    pub fn record_key(&self, time_us: i64, key: Key) {
        self.session.record([Some(Event { time_us, sensed: Sensed::Key(key) })]);
    }

    /// Records a motion reading, in Android's axes and units.
    pub fn record_motion(&self, sensor: Sensor, time_us: i64, xyz: [f32; 3]) {
        self.session.record([Some(Event { time_us, sensed: Sensed::Motion(sensor, xyz) })]);
    }

    /// Records an aligned crop of the holder's face, in the size that the operator's model takes. The
    /// server looks at one face in five seconds at most.
    pub fn record_face(&self, face: Face) {
        self.session.record_face(face);
    }

    /// Records events that are already in columns.
    pub fn record(&self, events: &Events) {
        let rows = draft::rows(events);
        if let Some(Some(latest)) = rows.last().filter(|_| events.secret) {
            self.session.ledger().outbox.draft.cover(latest.time_us);
        }
        self.session.record(rows);
    }

    /// Says that a secret field, such as a password or a PIN, has gained or lost the focus. In between,
    /// keys are sent without their kind, and the server scores what it is sent but stores none of it.
    pub fn set_secret(&self, secret: bool) {
        self.session.set_secret(secret);
    }

    /// Sends what has been recorded, waits for the answers, and returns the latest decision.
    ///
    /// It fails if one of those batches is refused, or if they are still waiting after
    /// [`Options::patience`]. Neither that nor cancelling it stops their delivery.
    pub async fn flush(&self) -> Result<Decision, Error> {
        let batches = self.session.seal();
        let answered = self.session.until(|ledger| {
            let refusal = ledger.refusal.as_ref().filter(|(sequence, _)| batches.contains(sequence));
            (ledger.outbox.waiting().start >= batches.end).then(|| refusal.map(|(_, error)| error.clone()))
        });
        let patience = self.session.options.patience;
        let answered = timeout(patience, answered).await;
        let State { decision, connection, signer_failure } = self.state();
        match (answered, connection, signer_failure) {
            (_, Connection::Ended(error), _) | (Ok(Some(error)), ..) => Err(error),
            (Ok(None), ..) => Ok(decision),
            (Err(_), _, Some(failure)) => Err(failure.into()),
            (Err(_), Connection::Retrying(error), _) => Err(error),
            (Err(_), ..) => Err(Error::Unavailable(format!("batches are still waiting after {patience:?}"))),
        }
    }

    /// How the server takes the key to be held, or why its attestation proved nothing.
    pub fn key_protection(&self) -> Result<KeyProtection, &str> {
        self.key_protection.as_ref().copied().map_err(String::as_str)
    }

    /// The decision and the connection now.
    pub fn state(&self) -> State {
        self.session.state.borrow().clone()
    }

    /// Follows changes of [`Self::state`]. Clone each value rather than keep it borrowed.
    pub fn watch(&self) -> watch::Receiver<State> {
        self.session.state.subscribe()
    }

    /// What has become of the recorded events.
    pub fn counters(&self) -> Counters {
        self.session.ledger().outbox.counters()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        self.delivery.abort();
    }
}

impl std::fmt::Debug for Client {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Client").field("state", &self.state()).finish_non_exhaustive()
    }
}
