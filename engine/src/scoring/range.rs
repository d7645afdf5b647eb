//! The least and the greatest value of each feature, for min-max scaling.

use serde::{Deserialize, Serialize};

/// Each feature's least and greatest value.
#[derive(Clone, Serialize, Deserialize)]
pub struct Range(Vec<[f32; 2]>);

impl Range {
    /// The range of rows of one length.
    pub fn of(rows: &[Vec<f32>]) -> Self {
        let mut bounds = vec![[f32::MAX, f32::MIN]; rows.first().map_or(0, Vec::len)];
        for row in rows {
            for ([least, most], &value) in bounds.iter_mut().zip(row) {
                (*least, *most) = (least.min(value), most.max(value));
            }
        }
        Self(bounds)
    }

    /// Takes the least value to 0 and the greatest to 1. A feature that never varied is only shifted.
    pub fn scale(&self, row: &[f32]) -> Vec<f32> {
        let span = |least: f32, most: f32| if most - least > 1e-6 { most - least } else { 1.0 };
        self.0.iter().zip(row).map(|(&[least, most], value)| (value - least) / span(least, most)).collect()
    }

    /// A row whose every value lies the next `share` of the way through its range.
    pub fn within(&self, mut share: impl FnMut() -> f32) -> Vec<f32> {
        self.0.iter().map(|[least, most]| least + share() * (most - least)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Range;

    #[test]
    fn scaling_agrees_with_scikit_learn_beyond_the_range_and_on_a_constant() {
        let range = Range::of(&[vec![2.0, 7.0], vec![6.0, 7.0]]);
        assert_eq!(range.scale(&[8.0, 5.0]), [1.5, -2.0]);
        assert_eq!(range.within(|| 0.25), [3.0, 7.0]);
    }
}
