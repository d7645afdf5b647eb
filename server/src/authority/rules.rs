//! The policy in force, and verdicts as the API gives them.

use anyhow::Result;
use stillyou_engine::{
    ids::UserId,
    policy::Policy,
    session::{Session, Tally, Verdict},
    time::Time,
};
use stillyou_proto::v1::{self, Decision, Level, Reason};

use super::reference;
use crate::{crypto::sha256, store::SessionRow};

/// A policy with its revision. A request takes one and keeps to it, whatever is reloaded meanwhile.
pub struct Rules {
    /// The policy.
    pub policy: Policy,
    /// Changes whenever the policy does.
    pub revision: String,
    /// Identifies the bundle that the server scores with.
    pub model_revision: String,
}

impl Rules {
    pub(super) fn new(policy: Policy, model_revision: String) -> Result<Self> {
        let revision = hex::encode(sha256(&serde_json::to_vec(&policy)?)).chars().take(12).collect();
        Ok(Self { policy, revision, model_revision })
    }

    /// The verdict on a row that has just been read or committed.
    pub fn verdict(&self, row: &SessionRow, level: Level, now: Time) -> v1::Verdict {
        let verdict = row.state.verdict(level, &self.policy, now);
        let tallies = row.state.tallies();
        let weight = tallies.clone().map(|(_, tally)| tally.recent.abs()).sum::<f32>().max(f32::MIN_POSITIVE);
        let share = |(modality, tally): (_, Tally)| v1::ModalityShare {
            modality: v1::Modality::from(modality).into(),
            windows: tally.windows,
            share: tally.recent / weight,
        };
        v1::Verdict {
            evidence_windows: tallies.clone().map(|(_, tally)| tally.windows).sum(),
            modalities: tallies.map(share).collect(),
            challenge_id: verdict
                .round
                .map(|round| reference::challenge(row.handle, round))
                .unwrap_or_default(),
            reference: reference::verdict(row.handle, row.version),
            key_protection: key_protection(&row.state).into(),
            ..self.publish(verdict, level)
        }
    }

    /// A verdict on a user that rests on no session's state.
    pub fn closed(&self, user: &UserId, decision: Decision, reason: Reason, level: Level) -> v1::Verdict {
        let enforced = self.policy.needs(level).enforces(user.cohort());
        self.publish(Verdict::closed(decision, reason).enforced(enforced), level)
    }

    /// The engine's verdict in the API's form.
    pub fn publish(&self, verdict: Verdict, level: Level) -> v1::Verdict {
        v1::Verdict {
            decision: verdict.decision.into(),
            reasons: vec![verdict.reason.into()],
            trust: verdict.trust,
            level: level.into(),
            shadow_decision: verdict.shadow.unwrap_or_default().into(),
            policy_revision: self.revision.clone(),
            model_revision: self.model_revision.clone(),
            ..Default::default()
        }
    }
}

fn key_protection(session: &Session) -> v1::KeyProtection {
    session.device().map(|_| session.key_protection().into()).unwrap_or_default()
}
