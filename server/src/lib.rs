//! The StillYou server: signed telemetry in, verdicts out.
//!
//! The doors in `api` only translate. Phones' batches go to `session`, which verifies, scores and
//! commits them. Every check goes to `check`, and all else about a session to `authority`. They drive
//! the state machine of [`stillyou_engine`] and keep it in `store`.

#![cfg_attr(not(test), warn(clippy::indexing_slicing))]

mod api;
mod api_key;
pub mod attestation;
mod authority;
mod batcher;
pub mod bundle;
mod check;
pub mod cli;
pub mod clock;
pub mod config;
mod console;
mod crypto;
pub mod demo;
pub mod export;
pub mod inference;
pub mod local;
mod metrics;
pub mod outbound;
pub mod progress;
mod reasons;
pub mod recording_set;
mod refusal;
mod reload;
mod seats;
pub mod server;
mod session;
mod signals;
mod store;
pub mod threads;
mod traces;
mod try_it;
mod wording;
