//! `reproduce`: runs a published method under its paper's protocol and under ours.

mod classic;
mod corpus;
mod neural;
mod row;

use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use self::row::Row;
use crate::python::Python;

/// Trains a published method on the corpus, and prints its figures beside the paper's.
#[derive(clap::Args)]
pub struct Arguments {
    /// The method.
    #[arg(value_name = "NAME")]
    method: Method,
    /// Print the figures as one JSON object, as shares from 0 to 1.
    #[arg(long)]
    json: bool,
    /// Also write the method's bundle to this folder, for the server to load.
    #[arg(long, value_name = "BUNDLE")]
    out: Option<PathBuf>,
    /// How the bundle of `ensemble-voting` counts its votes.
    #[arg(long, value_enum, default_value = "weighted")]
    voting: neural::ensemble_voting::Rule,
    /// The folder that holds the sets of recordings.
    #[arg(long, default_value = "../shared/corpus", value_name = "FOLDER")]
    corpus: PathBuf,
    /// A Python that has lab/python/requirements.txt installed.
    #[arg(long, env = "PYTHON", default_value = "python3", value_name = "PROGRAM")]
    python: PathBuf,
    /// Take every step at a tiny size. This tests the method, and its figures mean nothing.
    #[arg(long)]
    quick: bool,
    /// Decides the splits, the first weights and the searches.
    #[arg(long, default_value_t = 0)]
    seed: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {
    /// A CNN for motion, a GRU for taps and an LSTM for swipes, which vote.
    EnsembleVoting,
    /// A CNN-LSTM for swipes, tuned by swarm searches.
    CnnLstmSwarm,
    /// A causal residual network for gait.
    DeepResnext,
    /// Simple logistic regression on five seconds of typing, with a circular queue.
    TypingLogistic,
    /// The local outlier factor of the pick-up and the face, under four attacks.
    PickupFace,
}

/// What every method works with.
struct Job<'a> {
    corpus: &'a Path,
    python: Python<'a>,
    /// An empty folder, which goes when the run ends.
    scratch: &'a Path,
    /// Where the method writes its bundle: `--out`, or else a folder in `scratch`.
    bundle: PathBuf,
    quick: bool,
    seed: u64,
}

impl Job<'_> {
    /// A file or folder of the corpus, such as `hapt`.
    fn data(&self, name: &str) -> Result<PathBuf> {
        let path = self.corpus.join(name);
        ensure!(
            path.exists(),
            "this method needs {}; name the corpus's folder with --corpus",
            path.display()
        );
        Ok(path)
    }
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    // Now, so that a folder that cannot be made does not waste the training.
    if let Some(out) = &arguments.out {
        fs::create_dir_all(out).with_context(|| format!("cannot write to {}", out.display()))?;
    }
    let (scratch, seed) = (tempfile::tempdir()?, arguments.seed.into());
    let job = &Job {
        corpus: &arguments.corpus,
        python: Python { program: &arguments.python, quick: arguments.quick, seed },
        scratch: scratch.path(),
        bundle: arguments.out.clone().unwrap_or_else(|| scratch.path().join("bundle")),
        quick: arguments.quick,
        seed,
    };
    let rows = reproduce(arguments, job)?;
    let text = if arguments.json { row::json(&rows)? } else { row::table(&rows) };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn reproduce(arguments: &Arguments, job: &Job) -> Result<Vec<Row>> {
    match arguments.method {
        Method::EnsembleVoting => neural::ensemble_voting::run(job, arguments.voting),
        Method::CnnLstmSwarm => neural::cnn_lstm_swarm::run(job),
        Method::DeepResnext => neural::deep_resnext::run(job),
        Method::TypingLogistic => classic::typing_logistic::run(job),
        Method::PickupFace => classic::pickup_face::run(job),
    }
}
