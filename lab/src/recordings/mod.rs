//! Reads a set of recordings: a folder with `sessions`, `touch`, `keys` and `motion` tables.

pub mod activities;
pub mod cell;
pub mod csv;
#[cfg(test)]
mod export_tests;
mod parquet;
pub mod table;
#[cfg(test)]
mod tests;
pub mod timeline;

use std::{collections::BTreeMap, path::Path};

use anyhow::{Context, Result, bail, ensure};
use stillyou_engine::{
    events::check_phone,
    window::{Window, Windower},
};
use stillyou_proto::v1::{KeyKind, Phone, Sensor, TouchAction};

use self::{
    cell::Cell,
    table::{
        Column::{Optional, Required},
        Table,
    },
    timeline::{Event, Key, Sensed, Touch},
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

struct Person {
    split: Split,
    sessions: BTreeMap<u32, Recording>,
}

struct People(BTreeMap<String, Person>);

const SPLITS: &[(&str, Split)] = &[("train", Split::Train), ("dev", Split::Dev)];

pub const ACTIONS: &[(&str, TouchAction)] = &[
    ("down", TouchAction::Down),
    ("move", TouchAction::Move),
    ("up", TouchAction::Up),
    ("cancel", TouchAction::Cancel),
];

pub const KINDS: &[(&str, KeyKind)] =
    &[("character", KeyKind::Character), ("backspace", KeyKind::Backspace), ("other", KeyKind::Other)];

pub const SENSORS: &[(&str, Sensor)] = &[
    ("accelerometer", Sensor::Accelerometer),
    ("gyroscope", Sensor::Gyroscope),
    ("gravity", Sensor::Gravity),
    ("magnetometer", Sensor::Magnetometer),
];

impl People {
    fn list(table: &Table) -> Result<Self> {
        let mut people = BTreeMap::new();
        let [a, b, c, d] = ["user", "session", "split", "device"].map(Required);
        let [e, f, g] = ["width_px", "height_px", "dpi"].map(Optional);
        table.read([a, b, c, d, e, f, g], |[user, session, split, device, width, height, dpi]| {
            let (user, session, split) = (user.text()?.into_owned(), session.whole()?, split.one_of(SPLITS)?);
            ensure!(session > 0, "session is 0; number each person's sessions from 1");
            let phone = Phone {
                model: device.text()?.split_whitespace().collect::<Vec<_>>().join(" "),
                width_px: width.optional(Cell::whole)?.unwrap_or_default(),
                height_px: height.optional(Cell::whole)?.unwrap_or_default(),
                dpi: dpi.optional(Cell::number)?.unwrap_or_default(),
            };
            check_phone(&phone)?;
            let person = people.entry(user.clone()).or_insert(Person { split, sessions: BTreeMap::new() });
            ensure!(person.split == split, "user {user} is in both train and dev; keep each person in one");
            let recording = Recording { user, session, fold: 0, phone, events: Vec::new() };
            match person.sessions.insert(session, recording) {
                Some(twin) => bail!("session {session} of user {} is listed twice", twin.user),
                None => Ok(()),
            }
        })?;
        Ok(Self(people))
    }

    fn add_touches(&mut self, table: &Table, split: Split) -> Result<()> {
        let [a, b, c, d, e, f, g] =
            ["user", "session", "t_us", "pointer", "action", "x_px", "y_px"].map(Required);
        let columns = [a, b, c, d, e, f, g, Optional("pressure"), Optional("size")];
        table.read(columns, |[user, session, time, pointer, action, x, y, pressure, size]| {
            let Some(events) = self.events(user, session, split)? else { return Ok(()) };
            let keypad = x.optional(Cell::text)?.is_none() && y.optional(Cell::text)?.is_none();
            let touch = Touch {
                pointer: pointer.whole()?,
                action: action.one_of(ACTIONS)?,
                position_px: if keypad { None } else { Some([x.number()?, y.number()?]) },
                pressure: pressure.optional(Cell::number)?,
                size: size.optional(Cell::number)?,
            };
            events.push(Event { time_us: time.time_us()?, sensed: Sensed::Touch(touch) });
            Ok(())
        })
    }

    fn add_keys(&mut self, table: &Table, split: Split) -> Result<()> {
        let [a, b, c] = ["user", "session", "down_us"].map(Required);
        let [d, e, f, g] = ["up_us", "kind", "pressure", "size"].map(Optional);
        table.read([a, b, c, d, e, f, g], |[user, session, down, up, kind, pressure, size]| {
            let Some(events) = self.events(user, session, split)? else { return Ok(()) };
            let time_us = down.time_us()?;
            let dwell_us = up.optional(Cell::time_us)?.map(|up_us| u32::try_from(up_us - time_us));
            let key = Key {
                dwell_us: dwell_us
                    .transpose()
                    .ok()
                    .context("up_us must be from down_us to an hour after it")?,
                kind: kind.optional(|kind| kind.one_of(KINDS))?,
                pressure: pressure.optional(Cell::number)?,
                size: size.optional(Cell::number)?,
            };
            events.push(Event { time_us, sensed: Sensed::Key(key) });
            Ok(())
        })
    }

    fn add_motion(&mut self, table: &Table, split: Split) -> Result<()> {
        let columns = ["user", "session", "sensor", "t_us", "x", "y", "z"].map(Required);
        table.read(columns, |[user, session, sensor, time, x, y, z]| {
            let Some(events) = self.events(user, session, split)? else { return Ok(()) };
            let sensed = Sensed::Motion(sensor.one_of(SENSORS)?, [x.number()?, y.number()?, z.number()?]);
            events.push(Event { time_us: time.time_us()?, sensed });
            Ok(())
        })
    }

    /// Where a row's event belongs, or nothing if its person is of the other split.
    fn events(&mut self, user: Cell, session: Cell, split: Split) -> Result<Option<&mut Vec<Event>>> {
        let (user, session) = (user.text()?, session.whole()?);
        let unlisted =
            || format!("session {session} of user {user} is not in the sessions table; add it there");
        let person = self.0.get_mut(&*user).with_context(unlisted)?;
        let recording = person.sessions.get_mut(&session).with_context(unlisted)?;
        Ok((person.split == split).then_some(&mut recording.events))
    }
}
