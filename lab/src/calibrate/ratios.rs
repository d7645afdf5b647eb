//! Calibrates cues into log-likelihood ratios, from runs of owners' and impostors' windows.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use rand::{Rng, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use stillyou_engine::{
    bundle::{Bundle, Fit},
    modality::Modality,
    scoring::{Basis, Embedding, Lesson, Profile, Scorer},
    session::Quota,
};

use super::{Draft, cohort::Cohort, logistic};
use crate::trials::Kind;

/// Impostors tried at each point of an owner's session.
const IMPOSTORS: usize = 3;
/// The most points of one session that are tried, so that long sessions do not outvote short ones.
const POINTS: usize = 30;
/// The fewest runs, of owners and of impostors each, that a calibration may rest on.
const LEAST_RUNS: usize = 30;

/// The mean cues of runs.
type Runs = BTreeMap<Basis, Vec<Vec<f64>>>;

/// Fills in each modality's calibration, and drops a modality that has too little data for one.
pub(super) fn fit(draft: &mut Draft, cohorts: &[Cohort], seed: u64) -> Result<()> {
    let bundle = draft.bundle()?;
    for (&modality, fit) in &mut draft.fitted.modalities {
        fit.calibration = calibration(modality, cohorts.iter().map(|cohort| (cohort, &bundle)), seed);
    }
    draft.fitted.modalities.retain(|_, fit| fit.calibration.len() == Basis::ALL.len());
    ensure!(
        !draft.fitted.modalities.is_empty(),
        "nothing could be calibrated; that takes several train people on one phone model, with two sessions \
         each"
    );
    Ok(())
}

/// The weights of each basis that has enough runs, from cohorts that are each played under a bundle.
pub(super) fn calibration<'a>(
    modality: Modality,
    plays: impl Iterator<Item = (&'a Cohort, &'a Bundle)>,
    seed: u64,
) -> BTreeMap<Basis, Vec<f32>> {
    let (mut owners, mut impostors, mut random) = (Runs::new(), Runs::new(), StdRng::seed_from_u64(seed));
    for (cohort, bundle) in plays {
        if let Some(fit) = bundle.fit(modality) {
            Trials { bundle, modality, fit }.gather(cohort, &mut owners, &mut impostors, &mut random);
        }
    }
    let weights = |basis| {
        let [owners, impostors] =
            [&owners, &impostors].map(|runs| runs.get(&basis).filter(|runs| runs.len() >= LEAST_RUNS));
        Some((basis, logistic::fit(owners?, impostors?).into_iter().map(|weight| weight as f32).collect()))
    };
    Basis::ALL.into_iter().filter_map(weights).collect()
}

/// Tries runs of one modality.
struct Trials<'a> {
    bundle: &'a Bundle,
    modality: Modality,
    fit: &'a Fit,
}

impl Trials<'_> {
    /// Follows each owner's session, and every so often asks how it could go on: with them, or with
    /// someone else.
    fn gather(&self, cohort: &Cohort, owners: &mut Runs, impostors: &mut Runs, random: &mut StdRng) {
        let (run, quota) = (usize::from(self.fit.run), Quota::of(self.modality));
        let members = cohort.members.iter().enumerate();
        let sessions: Vec<_> = members
            .flat_map(|(person, member)| member.trials(Kind::Owner).map(move |(_, script)| (person, script)))
            .map(|(person, script)| (person, script.embeddings(self.modality, self.bundle)))
            .filter(|(_, session)| session.len() >= run)
            .collect();
        for (person, session) in &sessions {
            let others: Vec<_> = sessions.iter().filter(|(other, _)| other != person).collect();
            let enrolled = cohort.members[*person].enrolment.embeddings(self.modality, self.bundle);
            let samples = enrolled.into_iter().take(quota.per_session as usize).map(|e| (self.modality, e));
            let profile = Profile::build(self.bundle, &[samples.collect()]);
            let (mut scorer, stride) = (Scorer::default(), run.div_ceil(3).max(session.len() / POINTS));
            for (index, own) in session.windows(run).enumerate() {
                let seeding = index < quota.seeds as usize;
                if !seeding && index % stride == 0 {
                    self.continue_with(own, scorer.clone(), &profile, owners);
                    for (_, other) in others.choose_multiple(random, IMPOSTORS) {
                        let start = random.random_range(0..=other.len() - run);
                        self.continue_with(&other[start..start + run], scorer.clone(), &profile, impostors);
                    }
                }
                let lesson = if seeding { Lesson::Seed } else { Lesson::Trusted };
                scorer.learn(self.bundle, self.modality, &own[0], lesson);
            }
        }
    }

    fn continue_with(&self, run: &[Embedding], mut scorer: Scorer, profile: &Profile, runs: &mut Runs) {
        let step = |embedding| {
            let cues = scorer.cues(self.fit, profile, self.modality, embedding);
            scorer.learn(self.bundle, self.modality, embedding, Lesson::Trusted);
            cues
        };
        let cues: Vec<_> = run.iter().map(step).collect();
        for basis in Basis::ALL {
            let rows: Vec<_> = cues.iter().filter_map(|cues| cues.of(basis)).collect();
            if 2 * rows.len() > run.len() {
                let mean =
                    |cue: usize| rows.iter().map(|row| f64::from(row[cue])).sum::<f64>() / rows.len() as f64;
                runs.entry(basis).or_default().push((0..rows[0].len()).map(mean).collect());
            }
        }
    }
}
