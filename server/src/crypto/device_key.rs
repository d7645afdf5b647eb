//! A device's P-256 key, and the only way to obtain a message that it has signed.

use std::{ops::Deref, sync::OnceLock};

use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ECDSA_P256_SHA256_FIXED, ParsedPublicKey};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use stillyou_engine::{ids::DeviceId, invalid::Invalid};
use stillyou_proto::{limits, signing::Context, v1::Signed};

use super::sha256;
use crate::refusal::Refusal;

const POINT_BYTES: usize = 65;
const RAW_SIGNATURE_BYTES: usize = 64;

/// A public key that is known to be on the curve.
pub struct DeviceKey {
    id: DeviceId,
    /// Phones' key stores write signatures as DER.
    der: ParsedPublicKey,
    /// WebCrypto writes raw `r` and `s`. Few devices do, so this is made on first use.
    raw: OnceLock<Option<ParsedPublicKey>>,
}

/// A decoded message that anyone may have written. Read it only to find the key that should have.
pub struct Claimed<M> {
    message: M,
    signed: Signed,
    context: Context,
}

/// A message that a device's key has signed.
pub struct Verified<M>(Claimed<M>);

impl DeviceKey {
    /// Takes only the uncompressed form, so that one key has one id.
    pub fn parse(point: &[u8]) -> Result<Self, Invalid> {
        let invalid =
            || Invalid::new("public_key", "must be an uncompressed P-256 point: 65 bytes, starting with 4");
        let Some((4, coordinates)) = point.split_first().filter(|_| point.len() == POINT_BYTES) else {
            return Err(invalid());
        };
        let (x, y) = coordinates.split_at(coordinates.len() / 2);
        let [x, y] = [x, y].map(|coordinate| BASE64_URL_SAFE_NO_PAD.encode(coordinate));
        let jwk = format!(r#"{{"crv":"P-256","kty":"EC","x":"{x}","y":"{y}"}}"#);
        Ok(Self {
            id: DeviceId(BASE64_URL_SAFE_NO_PAD.encode(sha256(jwk.as_bytes()))),
            der: ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, point).map_err(|_| invalid())?,
            raw: OnceLock::new(),
        })
    }

    /// The device's name.
    pub fn id(&self) -> &DeviceId {
        &self.id
    }

    /// Checks the signature, and hands the claim back if it is not this key's.
    pub fn verify<M>(&self, claimed: Box<Claimed<M>>) -> Result<Verified<M>, Box<Claimed<M>>> {
        let Signed { payload, signature } = &claimed.signed;
        let raw = || self.raw.get_or_init(|| ParsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, &self.der).ok());
        let key = if signature.len() == RAW_SIGNATURE_BYTES { raw().as_ref() } else { Some(&self.der) };
        match key.map(|key| key.verify_sig(&claimed.context.message(payload), signature)) {
            Some(Ok(())) => Ok(Verified(*claimed)),
            _ => Err(claimed),
        }
    }
}

impl<M: prost::Message + Default> Claimed<M> {
    /// Decodes the request's field `name`.
    pub fn decode(name: &str, signed: Option<Signed>, context: Context) -> Result<Box<Self>, Refusal> {
        let signed = signed.ok_or_else(|| Invalid::missing(name))?;
        let invalid = |cause| Invalid::new("payload", cause).within(name);
        let bytes = signed.payload.len();
        let limit =
            if context == Context::Attachment { limits::ATTACHMENT_BYTES } else { limits::PAYLOAD_BYTES };
        if bytes > limit {
            return Err(invalid(format!("has {bytes} bytes; the limit is {limit}")).into());
        }
        let message = M::decode(signed.payload.as_slice()).map_err(|error| invalid(error.to_string()))?;
        Ok(Box::new(Self { message, signed, context }))
    }

    /// What the sender claims.
    pub fn unverified(&self) -> &M {
        &self.message
    }
}

impl<M> Verified<M> {
    /// The exact bytes that were signed.
    pub fn payload(&self) -> &[u8] {
        &self.0.signed.payload
    }
}

impl<M> Deref for Verified<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.0.message
    }
}
