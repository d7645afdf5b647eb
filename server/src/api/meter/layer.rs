//! The meter as a layer around a listener's routes, gRPC and HTTP alike.

use std::task::{Context, Poll};

use axum::http::{Request, Response, StatusCode};
use tonic::{Code, Status};
use tower::{Layer, Service};

use super::{Door, Measured, Meter, Outcome};

/// Routes whose calls are measured.
#[derive(Clone)]
pub struct Metered<S> {
    routes: S,
    meter: Meter,
}

impl<S> Layer<S> for Meter {
    type Service = Metered<S>;

    fn layer(&self, routes: S) -> Metered<S> {
        Metered { routes, meter: self.clone() }
    }
}

impl<S: Service<Request<Q>, Response = Response<A>>, Q, A> Service<Request<Q>> for Metered<S> {
    type Response = S::Response;
    type Error = S::Error;
    type Future = Measured<S::Future>;

    fn poll_ready(&mut self, task: &mut Context<'_>) -> Poll<Result<(), S::Error>> {
        self.routes.poll_ready(task)
    }

    fn call(&mut self, request: Request<Q>) -> Self::Future {
        let door = Door::of_path(request.uri().path());
        Measured {
            call: door.map(|door| self.meter.begin(door, Some(request.headers()))),
            work: self.routes.call(request),
            judge: |answer| answer.as_ref().map_or(Outcome::Failed, outcome),
        }
    }
}

/// A gRPC error has its status among the headers, and a refusal over HTTP brings its gRPC code along.
fn outcome<A>(response: &Response<A>) -> Outcome {
    let of_grpc = response.headers().get(Status::GRPC_STATUS).map(|code| Code::from_bytes(code.as_bytes()));
    match (of_grpc.or_else(|| response.extensions().get().copied()), response.status()) {
        (Some(code), _) => code.into(),
        (None, StatusCode::OK | StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) => Outcome::Ok,
        (None, _) => Outcome::Refused,
    }
}
