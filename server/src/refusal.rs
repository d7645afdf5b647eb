//! Every way in which a request can fail. Each door puts these in its own protocol's words.

use std::sync::Arc;

use stillyou_engine::{invalid::Invalid, session::Conflict};

use crate::api_key::Role;

/// Why a request was not carried out.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Refusal {
    /// The request breaks the API's rules.
    #[error(transparent)]
    Invalid(#[from] Invalid),
    /// The session is in no state to take it.
    #[error(transparent)]
    Conflict(#[from] Conflict),
    /// One message for every cause, so that a stranger cannot probe for sessions.
    #[error("signature: is not by the attached device's key over the context string and the payload")]
    Forged,
    /// The ticket is not one of ours.
    #[error("ticket: was not issued by this service; pass on the string from Start unchanged")]
    BadTicket,
    /// A key without a ticket has no session to resume.
    #[error("public_key: has joined no session; attach with a ticket")]
    UnknownDevice,
    /// The backend or the operator named a session that does not exist.
    #[error("no such session")]
    UnknownSession,
    /// The operator named a user who does not exist.
    #[error("no such user")]
    UnknownUser,
    /// Mutual TLS is on, and the connection has no client certificate.
    #[error("this call needs a client certificate from an authority in tls.client_ca")]
    NoCertificate,
    /// The API key is absent, unknown or revoked.
    #[error("authorization: must be `Bearer` and a valid API key; `stillyou keys create` makes one")]
    NoApiKey,
    /// The API key has another role.
    #[error("authorization: this call needs an API key of role {0}")]
    WrongRole(Role),
    /// A queue is full.
    #[error("the server is overloaded; retry shortly")]
    Overloaded,
    /// One session has used up its allowance.
    #[error(
        "this session has sent more than limits.batches_per_second allows, or too many at once; slow down"
    )]
    TooFast,
    /// The server is stopping.
    #[error("the server is shutting down; connect again")]
    Draining,
    /// Our own fault. It is never a verdict.
    #[error("{0:#}")]
    Broken(Arc<anyhow::Error>),
}

impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        Self::Broken(Arc::new(error))
    }
}

impl From<sqlx::Error> for Refusal {
    fn from(error: sqlx::Error) -> Self {
        anyhow::anyhow!("database: {error}").into()
    }
}
