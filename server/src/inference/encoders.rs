//! Embeds the windows of all sessions, in shared calls to each modality's network.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use futures_util::future::try_join_all;
use stillyou_engine::{
    bundle::Bundle,
    modality::{Input, Modality},
    tracker::Embedded,
    window::Window,
};
use stillyou_proto::v1::Phone;

use super::Network;
use crate::{
    batcher::{Batcher, Worker},
    metrics::queue::WINDOWS,
    refusal::Refusal,
};

/// One caller's share of a queue, so that a long batch or a profile's samples leave room for others. It
/// also bounds a call to a network, whose working memory then stays in the processor's cache.
const WINDOWS_AT_ONCE: usize = 32;

/// The form of window that a network takes, and the way to it.
type Queue = (Input, Batcher<Vec<f32>, Vec<f32>>);

/// A bundle, ready to run.
pub struct Encoders {
    bundle: Arc<Bundle>,
    queues: BTreeMap<Modality, Queue>,
}

impl Encoders {
    /// Loads every encoder of `bundle`. They compute on the current runtime, which should be a lane's.
    pub fn start(bundle: Arc<Bundle>) -> Result<Self> {
        let mut queues = BTreeMap::new();
        for modality in Modality::ALL {
            let Some(encoder) = bundle.encoder(modality) else { continue };
            let network = Network::load(encoder)
                .with_context(|| format!("cannot run the {} encoder", modality.name()))?;
            queues.insert(modality, (encoder.input, Batcher::spawn(&WINDOWS, [network])));
        }
        Ok(Self { bundle, queues })
    }

    /// The bundle that is being run.
    pub fn bundle(&self) -> &Bundle {
        &self.bundle
    }

    /// Embeds each window that the bundle has an encoder for, keeping their order.
    pub async fn embed(&self, windows: Vec<Window>, phone: &Phone) -> Result<Vec<Embedded>, Refusal> {
        let mut embedded = Vec::with_capacity(windows.len());
        let mut jobs = windows
            .into_iter()
            .filter_map(|window| Some((self.queues.get(&window.modality)?, window)))
            .collect::<Vec<_>>()
            .into_iter();
        while jobs.len() > 0 {
            let some: Vec<_> = jobs.by_ref().take(WINDOWS_AT_ONCE).collect();
            let inputs: Vec<_> =
                some.iter().map(|((input, queue), window)| queue.submit(input.of(window, phone))).collect();
            for (output, (_, window)) in try_join_all(inputs).await?.into_iter().zip(some) {
                let embedding = self.bundle.embedding(window.modality, phone, &output);
                embedded.push((Arc::new(window), embedding));
            }
        }
        Ok(embedded)
    }
}

impl Worker<Vec<f32>, Vec<f32>> for Network {
    async fn work(&mut self, inputs: Vec<Vec<f32>>) -> Result<Vec<Vec<f32>>, Refusal> {
        let mut outputs = Vec::with_capacity(inputs.len());
        for some in inputs.chunks(WINDOWS_AT_ONCE) {
            outputs.extend(self.run(&some.concat()).context("inference failed")?);
        }
        Ok(outputs)
    }
}
