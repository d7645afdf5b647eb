//! Follows the signatures of a certificate chain up to a pinned key.
//!
//! A general path validator refuses real phones' chains, which break RFC 5280 in several ways.

use std::{fs, path::Path};

use anyhow::{Context, Result, ensure};
use stillyou_engine::time::Time;
use stillyou_proto::limits;
use x509_parser::{
    asn1_rs::{Any, FromDer, Oid},
    certificate::X509Certificate,
    pem::Pem,
    x509::SubjectPublicKeyInfo,
};

use super::Flaw;

/// The roots' public keys. Google has issued several certificates for one key, and phones keep
/// sending the ones that have expired.
pub(super) struct Roots(Vec<Vec<u8>>);

/// A chain whose every signature holds.
pub(super) struct Chain<'a> {
    pub leaf: X509Certificate<'a>,
    /// From the leaf's issuer upwards, without the root.
    pub issuers: Vec<X509Certificate<'a>>,
}

impl Roots {
    /// The keys of the certificates in the operator's PEM `file`, or else of those `pinned`.
    pub fn load(file: Option<&Path>, pinned: &str) -> Result<Self> {
        let Some(file) = file else { return Self::parse(pinned) };
        let text = fs::read_to_string(file).map_err(anyhow::Error::from);
        text.and_then(|text| Self::parse(&text))
            .with_context(|| format!("roots: cannot use {}", file.display()))
    }

    fn parse(text: &str) -> Result<Self> {
        let key = |pem: Result<Pem, _>| Ok(pem?.parse_x509()?.public_key().raw.to_vec());
        let blocks = Pem::iter_from_buffer(text.trim_start_matches('\u{feff}').as_bytes());
        let keys = blocks.map(key).collect::<Result<Vec<_>>>()?;
        ensure!(!keys.is_empty(), "it holds no PEM certificate");
        Ok(Self(keys))
    }

    /// Takes DER certificates, leaf first, with or without the root.
    pub fn follow<'a>(&self, certificates: &'a [impl AsRef<[u8]>]) -> Result<Chain<'a>, Flaw> {
        if certificates.len() > limits::ATTESTATION_CERTIFICATES {
            return Err(Flaw::TooLarge);
        }
        let parse = |der: &'a [u8]| match X509Certificate::from_der(der) {
            Ok(([], certificate)) => Ok(certificate),
            _ => Err(Flaw::Malformed("certificates")),
        };
        let mut chain = certificates.iter().map(|der| parse(der.as_ref())).collect::<Result<Vec<_>, _>>()?;
        chain.pop_if(|last| self.0.iter().any(|root| root == last.public_key().raw));

        let mut roots = self.0.iter().filter_map(|root| SubjectPublicKeyInfo::from_der(root).ok());
        let rooted = |top: &X509Certificate| roots.any(|(_, root)| top.verify_signature(Some(&root)).is_ok());
        // From the top down, so that no key is used before a root has vouched for it.
        let mut links = chain.array_windows().rev();
        if !chain.last().is_some_and(rooted)
            || !links.all(|[issued, issuer]| issued.verify_signature(Some(issuer.public_key())).is_ok())
        {
            return Err(Flaw::Untrusted);
        }
        Ok(Chain { leaf: chain.remove(0), issuers: chain })
    }
}

impl<'a> Chain<'a> {
    /// The leaf's key, as an uncompressed point if it is an elliptic one.
    pub fn key(&self) -> &[u8] {
        &self.leaf.public_key().subject_public_key.data
    }

    /// The leaf's extension `oid`. An attested key can sign anything, a made-up certificate too, so
    /// no issuer may have the extension.
    pub fn attestation(&self, oid: &Oid) -> Result<&'a [u8], Flaw> {
        if self.issuers.iter().flat_map(|issuer| issuer.extensions()).any(|other| other.oid == *oid) {
            return Err(Flaw::Extended);
        }
        let extension = self.leaf.get_extension_unique(oid).ok().flatten();
        extension.map(|extension| extension.value).ok_or(Flaw::Malformed("extension"))
    }
}

/// Refuses a certificate outside its dates.
pub(super) fn check_dates(certificate: &X509Certificate, now: Time) -> Result<(), Flaw> {
    let validity = certificate.validity();
    let seconds = validity.not_before.timestamp()..=validity.not_after.timestamp();
    seconds.contains(&(now.0 / 1_000_000)).then_some(()).ok_or(Flaw::OutOfDate)
}

/// The DER values that make up `content`, each with its own content still unparsed.
pub(super) fn values(mut content: &[u8]) -> Option<Vec<Any<'_>>> {
    let mut values = Vec::new();
    while !content.is_empty() {
        let (rest, value) = Any::from_der(content).ok()?;
        values.push(value);
        content = rest;
    }
    Some(values)
}

/// The content of the one DER value that `wrapper` holds.
pub(super) fn unwrapped(wrapper: &[u8]) -> Option<&[u8]> {
    let (rest, value) = Any::from_der(wrapper).ok()?;
    rest.is_empty().then_some(value.data)
}
