//! The command line.

mod dev;
mod export;
mod health;
mod keys;
mod output;
mod records;
mod serve;
mod sessions;
mod users;
mod what_if;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, Subcommand};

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
    /// Create, list and revoke API keys
    #[command(subcommand)]
    Keys(keys::Keys),
    /// List, show and erase users
    #[command(subcommand)]
    Users(users::Users),
    /// List, explain, revoke and unlearn sessions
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
}

impl Cli {
    /// Carries out the command.
    pub async fn run(self) -> Result<()> {
        let load = || Config::load(self.config.as_deref());
        let authority = async || {
            let (config, bundle) = load()?;
            Authority::connect(&config, &bundle, Clock::system()).await
        };
        match self.command {
            Command::Demo => demo::run().await,
            Command::Dev(dev) => dev.run(load()?).await,
            Command::Serve => serve::run(load()?).await,
            Command::Health => health::run(&load()?.0).await,
            Command::Migrate => output::line(format!(
                "The database has schema {}.",
                store::migrate(&load()?.0.database).await?
            )),
            Command::WhatIf(command) => {
                let (config, bundle) = load()?;
                command.run(&Authority::connect(&config, &bundle, Clock::system()).await?, &bundle).await
            }
            Command::Export(command) => command.run(&load()?.0).await,
            Command::Policies(command) => command.run(&authority().await?).await,
            Command::Receivers(command) => command.run(&authority().await?).await,
            Command::Keys(command) => command.run(&authority().await?).await,
            Command::Users(command) => command.run(&authority().await?).await,
            Command::Sessions(command) => command.run(&authority().await?).await,
        }
    }
}
