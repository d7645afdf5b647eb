//! The one decision function behind every door.

mod jwks;
mod token;

use std::sync::Arc;

use anyhow::{Context, Result};
use stillyou_engine::{
    ids::{SessionKey, UserId},
    session::{Authentication, History, Verdict},
};
use stillyou_proto::v1::{self, Decision, Level, Reason};

use self::token::{Token, Verifier};
use crate::{
    authority::{Authority, Rules},
    config::IdentityProvider,
    crypto::keyring::Keyring,
    refusal::Refusal,
    store::SessionRow,
};

/// What a door asks.
pub struct Question {
    /// Who wants to act.
    pub caller: Caller,
    /// What they want to do.
    pub act: Act,
    /// The thumbprint of the key that the caller's token is bound to, if the door was told one.
    pub bound_key: Option<String>,
}

/// How a door knows who is asking.
pub enum Caller {
    /// A holder of an API key has verified the token itself.
    Named(SessionKey),
    /// The token that came with the request, if any, for us to verify.
    Bearing(Option<String>),
}

/// What decides the level.
#[allow(missing_docs)]
pub enum Act {
    Level(Level),
    Action(String),
    Route { method: String, path: String },
}

/// Answers questions.
pub struct Checker {
    authority: Arc<Authority>,
    keyring: Arc<Keyring>,
    tokens: Option<Verifier>,
}

impl Checker {
    /// Without an identity provider, only named callers can be checked.
    pub fn new(
        authority: Arc<Authority>,
        keyring: Arc<Keyring>,
        provider: Option<&IdentityProvider>,
    ) -> Result<Self> {
        Ok(Self { authority, keyring, tokens: provider.cloned().map(Verifier::new).transpose()? })
    }

    /// Decides whether the caller may act now. It writes only to record news that a token brings.
    pub async fn check(&self, question: Question) -> Result<v1::Verdict, Refusal> {
        let rules = self.authority.rules();
        let level = match &question.act {
            Act::Level(Level::Unspecified) => Level::Standard,
            Act::Level(level) => *level,
            Act::Action(action) => rules.policy.level_of_action(action),
            Act::Route { method, path } => rules.policy.level_of_route(method, path),
        };
        let bound_key = question.bound_key.as_deref();
        let mut verdict = match question.caller {
            Caller::Named(key) => {
                let row = self.authority.store.session(&key).await?;
                self.judge(key.user(), row.as_ref(), bound_key.as_slice(), level, &rules)
            }
            Caller::Bearing(token) => self.judge_bearer(token, bound_key, level, &rules).await?,
        };
        if let (Decision::Challenge, Some(tokens)) = (verdict.decision(), &self.tokens) {
            verdict.acr_values.clone_from(&tokens.provider.step_up_acr);
        }
        self.authority.metrics.checked(&verdict);
        if let would @ (Decision::Challenge | Decision::Deny) = verdict.shadow_decision() {
            let reason = verdict.reasons().next();
            tracing::info!(?would, ?reason, needs = ?level, reference = verdict.reference, "allowed by shadow mode");
        }
        Ok(verdict)
    }

    async fn judge_bearer(
        &self,
        token: Option<String>,
        bound_key: Option<&str>,
        level: Level,
        rules: &Rules,
    ) -> Result<v1::Verdict, Refusal> {
        let tokens =
            self.tokens.as_ref().context("a door was given a token, but identity_provider is not set")?;
        // Without a verified user there is no shadow mode: a bad token never passes.
        let turn_away = |reason| Ok(rules.publish(Verdict::closed(Decision::Challenge, reason), level));
        let Some(token) = token else { return turn_away(Reason::NoToken) };
        let Some(token) = tokens.verify(&token, &rules.policy, self.authority.clock.now()).await? else {
            return turn_away(Reason::InvalidToken);
        };
        let Some(key) = &token.session else {
            return Ok(rules.closed(&token.user, Decision::Challenge, Reason::NoSessionClaim, level));
        };
        let bound_keys: Vec<_> = bound_key.into_iter().chain(token.bound_key.as_deref()).collect();
        let mut row = self.authority.store.session(key).await?;
        if !borrows_trust(row.as_ref(), &bound_keys) {
            row = Box::pin(self.take_news(key, row, &token, level, rules)).await?;
        }
        Ok(self.judge(&token.user, row.as_ref(), &bound_keys, level, rules))
    }

    /// Records what the token says and the session does not know yet: that it is unmonitored, or a step-up.
    async fn take_news(
        &self,
        key: &SessionKey,
        mut row: Option<SessionRow>,
        token: &Token,
        level: Level,
        rules: &Rules,
    ) -> Result<Option<SessionRow>, Refusal> {
        let (authority, policy) = (&self.authority, &rules.policy);
        let now = authority.clock.now();
        if token.unmonitored {
            let state = row.as_ref().map(|row| &row.state);
            let reopens = |sign_in: &Authentication| {
                state.cloned().is_none_or(|mut state| {
                    state.restart(*sign_in, true, History::default(), policy, now);
                    state.is_running(policy, now)
                })
            };
            match state.filter(|state| state.is_running(policy, now)) {
                Some(state) if state.is_unmonitored() => {}
                Some(_) => row = Some(authority.apply(key, |state, _| state.stop_monitoring()).await?),
                None => {
                    if let Some(sign_in) = token.authentication.filter(reopens) {
                        row = Some(authority.start(key, sign_in, true, &self.keyring).await?.0);
                    }
                }
            }
        }
        // Tried on a copy first, since nearly every token only repeats an old authentication.
        if let Some(step_up) = token.authentication.filter(|_| token.steps_up)
            && row.as_ref().is_some_and(|row| row.state.clone().answer(level, step_up, policy, now))
        {
            let mut passed = false;
            row = Some(
                authority.apply(key, |state, now| passed = state.answer(level, step_up, policy, now)).await?,
            );
            authority.metrics.step_ups_passed.inc_by(passed.into());
        }
        Ok(row)
    }

    fn judge(
        &self,
        user: &UserId,
        row: Option<&SessionRow>,
        bound_keys: &[&str],
        level: Level,
        rules: &Rules,
    ) -> v1::Verdict {
        let Some(row) = row else {
            return rules.closed(user, Decision::Challenge, Reason::UnknownSession, level);
        };
        let verdict = rules.verdict(row, level, self.authority.clock.now());
        if !borrows_trust(Some(row), bound_keys) {
            return verdict;
        }
        let denied = rules.closed(user, Decision::Deny, Reason::KeyMismatch, level);
        // In shadow mode a mismatch allows, and must not hide a revocation.
        if denied.decision() == Decision::Allow && verdict.decision() != Decision::Allow {
            return verdict;
        }
        v1::Verdict { reference: verdict.reference, ..denied }
    }
}

/// Whether the caller's token is bound to a key other than that of the device whose trust it would use.
fn borrows_trust(row: Option<&SessionRow>, bound_keys: &[&str]) -> bool {
    row.and_then(|row| row.state.device()).is_some_and(|device| bound_keys.iter().any(|key| *key != device.0))
}
