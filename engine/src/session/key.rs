//! How well the device's key is held, and the levels that depend on it.

use serde::{Deserialize, Serialize};
use stillyou_proto::v1;

use super::Session;
use crate::policy::Needs;

/// What an attestation has shown of a device's key.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum KeyProtection {
    /// Nothing.
    #[default]
    Unproven,
    /// It is in hardware, under a system that may lie about which app uses it.
    UnverifiedSystem,
    /// The operator's app on a genuine Apple device vouches for it.
    AppAttest,
    /// It is in Android's trusted execution environment.
    Tee,
    /// It is in a secure element.
    StrongBox,
}

impl KeyProtection {
    pub(super) fn is_unproven(&self) -> bool {
        *self == Self::Unproven
    }
}

impl Session {
    /// How the attached device holds its key.
    pub fn key_protection(&self) -> KeyProtection {
        self.key_protection
    }

    /// Notes what is known of the key of the device that has just attached.
    pub fn set_key_protection(&mut self, protection: KeyProtection) {
        self.key_protection = protection;
    }

    /// An unmonitored session has no key, and is judged by its authentication alone.
    pub(super) fn lacks_hardware(&self, needs: &Needs) -> bool {
        let weak = matches!(self.key_protection, KeyProtection::Unproven | KeyProtection::UnverifiedSystem);
        needs.require_hardware && weak && !self.unmonitored
    }
}

impl From<KeyProtection> for v1::KeyProtection {
    fn from(protection: KeyProtection) -> Self {
        match protection {
            KeyProtection::Unproven => Self::Unproven,
            KeyProtection::UnverifiedSystem => Self::UnverifiedSystem,
            KeyProtection::AppAttest => Self::AppAttest,
            KeyProtection::Tee => Self::Tee,
            KeyProtection::StrongBox => Self::StrongBox,
        }
    }
}
