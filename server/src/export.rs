//! Writes the stored samples as a set of recordings, under pseudonyms, one session at a time.

use std::{collections::HashSet, path::Path};

use anyhow::{Context, Result, ensure};
use stillyou_engine::{ids::UserId, time::Time, window::Window};
use stillyou_proto::rows;

use crate::{
    config::Config,
    crypto::keyring::Keyring,
    progress,
    recording_set::{Row, SetWriter},
    session::sample,
    store::Store,
};

const USERS_AT_ONCE: u32 = 256;

const SECOND_US: i64 = 1_000_000;

/// Room before a session's first window, for the motion that leads up to it.
const LEAD_US: i64 = 5 * SECOND_US;

/// A phone's clock that has moved this far against the server's has been restarted.
const RESTART_US: u64 = 30_000_000;

/// What an export holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Exported {
    /// People in the train split.
    pub train: usize,
    /// People in the dev split.
    pub dev: usize,
    /// Windows.
    pub samples: usize,
}

/// Writes every sample that is usable at `now` to `out`. About `dev_percent` of people are dev people.
pub async fn export(config: &Config, out: &Path, dev_percent: u8, now: Time) -> Result<Exported> {
    let keyring = Keyring::new(&config.encryption)?;
    let store = Store::connect(&config.database).await?;
    let set = SetWriter::create(out)?;
    let mut export = Export { store, keyring, set, dev_percent, now, exported: Exported::default() };
    let (mut after, progress) = (String::new(), progress::counting("users exported", None));
    loop {
        let users = export.store.users(&after, USERS_AT_ONCE).await?;
        let Some(last) = users.last() else { break };
        after.clone_from(&last.id);
        for user in users {
            let id = UserId::new(user.id)?;
            export.person(&id).await.with_context(|| format!("cannot export user {}", id.as_str()))?;
            progress.inc(1);
        }
    }
    ensure!(export.exported.samples > 0, "there are no samples to export; they come from trusted sessions");
    export.set.finish()?;
    Ok(export.exported)
}

struct Export {
    store: Store,
    keyring: Keyring,
    set: SetWriter,
    dev_percent: u8,
    now: Time,
    exported: Exported,
}

impl Export {
    async fn person(&mut self, user: &UserId) -> Result<()> {
        // A user who was erased a moment ago has no key.
        let Some(wrapped) = self.store.user_key(user).await? else { return Ok(()) };
        let key = self.keyring.open(user, wrapped)?;
        let name = format!("user-{:016x}", key.pseudonym);
        // The split follows the pseudonym, so that nobody changes sides between exports.
        let train = key.pseudonym % 100 >= self.dev_percent.into();
        let mut number = 0;
        for source in self.store.sample_sources(user).await? {
            let (mut windows, mut phone) = (Vec::new(), None);
            for (captured_at, sealed) in self.store.windows_of(user, &source, self.now).await? {
                let (window, described) = sample::open(sealed, &source.0, &key)?;
                windows.push((captured_at, window));
                phone = Some(described);
            }
            let Some(phone) = phone else { continue };
            number += 1;
            self.set.write(&name, number, &Row::session(train, &phone))?;
            write_session(&windows, |row| self.set.write(&name, number, row))?;
            self.exported.samples += windows.len();
        }
        *(if train { &mut self.exported.train } else { &mut self.exported.dev }) += usize::from(number > 0);
        Ok(())
    }
}

/// Times keep the phone's spacing, but tell neither its uptime nor the date. Windows of several
/// modalities may hold the same event, which is written once.
fn write_session(windows: &[(Time, Window)], mut write: impl FnMut(&Row) -> Result<()>) -> Result<()> {
    let began = windows.iter().map(|(ended, window)| ended.0 - (window.end_us - window.start_us)).min();
    let zero = began.unwrap_or_default() - LEAD_US;
    let mut origin = None;
    let mut written = HashSet::new();
    for (ended, window) in windows {
        // In whole seconds, so that readings stay in the slots that the engine thins them by.
        let own_us = (window.end_us - (ended.0 - zero)).div_euclid(SECOND_US) * SECOND_US;
        origin.take_if(|origin_us| own_us.abs_diff(*origin_us) > RESTART_US);
        let (events, origin_us) = (&window.events, *origin.get_or_insert(own_us));
        let events = rows::touches(events).chain(rows::keys(events)).chain(rows::readings(events));
        let rows: Vec<_> = events.flatten().map(|event| Row::event(event, origin_us)).collect();
        rows.iter().filter(|row| !written.contains(*row)).try_for_each(&mut write)?;
        written.extend(rows);
    }
    Ok(())
}
