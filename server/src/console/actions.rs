//! What an admin can change. Each act is asked for on one page, and confirmed on the next.

use axum::{Form, extract::Query};
use maud::{Markup, html};
use serde::{Deserialize, Serialize};
use stillyou_engine::ids::{SessionKey, UserId};

use super::{
    HOME, State,
    analyst::Analyst,
    frame::{self, Page},
    link, parts,
};
use crate::{
    api_key::Role,
    authority::{Authority, Receipt},
    refusal::Refusal,
};

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Act {
    Revoke,
    LabelFraud,
    ResetProfile,
    Erase,
}

impl Act {
    /// Its name in the audit log, its title, and what it does.
    fn words(self) -> [&'static str; 3] {
        match self {
            Self::Revoke => [
                "revoke",
                "Revoke the session",
                "The session is denied at once, and its phone loses its approval. The user needs a newer sign-in.",
            ],
            Self::LabelFraud => [
                "label-fraud",
                "Label as fraud",
                "What the profile learned from this session is deleted for good, and it learns nothing more. \
                 A running session goes on until you revoke it.",
            ],
            Self::ResetProfile => [
                "reset-profile",
                "Reset the profile",
                "The samples and profiles of all this user's phones are deleted for good. They enrol anew in \
                 their next session.",
            ],
            Self::Erase => [
                "erase",
                "Erase the user",
                "Everything about this user is deleted for good: phones, sessions, samples and history. Open \
                 challenges and denials go too.",
            ],
        }
    }
}

/// An act and its object.
#[derive(Serialize, Deserialize)]
pub(super) struct Order {
    pub(super) act: Act,
    pub(super) user: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(super) session: String,
}

impl Order {
    /// Leads to the confirmation.
    pub(super) fn button(&self) -> Markup {
        let [_, title, _] = self.act.words();
        html! { a.button href=(link("act", self)) { (title) "…" } }
    }

    async fn carry_out(&self, authority: &Authority) -> Result<Markup, Refusal> {
        let user = UserId::new(self.user.clone())?;
        let session = || SessionKey::new(self.user.clone(), self.session.clone());
        let erased = |what, receipt: Receipt| {
            html! {
                p { (what) " Keep this receipt for as long as older backups, so that a restore does not undo it." }
                p { code { (receipt.to_string()) } }
            }
        };
        Ok(match self.act {
            Act::Revoke => {
                authority.revoke(&session()?).await?;
                html! { p { "The session is revoked." } }
            }
            Act::LabelFraud => {
                let samples = authority.label_fraud(&session()?).await?;
                html! { p { "The session is labelled as fraud. Samples deleted: " (samples) "." } }
            }
            Act::ResetProfile => erased("The profile is reset.", authority.reset_profile(&user).await?),
            Act::Erase => erased("The user is erased.", authority.erase_user(&user).await?),
        })
    }
}

#[derive(Deserialize)]
pub(super) struct Confirmation {
    #[serde(default)]
    token: String,
}

fn require_admin(analyst: &Analyst) -> Result<(), Refusal> {
    if analyst.may_act() { Ok(()) } else { Err(Refusal::WrongRole(Role::Admin)) }
}

pub(super) async fn confirm(analyst: Analyst, Query(order): Query<Order>) -> Page {
    require_admin(&analyst)?;
    let [_, title, effect] = order.act.words();
    let on_session = matches!(order.act, Act::Revoke | Act::LabelFraud);
    let objects =
        [("User", &order.user)].into_iter().chain(on_session.then_some(("Session", &order.session)));
    let content = html! {
        form.card.narrow method="post" action=(link("act", &order)) {
            h1 { (title) "?" }
            (parts::facts(objects.map(|(name, id)| (name, parts::id(id)))))
            p { (effect) }
            input type="hidden" name="token" value=(analyst.form_token());
            p.actions {
                a.button href=(link("user", [("id", &order.user)])) { "Cancel" }
                button.danger { (title) }
            }
        }
    };
    Ok(frame::page(&analyst, title, "", content))
}

pub(super) async fn carry_out(
    console: State,
    analyst: Analyst,
    Query(order): Query<Order>,
    Form(Confirmation { token }): Form<Confirmation>,
) -> Page {
    analyst.check_form(&token)?;
    let (authority, [name, ..]) = (&console.authority, order.act.words());
    let action = analyst.action(name, &[("user", &order.user), ("session", &order.session)]);
    // Inside the audit, so that a refused attempt is on record too.
    let attempt = async {
        require_admin(&analyst)?;
        order.carry_out(authority).await
    };
    let result = authority.audited(action, attempt).await?;
    let content = html! {
        .card.narrow {
            h1 { "Done" }
            (result)
            p {
                @if order.act == Act::Erase {
                    a href=(HOME) { "Back to the overview" }
                } @else {
                    "Back to " (parts::user_link(&order.user))
                }
            }
        }
    };
    Ok(frame::page(&analyst, "Done", "", content))
}
