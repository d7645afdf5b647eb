//! A few running means that stand for many windows: the ways in which one person does one thing.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use super::embedding::{Values, dot};
use crate::bundle::Fit;

/// The mean of some windows, and how many they count for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Style {
    mean: Values,
    weight: f32,
}

impl Style {
    pub(super) fn new(mean: &Values, weight: f32) -> Self {
        Self { mean: mean.clone(), weight }
    }

    pub(super) fn similarity(&self, values: &[f32]) -> f32 {
        dot(&self.mean, values)
    }

    /// The similarity, or what is left of half the squared distance without the window's own length.
    pub(super) fn closeness(&self, values: &[f32], fit: &Fit) -> f32 {
        self.similarity(values) - if fit.by_distance { self.similarity(&self.mean) / 2.0 } else { 0.0 }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        self.weight += other.weight;
        let share = other.weight / self.weight;
        let mean = self.mean.iter().zip(other.mean.iter()).map(|(own, new)| own + share * (new - own));
        self.mean = Arc::new(mean.collect());
    }

    pub(super) fn fade(&mut self, kept: f32) {
        self.weight *= kept;
    }

    /// The spread that merging would hide (Ward's criterion).
    fn merge_cost(&self, other: &Self) -> f32 {
        let distance =
            self.similarity(&self.mean) + other.similarity(&other.mean) - 2.0 * self.similarity(&other.mean);
        distance * self.weight * other.weight / (self.weight + other.weight)
    }
}

/// The mean is biometric, so it stays out of logs.
impl fmt::Debug for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Style").field("weight", &self.weight).finish_non_exhaustive()
    }
}

/// One person's styles in one context.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Styles(Vec<Style>);

impl Styles {
    /// Adds a style. Beyond `most`, the two that are most alike become one, so an unusual window
    /// can found a style of its own.
    pub(super) fn add(&mut self, style: Style, most: usize) {
        self.0.push(style);
        if self.0.len() <= most {
            return;
        }
        let numbered = || self.0.iter().enumerate();
        let pairs = numbered().flat_map(|(later, second)| {
            numbered().take(later).map(move |(earlier, first)| (first.merge_cost(second), earlier, later))
        });
        if let Some((_, earlier, later)) = pairs.min_by(|a, b| a.0.total_cmp(&b.0)) {
            let merged = self.0.swap_remove(later);
            if let Some(style) = self.0.get_mut(earlier) {
                style.absorb(&merged);
            }
        }
    }

    pub(super) fn fade(&mut self, kept: f32) {
        self.0.iter_mut().for_each(|style| style.fade(kept));
    }

    /// How many windows the styles count for.
    pub(super) fn weight(&self) -> f32 {
        self.0.iter().map(|style| style.weight).sum()
    }

    /// A soft maximum of the similarity to each style, in which rare styles count for less.
    pub(super) fn likeness(&self, values: &[f32], fit: &Fit) -> f32 {
        let sharpness = fit.sharpness;
        let (sum, total) = self.0.iter().fold((0.0, 0.0), |(sum, total), style| {
            let say = style.weight.sqrt();
            (sum + say * (sharpness * style.closeness(values, fit)).exp(), total + say)
        });
        (sum / total).ln() / sharpness
    }

    /// The sum of the similarities to every window that was added.
    pub(super) fn total_similarity(&self, values: &[f32]) -> f32 {
        self.0.iter().map(|style| style.weight * style.similarity(values)).sum()
    }

    /// The mean similarity between two different windows, drawn towards zero while there are few.
    pub(super) fn steadiness(&self) -> f32 {
        (self.weight() * self.agreement(self) - 1.0) / (self.weight() + 1.0)
    }

    /// The mean similarity between a window of ours and a window of theirs.
    pub(super) fn agreement(&self, other: &Self) -> f32 {
        let total: f32 = self.0.iter().map(|style| style.weight * other.total_similarity(&style.mean)).sum();
        total / (self.weight() * other.weight())
    }
}
