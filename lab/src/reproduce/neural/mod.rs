//! The methods that train a network. Python trains it on the engine's tensors, and the lab makes a
//! bundle of it, without its head, and measures that under the corpus protocol.

pub mod cnn_lstm_swarm;
pub mod deep_resnext;
pub mod ensemble_voting;
mod grid;

use std::{collections::BTreeMap, fs};

use anyhow::{Context, Result};
use stillyou_engine::{
    bundle::Encoder,
    modality::{Input, Modality},
};

use super::{
    Job, Row,
    corpus::{Set, read, return_errors},
};
use crate::{
    calibrate::{self, Draft},
    export,
};

const PACKAGES: &[&str] = &["onnx", "pandas", "sklearn", "torch"];

/// Writes the sets' windows of one modality for Python to train on.
fn export(job: &Job, sets: &[Set], (modality, input): (Modality, Input)) -> Result<()> {
    let mut tensor = export::Tensor::new();
    for (set, recordings) in sets {
        for recording in recordings {
            tensor.add(set, recording, &recording.windows(), (modality, input));
        }
    }
    tensor.write(job.scratch, modality.name(), input.shape(modality).unwrap_or_default())
}

/// A draft of the encoders that Python has left in the scratch folder, and of no others.
fn draft(job: &Job, inputs: &[(Modality, Input)]) -> Result<Draft> {
    let mut encoders = BTreeMap::new();
    for &(modality, input) in inputs {
        let onnx = fs::read(job.scratch.join(Encoder::file_name(modality)));
        let onnx = onnx.with_context(|| format!("training left no {} encoder", modality.name()))?;
        encoders.insert(modality, Encoder::taking(input, modality, onnx)?);
    }
    let mut draft = Draft::new(encoders, calibrate::BUDGET);
    // These are no fixed feature maps, whatever the built-in encoder of their modality is.
    for fit in draft.fitted.modalities.values_mut() {
        (fit.whitening, fit.by_distance) = (None, false);
    }
    Ok(draft)
}

/// Puts a figure of the corpus protocol beside the same one under the paper's, or else in a new row.
fn enter(rows: &mut Vec<Row>, what: &str, data: &str, our_protocol: Option<f64>) {
    match rows.iter_mut().find(|row| row.what == what && row.data == data) {
        Some(row) => row.our_protocol = our_protocol,
        None => {
            rows.push(Row { what: what.to_owned(), data: data.to_owned(), our_protocol, ..Row::default() })
        }
    }
}
