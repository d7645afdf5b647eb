//! How the cores are shared between the doors and scoring.

use std::{io, num::NonZeroUsize, thread};

use tokio::runtime::{Builder, Runtime};

/// Each lane holds a copy of the encoders and a few database connections.
const MOST_LANES: usize = 8;

/// How much less of a busy processor a lane gets, as a nice value.
#[cfg(target_os = "linux")]
const LANE_NICENESS: i32 = 5;

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZeroUsize::get)
}

/// The threads that serve connections and checks. More would only hand tasks to each other.
pub fn for_doors() -> usize {
    cores().div_ceil(2)
}

/// The runtime of those threads. Tokio's scheduler for several would run a connection as soon as one of its
/// calls is answered, and so write each answer apart. The one for a single thread lets them share a write.
pub fn runtime_for_doors() -> io::Result<Runtime> {
    match for_doors() {
        1 => Builder::new_current_thread().enable_all().build(),
        several => Builder::new_multi_thread().worker_threads(several).enable_all().build(),
    }
}

/// The threads that score batches.
pub(crate) fn for_lanes() -> usize {
    (cores() * 3 / 4).clamp(1, MOST_LANES)
}

/// Lets checks go before the calling thread. Only Linux gives a thread a priority of its own.
pub(crate) fn give_way() {
    #[cfg(target_os = "linux")]
    if let Err(error) = rustix::process::nice(LANE_NICENESS) {
        tracing::debug!(%error, "scoring keeps its priority");
    }
}
