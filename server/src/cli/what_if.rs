//! `stillyou what-if`: replays stored evidence under the policy in force and under another.

use std::{path::PathBuf, time::Duration};

use anyhow::Result;
use stillyou_engine::{
    bundle::Bundle,
    what_if::{Replay, Totals},
};

use super::output;
use crate::{authority::Authority, config::Config, progress, store::ScoredBatch};

const BATCHES_AT_ONCE: u32 = 10_000;

#[derive(clap::Args)]
pub(super) struct WhatIf {
    /// A config file whose [policy] section is to be tried; what it leaves out takes its default
    policy_file: PathBuf,
    /// How far back to go, as far as evidence is kept
    #[arg(long, default_value = "7days", value_parser = humantime::parse_duration)]
    since: Duration,
}

impl WhatIf {
    pub(super) async fn run(self, authority: &Authority, bundle: &Bundle) -> Result<()> {
        let policies =
            [authority.rules().policy.clone(), Config::from_file_alone(&self.policy_file, bundle)?.policy];
        let mut replays = policies.map(Replay::new);
        let since = authority.clock.now() - self.since;
        let mut last: Option<ScoredBatch> = None;
        let mut replayed = None;
        let progress = progress::counting("batches read", None);
        loop {
            let page = authority.store.evidence_after(last.as_ref(), BATCHES_AT_ONCE).await?;
            for batch in page.iter().filter(|batch| batch.recorded_at >= since) {
                let session = Some((batch.user_id.clone(), batch.session_id.clone()));
                let next_session = std::mem::replace(&mut replayed, session) != replayed;
                for replay in &mut replays {
                    if next_session {
                        replay.next_session();
                    }
                    replay.batch(batch.recorded_at, batch.authenticated_at, batch.windows());
                }
            }
            progress.inc(page.len() as u64);
            last = page.into_iter().next_back();
            if last.is_none() {
                drop(progress);
                let [current, tried] = replays.map(|replay| replay.totals);
                return report(current, tried);
            }
        }
    }
}

fn report(current: Totals, tried: Totals) -> Result<()> {
    if current.sessions == 0 {
        return output::line("No evidence is stored for that time.");
    }
    let row = |what: &str, count: fn(&Totals) -> u64| {
        let difference = i128::from(count(&tried)) - i128::from(count(&current));
        [what.to_owned(), count(&current).to_string(), count(&tried).to_string(), format!("{difference:+}")]
    };
    output::line(format!(
        "Replayed {} scored batches of {} sessions, with every level enforced.\n",
        current.batches, current.sessions
    ))?;
    let rows = [
        row("Challenges for behaviour", |totals| totals.suspect),
        row("Challenges for staleness, at the standard level", |totals| totals.stale),
        row("Sessions with either", |totals| totals.sessions_challenged),
        row("Batches after which only the high level would challenge", |totals| totals.below_high),
    ];
    output::table(["", "IN FORCE", "TRIED", "CHANGE"], rows, "")?;
    let [current, tried] = [current, tried].map(|totals| totals.suspect + totals.stale);
    let direction = if tried > current { "more" } else { "fewer" };
    output::line(format!(
        "\nThis policy would have given {} {direction} challenges.",
        tried.abs_diff(current)
    ))
}
