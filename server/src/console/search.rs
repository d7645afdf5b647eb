//! One box finds a user, a session, or the verdict that a reference names.

use axum::{
    extract::Query,
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use serde::Deserialize;
use stillyou_engine::invalid::check_text;

use super::{
    State,
    analyst::Analyst,
    frame::{self, Problem},
    link, parts,
};
use crate::{authority::reference, refusal::Refusal};

const ROWS: u32 = 25;

#[derive(Deserialize)]
pub(super) struct Sought {
    #[serde(default)]
    q: String,
}

pub(super) async fn page(
    console: State,
    analyst: Analyst,
    Query(Sought { q }): Query<Sought>,
) -> Result<Response, Problem> {
    let (authority, text) = (&console.authority, q.trim());
    check_text("the search", text)?;
    let store = &authority.store;
    let find = async {
        let referenced = match reference::session(text) {
            Some(handle) => store.session_by_handle(handle).await?,
            None => None,
        };
        Ok::<_, Refusal>((
            referenced,
            store.users_beginning(text, ROWS).await?,
            store.sessions_beginning(text, ROWS).await?,
        ))
    };
    let (referenced, users, sessions) =
        authority.audited(analyst.action("search", &[("user", text)]), find).await?;
    let only = match (referenced, users.as_slice(), sessions.as_slice()) {
        (Some(_), ..) => Some(link("session", [("reference", text)])),
        (None, [user], []) if user == text => Some(link("user", [("id", user)])),
        (None, [], [row]) if row.key.session() == text => {
            Some(link("session", [("reference", row.handle.to_string())]))
        }
        _ => None,
    };
    if let Some(page) = only {
        return Ok(Redirect::to(&page).into_response());
    }
    let content = html! {
        h1 { "Search for " (parts::id(text)) }
        @if users.is_empty() && sessions.is_empty() {
            p.empty {
                "Nothing matches. Give the beginning of a user's or a session's id, with the same capitals, or a "
                "verdict's whole reference, which looks like " code { "3fa85f6457174562-12" } "."
            }
        } @else {
            section {
                h2 { "Users" }
                (parts::table(["User"], users.iter().map(|user| [parts::user_link(user)]), "No user's id begins so."))
            }
            section {
                h2 { "Sessions" }
                (parts::sessions(sessions.iter().map(|row| authority.summary(row)), "No session's id begins so."))
            }
            @if users.len().max(sessions.len()) == ROWS as usize {
                p.hint { "Each list stops at " (ROWS) ". Give more of the id to narrow it." }
            }
        }
    };
    Ok(frame::page(&analyst, "Search", text, content).into_response())
}
