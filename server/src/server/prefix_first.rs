//! Keeps each phone's decoding buffer at the size of one batch.
//!
//! Tonic reads a message's length, and then reserves that much beyond whatever it has buffered. Given
//! prefix and message in one piece, its buffer grows to four messages, for as long as the stream lasts.

use axum::http::Request;
use futures_util::{StreamExt, TryStreamExt, stream};
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use tonic::body::Body;

/// A gRPC message's flag and length.
const PREFIX_BYTES: usize = 5;

/// Hands over the first bytes of each piece of a phone's stream apart from the rest.
pub(super) fn split(request: Request<Body>) -> Request<Body> {
    if request.uri().path() != "/stillyou.v1.TelemetryService/Stream" {
        return request;
    }
    request.map(|body| {
        let pieces = body.into_data_stream().flat_map(|mut piece| {
            let prefix = piece.as_mut().ok().map(|piece| Ok(piece.split_to(PREFIX_BYTES.min(piece.len()))));
            stream::iter(prefix.into_iter().chain([piece]))
        });
        Body::new(StreamBody::new(pieces.map_ok(Frame::data)))
    })
}
