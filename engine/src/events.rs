//! Checks what a phone sends, so that nothing after it meets a NaN or a ragged column.

use stillyou_proto::{
    limits::{self, is_clock_reading},
    v1::{Batch, Events, KeyKind, Keys, Motion, Phone, Sensor, TouchAction, Touches},
};

use crate::invalid::{Invalid, check_text};

/// Checks everything in a batch but its ids.
pub fn check_batch(batch: &Batch) -> Result<(), Invalid> {
    if !(1..=limits::COUNTER).contains(&batch.sequence) {
        return Err(Invalid::new("sequence", "must be from 1 to 2^53 - 1; Attach gives the next one"));
    }
    if !(1..=limits::BOOT_ID_BYTES).contains(&batch.boot_id.len()) {
        return Err(Invalid::new("boot_id", format!("must have 1 to {} bytes", limits::BOOT_ID_BYTES)));
    }
    if !is_clock_reading(batch.clock_us) {
        return Err(Invalid::new("clock_us", CLOCK_RANGE));
    }
    if let Some(face) = &batch.face {
        if !is_clock_reading(face.time_us) {
            return Err(Invalid::new("face.time_us", CLOCK_RANGE));
        }
        if !face.is_whole() {
            let cause =
                format!("must have sides of 1 to {} pixels, and three bytes for each", limits::FACE_SIDE_PX);
            return Err(Invalid::new("face", cause));
        }
    }
    batch.events.as_ref().map_or(Ok(()), check_events)
}

/// Checks a description of the hardware.
pub fn check_phone(phone: &Phone) -> Result<(), Invalid> {
    const MOST_PIXELS: u32 = 100_000;
    check_text("model", &phone.model)?;
    for (field, pixels) in [("width_px", phone.width_px), ("height_px", phone.height_px)] {
        if pixels > MOST_PIXELS {
            return Err(Invalid::new(field, format!("must be at most {MOST_PIXELS}")));
        }
    }
    if phone.dpi != 0.0 && !(20.0..=5000.0).contains(&phone.dpi) {
        return Err(Invalid::new("dpi", "must be from 20 to 5000 pixels per inch, or 0 if unknown"));
    }
    Ok(())
}

/// Whether the events show somebody using the screen.
pub fn is_touched(events: &Events) -> bool {
    screen_times(events).any(|times| !times.is_empty())
}

/// Every column of times.
pub(crate) fn times(events: &Events) -> impl Iterator<Item = &Vec<i64>> {
    screen_times(events).chain(events.motion.iter().map(|motion| &motion.time_us))
}

fn screen_times(events: &Events) -> impl Iterator<Item = &Vec<i64>> {
    let touches = events.touches.iter().chain(&events.keypad).map(|touches| &touches.time_us);
    touches.chain(events.keys.iter().map(|keys| &keys.time_us))
}

fn check_events(events: &Events) -> Result<(), Invalid> {
    let count: usize = times(events).map(Vec::len).sum();
    if count > limits::BATCH_EVENTS {
        let cause = format!("has {count} events; the limit is {}, so split the batch", limits::BATCH_EVENTS);
        return Err(Invalid::new("events", cause));
    }
    if let Some(touches) = &events.touches {
        check_placed(touches).map_err(|invalid| invalid.within("events.touches"))?;
    }
    if let Some(touches) = &events.keypad {
        check_keypad(touches).map_err(|invalid| invalid.within("events.keypad"))?;
    }
    if let Some(keys) = &events.keys {
        check_keys(keys, events.secret).map_err(|invalid| invalid.within("events.keys"))?;
    }
    for (index, motion) in events.motion.iter().enumerate() {
        let repeated = events.motion.iter().take(index).any(|earlier| earlier.sensor == motion.sensor);
        let checked = if repeated {
            Err(Invalid::new("sensor", "appears twice in the batch"))
        } else {
            check_motion(motion)
        };
        checked.map_err(|invalid| invalid.within(&format!("events.motion[{index}]")))?;
    }
    Ok(())
}

