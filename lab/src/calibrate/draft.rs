//! A bundle in the making.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs, io,
    path::Path,
};

use anyhow::{Context, Result};
use stillyou_engine::{
    bundle::{Bundle, Encoder, Fitted, Fusion, Thresholds, TrustRule},
    modality::Modality,
};

use super::{Seen, design::blank_fit};
use crate::recordings::Recording;

/// The parts of a bundle.
pub struct Draft {
    pub encoders: BTreeMap<Modality, Encoder>,
    pub fitted: Fitted,
}

impl Draft {
    /// Has the default rules, the default design for each encoder, and nothing fitted yet.
    pub fn new(encoders: BTreeMap<Modality, Encoder>, false_challenges_per_hour: f64) -> Self {
        let fitted = Fitted {
            false_challenges_per_hour,
            thresholds: Thresholds { low: 0.25, standard: 0.5, high: 0.5 },
            modalities: encoders.keys().map(|&modality| (modality, blank_fit(modality))).collect(),
            fusion: Fusion::Sum,
            trust_rule: TrustRule::Sum,
        };
        Self { encoders, fitted }
    }

    /// Fits everything but the encoders, on named sets of train people. The encoders must not have seen
    /// those who are held out.
    pub fn calibrate(&mut self, sets: Vec<(String, Vec<Recording>)>, seed: u64) -> Result<()> {
        super::fit(self, sets.into_iter().map(Ok), Seen::AllButHeldOut, seed).map(drop)
    }

    /// The bundle as a server would load it now.
    pub fn bundle(&self) -> Result<Bundle> {
        let files = Bundle::pack(&self.encoders, &self.fitted)?;
        Ok(Bundle::load(|name| files.get(name).cloned().ok_or(io::ErrorKind::NotFound.into()))?)
    }

    /// Keeps the fit of `base` for each modality that the sets had too little of, if its encoder is the same.
    pub fn complete_from(&mut self, base: &Bundle) {
        for (&modality, encoder) in &self.encoders {
            let Entry::Vacant(vacant) = self.fitted.modalities.entry(modality) else { continue };
            let same = base.encoder(modality).is_some_and(|own| own.onnx == encoder.onnx);
            let kept = base.fit(modality).filter(|_| same).map(|fit| vacant.insert(fit.clone()));
            let outcome = if kept.is_some() { "it keeps the built-in fit" } else { "it has no weight" };
            eprintln!("{}: too few windows to calibrate, so {outcome}", modality.name());
        }
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        let files = Bundle::pack(&self.encoders, &self.fitted)?;
        fs::create_dir_all(folder)
            .and_then(|()| {
                files.into_iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))
            })
            .with_context(|| format!("cannot write to {}", folder.display()))
    }
}
