//! Trades an API key for a cookie that lapses, so that the key itself never rests in a browser.

use axum::{
    Form,
    extract::Query,
    http::{Extensions, HeaderValue, StatusCode, header},
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use serde::Deserialize;

use super::{
    HOME, State,
    analyst::Analyst,
    frame::{self, Problem},
    link,
};
use crate::{
    crypto::{self, sha256},
    refusal::Refusal,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Fields {
    /// The page that was asked for.
    next: String,
    key: String,
    token: String,
}

pub(super) async fn form(Query(fields): Query<Fields>) -> Markup {
    render(&fields.next, false)
}

pub(super) async fn sign_in(
    console: State,
    request: Extensions,
    Form(fields): Form<Fields>,
) -> Result<Response, Problem> {
    console.gate.require_certificate(&request)?;
    let (key_hash, secret) = (sha256(fields.key.trim().as_bytes()), hex::encode(crypto::secret()));
    let analyst =
        match console.gate.working(key_hash.as_ref()).await.and_then(|key| Analyst::new(key, secret.clone()))
        {
            Err(Refusal::NoApiKey) => {
                tracing::warn!("a sign-in to the console was refused");
                return Ok((StatusCode::FORBIDDEN, render(&fields.next, true)).into_response());
            }
            analyst => analyst?,
        };
    let (authority, hash) = (&console.authority, analyst.hash());
    let record = authority.store.add_sign_in(hash.as_ref(), key_hash.as_ref(), authority.clock.now());
    authority.audited(analyst.action("sign-in", &[]), record).await?;
    let cookie = [(header::SET_COOKIE, console.cookie(secret).to_string())];
    Ok((cookie, Redirect::to(within_console(&fields.next))).into_response())
}

pub(super) async fn sign_out(
    console: State,
    analyst: Analyst,
    Form(fields): Form<Fields>,
) -> Result<Response, Problem> {
    analyst.check_form(&fields.token)?;
    console.authority.store.delete_sign_in(analyst.hash().as_ref()).await?;
    let mut cookie = console.cookie(String::new());
    cookie.make_removal();
    Ok(([(header::SET_COOKIE, cookie.to_string())], Redirect::to(&link("sign-in", ()))).into_response())
}

/// `next`, unless it would send the analyst to another site.
fn within_console(next: &str) -> &str {
    if next.starts_with(HOME) && HeaderValue::from_str(next).is_ok() { next } else { HOME }
}

fn render(next: &str, refused: bool) -> Markup {
    let content = html! {
        form.card.narrow method="post" action=(link("sign-in", ())) {
            h1 { "Sign in" }
            @if refused {
                p.error role="alert" { "That is not a working key of role admin or support." }
            }
            input type="hidden" name="next" value=(next);
            label for="key" { "API key" }
            input #key type="password" name="key" autocomplete="current-password" required autofocus;
            button.primary { "Sign in" }
            p.hint {
                "An operator makes one for each person with "
                code { "stillyou keys create NAME --role admin" } ", or with the role " code { "support" }
                " for reading only."
            }
        }
    };
    frame::bare("Sign in", content)
}