fn check_placed(touches: &Touches) -> Result<(), Invalid> {
    let rows = check_touches(touches)?;
    check_values("x_px", &touches.x_px, rows)?;
    check_values("y_px", &touches.y_px, rows)
}

fn check_keypad(touches: &Touches) -> Result<(), Invalid> {
    for (column, values) in [("x_px", &touches.x_px), ("y_px", &touches.y_px)] {
        if !values.is_empty() {
            return Err(Invalid::new(column, "must be empty, since positions would tell what was entered"));
        }
    }
    check_touches(touches).map(drop)
}

/// Checks all but the positions, and returns the number of rows.
fn check_touches(touches: &Touches) -> Result<usize, Invalid> {
    let rows = check_times(&touches.time_us)?;
    check_length("pointer", touches.pointer.len(), rows)?;
    check_length("action", touches.action.len(), rows)?;
    let unknown =
        |action: &i32| TouchAction::try_from(*action).unwrap_or_default() == TouchAction::Unspecified;
    if let Some(row) = touches.action.iter().position(unknown) {
        return Err(Invalid::new(format!("action[{row}]"), "must be down, move, up or cancel"));
    }
    check_contact(&touches.pressure, &touches.size, rows)?;
    Ok(rows)
}

fn check_keys(keys: &Keys, secret: bool) -> Result<(), Invalid> {
    let rows = check_times(&keys.time_us)?;
    if secret && !keys.kind.is_empty() {
        return Err(Invalid::new("kind", "must be empty when the events are secret"));
    }
    [("dwell_us", keys.dwell_us.len()), ("kind", keys.kind.len())]
        .into_iter()
        .filter(|(_, length)| *length > 0)
        .try_for_each(|(column, length)| check_length(column, length, rows))?;
    let unknown = |kind: &i32| KeyKind::try_from(*kind).unwrap_or_default() == KeyKind::Unspecified;
    if let Some(row) = keys.kind.iter().position(unknown) {
        return Err(Invalid::new(format!("kind[{row}]"), "must be character, backspace or other"));
    }
    check_contact(&keys.pressure, &keys.size, rows)
}

fn check_contact(pressure: &[f32], size: &[f32], rows: usize) -> Result<(), Invalid> {
    [("pressure", pressure), ("size", size)]
        .into_iter()
        .filter(|(_, values)| !values.is_empty())
        .try_for_each(|(column, values)| check_values(column, values, rows))
}

fn check_motion(motion: &Motion) -> Result<(), Invalid> {
    if motion.sensor() == Sensor::Unspecified {
        return Err(Invalid::new("sensor", "must name a known sensor"));
    }
    let rows = check_times(&motion.time_us)?;
    [("x", &motion.x), ("y", &motion.y), ("z", &motion.z)]
        .into_iter()
        .try_for_each(|(column, values)| check_values(column, values, rows))
}

const CLOCK_RANGE: &str = "must be from 0 to 2^53 - 1 microseconds";

/// Returns the number of rows that the other columns must have.
fn check_times(times: &[i64]) -> Result<usize, Invalid> {
    if let Some(row) = times.iter().position(|time| !is_clock_reading(*time)) {
        return Err(Invalid::new(format!("time_us[{row}]"), CLOCK_RANGE));
    }
    match times.array_windows().position(|[earlier, later]| later < earlier) {
        Some(row) => Err(Invalid::new(format!("time_us[{}]", row + 1), "is earlier than the time before it")),
        None => Ok(times.len()),
    }
}

fn check_length(column: &str, length: usize, rows: usize) -> Result<(), Invalid> {
    if length == rows {
        return Ok(());
    }
    Err(Invalid::new(column, format!("has {length} values, but time_us has {rows}")))
}

fn check_values(column: &str, values: &[f32], rows: usize) -> Result<(), Invalid> {
    check_length(column, values.len(), rows)?;
    match values.iter().position(|value| !(-limits::MAGNITUDE..=limits::MAGNITUDE).contains(value)) {
        Some(row) => {
            let cause = format!("must be a finite number within ±{}", limits::MAGNITUDE);
            Err(Invalid::new(format!("{column}[{row}]"), cause))
        }
        None => Ok(()),
    }
}
