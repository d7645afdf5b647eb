//! `TelemetryService`, the phone's door.

use futures_util::stream::{self, BoxStream, StreamExt};
use stillyou_proto::v1::{
    AttachRequest, AttachResponse, PushRequest, PushResponse, StreamRequest, StreamResponse,
    telemetry_service_server::TelemetryService,
};
use tokio::time::timeout;
use tonic::{Request, Response, Status, Streaming};

use super::{
    Doors, PATIENCE,
    meter::{Door, Outcome},
    out_of_patience,
};
use crate::refusal::Refusal;

#[tonic::async_trait]
impl TelemetryService for Doors {
    type StreamStream = BoxStream<'static, Result<StreamResponse, Status>>;

    async fn attach(&self, request: Request<AttachRequest>) -> Result<Response<AttachResponse>, Status> {
        Ok(Response::new(self.phones.attach(request.into_inner().attachment).await?))
    }

    /// A batch is read only once the last one's answer has been taken, so HTTP/2's flow control is
    /// the only queue. A drain lets the batch in hand finish.
    async fn stream(
        &self,
        request: Request<Streaming<StreamRequest>>,
    ) -> Result<Response<Self::StreamStream>, Status> {
        let state =
            (request.into_inner(), self.phones.clone(), self.meter.clone(), self.draining.child_token());
        let acks = stream::try_unfold(state, async |(mut batches, phones, meter, draining)| {
            let next = draining.run_until_cancelled(batches.message()).await.ok_or(Refusal::Draining)?;
            let Some(StreamRequest { batch }) = next? else { return Ok(None) };
            let answer =
                async { Ok(timeout(PATIENCE, phones.receive(batch)).await.map_err(out_of_patience)??) };
            let ack = meter.measure(Door::Stream, answer, Outcome::of).await?;
            Ok(Some((StreamResponse { ack: Some(ack) }, (batches, phones, meter, draining))))
        });
        Ok(Response::new(acks.boxed()))
    }

    async fn push(&self, request: Request<PushRequest>) -> Result<Response<PushResponse>, Status> {
        let ack = self.phones.receive(request.into_inner().batch).await?;
        Ok(Response::new(PushResponse { ack: Some(ack) }))
    }
}
