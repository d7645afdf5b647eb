//! What verdicts mean, in plain words.

use serde::{Deserialize, Serialize};
use stillyou_proto::v1::{Decision, Reason};

/// Every reason.
pub fn all() -> impl Iterator<Item = Reason> {
    (1..).map_while(|code| Reason::try_from(code).ok())
}

/// How much a verdict should worry whoever reads it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Concern {
    /// The session may act.
    Allowed,
    /// It is challenged for want of evidence, and nothing speaks against its holder.
    Unconfirmed,
    /// It is challenged until a step-up.
    Suspect,
    /// It is refused.
    Denied,
    /// It has ended in the ordinary way.
    Over,
}

impl Concern {
    /// Of a verdict. In shadow mode, it is of what the decision would have been.
    pub fn of(decision: Decision, shadow: Decision, reason: Reason) -> Self {
        match if shadow == Decision::Unspecified { decision } else { shadow } {
            Decision::Allow => Self::Allowed,
            _ => Self::of_refusal(reason),
        }
    }

    /// Of a challenge or a denial.
    pub fn of_refusal(reason: Reason) -> Self {
        use Reason::*;
        match reason {
            BehaviourChanged | ProfileMismatch | UnapprovedDevice | SuspectDevice | ReplayedBehaviour
            | ScriptedTouches | NoHand => Self::Suspect,
            StepUpFailed | ChallengeIgnored | Revoked | Tampering | SignInPredatesDenial | KeyMismatch => {
                Self::Denied
            }
            SessionEnded | SessionExpired | SessionReplaced => Self::Over,
            Unspecified | Trusted | Grace | Unmonitored | UnknownSession | NotAttached | Stale | LowTrust
            | NoToken | InvalidToken | NoSessionClaim | KeyNotInHardware => Self::Unconfirmed,
        }
    }

    /// Its word.
    pub fn name(self) -> &'static str {
        match self {
            Self::Allowed => "allowed",
            Self::Unconfirmed => "unconfirmed",
            Self::Suspect => "suspect",
            Self::Denied => "denied",
            Self::Over => "over",
        }
    }
}

/// Why a verdict was given, for someone who has not read the API.
pub fn sentence(reason: Reason) -> &'static str {
    match reason {
        Reason::Unspecified => "A newer version of StillYou gave a reason that this one does not know.",
        Reason::Trusted => "Trust is high enough.",
        Reason::Grace => "The user has just signed in, and the phone has yet to connect.",
        Reason::Unmonitored => "The session is not monitored, so only the age of its sign-in counts.",
        Reason::UnknownSession => "The backend never reported this session.",
        Reason::SessionEnded => "The user signed out, or the backend ended the session.",
        Reason::SessionExpired => "The session lasted too long, or was idle for too long.",
        Reason::SessionReplaced => "A newer session took its place on the phone.",
        Reason::NotAttached => "No phone has connected to the session.",
        Reason::Stale => "Nothing has confirmed the holder lately.",
        Reason::LowTrust => "Trust is too low for this action, though the holder is not suspect.",
        Reason::BehaviourChanged => "The way the phone is handled has changed since the sign-in.",
        Reason::ProfileMismatch => "The way the phone is handled is unlike the owner's earlier sessions.",
        Reason::UnapprovedDevice => "The phone is new to this user, or has lost its approval.",
        Reason::SuspectDevice => "An earlier session left a challenge unanswered.",
        Reason::ReplayedBehaviour => "The phone sent behaviour that it had sent before.",
        Reason::ScriptedTouches => "The touches were too regular to be a finger's.",
        Reason::NoHand => "The touches came with no trace of a hand.",
        Reason::KeyNotInHardware => "The phone has not proved that its key is kept in hardware.",
        Reason::StepUpFailed => "The holder failed the step-up.",
        Reason::ChallengeIgnored => "The phone stayed in use long after it was challenged.",
        Reason::Revoked => "An operator revoked the session.",
        Reason::Tampering => "The phone signed two different batches under one number.",
        Reason::SignInPredatesDenial => "The sign-in is older than a denial of this user.",
        Reason::KeyMismatch => "The token belongs to a key other than the phone's.",
        Reason::NoToken => "The request had no token.",
        Reason::InvalidToken => "The request's token was not valid.",
        Reason::NoSessionClaim => "The request's token names no session.",
    }
}
