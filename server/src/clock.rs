//! The server's only source of time.

use std::{
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use prost_types::Timestamp;
use stillyou_engine::time::{Time, micros};

/// The system's clock, or one that its owner steps. Clones share their time.
#[derive(Clone, Debug, Default)]
pub struct Clock {
    manual: Option<Arc<AtomicI64>>,
}

impl Clock {
    /// Real time.
    pub fn system() -> Self {
        Self::default()
    }

    /// Starts at the real time and moves only by [`advance`](Self::advance).
    pub fn manual() -> Self {
        Self::manual_from(Self::system().now())
    }

    /// The same, from another time.
    pub fn manual_from(start: Time) -> Self {
        Self { manual: Some(Arc::new(AtomicI64::new(start.0))) }
    }

    /// The time.
    #[allow(clippy::disallowed_methods, reason = "the one place that reads the real clock")]
    pub fn now(&self) -> Time {
        Time(match &self.manual {
            Some(time) => time.load(Ordering::SeqCst),
            None => micros(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default()),
        })
    }

    /// Steps a manual clock. Real time takes no orders.
    pub fn advance(&self, by: Duration) {
        if let Some(time) = &self.manual {
            time.fetch_add(micros(by), Ordering::SeqCst);
        }
    }
}

/// A time as the API carries it.
pub fn timestamp(time: Time) -> Timestamp {
    (UNIX_EPOCH + time.since(Time(0))).into()
}

/// A time from the API, unless it is before 1970.
pub fn from_timestamp(timestamp: Timestamp) -> Option<Time> {
    SystemTime::try_from(timestamp).ok()?.duration_since(UNIX_EPOCH).ok().map(|since| Time(0) + since)
}
