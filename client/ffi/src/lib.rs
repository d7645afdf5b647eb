//! The StillYou client for Kotlin and Swift, through UniFFI.
//!
//! A capture layer forwards what its platform reports to one [`Monitor`]. Everything that the platforms
//! would otherwise each decide is decided here: when to capture, which positions may leave the phone, what
//! counts as a key, and when motion is worth its battery.

mod clock;
mod error;
mod gestures;
mod monitor;
mod recorder;
mod settings;
mod signer;
mod status;
mod typing;
mod wire;

pub use monitor::Monitor;

uniffi::setup_scaffolding!("stillyou");
