//! `bench`: times a real `stillyou serve`, with TLS, signatures and durable commits.
//!
//! Load arrives on a fixed schedule, and latency counts from when a request was due, so stalls count.

mod checks;
mod console;
mod fleet;
mod floor;
pub mod ghz;
mod history;
mod issuer;
mod meter;
mod mlserver;
mod opa;
mod pace;
mod phone;
mod process;
mod profiles;
mod report;
mod rig;
mod soak;
mod steps;

use std::{num::NonZeroU32, path::PathBuf, time::Duration};

use anyhow::Result;

use self::steps::Bench;

/// The ids of each user's two sessions.
const ENROLMENT: &str = "enrolment";
const MEASURED: &str = "measured";

/// Times telemetry and each door of a real server, beside its peers. Build with --release first.
#[derive(clap::Args)]
pub struct Arguments {
    /// How many simulated phones are connected. Capacity is found only if it is below this.
    #[arg(long, default_value = "10000")]
    phones: NonZeroU32,
    /// How many checks arrive each second while their cost is measured.
    #[arg(long, default_value = "8000")]
    checks_per_second: NonZeroU32,
    /// How many sessions to store before checks are timed again.
    #[arg(long, default_value = "1000000")]
    stored: u32,
    /// How long a measurement lasts. That of the reference batch lasts six times as long.
    #[arg(long, default_value = "10")]
    seconds: NonZeroU32,
    /// OPA, the peer for checks, if it is not on PATH.
    #[arg(long, value_name = "PROGRAM")]
    opa: Option<PathBuf>,
    /// MLServer, the peer for batches, if it is not on PATH. Its Python needs onnxruntime.
    #[arg(long, value_name = "PROGRAM")]
    mlserver: Option<PathBuf>,
    /// Also time Push, each modality, profile rebuilds, erasure and the console.
    #[arg(long)]
    all: bool,
    /// Time nothing, but run two-minute sessions for this long, such as 1h, and print what grows.
    #[arg(long, value_name = "DURATION", value_parser = humantime::parse_duration, conflicts_with_all = ["all", "json"])]
    soak: Option<Duration>,
    /// Print the figures as JSON.
    #[arg(long)]
    json: bool,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut runtime = tokio::runtime::Builder::new_multi_thread();
    runtime.worker_threads(stillyou::threads::for_doors()).enable_all().build()?.block_on(async {
        if let Some(length) = arguments.soak {
            return soak::run(arguments.phones.get() as usize, length).await;
        }
        let mut bench = Bench::start(arguments).await?;
        let rate = bench.enrol().await?;
        bench.telemetry(rate).await?;
        bench.checks(rate).await?;
        if arguments.all {
            bench.other_work(rate).await?;
        }
        bench.report.print(arguments.json)
    })
}
