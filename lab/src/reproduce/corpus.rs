//! Reads the corpus's sets for a method, and measures its bundle on them.

use std::collections::BTreeMap;

use anyhow::Result;
use stillyou_engine::bundle::Bundle;

use super::Job;
use crate::{
    evaluate::{self, protocol::Protocol, rates::Rate},
    recordings::{self, Recording, Split},
    rehearsal::{self, Networks},
};

/// Every fourth train person is kept for calibration, which needs a few.
const QUICK_TRAIN_PEOPLE: usize = 16;
const QUICK_DEV_PEOPLE: usize = 4;

/// A set's name, and the recordings of one split.
pub type Set = (String, Vec<Recording>);

pub fn read(job: &Job, name: &str, split: Split) -> Result<Set> {
    let mut recordings = recordings::read(&job.data(name)?, split)?;
    if job.quick {
        let people = if split == Split::Train { QUICK_TRAIN_PEOPLE } else { QUICK_DEV_PEOPLE };
        let kept = recordings.chunk_by(|a, b| a.user == b.user).take(people).map(<[_]>::len).sum();
        recordings.truncate(kept);
    }
    Ok((name.to_owned(), recordings))
}

/// The error rates under Return, of each modality and of `fused`.
pub fn return_rates(job: &Job, bundle: &Bundle, (name, recordings): &Set) -> Result<Vec<Rate>> {
    let networks = &mut Networks::load(&rehearsal::encoders(bundle))?;
    let mut rates = evaluate::rates::measure(name, recordings, bundle, networks, job.seed)?;
    rates.retain(|rate| rate.protocol == Protocol::Return);
    Ok(rates)
}

/// Only their pooled equal error rates, by name.
pub fn return_errors(job: &Job, bundle: &Bundle, set: &Set) -> Result<BTreeMap<&'static str, f64>> {
    Ok(return_rates(job, bundle, set)?.into_iter().map(|rate| (rate.modality, rate.eer)).collect())
}
