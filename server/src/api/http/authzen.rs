//! OpenID AuthZEN 1.0: access evaluation, batch evaluation and discovery.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequest, Request, State},
    http::header,
    middleware::Next,
    response::Response,
};
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use stillyou_engine::{ids::SessionKey, invalid::Invalid};
use stillyou_proto::v1::{Decision, Level, Verdict};

use super::only;
use crate::{
    api::{Doors, gateway},
    api_key::Role,
    check::{Act, Caller, Question},
    refusal::Refusal,
    wording::word,
};

pub(super) const EVALUATION: &str = "/access/v1/evaluation";
pub(super) const EVALUATIONS: &str = "/access/v1/evaluations";

const MOST_EVALUATIONS: usize = 256;

/// One request, or the defaults of a batch. Unknown members are ignored, as the specification asks.
#[derive(Deserialize)]
struct Evaluation {
    subject: Option<Subject>,
    action: Option<Action>,
    resource: Option<Resource>,
}

#[derive(Deserialize)]
struct Subject {
    r#type: String,
    id: String,
    #[serde(default)]
    properties: SubjectProperties,
}

#[derive(Default, Deserialize)]
struct SubjectProperties {
    session_id: Option<String>,
    key_thumbprint: Option<String>,
}

#[derive(Deserialize)]
struct Action {
    name: String,
}

#[derive(Deserialize)]
struct Resource {
    r#type: String,
    id: String,
}

#[derive(Deserialize)]
struct Batch {
    #[serde(flatten)]
    defaults: Evaluation,
    #[serde(default)]
    evaluations: Vec<Evaluation>,
    #[serde(default)]
    options: Options,
}

#[derive(Default, Deserialize)]
struct Options {
    #[serde(default)]
    evaluations_semantic: Semantic,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Semantic {
    #[default]
    ExecuteAll,
    DenyOnFirstDeny,
    PermitOnFirstPermit,
}

impl Evaluation {
    fn question(&self, defaults: &Self) -> Result<Question, Invalid> {
        let subject =
            self.subject.as_ref().or(defaults.subject.as_ref()).ok_or_else(|| Invalid::missing("subject"))?;
        let action =
            self.action.as_ref().or(defaults.action.as_ref()).ok_or_else(|| Invalid::missing("action"))?;
        let resource = self
            .resource
            .as_ref()
            .or(defaults.resource.as_ref())
            .ok_or_else(|| Invalid::missing("resource"))?;
        let caller = if subject.r#type == "access_token" {
            Caller::Bearing(Some(subject.id.clone()).filter(|token| !token.is_empty()))
        } else {
            let session = subject
                .properties
                .session_id
                .clone()
                .ok_or_else(|| Invalid::missing("subject.properties.session_id"))?;
            Caller::Named(SessionKey::new(subject.id.clone(), session)?)
        };
        let act = match resource.r#type.as_str() {
            "route" => Act::Route { method: action.name.clone(), path: resource.id.clone() },
            "level" => {
                let level = Level::from_str_name(&format!("LEVEL_{}", resource.id.to_uppercase()));
                Act::Level(level.ok_or_else(|| Invalid::new("resource.id", "must be low, standard or high"))?)
            }
            _ => Act::Action(action.name.clone()),
        };
        Ok(Question { caller, act, bound_key: subject.properties.key_thumbprint.clone() })
    }

    async fn alone(&self, doors: &Doors) -> Result<Json<Value>, Refusal> {
        Ok(Json(decision(&doors.checker.check(self.question(self)?).await?)))
    }

    /// A fault of this item is its own answer. A fault of ours fails the batch, as it is no decision.
    async fn in_batch(&self, defaults: &Self, doors: &Doors) -> Result<Value, Refusal> {
        Ok(match self.question(defaults) {
            Ok(question) => decision(&doors.checker.check(question).await?),
            Err(invalid) => {
                json!({ "decision": false, "context": { "error": { "status": 400, "message": invalid.to_string() } } })
            }
        })
    }
}

