//! The lists behind the overview's figures.

use axum::extract::Query;
use maud::html;
use serde::Deserialize;
use stillyou_proto::v1::{Decision, Reason};

use super::{
    State,
    analyst::Analyst,
    frame::{self, Page},
    link, parts,
};
use crate::reasons::{self, Concern, sentence};

const ROWS: u32 = 100;

/// The kinds of live session, each with its title and meaning.
pub(super) const KINDS: [(Option<Concern>, &str, &str); 4] = [
    (None, "All", "Signed in, and not yet over"),
    (Some(Concern::Allowed), "Allowed", "At the standard level"),
    (Some(Concern::Unconfirmed), "Unconfirmed", "Challenged for want of evidence"),
    (Some(Concern::Suspect), "Suspect", "Challenged until a step-up"),
];

/// Whether a verdict belongs to a kind.
pub(super) fn shows(kind: Option<Concern>, decision: Decision, reason: Reason) -> bool {
    kind.is_none_or(|kind| kind == Concern::of(decision, Decision::Unspecified, reason))
}

/// The reasons that speak against a holder.
pub(super) fn alarming() -> Vec<Reason> {
    reasons::all()
        .filter(|reason| matches!(Concern::of_refusal(*reason), Concern::Suspect | Concern::Denied))
        .collect()
}

#[derive(Deserialize)]
pub(super) struct Filter {
    show: Option<Concern>,
    reason: Option<String>,
}

pub(super) async fn live(
    console: State,
    analyst: Analyst,
    Query(Filter { show, .. }): Query<Filter>,
) -> Page {
    let verdicts: Vec<_> = reasons::all()
        .flat_map(|reason| {
            [Decision::Allow, Decision::Challenge, Decision::Deny].map(|decision| (decision, reason))
        })
        .filter(|&(decision, reason)| shows(show, decision, reason))
        .collect();
    let authority = &console.authority;
    let rows = authority
        .audited(analyst.action("live", &[]), authority.store.live_sessions(&verdicts, ROWS))
        .await?;
    let content = html! {
        h1 { "Live sessions" }
        nav.tabs aria-label="Kinds of session" {
            @for (kind, title, _) in KINDS {
                a href=(link("live", [("show", kind)])) aria-current=[(kind == show).then_some("page")] { (title) }
            }
        }
        section {
            (parts::sessions(rows.iter().map(|row| authority.summary(row)), "No session of this kind is running."))
            @if rows.len() == ROWS as usize { p.hint { "These are the newest " (ROWS) ". Search finds any other." } }
        }
    };
    Ok(frame::page(&analyst, "Live sessions", "", content))
}

pub(super) async fn latest(console: State, analyst: Analyst, Query(filter): Query<Filter>) -> Page {
    let only = filter.reason.as_deref().and_then(Reason::from_str_name);
    let (authority, reasons) = (&console.authority, only.map_or_else(alarming, |reason| vec![reason]));
    let changes = authority
        .audited(analyst.action("latest", &[]), authority.store.latest_changes(&reasons, ROWS))
        .await?;
    let title =
        if only.is_some() { "Latest verdicts for one reason" } else { "Latest suspicions and denials" };
    let content = html! {
        h1 { (title) }
        @if let Some(reason) = only { p { (sentence(reason)) } }
        section { (parts::changes(&changes, "There have been none lately.")) }
    };
    Ok(frame::page(&analyst, title, "", content))
}
