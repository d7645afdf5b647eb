//! `replay`: plays a set through a private server, as phones, by the Sessions protocol.

mod backend;
mod performance;
mod report;
mod stage;
#[cfg(test)]
pub(crate) mod tests;

use std::{
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Result, anyhow, ensure};
use stillyou::{
    clock::Clock,
    local::{LocalServer, Options},
};
use stillyou_engine::{bundle::Bundle, policy::Policy, screening::Signal};

use self::{backend::Backend, report::Report};
use crate::{
    recordings,
    trials::{self, Person, Setup, Trial},
};

/// Plays recordings through a private server and Postgres, and counts challenges.
///
/// Each person enrols on session 1. Their later sessions are then played whole, with impostors
/// spliced in, and with a later part of themselves spliced in as a control.
#[derive(clap::Args)]
pub struct Arguments {
    /// A folder of recordings.
    #[arg(value_name = "SET_FOLDER")]
    set: PathBuf,
    /// Print the figures as one JSON object.
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    setup: Setup,
}

/// Runs the command.
#[tokio::main]
pub async fn run(arguments: &Arguments) -> Result<()> {
    let report = replay(&arguments.set, &arguments.setup).await?;
    let text =
        if arguments.json { serde_json::to_string(&report)? } else { report.table(arguments.setup.seed) };
    Ok(writeln!(io::stdout(), "{text}")?)
}

pub(crate) async fn replay(set: &Path, setup: &Setup) -> Result<Report> {
    let bundle = setup.bundle()?;
    let people = trials::people(recordings::read(set, setup.split)?);
    ensure!(
        !people.is_empty(),
        "{}: nobody of this --split has events both in session 1 and in a later session",
        set.display()
    );
    serve(bundle, &people, &trials::draw(&people, setup.splices.into(), setup.seed)).await
}

/// Enrols the people on a private server with this bundle, and plays the trials to it.
pub(crate) async fn serve(bundle: Bundle, people: &[Person], trials: &[Trial<'_>]) -> Result<Report> {
    let mut policy = Policy::new(bundle.thresholds());
    // Every trial of a session begins with the same recording.
    policy.signals.retain(|signal| *signal != Signal::Replay);
    let (clock, bundle, policy) = (Clock::manual(), Some(bundle), Some(policy));
    let server =
        LocalServer::start(Options { clock: clock.clone(), bundle, policy, ..Options::default() }).await?;
    let backend = Backend { server: &server, clock };
    let played = async {
        let outcomes = stage::play(&backend, people, trials).await?;
        Ok(Report::new(people.len(), backend.batches().await?, outcomes))
    };
    let report = tokio::select! {
        report = played => report,
        _ = tokio::signal::ctrl_c() => Err(anyhow!("interrupted")),
    };
    let stopped = server.stop().await;
    report.and_then(|report| stopped.map(|()| report))
}
