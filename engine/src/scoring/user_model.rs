//! The kinds of model that a profile can be. The session reference is always made of styles.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Embedding, Metric, OutlierFactor, Range, SimpleLogistic};

/// A model learns from this many of the newest samples, which bounds the time to build and to score.
const MOST_SAMPLES: usize = 300;
/// The bound on a score, so that one wild window cannot outweigh a run.
const MOST_SCORE: f32 = 8.0;

/// How a bundle models each user's profile, for one modality.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum UserModel {
    /// A few running means.
    #[default]
    Styles,
    /// LogitBoost's linear model of the owner against other people.
    SimpleLogistic {
        /// Their windows, as [`Embedding::features`].
        others: Vec<Vec<f32>>,
    },
    /// The local outlier factor among the owner's windows, with each feature scaled to the owner's range.
    OutlierFactor {
        /// How many windows make a neighbourhood. There is no profile until it has more samples.
        neighbours: usize,
        /// What decides which they are.
        metric: Metric,
    },
}

impl UserModel {
    /// Whether it is the default, which a bundle need not name.
    pub fn is_styles(&self) -> bool {
        *self == Self::Styles
    }

    /// Whether it can work on embeddings of `width` values.
    pub(crate) fn fits(&self, width: usize) -> bool {
        match self {
            Self::Styles => true,
            Self::SimpleLogistic { others } => {
                let whole = |row: &Vec<f32>| row.len() == width && row.iter().all(|value| value.is_finite());
                !others.is_empty() && others.iter().all(whole)
            }
            Self::OutlierFactor { neighbours, .. } => *neighbours > 0,
        }
    }

    /// Trains on the owner's samples, oldest first. Nothing for styles, or if the samples are too few.
    pub(super) fn train<'a>(
        &self,
        samples: impl DoubleEndedIterator<Item = &'a Embedding>,
    ) -> Option<Trained> {
        let own = || samples.rev().take(MOST_SAMPLES).map(Embedding::features).collect::<Vec<_>>();
        match self {
            Self::Styles => None,
            Self::SimpleLogistic { others } => {
                let own = own();
                let rows = others.iter().map(|row| (&row[..], 0)).chain(own.iter().map(|row| (&row[..], 1)));
                (!own.is_empty()).then(|| Trained::SimpleLogistic(SimpleLogistic::fit(&Vec::from_iter(rows))))
            }
            Self::OutlierFactor { neighbours, metric } => {
                let own = Some(own()).filter(|own| own.len() > *neighbours)?;
                let range = Range::of(&own);
                let scaled = own.iter().map(|row| range.scale(row)).collect();
                Some(Trained::OutlierFactor(range, OutlierFactor::fit(scaled, *neighbours, *metric)?))
            }
        }
    }
}

/// One user's model, where that is not styles.
#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Trained {
    SimpleLogistic(SimpleLogistic),
    OutlierFactor(Range, OutlierFactor),
}

impl Trained {
    /// Higher for the owner, and always finite. Calibration gives it its meaning.
    pub(super) fn score(&self, window: &Embedding) -> f32 {
        let features = window.features();
        let score = match self {
            Self::SimpleLogistic(model) => match model.scores(&features)[..] {
                [others, owner] => owner - others,
                _ => 0.0,
            },
            Self::OutlierFactor(range, model) => -model.factor(&range.scale(&features)).ln(),
        };
        if score.is_nan() { -MOST_SCORE } else { score.clamp(-MOST_SCORE, MOST_SCORE) }
    }
}

/// The model is biometric, so it stays out of logs.
impl fmt::Debug for Trained {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Trained").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{
        bundle::{Bundle, tests::bundle},
        modality::Modality::Swipe,
        scoring::{Basis, Profile, Scorer},
    };

    const WIDTH: usize = crate::bundle::tests::WIDTH;

    /// Everybody's windows point the same way, so styles cannot tell people apart. Their size differs.
    fn window(size: f32, number: usize) -> Embedding {
        let wobble = |index: usize| ((index * 31 + number * 17) % 23) as f32 / 100.0;
        Embedding::new(0, &Vec::from_iter((0..WIDTH).map(|index| size * (1.0 + wobble(index)))))
    }

    fn bundles() -> [Bundle; 2] {
        let others = (0..20).map(|number| window(3.0, number).features()).collect();
        let outlier = UserModel::OutlierFactor { neighbours: 5, metric: Metric::Euclidean };
        [UserModel::SimpleLogistic { others }, outlier].map(|model| {
            bundle(|fit| {
                fit.user_model = model;
                fit.calibration
                    .entry(Basis::Profile)
                    .and_modify(|weights| weights[..2].copy_from_slice(&[0.5, 1.0]));
            })
        })
    }

    /// The ratio of a window against a profile of `samples` windows that has been stored and read back.
    fn ratio(bundle: &Bundle, samples: usize, probe: &Embedding) -> Option<f32> {
        let profile =
            Profile::build(bundle, &[(0..samples).map(|number| (Swipe, window(1.0, number))).collect()]);
        let stored = rmp_serde::from_slice(&rmp_serde::to_vec_named(&profile).unwrap()).unwrap();
        Scorer::default().ratio(bundle, &stored, Swipe, probe)
    }

    #[test]
    fn the_bundles_model_decides_what_the_profile_says() {
        for bundle in bundles() {
            assert!(ratio(&bundle, 20, &window(1.0, 21)) > Some(0.0));
            assert!(ratio(&bundle, 20, &window(3.0, 21)).unwrap() < 0.0);
        }
    }

    #[test]
    fn too_few_samples_for_the_model_make_no_profile() {
        assert_eq!(ratio(&bundles()[1], 5, &window(1.0, 0)), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_ratio_is_finite_whatever_the_encoder_gives(size in prop::num::f32::ANY, samples in 6..10_usize) {
            for bundle in bundles() {
                prop_assert!(ratio(&bundle, samples, &window(size, 0)).unwrap().is_finite());
            }
        }
    }
}
