//! A private Postgres and ONNX Runtime for the demo, development and tests.

mod cache;
pub mod onnx_runtime;
pub mod postgres;
mod server;

pub(crate) use server::encryption;
pub use server::{ApiKey, Authorized, KEY_ID, LocalServer, Options, new_encryption_key};
