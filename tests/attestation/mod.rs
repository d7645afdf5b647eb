//! Attestation from the client to the verdict, with chains under a root of the tests' own.

mod maker;
mod real_phones;
mod rules;

use std::sync::Arc;

use stillyou::demo::phone::{Person, SimulatedPhone};
use stillyou_client::{Client, Options, Signer, SignerError, SoftwareSigner};
use stillyou_proto::v1::{Decision::*, *};

use self::maker::*;
use crate::harness::*;

const WEAK_KEY: (Decision, Reason) = (Challenge, Reason::KeyNotInHardware);

type Attest = Box<dyn Fn(&[u8], &[u8]) -> Option<Attestation> + Send + Sync>;

/// A key, and what its phone answers to a challenge.
struct KeyStore(Arc<SoftwareSigner>, Attest);

impl Signer for KeyStore {
    fn public_key(&self) -> Result<Vec<u8>, SignerError> {
        self.0.public_key()
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SignerError> {
        self.0.sign(message)
    }

    fn attest(&self, challenge: &[u8]) -> Result<Option<Attestation>, SignerError> {
        Ok(self.1(challenge, &self.public_key()?))
    }
}

/// A server whose high level demands hardware, and one device's key.
struct Bank {
    world: World,
    maker: Arc<Maker>,
    key: Arc<SoftwareSigner>,
}

impl Bank {
    async fn new() -> Self {
        let maker = Arc::new(Maker::new());
        let world = World::with(|config| {
            config.attestation = maker.settings();
            config.policy.levels.high.require_hardware = true;
        });
        Self { world: world.await, maker, key: Arc::new(SoftwareSigner::generate().unwrap()) }
    }

    fn android(&self, claims: AndroidClaims) -> Attest {
        let maker = self.maker.clone();
        Box::new(move |challenge, key| Some(maker.android(&claims, challenge, key)))
    }

    async fn attach(&self, session: &str, attest: Attest) -> Client {
        let (ticket, phone) =
            (self.world.sign_in(session, PASSKEY).await, SimulatedPhone::new(Person::owner()));
        let (server, signer) = (self.world.server.channel(), Arc::new(KeyStore(self.key.clone(), attest)));
        Client::attach(server, signer, phone.clock(), ticket, phone.describe(), Options::manual())
            .await
            .unwrap()
    }

    async fn high(&self, session: &str) -> ((Decision, Reason), KeyProtection) {
        let verdict = self.world.check_at(session, Level::High).await;
        (gist(&verdict), verdict.key_protection())
    }
}

fn nothing() -> Attest {
    Box::new(|_, _| None)
}

#[tokio::test]
async fn a_level_can_demand_hardware_and_no_step_up_makes_up_for_it() {
    let bank = Bank::new().await;
    bank.attach("plain", nothing()).await;
    assert_eq!(bank.high("plain").await, (WEAK_KEY, KeyProtection::Unproven));
    assert_eq!(bank.world.check_at("plain", Level::High).await.challenge_id, "");
    assert_eq!(bank.world.says("plain").await, TRUSTED);

    bank.attach("rooted", bank.android(AndroidClaims { locked: false, ..Default::default() })).await;
    assert_eq!(bank.high("rooted").await, (WEAK_KEY, KeyProtection::UnverifiedSystem));

    let client = bank.attach("android", bank.android(AndroidClaims::default())).await;
    assert_eq!(client.key_protection(), Ok(KeyProtection::Tee));
    assert_eq!(bank.high("android").await, (TRUSTED, KeyProtection::Tee));

    let maker = bank.maker.clone();
    let apple =
        move |challenge: &[u8], key: &[u8]| Some(maker.apple(&AppleClaims::default(), challenge, key));
    bank.attach("apple", Box::new(apple)).await;
    assert_eq!(bank.high("apple").await, (TRUSTED, KeyProtection::AppAttest));
}

#[tokio::test]
async fn a_step_up_before_attaching_does_not_pass_for_hardware() {
    let Bank { world, .. } = &Bank::new().await;
    world.sign_in("s", PASSKEY).await;
    world.clock.advance(MINUTE);
    world.pass("s").await;
    assert_eq!(world.says("s").await, (Allow, Reason::Grace));
    assert_eq!(gist(&world.check_at("s", Level::High).await), WEAK_KEY);
}

#[tokio::test]
async fn an_attestation_made_for_another_ticket_proves_nothing_and_the_app_is_told() {
    let bank = Bank::new().await;
    let (other, maker) = (bank.world.sign_in("other", PASSKEY).await, bank.maker.clone());
    let challenge = stillyou_client::attestation_challenge(&other);
    let stale = move |_: &[u8], key: &[u8]| Some(maker.android(&AndroidClaims::default(), &challenge, key));
    let client = bank.attach("s", Box::new(stale)).await;
    assert!(client.key_protection().unwrap_err().contains("challenge"));
    assert_eq!(bank.high("s").await, (WEAK_KEY, KeyProtection::Unproven));
}

#[tokio::test]
async fn a_key_keeps_its_grade_until_its_chain_is_revoked() {
    let mut bank = Bank::new().await;
    bank.attach("first", bank.android(AndroidClaims::default())).await;
    bank.attach("later", nothing()).await;
    assert_eq!(bank.high("later").await, (TRUSTED, KeyProtection::Tee));

    let attested = std::mem::replace(&mut bank.key, Arc::new(SoftwareSigner::generate().unwrap()));
    bank.attach("later", nothing()).await;
    assert_eq!(bank.high("later").await, (WEAK_KEY, KeyProtection::Unproven), "another key inherits nothing");

    bank.key = attested;
    bank.maker.revoke(&format!("{SERIAL:x}"));
    for session in ["revoked", "after a failed download"] {
        let client = bank.attach(session, nothing()).await;
        assert!(client.key_protection().unwrap_err().contains("revocation list"));
        assert_eq!(bank.high(session).await, (WEAK_KEY, KeyProtection::Unproven));
        bank.maker.publish("<html>");
    }
}
