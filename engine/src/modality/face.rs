//! Face: embeddings from the operator's own model, and what one says against those that are known.
//!
//! A face is no window. It has no events, its model is not in the bundle, and its image never gets here.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::scoring::{Embedding, Evidence};

/// No face counts for more, so that neither one photograph nor one bad frame decides.
const MOST_LOG_ODDS: f32 = 2.0;

/// Faces of one session share their light and pose, and so count for half.
const WEIGHT: f32 = 0.5;

/// A face as one model sees it.
#[derive(Clone, Serialize, Deserialize)]
pub struct FacePrint {
    /// The hash of the model and its preprocessing. Prints of different models are never compared.
    pub model: String,
    /// The model's output.
    pub values: Vec<f32>,
}

impl FacePrint {
    /// The cosine between two prints of one model.
    pub fn similarity(&self, other: &Self) -> Option<f32> {
        let [own, others] = [self, other].map(|print| Embedding::new(0, &print.values));
        (self.model == other.model).then(|| own.similarity(&others))
    }
}

/// The values are biometric, so they stay out of logs.
impl fmt::Debug for FacePrint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FacePrint").field("model", &self.model).finish_non_exhaustive()
    }
}

/// The line from similarity to log-likelihood ratio that `stillyou-lab calibrate-face` fits.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Calibration {
    /// The model that it was fitted for, as in [`FacePrint::model`].
    pub model: String,
    /// The ratio's rise per unit of similarity.
    pub slope: f32,
    /// The ratio at a similarity of zero.
    pub intercept: f32,
}

impl Calibration {
    /// What `face` says, given the faces of the profile and those seen since the last authentication.
    pub fn weigh(&self, face: &FacePrint, profile: &[FacePrint], session: &[FacePrint]) -> Option<Evidence> {
        let ratio = match (self.ratio(face, profile), self.ratio(face, session)) {
            // Today's look can excuse a face that the profile rejects, but not vouch for it.
            (Some(by_profile), Some(by_session)) => by_session.min(by_profile.max(0.0)),
            (by_profile, by_session) => by_profile.or(by_session)?,
        };
        Some(Evidence { log_odds: (WEIGHT * ratio).clamp(-MOST_LOG_ODDS, MOST_LOG_ODDS), profile: 0.0 })
    }

    /// The log-likelihood ratio of the mean similarity, if any known face is of the same model.
    pub fn ratio(&self, face: &FacePrint, known: &[FacePrint]) -> Option<f32> {
        let similarities: Vec<_> = known.iter().filter_map(|known| face.similarity(known)).collect();
        let mean = similarities.iter().sum::<f32>() / similarities.len() as f32;
        (!similarities.is_empty()).then_some(self.slope * mean + self.intercept)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::{bundle::Thresholds, policy::Policy, session::Moment, time::Time, trust::Trust};

    #[test]
    fn todays_look_excuses_a_face_that_the_profile_rejects_but_never_vouches_for_it() {
        let print = |values: [f32; 2]| FacePrint { model: "m".into(), values: values.into() };
        let (today, before) = ([print([1.0, 0.0])], [print([0.0, 1.0])]);
        let calibration = Calibration { model: "m".into(), slope: 20.0, intercept: -10.0 };
        let weigh = |profile, session| calibration.weigh(&today[0], profile, session).map(|it| it.log_odds);
        assert_eq!([weigh(&[], &[]), weigh(&[], &today)], [None, Some(2.0)]);
        assert_eq!([weigh(&before, &[]), weigh(&before, &today)], [Some(-2.0), Some(0.0)]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn a_photograph_adds_no_more_than_behaviour_and_makes_nothing_recent(
            steps in prop::collection::vec((-2.0..1.0_f32, 1..200_i64), 1..40),
        ) {
            let policy = Policy::new(Thresholds { low: 0.25, standard: 0.5, high: 0.9 });
            let (mut trust, mut at) = (Trust::granted(Time(0)), Time(0));
            let (mut by_behaviour, mut by_face) = (0.0, 0.0);
            for (log_odds, seconds) in steps {
                trust.add(Evidence { log_odds, profile: 0.0 }, at, &policy);
                by_behaviour += log_odds.max(0.0);
                at = Time(at.0 + seconds * 1_000_000);
                let vouched_at = trust.vouched_at();
                let photograph = Evidence { log_odds: MOST_LOG_ODDS, profile: 0.0 };
                let added = trust.add_face(photograph, Moment { at, timely: true }, &policy);
                by_face += added;
                prop_assert!(by_face <= by_behaviour + 1e-4 && (seconds < 30 || added == 0.0));
                prop_assert_eq!(trust.vouched_at(), vouched_at);
            }
        }
    }
}
