//! A visit with its windows cut and encoded once, to be played under many calibrations.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result};
use stillyou::inference::Network;
use stillyou_engine::{
    bundle::{Bundle, Encoder},
    modality::{Input, Modality},
    scoring::Embedding,
    tracker::Sample,
    window::{Window, Windower},
};
use stillyou_proto::v1::Phone;

use crate::{
    recordings::{Recording, timeline},
    trials::Visit,
};

/// A window and its encoder's raw output.
pub type Encoded = (Arc<Window>, Vec<f32>);

/// The encoders of the modalities that a bundle scores.
pub fn encoders(bundle: &Bundle) -> BTreeMap<Modality, Encoder> {
    let encoder = |modality| Some((modality, bundle.encoder(modality)?.clone()));
    Modality::ALL.into_iter().filter_map(encoder).collect()
}

/// The encoders, ready to run.
pub struct Networks(BTreeMap<Modality, (Input, Network)>);

impl Networks {
    pub fn load(encoders: &BTreeMap<Modality, Encoder>) -> Result<Self> {
        let load = |(&modality, encoder): (&Modality, &Encoder)| {
            let network = Network::load(encoder);
            let network = network.with_context(|| format!("cannot run the {} encoder", modality.name()))?;
            Ok((modality, (encoder.input, network)))
        };
        Ok(Self(encoders.iter().map(load).collect::<Result<_>>()?))
    }

    fn windower(&self) -> Windower {
        Windower::new(self.0.contains_key(&Modality::Burst))
    }

    /// The windows that a server with these encoders would cut from a whole session, oldest first.
    pub fn cut(&self, recording: &Recording) -> Vec<Window> {
        self.windower().extend(&timeline::pack(&recording.events), &recording.phone)
    }

    /// Runs one modality's encoder on inputs that lie end to end.
    pub fn run(&mut self, modality: Modality, inputs: &[f32]) -> Result<Vec<Vec<f32>>> {
        let missing = || format!("there is no {} encoder", modality.name());
        let (_, network) = self.0.get_mut(&modality).with_context(missing)?;
        network.run(inputs)
    }

    /// Encodes the windows that have an encoder, and orders them by their ends.
    pub fn encode(&mut self, mut windows: Vec<Window>, phone: &Phone) -> Result<Vec<Encoded>> {
        let mut encoded = Vec::new();
        for (modality, (input, network)) in &mut self.0 {
            let own: Vec<_> = windows.extract_if(.., |window| window.modality == *modality).collect();
            let inputs: Vec<_> = own.iter().map(|window| input.of(window, phone)).collect();
            encoded.extend(own.into_iter().map(Arc::new).zip(network.run(&inputs.concat())?));
        }
        encoded.sort_by_key(|(window, _)| window.end_us);
        Ok(encoded)
    }
}

/// What a phone sends during one visit.
pub struct Script {
    pub phone: Phone,
    pub seconds: Vec<Second>,
    pub windows: Vec<Encoded>,
}

/// One second of a visit.
pub struct Second {
    pub close_us: i64,
    /// A phone that sensed nothing sends no batch.
    pub sensed: bool,
    pub touched: bool,
    /// How many of the script's windows it completes.
    pub windows: usize,
}

impl Script {
    pub fn new(visit: &Visit, phone: &Phone, networks: &mut Networks) -> Result<Self> {
        let (mut windower, mut windows, mut seconds) = (networks.windower(), Vec::new(), Vec::new());
        for (close_us, sensed) in visit.seconds() {
            let events = timeline::pack(sensed);
            let mut completed = windower.extend(&events, phone);
            completed.retain(|window| networks.0.contains_key(&window.modality));
            let touched = stillyou_engine::events::is_touched(&events);
            seconds.push(Second { close_us, sensed: !sensed.is_empty(), touched, windows: completed.len() });
            windows.extend(completed);
        }
        Ok(Self { phone: phone.clone(), seconds, windows: networks.encode(windows, phone)? })
    }

    /// The windows of one modality, in order.
    pub fn only(&self, modality: Modality) -> impl Iterator<Item = &Encoded> {
        self.windows.iter().filter(move |(window, _)| window.modality == modality)
    }

    pub fn embeddings(&self, modality: Modality, bundle: &Bundle) -> Vec<Embedding> {
        self.only(modality).map(|(_, output)| bundle.embedding(modality, &self.phone, output)).collect()
    }

    /// What the profile gets from the samples that playing this has left.
    pub fn embed_samples(&self, samples: &[Sample], bundle: &Bundle) -> Vec<(Modality, Embedding)> {
        let named = self
            .windows
            .iter()
            .map(|(it, output)| ((it.modality, it.start_us, it.end_us, it.pause_us), output));
        let outputs: BTreeMap<_, _> = named.collect();
        let embed = |Sample { window: it, .. }: &Sample| {
            let output = outputs[&(it.modality, it.start_us, it.end_us, it.pause_us)];
            (it.modality, bundle.embedding(it.modality, &self.phone, output))
        };
        samples.iter().map(embed).collect()
    }
}
