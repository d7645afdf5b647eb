//! `stillyou recover` and `stillyou erasures`.

use std::{
    collections::BTreeSet,
    fs::File,
    io::{BufRead, BufReader},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::output;
use crate::{
    authority::{Authority, Receipt, Recovered},
    config::Retention,
};

const RECEIPTS_AT_ONCE: u32 = 10_000;

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
pub(super) struct Recover {
    /// Text files with the receipts of erasures since the backup, such as the servers' logs
    #[arg(long, value_name = "FILE", num_args = 1..)]
    receipts: Vec<PathBuf>,
    /// Confirm that nothing has been erased since the backup
    #[arg(long)]
    no_receipts: bool,
    /// Confirm that no server or command ran after the dump, as in a planned move; sessions go on
    #[arg(long)]
    nothing_lost: bool,
}

impl Recover {
    pub(super) async fn run(self, authority: &Authority, keep: &Retention) -> Result<()> {
        if self.nothing_lost {
            authority.store.end_recovery().await?;
            return output::line("Servers may start. Sessions go on as they were.");
        }
        let mut receipts = BTreeSet::new();
        for file in &self.receipts {
            read(file, &mut receipts).with_context(|| format!("cannot use {}", file.display()))?;
        }
        ensure!(
            self.no_receipts || !receipts.is_empty(),
            "these files hold no receipt; if nothing was erased since the backup, pass --no-receipts"
        );
        let Recovered { ended, erased } = authority.recover(&receipts, keep.audit).await?;
        output::line(format!(
            "Servers may start. Receipts read: {}, applied again: {erased}, sessions ended: {ended}.",
            receipts.len()
        ))
    }
}

fn read(file: &Path, receipts: &mut BTreeSet<Receipt>) -> Result<()> {
    for (number, line) in (1u64..).zip(BufReader::new(File::open(file)?).split(b'\n')) {
        let line = line?;
        // Otherwise a compressed or UTF-16 file would pass for one without receipts.
        ensure!(!line.contains(&0), "line {number} is not plain text; unpack the file, or save it as UTF-8");
        receipts.extend(
            Receipt::find_in(&String::from_utf8_lossy(&line)).with_context(|| format!("line {number}"))?,
        );
    }
    Ok(())
}

/// Prints every receipt on record, oldest first.
pub(super) async fn erasures(authority: &Authority) -> Result<()> {
    let mut position = 0;
    loop {
        let page = authority.store.erasures_after(position, RECEIPTS_AT_ONCE).await?;
        page.iter().try_for_each(|(_, receipt)| output::line(receipt))?;
        let Some((last, _)) = page.last() else { return Ok(()) };
        position = *last;
    }
}
