//! Reference batches, and their bare cost: the signature and the windows' inference, and nothing else.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use anyhow::{Context as _, Result, anyhow};
use aws_lc_rs::signature::{ECDSA_P256_SHA256_ASN1, ParsedPublicKey};
use prost::Message;
use stillyou::{
    demo::phone::{Person, SimulatedPhone},
    inference::Network,
};
use stillyou_client::{Context, Signer, SoftwareSigner, sign};
use stillyou_engine::{bundle::Encoder, modality::Modality, window::Windower};
use stillyou_proto::v1::{Batch, Signed};

use super::phone::REFERENCE;

const BATCHES: u32 = 2000;
const ROUNDS: usize = 5;

/// The networks get full groups, as they would in a busy server.
const GROUP: usize = 32;

/// One phone's batches, prepared as far as the steps that no server can avoid.
pub(super) struct Reference {
    signer: SoftwareSigner,
    signed: Vec<Signed>,
    /// The encoders' inputs, batch by batch.
    pub(super) windows: Vec<Vec<(Modality, Vec<f32>)>>,
    pub(super) encoders: BTreeMap<Modality, Encoder>,
}

impl Reference {
    pub(super) fn new() -> Result<Self> {
        let (bundle, signer) = (stillyou::bundle::shipped()?, SoftwareSigner::generate()?);
        let (mut phone, mut windower) = (SimulatedPhone::new(Person::owner()), Windower::default());
        let mut reference =
            Self { signer, signed: Vec::new(), windows: Vec::new(), encoders: BTreeMap::new() };
        for _ in 0..BATCHES {
            let (events, mut inputs) = (phone.second(REFERENCE), Vec::new());
            for window in windower.extend(&events, &phone.describe()) {
                let Some(encoder) = bundle.encoder(window.modality) else { continue };
                reference.encoders.entry(window.modality).or_insert_with(|| encoder.clone());
                inputs.push((window.modality, window.input(&phone.describe())));
            }
            reference.windows.push(inputs);
            let batch = Batch { events: Some(events), ..Batch::default() };
            reference.signed.push(sign(&reference.signer, Context::Batch, &batch)?);
        }
        Ok(reference)
    }

    /// The signed events of a minute, without ids and framing.
    pub(super) fn bytes_per_minute(&self) -> usize {
        60 * self.signed.iter().map(Message::encoded_len).sum::<usize>() / self.signed.len()
    }

    /// The best of a few rounds, so that a busy machine does not flatter the server.
    pub(super) fn floor(&self) -> Result<Duration> {
        stillyou::local::onnx_runtime::load()?;
        let key = ParsedPublicKey::new(&ECDSA_P256_SHA256_ASN1, self.signer.public_key()?)?;
        let messages: Vec<_> =
            self.signed.iter().map(|batch| Context::Batch.message(&batch.payload)).collect();
        let mut work = Vec::new();
        for (modality, encoder) in &self.encoders {
            let own = self.windows.iter().flatten().filter(|(of, _)| of == modality);
            let inputs: Vec<_> = own.map(|(_, input)| input.as_slice()).collect();
            work.push((Network::load(encoder)?, inputs.chunks(GROUP).map(<[_]>::concat).collect::<Vec<_>>()));
        }

        let mut rounds = Vec::new();
        for _ in 0..ROUNDS {
            let started = Instant::now();
            for (message, batch) in messages.iter().zip(&self.signed) {
                key.verify_sig(message, &batch.signature)
                    .map_err(|_| anyhow!("a good signature was refused"))?;
            }
            for (network, groups) in &mut work {
                groups.iter().try_for_each(|group| network.run(group).map(drop))?;
            }
            rounds.push(started.elapsed() / BATCHES);
        }
        rounds.into_iter().min().context("no round was run")
    }
}
