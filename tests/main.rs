//! Black-box tests: the real server, real Postgres, real ONNX Runtime and real clients.
//!
//! The phones are simulated. These tests show that the rules hold, and say nothing of accuracy.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a failed step should stop its test"
)]

mod harness;

mod attestation;
mod bad_input;
mod challenges;
mod client;
mod commands;
mod console;
mod data;
mod delivery;
mod demo;
mod docs;
mod doors;
mod faces;
mod fuzz;
mod learning;
mod limits;
mod methods;
mod modalities;
mod monitoring;
mod pickup;
mod poisoning;
mod properties;
mod push;
mod rollout;
mod screening;
mod secret_files;
mod state;
mod stored;
mod traces;
mod vectors;
mod verdicts;
