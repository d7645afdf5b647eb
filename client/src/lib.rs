//! The phone's side of StillYou: it gathers touches, keys and motion into batches, signs them with the
//! device's key, and delivers each of them once, over whatever network there is.
//!
//! ```no_run
//! # use std::sync::Arc;
//! # use stillyou_client::{Client, Endpoint, Options, Signer, v1::{Phone, Sensor}};
//! # async fn app(signer: Arc<dyn Signer>, ticket: String, phone: Phone) -> Result<(), Box<dyn std::error::Error>> {
//! # fn uptime_us() -> i64 { 0 }
//! let server = Endpoint::from_static("http://127.0.0.1:50051");
//! let client = Client::attach(server, signer, uptime_us, ticket, phone, Options::default()).await?;
//! client.record_motion(Sensor::Accelerometer, uptime_us(), [0.1, 0.2, 9.8]);
//! let decision = client.flush().await?;
//! # Ok(())
//! # }
//! ```

mod attach;
mod backoff;
mod client;
mod delivery;
mod draft;
mod error;
mod options;
mod outbox;
mod server;
mod session;
mod signer;

pub use client::Client;
pub use error::Error;
pub use options::{Clock, Options};
pub use outbox::Counters;
pub use server::Server;
pub use session::{Connection, State};
pub use signer::{Signer, SignerError, SoftwareSigner, attestation_challenge, sign};
pub use stillyou_proto::{
    rows::{Key, SWIPE_MM, Touch},
    signing::Context,
    v1,
};
pub use tonic::transport::Endpoint;
