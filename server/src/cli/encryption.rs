//! `stillyou encryption`: rotation of the operator's key.

use anyhow::{Result, ensure};

use super::output;
use crate::{authority::Authority, config, crypto::keyring::Keyring, progress, store::Store};

/// Few, because each user's sign-ins wait for the statement.
const USERS_AT_ONCE: u32 = 256;

#[derive(clap::Subcommand)]
pub(super) enum Encryption {
    /// Count the users whom each of the operator's keys wraps
    Status,
    /// Wrap every user's key with encryption.key_id; servers keep running, and it is safe to repeat
    Rewrap,
}

impl Encryption {
    pub(super) async fn run(self, authority: &Authority, config: &config::Encryption) -> Result<()> {
        if let Self::Rewrap = self {
            let moved = rewrap(&authority.store, &Keyring::new(config)?).await?;
            output::line(format!("Users rewrapped: {moved}.\n"))?;
        }
        let rows =
            authority.store.users_per_key().await?.into_iter().map(|(id, users)| [id, users.to_string()]);
        output::table(["KEY", "USERS"], rows, "No users.")
    }
}

async fn rewrap(store: &Store, keyring: &Keyring) -> Result<u64> {
    // A key that only this command has would lock every server out of the data.
    ensure!(
        store.wrapping_proof().await?.is_some_and(|proof| keyring.made(proof)),
        "the servers wrap with another key than this encryption.key_id; restart them with it first, \
         and give this command the same settings"
    );
    let (mut after, mut moved) = (String::new(), 0);
    let progress = progress::counting("users looked at", None);
    loop {
        let page = store.user_keys_after(&after, USERS_AT_ONCE).await?;
        let Some((last, _)) = page.last() else { return Ok(moved) };
        last.as_str().clone_into(&mut after);
        progress.inc(page.len() as u64);
        let mut keys = Vec::new();
        for (user, wrapped) in page {
            let old = wrapped.wrapped_key.clone();
            keys.extend(keyring.rewrap(&user, wrapped)?.map(|new| (user, old, new)));
        }
        moved += store.replace_user_keys(&keys).await?;
    }
}
