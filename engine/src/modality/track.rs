//! One sensor's recent readings, thinned so that memory does not grow with the sensor's rate.

use std::{
    collections::{VecDeque, vec_deque::Iter},
    ops::Range,
};

use stillyou_proto::v1::{Motion, Sensor};

/// A longer silence hides too much of a step to be bridged.
const LONGEST_GAP_US: i64 = 300_000;

/// Readings that are on average further apart (15 Hz) cannot show the shape of a step.
const LONGEST_MEAN_GAP_US: i64 = 66_000;

/// Packed, because every streaming phone keeps hundreds.
#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(super) struct Reading {
    pub time_us: i64,
    pub xyz: [f32; 3],
}

/// Only the first reading in each slot of `SLOT_US` is kept.
#[derive(Default)]
pub(super) struct Track<const SLOT_US: i64> {
    readings: VecDeque<Reading>,
    newest_us: Option<i64>,
}

impl<const SLOT_US: i64> Track<SLOT_US> {
    /// Adds the readings that are newer than every earlier one.
    pub fn extend(&mut self, motion: &Motion) {
        if let (Some(first_us), Some(last_us)) = (motion.time_us.first(), motion.time_us.last()) {
            let slots = usize::try_from(last_us.abs_diff(*first_us) / SLOT_US.unsigned_abs() + 2);
            self.readings.reserve_exact(motion.time_us.len().min(slots.unwrap_or(usize::MAX)));
        }
        let values = motion.x.iter().zip(&motion.y).zip(&motion.z);
        for (&time_us, ((&x, &y), &z)) in motion.time_us.iter().zip(values) {
            self.push(time_us, [x, y, z]);
        }
    }

    /// Says whether the reading was kept.
    pub fn push(&mut self, time_us: i64, xyz: [f32; 3]) -> bool {
        let kept =
            self.newest_us.is_none_or(|newest| time_us.div_euclid(SLOT_US) > newest.div_euclid(SLOT_US));
        if kept {
            if self.readings.len() == self.readings.capacity() {
                // Doubling would leave much of the room unused for the whole session.
                self.readings.reserve_exact(16 + self.readings.len() / 8);
            }
            self.readings.push_back(Reading { time_us, xyz });
            self.newest_us = Some(time_us);
        }
        kept
    }

    pub fn oldest_us(&self) -> Option<i64> {
        self.readings.front().map(|reading| reading.time_us)
    }

    pub fn newest_us(&self) -> Option<i64> {
        self.newest_us
    }

    pub fn has_reached(&self, time_us: i64) -> bool {
        self.newest_us.is_some_and(|newest| newest >= time_us)
    }

    pub fn forget_before(&mut self, time_us: i64) {
        self.readings.drain(..self.position(time_us));
    }

    /// Gives back the room of what has been forgotten.
    pub fn shrink(&mut self) {
        self.readings.shrink_to_fit();
    }

    /// Forgets all but the last `length_us`, and gives back the room that a large batch took.
    pub fn keep_last(&mut self, length_us: i64) {
        if let Some(newest_us) = self.newest_us {
            self.forget_before(newest_us.saturating_sub(length_us));
        }
        let most = (length_us / SLOT_US) as usize;
        if self.readings.capacity() > 2 * most {
            self.readings.shrink_to(most);
        }
    }

    /// The readings in `span`, if they cover it closely enough to be resampled.
    pub fn unbroken(&self, sensor: Sensor, span: Range<i64>) -> Option<Motion> {
        let readings = self.within(&span);
        if (readings.len() as i64) < (span.end - span.start) / LONGEST_MEAN_GAP_US {
            return None;
        }
        let times = readings.map(|reading| reading.time_us);
        let bridge = |before: i64, after: i64| (after - before <= LONGEST_GAP_US).then_some(after);
        times.chain([span.end]).try_fold(span.start, bridge)?;
        Some(self.during(sensor, span))
    }

    /// The readings in `span`, however few.
    pub fn during(&self, sensor: Sensor, span: Range<i64>) -> Motion {
        let readings = self.within(&span);
        Motion {
            sensor: sensor.into(),
            time_us: readings.clone().map(|reading| reading.time_us).collect(),
            x: readings.clone().map(|&Reading { xyz: [x, _, _], .. }| x).collect(),
            y: readings.clone().map(|&Reading { xyz: [_, y, _], .. }| y).collect(),
            z: readings.map(|&Reading { xyz: [_, _, z], .. }| z).collect(),
        }
    }

    pub fn within(&self, span: &Range<i64>) -> Iter<'_, Reading> {
        self.readings.range(self.position(span.start)..self.position(span.end.max(span.start)))
    }

    #[cfg(test)]
    pub fn bytes(&self) -> usize {
        self.readings.capacity() * size_of::<Reading>()
    }

    fn position(&self, time_us: i64) -> usize {
        // Mostly the answer is zero, and a search would fetch memory that has long left the cache.
        if self.oldest_us().is_none_or(|oldest_us| oldest_us >= time_us) {
            return 0;
        }
        self.readings.partition_point(|reading| reading.time_us < time_us)
    }
}

/// Leaves the readings out, so that they cannot reach a log.
impl<const SLOT_US: i64> std::fmt::Debug for Track<SLOT_US> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "Track({} readings)", self.readings.len())
    }
}
