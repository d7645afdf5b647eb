//! `calibrate`: fits everything in a bundle but its encoders, on train people.

mod background;
mod budget;
mod cohort;
mod design;
mod draft;
pub mod face;
mod folds;
mod fusion;
pub mod logistic;
mod ratios;
#[cfg(test)]
mod tests;
mod unlisted;
mod whitening;

use std::{
    collections::BTreeMap,
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillyou::progress;
use stillyou_engine::{
    bundle::{Encoder, Fit, INPUTS},
    modality::{Input, Modality},
};

pub use self::{budget::HEAVIEST, draft::Draft};
use self::{cohort::Cohort, folds::Fold};
use crate::{
    recordings::{self, Recording, Split},
    rehearsal::{self, Networks},
    trials,
};

/// The default budget of false challenges an hour.
pub const BUDGET: f64 = 1.25;

/// Fits background, calibration, fusion weights and thresholds on train people, and writes a bundle.
#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of recordings. Only their train people are read.
    #[arg(required = true, value_name = "SET_FOLDER")]
    sets: Vec<PathBuf>,
    /// The folder to write the bundle to.
    #[arg(long, value_name = "BUNDLE")]
    out: PathBuf,
    /// A folder with encoders such as swipe.onnx, to use in place of the built-in encoders.
    #[arg(long, value_name = "FOLDER")]
    encoders: Option<PathBuf>,
    /// How often an hour behaviour may challenge an owner, at the standard level.
    #[arg(long, default_value_t = BUDGET, value_name = "BUDGET")]
    false_challenges_per_hour: f64,
    /// If the encoders were trained on these people: a folder with the folders 0 to 3, each with the same
    /// encoders trained without that fold of people.
    #[arg(long, value_name = "FOLDER")]
    folds: Option<PathBuf>,
    /// Decides which impostors are tried, and where.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Which of the train people the encoders were trained on. Their scores are too good to calibrate with.
enum Seen {
    Nobody,
    AllButHeldOut,
    Everybody(Vec<Fold>),
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let budget = arguments.false_challenges_per_hour;
    ensure!(budget.is_finite() && budget > 0.0, "--false-challenges-per-hour must be a number above zero");
    fs::create_dir_all(&arguments.out)
        .with_context(|| format!("cannot write to {}", arguments.out.display()))?;
    let shipped = stillyou::bundle::shipped()?;
    let mut encoders = rehearsal::encoders(&shipped);
    if let Some(folder) = &arguments.encoders {
        encoders = replaced(encoders, folder)?;
    }
    let folds = arguments.folds.as_deref().map(|folder| Fold::all(folder, &encoders)).transpose()?;
    let (mut draft, seen) = (Draft::new(encoders, budget), folds.map_or(Seen::Nobody, Seen::Everybody));
    let read = |folder: &PathBuf| {
        let recordings = recordings::read(folder, Split::Train)?;
        ensure!(!recordings.is_empty(), "{} has no train people", folder.display());
        Ok((recordings::set_name(folder)?, recordings))
    };
    let cohorts = fit(&mut draft, arguments.sets.iter().map(read), seen, arguments.seed)?;
    draft.complete_from(&shipped);

    draft.write(&arguments.out)?;
    Ok(writeln!(io::stdout(), "{}", budget::report(&draft.bundle()?, &cohorts)?)?)
}

/// Fills in the blank fits of a new draft, from named sets of train people.
fn fit(
    draft: &mut Draft,
    sets: impl Iterator<Item = Result<(String, Vec<Recording>)>>,
    mut seen: Seen,
    seed: u64,
) -> Result<Vec<Cohort>> {
    stillyou::local::onnx_runtime::load()?;
    let mut networks = Networks::load(&draft.encoders)?;
    let blanks = std::mem::take(&mut draft.fitted.modalities);
    // A fixed feature map was trained on nobody.
    let is_fixed = |modality| blanks.get(&modality).is_some_and(|blank| blank.whitening.is_some());

    let mut population = background::Population::default();
    let (mut sessions, mut cohorts) = (whitening::Sessions::default(), Vec::new());
    for set in sets {
        let (set, mut recordings) = set?;
        eprintln!("{set}: encoding {} sessions", recordings.len());
        let mut trained = false;
        for recording in progress::through("sessions encoded", &recordings) {
            let mut windows = networks.encode(networks.cut(recording), &recording.phone)?;
            for modality in Modality::ALL.into_iter().filter(|modality| is_fixed(*modality)) {
                sessions.add(recording, modality, &windows);
            }
            windows.retain(|(window, _)| !is_fixed(window.modality));
            trained |= !windows.is_empty();
            if let Seen::Everybody(folds) = &mut seen {
                folds.iter_mut().try_for_each(|fold| fold.add(recording, &windows))?;
            }
            population.add(recording, windows);
        }
        match &mut seen {
            Seen::AllButHeldOut if trained => recordings.retain(Recording::is_held_out),
            Seen::Everybody(folds) if trained => {
                folds.iter_mut().try_for_each(|fold| fold.take_own(&set, &mut recordings, seed))?;
            }
            _ => {}
        }
        cohorts.extend(Cohort::all(&set, trials::people(recordings), !trained, &mut networks, seed)?);
    }

    for (modality, blank) in blanks {
        let fit = match blank.whitening.clone() {
            Some(whitening) => sessions.fit(modality, whitening).map(|(background, whitening)| Fit {
                background,
                whitening: Some(whitening),
                ..blank
            }),
            None => {
                population.background(modality, blank.contexts).map(|background| Fit { background, ..blank })
            }
        };
        draft.fitted.modalities.extend(fit.map(|fit| (modality, fit)));
    }
    if let Seen::Everybody(folds) = seen {
        cohorts.extend(folds.into_iter().flat_map(|fold| fold.into_cohorts(&draft.fitted)));
    }
    for cohort in &mut cohorts {
        sessions.estrange(cohort, &draft.fitted);
    }
    ratios::fit(draft, &cohorts, seed)?;
    unlisted::fit(draft, &cohorts, seed)?;
    budget::fit(draft, &cohorts)?;
    Ok(cohorts)
}

/// Puts the encoders that `folder` has a file for in the place of those in `encoders`.
fn replaced(mut encoders: BTreeMap<Modality, Encoder>, folder: &Path) -> Result<BTreeMap<Modality, Encoder>> {
    let files = Modality::ALL.map(|modality| (modality, folder.join(Encoder::file_name(modality))));
    ensure!(
        files.iter().any(|(_, path)| path.exists()),
        "{} has no encoder, such as swipe.onnx",
        folder.display()
    );
    let listing = folder.join(INPUTS);
    let listed = if listing.exists() { fs::read(&listing)? } else { b"{}".into() };
    let inputs: BTreeMap<Modality, Input> =
        serde_json::from_slice(&listed).with_context(|| format!("cannot read {}", listing.display()))?;
    for (modality, path) in files.into_iter().filter(|(_, path)| path.exists()) {
        let onnx = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let input = inputs.get(&modality).copied().unwrap_or_default();
        encoders.insert(modality, Encoder::taking(input, modality, onnx)?);
    }
    Ok(encoders)
}
