//! Forward auth, for nginx's `auth_request` and Traefik's `forwardAuth`.

use std::sync::Arc;

use anyhow::anyhow;
use axum::{
    extract::State,
    http::{Extensions, HeaderMap},
    response::{AppendHeaders, IntoResponse, Response},
};
use stillyou_engine::invalid::Invalid;

use super::only;
use crate::{
    api::{Doors, gateway},
    api_key::Role,
    check::{Act, Caller, Question},
    refusal::Refusal,
};

/// `Authorization` holds the user's token here, so the gateway's own key travels in this header.
const KEY_HEADER: &str = "x-stillyou-authorization";

pub(super) async fn check(
    State(doors): State<Arc<Doors>>,
    extensions: Extensions,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    // A 401 or 403 would reach the client as a challenge or a deny, but the fault is the operator's.
    doors.gate.require(&extensions, only(&headers, KEY_HEADER), Role::Policy).await.map_err(|refusal| {
        match refusal {
            Refusal::NoApiKey | Refusal::WrongRole(_) => {
                anyhow!("{KEY_HEADER} must be `Bearer` and an API key of role policy").into()
            }
            Refusal::NoCertificate => anyhow!("{refusal}").into(),
            other => other,
        }
    })?;
    let needed =
        |name| only(&headers, name).map(String::from).ok_or_else(|| Invalid::new(name, "is required, once"));
    let question = Question {
        caller: Caller::Bearing(gateway::token(only(&headers, "authorization"))),
        act: Act::Route { method: needed("x-forwarded-method")?, path: needed("x-forwarded-uri")? },
        bound_key: None,
    };
    let (status, headers) = gateway::answer(&doors.checker.check(question).await?);
    Ok((status, AppendHeaders(headers)).into_response())
}