fn decision(verdict: &Verdict) -> Value {
    let mut context = vec![
        ("verdict", json!(word(verdict.decision().as_str_name()))),
        ("reasons", verdict.reasons().map(|reason| word(reason.as_str_name())).collect()),
        ("level", json!(word(verdict.level().as_str_name()))),
        ("trust", json!((f64::from(verdict.trust) * 1e3).round() / 1e3)),
        ("reference", json!(verdict.reference)),
        ("policy_revision", json!(verdict.policy_revision)),
        ("model_revision", json!(verdict.model_revision)),
    ];
    if verdict.shadow_decision() != Decision::Unspecified {
        context.push(("shadow", json!(word(verdict.shadow_decision().as_str_name()))));
    }
    if verdict.decision() == Decision::Challenge {
        let step_up = json!({
            "challenge_id": verdict.challenge_id,
            "acr_values": verdict.acr_values,
            "www_authenticate": gateway::www_authenticate(verdict),
        });
        context.push(("step_up", step_up));
    }
    json!({ "decision": verdict.decision() == Decision::Allow, "context": Value::from_iter(context) })
}

/// Checks the API key before it reads the body.
async fn read<T: serde::de::DeserializeOwned>(doors: &Doors, request: Request) -> Result<T, Refusal> {
    let authorization = only(request.headers(), "authorization").map(String::from);
    doors.gate.require(request.extensions(), authorization.as_deref(), Role::Policy).await?;
    Ok(Json::from_request(request, &())
        .await
        .map_err(|rejection| Invalid::new("body", rejection.body_text()))?
        .0)
}

pub(super) async fn evaluation(
    State(doors): State<Arc<Doors>>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    read::<Evaluation>(&doors, request).await?.alone(&doors).await
}

pub(super) async fn evaluations(
    State(doors): State<Arc<Doors>>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    let Batch { defaults, evaluations, options } = read(&doors, request).await?;
    if evaluations.is_empty() {
        return defaults.alone(&doors).await;
    }
    if evaluations.len() > MOST_EVALUATIONS {
        return Err(
            Invalid::new("evaluations", format!("must have at most {MOST_EVALUATIONS} entries")).into()
        );
    }
    // A check is cheap and they share one read, so all are made and the answer is cut short afterwards.
    let checks: Vec<_> = evaluations.iter().map(|item| item.in_batch(&defaults, &doors)).collect();
    let mut answers = try_join_all(checks).await?;
    let stop_at = match options.evaluations_semantic {
        Semantic::ExecuteAll => None,
        Semantic::DenyOnFirstDeny => Some(false),
        Semantic::PermitOnFirstPermit => Some(true),
    };
    if let Some(last) =
        answers.iter().position(|answer| answer.get("decision").and_then(Value::as_bool) == stop_at)
    {
        answers.truncate(last + 1);
    }
    Ok(Json(json!({ "evaluations": answers })))
}

/// The identifier must be the very one that the caller used to find this document.
pub(super) async fn configuration(
    State(doors): State<Arc<Doors>>,
    request: Request,
) -> Result<Json<Value>, Refusal> {
    let host = request
        .uri()
        .authority()
        .map(|host| host.as_str())
        .or_else(|| only(request.headers(), header::HOST.as_str()));
    let base = format!(
        "{}://{}",
        if doors.tls { "https" } else { "http" },
        host.ok_or_else(|| Invalid::missing("host"))?
    );
    Ok(Json(json!({
        "policy_decision_point": base,
        "access_evaluation_endpoint": format!("{base}{EVALUATION}"),
        "access_evaluations_endpoint": format!("{base}{EVALUATIONS}"),
    })))
}

pub(super) async fn echo_request_id(request: Request, next: Next) -> Response {
    const NAME: &str = "x-request-id";
    let id = request.headers().get(NAME).cloned();
    let mut response = next.run(request).await;
    id.map(|id| response.headers_mut().insert(NAME, id));
    response
}
