//! How windows' evidence moves trust.

use std::num::NonZeroU8;

use serde::{Deserialize, Serialize};

use crate::{policy::Policy, scoring::Evidence, trust::LogOdds};

/// Either rule works through trust, so decay, late batches, the profile's ceiling and sticky challenges
/// hold under both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TrustRule {
    /// Trust is the capped sum of the evidence.
    #[default]
    Sum,
    /// A circular queue of this many decisions. The holder is suspect once none of them is the owner.
    Queue(NonZeroU8),
}

impl TrustRule {
    /// Whether it is the default, which a bundle need not name.
    pub fn is_sum(&self) -> bool {
        *self == Self::Sum
    }

    /// What a window's evidence counts for.
    ///
    /// All that matters of a queue is how long ago it took in the owner, and trust can hold that: a
    /// decision for the owner fills it up, and a whole queue of others takes it below the threshold.
    pub(crate) fn apply(self, evidence: Evidence, policy: &Policy) -> Evidence {
        let Self::Queue(length) = self else { return evidence };
        let room = LogOdds::CAP.0 - LogOdds::from_score(policy.levels.standard.min_trust).0;
        let against = -room / (f32::from(length.get()) - 0.5);
        Evidence {
            log_odds: if evidence.log_odds > 0.0 { 2.0 * LogOdds::CAP.0 } else { against },
            ..evidence
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;

    use proptest::prelude::*;

    use super::*;
    use crate::{bundle::Thresholds, time::Time, trust::Trust};

    fn policy(standard: f32) -> Policy {
        Policy::new(Thresholds { low: 0.25, standard, high: 0.95 })
    }

    #[test]
    fn a_queue_cannot_vouch_for_someone_whom_the_profile_rejects() {
        let (policy, mut trust) = (policy(0.5), Trust::granted(Time(0)));
        let rule = TrustRule::Queue(NonZeroU8::MAX);
        trust.add(rule.apply(Evidence { log_odds: 1.0, profile: -5.0 }, &policy), Time(1), &policy);
        assert!(trust.behaviour().score() < 0.5);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn trust_is_below_the_threshold_exactly_when_a_real_queue_holds_no_owner(
            length in 1..8_u8,
            standard in 0.3..0.9_f32,
            windows in prop::collection::vec(-2.0..0.7_f32, 1..60),
        ) {
            let (policy, rule) = (policy(standard), TrustRule::Queue(length.try_into().unwrap()));
            let (mut trust, mut queue) = (Trust::granted(Time(0)), VecDeque::from(vec![true; length.into()]));
            for log_odds in windows {
                trust.add(rule.apply(Evidence { log_odds, profile: 0.0 }, &policy), Time(1), &policy);
                queue.pop_front();
                queue.push_back(log_odds > 0.0);
                prop_assert_eq!(trust.behaviour().score() >= standard, queue.contains(&true));
            }
        }
    }
}
