//! The `[retention]` section.

use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

/// `6m` is six minutes, and whoever meant months should not lose their records over it.
const SHORTEST: Duration = Duration::from_hours(24);

/// How long things are kept.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs)]
pub struct Retention {
    #[serde(with = "humantime_serde")]
    pub evidence: Duration,
    #[serde(with = "humantime_serde")]
    pub sessions: Duration,
    #[serde(with = "humantime_serde")]
    pub samples: Duration,
    #[serde(with = "humantime_serde")]
    pub devices: Duration,
    #[serde(with = "humantime_serde")]
    pub audit: Duration,
}

impl Retention {
    pub(super) fn check(&self) -> Result<()> {
        let Self { evidence: _, sessions, samples, devices, audit } = *self;
        for (name, kept_for) in
            [("sessions", sessions), ("samples", samples), ("devices", devices), ("audit", audit)]
        {
            ensure!(kept_for >= SHORTEST, "retention.{name} must be at least a day, such as `90days`");
        }
        Ok(())
    }
}
