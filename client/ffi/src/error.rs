//! What is thrown in Kotlin and Swift.

use stillyou_client::Error;

/// Why a call failed.
#[derive(Debug, PartialEq, Eq, thiserror::Error, uniffi::Error)]
pub enum MonitorError {
    /// The settings cannot be used.
    #[error("{reason}")]
    BadSettings { reason: String },
    /// The key could not be used. Batches stay in the buffer, and signing is tried again.
    #[error("{reason}")]
    SignerFailed { reason: String },
    /// The server is out of reach, busy or not trusted. Batches stay in the buffer, and are sent again.
    #[error("{reason}")]
    Unavailable { reason: String },
    /// The server refused one batch or attachment. Later batches go on.
    #[error("{reason}")]
    Refused { reason: String },
    /// There is no session, or it is over, unmonitored or not this key's. It takes a new ticket.
    #[error("{reason}")]
    Ended { reason: String },
}

impl MonitorError {
    pub(crate) fn stopped() -> Self {
        Self::Ended { reason: "the monitor is stopped; attach with a ticket, or resume".to_owned() }
    }
}

impl From<Error> for MonitorError {
    fn from(error: Error) -> Self {
        let reason = error.to_string();
        match error {
            Error::Signer(_) => Self::SignerFailed { reason },
            Error::Unavailable(_) => Self::Unavailable { reason },
            Error::Refused(_) => Self::Refused { reason },
            Error::Ended { .. } => Self::Ended { reason },
        }
    }
}
