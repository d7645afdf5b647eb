//! Bounds connections and calls, and the bytes that they hold, without letting a stalled one keep its place.
//!
//! A plain limit would let whoever opens that many and then stalls lock everyone out. A limit per address
//! would fail phones behind one proxy. So when every seat is taken, a newcomer gets the seat of someone
//! who has not been served lately. Being served takes a device's key or an API key.

mod call;
mod connection;

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex, PoisonError, Weak,
        atomic::{AtomicI64, AtomicUsize, Ordering::Relaxed},
    },
    task::Context,
    time::Duration,
};

use futures_util::task::AtomicWaker;
use stillyou_engine::time::Time;

pub use self::{
    call::Calls,
    connection::{Connections, Peer, fit_to_open_files},
};
use crate::{api::PATIENCE, clock::Clock};

/// Each this many bytes that have come in, and have not been answered yet, take one more seat.
const SEAT_BYTES: usize = 32 * 1024;

/// How long an answer keeps a seat safe.
const SAFE_FOR: Duration = Duration::from_mins(1);

/// How many seats one newcomer looks at. The next one goes on from there.
const LOOKS: usize = 256;

const NEVER: i64 = i64::MIN;

/// A number of seats.
struct Seats {
    most: usize,
    taken: AtomicUsize,
    /// The next to be looked at comes first. Those who have left are dropped lazily.
    round: Mutex<VecDeque<Weak<Seat>>>,
    clock: Clock,
}

/// The place of one connection or call, until it is dropped.
struct Seat {
    seats: Arc<Seats>,
    unanswered_bytes: AtomicUsize,
    served_at: AtomicI64,
    evicted_at: AtomicI64,
    waker: AtomicWaker,
    /// For a call, the seat of its connection.
    connection: Option<Arc<Seat>>,
}

impl Seats {
    fn new(most: usize, clock: Clock) -> Arc<Self> {
        Arc::new(Self { most, taken: AtomicUsize::new(0), round: Mutex::default(), clock })
    }

    /// A seat, unless all are in good use.
    fn take(self: &Arc<Self>, connection: Option<Arc<Seat>>) -> Option<Arc<Seat>> {
        let seat = Arc::new(Seat {
            seats: self.clone(),
            unanswered_bytes: AtomicUsize::new(0),
            served_at: AtomicI64::new(NEVER),
            evicted_at: AtomicI64::new(NEVER),
            waker: AtomicWaker::new(),
            connection,
        });
        if !self.claim(1) {
            return None;
        }
        let mut round = self.round.lock().unwrap_or_else(PoisonError::into_inner);
        if round.len() > 2 * self.taken.load(Relaxed) + LOOKS {
            round.retain(|seat| seat.strong_count() > 0);
        }
        round.push_back(Arc::downgrade(&seat));
        Some(seat)
    }

    /// Counts seats as taken, whatever it returns, and says whether there is room for them.
    fn claim(&self, count: usize) -> bool {
        let taken = self.taken.fetch_add(count, Relaxed) + count;
        // The evicted count until they have really gone, which may take a moment.
        taken <= self.most || ((0..count).all(|_| self.evict()) && taken <= self.most + self.most.div_ceil(4))
    }

    fn evict(&self) -> bool {
        let now = self.clock.now();
        let mut round = self.round.lock().unwrap_or_else(PoisonError::into_inner);
        let mut looks = LOOKS.min(round.len());
        while looks > 0
            && let Some(next) = round.pop_front()
        {
            let Some(seat) = next.upgrade() else { continue };
            round.push_back(next);
            if seat.give_way(now) {
                return true;
            }
            looks -= 1;
        }
        false
    }
}

impl Seat {
    fn give_way(&self, now: Time) -> bool {
        match self.evicted_at.load(Relaxed) {
            NEVER if self.is_safe(now) => return false,
            NEVER => self.evict(now),
            // A call whose client takes no answer cannot be told to go.
            at => match &self.connection {
                Some(connection) if now >= Time(at) + PATIENCE => connection.evict(now),
                _ => return false,
            },
        }
        true
    }

    fn is_safe(&self, now: Time) -> bool {
        now < Time(self.served_at.load(Relaxed)) + SAFE_FOR
    }

    fn evict(&self, now: Time) {
        self.evicted_at.store(now.0, Relaxed);
        self.waker.wake();
    }

    /// Whether the holder must go. If not, its task is woken when it must.
    fn is_evicted(&self, task: &Context<'_>) -> bool {
        self.waker.register(task.waker());
        self.evicted_at.load(Relaxed) != NEVER
    }

    /// Notes bytes that have come in, and says whether there is room for them.
    fn receive(&self, bytes: usize) -> bool {
        let before = self.unanswered_bytes.fetch_add(bytes, Relaxed);
        let more = (before + bytes) / SEAT_BYTES - before / SEAT_BYTES;
        more == 0 || self.seats.claim(more)
    }

    /// Notes an answer to a caller with a valid credential.
    fn serve(&self) {
        let now = self.seats.clock.now();
        for seat in std::iter::once(self).chain(self.connection.as_deref()) {
            seat.served_at.store(now.0, Relaxed);
            let extra = seat.unanswered_bytes.swap(0, Relaxed) / SEAT_BYTES;
            if extra > 0 {
                seat.seats.taken.fetch_sub(extra, Relaxed);
            }
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.seats.taken.fetch_sub(1 + *self.unanswered_bytes.get_mut() / SEAT_BYTES, Relaxed);
    }
}

#[cfg(test)]
mod tests;
