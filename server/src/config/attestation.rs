//! The apps whose attestations count.

use std::path::PathBuf;

use anyhow::{Result, bail};
use serde::Deserialize;
use stillyou_engine::policy::Policy;

/// A platform without settings proves nothing.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct AttestationSettings {
    pub android: Option<AndroidApps>,
    pub apple: Option<AppleApps>,
}

impl AttestationSettings {
    /// Refuses a level that no phone could meet.
    pub(super) fn check(&self, policy: &Policy) -> Result<()> {
        let demanding = policy.levels.each().into_iter().find(|(.., needs)| needs.require_hardware);
        if let (Some((_, level, _)), None, None) = (demanding, &self.android, &self.apple) {
            bail!("policy.levels.{level}.require_hardware needs attestation.android or attestation.apple");
        }
        Ok(())
    }
}

/// The operator's Android apps, and the certificates that Google has revoked.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct AndroidApps {
    pub packages: Vec<String>,
    pub signing_certificates: Vec<String>,
    pub revocations: PathBuf,
    pub roots: Option<PathBuf>,
}

/// The operator's iOS apps.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct AppleApps {
    pub app_ids: Vec<String>,
    #[serde(default)]
    pub development: bool,
    pub roots: Option<PathBuf>,
}
