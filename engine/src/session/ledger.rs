//! Which batches have been counted, and how the phone's clock relates to ours.

use std::{collections::VecDeque, time::Duration};

use serde::{Deserialize, Serialize};

use crate::time::{Time, micros};

/// How many of the latest batches can be told from a different one with the same number.
const RECEIPTS: usize = 4;

/// How far a phone's clock may get ahead of ours before its batches count as a backlog.
const MOST_LEAD: Duration = Duration::from_secs(10);

/// Our clock may gain on the phone's by one part in this many without its batches turning late.
const DRIFT: u32 = 1000;

/// What the ledger needs to know of a batch.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    /// Its sequence number, from 1.
    pub sequence: u64,
    /// A hash of its boot id.
    pub boot: u32,
    /// A hash of its payload.
    pub digest: u32,
    /// The phone's clock when it was closed.
    pub clock_us: i64,
    /// Whether it holds any touch.
    pub touched: bool,
}

impl Stamp {
    /// Whether this batch's events carry on from those of `previous`.
    pub fn follows(self, previous: Self) -> bool {
        self.sequence == previous.sequence + 1
            && self.boot == previous.boot
            && self.clock_us >= previous.clock_us
    }
}

/// Places a counted batch's windows in our time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Timing {
    /// Our time less the phone's. Unknown for a straggler from an earlier boot.
    offset_us: Option<i64>,
    clock_us: i64,
    /// Whether the batch follows the previous one, in the same boot and at the pace of real time.
    in_step: bool,
}

/// When a window ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Moment {
    /// In our time.
    pub at: Time,
    /// Whether it may raise trust.
    pub timely: bool,
}

impl Timing {
    /// The same for a batch that may not raise trust.
    pub(super) fn out_of_step(self) -> Self {
        Self { in_step: false, ..self }
    }

    /// Places a reading of the phone's clock.
    pub fn moment(&self, phone_us: i64, late_after: Duration, now: Time) -> Option<Moment> {
        let at = Time(phone_us.min(self.clock_us) + self.offset_us?).min(now);
        Some(Moment { at, timely: self.in_step && now.since(at) <= late_after })
    }
}

#[derive(Debug, PartialEq)]
pub(super) enum Entry {
    New(Timing),
    Duplicate,
    /// Too far behind to know whether it was counted.
    TooOld,
    /// The number was used by an earlier run of the app.
    Taken,
    /// The number was used in the same run for a different payload.
    Rewritten,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Ledger {
    highest: u64,
    /// Bit `n` is set if number `highest - n` has been counted.
    seen: u64,
    /// The sequence number, boot and digest of the latest batches.
    receipts: VecDeque<(u64, u32, u32)>,
    clock: Option<PhoneClock>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct PhoneClock {
    boot: u32,
    /// Its reading in the newest batch, and when that arrived.
    reading_us: i64,
    read_at: Time,
    /// The smallest difference seen between arrival and reading, so that of the quickest batch.
    offset_us: i64,
    /// How far the offset has had to shrink lately. It is large while a backlog drains whose first
    /// batch set the offset, and for a phone that plays its clock fast.
    lead_us: i64,
}

impl Ledger {
    pub(super) fn next_sequence(&self) -> u64 {
        self.highest + 1
    }

    /// Counts a batch, unless it is not new.
    pub(super) fn enter(&mut self, stamp: Stamp, now: Time) -> Entry {
        let timing = match self.highest.checked_sub(stamp.sequence) {
            None => self.advance(stamp, now),
            Some(64..) => return Entry::TooOld,
            Some(behind) if self.seen & (1 << behind) != 0 => return self.compare(stamp),
            Some(behind) => {
                self.seen |= 1 << behind;
                let clock = self.clock.filter(|clock| clock.boot == stamp.boot);
                Timing {
                    offset_us: clock.map(|clock| clock.offset_us),
                    clock_us: stamp.clock_us,
                    in_step: false,
                }
            }
        };
        if self.receipts.len() == RECEIPTS {
            self.receipts.pop_front();
        }
        self.receipts.push_back((stamp.sequence, stamp.boot, stamp.digest));
        Entry::New(timing)
    }

    fn compare(&self, stamp: Stamp) -> Entry {
        match self.receipts.iter().find(|(sequence, ..)| *sequence == stamp.sequence) {
            Some((_, boot, _)) if *boot != stamp.boot => Entry::Taken,
            Some((.., digest)) if *digest != stamp.digest => Entry::Rewritten,
            _ => Entry::Duplicate,
        }
    }

    fn advance(&mut self, stamp: Stamp, now: Time) -> Timing {
        let step = stamp.sequence - self.highest;
        self.seen = self.seen.unbounded_shl(step.try_into().unwrap_or(u32::MAX)) | 1;
        self.highest = stamp.sequence;

        let observed_us = now.0 - stamp.clock_us;
        let previous =
            self.clock.filter(|clock| clock.boot == stamp.boot && clock.reading_us <= stamp.clock_us);
        let (offset_us, lead_us) = previous.map_or((observed_us, 0), |previous| {
            let elapsed = now.since(previous.read_at);
            let expected_us = previous.offset_us + micros(elapsed / DRIFT);
            let lead_us =
                (previous.lead_us - micros(elapsed / 2)).max(0) + (expected_us - observed_us).max(0);
            (expected_us.min(observed_us), lead_us.min(2 * micros(MOST_LEAD)))
        });
        self.clock = Some(PhoneClock {
            boot: stamp.boot,
            reading_us: stamp.clock_us,
            read_at: now,
            offset_us,
            lead_us,
        });
        let in_step = previous.is_some() && step == 1 && lead_us <= micros(MOST_LEAD);
        Timing { offset_us: Some(offset_us), clock_us: stamp.clock_us, in_step }
    }
}
