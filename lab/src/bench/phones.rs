//! Simulated phones that each stream one reference batch a second, spread evenly over that second.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use futures_util::future::try_join_all;
use stillyou::{
    clock::{Clock, timestamp},
    demo::phone::{Activity, Person, SimulatedPhone},
};
use stillyou_client::{Context, Signer, SoftwareSigner, sign};
use stillyou_proto::v1::{
    AttachRequest, Attachment, Authentication, Batch, Disposition, StartRequest, StreamRequest,
    StreamResponse, session_service_client::SessionServiceClient,
    telemetry_service_client::TelemetryServiceClient,
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::Streaming;

use super::rig::Rig;

/// The reference batch: accelerometer and gyroscope at 50 Hz while walking, and one swipe.
pub(super) const ACTIVITY: Activity = Activity::SwipingWhileWalking;

/// The id of each user's measured session.
pub(super) const SESSION: &str = "measured";

const SECOND: Duration = Duration::from_secs(1);

pub(super) fn user(number: u32) -> String {
    format!("user-{number}")
}

pub(super) struct Phones(Vec<Phone>);

struct Phone {
    simulated: SimulatedPhone,
    signer: SoftwareSigner,
    /// The last batch, without its events.
    last: Batch,
    stream: Option<(mpsc::Sender<StreamRequest>, Streaming<StreamResponse>)>,
}

impl Phones {
    pub(super) fn new(count: u32) -> Result<Self> {
        let phone = |number: u32| {
            let last = Batch { user_id: user(number), boot_id: vec![1], ..Batch::default() };
            let simulated = SimulatedPhone::with_seed(Person::owner(), number.into());
            Ok(Phone { simulated, signer: SoftwareSigner::generate()?, last, stream: None })
        };
        (0..count).map(phone).collect::<Result<_>>().map(Self)
    }

    /// Starts a session for each, and opens its stream.
    pub(super) async fn sign_in(&mut self, rig: &Rig, session: &str) -> Result<()> {
        let mut backend =
            SessionServiceClient::with_interceptor(rig.grpc.connect().await?, rig.backend_key.clone());
        for phone in &mut self.0 {
            let authentication = Some(Authentication {
                time: Some(timestamp(Clock::system().now())),
                methods: vec!["hwk".into()],
            });
            let start = StartRequest {
                user_id: phone.last.user_id.clone(),
                session_id: session.into(),
                authentication,
                unmonitored: false,
            };
            let ticket = backend.start(start).await?.into_inner().ticket;
            let attachment = Attachment {
                ticket,
                public_key: phone.signer.public_key()?,
                phone: Some(phone.simulated.describe()),
                attestation: None,
            };
            let attachment = Some(sign(&phone.signer, Context::Attachment, &attachment)?);
            let mut telemetry = TelemetryServiceClient::new(
                rig.grpc.connect().await.context("cannot connect; is `ulimit -n` high enough?")?,
            );
            telemetry.attach(AttachRequest { attachment }).await?;
            let (batches, outgoing) = mpsc::channel(1);
            phone.stream =
                Some((batches, telemetry.stream(ReceiverStream::new(outgoing)).await?.into_inner()));
            (phone.last.session_id, phone.last.sequence) = (session.into(), 0);
            phone.simulated = SimulatedPhone::with_seed(Person::owner(), rand::random());
        }
        Ok(())
    }

    /// Streams for some seconds, and returns each batch's time from being due to being acknowledged.
    pub(super) async fn stream(&mut self, seconds: u32) -> Result<Vec<Duration>> {
        let (start, spacing) = (Instant::now(), SECOND / u32::try_from(self.0.len())?);
        let streams = (1..)
            .zip(self.0.drain(..))
            .map(|(place, phone)| tokio::spawn(phone.stream(start + spacing * place, seconds)));
        let mut latencies = Vec::new();
        for streamed in try_join_all(streams).await? {
            let (phone, own) = streamed?;
            self.0.push(phone);
            latencies.extend(own);
        }
        Ok(latencies)
    }
}

impl Phone {
    async fn stream(mut self, first_due: Instant, seconds: u32) -> Result<(Self, Vec<Duration>)> {
        let (batches, acks) = self.stream.as_mut().context("not signed in")?;
        let mut latencies = Vec::new();
        for due in (0..seconds).map(|second| first_due + SECOND * second) {
            sleep_until(due).await;
            let events = Some(self.simulated.second(ACTIVITY));
            self.last.sequence += 1;
            let batch = Batch { events, clock_us: self.simulated.clock_us(), ..self.last.clone() };
            batches.send(StreamRequest { batch: Some(sign(&self.signer, Context::Batch, &batch)?) }).await?;
            let ack = acks.message().await?.and_then(|response| response.ack).context("the stream ended")?;
            ensure!(ack.disposition() == Disposition::Counted, "a batch was not counted: {ack:?}");
            latencies.push(due.elapsed());
        }
        Ok((self, latencies))
    }
}
