//! The first page: live sessions, how often verdicts went against a session, and why.

use std::{cmp::Reverse, time::Duration};

use futures_util::future::try_join3;
use maud::{Markup, html};
use stillyou_proto::v1::{Decision, Reason};

use super::{
    State,
    analyst::Analyst,
    frame::{self, Page},
    link, lists,
    parts::{self, count},
};
use crate::{
    clock::timestamp,
    reasons::{self, Concern, sentence},
    store::Period,
};

const PERIOD: Duration = Duration::from_hours(24);
const LATEST: u32 = 10;
const COMMONEST: usize = 8;

pub(super) async fn page(console: State, analyst: Analyst) -> Page {
    let (authority, alarming) = (&console.authority, lists::alarming());
    let (store, since) = (&authority.store, authority.clock.now() - PERIOD);
    let read = try_join3(store.live_counts(), store.period(since), store.latest_changes(&alarming, LATEST));
    let (live, period, latest) = authority.audited(analyst.action("overview", &[]), read).await?;
    let in_shadow = authority.rules().policy.levels.standard.enforce_percent < 100;
    let content = html! {
        h1 { "Overview" }
        @if in_shadow {
            p.note { "Shadow mode is on. Verdicts are counted as they would have been without it." }
        }
        section { h2 { "Live sessions" } (live_sessions(&live)) }
        .columns {
            section { h2 { "Verdict rates" } (rates(&period)) }
            section { h2 { "Commonest reasons" } (commonest(&period)) }
        }
        section {
            h2 { "Latest suspicions and denials" }
            (parts::changes(&latest, "None lately. Each will be listed here, with a link to its timeline."))
            @if latest.len() == LATEST as usize { p { a href=(link("latest", ())) { "Show more" } } }
        }
    };
    Ok(frame::page(&analyst, "Overview", "", content))
}

fn live_sessions(counts: &[(Decision, Reason, i64)]) -> Markup {
    let total = |wanted| {
        counts
            .iter()
            .filter(|&&(decision, reason, _)| lists::shows(wanted, decision, reason))
            .map(|row| row.2)
            .sum()
    };
    html! {
        .tiles {
            @for (wanted, title, meaning) in lists::KINDS {
                a.tile.(wanted.map_or("all", Concern::name)) href=(link("live", [("show", wanted)])) {
                    strong { (count(total(wanted))) } span { (title) } small { (meaning) }
                }
            }
        }
        @if counts.is_empty() {
            p.empty { "No session is running. One appears when your backend reports a sign-in with " code { "Start" } "." }
        }
    }
}

/// How many of the period's sessions had reasons that `matter`.
fn having(period: &Period, matter: impl Fn(&[Reason]) -> bool) -> i64 {
    period.sessions.iter().filter(|(reasons, _)| matter(reasons)).map(|(_, sessions)| sessions).sum()
}

fn rates(period: &Period) -> Markup {
    let all = having(period, |_| true);
    let had =
        |reasons: &[Reason], concern| reasons.iter().any(|reason| Concern::of_refusal(*reason) == concern);
    let untroubled =
        |reasons: &[Reason]| reasons.iter().all(|reason| Concern::of_refusal(*reason) == Concern::Over);
    let rates = [
        ("Always allowed", having(period, untroubled)),
        ("Challenged as unconfirmed", having(period, |reasons| had(reasons, Concern::Unconfirmed))),
        ("Challenged as suspect", having(period, |reasons| had(reasons, Concern::Suspect))),
        ("Denied", having(period, |reasons| had(reasons, Concern::Denied))),
    ];
    let rows = rates.into_iter().filter(|_| all > 0).map(|(name, sessions)| {
        let percent = format!("{:.1}%", 100.0 * sessions as f64 / all as f64);
        [
            html! { (name) },
            html! { (count(sessions)) },
            html! { progress value=(sessions) max=(all) aria-hidden="true" {} " " (percent) },
        ]
    });
    html! {
        (parts::table(["Verdict", "Sessions", "Share"], rows, "No verdict has changed in the last 24 hours."))
        @if all > 0 {
            p.hint {
                "Counts each session whose verdict has changed since " (parts::time(Some(timestamp(period.since))))
                ". One may be in several rows."
            }
        }
    }
}

fn commonest(period: &Period) -> Markup {
    let mut counts: Vec<_> = reasons::all()
        .filter(|reason| Concern::of_refusal(*reason) != Concern::Over)
        .map(|reason| (reason, having(period, |reasons| reasons.contains(&reason))))
        .filter(|(_, sessions)| *sessions > 0)
        .collect();
    counts.sort_by_key(|(_, sessions)| Reverse(*sessions));
    let rows = counts.into_iter().take(COMMONEST).map(|(reason, sessions)| {
        let list = link("latest", [("reason", reason.as_str_name())]);
        [html! { a href=(list) { (sentence(reason)) } }, html! { (count(sessions)) }]
    });
    parts::table(["Reason", "Sessions"], rows, "No session was challenged or denied in that time.")
}
