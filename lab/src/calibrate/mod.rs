//! `calibrate`: fits everything in a bundle but its encoders, on train people.

mod background;
mod budget;
mod cohort;
pub mod face;
mod fusion;
mod logistic;
mod ratios;
#[cfg(test)]
mod tests;
mod unlisted;
mod whitening;

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillyou_engine::{
    bundle::{Background, Bundle, Encoder, Fit, Fitted, Thresholds, TrustRule, Whitening},
    modality::Modality,
    scoring::UserModel,
};

use self::cohort::Cohort;
use crate::{
    recordings::{self, Split},
    rehearsal::{self, Networks},
    trials,
};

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
    #[arg(long, default_value_t = 1.25, value_name = "BUDGET")]
    false_challenges_per_hour: f64,
    /// The encoders were trained on none of these people, so calibrate on all of them. Without this,
    /// only the quarter that training leaves out is used.
    #[arg(long)]
    unseen: bool,
    /// Decides which impostors are tried, and where.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let budget = arguments.false_challenges_per_hour;
    ensure!(budget.is_finite() && budget > 0.0, "--false-challenges-per-hour must be a number above zero");
    let encoders = encoders(arguments.encoders.as_deref())?;
    stillyou::local::onnx_runtime::load()?;
    let mut networks = Networks::load(&encoders)?;

    let mut population = background::Population::default();
    let (mut sessions, mut cohorts) = (whitening::Sessions::default(), Vec::new());
    for folder in &arguments.sets {
        let mut recordings = recordings::read(folder, Split::Train)?;
        ensure!(!recordings.is_empty(), "{} has no train people", folder.display());
        eprintln!("{}: encoding {} sessions", folder.display(), recordings.len());
        let mut trained = false;
        for recording in &recordings {
            let mut windows = networks.encode(networks.cut(recording), &recording.phone)?;
            for modality in Modality::ALL.into_iter().filter(|modality| is_fixed(*modality)) {
                sessions.add(recording, modality, &windows);
            }
            windows.retain(|(window, _)| !is_fixed(window.modality));
            trained |= !windows.is_empty();
            population.add(recording, windows);
        }
        // The scores of people whom an encoder was trained on are too good to calibrate with.
        recordings.retain(|recording| recording.held_out || arguments.unseen || !trained);
        let set = recordings::set_name(folder)?;
        cohorts.extend(Cohort::all(
            &set,
            trials::people(recordings),
            !trained,
            &mut networks,
            arguments.seed,
        )?);
    }

    let thresholds = Thresholds { low: 0.25, standard: 0.5, high: 0.5 };
    let fitted = Fitted {
        false_challenges_per_hour: budget,
        thresholds,
        modalities: BTreeMap::new(),
        trust_rule: TrustRule::Sum,
    };
    let mut draft = Draft { encoders, fitted };
    for modality in Modality::ALL {
        let blank = blank_fit(modality);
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
    for cohort in &mut cohorts {
        sessions.estrange(cohort, &draft.fitted);
    }
    ratios::fit(&mut draft, &cohorts, arguments.seed)?;
    unlisted::fit(&mut draft, &cohorts, arguments.seed)?;
    budget::fit(&mut draft, &cohorts)?;
    draft.complete_from(&stillyou::bundle::shipped()?);

    draft.write(&arguments.out).with_context(|| format!("cannot write to {}", arguments.out.display()))?;
    Ok(writeln!(io::stdout(), "{}", budget::report(&draft.bundle()?, &cohorts)?)?)
}

/// The settings that belong to an encoder's design, chosen by cross-validation over train people.
fn blank_fit(modality: Modality) -> Fit {
    let (contexts, run, sharpness, coherence) = match modality {
        Modality::Swipe => (4, 16, 20.0, Some(0.3)),
        // A guess: no recordings of pick-ups were at hand. Faces are calibrated apart.
        Modality::Pickup | Modality::Face => (0, 2, 6.0, None),
        Modality::Burst => (0, 2, 6.0, None),
        Modality::Gait => (0, 4, 6.0, None),
        Modality::Tap | Modality::Hold | Modality::Typing => (0, 6, 6.0, None),
    };
    // How many of the outputs of a fixed feature map owe nothing to pressure or size.
    let portable = match modality {
        Modality::Typing => Some(9),
        Modality::Tap => Some(15),
        Modality::Hold => Some(52),
        _ => None,
    };
    Fit {
        contexts,
        run,
        sharpness,
        by_distance: portable.is_some(),
        coherence,
        weight: 0.0,
        calibration: BTreeMap::new(),
        unlisted_calibration: BTreeMap::new(),
        background: Background::default(),
        whitening: portable.map(|portable| Whitening { portable, axes: Vec::new() }),
        user_model: UserModel::Styles,
    }
}

/// Whether the modality's encoder is a fixed feature map, which was trained on nobody.
fn is_fixed(modality: Modality) -> bool {
    blank_fit(modality).whitening.is_some()
}

/// The built-in encoders, save those that `folder` has a file for.
fn encoders(folder: Option<&Path>) -> Result<BTreeMap<Modality, Encoder>> {
    let mut encoders = rehearsal::encoders(&stillyou::bundle::shipped()?);
    let Some(folder) = folder else { return Ok(encoders) };
    let files = Modality::ALL.map(|modality| (modality, folder.join(Encoder::file_name(modality))));
    ensure!(
        files.iter().any(|(_, path)| path.exists()),
        "{} has no encoder, such as swipe.onnx",
        folder.display()
    );
    for (modality, path) in files.into_iter().filter(|(_, path)| path.exists()) {
        let onnx = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        encoders.insert(modality, Encoder::new(modality, onnx));
    }
    Ok(encoders)
}

/// A bundle in the making.
struct Draft {
    encoders: BTreeMap<Modality, Encoder>,
    fitted: Fitted,
}

impl Draft {
    /// The bundle as a server would load it now.
    fn bundle(&self) -> Result<Bundle> {
        let files = Bundle::pack(&self.encoders, &self.fitted)?;
        Ok(Bundle::load(|name| files.get(name).cloned().ok_or(io::ErrorKind::NotFound.into()))?)
    }

    /// Keeps the fit of `base` for each modality that the sets had too little of, if its encoder is the same.
    fn complete_from(&mut self, base: &Bundle) {
        for (&modality, encoder) in &self.encoders {
            let Entry::Vacant(vacant) = self.fitted.modalities.entry(modality) else { continue };
            let same = base.encoder(modality).is_some_and(|own| own.onnx == encoder.onnx);
            let kept = base.fit(modality).filter(|_| same).map(|fit| vacant.insert(fit.clone()));
            let outcome = if kept.is_some() { "it keeps the built-in fit" } else { "it has no weight" };
            eprintln!("{}: too few windows to calibrate, so {outcome}", modality.name());
        }
    }

    fn write(&self, folder: &Path) -> Result<()> {
        fs::create_dir_all(folder)?;
        let files = Bundle::pack(&self.encoders, &self.fitted)?;
        Ok(files.into_iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))?)
    }
}
