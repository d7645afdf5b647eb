//! The device's key, which the app supplies.

use std::sync::Arc;

use aws_lc_rs::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_ASN1_SIGNING, EcdsaKeyPair, KeyPair},
};
use stillyou_proto::{
    signing::Context,
    v1::{Attestation, Signed},
};

/// A P-256 key, usually one that never leaves Keystore or the Secure Enclave.
///
/// Each call may block, and may fail, as hardware keys do while the phone is locked. The client
/// makes them one at a time, away from async threads.
pub trait Signer: Send + Sync + 'static {
    /// The public key as an uncompressed point: 65 bytes, the first of which is 4.
    fn public_key(&self) -> Result<Vec<u8>, SignerError>;

    /// The ECDSA signature of `message` with SHA-256, as DER or as 64 bytes of r and s.
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SignerError>;

    /// The platform's attestation of the key, if there is one to give. It is asked for with each ticket,
    /// before any other call, because Android takes the challenge when it generates the key.
    fn attest(&self, _challenge: &[u8]) -> Result<Option<Attestation>, SignerError> {
        Ok(None)
    }
}

/// The challenge that an attestation must answer to go with `ticket`.
pub fn attestation_challenge(ticket: &str) -> Vec<u8> {
    digest(&SHA256, ticket.as_bytes()).as_ref().to_vec()
}

/// Why a [`Signer`] could not do its job.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the signer failed: {0}")]
pub struct SignerError(pub String);

/// Encodes `message` and signs it for `context`. Blocks for as long as the signer does.
pub fn sign(
    signer: &dyn Signer,
    context: Context,
    message: &impl prost::Message,
) -> Result<Signed, SignerError> {
    let payload = message.encode_to_vec();
    let signature = signer.sign(&context.message(&payload))?;
    Ok(Signed { payload, signature })
}

/// Uses the signer on a thread that may block. A signer that panics has failed like any other.
pub(crate) async fn with_signer<T: Send + 'static>(
    signer: &Arc<dyn Signer>,
    work: impl FnOnce(&dyn Signer) -> Result<T, SignerError> + Send + 'static,
) -> Result<T, SignerError> {
    let signer = Arc::clone(signer);
    tokio::task::spawn_blocking(move || work(&*signer)).await.map_err(failure)?
}

/// A key in this process's memory, for tests and demos. An app keeps its key in hardware.
#[derive(Debug)]
pub struct SoftwareSigner(EcdsaKeyPair);

impl SoftwareSigner {
    /// Draws a new key.
    pub fn generate() -> Result<Self, SignerError> {
        EcdsaKeyPair::generate(&ECDSA_P256_SHA256_ASN1_SIGNING).map(Self).map_err(failure)
    }
}

impl Signer for SoftwareSigner {
    fn public_key(&self) -> Result<Vec<u8>, SignerError> {
        Ok(self.0.public_key().as_ref().to_vec())
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SignerError> {
        Ok(self.0.sign(&SystemRandom::new(), message).map_err(failure)?.as_ref().to_vec())
    }
}

fn failure(cause: impl std::fmt::Display) -> SignerError {
    SignerError(cause.to_string())
}

#[cfg(test)]
mod tests {
    use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, UnparsedPublicKey};
    use stillyou_proto::v1::Batch;

    use super::*;

    #[test]
    fn a_signature_holds_for_its_own_context_only() {
        let signer = SoftwareSigner::generate().unwrap();
        let signed = sign(&signer, Context::Batch, &Batch { sequence: 7, ..Batch::default() }).unwrap();
        let key = UnparsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, signer.public_key().unwrap());
        let holds =
            |context: Context| key.verify(&context.message(&signed.payload), &signed.signature).is_ok();
        assert!(holds(Context::Batch));
        assert!(!holds(Context::Attachment));
    }
}
