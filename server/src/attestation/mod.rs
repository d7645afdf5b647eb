//! Verifies, offline, what a phone's maker says about the device's key.

mod android;
mod apple;
mod chain;
mod key_description;
mod revocations;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use stillyou_engine::{session::KeyProtection, time::Time};
use stillyou_proto::{
    limits,
    v1::{Attestation, attestation::Platform},
};

use self::{android::Android, apple::Apple};
use crate::config::AttestationSettings;

/// What an attestation must be about.
#[derive(Clone, Copy, Debug)]
pub struct Subject<'a> {
    /// The challenge that the phone was given.
    pub challenge: &'a [u8],
    /// The key that signs its batches, as an uncompressed point.
    pub public_key: &'a [u8],
}

/// What an attestation has shown. It is stored with the device, as Android attests a key only once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// How the key is held.
    pub protection: KeyProtection,
    /// The serial numbers of the certificates that vouched, which may yet be revoked.
    #[serde(default)]
    serials: Vec<String>,
}

/// Why an attestation shows nothing. The app's developer reads this.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs)]
pub enum Flaw {
    #[error("the server has no attestation settings for this platform")]
    NotConfigured,
    #[error(
        "it has more than {} certificates or {} bytes",
        limits::ATTESTATION_CERTIFICATES,
        limits::ATTESTATION_BYTES
    )]
    TooLarge,
    #[error("its {0} cannot be read")]
    Malformed(&'static str),
    #[error("its certificates do not lead to a pinned root; send them leaf first")]
    Untrusted,
    #[error("its chain goes on past the attested key")]
    Extended,
    #[error("one of its certificates has expired or is not valid yet")]
    OutOfDate,
    #[error("one of its certificates is on the revocation list")]
    Revoked,
    #[error("it is about a key other than public_key")]
    OtherKey,
    #[error("it does not answer this ticket's challenge with this public_key")]
    OtherChallenge,
    #[error("it is from an app that the server's settings do not name")]
    OtherApp,
    #[error("it is from Apple's development environment")]
    Development,
    #[error("the key was not made inside secure hardware")]
    Software,
}

/// The operator's apps, the roots and the revocation list.
pub struct Verifier {
    android: Option<Android>,
    apple: Option<Apple>,
}

impl Verifier {
    /// Checks the settings, and reads the files that they name.
    pub fn new(settings: &AttestationSettings) -> Result<Self> {
        Ok(Self {
            android: settings
                .android
                .as_ref()
                .map(Android::new)
                .transpose()
                .context("attestation.android")?,
            apple: settings.apple.as_ref().map(Apple::new).transpose().context("attestation.apple")?,
        })
    }

    /// Checks an attestation that anyone may have written.
    pub fn verify(&self, attestation: &Attestation, subject: Subject, now: Time) -> Result<Proof, Flaw> {
        if prost::Message::encoded_len(attestation) > limits::ATTESTATION_BYTES {
            return Err(Flaw::TooLarge);
        }
        match (&attestation.platform, self) {
            (Some(Platform::Android(chain)), Self { android: Some(android), .. }) => {
                android.verify(&chain.certificates, subject, now)
            }
            (Some(Platform::Apple(object)), Self { apple: Some(apple), .. }) => {
                apple.verify(object, subject, now)
            }
            _ => Err(Flaw::NotConfigured),
        }
    }

    /// Checks an earlier proof against today's revocation list.
    pub fn uphold(&self, proof: &Proof) -> Result<(), Flaw> {
        if proof.protection == KeyProtection::AppAttest {
            return Ok(());
        }
        self.android.as_ref().ok_or(Flaw::NotConfigured)?.revocations.check(&proof.serials)
    }
}
