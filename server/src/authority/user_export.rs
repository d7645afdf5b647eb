//! All that is stored about one user, decrypted and readable, for the user.

use anyhow::{Context, Result};
use prost::Message;
use serde_json::{Map, Value, json};
use stillyou_engine::ids::{DeviceId, UserId};
use stillyou_proto::{
    rows::{self, Event},
    v1::{Decision, Phone, Reason},
};

use super::Authority;
use crate::{
    crypto::keyring::{Keyring, UserKey},
    recording_set::Row,
    refusal::Refusal,
    session::sample,
    wording::word,
};

type Record = Map<String, Value>;

impl Authority {
    /// One JSON object for each stored row. A sample is decrypted only when its turn comes.
    pub async fn export_user(
        &self,
        user: &UserId,
        keyring: &Keyring,
    ) -> Result<impl Iterator<Item = Result<String>> + use<>, Refusal> {
        let key = keyring.open(user, self.store.user_key(user).await?.ok_or(Refusal::UnknownUser)?)?;
        let records = self.store.user_records(user).await?;
        Ok(records.into_iter().map(move |(table, row)| {
            readable(table, &row, &key).with_context(|| format!("cannot export a row of {table}"))
        }))
    }
}

/// Profiles and checkpoints are listed without their content, which means nothing without the bundle.
fn readable(table: &str, row: &str, key: &UserKey) -> Result<String> {
    let mut record: Record = serde_json::from_str(row)?;
    record.remove("wrapped_key");
    if let Some(sealed) = record.remove("sealed").filter(|_| table == "samples") {
        let content = open(&record, bytes(&sealed)?, key)?;
        record.insert("content".to_owned(), content);
    }
    for (column, value) in &mut record {
        let code = value.as_i64().and_then(|code| i32::try_from(code).ok()).unwrap_or_default();
        match column.as_str() {
            "phone" => *value = phone(&Phone::decode(bytes(value)?.as_slice())?),
            "decision" | "shadow" => *value = word(Decision::try_from(code)?.as_str_name()).into(),
            "reason" => *value = word(Reason::try_from(code)?.as_str_name()).into(),
            _ => {}
        }
    }
    record.insert("record".to_owned(), table.into());
    Ok(Value::Object(record).to_string())
}

fn bytes(column: &Value) -> Result<Vec<u8>> {
    Ok(hex::decode(column.as_str().and_then(|text| text.strip_prefix("\\x")).context("not bytes")?)?)
}

fn open(record: &Record, sealed: Vec<u8>, key: &UserKey) -> Result<Value> {
    let text = |column| record.get(column).and_then(Value::as_str).unwrap_or_default();
    let device = DeviceId(text("device_id").to_owned());
    if text("modality") == "face" {
        let face = sample::open_face(sealed, &device, key)?;
        return Ok(json!({ "model": face.model, "embedding": face.values }));
    }
    let (window, described) = sample::open(sealed, &device, key)?;
    let events = &window.events;
    let list = |events: Vec<Event>| -> Value {
        events.into_iter().map(|event| cells(&Row::event(event, window.start_us))).collect()
    };
    Ok(json!({
        "phone": phone(&described),
        "touch": list(rows::touches(events).flatten().collect()),
        "keys": list(rows::keys(events).flatten().collect()),
        "motion": list(rows::readings(events).flatten().collect()),
    }))
}

fn cells(row: &Row) -> Value {
    let given = row.cells().filter(|(_, cell)| !cell.is_empty());
    given.map(|(column, cell)| (column, cell.parse().map_or_else(|_| cell.into(), Value::Number))).collect()
}

fn phone(phone: &Phone) -> Value {
    json!({ "model": phone.model, "width_px": phone.width_px, "height_px": phone.height_px, "dpi": phone.dpi })
}
