//! Two real `stillyou serve` replicas and their Postgres, under faults and overload, all on loopback.
//!
//! `cargo test` leaves these out, as they take real time. `.ci/faults` runs them.

#![allow(
    clippy::expect_used,
    clippy::panic,
    clippy::unwrap_used,
    reason = "a failed step should stop its test"
)]

#[allow(dead_code, unused_imports, reason = "the black-box tests use the rest")]
#[path = "../harness/mod.rs"]
mod harness;
#[allow(dead_code, reason = "the tests with peers use the rest")]
#[path = "../peers/process.rs"]
mod process;
#[allow(dead_code, reason = "the tests with peers use the rest")]
#[path = "../peers/server.rs"]
mod server;

mod bystanders;
mod checker;
mod cluster;
mod database;
mod overload;
mod people;
mod replica;
mod schedule;

use std::{env, time::Duration};

/// A number that `.ci/faults` may set, or else its value in the short form.
fn setting(name: &str, short: u64) -> u64 {
    env::var(name).map_or(short, |value| value.parse().expect(name))
}

/// Repeats a call until it is answered. Only a hang fails: the limit is far above any recovery.
async fn insist<T, F>(what: &str, call: impl Fn() -> F) -> T
where
    F: Future<Output = Result<tonic::Response<T>, tonic::Status>>,
{
    use tonic::Code::{Cancelled, Internal, ResourceExhausted, Unavailable, Unknown};
    let answered = async {
        loop {
            match call().await {
                Ok(response) => return response.into_inner(),
                // A broken connection can surface as any of these.
                Err(status) => assert!(
                    matches!(status.code(), Unavailable | ResourceExhausted | Cancelled | Unknown | Internal),
                    "{what}: {status:?}"
                ),
            }
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::time::timeout(HANG, answered).await.unwrap_or_else(|_| panic!("no answer to {what} in {HANG:?}"))
}

const HANG: Duration = Duration::from_mins(3);
