//! Decides at the door whether a batch or an attachment is taken on, so that a refusal is quick and cheap.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    time::Duration,
};

use tokio::time::Instant;

use super::Haste;
use crate::{batcher::LARGEST_GROUP, refusal::Refusal};

/// The wait that is aimed for. With a queue much longer, phones would give up on work that is then wasted.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// The limit never shrinks below one full group, or there would be less to share a commit.
const FLOOR: usize = LARGEST_GROUP;

/// A limit on the work in flight, which shrinks while that work is slow.
pub(super) struct Admission {
    most: usize,
    limit: AtomicUsize,
    in_flight: AtomicUsize,
    /// How much of that is from phones that have been served and send as things happen.
    steady: AtomicUsize,
}

/// Counts as in flight until dropped.
pub(super) struct Admitted {
    admission: Arc<Admission>,
    at: Instant,
    /// How much was in flight then, itself included.
    place: usize,
    steady: bool,
}

impl Admission {
    pub(super) fn new(most: usize) -> Arc<Self> {
        Arc::new(Self { most, limit: most.into(), in_flight: 0.into(), steady: 0.into() })
    }

    /// How much is in flight, and how much may be just now.
    pub(super) fn load(&self) -> (usize, usize) {
        (self.in_flight.load(Relaxed), self.limit.load(Relaxed))
    }

    /// Strangers get only half, so that no flood of forgeries keeps out phones that have been served.
    /// The hurried get three quarters, so that no backlog keeps out those that send as things happen.
    pub(super) fn admit(self: &Arc<Self>, stranger: bool, haste: Haste) -> Result<Admitted, Refusal> {
        let limit = self.limit.load(Relaxed);
        let limit = match (stranger, haste) {
            (true, _) => limit.div_ceil(2),
            (false, Haste::Hurried) => limit - limit / 4,
            // Their quarter stays free even while the others still fill a limit that has just shrunk. One
            // refusal would give a phone a backlog, and so put it among the hurried.
            (false, Haste::Patient) if self.steady.load(Relaxed) < limit / 4 => self.most,
            (false, Haste::Patient) => limit,
        };
        let ahead = self.in_flight.fetch_update(Relaxed, Relaxed, |now| (now < limit).then_some(now + 1));
        let place = ahead.map_err(|_| Refusal::Overloaded)? + 1;
        let steady = !stranger && haste == Haste::Patient;
        self.steady.fetch_add(steady.into(), Relaxed);
        Ok(Admitted { admission: self.clone(), at: Instant::now(), place, steady })
    }
}

impl Drop for Admitted {
    fn drop(&mut self) {
        let Admission { most, limit, in_flight, steady } = &*self.admission;
        steady.fetch_sub(self.steady.into(), Relaxed);
        in_flight.fetch_sub(1, Relaxed);
        let (waited, current) = (self.at.elapsed(), limit.load(Relaxed));
        if waited > LONGEST_WAIT {
            // At the pace that this one saw, so many get through in the longest wait.
            let fitting = self.place as f64 * LONGEST_WAIT.div_duration_f64(waited);
            limit.fetch_min(FLOOR.max(fitting as usize), Relaxed);
        } else if current < *most {
            limit.store(current + 1, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(admission: &Arc<Admission>, stranger: bool) -> Vec<Admitted> {
        std::iter::from_fn(|| admission.admit(stranger, Haste::Patient).ok()).collect()
    }

    #[test]
    fn strangers_leave_half_to_the_rest() {
        let admission = Admission::new(10);
        let strangers = fill(&admission, true);
        assert_eq!((strangers.len(), fill(&admission, false).len()), (5, 5));
    }

    #[test]
    fn the_hurried_leave_a_quarter_to_the_patient() {
        let admission = Admission::new(12);
        let hurried = Vec::from_iter(std::iter::from_fn(|| admission.admit(false, Haste::Hurried).ok()));
        assert_eq!((hurried.len(), fill(&admission, false).len()), (9, 3));
    }

    #[test]
    fn the_patient_keep_their_quarter_when_the_limit_shrinks_under_what_is_in_flight() {
        let admission = Admission::new(2000);
        let _hurried = Vec::from_iter(std::iter::from_fn(|| admission.admit(false, Haste::Hurried).ok()));
        admission.limit.store(400, Relaxed);
        assert_eq!(fill(&admission, false).len(), 100);
    }

    #[test]
    fn slow_work_shortens_the_queue_and_quick_work_restores_it() {
        let admission = Admission::new(2000);
        let mut queue = fill(&admission, false);
        queue.last_mut().unwrap().at -= 4 * LONGEST_WAIT;
        queue.pop();
        assert!((FLOOR..=500).contains(&admission.limit.load(Relaxed)));
        drop(queue);
        (0..4000).for_each(|_| drop(admission.admit(false, Haste::Patient)));
        assert_eq!(fill(&admission, false).len(), 2000);
    }
}
