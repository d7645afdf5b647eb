//! The pieces that several pages show.

use maud::{Markup, html};
use prost_types::Timestamp;
use stillyou_proto::v1::{Decision, Reason, SessionSummary, Verdict, VerdictChange};

use super::link;
use crate::{
    reasons::{Concern, sentence},
    wording::{self, word},
};

/// Rows under a header, or `if_empty`. On a narrow screen each cell carries its own label.
pub(super) fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [Markup; N]>,
    if_empty: &str,
) -> Markup {
    let mut rows = rows.into_iter().peekable();
    html! {
        @if rows.peek().is_none() {
            p.empty { (if_empty) }
        } @else {
            table {
                thead { tr { @for name in header { th scope="col" { (name) } } } }
                tbody {
                    @for row in rows {
                        tr { @for (name, cell) in header.iter().zip(row) { td data-label=(name) { div { (cell) } } } }
                    }
                }
            }
        }
    }
}

/// Names with their values.
pub(super) fn facts(facts: impl IntoIterator<Item = (&'static str, Markup)>) -> Markup {
    html! { dl { @for (name, value) in facts { div { dt { (name) } dd { (value) } } } } }
}

/// Text from outside, set apart so that its direction cannot rearrange ours.
pub(super) fn id(text: &str) -> Markup {
    html! { bdi.id { (text) } }
}

pub(super) fn user_link(user: &str) -> Markup {
    html! { a href=(link("user", [("id", user)])) { (id(user)) } }
}

/// A link to the timeline around a verdict.
pub(super) fn session_link(reference: &str, label: Markup) -> Markup {
    html! { a href=(link("session", [("reference", reference)])) { (label) } }
}

pub(super) fn time(time: Option<Timestamp>) -> Markup {
    let exact = wording::timestamp(time);
    html! { time datetime=(exact) { (exact.replace('T', " ").replace('Z', " UTC")) } }
}

/// A count, with its thousands set apart.
pub(super) fn count(count: i64) -> String {
    indicatif::HumanCount(count.unsigned_abs()).to_string()
}

/// A verdict or a change of one, as far as pages show it.
#[derive(Clone, Copy)]
pub(super) struct Gist {
    pub(super) concern: Concern,
    pub(super) reason: Reason,
    /// Whether shadow mode let the session through all the same.
    pub(super) in_shadow: bool,
}

impl Gist {
    fn new(decision: Decision, shadow: Decision, reason: Reason) -> Self {
        let in_shadow = matches!(shadow, Decision::Challenge | Decision::Deny);
        Self { concern: Concern::of(decision, shadow, reason), reason, in_shadow }
    }

    pub(super) fn badge(self) -> Markup {
        let words = match (self.concern, self.in_shadow) {
            (Concern::Allowed, _) => "Allowed",
            (Concern::Over, _) => "Over",
            (Concern::Denied, false) => "Denied",
            (Concern::Denied, true) => "Would be denied",
            (_, false) => "Challenged",
            (_, true) => "Would be challenged",
        };
        html! { span.badge.(self.concern.name()) { (words) } }
    }

    /// The reason in plain words, and as the code that gateways and logs have.
    pub(super) fn why(self) -> Markup {
        html! { (sentence(self.reason)) " " code { (word(self.reason.as_str_name())) } }
    }
}

impl From<&Verdict> for Gist {
    fn from(verdict: &Verdict) -> Self {
        Self::new(verdict.decision(), verdict.shadow_decision(), verdict.reasons().next().unwrap_or_default())
    }
}

impl From<&VerdictChange> for Gist {
    fn from(change: &VerdictChange) -> Self {
        Self::new(change.decision(), change.shadow_decision(), change.reason())
    }
}

pub(super) fn fraud_badge(session: &SessionSummary) -> Markup {
    html! { @if session.fraud { " " span.badge.denied { "Fraud" } } }
}

pub(super) fn sessions(sessions: impl IntoIterator<Item = SessionSummary>, if_empty: &str) -> Markup {
    let rows = sessions.into_iter().map(|mut session| {
        let verdict = session.verdict.take().unwrap_or_default();
        let gist = Gist::from(&verdict);
        [
            session_link(&verdict.reference, id(&session.session_id)),
            user_link(&session.user_id),
            time(session.start_time),
            html! { (gist.badge()) (fraud_badge(&session)) },
            html! { (sentence(gist.reason)) },
        ]
    });
    table(["Session", "User", "Started", "Now", "Why"], rows, if_empty)
}

/// Changes of many sessions' verdicts.
pub(super) fn changes(changes: &[VerdictChange], if_empty: &str) -> Markup {
    let rows = changes.iter().map(|change| {
        [
            session_link(&change.reference, id(&change.session_id)),
            user_link(&change.user_id),
            time(change.time),
            Gist::from(change).badge(),
            html! { (sentence(change.reason())) },
        ]
    });
    table(["Session", "User", "When", "Verdict", "Why"], rows, if_empty)
}
