//! Draws trust against the thresholds, and under it a lane of evidence for each modality.
//!
//! Across, everything is in percent, so that the chart fits any screen and its text keeps its size.

use std::{collections::BTreeSet, ops::Range, time::Duration};

use maud::{Markup, html};
use prost_types::Timestamp;
use stillyou_engine::{policy::Policy, time::Time};
use stillyou_proto::v1::{Modality, VerdictChange, WindowEvidence};

use super::parts::Gist;
use crate::{
    clock::from_timestamp,
    reasons::Concern,
    wording::{self, word},
};

/// Heights, in pixels.
const TRUST: f32 = 180.0;
const LANE: f32 = 56.0;
const AXIS: f32 = 24.0;

/// A change of verdict this near to the evidence is drawn with it. An expiry hours later would squash it.
const NEAR: Duration = Duration::from_mins(1);

/// Evidence of this weight fills half a lane.
const HEAVY: f32 = 0.6;

pub(super) fn draw(changes: &[VerdictChange], evidence: &[WindowEvidence], policy: &Policy) -> Markup {
    let Some(span) = Span::around(changes, evidence) else {
        return html! {
            p.empty {
                "There is no evidence to draw. The phone has sent too little to score, the session is not "
                "monitored, or its evidence has outlived its retention."
            }
        };
    };
    let modalities: BTreeSet<_> = evidence.iter().map(WindowEvidence::modality).collect();
    let height = TRUST + LANE * modalities.len() as f32;
    html! {
        figure.timeline {
            svg width="100%" height=(height + AXIS) role="img" aria-label="Trust and evidence over time. The tables below hold the figures." {
                (bands(changes, &span, height))
                rect.frame width="100%" height=(TRUST) {}
                @for (_, name, needs) in policy.levels.each() {
                    (rule(y(needs.min_trust), &format!("{name} {:.2}", needs.min_trust), "threshold"))
                }
                svg width="100%" height=(TRUST) viewBox={ "0 0 100 " (TRUST) } preserveAspectRatio="none" {
                    path.trust d=(curve(changes, evidence, &span)) {}
                }
                @for (place, modality) in modalities.into_iter().enumerate() {
                    (lane(modality, evidence, &span, TRUST + LANE * (place as f32 + 0.5)))
                }
                (axis(&span, height + AXIS - 6.0))
            }
            figcaption {
                span.key.trust { "Trust" }
                span.key.for { "For the holder" }
                span.key.against { "Against" }
                span.key.unconfirmed { "Unconfirmed" }
                span.key.suspect { "Suspect" }
                span.key.denied { "Denied" }
                span { "Times are in UTC. The thresholds are today's." }
            }
        }
    }
}

/// The time that the chart covers.
struct Span(Range<Time>);

impl Span {
    fn around(changes: &[VerdictChange], evidence: &[WindowEvidence]) -> Option<Self> {
        let (first, last) = (at(evidence.first()?.time), at(evidence.last()?.time));
        let near = changes
            .iter()
            .map(|change| at(change.time))
            .filter(|time| (first - NEAR..last + NEAR).contains(time));
        let (start, end) = near.fold((first, last), |(start, end), time| (start.min(time), end.max(time)));
        // The margin leaves room to show the last verdict.
        Some(Self(start..end + (end.since(start) / 25).max(Duration::from_secs(1))))
    }

    /// From 0 to 100.
    fn x(&self, time: Time) -> f32 {
        let Range { start, end } = self.0;
        (100.0 * time.since(start).div_duration_f32(end.since(start))).min(100.0)
    }
}

fn at(time: Option<Timestamp>) -> Time {
    time.and_then(from_timestamp).unwrap_or_default()
}

fn y(trust: f32) -> f32 {
    (TRUST * (1.0 - trust)).round()
}

fn percent(x: f32) -> String {
    format!("{x:.2}%")
}

fn rule(y: f32, label: &str, class: &str) -> Markup {
    html! { line.(class) x2="100%" y1=(y) y2=(y) {} text.label x="-8" y=(y) { (label) } }
}

/// Shades each stretch by the verdict that held.
fn bands(changes: &[VerdictChange], span: &Span, height: f32) -> Markup {
    let ends = changes.iter().skip(1).map(|next| span.x(at(next.time))).chain([100.0]);
    html! {
        @for (change, end) in changes.iter().zip(ends) {
            @let start = span.x(at(change.time));
            rect.band.(Gist::from(change).concern.name()) x=(percent(start)) width=(percent((end - start).max(0.0))) height=(height) {}
        }
    }
}

/// Trust holds each recorded value until the next. Decay in between is not recorded.
fn curve(changes: &[VerdictChange], evidence: &[WindowEvidence], span: &Span) -> String {
    let open = changes
        .iter()
        .filter(|change| !matches!(Gist::from(*change).concern, Concern::Denied | Concern::Over));
    let mut points: Vec<_> = (open.map(|change| (at(change.time), change.trust)))
        .chain(evidence.iter().map(|window| (at(window.time), window.trust)))
        .filter(|(time, _)| span.0.contains(time))
        .collect();
    points.sort_by_key(|(time, _)| *time);
    let steps =
        points.iter().enumerate().map(|(place, &(time, trust))| match (place, span.x(time), y(trust)) {
            (0, x, y) => format!("M{x:.2} {y}"),
            (_, x, y) => format!("H{x:.2}V{y}"),
        });
    steps.chain(["h1".to_owned()]).collect()
}

fn lane(modality: Modality, evidence: &[WindowEvidence], span: &Span, middle: f32) -> Markup {
    html! {
        (rule(middle, &word(modality.as_str_name()), "baseline"))
        @for window in evidence.iter().filter(|window| window.modality() == modality) {
            @let x = percent(span.x(at(window.time)));
            @let reach = (window.log_odds / HEAVY).clamp(-1.0, 1.0) * (LANE / 2.0 - 3.0);
            line.(if reach < 0.0 { "against" } else { "for" }) x1=(x) x2=(x) y1=(middle) y2=(format!("{:.1}", middle - reach)) {}
        }
    }
}

fn axis(Span(Range { start, end }): &Span, y: f32) -> Markup {
    html! {
        @for (share, anchor) in [(0.0, "start"), (0.5, "middle"), (1.0, "end")] {
            @let time = wording::time(*start + end.since(*start).mul_f32(share));
            text x=(percent(100.0 * share)) y=(y) text-anchor=(anchor) {
                (time.split(['T', 'Z']).nth(1).unwrap_or_default())
            }
        }
    }
}
