//! Apple's App Attest. It certifies a key of its own, so the device's key goes into the client data.
//!
//! The steps are those of Apple's "Validating apps that connect to your server".

use anyhow::{Result, ensure};
use ciborium::Value;
use stillyou_engine::{session::KeyProtection, time::Time};
use x509_parser::asn1_rs::{Oid, oid};

use super::{
    Flaw, Proof, Subject,
    chain::{Roots, check_dates, unwrapped},
};
use crate::{config::AppleApps, crypto::sha256};

const NONCE: Oid = oid!(1.2.840.113635.100.8.2);
const PRODUCTION: &[u8; 16] = b"appattest\0\0\0\0\0\0\0";
const DEVELOPMENT: &[u8; 16] = b"appattestdevelop";

/// A real object nests three deep.
const MOST_NESTING: usize = 8;

pub(super) struct Apple {
    roots: Roots,
    /// The SHA-256 of each app id.
    apps: Vec<Vec<u8>>,
    development: bool,
}

impl Apple {
    pub fn new(apps: &AppleApps) -> Result<Self> {
        ensure!(!apps.app_ids.is_empty(), "app_ids: name at least one");
        let hash = |id: &String| {
            let id = id.trim();
            let has_team = id.split_once('.').is_some_and(|(team, _)| team.len() == 10);
            ensure!(has_team, "app_ids: {id:?} must be the ten-character team id, a dot and the bundle id");
            Ok(sha256(id.as_bytes()).as_ref().to_vec())
        };
        Ok(Self {
            roots: Roots::load(apps.roots.as_deref(), include_str!("apple.pem"))?,
            apps: apps.app_ids.iter().map(hash).collect::<Result<_>>()?,
            development: apps.development,
        })
    }

    pub fn verify(&self, object: &[u8], subject: Subject, now: Time) -> Result<Proof, Flaw> {
        let object = ciborium::de::from_reader_with_recursion_limit(object, MOST_NESTING).ok();
        let (certificates, data) = object.as_ref().and_then(parts).ok_or(Flaw::Malformed("CBOR"))?;
        let chain = self.roots.follow(&certificates)?;
        chain.issuers.iter().chain([&chain.leaf]).try_for_each(|each| check_dates(each, now))?;

        // SEQUENCE { [1] { OCTET STRING } }
        let nonce = unwrapped(chain.attestation(&NONCE)?).and_then(unwrapped).and_then(unwrapped);
        let client_data_hash = sha256(&[subject.challenge, subject.public_key].concat());
        if nonce != Some(sha256(&[data, client_data_hash.as_ref()].concat()).as_ref()) {
            return Err(Flaw::OtherChallenge);
        }
        let data = Authenticator::parse(data)
            .filter(|data| data.counter == 0 && data.credential_id == sha256(chain.key()).as_ref())
            .ok_or(Flaw::Malformed("authenticator data"))?;
        if !self.apps.iter().any(|app| app == data.app) {
            return Err(Flaw::OtherApp);
        }
        if data.environment != PRODUCTION && !(self.development && data.environment == DEVELOPMENT) {
            return Err(Flaw::Development);
        }
        Ok(Proof { protection: KeyProtection::AppAttest, serials: Vec::new() })
    }
}

/// The certificates and the authenticator data of an attestation object.
fn parts(object: &Value) -> Option<(Vec<&Vec<u8>>, &[u8])> {
    entry(object, "fmt")?.as_text().filter(|format| *format == "apple-appattest")?;
    let certificates = entry(entry(object, "attStmt")?, "x5c")?.as_array()?;
    let certificates = certificates.iter().map(Value::as_bytes).collect::<Option<_>>()?;
    Some((certificates, entry(object, "authData")?.as_bytes()?.as_slice()))
}

fn entry<'a>(map: &'a Value, name: &str) -> Option<&'a Value> {
    map.as_map()?.iter().find(|(key, _)| key.as_text() == Some(name)).map(|(_, value)| value)
}

/// WebAuthn's authenticator data, as far as the credential's id.
struct Authenticator<'a> {
    app: &'a [u8; 32],
    counter: u32,
    environment: &'a [u8; 16],
    credential_id: &'a [u8],
}

impl<'a> Authenticator<'a> {
    fn parse(data: &'a [u8]) -> Option<Self> {
        let (app, rest) = data.split_first_chunk()?;
        let (_flags, rest) = rest.split_first()?;
        let (counter, rest) = rest.split_first_chunk()?;
        let (environment, rest) = rest.split_first_chunk()?;
        let (length, rest) = rest.split_first_chunk()?;
        let credential_id = rest.get(..u16::from_be_bytes(*length).into())?;
        Some(Self { app, counter: u32::from_be_bytes(*counter), environment, credential_id })
    }
}
