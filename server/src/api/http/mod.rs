//! The HTTP doors.
//!
//! They have a port of their own because gRPC reports every error, even an unknown path, with HTTP
//! status 200, which a gateway would take for an allow.

mod authzen;
mod forward_auth;
mod monitoring;

use std::sync::Arc;

use axum::{
    Extension, Json, Router,
    error_handling::HandleErrorLayer,
    extract::State,
    http::{HeaderMap, StatusCode},
    middleware,
    routing::{any, get, post},
};
use tower::{BoxError, ServiceBuilder};

use super::{Doors, PATIENCE, out_of_patience};
use crate::signals::{JWKS_PATH, Transmitter};

impl Doors {
    /// Forward auth, AuthZEN, probes, metrics, the public documents of Shared Signals, and `console`.
    pub fn http_routes(self: Arc<Self>, console: Router) -> Router {
        let publish = |document: fn(&Transmitter) -> serde_json::Value| {
            get(async move |State(doors): State<Arc<Self>>| {
                doors.transmitter.as_deref().map(document).map(Json).ok_or(StatusCode::NOT_FOUND)
            })
        };
        let in_time = HandleErrorLayer::new(async |error: BoxError| out_of_patience(error));
        Router::new()
            .route("/forward-auth", any(forward_auth::check))
            .route(authzen::EVALUATION, post(authzen::evaluation))
            .route(authzen::EVALUATIONS, post(authzen::evaluations))
            .route("/.well-known/authzen-configuration", get(authzen::configuration))
            .route("/.well-known/ssf-configuration", publish(Transmitter::metadata))
            .route(JWKS_PATH, publish(Transmitter::jwks))
            .route("/livez", get(monitoring::live))
            .route("/readyz", get(monitoring::ready))
            .route("/metrics", get(monitoring::metrics).layer(Extension(monitoring::Scrapers::new())))
            .with_state(self.clone())
            .merge(console)
            .layer(
                ServiceBuilder::new()
                    .layer(self.meter.clone())
                    .layer(middleware::from_fn(authzen::echo_request_id))
                    .layer(in_time)
                    .timeout(PATIENCE),
            )
    }
}

/// A header's value. One that is repeated has none, since others might read a different copy.
fn only<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    let mut values = headers.get_all(name).iter();
    str::from_utf8(values.next().filter(|_| values.next().is_none())?.as_bytes()).ok()
}
