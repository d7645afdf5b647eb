//! The events of the next batch, kept in a shape that the server accepts.

use stillyou_proto::{
    limits,
    rows::{self, Event, Key, Sensed, Touch},
    v1::{Events, KeyKind, Sensor, TouchAction},
};

/// The events since the last batch, and what is known of secret fields.
#[derive(Default)]
pub(crate) struct Draft {
    events: Vec<Event>,
    /// Whether a secret field has the focus now.
    in_secret: bool,
    /// Events up to this time are secret too, since platforms deliver them late.
    secret_until_us: Option<i64>,
    holds_secret: bool,
}

impl Draft {
    /// Adds an event, unless no batch may hold it.
    pub fn add(&mut self, event: Event) -> bool {
        let Some(event) = sound(event) else { return false };
        self.holds_secret |= self.in_secret || Some(event.time_us) <= self.secret_until_us;
        self.events.push(event);
        true
    }

    pub fn len(&self) -> usize {
        self.events.len()
    }

    /// A secret field gains the focus. What waits in the draft may already belong to it.
    pub fn begin_secret(&mut self) {
        self.in_secret = true;
        self.holds_secret |= !self.events.is_empty();
    }

    pub fn end_secret(&mut self, now_us: i64) {
        if std::mem::take(&mut self.in_secret) {
            self.cover(now_us);
        }
    }

    /// Makes secret whatever is recorded from now on with a time up to `until_us`.
    pub fn cover(&mut self, until_us: i64) {
        self.secret_until_us = self.secret_until_us.max(Some(until_us));
    }

    /// Empties the draft into columns. Platforms deliver events a little out of order, so this sorts them.
    pub fn take(&mut self) -> Option<Events> {
        let (mut events, secret) = (std::mem::take(&mut self.events), std::mem::take(&mut self.holds_secret));
        events.sort_by_key(|event| event.time_us);
        let mut packed = Events { secret, ..rows::pack(&events) };
        if let Some(keys) = packed.keys.as_mut().filter(|_| secret) {
            keys.kind.clear();
        }
        (!events.is_empty()).then_some(packed)
    }
}

/// The event as a batch may hold it. A bad pressure, size or kind costs only that value.
fn sound(Event { time_us, sensed }: Event) -> Option<Event> {
    let (sound, sensed) = match sensed {
        Sensed::Touch(touch) => {
            let (pressure, size) = (touch.pressure.filter(in_range), touch.size.filter(in_range));
            let on_screen = touch.position_px.iter().flatten().all(in_range);
            let sound = on_screen && touch.action != TouchAction::Unspecified;
            (sound, Sensed::Touch(Touch { pressure, size, ..touch }))
        }
        Sensed::Key(key) => {
            let (pressure, size) = (key.pressure.filter(in_range), key.size.filter(in_range));
            let kind = key.kind.filter(|kind| *kind != KeyKind::Unspecified);
            (true, Sensed::Key(Key { pressure, size, kind, ..key }))
        }
        Sensed::Motion(sensor, xyz) => (sensor != Sensor::Unspecified && xyz.iter().all(in_range), sensed),
    };
    (sound && limits::is_clock_reading(time_us)).then_some(Event { time_us, sensed })
}

fn in_range(value: &f32) -> bool {
    value.abs() <= limits::MAGNITUDE
}

/// The rows of `events`, oldest first. `None` stands for a row that one of its columns lacks.
pub(crate) fn rows(events: &Events) -> Vec<Option<Event>> {
    let mut rows: Vec<_> =
        rows::touches(events).chain(rows::keys(events)).chain(rows::readings(events)).collect();
    rows.sort_by_key(|row| row.map(|event| event.time_us));
    rows
}
