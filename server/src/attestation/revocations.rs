//! The operator's copy of Google's list of revoked attestation certificates.

use std::{
    collections::{HashMap, HashSet},
    fs,
    path::{Path, PathBuf},
    sync::{Mutex, PoisonError},
    time::SystemTime,
};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, de::IgnoredAny};
use x509_parser::num_bigint::BigUint;

use super::Flaw;

/// A serial number has 20 bytes at most.
const MOST_DIGITS: usize = 64;

/// Follows the file, so that a newer list needs no restart.
pub(super) struct Revocations {
    file: PathBuf,
    list: Mutex<List>,
}

struct List {
    edition: Option<(SystemTime, u64)>,
    /// In lower-case hex, without leading zeros.
    serials: HashSet<String>,
}

/// Every entry is revoked or suspended. Good certificates are not listed.
#[derive(Deserialize)]
struct Status {
    entries: HashMap<String, IgnoredAny>,
}

impl Revocations {
    pub fn load(file: &Path) -> Result<Self> {
        Ok(Self {
            list: Mutex::new(List { edition: edition(file), serials: read(file)? }),
            file: file.into(),
        })
    }

    /// Refuses listed serial numbers. A file that has turned bad or is gone leaves the last list in force.
    pub fn check(&self, serials: &[String]) -> Result<(), Flaw> {
        let mut list = self.list.lock().unwrap_or_else(PoisonError::into_inner);
        let edition = edition(&self.file);
        if std::mem::replace(&mut list.edition, edition) != edition {
            match read(&self.file) {
                Ok(serials) => list.serials = serials,
                Err(error) => tracing::error!(error = format!("{error:#}"), "the old revocation list stays"),
            }
        }
        if serials.iter().any(|serial| list.serials.contains(serial)) { Err(Flaw::Revoked) } else { Ok(()) }
    }
}

fn edition(file: &Path) -> Option<(SystemTime, u64)> {
    let metadata = fs::metadata(file).ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

fn read(file: &Path) -> Result<HashSet<String>> {
    let text = fs::read_to_string(file).map_err(anyhow::Error::from);
    text.and_then(|text| parse(&text)).with_context(|| {
        format!("revocations: {} must hold Google's attestation status list, as UTF-8 JSON", file.display())
    })
}

fn parse(text: &str) -> Result<HashSet<String>> {
    let Status { entries } = serde_json::from_str(text.trim_start_matches('\u{feff}'))?;
    let mut serials = HashSet::new();
    for entry in entries.keys() {
        let digits = entry.trim().replace(':', "");
        ensure!(digits.len() <= MOST_DIGITS, "a serial number has more than {MOST_DIGITS} digits");
        // The schema says hex, but the list also has entries in decimal, and nothing tells them apart.
        let readings = [16, 10].map(|radix| BigUint::parse_bytes(digits.as_bytes(), radix));
        ensure!(readings.iter().any(Option::is_some), "{entry:?} is not a serial number");
        serials.extend(readings.into_iter().flatten().map(|serial| serial.to_str_radix(16)));
    }
    Ok(serials)
}
