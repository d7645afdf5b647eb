//! A simulated phone that speaks the wire protocol by hand, so that a test controls every batch.

use std::time::Duration;

use stillyou::demo::phone::{Activity, Person, SimulatedPhone};
use stillyou_client::{Signer, SoftwareSigner, sign};
use stillyou_proto::{
    signing::Context,
    v1::{telemetry_service_client::TelemetryServiceClient, *},
};
use tonic::Status;

use super::{PASSKEY, SECOND, World};

pub struct Handset {
    pub phone: SimulatedPhone,
    pub signer: SoftwareSigner,
    pub boot_id: Vec<u8>,
    /// The session, with the next sequence number to use.
    pub joined: AttachResponse,
}

impl Handset {
    /// A new device in the owner's hands.
    pub fn new() -> Self {
        Self {
            phone: SimulatedPhone::new(Person::owner()),
            signer: SoftwareSigner::generate().unwrap(),
            boot_id: vec![1],
            joined: AttachResponse::default(),
        }
    }

    /// A new device, signed in with a passkey and attached.
    pub async fn signed_in(world: &World, session: &str) -> Self {
        let mut handset = Self::new();
        handset.sign_in(world, session, PASSKEY).await;
        handset
    }

    /// The same, after the owner has swiped long enough to have a session reference.
    pub async fn in_use(world: &World, session: &str) -> Self {
        let mut handset = Self::signed_in(world, session).await;
        assert_eq!(handset.swipe(world, 45).await, Decision::Allow);
        handset
    }

    /// The same, after a thief has swiped until a challenge opened.
    pub async fn stolen(world: &World, session: &str) -> Self {
        let mut handset = Self::in_use(world, session).await;
        handset.phone.hand_to(Person::thief());
        handset.act_until(world, Activity::Swiping, Decision::Challenge).await;
        handset
    }

    pub async fn sign_in(&mut self, world: &World, session: &str, method: &str) -> Decision {
        let ticket = world.sign_in(session, method).await;
        self.attach(world, &ticket).await.unwrap().decision()
    }

    pub fn attachment(&self, ticket: &str) -> Attachment {
        Attachment {
            ticket: ticket.into(),
            public_key: self.signer.public_key().unwrap(),
            phone: Some(self.phone.describe()),
            attestation: None,
        }
    }

    pub async fn attach(&mut self, world: &World, ticket: &str) -> Result<AttachResponse, Status> {
        let attachment = Some(sign(&self.signer, Context::Attachment, &self.attachment(ticket)).unwrap());
        self.joined = world.telemetry().attach(AttachRequest { attachment }).await?.into_inner();
        Ok(self.joined.clone())
    }

    /// Lets a second pass on both clocks, and returns its batch.
    pub fn second(&mut self, world: &World, activity: Activity) -> Batch {
        world.clock.advance(SECOND);
        let events = Some(self.phone.second(activity));
        self.joined.next_sequence += 1;
        Batch {
            user_id: self.joined.user_id.clone(),
            session_id: self.joined.session_id.clone(),
            sequence: self.joined.next_sequence - 1,
            boot_id: self.boot_id.clone(),
            clock_us: self.phone.clock_us(),
            events,
            face: None,
        }
    }

    /// Swipes for some seconds without sending anything.
    pub fn offline(&mut self, world: &World, seconds: usize) -> Vec<Signed> {
        let batches: Vec<_> = (0..seconds).map(|_| self.second(world, Activity::Swiping)).collect();
        batches.iter().map(|batch| self.sign(batch)).collect()
    }

    pub fn sleep(&mut self, world: &World, duration: Duration) {
        world.clock.advance(duration);
        self.phone.sleep(duration);
    }

    pub fn sign(&self, batch: &Batch) -> Signed {
        sign(&self.signer, Context::Batch, batch).unwrap()
    }

    /// Sends the next second.
    pub async fn send(&mut self, world: &World, activity: Activity) -> Result<Ack, Status> {
        let batch = self.second(world, activity);
        world.push(self.sign(&batch)).await
    }

    /// Sends some seconds, and returns the last decision.
    pub async fn act(&mut self, world: &World, activity: Activity, seconds: usize) -> Decision {
        let mut decision = Decision::Unspecified;
        for _ in 0..seconds {
            decision = self.send(world, activity).await.unwrap().decision();
        }
        decision
    }

    pub async fn swipe(&mut self, world: &World, seconds: usize) -> Decision {
        self.act(world, Activity::Swiping, seconds).await
    }

    /// Goes on until the decision is `wanted`, which must happen within two minutes.
    pub async fn act_until(&mut self, world: &World, activity: Activity, wanted: Decision) {
        for _ in 0..120 {
            if self.act(world, activity, 1).await == wanted {
                return;
            }
        }
        panic!("no {wanted:?} in two minutes: {:?}", world.check(&self.joined.session_id).await);
    }
}

impl World {
    pub fn telemetry(&self) -> TelemetryServiceClient<tonic::transport::Channel> {
        TelemetryServiceClient::new(self.server.channel())
    }

    pub async fn push(&self, signed: Signed) -> Result<Ack, Status> {
        Ok(self.telemetry().push(PushRequest { batch: Some(signed) }).await?.into_inner().ack.unwrap())
    }

    pub async fn push_all(&self, batches: impl IntoIterator<Item = Signed>) {
        for signed in batches {
            assert_eq!(self.push(signed).await.unwrap().disposition(), Disposition::Counted);
        }
    }
}
