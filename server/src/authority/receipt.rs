//! Receipts: the record of an erasure that can be kept outside the database, and names nobody.
//!
//! Only a copy of the database from before the erasure links a receipt to a person, and that copy is
//! where it must be applied again.

use std::fmt;

use anyhow::{Context, Result};
use stillyou_engine::time::Time;

const PREFIX: &str = "sy-erased-";

/// What was erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Erased {
    /// All about a user.
    User,
    /// A user's biometrics, with their consent.
    Consent,
    /// A user's samples and profiles.
    Profile,
    /// One session's samples.
    Session,
    /// An API key.
    Key,
}

impl Erased {
    const ALL: [Self; 5] = [Self::User, Self::Consent, Self::Profile, Self::Session, Self::Key];

    fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    fn subject_digits(self) -> usize {
        if self == Self::Session { 16 } else { 32 }
    }
}

/// One erasure. They sort by time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Receipt {
    /// When.
    pub at: Time,
    /// What.
    pub kind: Erased,
    /// In hex: the user's alias, the session's handle, or the first half of the key's hash.
    pub subject: String,
}

impl fmt::Display for Receipt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}{}-{}-{}", self.kind.name(), self.at.0, self.subject)
    }
}

impl Receipt {
    /// The receipts anywhere in a line, whether of a log, a table or a list.
    pub fn find_in(line: &str) -> Result<Vec<Self>> {
        let read = |rest: &str| {
            let word = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').next().unwrap_or(rest);
            Self::parse(word).with_context(|| format!("{PREFIX}{word} is not a whole receipt"))
        };
        line.to_ascii_lowercase().split(PREFIX).skip(1).map(read).collect()
    }

    fn parse(word: &str) -> Option<Self> {
        let (kind, rest) = word.split_once('-')?;
        let (at, subject) = rest.split_once('-')?;
        let kind = Erased::ALL.into_iter().find(|known| known.name() == kind)?;
        let whole = subject.len() == kind.subject_digits() && subject.chars().all(|c| c.is_ascii_hexdigit());
        whole.then_some(Self { at: Time(at.parse().ok()?), kind, subject: subject.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_receipt_is_found_among_other_text_and_refused_if_cut_short() {
        for kind in Erased::ALL {
            let receipt = Receipt { at: Time(17), kind, subject: "c".repeat(kind.subject_digits()) };
            let line = format!("\u{feff}{{\"receipt\":\"{receipt}\"}};{receipt}\r");
            assert_eq!(Receipt::find_in(&line).unwrap(), [receipt.clone(), receipt.clone()]);
            let text = receipt.to_string();
            assert!((PREFIX.len()..text.len()).all(|end| Receipt::find_in(&text[..end]).is_err()));
        }
    }
}
