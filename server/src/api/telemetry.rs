//! `TelemetryService`, the phone's door.

use std::time::{Duration, Instant};

use futures_util::stream::{self, BoxStream, StreamExt};
use stillyou_proto::v1::{
    AttachRequest, AttachResponse, PushRequest, PushResponse, StreamRequest, StreamResponse,
    telemetry_service_server::TelemetryService,
};
use tonic::{Request, Response, Status, Streaming};

use super::{
    Doors, in_time,
    meter::{Door, Outcome},
};
use crate::{refusal::Refusal, seats::Peer, session::Haste};

/// A phone that lets this long pass between an answer and its next batch has no backlog.
const UNHURRIED: Duration = Duration::from_millis(500);

#[tonic::async_trait]
impl TelemetryService for Doors {
    type StreamStream = BoxStream<'static, Result<StreamResponse, Status>>;

    async fn attach(&self, request: Request<AttachRequest>) -> Result<Response<AttachResponse>, Status> {
        let stranger = Peer::of(request.extensions()).is_none_or(Peer::is_stranger);
        Ok(Response::new(self.phones.attach(request.into_inner().attachment, stranger).await?))
    }

    /// A batch is read only once the last one's answer has been taken, so HTTP/2's flow control is
    /// the only queue. A drain lets the batch in hand finish.
    async fn stream(
        &self,
        request: Request<Streaming<StreamRequest>>,
    ) -> Result<Response<Self::StreamStream>, Status> {
        let peer = Peer::of(request.extensions()).cloned();
        let state = (
            request.into_inner(),
            peer,
            self.phones.clone(),
            self.meter.clone(),
            self.draining.child_token(),
        );
        let acks = stream::try_unfold(state, async |(mut batches, peer, phones, meter, draining)| {
            let asked_at = Instant::now();
            let next = draining.run_until_cancelled(batches.message()).await.ok_or(Refusal::Draining)?;
            let Some(StreamRequest { batch }) = next? else { return Ok(None) };
            let stranger = peer.as_ref().is_none_or(Peer::is_stranger);
            let haste = if asked_at.elapsed() < UNHURRIED { Haste::Hurried } else { Haste::Patient };
            let answer = async { Ok(in_time(phones.receive(batch, stranger, haste)).await?) };
            let ack = meter.measure(Door::Stream, answer, Outcome::of).await?;
            Ok(Some((StreamResponse { ack: Some(ack) }, (batches, peer, phones, meter, draining))))
        });
        Ok(Response::new(acks.boxed()))
    }

    async fn push(&self, request: Request<PushRequest>) -> Result<Response<PushResponse>, Status> {
        let stranger = Peer::of(request.extensions()).is_none_or(Peer::is_stranger);
        let ack = self.phones.receive(request.into_inner().batch, stranger, Haste::Hurried).await?;
        Ok(Response::new(PushResponse { ack: Some(ack) }))
    }
}
