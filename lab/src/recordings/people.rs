//! Gathers the rows of a set's four tables into each person's sessions.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use stillyou_engine::events::check_phone;
use stillyou_proto::v1::{KeyKind, Phone, Sensor, TouchAction};

use super::{
    Recording, Split,
    cell::Cell,
    table::{
        Column::{Optional, Required},
        Table,
    },
    timeline::{Event, Key, Sensed, Touch},
};

pub(super) struct Person {
    pub(super) split: Split,
    pub(super) sessions: BTreeMap<u32, Recording>,
}

pub(super) struct People(pub(super) BTreeMap<String, Person>);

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
    pub(super) fn list(table: &Table) -> Result<Self> {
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

    pub(super) fn add_touches(&mut self, table: &Table, split: Split) -> Result<()> {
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

    pub(super) fn add_keys(&mut self, table: &Table, split: Split) -> Result<()> {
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

    pub(super) fn add_motion(&mut self, table: &Table, split: Split) -> Result<()> {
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
