//! Events one at a time, and the way between such rows and the columns of [`Events`].

use crate::v1::{Events, KeyKind, Keys, Motion, Sensor, TouchAction, Touches};

/// A gesture that travels less than this is a tap that slid a little, and its positions are of no use.
pub const SWIPE_MM: f32 = 3.0;

/// A touch, a key or a motion reading.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event {
    /// When it happened, in microseconds on the phone's clock.
    pub time_us: i64,
    /// What happened.
    pub sensed: Sensed,
}

/// What a phone sensed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sensed {
    /// A finger on the screen.
    Touch(Touch),
    /// A key of the soft keyboard went down.
    Key(Key),
    /// A sensor's x, y and z.
    Motion(Sensor, [f32; 3]),
}

/// One event of one finger.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Touch {
    /// Which finger. The number stays the same from its down to its up.
    pub pointer: u32,
    /// What the finger did.
    pub action: TouchAction,
    /// Pixels from the left and the top edge of the screen, as it is held. `None` on a keypad or a
    /// marked view, where the position would tell what was entered.
    pub position_px: Option<[f32; 2]>,
    /// Pressure as the phone reports it, if it does.
    pub pressure: Option<f32>,
    /// Contact size as the phone reports it, if it does.
    pub size: Option<f32>,
}

/// One press of a key. The default is a key of which only the time is known.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Key {
    /// How long it stayed down.
    pub dwell_us: Option<u32>,
    /// What sort of key it was.
    pub kind: Option<KeyKind>,
    /// Pressure as the phone reports it.
    pub pressure: Option<f32>,
    /// Contact size as the phone reports it.
    pub size: Option<f32>,
}

/// The touches with positions, then those without. `None` stands for a row that a column lacks.
pub fn touches(events: &Events) -> impl Iterator<Item = Option<Event>> {
    [(&events.touches, true), (&events.keypad, false)].into_iter().flat_map(|(table, placed)| {
        table.iter().flat_map(move |touches| {
            each_row(&touches.time_us, move |row| {
                let position = || Some([*touches.x_px.get(row)?, *touches.y_px.get(row)?]);
                Some(Sensed::Touch(Touch {
                    pointer: *touches.pointer.get(row)?,
                    action: TouchAction::try_from(*touches.action.get(row)?).ok()?,
                    position_px: if placed { Some(position()?) } else { None },
                    pressure: touches.pressure.get(row).copied(),
                    size: touches.size.get(row).copied(),
                }))
            })
        })
    })
}

/// The keys, in the manner of [`touches`].
pub fn keys(events: &Events) -> impl Iterator<Item = Option<Event>> {
    events.keys.iter().flat_map(|keys| {
        each_row(&keys.time_us, |row| {
            Some(Sensed::Key(Key {
                dwell_us: keys.dwell_us.get(row).copied(),
                kind: keys.kind.get(row).and_then(|&kind| KeyKind::try_from(kind).ok()),
                pressure: keys.pressure.get(row).copied(),
                size: keys.size.get(row).copied(),
            }))
        })
    })
}

/// The motion readings, sensor after sensor, in the manner of [`touches`].
pub fn readings(events: &Events) -> impl Iterator<Item = Option<Event>> {
    events.motion.iter().flat_map(|motion| {
        each_row(&motion.time_us, |row| {
            let xyz = [*motion.x.get(row)?, *motion.y.get(row)?, *motion.z.get(row)?];
            Some(Sensed::Motion(motion.sensor(), xyz))
        })
    })
}

fn each_row(times: &[i64], read: impl Fn(usize) -> Option<Sensed>) -> impl Iterator<Item = Option<Event>> {
    times.iter().enumerate().map(move |(row, &time_us)| Some(Event { time_us, sensed: read(row)? }))
}

/// Packs events, oldest first, into columns. An optional column is left out unless every row has it.
pub fn pack(events: &[Event]) -> Events {
    let mut packed = Events::default();
    for &Event { time_us, sensed } in events {
        match sensed {
            Sensed::Touch(touch) => {
                let table =
                    if touch.position_px.is_some() { &mut packed.touches } else { &mut packed.keypad };
                push_touch(table.get_or_insert_with(|| room_for_touches(events)), time_us, touch);
            }
            Sensed::Key(key) => push_key(packed.keys.get_or_insert_default(), time_us, key),
            Sensed::Motion(sensor, xyz) => push_reading(&mut packed.motion, time_us, sensor.into(), xyz),
        }
    }
    for touches in packed.touches.iter_mut().chain(&mut packed.keypad) {
        whole_or_empty(&mut touches.pressure, &touches.time_us);
        whole_or_empty(&mut touches.size, &touches.time_us);
    }
    if let Some(keys) = &mut packed.keys {
        whole_or_empty(&mut keys.dwell_us, &keys.time_us);
        whole_or_empty(&mut keys.kind, &keys.time_us);
        whole_or_empty(&mut keys.pressure, &keys.time_us);
        whole_or_empty(&mut keys.size, &keys.time_us);
    }
    packed.motion.sort_by_key(|motion| motion.sensor);
    packed
}

/// Growing seven columns row by row would take longer than filling them.
fn room_for_touches(events: &[Event]) -> Touches {
    let rows = events.iter().filter(|event| matches!(event.sensed, Sensed::Touch(_))).count();
    let [x_px, y_px, pressure, size] = [(); 4].map(|()| Vec::with_capacity(rows));
    let (time_us, pointer, action) =
        (Vec::with_capacity(rows), Vec::with_capacity(rows), Vec::with_capacity(rows));
    Touches { time_us, pointer, action, x_px, y_px, pressure, size }
}

fn push_touch(touches: &mut Touches, time_us: i64, touch: Touch) {
    touches.time_us.push(time_us);
    touches.pointer.push(touch.pointer);
    touches.push_action(touch.action);
    touches.x_px.extend(touch.position_px.map(|[x, _]| x));
    touches.y_px.extend(touch.position_px.map(|[_, y]| y));
    touches.pressure.extend(touch.pressure);
    touches.size.extend(touch.size);
}

fn push_key(keys: &mut Keys, time_us: i64, key: Key) {
    keys.time_us.push(time_us);
    keys.dwell_us.extend(key.dwell_us);
    keys.kind.extend(key.kind.map(i32::from));
    keys.pressure.extend(key.pressure);
    keys.size.extend(key.size);
}

fn push_reading(motion: &mut Vec<Motion>, time_us: i64, sensor: i32, [x, y, z]: [f32; 3]) {
    let readings = match motion.iter_mut().find(|readings| readings.sensor == sensor) {
        Some(readings) => readings,
        None => motion.push_mut(Motion { sensor, ..Motion::default() }),
    };
    readings.time_us.push(time_us);
    readings.x.push(x);
    readings.y.push(y);
    readings.z.push(z);
}

fn whole_or_empty<T>(column: &mut Vec<T>, times: &[i64]) {
    if column.len() != times.len() {
        column.clear();
    }
}
