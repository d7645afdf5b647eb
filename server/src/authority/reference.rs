//! How verdicts and challenges are named to callers. Neither name is a secret.

use crate::store::Handle;

/// Names a session's verdict at one of its versions.
pub fn verdict(handle: Handle, version: i64) -> String {
    format!("{handle}-{version}")
}

/// The session of a verdict's reference, or of a challenge id.
pub fn session(reference: &str) -> Option<Handle> {
    reference.trim().split('-').next()?.parse().ok()
}

/// The version in a verdict's reference.
pub fn version(reference: &str) -> Option<i64> {
    reference.trim().split_once('-')?.1.parse().ok()
}

/// Names a session's challenge.
pub fn challenge(handle: Handle, round: u32) -> String {
    format!("{handle}-c{round}")
}

/// The number of a challenge, if `id` names one of this session's.
pub fn round(handle: Handle, id: &str) -> Option<u32> {
    id.strip_prefix(&format!("{handle}-c"))?.parse().ok()
}
