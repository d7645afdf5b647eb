//! `reproduce`: runs a published method under its paper's protocol and under ours.

mod python;
mod row;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

pub use self::python::Python;
use self::row::Row;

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
    seed: u64,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Method {}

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
    let scratch = tempfile::tempdir()?;
    let job = &Job {
        corpus: &arguments.corpus,
        python: Python { program: &arguments.python, quick: arguments.quick, seed: arguments.seed },
        scratch: scratch.path(),
        bundle: arguments.out.clone().unwrap_or_else(|| scratch.path().join("bundle")),
        quick: arguments.quick,
        seed: arguments.seed,
    };
    let rows = reproduce(arguments.method, job)?;
    let text = if arguments.json { row::json(&rows)? } else { row::table(&rows) };
    Ok(writeln!(io::stdout(), "{text}")?)
}

fn reproduce(method: Method, job: &Job) -> Result<Vec<Row>> {
    match method {}
}
