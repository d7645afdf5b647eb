//! `stillyou policies` and `stillyou receivers`: what servers have put on record of their config.

use anyhow::{Result, ensure};

use super::output;
use crate::{authority::Authority, wording};

#[derive(clap::Subcommand)]
pub(super) enum Policies {
    /// List the policies that servers have put in force, and for how many users each level was enforced
    List,
    /// Print a policy as JSON
    Show {
        /// Its revision, as a verdict names it
        revision: String,
    },
}

#[derive(clap::Subcommand)]
pub(super) enum Receivers {
    /// List the receivers of events, and how many wait for each
    List,
    /// Drop a receiver that is no longer in the config, with the events that wait for it
    Remove {
        /// Its name
        name: String,
    },
}

impl Policies {
    pub(super) async fn run(self, authority: &Authority) -> Result<()> {
        let mut policies = authority.store.policies(u32::MAX).await?;
        if let Self::Show { revision } = self {
            policies.retain(|recorded| recorded.revision == revision);
            let recorded =
                policies.first().ok_or_else(|| anyhow::anyhow!("no policy has revision {revision:?}"))?;
            return output::line(serde_json::to_string_pretty(&recorded.policy)?);
        }
        let rows = policies.into_iter().map(|recorded| {
            let [low, standard, high] =
                recorded.policy.levels.each().map(|(.., needs)| format!("{}%", needs.enforce_percent));
            [wording::time(recorded.at), recorded.revision, low, standard, high]
        });
        output::table(
            ["SINCE", "REVISION", "LOW ENFORCED", "STANDARD", "HIGH"],
            rows,
            "No server has run yet.",
        )
    }
}

impl Receivers {
    pub(super) async fn run(self, authority: &Authority) -> Result<()> {
        if let Self::Remove { name } = self {
            ensure!(authority.store.remove_receiver(&name).await?, "there is no receiver named {name:?}");
            return output::line("Removed.");
        }
        let rows =
            authority.store.receivers().await?.into_iter().map(|(name, waiting)| [name, waiting.to_string()]);
        output::table(["RECEIVER", "WAITING"], rows, "No receivers.")
    }
}
