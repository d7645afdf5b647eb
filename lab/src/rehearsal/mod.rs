//! Plays trials through the engine's own session and tracker, with no server around them.

mod member;
mod script;

use anyhow::Result;
use stillyou::progress;
use stillyou_engine::{
    bundle::Bundle,
    policy::Policy,
    scoring::Profile,
    session::{Arrival, Authentication, Session, Stamp, StepUp},
    time::Time,
    tracker::{Context, Sample, Tracker},
};
use stillyou_proto::v1::Level;

pub use self::{
    member::Member,
    script::{Encoded, Networks, Script, encoders},
};
use crate::trials::{Kind, Outcome};

/// How trials are judged.
#[derive(Clone, Copy)]
pub struct Rules<'a> {
    pub bundle: &'a Bundle,
    pub policy: &'a Policy,
    /// The level that is checked each second.
    pub level: Level,
}

/// What came of some trials.
#[derive(Default)]
pub struct Rehearsal {
    pub outcomes: Vec<Outcome>,
    /// The challenges that behaviour caused, as against silence.
    pub suspicions: u32,
    /// Trust after each batch.
    pub trust: Vec<f32>,
    /// For each trial, trust at the close of each second.
    pub timelines: Vec<Vec<f32>>,
}

impl Rehearsal {
    /// Plays trials at the standard level of the bundle's default policy.
    pub fn of<'a>(bundle: &Bundle, members: impl Iterator<Item = &'a Member>, kind: Kind) -> Result<Self> {
        let policy = &Policy::new(bundle.thresholds());
        Self::under(Rules { bundle, policy, level: Level::Standard }, members, kind)
    }

    /// Enrols each member, and plays their trials of one kind.
    pub fn under<'a>(rules: Rules, members: impl Iterator<Item = &'a Member>, kind: Kind) -> Result<Self> {
        let mut rehearsal = Self::default();
        for member in progress::through("people played", members) {
            let enrolling = Rules { level: Level::Standard, ..rules };
            let samples = Self::default().play(enrolling, &Profile::default(), &member.enrolment, None)?;
            // As in `replay`, any quarantine is over when the trials begin.
            let usable = member.enrolment.embed_samples(&samples, rules.bundle);
            let profile = Profile::build(rules.bundle, &[usable]);
            for (outcome, script) in member.trials(kind) {
                let mut outcome = *outcome;
                rehearsal.play(rules, &profile, script, Some(&mut outcome))?;
                rehearsal.outcomes.push(outcome);
            }
        }
        Ok(rehearsal)
    }

    /// Plays one visit from a sign-in at time zero, and returns the samples that it leaves.
    fn play(
        &mut self,
        Rules { bundle, policy, level }: Rules,
        profile: &Profile,
        script: &Script,
        mut outcome: Option<&mut Outcome>,
    ) -> Result<Vec<Sample>> {
        let mut timeline = Vec::new();
        let authenticate = |now| Authentication::new(now, &policy.teach_profile_methods, policy, now);
        let mut session = Session::attached(authenticate(Time(0))?, policy, Time(0))?;
        let (mut tracker, mut samples) = (Tracker::default(), Vec::<Sample>::new());
        let mut windows = script.windows.iter().map(|(window, output)| {
            (window.clone(), bundle.embedding(window.modality, &script.phone, output))
        });

        for second in &script.seconds {
            let (now, sequence) = (Time(second.close_us), session.next_sequence());
            let stamp = Stamp { sequence, boot: 0, digest: 0, clock_us: now.0, touched: second.touched };
            let embedded: Vec<_> = windows.by_ref().take(second.windows).collect();
            if second.sensed
                && let Arrival::Counted(timing) = session.receive(stamp, policy, now)?
            {
                let seen = tracker.observe(
                    &mut session,
                    timing,
                    &embedded,
                    Context { bundle, policy, profile, now },
                );
                if let Some(from) = seen.retract_from {
                    self.suspicions += 1;
                    samples.retain(|sample| sample.captured_at < from);
                }
                samples.extend(seen.samples);
            }

            let verdict = session.verdict(level, policy, now);
            timeline.push(verdict.trust);
            self.trust.extend(second.sensed.then_some(verdict.trust));
            let Some(round) = verdict.round else { continue };
            if let Some(outcome) = &mut outcome {
                outcome.challenged(second.close_us);
                if outcome.is_over() {
                    break;
                }
            }
            session.report(round, StepUp::Passed(authenticate(now)?), policy, now)?;
        }
        self.timelines.push(timeline);
        Ok(samples)
    }
}
