//! Counts and times each call, and traces it if a collector is configured.

mod door;
mod layer;

use std::{
    pin::Pin,
    sync::Arc,
    task::{Context, Poll, ready},
    time::Instant,
};

use axum::http::HeaderMap;
use pin_project_lite::pin_project;
use prometheus_client::{
    metrics::{counter::Counter, histogram::Histogram},
    registry::Registry,
};

pub use self::door::{Door, Outcome};
use crate::{
    metrics::Indexed,
    traces::{Trace, Tracer},
};

const SECONDS_BUCKETS: [f64; 14] =
    [0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0];

type Labels<const N: usize> = [(&'static str, &'static str); N];

/// Also a layer for a listener. Cheap to clone.
#[derive(Clone)]
pub struct Meter(Arc<Dials>);

struct Dials {
    calls: Indexed<Labels<2>, Counter>,
    seconds: Indexed<Labels<1>, Histogram>,
    tracer: Option<Tracer>,
}

impl Meter {
    /// Starts at zero.
    pub fn new(tracer: Option<Tracer>) -> Self {
        let dials = Dials {
            calls: Indexed::new(Door::ALL.len() * Outcome::ALL.len(), Counter::default),
            seconds: Indexed::new(Door::ALL.len(), || Histogram::new(SECONDS_BUCKETS)),
            tracer,
        };
        // Prometheus sees no rise in a series that is born at one, and would miss the first failure.
        for door in Door::ALL {
            for outcome in Outcome::ALL {
                dials.count(door, outcome, 0);
            }
        }
        Self(Arc::new(dials))
    }

    /// Measures work that is no request of its own, such as one batch of a stream.
    pub fn measure<F: Future>(&self, door: Door, work: F, judge: fn(&F::Output) -> Outcome) -> Measured<F> {
        Measured { work, judge, call: Some(self.begin(door, None)) }
    }

    fn begin(&self, door: Door, headers: Option<&HeaderMap>) -> Call {
        let headers = headers.filter(|_| door.joins_callers_trace());
        Call {
            trace: self.0.tracer.as_ref().and_then(|tracer| tracer.begin(door.name(), headers)),
            dials: self.0.clone(),
            door,
            started: Instant::now(),
            outcome: Outcome::Abandoned,
        }
    }

    /// Adds the counts and times to a page.
    pub fn register(&self, page: &mut Registry) {
        page.register("calls", "Calls, by how they ended", self.0.calls.family());
        page.register("call_seconds", "Time from a call's headers to its answer", self.0.seconds.family());
    }
}

impl Dials {
    fn count(&self, door: Door, outcome: Outcome, calls: u64) {
        let place = door as usize * Outcome::ALL.len() + outcome as usize;
        let labels = || [("door", door.name()), ("outcome", outcome.name())];
        self.calls.with(place, labels, |counter| counter.inc_by(calls));
    }
}

/// Recorded when dropped, so that a call whose caller gave up still counts.
struct Call {
    dials: Arc<Dials>,
    door: Door,
    started: Instant,
    outcome: Outcome,
    trace: Option<Trace>,
}

impl Drop for Call {
    fn drop(&mut self) {
        let (door, seconds) = (self.door, self.started.elapsed().as_secs_f64());
        self.dials.count(door, self.outcome, 1);
        self.dials.seconds.with(door as usize, || [("door", door.name())], |times| times.observe(seconds));
        if let Some(trace) = &self.trace {
            trace.end(self.outcome.name(), matches!(self.outcome, Outcome::Overloaded | Outcome::Failed));
        }
    }
}

pin_project! {
    /// A call under way.
    pub struct Measured<F: Future> {
        #[pin]
        work: F,
        judge: fn(&F::Output) -> Outcome,
        call: Option<Call>,
    }
}

impl<F: Future> Future for Measured<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        let output = ready!(match this.call.as_ref().and_then(|call| call.trace.as_ref()) {
            Some(trace) => trace.within(|| this.work.poll(task)),
            None => this.work.poll(task),
        });
        if let Some(mut call) = this.call.take() {
            call.outcome = (this.judge)(&output);
        }
        Poll::Ready(output)
    }
}
