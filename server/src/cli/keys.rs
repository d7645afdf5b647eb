//! `stillyou keys`.

use std::{path::PathBuf, time::Duration};

use anyhow::{Result, ensure};
use stillyou_engine::invalid::check_text;

use super::{output, private_file::PrivateFile};
use crate::{
    api_key::{self, Role},
    authority::Authority,
    crypto, wording,
};

#[derive(clap::Subcommand)]
pub(super) enum Keys {
    /// Make an API key and print it, this once; only its hash is stored
    Create {
        /// What to call it, such as the service that will hold it
        name: String,
        /// Which service it may call
        #[arg(long)]
        role: Role,
        /// Write it to this file instead. If the file is there already, do nothing
        #[arg(long, value_name = "FILE")]
        out: Option<PathBuf>,
    },
    /// List the keys' names and roles
    List,
    /// Make and print a new key under the same name; the old one works beside it for a while
    Rotate {
        /// The key's name
        name: String,
        /// How long the old key goes on working
        #[arg(long, default_value = "24h", value_parser = humantime::parse_duration)]
        overlap: Duration,
    },
    /// Delete a key; every replica refuses it within two seconds
    Revoke {
        /// The key's name
        name: String,
        /// Only the key that its last rotation replaced
        #[arg(long)]
        previous: bool,
    },
}

impl Keys {
    pub(super) async fn run(self, authority: &Authority) -> Result<()> {
        let (store, now) = (&authority.store, authority.clock.now());
        match self {
            Self::Create { out: Some(file), .. } if file.is_file() => {
                output::line(format!("{} is there already, so no key was made.", file.display()))
            }
            Self::Create { name, role, out } => {
                check_text("name", &name)?;
                let key = api_key::spell(&crypto::secret());
                let file =
                    out.as_deref().map(|file| PrivateFile::prepare(file, [Ok(key.clone())])).transpose()?;
                let added = store.add_api_key(&name, role, &key, now).await?;
                ensure!(added, "there is a key named {name:?} already; revoke it, or choose another name");
                file.map_or_else(|| output::line(key), PrivateFile::put_in_place)
            }
            Self::List => {
                let rows = store.api_keys().await?.into_iter().map(|(name, role, at, overlap)| {
                    let overlap = overlap.filter(|until| *until > now).map(wording::time);
                    [name, role.to_string(), wording::time(at), overlap.unwrap_or_default()]
                });
                let header = ["NAME", "ROLE", "CREATED", "PREVIOUS WORKS UNTIL"];
                output::table(header, rows, "No keys. `stillyou keys create` makes one.")
            }
            Self::Rotate { name, overlap } => {
                ensure!(
                    store.api_keys().await?.iter().any(|(known, ..)| *known == name),
                    "there is no key named {name:?}"
                );
                let key = api_key::spell(&crypto::secret());
                ensure!(
                    store.rotate_api_key(&name, &key, now, now + overlap).await?,
                    "the key before {name:?} still works; wait, or end that with `keys revoke NAME --previous`"
                );
                output::line(key)
            }
            Self::Revoke { name, previous: true } => {
                ensure!(
                    store.delete_previous_api_key(&name, now).await?,
                    "no key before {name:?} still works"
                );
                output::line("Revoked.")
            }
            Self::Revoke { name, previous: false } => {
                ensure!(store.delete_api_key(&name, now).await?, "there is no key named {name:?}");
                output::line("Revoked.")
            }
        }
    }
}
