//! What a device has sent before, in 4 KB.
//!
//! New prints wait in the session's state, which every batch commits anyway, so no replica misses one.
//! They are filed in the device's table a few dozen at a time.

use serde::{Deserialize, Serialize};

use super::Print;

/// A print takes the slot that its low bits name, so older ones thin out instead of ending at some age.
const SLOTS: usize = 2048;

/// How many prints wait before they are filed.
const MOST_UNFILED: usize = 48;

const DIGITS: usize = 8;

/// One device's past.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Memory {
    /// Whether its screen has ever measured a fingertip.
    pub(crate) feels_fingertips: bool,
    /// The high bits of each slot's print, or zeros.
    slots: Vec<[u8; 2]>,
}

impl Memory {
    /// Reads what [`Self::to_bytes`] wrote. No bytes are a new device's.
    pub fn from_bytes(bytes: &[u8]) -> Self {
        let Some((flag, slots)) = bytes.split_first() else { return Self::default() };
        Self { feels_fingertips: *flag != 0, slots: slots.as_chunks().0.to_vec() }
    }

    /// The stored form.
    pub fn to_bytes(&self) -> Vec<u8> {
        [[u8::from(self.feels_fingertips)].as_slice(), self.slots.as_flattened()].concat()
    }

    pub(crate) fn holds(&self, print: Print) -> bool {
        let (slot, mark) = place(print);
        self.slots.get(slot) == Some(&mark)
    }

    /// This memory with the waiting prints filed.
    pub(crate) fn with(&self, unfiled: &Unfiled) -> Self {
        let mut filed = self.clone();
        filed.slots.resize(SLOTS, [0; 2]);
        for (slot, mark) in unfiled.prints().map(place) {
            filed.slots.get_mut(slot).into_iter().for_each(|slot| *slot = mark);
        }
        filed
    }
}

fn place(Print(bits): Print) -> (usize, [u8; 2]) {
    (bits as usize % SLOTS, ((bits >> 16) as u16).max(1).to_be_bytes())
}

/// The newest prints, in hex, as one string is what a session's JSON reads and writes fastest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Unfiled(String);

impl Unfiled {
    /// Adds a print, and says whether it was there already.
    pub fn insert(&mut self, print: Print) -> bool {
        let digits = format!("{:0DIGITS$x}", print.0);
        let known = self.0.as_bytes().as_chunks::<DIGITS>().0.iter().any(|other| other == digits.as_bytes());
        if !known {
            self.0.push_str(&digits);
        }
        known
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.0.len() >= MOST_UNFILED * DIGITS
    }

    fn prints(&self) -> impl Iterator<Item = Print> {
        let parse = |digits| u32::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
        self.0.as_bytes().chunks(DIGITS).filter_map(parse).map(Print)
    }
}
