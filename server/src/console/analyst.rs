//! Whoever is signed in. A page that takes an [`Analyst`] is shown to nobody else.

use std::sync::Arc;

use aws_lc_rs::{constant_time::verify_slices_are_equal, digest::Digest};
use axum::{
    extract::FromRequestParts,
    http::{header, request::Parts},
    response::{IntoResponse, Redirect, Response},
};
use cookie::{Cookie, SameSite};

use super::{Console, HOME, frame::Problem, link};
use crate::{
    api_key::{KnownKey, Role},
    authority::Action,
    crypto::sha256,
    refusal::Refusal,
};

/// The holder of an API key of role admin or support.
pub(super) struct Analyst {
    pub(super) key: KnownKey,
    /// The value of their cookie.
    secret: String,
}

impl Analyst {
    /// Refuses a key that is not for people.
    pub(super) fn new(key: KnownKey, secret: String) -> Result<Self, Refusal> {
        if matches!(key.role, Role::Admin | Role::Support) {
            Ok(Self { key, secret })
        } else {
            Err(Refusal::NoApiKey)
        }
    }

    /// What names their sign-in in the database.
    pub(super) fn hash(&self) -> Digest {
        sha256(self.secret.as_bytes())
    }

    /// Whether they may do more than read.
    pub(super) fn may_act(&self) -> bool {
        self.key.role == Role::Admin
    }

    /// Goes into each form. Another site can neither read it nor work it out.
    pub(super) fn form_token(&self) -> String {
        hex::encode(sha256(format!("form {}", self.secret).as_bytes()))
    }

    /// Refuses a form that was not made for this sign-in.
    pub(super) fn check_form(&self, token: &str) -> Result<(), Problem> {
        verify_slices_are_equal(token.as_bytes(), self.form_token().as_bytes())
            .map_err(|_| Problem::foreign())
    }

    /// An entry for the audit log, about the user or the session that `arguments` name.
    pub(super) fn action(&self, name: &str, arguments: &[(&str, &str)]) -> Action {
        let mut action = Action::of_key(&self.key.name, format!("console {name}"));
        arguments.iter().for_each(|(argument, value)| action.about(argument, value));
        action
    }
}

impl Console {
    /// The cookie that carries a sign-in's secret. Its prefix keeps a sibling domain from planting one.
    pub(super) fn cookie(&self, secret: String) -> Cookie<'static> {
        let name = if self.tls { "__Host-stillyou-console" } else { "stillyou-console" };
        Cookie::build((name, secret))
            .path("/")
            .secure(self.tls)
            .http_only(true)
            .same_site(SameSite::Strict)
            .build()
    }

    async fn analyst(&self, request: &Parts) -> Result<Analyst, Refusal> {
        self.gate.require_certificate(&request.extensions)?;
        let ours = self.cookie(String::new());
        let secret = (request.headers.get_all(header::COOKIE).iter())
            .flat_map(|cookies| Cookie::split_parse(String::from_utf8_lossy(cookies.as_bytes())))
            .flatten()
            .find_map(|cookie| (cookie.name() == ours.name()).then(|| cookie.value().to_owned()))
            .ok_or(Refusal::NoApiKey)?;
        let now = self.authority.clock.now();
        let key_hash = self.authority.store.use_sign_in(sha256(secret.as_bytes()).as_ref(), now).await?;
        Analyst::new(self.gate.working(&key_hash.ok_or(Refusal::NoApiKey)?).await?, secret)
    }
}

impl FromRequestParts<Arc<Console>> for Analyst {
    type Rejection = Response;

    async fn from_request_parts(request: &mut Parts, console: &Arc<Console>) -> Result<Self, Response> {
        console.analyst(request).await.map_err(|refusal| match refusal {
            Refusal::NoApiKey => {
                let wanted = request.uri.path_and_query().filter(|_| request.method.is_safe());
                let next = format!("{HOME}{}", wanted.map_or("", |page| page.as_str().trim_end_matches('/')));
                Redirect::to(&link("sign-in", [("next", next)])).into_response()
            }
            refusal => Problem::from(refusal).into_response(),
        })
    }
}
