//! The analyst's console. Its pages are rendered here and run no script, and each read of stored data is audited.

mod actions;
mod analyst;
mod challenges;
mod frame;
mod lists;
mod overview;
mod parts;
mod search;
mod session;
mod sign_in;
mod timeline;
mod user;

use std::sync::Arc;

use axum::{
    Router,
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::{self, Next},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use serde::Serialize;
use stillyou_engine::bundle::Bundle;

use self::frame::Problem;
use crate::{api_key::Gate, authority::Authority};

/// Where the console is, on the HTTP port.
pub const HOME: &str = "/console";

/// Even if a user's text did get into a page as markup, it could run, load and send nothing.
const CONTENT_POLICY: &str = "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'";

/// What the pages draw on.
pub struct Console {
    /// Reads and changes sessions.
    pub authority: Arc<Authority>,
    /// Checks the keys that analysts sign in with.
    pub gate: Gate,
    /// Says which modalities carry weight.
    pub bundle: Arc<Bundle>,
    /// Whether browsers reach it over TLS.
    pub tls: bool,
}

type State = axum::extract::State<Arc<Console>>;

impl Console {
    /// Every page.
    pub fn routes(self) -> Router {
        let style = ([(header::CONTENT_TYPE, "text/css; charset=utf-8")], include_str!("style.css"));
        let pages = Router::new()
            .route("/", get(overview::page))
            .route("/live", get(lists::live))
            .route("/latest", get(lists::latest))
            .route("/search", get(search::page))
            .route("/session", get(session::page))
            .route("/user", get(user::page))
            .route("/act", get(actions::confirm).post(actions::carry_out))
            .route("/sign-in", get(sign_in::form).post(sign_in::sign_in))
            .route("/sign-out", post(sign_in::sign_out))
            .route("/style.css", get(style))
            .fallback(async || Problem::new(StatusCode::NOT_FOUND, "There is no such page."))
            .layer(middleware::from_fn(guard))
            .with_state(Arc::new(self));
        Router::new().nest(HOME, pages).route(&format!("{HOME}/"), get(Redirect::permanent(HOME)))
    }
}

/// The address of a page.
fn link(page: &str, query: impl Serialize) -> String {
    let query = serde_urlencoded::to_string(query).unwrap_or_default();
    format!("{HOME}/{page}{}{query}", if query.is_empty() { "" } else { "?" })
}

/// Refuses a form that a browser says came from elsewhere, and keeps pages out of frames and caches.
async fn guard(request: Request, next: Next) -> Response {
    let foreign = request.headers().get("sec-fetch-site").is_some_and(|site| site != "same-origin");
    let mut response = if foreign && !request.method().is_safe() {
        Problem::foreign().into_response()
    } else {
        next.run(request).await
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::CACHE_CONTROL, "no-store"),
        (header::REFERRER_POLICY, "same-origin"),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
