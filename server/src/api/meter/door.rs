//! The two labels of a call: where it came in, and how it ended.

use tonic::{Code, Status};

/// A kind of call.
#[derive(Clone, Copy)]
pub enum Door {
    Attach,
    Push,
    /// One batch of a stream.
    Stream,
    Check,
    Envoy,
    ForwardAuth,
    AuthZen,
    Session,
    Admin,
}

impl Door {
    pub(super) const ALL: [Self; 9] = [
        Self::Attach,
        Self::Push,
        Self::Stream,
        Self::Check,
        Self::Envoy,
        Self::ForwardAuth,
        Self::AuthZen,
        Self::Session,
        Self::Admin,
    ];

    /// Probes, scrapes, reflection and the opening of a stream are no load, and have none.
    pub(super) fn of_path(path: &str) -> Option<Self> {
        Some(match path {
            "/stillyou.v1.VerdictService/Check" => Self::Check,
            "/stillyou.v1.TelemetryService/Push" => Self::Push,
            "/stillyou.v1.TelemetryService/Attach" => Self::Attach,
            "/envoy.service.auth.v3.Authorization/Check" => Self::Envoy,
            "/forward-auth" => Self::ForwardAuth,
            _ if path.starts_with("/access/v1/") => Self::AuthZen,
            _ if path.starts_with("/stillyou.v1.SessionService/") => Self::Session,
            _ if path.starts_with("/stillyou.v1.AdminService/") => Self::Admin,
            _ => return None,
        })
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Attach => "attach",
            Self::Push => "push",
            Self::Stream => "stream",
            Self::Check => "check",
            Self::Envoy => "envoy",
            Self::ForwardAuth => "forward_auth",
            Self::AuthZen => "authzen",
            Self::Session => "session",
            Self::Admin => "admin",
        }
    }

    /// Anyone on the internet can reach the phones' door, and must not decide what is traced.
    pub(super) fn joins_callers_trace(self) -> bool {
        !matches!(self, Self::Attach | Self::Push | Self::Stream)
    }
}

/// How a call ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    /// With an answer, which may be a challenge or a deny.
    Ok,
    /// By the caller's fault.
    Refused,
    /// A queue was full.
    Overloaded,
    /// By our own fault.
    Failed,
    /// The caller stopped waiting.
    Abandoned,
}

impl Outcome {
    pub(super) const ALL: [Self; 5] =
        [Self::Ok, Self::Refused, Self::Overloaded, Self::Failed, Self::Abandoned];

    /// The outcome of a gRPC answer.
    pub fn of<T>(answer: &Result<T, Status>) -> Self {
        answer.as_ref().map_or_else(Status::code, |_| Code::Ok).into()
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Refused => "refused",
            Self::Overloaded => "overloaded",
            Self::Failed => "failed",
            Self::Abandoned => "abandoned",
        }
    }
}

impl From<Code> for Outcome {
    fn from(code: Code) -> Self {
        match code {
            Code::Ok => Self::Ok,
            Code::ResourceExhausted => Self::Overloaded,
            Code::Unavailable | Code::Internal | Code::Unknown => Self::Failed,
            Code::Cancelled | Code::DeadlineExceeded => Self::Abandoned,
            _ => Self::Refused,
        }
    }
}
