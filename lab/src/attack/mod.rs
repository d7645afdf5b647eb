//! `attack`: measures offline how often a bundle accepts forged behaviour.

mod arsenal;
pub mod forgery;
mod report;
mod siege;
#[cfg(test)]
mod tests;

use std::{
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Result, ensure};
use serde::Serialize;

use self::{report::Row, siege::Siege};
use crate::{
    python::Python,
    recordings::{self, Split},
    rehearsal::{self, Networks},
};

/// Measures how often a bundle accepts other people, random vectors, the average person and GAN samples.
///
/// Everything runs on recordings, with the engine alone. No server is involved.
#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of recordings. Their dev people are the victims.
    #[arg(required = true, value_name = "SET_FOLDER")]
    sets: Vec<PathBuf>,
    /// A bundle's folder, to measure in place of the built-in one.
    #[arg(long, value_name = "BUNDLE")]
    bundle: Option<PathBuf>,
    /// Whose recordings to use.
    #[arg(long, value_enum, default_value_t = Split::Dev)]
    split: Split,
    /// Print the figures as one JSON object, as shares from 0 to 1.
    #[arg(long)]
    json: bool,
    /// Fail if an attack that uses none of the victim's data does better than real impostors.
    #[arg(long)]
    strict: bool,
    /// Move each copy of the average this many percent of the way towards a real window.
    #[arg(long, default_value_t = 0, value_name = "PERCENT", value_parser = clap::value_parser!(u8).range(..=100))]
    vary: u8,
    /// Leave out the GAN, which is all that needs Python.
    #[arg(long)]
    no_gan: bool,
    /// A Python that has lab/python/requirements.txt installed.
    #[arg(long, env = "PYTHON", default_value = "python3", value_name = "PROGRAM")]
    python: PathBuf,
    /// Decides the trials and the forgeries.
    #[arg(long, default_value_t = 0)]
    seed: u64,
}

/// Its serde form is the output of `--json`.
#[derive(Serialize)]
struct Findings {
    /// The bundle's revision.
    bundle: String,
    rows: Vec<Row>,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let findings = attack(arguments)?;
    let text = if arguments.json { serde_json::to_string(&findings)? } else { report::table(&findings.rows) };
    writeln!(io::stdout(), "{text}")?;
    let breaches: Vec<_> = findings.rows.iter().flat_map(Row::breaches).collect();
    breaches.iter().for_each(|breach| eprintln!("warning: {breach}"));
    ensure!(
        breaches.is_empty() || !arguments.strict,
        "attacks that use none of the victim's data are accepted more often than real impostors"
    );
    Ok(())
}

fn attack(arguments: &Arguments) -> Result<Findings> {
    let Arguments { split, seed, .. } = *arguments;
    let bundle =
        &arguments.bundle.as_deref().map_or_else(stillyou::bundle::shipped, stillyou::bundle::from_folder)?;
    let python = (!arguments.no_gan).then_some(Python { program: &arguments.python, quick: false, seed });
    if let Some(python) = &python {
        python.require(&["torch"]).map_err(|error| anyhow::anyhow!("{error:#}; or pass --no-gan"))?;
    }
    let vary = f32::from(arguments.vary) / 100.0;
    stillyou::local::onnx_runtime::load()?;
    let mut siege =
        Siege { bundle, networks: Networks::load(&rehearsal::encoders(bundle))?, python, vary, seed };

    let mut rows = Vec::new();
    for folder in &arguments.sets {
        let (set, recordings) = (recordings::set_name(folder)?, recordings::read(folder, split)?);
        eprintln!("{set}: attacking {} sessions", recordings.len());
        let own = siege.measure(&set, &recordings)?;
        ensure!(
            !own.is_empty(),
            "{}: nothing to attack; that takes two people of this --split on one phone model, each with two \
             sessions of behaviour that the bundle gives weight to",
            folder.display()
        );
        rows.extend(own);
    }
    Ok(Findings { bundle: bundle.revision().to_owned(), rows })
}
