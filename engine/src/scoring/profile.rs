//! The owner's behaviour in earlier sessions.

use std::collections::BTreeMap;

use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use super::{
    Embedding,
    styles::{Style, Styles},
    user_model::Trained,
};
use crate::{
    bundle::Bundle,
    modality::{Modality, face::FacePrint},
};

/// Styles kept per context.
const STYLES: usize = 6;

/// The most that one session counts for in one context, in runs. A longer one shows the same day's
/// habits again, and must not outvote the other days.
const RUNS_PER_SESSION: f32 = 2.0;

/// The owner's confirmed behaviour on one device.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Profile {
    /// The enrolled faces, of whichever models made them.
    pub faces: Vec<FacePrint>,
    modalities: LiteMap<Modality, LiteMap<u8, Styles>>,
    /// Speaks in place of the styles, where the bundle names another kind of model.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    trained: BTreeMap<Modality, Trained>,
}

impl Profile {
    /// Builds a profile from samples, grouped by their source session.
    pub fn build(bundle: &Bundle, sessions: &[Vec<(Modality, Embedding)>]) -> Self {
        let mut profile = Self::default();
        for session in sessions {
            let mut groups = BTreeMap::<_, Vec<_>>::new();
            for (modality, embedding) in session {
                groups.entry((*modality, embedding.context)).or_default().push(embedding.lasting());
            }
            for ((modality, context), windows) in groups {
                let Some(fit) = bundle.fit(modality) else { continue };
                let weight = (RUNS_PER_SESSION * f32::from(fit.run) / windows.len() as f32).min(1.0);
                let styles = profile.modalities.entry(modality).or_default().entry(context).or_default();
                windows.into_iter().for_each(|values| styles.add(Style::new(values, weight), STYLES));
            }
        }
        profile.train(bundle, sessions);
        profile
    }

    fn train(&mut self, bundle: &Bundle, sessions: &[Vec<(Modality, Embedding)>]) {
        self.modalities.retain(|&modality, _| {
            let Some(fit) = bundle.fit(modality).filter(|fit| !fit.user_model.is_styles()) else {
                return true;
            };
            let samples = sessions.iter().flatten().filter(|(own, _)| *own == modality);
            let trained = fit.user_model.train(samples.map(|(_, embedding)| embedding));
            trained.map(|trained| self.trained.insert(modality, trained)).is_some()
        });
    }

    /// What the model that speaks in place of the styles makes of a window.
    pub(super) fn score(&self, modality: Modality, window: &Embedding) -> Option<f32> {
        Some(self.trained.get(&modality)?.score(window))
    }

    pub(super) fn styles(&self, modality: Modality, context: u8) -> Option<&Styles> {
        self.modalities.get(&modality)?.get(&context)
    }

    pub(super) fn all_styles(&self, modality: Modality) -> impl Iterator<Item = &Styles> {
        self.modalities.get(&modality).into_iter().flat_map(LiteMap::values)
    }

    /// The styles of every other context.
    pub(super) fn elsewhere(&self, modality: Modality, context: u8) -> impl Iterator<Item = &Styles> {
        let contexts = self.modalities.get(&modality).into_iter().flatten();
        contexts.filter(move |(other, _)| **other != context).map(|(_, styles)| styles)
    }
}
