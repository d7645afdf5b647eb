//! Reads a set of recordings: a folder with `sessions`, `touch`, `keys` and `motion` tables.

pub mod activities;
pub mod cell;
pub mod csv;
#[cfg(test)]
mod export_tests;
mod parquet;
mod people;
pub mod table;
#[cfg(test)]
mod tests;
pub mod timeline;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use stillyou_engine::window::{Window, Windower};
use stillyou_proto::v1::Phone;

pub use self::people::{ACTIONS, KINDS, SENSORS};
use self::{
    people::People,
    table::Table,
    timeline::{Event, Sensed},
};

/// Which people: those that models are fitted on, or those that figures are reported on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Split {
    /// The people that everything shared is fitted on.
    Train,
    /// The people that nothing was fitted on.
    Dev,
}

/// One session of one person.
#[derive(Clone, Debug, PartialEq)]
pub struct Recording {
    /// The person, unique within the set.
    pub user: String,
    /// Counts from 1, the session on which the person enrols.
    pub session: u32,
    /// The people of a split are dealt into [`FOLDS`] folds, in order of `user`, so that an encoder can
    /// be calibrated on a fold that it was not trained on.
    pub fold: usize,
    /// The hardware.
    pub phone: Phone,
    /// Touches, keys and motion together, oldest first, with their pauses as recorded.
    pub events: Vec<Event>,
}

/// How many folds there are.
pub const FOLDS: usize = 4;

impl Recording {
    /// Whether an encoder that is trained only once must leave this person for its calibration.
    pub fn is_held_out(&self) -> bool {
        self.fold == FOLDS - 1
    }

    /// The windows that the engine cuts from the whole session, oldest first.
    pub fn windows(&self) -> Vec<Window> {
        Windower::default().extend(&timeline::pack(&self.events), &self.phone)
    }

    /// Positions on no known screen are relative to a keypad, and the SDK would not have sent them.
    /// Returns whether there were any.
    fn withhold_positions(&mut self) -> bool {
        let Phone { width_px: 0, height_px: 0, dpi: 0.0, .. } = self.phone else { return false };
        let positions = self.events.iter_mut().filter_map(|event| match &mut event.sensed {
            Sensed::Touch(touch) => touch.position_px.take(),
            _ => None,
        });
        positions.count() > 0
    }
}

/// The set's name, which is its folder's.
pub fn set_name(folder: &Path) -> Result<String> {
    let folder = folder.canonicalize().with_context(|| format!("cannot open {}", folder.display()))?;
    Ok(folder.file_name().unwrap_or_default().to_string_lossy().into_owned())
}

/// Reads the recordings of one split, ordered by user and session.
pub fn read(folder: &Path, split: Split) -> Result<Vec<Recording>> {
    let place = folder.display();
    ensure!(folder.is_dir(), "{place} is not a folder; name a set's folder, which holds sessions.csv");
    let listing = Table::find(folder, "sessions")?.with_context(|| format!("{place} has no sessions.csv"))?;
    let (touch, motion) = (Table::find(folder, "touch")?, Table::find(folder, "motion")?);
    let keys = Table::find(folder, "keys")?;
    ensure!(
        touch.is_some() || keys.is_some() || motion.is_some(),
        "{place} has no touch, keys or motion table (.csv or .parquet)"
    );

    let mut people = People::list(&listing)?;
    if let Some(table) = touch {
        people.add_touches(&table, split)?;
    }
    if let Some(table) = keys {
        people.add_keys(&table, split)?;
    }
    if let Some(table) = motion {
        people.add_motion(&table, split)?;
    }
    let chosen = people.0.into_values().filter(|person| person.split == split);
    let (mut recordings, mut withheld) = (Vec::new(), 0);
    for (place, person) in chosen.enumerate() {
        for mut recording in person.sessions.into_values() {
            recording.fold = place % FOLDS;
            recording.events.sort_by_key(|event| event.time_us);
            recording.events.shrink_to_fit();
            withheld += usize::from(recording.withhold_positions());
            recordings.push(recording);
        }
    }
    if withheld > 0 {
        eprintln!(
            "{place}: {withheld} sessions give no screen size or dpi, so their touches count as a keypad's"
        );
    }
    Ok(recordings)
}
