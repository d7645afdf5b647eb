//! The command line.

mod audit;
mod dev;
mod encryption;
mod export;
mod health;
mod keys;
mod output;
mod private_file;
mod records;
mod recover;
mod serve;
mod sessions;
mod users;
mod what_if;

use std::path::PathBuf;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use stillyou_engine::bundle::Bundle;

use crate::{
    authority::Authority,
    clock::Clock,
    config::{self, Config},
    demo, store,
};

/// Keeps verifying who holds a phone, and tells policy engines to allow, challenge or deny.
#[derive(Parser)]
#[command(name = "stillyou", version)]
pub struct Cli {
    /// A TOML file of settings. Variables such as STILLYOU_DATABASE__URL override it.
    #[arg(long, global = true, env = config::FILE_VARIABLE, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Show a simulated theft being caught, on a private server and database
    Demo,
    /// Run a local server to develop against; it sets itself up and keeps its data
    Dev(dev::Dev),
    /// Run the production server; it fetches nothing, and needs its database, key and TLS settings
    Serve,
    /// Succeed only if the server on this machine is ready; for a container's health check
    Health,
    /// Create or upgrade the database's tables
    Migrate,
    #[command(flatten)]
    Audited(Audited),
}

/// The commands that work on stored data. Each goes into the audit log.
#[derive(Subcommand)]
enum Audited {
    /// Create, list, rotate and revoke API keys
    #[command(subcommand)]
    Keys(keys::Keys),
    /// List, show, export, reset and erase users
    #[command(subcommand)]
    Users(users::Users),
    /// List, explain, revoke and label sessions
    #[command(subcommand)]
    Sessions(sessions::Sessions),
    /// Write the stored samples, decrypted and under pseudonyms, as a set of recordings for the lab
    Export(export::Export),
    /// Say how many more or fewer challenges another policy would have given
    WhatIf(what_if::WhatIf),
    /// List and show the policies that have been in force
    #[command(subcommand)]
    Policies(records::Policies),
    /// List and remove the receivers of Shared Signals events
    #[command(subcommand)]
    Receivers(records::Receivers),
    /// List what operators have done, newest first
    Audit(audit::Audit),
    /// Rotate the operator's encryption key
    #[command(subcommand)]
    Encryption(encryption::Encryption),
    /// Print the receipts of erasures, which `recover` needs after a restore
    Erasures,
    /// Make a restored database safe to serve; it ends every session, and erases again what was erased
    Recover(recover::Recover),
}

impl Cli {
    /// Carries out the command.
    pub async fn run(self) -> Result<()> {
        let load = || Config::load(self.config.as_deref());
        match self.command {
            Command::Demo => demo::run().await,
            Command::Dev(dev) => dev.run(load()?).await,
            Command::Serve => serve::run(load()?).await,
            Command::Health => health::run(&load()?.0).await,
            Command::Migrate => output::line(format!(
                "The database has schema {}.",
                store::migrate(&load()?.0.database).await?
            )),
            Command::Audited(command) => command.run_audited(load()?).await,
        }
    }
}

impl Audited {
    async fn run_audited(self, (mut config, bundle): (Config, Bundle)) -> Result<()> {
        config.database.recovering = matches!(self, Self::Recover(_));
        let authority = Authority::connect(&config, &bundle, Clock::system()).await?;
        let action = audit::describe(&authority, &Cli::command(), &Cli::command().get_matches()).await?;
        authority.audited(action, self.run(&authority, &config, &bundle)).await
    }

    async fn run(self, authority: &Authority, config: &Config, bundle: &Bundle) -> Result<()> {
        match self {
            Self::Keys(command) => command.run(authority).await,
            Self::Users(command) => command.run(authority, &config.encryption).await,
            Self::Sessions(command) => command.run(authority).await,
            Self::Export(command) => command.run(config).await,
            Self::WhatIf(command) => command.run(authority, bundle).await,
            Self::Policies(command) => command.run(authority).await,
            Self::Receivers(command) => command.run(authority).await,
            Self::Audit(command) => command.run(authority).await,
            Self::Encryption(command) => command.run(authority, &config.encryption).await,
            Self::Erasures => recover::erasures(authority).await,
            Self::Recover(command) => command.run(authority, &config.retention).await,
        }
    }
}
