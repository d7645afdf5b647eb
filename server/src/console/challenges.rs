//! Reads a session's challenges, and what became of each, out of its verdict changes.

use stillyou_proto::v1::{Reason, VerdictChange};

use super::parts::Gist;
use crate::reasons::Concern;

/// Each challenge with its outcome in words, and the change that brought it about.
pub(super) fn outcomes(
    changes: &[VerdictChange],
) -> impl Iterator<Item = (&VerdictChange, &'static str, Option<&VerdictChange>)> {
    let following = changes.iter().skip(1).map(Some).chain([None]);
    changes.iter().zip(following).filter_map(|(change, next)| {
        let gist = Gist::from(change);
        matches!(gist.concern, Concern::Suspect | Concern::Unconfirmed)
            .then(|| (change, next.map_or("Still open", |next| outcome(gist, next.into())), next))
    })
}

fn outcome(challenge: Gist, next: Gist) -> &'static str {
    match (challenge.concern, next.concern) {
        (_, Concern::Denied) if next.reason == Reason::StepUpFailed => "Step-up failed",
        (_, Concern::Denied) => "Denied before it was answered",
        (_, Concern::Over) => "The session ended first",
        (_, Concern::Suspect) | (Concern::Unconfirmed, Concern::Unconfirmed) => {
            "Replaced by the next challenge"
        }
        (Concern::Suspect, _) if challenge.in_shadow => "Lapsed in shadow mode, or was passed",
        (Concern::Suspect, _) => "Step-up passed",
        _ => "Cleared by the phone, a step-up or a sign-in",
    }
}
