//! The published test vectors are what this server reads and accepts.

use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use prost::{Message, Name};
use prost_reflect::{DescriptorPool, DynamicMessage};
use serde::Deserialize;
use serde_json::Value;
use stillyou_client::{Context, Signer, SignerError, sign};
use stillyou_proto::{DESCRIPTORS, v1::*};
use tonic::{Code, Status};

use crate::harness::*;

#[derive(Deserialize)]
struct Vectors {
    key: Key,
    cases: Vec<Case>,
}

#[derive(Deserialize)]
struct Key {
    jwk: Value,
    public_key_hex: String,
}

#[derive(Deserialize)]
struct Case {
    name: String,
    r#type: String,
    message: Value,
    payload_hex: String,
    signed_bytes_hex: String,
    signature_der_hex: String,
    signature_raw_hex: String,
}

fn vectors() -> Vectors {
    serde_json::from_str(include_str!("../proto/vectors.json")).unwrap()
}

impl Key {
    fn part(&self, name: &str) -> Vec<u8> {
        BASE64_URL_SAFE_NO_PAD.decode(self.jwk[name].as_str().unwrap()).unwrap()
    }
}

impl Signer for Key {
    fn public_key(&self) -> Result<Vec<u8>, SignerError> {
        Ok([vec![4], self.part("x"), self.part("y")].concat())
    }

    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, SignerError> {
        let (algorithm, public) = (&ECDSA_P256_SHA256_FIXED_SIGNING, self.public_key()?);
        let pair = EcdsaKeyPair::from_private_key_and_public_key(algorithm, &self.part("d"), &public);
        Ok(pair.unwrap().sign(&aws_lc_rs::rand::SystemRandom::new(), message).unwrap().as_ref().to_vec())
    }
}

impl Case {
    fn payload(&self) -> Vec<u8> {
        hex::decode(&self.payload_hex).unwrap()
    }

    fn context(&self) -> Context {
        if self.r#type == Batch::full_name() { Context::Batch } else { Context::Attachment }
    }

    async fn send(&self, world: &World, signature: Vec<u8>) -> Result<(), Status> {
        let signed = Signed { payload: self.payload(), signature };
        match self.context() {
            Context::Batch => world.push(signed).await.map(drop),
            Context::Attachment => attach(world, signed).await,
        }
    }
}

async fn attach(world: &World, attachment: Signed) -> Result<(), Status> {
    world.telemetry().attach(AttachRequest { attachment: Some(attachment) }).await.map(drop)
}

#[test]
fn each_payload_decodes_to_its_message_and_encodes_to_the_same_bytes() {
    let Vectors { key, cases } = vectors();
    assert_eq!(hex::encode(key.public_key().unwrap()), key.public_key_hex);
    assert_eq!(cases.len(), 6);
    let pool = DescriptorPool::decode(DESCRIPTORS).unwrap();
    for case in cases {
        let (descriptor, payload) = (pool.get_message_by_name(&case.r#type).unwrap(), case.payload());
        let described = DynamicMessage::deserialize(descriptor.clone(), &case.message).unwrap();
        assert_eq!(DynamicMessage::decode(descriptor, &*payload).unwrap(), described, "{}", case.name);
        let encoded = match case.context() {
            Context::Attachment => Attachment::decode(&*payload).unwrap().encode_to_vec(),
            Context::Batch => Batch::decode(&*payload).unwrap().encode_to_vec(),
        };
        assert_eq!(encoded, payload, "{}", case.name);
        assert_eq!(hex::encode(case.context().message(&payload)), case.signed_bytes_hex, "{}", case.name);
    }
}

#[tokio::test]
async fn the_server_accepts_each_signature_in_both_forms_and_none_that_is_altered() {
    let Vectors { key, cases } = vectors();
    let world = World::new().await;
    let start =
        StartRequest { user_id: "zoë".into(), ..start_request("session-1", world.authenticate(PASSKEY)) };
    let ticket = world.server.sessions().start(start).await.unwrap().into_inner().ticket;
    let attachment = Attachment { ticket, ..Attachment::decode(&*cases[0].payload()).unwrap() };
    attach(&world, sign(&key, Context::Attachment, &attachment).unwrap()).await.unwrap();

    for case in cases {
        world.clock.advance(SECOND);
        for signature in [&case.signature_der_hex, &case.signature_raw_hex] {
            let mut signature = hex::decode(signature).unwrap();
            let answer = case.send(&world, signature.clone()).await;
            if case.message["ticket"].is_string() {
                // The ticket is read only once the signature holds.
                assert_refused(answer, Code::Unauthenticated, "ticket: was not issued");
            } else {
                answer.expect(&case.name);
            }
            *signature.last_mut().unwrap() ^= 1;
            assert_refused(case.send(&world, signature).await, Code::Unauthenticated, "signature: is not by");
        }
    }
}
