//! A phone's two clocks, and the way from each to the one that batches are on.

use std::sync::Arc;

/// The phone's monotonic clocks, in microseconds. Any thread may read them. They must not block or throw.
#[uniffi::export(with_foreign)]
pub trait PhoneClock: Send + Sync {
    /// The clock that counts sleep.
    fn elapsed_us(&self) -> i64;

    /// The clock that stops in sleep, which both platforms stamp touches with.
    fn awake_us(&self) -> i64;
}

/// The time since the monitor was made, counting sleep.
///
/// The time since boot would be a fingerprint of the phone, which Apple does not let an app send.
#[derive(Clone)]
pub(crate) struct Timeline {
    clock: Arc<dyn PhoneClock>,
    origin_us: i64,
    asleep_us: i64,
}

impl Timeline {
    pub fn new(clock: Arc<dyn PhoneClock>) -> Self {
        Self { origin_us: clock.elapsed_us(), clock, asleep_us: i64::MIN }
    }

    /// Learns of any sleep since the last call.
    ///
    /// Time passes between the two readings, so in this order their difference can only be too small. Keeping
    /// the largest stops that error from jittering the gaps between events, which are what is scored.
    pub fn catch_up(&mut self) {
        let elapsed_us = self.clock.elapsed_us();
        self.asleep_us = self.asleep_us.max(elapsed_us.saturating_sub(self.clock.awake_us()));
    }

    pub fn place_awake(&self, awake_us: i64) -> i64 {
        self.place_elapsed(awake_us.saturating_add(self.asleep_us))
    }

    pub fn place_elapsed(&self, elapsed_us: i64) -> i64 {
        elapsed_us.saturating_sub(self.origin_us)
    }
}

impl stillyou_client::Clock for Timeline {
    fn now_us(&self) -> i64 {
        self.place_elapsed(self.clock.elapsed_us())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// Gives these readings in turn, whichever clock is asked.
    struct Readings(Mutex<std::vec::IntoIter<i64>>);

    impl PhoneClock for Readings {
        fn elapsed_us(&self) -> i64 {
            self.0.lock().unwrap().next().unwrap()
        }

        fn awake_us(&self) -> i64 {
            self.elapsed_us()
        }
    }

    #[test]
    fn sleep_moves_later_times_and_a_slow_reading_moves_none() {
        let (first, preempted, after_sleep) = ([5_000, 1_000], [6_000, 2_900], [97_000, 3_000]);
        let readings = [&[4_500][..], &first, &preempted, &after_sleep].concat();
        let mut timeline = Timeline::new(Arc::new(Readings(Mutex::new(readings.into_iter()))));
        let placed = [(); 3].map(|()| {
            timeline.catch_up();
            timeline.place_awake(3_000)
        });
        assert_eq!(placed, [2_500, 2_500, 92_500]);
    }
}
