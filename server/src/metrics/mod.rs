//! What this replica has done, for Prometheus. No label holds anything that a caller chose.

mod indexed;
pub mod process;
pub mod queue;

use prometheus_client::{
    encoding::EncodeLabelSet,
    metrics::{counter::Counter, histogram::Histogram},
    registry::Registry,
};
use stillyou_engine::{modality::Modality, scoring::Evidence};
use stillyou_proto::v1::{Decision, Level, Reason, Verdict};

pub use self::indexed::Indexed;

/// Room for the codes of each enum. A code beyond it is still counted, only more slowly.
const LEVELS: usize = 4;
const DECISIONS: usize = 4;
const REASONS: usize = 64;
const MODALITIES: usize = 8;

/// In log-odds. The bucket around zero keeps apart the windows that say nothing either way.
const EVIDENCE_BUCKETS: [f64; 12] = [-4.0, -1.0, -0.3, -0.1, -0.03, -0.001, 0.001, 0.03, 0.1, 0.3, 1.0, 4.0];
const TRUST_BUCKETS: [f64; 8] = [0.1, 0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98];

/// The counters of verdicts and scores. Those of calls and queues are kept where they are measured.
pub struct Metrics {
    /// Batches acknowledged.
    pub batches_acknowledged: Counter,
    /// Batches that no session's key had signed.
    pub batches_forged: Counter,
    /// Batches refused for any other cause.
    pub batches_refused: Counter,
    /// Times that the policy file was changed to something unusable.
    pub policies_refused: Counter,
    /// Challenges that a step-up cleared.
    pub step_ups_passed: Counter,
    /// Challenges that ended in a failed step-up.
    pub step_ups_failed: Counter,
    checks: Indexed<Checked, Counter>,
    challenges: Indexed<Challenged, Counter>,
    trust: Histogram,
    evidence: Indexed<OfModality, Histogram>,
    profile_opinion: Indexed<OfModality, Histogram>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Checked {
    level: &'static str,
    /// In shadow mode, what it would have been.
    decision: &'static str,
    reason: &'static str,
    shadow: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, EncodeLabelSet)]
struct Challenged {
    reason: &'static str,
    shadow: bool,
}

type OfModality = [(&'static str, &'static str); 1];

impl Default for Metrics {
    fn default() -> Self {
        let log_odds = || Indexed::new(MODALITIES, || Histogram::new(EVIDENCE_BUCKETS));
        Self {
            batches_acknowledged: Counter::default(),
            batches_forged: Counter::default(),
            batches_refused: Counter::default(),
            policies_refused: Counter::default(),
            step_ups_passed: Counter::default(),
            step_ups_failed: Counter::default(),
            checks: Indexed::new(REASONS * LEVELS * DECISIONS * 2, Counter::default),
            challenges: Indexed::new(REASONS * 2, Counter::default),
            trust: Histogram::new(TRUST_BUCKETS),
            evidence: log_odds(),
            profile_opinion: log_odds(),
        }
    }
}

impl Metrics {
    /// Counts a check.
    pub fn checked(&self, verdict: &Verdict) {
        let shadow = verdict.shadow_decision() != Decision::Unspecified;
        let decision = if shadow { verdict.shadow_decision() } else { verdict.decision() };
        self.count_check(verdict.level(), decision, verdict.reasons().next().unwrap_or_default(), shadow);
        if verdict.evidence_windows > 0 {
            self.trust.observe(verdict.trust.into());
        }
    }

    fn count_check(&self, level: Level, decision: Decision, reason: Reason, shadow: bool) {
        let place = ((reason as usize * LEVELS + level as usize) * DECISIONS + decision as usize) * 2;
        let labels = || Checked {
            level: level.as_str_name(),
            decision: decision.as_str_name(),
            reason: reason.as_str_name(),
            shadow,
        };
        self.checks.with(place + usize::from(shadow), labels, Counter::inc);
    }

    /// Counts a challenge that a batch opened, or would have outside shadow mode.
    pub fn challenged(&self, reason: Reason, shadow: bool) {
        let labels = || Challenged { reason: reason.as_str_name(), shadow };
        self.challenges.with(reason as usize * 2 + usize::from(shadow), labels, Counter::inc);
    }

    /// Adds a batch's windows to the distributions that show drift.
    pub fn scored(&self, windows: &[(Modality, Evidence)]) {
        for (modality, Evidence { log_odds, profile, .. }) in windows {
            let (place, labels) = (*modality as usize, || [("modality", modality.name())]);
            self.evidence.with(place, labels, |histogram| histogram.observe((*log_odds).into()));
            // Exactly zero means that there is no profile yet.
            if *profile != 0.0 {
                self.profile_opinion.with(place, labels, |histogram| histogram.observe((*profile).into()));
            }
        }
    }

    /// Adds all of these to a page.
    pub fn register(&self, page: &mut Registry) {
        for (name, help, counter) in [
            ("batches_acknowledged", "Batches acknowledged", &self.batches_acknowledged),
            ("batches_forged", "Batches that no session's key had signed", &self.batches_forged),
            ("batches_refused", "Batches refused for any other cause", &self.batches_refused),
            ("policies_refused", "Changes of the policy file that were refused", &self.policies_refused),
            ("step_ups_passed", "Step-ups that were passed", &self.step_ups_passed),
            ("step_ups_failed", "Step-ups that were failed", &self.step_ups_failed),
        ] {
            page.register(name, help, counter.clone());
        }
        page.register("checks", "Checks answered", self.checks.family());
        page.register("challenges", "Challenges that batches opened", self.challenges.family());
        page.register("trust", "Trust at checks of sessions that have evidence", self.trust.clone());
        page.register("evidence", "Each scored window's evidence, in log-odds", self.evidence.family());
        page.register(
            "profile_opinion",
            "The profile's opinion of the session at each window, in log-odds",
            self.profile_opinion.family(),
        );
    }
}

#[cfg(test)]
mod tests {
    use prometheus_client::encoding::text;

    use super::*;

    fn each<E: TryFrom<i32>>() -> impl Iterator<Item = E> {
        (0..1000).filter_map(|code| E::try_from(code).ok())
    }

    #[test]
    fn no_two_kinds_of_check_share_a_counter() {
        let (metrics, mut kinds) = (Metrics::default(), 0);
        for (level, decision) in each().flat_map(|level| each().map(move |decision| (level, decision))) {
            for (reason, shadow) in each().flat_map(|reason| [(reason, false), (reason, true)]) {
                metrics.count_check(level, decision, reason, shadow);
                kinds += 1;
            }
        }
        let (mut registry, mut page) = (Registry::default(), String::new());
        metrics.register(&mut registry);
        text::encode(&mut page, &registry).unwrap();
        assert_eq!(
            page.lines().filter(|line| line.starts_with("checks_total") && line.ends_with(" 1")).count(),
            kinds
        );
    }
}
