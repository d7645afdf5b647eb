//! One session's story: where it stands, how trust moved, and what became of its challenges.

use std::collections::BTreeMap;

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;
use stillyou_proto::v1::{
    ExplainSessionResponse, KeyProtection, SessionSummary, Verdict, VerdictChange, WindowEvidence,
};

use super::{
    State,
    actions::{Act, Order},
    analyst::Analyst,
    challenges,
    frame::{self, Page},
    parts::{self, Gist},
    timeline,
};
use crate::{authority::reference, reasons::Concern, wording::word};

#[derive(Deserialize)]
pub(super) struct Named {
    #[serde(default)]
    reference: String,
}

pub(super) async fn page(console: State, analyst: Analyst, Query(Named { reference }): Query<Named>) -> Page {
    let (authority, action) = (&console.authority, analyst.action("session", &[("reference", &reference)]));
    let ExplainSessionResponse { session, changes, evidence } =
        authority.audited(action, authority.explain(&reference)).await?;
    let mut session = session.unwrap_or_default();
    let verdict = session.verdict.take().unwrap_or_default();
    let (gist, then) = (Gist::from(&verdict), superseded(&changes, &reference));
    let order = |act| Order { act, user: session.user_id.clone(), session: session.session_id.clone() };
    let content = html! {
        h1 { "Session " (parts::id(&session.session_id)) }
        @if let Some(then) = then {
            p.note {
                "At reference " code { (reference.trim()) } " the standard level's verdict was: "
                (Gist::from(then).badge()) " " (Gist::from(then).why())
            }
        }
        section {
            p.verdict { (gist.badge()) (parts::fraud_badge(&session)) " " (gist.why()) }
            @if gist.concern == Concern::Allowed || then.is_some_and(|then| Gist::from(then).concern == Concern::Allowed) {
                p.hint {
                    "A single request may still have been refused, which is not recorded. The high level needs more "
                    "trust and recent evidence, and a token that is bound to another phone's key is denied."
                }
            }
            (facts(&session, &verdict))
            @if analyst.may_act() { p.actions { (order(Act::Revoke).button()) (order(Act::LabelFraud).button()) } }
        }
        section {
            h2 { "Trust and evidence" }
            (timeline::draw(&changes, &evidence, &authority.rules().policy))
            @if !evidence.is_empty() { (modalities(&evidence)) }
        }
        section { h2 { "Challenges" } (challenges(&changes)) }
        section { h2 { "Every change of verdict" } (history(&changes)) }
    };
    Ok(frame::page(&analyst, "Session", "", content))
}

/// The verdict that stood at `reference`, if another has followed it.
fn superseded<'a>(changes: &'a [VerdictChange], reference: &str) -> Option<&'a VerdictChange> {
    let version = reference::version(reference)?;
    let later = changes.iter().position(|change| reference::version(&change.reference) > Some(version))?;
    changes.get(later.checked_sub(1)?)
}

/// A verdict that closes a session carries no trust.
fn trust(gist: Gist, trust: f32) -> Markup {
    html! { @if matches!(gist.concern, Concern::Denied | Concern::Over) { "–" } @else { (format!("{trust:.2}")) } }
}

fn facts(session: &SessionSummary, verdict: &Verdict) -> Markup {
    let phone = match verdict.key_protection() {
        KeyProtection::Unspecified => "None has connected",
        KeyProtection::Unproven => "Its key is not attested",
        KeyProtection::UnverifiedSystem => "Unlocked or modified system",
        KeyProtection::AppAttest => "Attested by Apple",
        KeyProtection::Tee | KeyProtection::StrongBox => "Its key is in hardware",
    };
    parts::facts([
        ("User", parts::user_link(&session.user_id)),
        ("Started", parts::time(session.start_time)),
        ("Trust now", trust(verdict.into(), verdict.trust)),
        ("Phone", html! { (phone) }),
        ("Latest reference", parts::session_link(&verdict.reference, html! { code { (verdict.reference) } })),
    ])
}

/// The chart's lanes in figures.
fn modalities(evidence: &[WindowEvidence]) -> Markup {
    let mut lanes = BTreeMap::<_, Vec<_>>::new();
    evidence.iter().for_each(|window| lanes.entry(window.modality()).or_default().push(window.log_odds));
    let rows = lanes.into_iter().map(|(modality, windows)| {
        let side = |sign: f32| {
            let taken: Vec<_> = windows.iter().filter(|log_odds| sign * **log_odds > 0.0).collect();
            html! { (taken.len()) @if !taken.is_empty() { (format!(", weighing {:+.1}", taken.into_iter().sum::<f32>())) } }
        };
        [html! { (word(modality.as_str_name())) }, html! { (windows.len()) }, side(1.0), side(-1.0)]
    });
    parts::table(["Modality", "Windows", "For the holder", "Against"], rows, "")
}

fn challenges(changes: &[VerdictChange]) -> Markup {
    let rows = challenges::outcomes(changes).map(|(opened, outcome, closed)| {
        [
            parts::session_link(&opened.reference, parts::time(opened.time)),
            Gist::from(opened).why(),
            html! { strong { (outcome) } },
            closed.map_or_else(|| html! { "–" }, |closed| parts::time(closed.time)),
        ]
    });
    parts::table(
        ["Opened", "Why", "Outcome", "Closed"],
        rows,
        "This session has not been challenged at the standard level.",
    )
}

fn history(changes: &[VerdictChange]) -> Markup {
    let rows = changes.iter().map(|change| {
        let gist = Gist::from(change);
        [
            parts::session_link(&change.reference, parts::time(change.time)),
            gist.badge(),
            gist.why(),
            trust(gist, change.trust),
        ]
    });
    parts::table(["When", "Verdict", "Why", "Trust"], rows, "Its changes have outlived their retention.")
}
