//! What surrounds every page, and the page for a request that failed.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use maud::{DOCTYPE, Markup, html};
use stillyou_engine::invalid::Invalid;

use super::{HOME, analyst::Analyst, link};
use crate::refusal::Refusal;

/// A page, or why there is none.
pub(super) type Page = Result<Markup, Problem>;

/// A page for someone who is signed in. `searched` stays in the search box.
pub(super) fn page(analyst: &Analyst, title: &str, searched: &str, content: Markup) -> Markup {
    let tools = html! {
        form.search role="search" action=(link("search", ())) {
            input type="search" name="q" value=(searched) required accesskey="s" autocapitalize="off" spellcheck="false"
                aria-label="User, session or reference" placeholder="User, session or reference";
            button { "Search" }
        }
        form.account method="post" action=(link("sign-out", ())) {
            span { bdi { (analyst.key.name) } @if !analyst.may_act() { " · read only" } }
            input type="hidden" name="token" value=(analyst.form_token());
            button { "Sign out" }
        }
    };
    document(title, tools, content)
}

/// A page for anybody.
pub(super) fn bare(title: &str, content: Markup) -> Markup {
    document(title, html! {}, content)
}

fn document(title: &str, tools: Markup, content: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) " · StillYou" }
                link rel="stylesheet" href=(link("style.css", ()));
                link rel="icon" href="data:,";
            }
            body {
                a.skip href="#content" { "Skip to the content" }
                header { a.brand href=(HOME) { "StillYou" } (tools) }
                main #content { (content) }
            }
        }
    }
}

/// Why a request failed.
pub(super) struct Problem {
    status: StatusCode,
    message: String,
}

impl Problem {
    pub(super) fn new(status: StatusCode, message: &str) -> Self {
        Self { status, message: message.to_owned() }
    }

    /// For a form that may have come from another site.
    pub(super) fn foreign() -> Self {
        let message = "The form came from another site or an earlier sign-in, so nothing was changed.";
        Self::new(StatusCode::FORBIDDEN, message)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let message = match refusal {
            Refusal::UnknownSession => {
                "There is no such session. It may have been erased, or have outlived its retention."
            }
            Refusal::UnknownUser => "There is no such user. They may have been erased.",
            Refusal::WrongRole(_) => "Your key can only read. Ask someone who has the admin role.",
            _ => &refusal.tell(),
        };
        Self::new(refusal.codes().1, message)
    }
}

impl From<Invalid> for Problem {
    fn from(invalid: Invalid) -> Self {
        Refusal::from(invalid).into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let title = self.status.canonical_reason().unwrap_or("Error");
        let content = html! {
            .card.narrow { h1 { (title) } p { (self.message) } p { a href=(HOME) { "Back to the overview" } } }
        };
        (self.status, bare(title, content)).into_response()
    }
}
