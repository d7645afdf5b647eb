//! Reads the extension in which Android's key store describes a key.
//!
//! The schema is at <https://source.android.com/docs/security/features/keystore/attestation>. Each
//! version adds tags, and some phones order them wrongly, so tags are looked up and the rest ignored.

use x509_parser::asn1_rs::Any;

use super::chain::{unwrapped, values};

const ORIGIN: u32 = 702;
const ROOT_OF_TRUST: u32 = 704;
const APPLICATION_ID: u32 = 709;

/// Where a key or its attestation was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum SecurityLevel {
    Software,
    TrustedEnvironment,
    StrongBox,
}

pub(super) struct KeyDescription<'a> {
    pub challenge: &'a [u8],
    /// The weaker of the key's level and the attestation's.
    pub level: SecurityLevel,
    /// Whether the hardware says that it made the key itself. An imported key has a copy elsewhere.
    pub generated: bool,
    /// Whether the hardware says that the bootloader is locked and booted the maker's system.
    pub verified_boot: bool,
    /// The system says which app owns the key, so this is only as good as `verified_boot`.
    pub app: App<'a>,
}

#[derive(Default)]
pub(super) struct App<'a> {
    /// There are several if they share a user id.
    pub packages: Vec<&'a [u8]>,
    /// The SHA-256 of each signing certificate.
    pub signers: Vec<&'a [u8]>,
}

impl<'a> KeyDescription<'a> {
    pub fn parse(extension: &'a [u8]) -> Option<Self> {
        let [_, attestation_level, _, key_level, challenge, _, software, hardware] =
            *values(unwrapped(extension)?)?.into_iter().map(content).collect::<Vec<_>>().first_chunk()?;
        let (software, hardware) = (values(software)?, values(hardware)?);
        Some(Self {
            challenge,
            level: level(attestation_level)?.min(level(key_level)?),
            generated: matches!(tagged(&hardware, ORIGIN), Some([0])),
            verified_boot: tagged(&hardware, ROOT_OF_TRUST).is_some_and(is_verified),
            app: tagged(&software, APPLICATION_ID).map_or(Some(App::default()), App::parse)?,
        })
    }
}

impl<'a> App<'a> {
    fn parse(der: &'a [u8]) -> Option<Self> {
        let [packages, signers] = <[Any; 2]>::try_from(values(unwrapped(der)?)?).ok()?;
        let name = |package: Any<'a>| values(package.data)?.into_iter().next().map(content);
        Some(Self {
            packages: values(packages.data)?.into_iter().map(name).collect::<Option<_>>()?,
            signers: values(signers.data)?.into_iter().map(content).collect(),
        })
    }
}

fn content(value: Any<'_>) -> &[u8] {
    value.data
}

/// The content of the value that an authorization list has under an explicit tag.
fn tagged<'a>(list: &[Any<'a>], tag: u32) -> Option<&'a [u8]> {
    unwrapped(list.iter().find(|entry| entry.tag().0 == tag)?.data)
}

fn level(enumerated: &[u8]) -> Option<SecurityLevel> {
    match enumerated {
        [0] => Some(SecurityLevel::Software),
        [1] => Some(SecurityLevel::TrustedEnvironment),
        [2] => Some(SecurityLevel::StrongBox),
        _ => None,
    }
}

/// Some phones write true as 1, where DER demands 255.
fn is_verified(root_of_trust: &[u8]) -> bool {
    let fields = values(root_of_trust).unwrap_or_default();
    matches!(fields.as_slice(), [_boot_key, Any { data: [1..=255], .. }, Any { data: [0], .. }, ..])
}
