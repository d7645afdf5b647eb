//! Lets every train person calibrate an encoder that was trained on all of them.
//!
//! Their scores under that encoder are too good. So each fold of people is encoded by a sibling that
//! was trained in the same way without them, and its scores stand in for those of new people.

use std::{collections::BTreeMap, path::Path};

use anyhow::Result;
use stillyou_engine::{
    bundle::{Background, Encoder, Fit, Fitted},
    modality::Modality,
};

use super::{background::Population, cohort::Cohort, replaced};
use crate::{
    recordings::{FOLDS, Recording},
    rehearsal::{Encoded, Networks},
    trials,
};

/// The encoders that never saw one fold, and that fold's people under them.
pub(super) struct Fold {
    number: usize,
    networks: Networks,
    cohorts: Vec<Cohort>,
    population: Population,
}

impl Fold {
    /// One for each numbered folder in `folder`. What a fold has no file for comes from `encoders`.
    pub fn all(folder: &Path, encoders: &BTreeMap<Modality, Encoder>) -> Result<Vec<Self>> {
        stillyou::local::onnx_runtime::load()?;
        let fold = |number: usize| {
            let networks = Networks::load(&replaced(encoders.clone(), &folder.join(number.to_string()))?)?;
            Ok(Self { number, networks, cohorts: Vec::new(), population: Population::default() })
        };
        (0..FOLDS).map(fold).collect()
    }

    /// Adds anyone's windows to the background of these encoders.
    pub fn add(&mut self, recording: &Recording, windows: &[Encoded]) -> Result<()> {
        let windows = windows.iter().map(|(window, _)| window.as_ref().clone()).collect();
        self.population.add(recording, self.networks.encode(windows, &recording.phone)?);
        Ok(())
    }

    /// Takes this fold's people out of a set's recordings, and encodes their trials.
    pub fn take_own(&mut self, set: &str, recordings: &mut Vec<Recording>, seed: u64) -> Result<()> {
        let own = recordings.extract_if(.., |recording| recording.fold == self.number).collect();
        self.cohorts.extend(Cohort::all(set, trials::people(own), false, &mut self.networks, seed)?);
        Ok(())
    }

    /// Moves the outputs so that the backgrounds in `fitted` centre them as their own would.
    pub fn into_cohorts(mut self, fitted: &Fitted) -> Vec<Cohort> {
        for (&modality, fit) in &fitted.modalities {
            let Some(own) = self.population.background(modality, fit.contexts) else { continue };
            let members = self.cohorts.iter_mut().flat_map(|cohort| &mut cohort.members);
            for script in members.flat_map(|member| member.scripts_mut()) {
                let phone = Background::key(&script.phone);
                let outputs = script.windows.iter_mut().filter(|(window, _)| window.modality == modality);
                outputs.for_each(|(_, output)| recentre(output, fit.contexts, &phone, &own, &fit.background));
            }
        }
        self.cohorts
    }
}

fn recentre(output: &mut [f32], contexts: u8, phone: &str, from: &Background, to: &Background) {
    let context = usize::from(Fit::split(contexts, output).0);
    let [from, to] = [from, to].map(|side| &side.phones.get(phone).unwrap_or(&side.anywhere)[context]);
    let values = output.iter_mut().skip(contexts.into());
    values.zip(from.iter().zip(to)).for_each(|(value, (from, to))| *value += to - from);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_output_keeps_its_context_and_its_departure_from_its_phones_centre() {
        let background = |listed: f32, anywhere: f32| Background {
            anywhere: vec![vec![0.0], vec![anywhere]],
            phones: [("Listed".to_owned(), vec![vec![0.0], vec![listed]])].into(),
        };
        let moved = |phone| {
            let mut output = [0.0, 1.0, 5.0];
            recentre(&mut output, 2, phone, &background(4.0, 1.0), &background(10.0, 20.0));
            output
        };
        assert_eq!([moved("Listed"), moved("Other")], [[0.0, 1.0, 11.0], [0.0, 1.0, 24.0]]);
    }
}
