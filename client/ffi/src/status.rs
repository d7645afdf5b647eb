//! What the app is told.

use stillyou_client::{self as client, Client, State};

use crate::wire::{Decision, KeyProtection};

/// All that the phone knows. It never learns a score.
#[derive(Debug, PartialEq, Eq, uniffi::Record)]
pub struct MonitorStatus {
    /// Whether events are being captured, or why not.
    pub capture: Capture,
    /// Whether the motion sensors should run.
    pub wants_motion: bool,
    /// The session, from `attach` or `resume` until `stop`.
    pub session: Option<SessionStatus>,
}

/// Whether events are being captured. Where several reasons hold, the first is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, uniffi::Enum)]
pub enum Capture {
    /// No: a screen reader is on. Have the backend mark the session unmonitored, or it will go stale.
    ScreenReader,
    /// No: there is no session, or it has ended.
    Stopped,
    /// No: the app is not in front.
    Background,
    /// Yes.
    Running,
}

/// What the server last said.
#[derive(Debug, PartialEq, Eq, uniffi::Record)]
pub struct SessionStatus {
    /// A cue for the app's screens.
    pub decision: Decision,
    /// How delivery is going.
    pub delivery: Delivery,
    /// Set while the signer is failing.
    pub signer_failure: Option<String>,
    /// How the server takes the key to be held.
    pub key_protection: KeyProtection,
    /// Why an attestation proved nothing, for the app's developer.
    pub attestation_flaw: Option<String>,
}

/// How delivery is going.
#[derive(Debug, PartialEq, Eq, uniffi::Enum)]
pub enum Delivery {
    /// The latest attempt was answered.
    Online,
    /// The latest attempt failed. Batches are buffered until one succeeds.
    Retrying { reason: String },
    /// The session takes no more. It takes a new ticket.
    Ended { reason: String },
}

impl From<&Client> for SessionStatus {
    fn from(client: &Client) -> Self {
        let State { decision, connection, signer_failure } = client.state();
        Self {
            decision,
            delivery: match connection {
                client::Connection::Online => Delivery::Online,
                client::Connection::Retrying(error) => Delivery::Retrying { reason: error.to_string() },
                client::Connection::Ended(error) => Delivery::Ended { reason: error.to_string() },
            },
            signer_failure: signer_failure.map(|failure| failure.0),
            key_protection: client.key_protection().unwrap_or(KeyProtection::Unproven),
            attestation_flaw: client.key_protection().err().map(str::to_owned),
        }
    }
}
