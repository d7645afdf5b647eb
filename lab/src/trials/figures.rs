//! The figures of the Sessions protocol, and their intervals.

use std::collections::BTreeMap;

use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde::Serialize;
use stillyou_engine::modality::statistics;

use super::{Kind, Outcome};

const RESAMPLES: usize = 2000;

/// Pools outcomes into one number, if any of them bears on it.
pub type Figure = fn(&[Outcome]) -> Option<f64>;

/// Each is absent if no trial bears on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Figures {
    /// All challenges in the owners' whole sessions, per hour of those sessions.
    pub false_challenges_per_hour: Option<f64>,
    /// The share of takeovers that were challenged within 60 seconds.
    pub caught_within_60s: Option<f64>,
    /// The same share, when the owner was spliced in.
    pub owner_control_within_60s: Option<f64>,
    /// The median delay, among the takeovers that were caught.
    pub median_seconds_to_catch: Option<f64>,
}

impl Figures {
    pub const FALSE_CHALLENGES_PER_HOUR: Figure = |outcomes| {
        let challenges: u32 = Outcome::of_kind(outcomes, Kind::Owner).map(|outcome| outcome.challenges).sum();
        let hours = Outcome::owner_hours(outcomes);
        (hours > 0.0).then(|| f64::from(challenges) / hours)
    };
    pub const CAUGHT_WITHIN_60S: Figure = |outcomes| Outcome::share_caught(outcomes, Kind::Takeover, 60);
    pub const OWNER_CONTROL_WITHIN_60S: Figure =
        |outcomes| Outcome::share_caught(outcomes, Kind::Control, 60);
    pub const MEDIAN_SECONDS_TO_CATCH: Figure = |outcomes| {
        let delays = Outcome::of_kind(outcomes, Kind::Takeover).filter_map(|outcome| outcome.caught_after_us);
        quantile(&mut delays.map(|delay_us| delay_us as f64 / 1e6).collect::<Vec<_>>(), 0.5)
    };

    /// Pools the outcomes.
    pub fn of(outcomes: &[Outcome]) -> Self {
        Self {
            false_challenges_per_hour: Self::FALSE_CHALLENGES_PER_HOUR(outcomes),
            caught_within_60s: Self::CAUGHT_WITHIN_60S(outcomes),
            owner_control_within_60s: Self::OWNER_CONTROL_WITHIN_60S(outcomes),
            median_seconds_to_catch: Self::MEDIAN_SECONDS_TO_CATCH(outcomes),
        }
    }
}

/// A figure's 95% interval, from resampling owners with all their trials.
pub fn resampled(figure: Figure, outcomes: &[Outcome], seed: u64) -> Option<[f64; 2]> {
    let mut by_person = BTreeMap::<_, Vec<_>>::new();
    for &outcome in outcomes {
        by_person.entry(outcome.person).or_default().push(outcome);
    }
    let people: Vec<_> = by_person.into_values().collect();
    let mut random = StdRng::seed_from_u64(seed);
    interval((0..RESAMPLES).filter_map(|_| {
        let drawn = people.iter().filter_map(|_| people.choose(&mut random));
        figure(&drawn.flatten().copied().collect::<Vec<_>>())
    }))
}

/// The range that holds the middle 95% of the values.
pub fn interval(values: impl Iterator<Item = f64>) -> Option<[f64; 2]> {
    let mut values: Vec<_> = values.collect();
    Some([quantile(&mut values, 0.025)?, quantile(&mut values, 0.975)?])
}

/// Interpolates between neighbouring ranks.
fn quantile(values: &mut [f64], share: f64) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    (!values.is_empty()).then(|| statistics::quantile(values, share))
}
