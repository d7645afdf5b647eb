//! How the API's enums and times are spelled outside protobuf: in headers, JSON, pages and commands' output.

use std::time::UNIX_EPOCH;

use prost_types::Timestamp;
use stillyou_engine::time::Time;

use crate::clock::from_timestamp;

/// An enum value's name without its prefix: `REASON_LOW_TRUST` is `low_trust`.
pub fn word(name: &str) -> String {
    name.split_once('_').map_or(name, |(_, rest)| rest).to_lowercase()
}

/// A time in UTC, to the second.
pub fn time(time: Time) -> String {
    humantime::format_rfc3339_seconds(UNIX_EPOCH + time.since(Time(0))).to_string()
}

/// The same for a time from the API.
pub fn timestamp(timestamp: Option<Timestamp>) -> String {
    timestamp.and_then(from_timestamp).map(time).unwrap_or_default()
}
