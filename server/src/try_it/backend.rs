//! The mock bank's backend. It makes the calls that a real one would, and authenticates nobody.

use axum::{
    Json, Router,
    extract::State,
    http::StatusCode,
    response::{IntoResponse, Response},
    routing::post,
};
use serde::{Deserialize, Serialize};
use stillyou_proto::v1::{
    Authentication, CheckRequest, EraseUserRequest, Level, ReportStepUpRequest, StartRequest, StepUpOutcome,
    Verdict, admin_service_client::AdminServiceClient, session_service_client::SessionServiceClient,
    verdict_service_client::VerdictServiceClient,
};
use tonic::{Code, Status};

use crate::{
    clock::{Clock, timestamp},
    local::{Authorized, LocalServer},
    reasons::sentence,
    wording::word,
};

#[derive(Clone)]
struct Backend {
    sessions: SessionServiceClient<Authorized>,
    verdicts: VerdictServiceClient<Authorized>,
    admin: AdminServiceClient<Authorized>,
}

pub(super) fn routes(server: &LocalServer) -> Router {
    Router::new()
        .route("/bank/sign-in", post(sign_in))
        .route("/bank/check", post(check))
        .route("/bank/step-up", post(step_up))
        .route("/bank/forget", post(forget))
        .with_state(Backend {
            sessions: server.sessions(),
            verdicts: server.verdicts(),
            admin: server.admin(),
        })
}

/// What the page sends with each call.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Call {
    visitor: u32,
    session: String,
    /// Whether the check is for a payment.
    payment: bool,
    challenge: String,
    passed: bool,
}

impl Call {
    fn user(&self) -> String {
        format!("visitor-{}", self.visitor)
    }
}

/// A verdict without its scores, which no phone may see.
#[derive(Serialize)]
struct Answer {
    decision: String,
    why: &'static str,
    challenge: String,
    reference: String,
}

impl From<Option<Verdict>> for Answer {
    fn from(verdict: Option<Verdict>) -> Self {
        let verdict = verdict.unwrap_or_default();
        let (decision, why) = (verdict.decision(), sentence(verdict.reasons().next().unwrap_or_default()));
        Self {
            decision: word(decision.as_str_name()),
            why,
            challenge: verdict.challenge_id,
            reference: verdict.reference,
        }
    }
}

struct Failure(Status);

impl From<Status> for Failure {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (StatusCode::BAD_GATEWAY, self.0.message().to_owned()).into_response()
    }
}

/// As if the visitor had just used a passkey.
fn passkey() -> Option<Authentication> {
    Some(Authentication { time: Some(timestamp(Clock::system().now())), methods: vec!["hwk".to_owned()] })
}

/// Gives the ticket.
async fn sign_in(
    State(mut backend): State<Backend>,
    Json(call): Json<Call>,
) -> Result<Json<String>, Failure> {
    let request = StartRequest {
        user_id: call.user(),
        session_id: call.session,
        authentication: passkey(),
        unmonitored: false,
    };
    Ok(Json(backend.sessions.start(request).await?.into_inner().ticket))
}

async fn check(State(mut backend): State<Backend>, Json(call): Json<Call>) -> Result<Json<Answer>, Failure> {
    let level = if call.payment { Level::High } else { Level::Standard }.into();
    let request =
        CheckRequest { user_id: call.user(), session_id: call.session, level, ..Default::default() };
    Ok(Json(backend.verdicts.check(request).await?.into_inner().verdict.into()))
}

async fn step_up(
    State(mut backend): State<Backend>,
    Json(call): Json<Call>,
) -> Result<Json<Answer>, Failure> {
    let request = ReportStepUpRequest {
        user_id: call.user(),
        session_id: call.session,
        challenge_id: call.challenge,
        outcome: if call.passed { StepUpOutcome::Passed } else { StepUpOutcome::Failed }.into(),
        authentication: passkey(),
    };
    Ok(Json(backend.sessions.report_step_up(request).await?.into_inner().verdict.into()))
}

async fn forget(State(mut backend): State<Backend>, Json(call): Json<Call>) -> Result<Json<()>, Failure> {
    match backend.admin.erase_user(EraseUserRequest { user_id: call.user() }).await {
        Err(status) if status.code() != Code::NotFound => Err(status.into()),
        _ => Ok(Json(())),
    }
}
