//! The one place where a refusal becomes a gRPC or an HTTP status.

use std::time::Duration;

use axum::{
    Extension,
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use stillyou_engine::{invalid::Invalid, session::Conflict};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

use crate::refusal::Refusal;

const RETRY_AFTER: Duration = Duration::from_secs(1);

impl Refusal {
    /// Its status in gRPC and in HTTP.
    pub fn codes(&self) -> (Code, StatusCode) {
        match self {
            Self::Invalid(_) => (Code::InvalidArgument, StatusCode::BAD_REQUEST),
            Self::Conflict(Conflict::SequenceTaken) => (Code::AlreadyExists, StatusCode::CONFLICT),
            Self::Conflict(_) => (Code::FailedPrecondition, StatusCode::CONFLICT),
            Self::Forged | Self::BadTicket | Self::NoApiKey | Self::NoCertificate => {
                (Code::Unauthenticated, StatusCode::UNAUTHORIZED)
            }
            Self::WrongRole(_) => (Code::PermissionDenied, StatusCode::FORBIDDEN),
            Self::UnknownDevice | Self::UnknownSession | Self::UnknownUser => {
                (Code::NotFound, StatusCode::NOT_FOUND)
            }
            Self::Overloaded | Self::TooFast => (Code::ResourceExhausted, StatusCode::SERVICE_UNAVAILABLE),
            Self::Draining | Self::Broken(_) => (Code::Unavailable, StatusCode::SERVICE_UNAVAILABLE),
        }
    }

    /// What the caller is told. The cause of our own fault goes to the log instead.
    pub fn tell(&self) -> String {
        if let Self::Broken(_) = self {
            tracing::error!(error = %self, "request failed");
            return "the server cannot answer now; this is not a verdict, so retry".to_owned();
        }
        self.to_string()
    }
}

impl From<Refusal> for Status {
    fn from(refusal: Refusal) -> Self {
        let ((code, _), message) = (refusal.codes(), refusal.tell());
        let details = match refusal {
            Refusal::Invalid(Invalid { field, cause }) => {
                ErrorDetails::with_bad_request_violation(field, cause)
            }
            Refusal::Overloaded | Refusal::TooFast | Refusal::Broken(_) => {
                ErrorDetails::with_retry_info(Some(RETRY_AFTER))
            }
            _ => return Self::new(code, message),
        };
        Self::with_error_details(code, message, details)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let (code, status) = self.codes();
        let header = match status {
            StatusCode::UNAUTHORIZED => Some([(header::WWW_AUTHENTICATE, "Bearer".to_owned())]),
            StatusCode::SERVICE_UNAVAILABLE => {
                Some([(header::RETRY_AFTER, RETRY_AFTER.as_secs().to_string())])
            }
            _ => None,
        };
        // For the meter, since 503 alone does not tell overload from a fault.
        (status, header, Extension(code), self.tell()).into_response()
    }
}
