//! The device's key, as Kotlin or Swift supplies it.

use std::sync::Arc;

use stillyou_client::{
    self as client,
    v1::{self, AndroidChain, attestation::Platform},
};

use crate::wire::KeyProtection;

/// A P-256 key, one for each user and installation. It is called on threads of its own, and may block.
/// Whatever it throws counts as a failure.
#[uniffi::export(with_foreign)]
pub trait DeviceSigner: Send + Sync {
    /// The platform's attestation of the key, if there is one to give. It is asked for with each ticket,
    /// before any other call, because Android takes the challenge when it generates the key.
    fn attest(&self, challenge: Vec<u8>) -> Result<Option<Attestation>, SignerError>;

    /// The public key as an uncompressed point: 65 bytes, the first of which is 4.
    fn public_key(&self) -> Result<Vec<u8>, SignerError>;

    /// The ECDSA signature of `message` with SHA-256, as DER or as 64 bytes of r and s.
    fn sign(&self, message: Vec<u8>) -> Result<Vec<u8>, SignerError>;

    /// The server knows the key, and takes it to be held like this.
    fn attached(&self, protection: KeyProtection) -> Result<(), SignerError>;
}

/// What the phone's maker says about a key.
#[derive(uniffi::Enum)]
pub enum Attestation {
    /// The key's certificate chain in DER, leaf first.
    Android { certificates: Vec<Vec<u8>> },
    /// An App Attest attestation object.
    Apple { attestation: Vec<u8> },
}

/// Why a signer could not do its job.
#[derive(Debug, thiserror::Error, uniffi::Error)]
pub enum SignerError {
    /// The key is missing, locked or broken.
    #[error("{reason}")]
    Failed { reason: String },
}

impl From<uniffi::UnexpectedUniFFICallbackError> for SignerError {
    fn from(error: uniffi::UnexpectedUniFFICallbackError) -> Self {
        Self::Failed { reason: error.reason }
    }
}

impl From<SignerError> for client::SignerError {
    fn from(SignerError::Failed { reason }: SignerError) -> Self {
        Self(reason)
    }
}

/// Lets the client use the app's signer.
pub(crate) struct Foreign(pub Arc<dyn DeviceSigner>);

impl Foreign {
    /// Tells the signer, on a thread that may block, that the server knows its key.
    pub async fn attached(&self, protection: KeyProtection) -> Result<(), client::SignerError> {
        let signer = Arc::clone(&self.0);
        let told = tokio::task::spawn_blocking(move || signer.attached(protection)).await;
        Ok(told.map_err(|panic| client::SignerError(panic.to_string()))??)
    }
}

impl client::Signer for Foreign {
    fn public_key(&self) -> Result<Vec<u8>, client::SignerError> {
        Ok(self.0.public_key()?)
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, client::SignerError> {
        Ok(self.0.sign(message.to_vec())?)
    }

    fn attest(&self, challenge: &[u8]) -> Result<Option<v1::Attestation>, client::SignerError> {
        let platform = self.0.attest(challenge.to_vec())?.map(|attestation| match attestation {
            Attestation::Android { certificates } => Platform::Android(AndroidChain { certificates }),
            Attestation::Apple { attestation } => Platform::Apple(attestation),
        });
        Ok(platform.map(|platform| v1::Attestation { platform: Some(platform) }))
    }
}
