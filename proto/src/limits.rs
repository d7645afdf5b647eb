//! Sizes past which the server refuses a request. Each is well above real use.

/// Bytes in a signed payload. A second of touch and motion takes about 2 KB.
pub const PAYLOAD_BYTES: usize = 256 * 1024;

/// Bytes in an attachment's payload. Anyone can send one, and it waits for the database once decoded.
pub const ATTACHMENT_BYTES: usize = 2 * ATTESTATION_BYTES;

/// Touch events, keys and motion readings in one batch, together.
pub const BATCH_EVENTS: usize = 8192;

/// Bytes in a user id, session id, phone model or authentication method.
pub const TEXT_BYTES: usize = 255;

/// Bytes in a boot id.
pub const BOOT_ID_BYTES: usize = 32;

/// The largest sequence number, and the largest reading of a phone's clock in microseconds.
pub const COUNTER: u64 = (1 << 53) - 1;

/// Whether a phone's clock may read this.
pub fn is_clock_reading(time_us: i64) -> bool {
    u64::try_from(time_us).is_ok_and(|time_us| time_us <= COUNTER)
}

/// The largest magnitude of a position, pressure, size or motion value.
pub const MAGNITUDE: f32 = 1e6;

/// Pixels along either side of a face.
pub const FACE_SIDE_PX: u32 = 256;

/// Bytes in an attestation. Past this it proves nothing. Real ones take up to 6 KB.
pub const ATTESTATION_BYTES: usize = 32 * 1024;

/// Certificates in an attestation's chain. Real ones have up to five.
pub const ATTESTATION_CERTIFICATES: usize = 8;
