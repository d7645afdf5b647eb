//! Android key attestation: the key store's certificate for the device's key itself.

use anyhow::{Context, Result, ensure};
use stillyou_engine::{session::KeyProtection, time::Time};
use x509_parser::{
    asn1_rs::{Oid, oid},
    oid_registry::OID_X509_SERIALNUMBER,
};

use super::{
    Flaw, Proof, Subject,
    chain::{Chain, Roots, check_dates},
    key_description::{App, KeyDescription, SecurityLevel},
    revocations::Revocations,
};
use crate::config::AndroidApps;

const KEY_DESCRIPTION: Oid = oid!(1.3.6.1.4.1.11129.2.1.17);

pub(super) struct Android {
    roots: Roots,
    packages: Vec<String>,
    signers: Vec<[u8; 32]>,
    pub revocations: Revocations,
}

impl Android {
    pub fn new(apps: &AndroidApps) -> Result<Self> {
        ensure!(!apps.packages.is_empty(), "packages: name at least one");
        ensure!(!apps.signing_certificates.is_empty(), "signing_certificates: name at least one");
        let fingerprint = |text: &String| {
            hex::FromHex::from_hex(text.trim().replace(':', "")).ok().with_context(|| {
                format!("signing_certificates: {text:?} is not a SHA-256 fingerprint of 64 hex digits")
            })
        };
        Ok(Self {
            roots: Roots::load(apps.roots.as_deref(), include_str!("google.pem"))?,
            packages: apps.packages.iter().map(|package| package.trim().to_owned()).collect(),
            signers: apps.signing_certificates.iter().map(fingerprint).collect::<Result<_>>()?,
            revocations: Revocations::load(&apps.revocations)?,
        })
    }

    pub fn verify(&self, certificates: &[Vec<u8>], subject: Subject, now: Time) -> Result<Proof, Flaw> {
        let chain = self.roots.follow(certificates)?;
        // The phone dates the leaf as it likes, and cannot renew a certificate from the factory.
        if !is_from_factory(&chain) {
            chain.issuers.iter().try_for_each(|issuer| check_dates(issuer, now))?;
        }
        let serials: Vec<_> = chain.issuers.iter().map(|issuer| issuer.serial.to_str_radix(16)).collect();
        self.revocations.check(&serials)?;

        let key = KeyDescription::parse(chain.attestation(&KEY_DESCRIPTION)?);
        let key = key.ok_or(Flaw::Malformed("key description"))?;
        if chain.key() != subject.public_key {
            return Err(Flaw::OtherKey);
        }
        if key.challenge != subject.challenge {
            return Err(Flaw::OtherChallenge);
        }
        if !self.is_ours(&key.app) {
            return Err(Flaw::OtherApp);
        }
        let protection = match key.level {
            _ if !key.generated => return Err(Flaw::Software),
            SecurityLevel::Software => return Err(Flaw::Software),
            _ if !key.verified_boot => KeyProtection::UnverifiedSystem,
            SecurityLevel::TrustedEnvironment => KeyProtection::Tee,
            SecurityLevel::StrongBox => KeyProtection::StrongBox,
        };
        Ok(Proof { protection, serials })
    }

    fn is_ours(&self, app: &App) -> bool {
        self.packages.iter().any(|package| app.packages.contains(&package.as_bytes()))
            && self.signers.iter().any(|signer| app.signers.contains(&signer.as_slice()))
    }
}

/// Google names a factory's authority by a serial number, and those of remote provisioning otherwise.
fn is_from_factory(chain: &Chain) -> bool {
    chain.issuers.last().is_some_and(|top| top.subject().iter_by_oid(&OID_X509_SERIALNUMBER).next().is_some())
}
