//! `stillyou sessions`.

use anyhow::Result;
use stillyou_engine::ids::{SessionKey, UserId};
use stillyou_proto::v1::{Decision, ExplainSessionResponse, SessionSummary};

use super::output;
use crate::{
    authority::Authority,
    wording::{timestamp, word},
};

#[derive(clap::Subcommand)]
pub(super) enum Sessions {
    /// List a user's sessions with their verdicts, newest first
    List {
        /// The user's id
        user: String,
        /// How many to list, up to 1000
        #[arg(long, default_value_t = 100)]
        limit: u32,
    },
    /// Show the verdict changes and the evidence of the session that gave a verdict
    Explain {
        /// The verdict's reference
        reference: String,
    },
    /// Deny a session; the user needs a newer sign-in, and the device approval again
    Revoke(Named),
    /// Label a session as fraud, which deletes its samples for good; it does not revoke the session
    LabelFraud(Named),
}

#[derive(clap::Args)]
pub(super) struct Named {
    /// The user's id
    user: String,
    /// The session's id
    session: String,
}

impl Sessions {
    pub(super) async fn run(self, authority: &Authority) -> Result<()> {
        match self {
            Self::List { user, limit } => list(authority.list(&UserId::new(user)?, limit).await?),
            Self::Explain { reference } => explain(authority.explain(&reference).await?),
            Self::Revoke(Named { user, session }) => {
                authority.revoke(&SessionKey::new(user, session)?).await?;
                output::line("Revoked.")
            }
            Self::LabelFraud(Named { user, session }) => {
                let samples = authority.label_fraud(&SessionKey::new(user, session)?).await?;
                output::line(format!("Labelled as fraud. Deleted {samples} samples."))
            }
        }
    }
}

fn list(sessions: impl IntoIterator<Item = SessionSummary>) -> Result<()> {
    let rows = sessions.into_iter().map(|session| {
        let verdict = session.verdict.unwrap_or_default();
        [
            session.user_id,
            session.session_id,
            timestamp(session.start_time),
            decision(verdict.decision(), verdict.shadow_decision()),
            verdict.reasons().map(|reason| word(reason.as_str_name())).collect::<Vec<_>>().join(", "),
            format!("{:.2}", verdict.trust),
            verdict.reference,
            if session.fraud { "fraud" } else { "" }.to_owned(),
        ]
    });
    output::table(
        ["USER", "SESSION", "STARTED", "VERDICT", "REASON", "TRUST", "REFERENCE", "LABEL"],
        rows,
        "No sessions.",
    )
}

fn explain(story: ExplainSessionResponse) -> Result<()> {
    list(story.session)?;
    output::line("")?;
    let changes = story.changes.into_iter().map(|change| {
        [
            timestamp(change.time),
            decision(change.decision(), change.shadow_decision()),
            word(change.reason().as_str_name()),
            format!("{:.2}", change.trust),
            change.reference,
        ]
    });
    output::table(["CHANGED", "VERDICT", "REASON", "TRUST", "REFERENCE"], changes, "No verdict changes.")?;
    output::line("")?;
    let evidence = story.evidence.into_iter().map(|window| {
        [
            timestamp(window.time),
            word(window.modality().as_str_name()),
            format!("{:+.2}", window.log_odds),
            format!("{:.2}", window.trust),
        ]
    });
    output::table(["SCORED", "MODALITY", "EVIDENCE", "TRUST"], evidence, "No evidence is stored.")
}

fn decision(given: Decision, shadow: Decision) -> String {
    let given = word(given.as_str_name());
    if shadow == Decision::Unspecified {
        given
    } else {
        format!("{given} (shadow: {})", word(shadow.as_str_name()))
    }
}
