//! Everything fitted on a population: encoders, background, calibration and thresholds.

mod fit;
mod fusion;
mod manifest;
#[cfg(test)]
pub(crate) mod tests;
mod trust_rule;
mod whitening;

use std::{collections::BTreeMap, io};

use stillyou_proto::v1::Phone;

use self::manifest::{MANIFEST, Manifest};
pub use self::{
    fit::{Background, Fit, Fitted, Thresholds},
    fusion::{Fusion, Vote, Voting},
    trust_rule::TrustRule,
    whitening::Whitening,
};
use crate::{
    modality::{Input, Modality},
    scoring::Embedding,
};

const FITTED: &str = "fitted.json";

/// The file that names each encoder's [`Input`]. A bundle has it only if some are not standard.
pub const INPUTS: &str = "inputs.json";

/// Why a bundle cannot be used.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {cause}; restore the bundle, or write it anew with `stillyou-lab calibrate`")]
pub struct BundleError {
    file: String,
    cause: String,
}

impl BundleError {
    fn new(file: &str, cause: impl ToString) -> Self {
        Self { file: file.to_owned(), cause: cause.to_string() }
    }
}

/// A modality's ONNX network: one float input `[batch, ..input_shape]`, one output `[batch, n]`.
#[derive(Clone, Debug)]
pub struct Encoder {
    /// The model file.
    pub onnx: Vec<u8>,
    /// The form in which it takes a window.
    pub input: Input,
    /// The shape of one window's input.
    pub input_shape: Vec<usize>,
}

impl Encoder {
    /// The encoder in `onnx`, which takes this engine's inputs for `modality`.
    pub fn new(modality: Modality, onnx: Vec<u8>) -> Self {
        Self { onnx, input: Input::Standard, input_shape: modality.input_shape().to_vec() }
    }

    /// The same for an encoder that takes the modality's windows in any of their forms.
    pub fn taking(input: Input, modality: Modality, onnx: Vec<u8>) -> Result<Self, BundleError> {
        let foreign = || BundleError::new(INPUTS, format!("{} has no such input", modality.name()));
        Ok(Self { onnx, input, input_shape: input.shape(modality).ok_or_else(foreign)?.to_vec() })
    }

    /// What the modality's model file is called in a bundle.
    pub fn file_name(modality: Modality) -> String {
        format!("{}.onnx", modality.name())
    }
}

/// A set of encoders and the figures fitted for them.
#[derive(Clone, Debug)]
pub struct Bundle {
    revision: String,
    encoders: BTreeMap<Modality, Encoder>,
    fitted: Fitted,
}

impl Bundle {
    /// Reads a bundle through `read`, which gives the bytes of a file in its folder.
    pub fn load(read: impl Fn(&str) -> io::Result<Vec<u8>>) -> Result<Self, BundleError> {
        let read = |name: &str| read(name).map_err(|error| BundleError::new(name, error));
        let manifest = Manifest::parse(&read(MANIFEST)?)?;
        let verified = |name: &str| manifest.verify(name, read(name)?);
        let fitted: Fitted =
            serde_json::from_slice(&verified(FITTED)?).map_err(|error| BundleError::new(FITTED, error))?;
        fitted.check().map_err(|cause| BundleError::new(FITTED, cause))?;
        let listed = if manifest.lists(INPUTS) { verified(INPUTS)? } else { b"{}".into() };
        let inputs: BTreeMap<Modality, Input> =
            serde_json::from_slice(&listed).map_err(|error| BundleError::new(INPUTS, error))?;
        let mut encoders = BTreeMap::new();
        for modality in Modality::ALL {
            let name = Encoder::file_name(modality);
            if fitted.modalities.contains_key(&modality) || manifest.lists(&name) {
                let input = inputs.get(&modality).copied().unwrap_or_default();
                encoders.insert(modality, Encoder::taking(input, modality, verified(&name)?)?);
            }
        }
        Ok(Self { revision: manifest.revision(), encoders, fitted })
    }

    /// The files of the bundle that these parts make, by name.
    pub fn pack(
        encoders: &BTreeMap<Modality, Encoder>,
        fitted: &Fitted,
    ) -> serde_json::Result<BTreeMap<String, Vec<u8>>> {
        let file = |(modality, encoder): (&Modality, &Encoder)| {
            (Encoder::file_name(*modality), encoder.onnx.clone())
        };
        let mut files: BTreeMap<_, _> = encoders.iter().map(file).collect();
        let inputs = encoders.iter().map(|(modality, encoder)| (modality, encoder.input));
        let inputs: BTreeMap<_, _> = inputs.filter(|(_, input)| *input != Input::Standard).collect();
        if !inputs.is_empty() {
            files.insert(INPUTS.to_owned(), serde_json::to_vec_pretty(&inputs)?);
        }
        files.insert(FITTED.to_owned(), serde_json::to_vec_pretty(fitted)?);
        files.insert(MANIFEST.to_owned(), serde_json::to_vec_pretty(&Manifest::of(&files))?);
        Ok(files)
    }

    /// Changes whenever anything in the bundle does.
    pub fn revision(&self) -> &str {
        &self.revision
    }

    /// The modality's encoder. One without a fit has no weight, and waits for a calibration.
    pub fn encoder(&self, modality: Modality) -> Option<&Encoder> {
        self.encoders.get(&modality)
    }

    /// What was fitted for the modality, if the bundle scores it.
    pub fn fit(&self, modality: Modality) -> Option<&Fit> {
        self.fitted.modalities.get(&modality)
    }

    /// Places one row of an encoder's output against the background population.
    pub fn embedding(&self, modality: Modality, phone: &Phone, output: &[f32]) -> Embedding {
        self.fit(modality).map_or_else(|| Embedding::new(0, &[]), |fit| fit.embedding(phone, output))
    }

    /// Everything but the encoders.
    pub fn fitted(&self) -> &Fitted {
        &self.fitted
    }

    /// The fitted thresholds.
    pub fn thresholds(&self) -> Thresholds {
        self.fitted.thresholds
    }
}
