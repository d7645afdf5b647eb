//! Keeps one session from taking more than its share of a replica.

use std::{
    num::NonZeroU32,
    sync::atomic::{AtomicI64, Ordering::Relaxed},
    time::Duration,
};

use stillyou_engine::time::Time;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::refusal::Refusal;

/// How far a session may draw on its rate in advance. By default that is 3,600 batches: all that a
/// phone makes in the hour for which a silent session lives.
const BURST: Duration = Duration::from_mins(3);

/// A session's batches are scored one by one, and each that waits holds a place of admission.
const AT_ONCE: usize = 64;

/// One session's allowance on this replica.
pub(super) struct Pace {
    /// When the batches taken so far will have been paid for.
    paid_at: AtomicI64,
    in_flight: Semaphore,
}

impl Pace {
    pub(super) fn new() -> Self {
        Self { paid_at: AtomicI64::new(0), in_flight: Semaphore::new(AT_ONCE) }
    }

    /// Call it only for a verified batch, or a forger could spend the owner's allowance.
    pub(super) fn admit(&self, per_second: NonZeroU32, now: Time) -> Result<SemaphorePermit<'_>, Refusal> {
        let permit = self.in_flight.try_acquire().map_err(|_| Refusal::TooFast)?;
        let pay = |paid_at| {
            let paid_at = Time(paid_at).max(now) + Duration::from_secs(1) / per_second.get();
            (paid_at <= now + BURST).then_some(paid_at.0)
        };
        self.paid_at.fetch_update(Relaxed, Relaxed, pay).map(|_| permit).map_err(|_| Refusal::TooFast)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RATE: NonZeroU32 = NonZeroU32::new(20).unwrap();

    #[test]
    fn an_hours_backlog_passes_at_once_and_then_only_the_rate() {
        let (pace, now) = (Pace::new(), Time(1_800_000_000_000_000));
        let passing = |now| std::iter::from_fn(|| pace.admit(RATE, now).ok()).count();
        assert_eq!(passing(now), 3600);
        assert_eq!(passing(now + Duration::from_secs(2)), 40);
        assert_eq!(passing(now + Duration::from_hours(9)), 3600);
    }

    #[test]
    fn only_so_many_batches_of_a_session_wait_at_once() {
        let pace = Pace::new();
        assert_eq!(Vec::from_iter(std::iter::from_fn(|| pace.admit(RATE, Time(1)).ok())).len(), AT_ONCE);
    }
}
