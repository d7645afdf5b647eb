//! Scales and decorrelates the output of an encoder that is a fixed feature map.

use serde::{Deserialize, Serialize};

/// Takes an encoder's values to axes along which a population varies alike.
///
/// A value of exactly zero was not measured. Each axis draws only on its own value and the earlier
/// ones, so a phone that lacks the later values gets the very whitening that suits the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Whitening {
    /// How many of the first values mean the same on any phone. The others depend on the digitiser,
    /// and count only on a phone with a background of its own.
    pub portable: usize,
    /// How many of the last values change too much from day to day. The profile does without them.
    #[serde(default)]
    pub fleeting: usize,
    /// A lower triangular matrix, row by row. The row of a value that never varied is empty.
    pub axes: Vec<Vec<f32>>,
}

impl Whitening {
    /// Each value's departure from `centre`, if both were measured and it means something on this phone.
    pub fn departures(&self, values: &[f32], centre: &[f32], listed: bool) -> Vec<Option<f32>> {
        let departure = |(index, (&value, &centre)): (usize, (&f32, &f32))| {
            (value != 0.0 && centre != 0.0 && (listed || index < self.portable)).then_some(value - centre)
        };
        values.iter().zip(centre).enumerate().map(departure).collect()
    }

    /// How far the departures reach along one axis.
    pub fn along(axis: &[f32], departures: &[Option<f32>]) -> f32 {
        axis.iter().zip(departures).map(|(weight, value)| weight * value.unwrap_or(0.0)).sum()
    }

    /// The whitened values, and the share of the axes that they were measured along.
    pub(super) fn apply(&self, departures: &[Option<f32>]) -> (Vec<f32>, f32) {
        let along = |(axis, own): (&Vec<f32>, &Option<f32>)| own.map(|_| Self::along(axis, departures));
        let live = self.axes.iter().zip(departures).filter(|(axis, _)| !axis.is_empty());
        let values: Vec<Option<f32>> = live.map(along).collect();
        let share = values.iter().flatten().count() as f32 / values.len().max(1) as f32;
        (values.into_iter().map(Option::unwrap_or_default).collect(), share)
    }

    /// How many values it gives.
    pub(super) fn width(&self) -> usize {
        self.axes.iter().filter(|axis| !axis.is_empty()).count()
    }

    /// How many of those are not fleeting.
    pub(super) fn lasting(&self) -> usize {
        self.axes.iter().rev().skip(self.fleeting).filter(|axis| !axis.is_empty()).count()
    }

    pub(super) fn fits(&self, width: usize) -> bool {
        let triangular = |(index, axis): (usize, &Vec<f32>)| axis.is_empty() || axis.len() == index + 1;
        self.axes.len() == width && self.axes.iter().enumerate().all(triangular)
    }
}
