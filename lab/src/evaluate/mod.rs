//! `evaluate`: measures a bundle on recordings, with the engine alone and no server.

pub mod protocol;
pub mod rates;
mod report;
pub mod scores;
mod sessions;
mod tables;
pub mod task;
#[cfg(test)]
mod tests;
mod thresholds;

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use anyhow::{Context, Result, ensure};
use serde::Serialize;

use self::{
    rates::Rate,
    sessions::{Sessions, ShortSessions},
    thresholds::Thresholds,
};
use crate::{
    recordings,
    rehearsal::{self, Member, Networks},
    trials::{self, Setup},
};

/// Measures error rates, false challenges and catches on people whom nothing was fitted on.
#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of recordings.
    #[arg(required = true, value_name = "SET_FOLDER")]
    sets: Vec<PathBuf>,
    #[command(flatten)]
    setup: Setup,
    /// Measure Return and Takeover only, and play no sessions. This is quicker.
    #[arg(long)]
    rates_only: bool,
    /// Print the figures as one JSON object.
    #[arg(long)]
    json: bool,
    /// Also write the figures and their charts to this file, as one HTML page.
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
}

/// Its serde form is the output of `--json`.
#[derive(Default, Serialize)]
struct Evaluation {
    /// The bundle's revision.
    bundle: String,
    rates: Vec<Rate>,
    sessions: Vec<Sessions>,
    short_sessions: Vec<ShortSessions>,
    /// Only measured for a report.
    #[serde(skip)]
    thresholds: Vec<Thresholds>,
    #[serde(skip)]
    seed: u64,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let evaluation = evaluate(arguments)?;
    let text = if arguments.json { serde_json::to_string(&evaluation)? } else { evaluation.text() };
    writeln!(io::stdout(), "{text}")?;
    if let Some(path) = &arguments.report {
        let written = fs::write(path, report::page(&evaluation)?);
        written.with_context(|| format!("cannot write the report to {}", path.display()))?;
    }
    Ok(())
}

fn evaluate(arguments: &Arguments) -> Result<Evaluation> {
    let Setup { split, splices, seed, .. } = arguments.setup;
    let bundle = &arguments.setup.bundle()?;
    stillyou::local::onnx_runtime::load()?;
    let networks = &mut Networks::load(&rehearsal::encoders(bundle))?;

    let mut evaluation = Evaluation { bundle: bundle.revision().to_owned(), seed, ..Evaluation::default() };
    for folder in &arguments.sets {
        let set = &recordings::set_name(folder)?;
        let recordings = recordings::read(folder, split)?;
        eprintln!("{set}: evaluating {} sessions", recordings.len());
        evaluation.rates.extend(rates::measure(set, &recordings, bundle, networks, seed)?);

        let people = trials::people(recordings);
        ensure!(
            !people.is_empty(),
            "{}: nobody of this --split has events both in session 1 and in a later session",
            folder.display()
        );
        if !arguments.rates_only {
            let members = Member::all(&people, &trials::draw(&people, splices.into(), seed), networks)?;
            evaluation.sessions.push(Sessions::measure(set, &members, bundle)?);
            if arguments.report.is_some() {
                evaluation.thresholds.push(Thresholds::measure(set, &members, bundle)?);
            }
            evaluation.short_sessions.extend(ShortSessions::measure(set, &people, bundle, networks, seed)?);
        }
    }
    Ok(evaluation)
}
