//! The client's own types that cross to Kotlin and Swift as they are.

pub use stillyou_client::{
    Counters,
    v1::{Decision, Face, KeyProtection, Phone, Sensor, TouchAction},
};

/// The session's verdict at the standard level. Only the backend's own check enforces anything.
#[uniffi::remote(Enum)]
pub enum Decision {
    Unspecified,
    Allow,
    Challenge,
    Deny,
}

/// How the server takes the key to be held.
#[uniffi::remote(Enum)]
pub enum KeyProtection {
    Unspecified,
    Unproven,
    UnverifiedSystem,
    AppAttest,
    Tee,
    StrongBox,
}

/// What a finger did.
#[uniffi::remote(Enum)]
pub enum TouchAction {
    Unspecified,
    Down,
    Move,
    Up,
    Cancel,
}

/// A motion sensor.
#[uniffi::remote(Enum)]
pub enum Sensor {
    Unspecified,
    Accelerometer,
    Gyroscope,
    Gravity,
    Magnetometer,
}

/// The maker's name for the model, and its screen, upright. Zero stands for unknown.
#[uniffi::remote(Record)]
pub struct Phone {
    pub model: String,
    pub width_px: u32,
    pub height_px: u32,
    pub dpi: f32,
}

/// An aligned crop of a face as 8-bit RGB, taken at a reading of the clock that counts sleep.
#[uniffi::remote(Record)]
pub struct Face {
    pub time_us: i64,
    pub width_px: u32,
    pub height_px: u32,
    pub rgb: Vec<u8>,
}

/// What has become of the session's events so far.
#[uniffi::remote(Record)]
pub struct Counters {
    pub batches_acknowledged: u64,
    pub batches_waiting: u64,
    pub batches_dropped: u64,
    pub batches_refused: u64,
    pub events_discarded: u64,
}
