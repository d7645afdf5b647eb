//! Which verdicts are news to a receiver, and how CAEP words them.

use serde_json::{Value, json};
use stillyou_engine::{session::Verdict, time::Time};
use stillyou_proto::v1::{Decision, Reason};

use crate::{reasons::Concern, store::Pending};

const SESSION_REVOKED: &str = "https://schemas.openid.net/secevent/caep/event-type/session-revoked";
const RISK_LEVEL_CHANGE: &str = "https://schemas.openid.net/secevent/caep/event-type/risk-level-change";

/// A session as receivers see it. They get an event when this changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::Type)]
#[repr(i16)]
pub enum Risk {
    /// Allowed.
    #[default]
    Low = 0,
    /// Challenged for want of evidence.
    Medium = 1,
    /// Challenged on suspicion.
    High = 2,
    /// Denied, or ended by the backend.
    Revoked = 3,
}

impl Risk {
    /// Nothing in shadow mode, nor when a session is over for us alone and may live on at its issuer.
    pub fn of(verdict: Verdict) -> Option<Self> {
        use Reason::*;
        match (verdict.decision, verdict.reason) {
            _ if verdict.shadow.is_some() => None,
            (_, SessionExpired | SessionReplaced) => None,
            (Decision::Deny, _) | (_, SessionEnded) => Some(Self::Revoked),
            (Decision::Allow, _) => Some(Self::Low),
            (_, reason) if Concern::of_refusal(reason) == Concern::Unconfirmed => Some(Self::Medium),
            _ => Some(Self::High),
        }
    }

    fn level(self) -> Option<&'static str> {
        match self {
            Self::Low => Some("LOW"),
            Self::Medium => Some("MEDIUM"),
            Self::High => Some("HIGH"),
            Self::Revoked => None,
        }
    }
}

/// The claims of a Security Event Token: one event, a `sub_id`, and neither `sub` nor `exp`.
pub(super) fn claims(
    event: &Pending,
    issuer: &str,
    audience: &str,
    user_issuer: Option<&str>,
    now: Time,
) -> Value {
    let change = &event.change;
    let reason = change.reason().as_str_name();
    let initiator = match change.reason() {
        Reason::Revoked => "admin",
        Reason::SessionEnded => "system",
        _ => "policy",
    };
    let mut body = vec![
        ("event_timestamp", json!(change.time.unwrap_or_default().seconds)),
        ("initiating_entity", json!(initiator)),
        ("reason_admin", json!({ "en": format!("StillYou verdict {}: {reason}", change.reference) })),
    ];
    if let Some(level) = event.risk.level() {
        body.extend([
            ("principal", json!("SESSION")),
            ("current_level", json!(level)),
            ("risk_reason", json!(reason)),
        ]);
        body.extend(event.previous_risk.level().map(|previous| ("previous_level", json!(previous))));
    }
    let kind = if event.risk == Risk::Revoked { SESSION_REVOKED } else { RISK_LEVEL_CHANGE };
    let user = match user_issuer {
        Some(user_issuer) => json!({ "format": "iss_sub", "iss": user_issuer, "sub": change.user_id }),
        None => json!({ "format": "opaque", "id": change.user_id }),
    };
    // One write may log two changes under one reference, and `txn` must tell their causes apart.
    let id = format!("{}-{}", change.reference, change.position);
    json!({
        "iss": issuer,
        "aud": audience,
        "iat": now.0 / 1_000_000,
        "jti": id,
        "txn": id,
        "sub_id": { "format": "complex", "user": user, "session": { "format": "opaque", "id": change.session_id } },
        "events": { kind: Value::from_iter(body) },
    })
}
