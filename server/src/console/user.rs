//! One user's devices, how far each is enrolled, and their sessions.

use axum::extract::Query;
use maud::{Markup, html};
use serde::Deserialize;
use stillyou_engine::{
    bundle::Bundle,
    ids::UserId,
    modality::Modality,
    session::{Quota, Standing},
};

use super::{
    State,
    actions::{Act, Order},
    analyst::Analyst,
    frame::{self, Page},
    link,
    parts::{self, count},
};
use crate::{authority::Enrolled, clock::timestamp, refusal::Refusal};

const SESSIONS: u32 = 50;

#[derive(Deserialize)]
pub(super) struct Named {
    #[serde(default)]
    id: String,
}

pub(super) async fn page(console: State, analyst: Analyst, Query(Named { id }): Query<Named>) -> Page {
    let (authority, user) = (&console.authority, UserId::new(id.clone())?);
    let read =
        async { Ok::<_, Refusal>((authority.devices(&user).await?, authority.list(&user, SESSIONS).await?)) };
    let (devices, sessions) = authority.audited(analyst.action("user", &[("user", &id)]), read).await?;
    let button = |act, session: &str| {
        html! { @if analyst.may_act() { (Order { act, user: id.clone(), session: session.to_owned() }.button()) } }
    };
    let more = sessions.len() == SESSIONS as usize;
    let content = html! {
        h1 { "User " (parts::id(&id)) }
        @if analyst.may_act() { p.actions { (button(Act::ResetProfile, "")) (button(Act::Erase, "")) } }
        @for enrolled in &devices {
            section {
                (device(enrolled))
                (enrolment(enrolled, &console.bundle))
                p.hint { "The profile learns from confirmed samples as the app is used, and applies them from the next sign-in." }
                @if analyst.may_act() { p.actions { (button(Act::Revoke, &enrolled.device.session_id)) } }
            }
        }
        @if devices.is_empty() {
            section { h2 { "Devices" } p.empty { "No phone has connected. One appears here when the app attaches with its ticket." } }
        }
        section {
            h2 { "Sessions" }
            (parts::sessions(sessions, "No session is stored for this user."))
            @if more { p.hint { "These are the newest " (SESSIONS) ". Search finds any other." } }
        }
    };
    Ok(frame::page(&analyst, "User", "", content))
}

fn device(Enrolled { device, .. }: &Enrolled) -> Markup {
    let (class, standing) = match device.standing {
        Standing::Approved => ("allowed", "Approved"),
        Standing::Unapproved => ("unconfirmed", "Needs approval"),
        Standing::Suspect => ("suspect", "Suspect until a step-up"),
    };
    let last_session =
        html! { a href=(link("search", [("q", &device.session_id)])) { (parts::id(&device.session_id)) } };
    html! {
        h2 { "Device: " (parts::id(&device.phone.model)) }
        (parts::facts([
            ("Standing", html! { span.badge.(class) { (standing) } }),
            ("Since", parts::time(Some(timestamp(device.standing_at)))),
            ("Last session", last_session),
            ("Key thumbprint", html! { code { (device.id.0) } }),
        ]))
    }
}

/// A row for each modality that carries weight or has samples.
fn enrolment(Enrolled { samples, .. }: &Enrolled, bundle: &Bundle) -> Markup {
    let rows = Modality::ALL.into_iter().filter_map(|modality| {
        let stored = samples.iter().find(|counted| counted.modality == modality.name());
        let weighs = bundle.fit(modality).is_some_and(|fit| fit.weight > 0.0);
        let (all, quarantined) = stored.map(|counted| (counted.all, counted.quarantined)).or(weighs.then_some((0, 0)))?;
        let (usable, most) = (all - quarantined, Quota::of(modality).per_device);
        Some([
            html! { (modality.name()) },
            html! { progress value=(usable) max=(most) aria-hidden="true" {} " " (count(usable)) " of at most " (count(most.into())) },
            html! { (count(quarantined)) },
        ])
    });
    parts::table(["Modality", "Samples", "In quarantine"], rows, "No modality carries weight.")
}
