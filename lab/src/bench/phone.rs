//! One simulated phone, on a connection of its own.

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use stillyou::{
    clock::{Clock, timestamp},
    demo::phone::{Activity, Person, SimulatedPhone},
    local::Authorized,
};
use stillyou_client::{Context, Signer, SoftwareSigner, sign};
use stillyou_proto::v1::{
    AttachRequest, Attachment, Authentication, Batch, Disposition, PushRequest, Signed, StartRequest,
    StreamRequest, StreamResponse, session_service_client::SessionServiceClient,
    telemetry_service_client::TelemetryServiceClient,
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until},
};
use tokio_stream::wrappers::ReceiverStream;
use tonic::{Streaming, transport::Channel};

use super::{pace::Run, rig::Rig};

/// The reference batch: accelerometer and gyroscope at 50 Hz while walking, and one swipe.
pub(super) const REFERENCE: Activity = Activity::SwipingWhileWalking;

/// Enough for the swipes and steps that a sign-in takes on faith.
pub(super) const ENROLMENT_BATCHES: u32 = 12;

pub(super) const SECOND: Duration = Duration::from_secs(1);

pub(super) struct Phone {
    simulated: SimulatedPhone,
    signer: SoftwareSigner,
    backend: SessionServiceClient<Authorized>,
    telemetry: TelemetryServiceClient<Channel>,
    /// The last batch, without its events.
    last: Batch,
    ticket: String,
    stream: Option<(mpsc::Sender<StreamRequest>, Streaming<StreamResponse>)>,
    /// When its next second of events is complete.
    due: Instant,
}

impl Phone {
    pub(super) async fn connect(rig: &Rig, user: String, seed: u64) -> Result<Self> {
        let channel = rig.grpc.connect().await.context("cannot connect; is `ulimit -n` high enough?")?;
        Self::new(rig.backend.clone(), channel, user, seed)
    }

    pub(super) fn new(
        backend: SessionServiceClient<Authorized>,
        channel: Channel,
        user: String,
        seed: u64,
    ) -> Result<Self> {
        Ok(Self {
            simulated: SimulatedPhone::with_seed(Person::owner(), seed),
            signer: SoftwareSigner::generate()?,
            backend,
            telemetry: TelemetryServiceClient::new(channel),
            last: Batch { user_id: user, boot_id: vec![1], ..Batch::default() },
            ticket: String::new(),
            stream: None,
            due: Instant::now(),
        })
    }

    pub(super) fn user(&self) -> &str {
        &self.last.user_id
    }

    /// The backend's half of a sign-in.
    pub(super) async fn start(&mut self, session: &str) -> Result<()> {
        let time = Some(timestamp(Clock::system().now()));
        let request = StartRequest {
            user_id: self.last.user_id.clone(),
            session_id: session.into(),
            authentication: Some(Authentication { time, methods: vec!["hwk".into()] }),
            ..StartRequest::default()
        };
        self.ticket = self.backend.start(request).await?.into_inner().ticket;
        (self.last.session_id, self.last.sequence, self.stream) = (session.into(), 0, None);
        Ok(())
    }

    /// The phone's half.
    pub(super) async fn attach(&mut self) -> Result<()> {
        let attachment = Attachment {
            ticket: std::mem::take(&mut self.ticket),
            public_key: self.signer.public_key()?,
            phone: Some(self.simulated.describe()),
            ..Attachment::default()
        };
        let attachment = Some(sign(&self.signer, Context::Attachment, &attachment)?);
        self.telemetry.attach(AttachRequest { attachment }).await?;
        Ok(())
    }

    pub(super) async fn sign_in(&mut self, session: &str) -> Result<()> {
        self.start(session).await?;
        self.attach().await
    }

    /// Leaves the sensors off until the second that ends at `due`.
    pub(super) fn rest_until(&mut self, due: Instant) {
        self.simulated.sleep(due.saturating_duration_since(self.due));
        self.due = due;
    }

    /// Sends each batch that is due before `end`, and none early.
    pub(super) async fn stream_until(&mut self, end: Instant, activity: Activity) -> Run {
        let mut run = Run::default();
        while self.due < end {
            let due = self.due;
            sleep_until(due).await;
            run.record(self.send(activity).await.map(|()| due.elapsed()));
            self.due += SECOND;
        }
        run
    }

    /// Sends the next second at once, on the stream. A refusal ends that, so the next batch opens another.
    pub(super) async fn send(&mut self, activity: Activity) -> Result<()> {
        let batch = self.next_batch(activity)?;
        let (batches, mut acks) = match self.stream.take() {
            Some(stream) => stream,
            None => {
                let (batches, outgoing) = mpsc::channel(1);
                (batches, self.telemetry.stream(ReceiverStream::new(outgoing)).await?.into_inner())
            }
        };
        batches.send(StreamRequest { batch }).await?;
        let ack = acks.message().await?.and_then(|response| response.ack).context("the stream ended")?;
        self.stream = Some((batches, acks));
        ensure!(ack.disposition() == Disposition::Counted, "a batch was not counted: {ack:?}");
        Ok(())
    }

    /// The same, in a call of its own.
    pub(super) async fn push(&mut self) -> Result<()> {
        let batch = self.next_batch(REFERENCE)?;
        Ok(self.telemetry.push(PushRequest { batch }).await.map(drop)?)
    }

    pub(super) fn next_batch(&mut self, activity: Activity) -> Result<Option<Signed>> {
        let events = Some(self.simulated.second(activity));
        self.last.sequence += 1;
        let batch = Batch { events, clock_us: self.simulated.clock_us(), ..self.last.clone() };
        Ok(Some(sign(&self.signer, Context::Batch, &batch)?))
    }
}
