//! A seat for each gRPC call, from its headers to the end of its answer.

use std::{
    future::ready,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    body::Bytes,
    http::{Request, Response},
};
use futures_util::{FutureExt, TryFutureExt, future::BoxFuture};
use http_body::{Frame, SizeHint};
use tonic::{Status, body::Body};
use tower::{Layer, Service};

use super::{Peer, Seat, Seats};
use crate::{clock::Clock, refusal::Refusal};

/// A layer around the gRPC routes.
#[derive(Clone)]
pub struct Calls {
    /// Apart from the rest, so that phones can never take the seats of checks.
    telemetry: Arc<Seats>,
    others: Arc<Seats>,
}

impl Calls {
    /// Seats `most` calls of phones, and as many others.
    pub fn new(most: usize, clock: Clock) -> Self {
        Self { telemetry: Seats::new(most, clock.clone()), others: Seats::new(most, clock) }
    }
}

/// Routes whose calls need a seat.
#[derive(Clone)]
pub struct Seating<S> {
    routes: S,
    calls: Calls,
}

impl<S> Layer<S> for Calls {
    type Service = Seating<S>;

    fn layer(&self, routes: S) -> Seating<S> {
        Seating { routes, calls: self.clone() }
    }
}

impl<S> Service<Request<Body>> for Seating<S>
where
    S: Service<Request<Body>, Response = Response<Body>, Error: Send + 'static, Future: Send + 'static>,
{
    type Response = Response<Body>;
    type Error = S::Error;
    type Future = BoxFuture<'static, Result<Response<Body>, S::Error>>;

    fn poll_ready(&mut self, task: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.routes.poll_ready(task)
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        let (path, Calls { telemetry, others }) = (request.uri().path(), &self.calls);
        let seats = if path.starts_with("/stillyou.v1.TelemetryService/") { telemetry } else { others };
        // Health and reflection answer anybody.
        let part = if path.starts_with("/grpc.") { Part::PublicAnswer } else { Part::Answer };
        let Some(seat) = seats.take(Peer::of(request.extensions()).map(|peer| peer.0.clone())) else {
            return ready(Ok(Status::from(Refusal::Overloaded).into_http())).boxed();
        };
        let request = request.map(|body| Body::new(Seated { body, seat: seat.clone(), part: Part::Request }));
        let seated = move |answer: Response<Body>| answer.map(|body| Body::new(Seated { body, seat, part }));
        self.routes.call(request).map_ok(seated).boxed()
    }
}

#[derive(Clone, Copy)]
enum Part {
    Request,
    Answer,
    PublicAnswer,
}

/// One direction of a call. A refusal has no message in its body, so only real answers count as service.
struct Seated {
    body: Body,
    seat: Arc<Seat>,
    part: Part,
}

impl http_body::Body for Seated {
    type Data = Bytes;
    type Error = Status;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, Status>>> {
        let polled = Pin::new(&mut self.body).poll_frame(task);
        let stays = match (&polled, self.part) {
            (Poll::Pending, _) => !self.seat.is_evicted(task),
            (Poll::Ready(Some(Ok(frame))), Part::Request) => {
                self.seat.receive(frame.data_ref().map_or(0, Bytes::len))
            }
            (Poll::Ready(Some(Ok(frame))), Part::Answer) if frame.is_data() => {
                self.seat.serve();
                true
            }
            _ => true,
        };
        if stays { polled } else { Poll::Ready(Some(Err(Refusal::Overloaded.into()))) }
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}
