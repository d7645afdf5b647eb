//! What a session may teach its session reference and the profile.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use super::{Moment, Session, Status};
use crate::{
    modality::Modality,
    policy::Policy,
    scoring::{Evidence, Lesson},
    time::Time,
    trust::LogOdds,
};

/// How long after an authentication behaviour is taken on faith.
const SEED_WITHIN: Duration = Duration::from_mins(3);

/// How far below its ceiling trust may be for a window to count as trusted. With none, the session
/// reference stops following an owner whose grip drifts. With much more, it gets used to a thief.
const TRUSTED_MARGIN: f32 = 2.0;

/// How many windows of one modality go to each purpose.
#[derive(Clone, Copy, Debug)]
pub struct Quota {
    /// Taken on faith after an authentication.
    pub seeds: u32,
    /// That must follow a window, with trust still high, to confirm it.
    pub probation: usize,
    /// Samples that one session may add.
    pub per_session: u32,
    /// Samples kept for one device.
    pub per_device: u32,
}

impl Quota {
    /// The amounts for `modality`.
    pub fn of(modality: Modality) -> Self {
        match modality {
            Modality::Swipe => Self { seeds: 10, probation: 16, per_session: 400, per_device: 1200 },
            Modality::Gait => Self { seeds: 4, probation: 2, per_session: 24, per_device: 96 },
            Modality::Pickup => Self { seeds: 2, probation: 2, per_session: 24, per_device: 96 },
            Modality::Face => Self { seeds: 3, probation: 0, per_session: 3, per_device: 9 },
            Modality::Tap | Modality::Hold | Modality::Typing | Modality::Burst => {
                Self { seeds: 3, probation: 2, per_session: 100, per_device: 300 }
            }
        }
    }
}

/// These counts are committed, so that losing a checkpoint does not refill them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Learning {
    seeds: BTreeMap<Modality, u32>,
    samples: BTreeMap<Modality, u32>,
    /// Behaviour in this session has been challenged.
    quarantined: bool,
    /// The operator took this session out of the profile.
    barred: bool,
    /// That was because an analyst labelled it as fraud.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    fraud: bool,
}

impl Learning {
    pub(super) fn after_sign_in(self) -> Self {
        Self { seeds: BTreeMap::new(), samples: BTreeMap::new(), ..self }
    }

    pub(super) fn after_step_up(&mut self, style_was_challenged: bool) {
        self.seeds.clear();
        self.quarantined |= style_was_challenged;
    }
}

/// Uses up one of `most`, if any is left.
fn spend(counts: &mut BTreeMap<Modality, u32>, modality: Modality, most: u32) -> bool {
    let count = counts.entry(modality).or_default();
    let left = *count < most;
    *count += u32::from(left);
    left
}

impl Session {
    /// How far the session reference may learn a window that has just been weighed.
    pub(crate) fn lesson(
        &mut self,
        modality: Modality,
        evidence: Option<Evidence>,
        moment: Moment,
        policy: &Policy,
    ) -> Option<Lesson> {
        if self.status != Status::Open || self.open_shadow(policy, moment.at).is_some() {
            return Some(Lesson::Doubted);
        }
        let fresh = moment.at < self.authentication.at + SEED_WITHIN;
        if fresh && spend(&mut self.learning.seeds, modality, Quota::of(modality).seeds) {
            return Some(Lesson::Seed);
        }
        let evidence = evidence.filter(|_| moment.timely)?;
        let settled = self.trust.behaviour().0 >= LogOdds::ceiling(evidence).0 - TRUSTED_MARGIN;
        let allowed = self.trust.at(moment.at, policy).score() >= policy.levels.standard.min_trust;
        // After a shadow challenge, trust is high only because it was pardoned.
        Some(if settled && allowed && self.shadow.is_none() { Lesson::Trusted } else { Lesson::Doubted })
    }

    /// Whether the last authentication makes the behaviour after it the owner's.
    pub(crate) fn teaches_profile(&self) -> bool {
        self.authentication.teaches_profile
    }

    /// Whether behaviour in this session has been challenged.
    pub(crate) fn is_quarantined(&self) -> bool {
        self.learning.quarantined
    }

    /// Whether a window of `modality` could still become a sample.
    pub(crate) fn wants_samples(&self, modality: Modality) -> bool {
        let taken = self.learning.samples.get(&modality).copied().unwrap_or(0);
        // A shadow challenge lapses unanswered, so nothing after it is confirmed.
        self.status == Status::Open
            && self.shadow.is_none()
            && !self.learning.barred
            && taken < Quota::of(modality).per_session
    }

    /// Counts a confirmed sample, and says from when the profile may use it.
    pub(crate) fn take_sample(&mut self, modality: Modality, policy: &Policy, now: Time) -> Time {
        spend(&mut self.learning.samples, modality, Quota::of(modality).per_session);
        if self.learning.quarantined { now + policy.quarantine } else { now }
    }

    /// Stops the session from adding samples, under this sign-in and every later one.
    pub fn bar_learning(&mut self) {
        self.learning.barred = true;
    }

    /// Bars learning, and says why.
    pub fn label_fraud(&mut self) {
        self.bar_learning();
        self.learning.fraud = true;
    }

    /// Whether it has been labelled as fraud.
    pub fn is_fraud(&self) -> bool {
        self.learning.fraud
    }
}
