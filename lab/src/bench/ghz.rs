//! `prepare-load`: sessions and signed batches for a load tool such as ghz, which cannot sign.

use std::{
    fs::{self, File},
    io::{BufWriter, Write},
    num::NonZeroU32,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use serde_json::{Value, json};
use stillyou::{clock::Clock, local::ApiKey, progress};
use stillyou_proto::v1::{Signed, session_service_client::SessionServiceClient};
use tokio::time::{interval, sleep};
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

use super::phone::{ENROLMENT_BATCHES, Phone, REFERENCE, SECOND};

const SIGN_INS_AT_ONCE: usize = 8;

/// Enrols simulated users on a running server, and writes requests for the configs in deploy/ghz.
#[derive(clap::Args)]
pub struct Arguments {
    /// The URL of the server's gRPC port.
    #[arg(long, default_value = "https://localhost:50051")]
    server: Endpoint,
    /// A PEM file with the authority to trust. An https URL needs it.
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// An API key of role backend.
    #[arg(long, env = "BACKEND_KEY", hide_env_values = true)]
    backend_key: String,
    /// How many users to enrol, as load-1, load-2 and so on.
    #[arg(long, default_value = "200")]
    sessions: NonZeroU32,
    /// How many batches to sign for each.
    #[arg(long, default_value = "60")]
    seconds: NonZeroU32,
    /// The folder for checks.json and batches.json.
    #[arg(long, value_name = "FOLDER", default_value = "load")]
    out: PathBuf,
}

/// Runs the command.
#[tokio::main]
pub async fn run(arguments: &Arguments) -> Result<()> {
    let out = &arguments.out;
    fs::create_dir_all(out).with_context(|| format!("cannot create {}", out.display()))?;
    let mut phones = connect(arguments).await?;
    let session = format!("load-{}", Clock::system().now().0);

    eprintln!("Enrolling {} simulated users", phones.len());
    sign_in(&mut phones, &format!("{session}-enrolment")).await?;
    // In real time, since the server learns nothing from a clock that runs ahead.
    let mut seconds = interval(SECOND);
    for _ in progress::through("seconds", 0..ENROLMENT_BATCHES) {
        seconds.tick().await;
        try_join_all(phones.iter_mut().map(Phone::push)).await?;
    }
    sign_in(&mut phones, &session).await?;
    // A batch holds the second before it, and what precedes a sign-in is not scored.
    sleep(SECOND).await;
    // The first batch builds the profile, which is not the work to be measured.
    for phone in &mut phones {
        phone.push().await?;
    }

    let checks = phones.iter().map(|phone| Ok(json!({ "user_id": phone.user(), "session_id": session })));
    write_array(&out.join("checks.json"), checks)?;
    // Second by second, so that a tool which goes down the file keeps each session's batches in order.
    let turns = (0..phones.len()).cycle().take(phones.len() * arguments.seconds.get() as usize);
    let count = turns.clone().count();
    write_array(&out.join("batches.json"), turns.map(|turn| push_request(&mut phones[turn])))?;
    println!(
        "Wrote {} checks and {count} batches to {}. Each batch counts only once.",
        phones.len(),
        out.display()
    );
    Ok(())
}

async fn connect(arguments: &Arguments) -> Result<Vec<Phone>> {
    let mut server = arguments.server.clone();
    if let Some(ca) = &arguments.ca {
        let roots = fs::read(ca).with_context(|| format!("cannot read {}", ca.display()))?;
        server = server.tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(roots)))?;
    }
    let channel = server.connect().await;
    let channel =
        channel.with_context(|| format!("cannot connect to {}; check --server and --ca", server.uri()))?;
    let backend =
        SessionServiceClient::with_interceptor(channel.clone(), ApiKey(arguments.backend_key.trim().into()));
    // New seeds, or the server would take a second run for a replay of the first.
    let phone =
        |number| Phone::new(backend.clone(), channel.clone(), format!("load-{number}"), rand::random());
    (1..=arguments.sessions.get()).map(phone).collect()
}

async fn sign_in(phones: &mut [Phone], session: &str) -> Result<()> {
    let sign_ins = stream::iter(phones).map(|phone| phone.sign_in(session));
    sign_ins.buffer_unordered(SIGN_INS_AT_ONCE).try_collect().await
}

fn push_request(phone: &mut Phone) -> Result<Value> {
    let Signed { payload, signature } = phone.next_batch(REFERENCE)?.context("no batch")?;
    let [payload, signature] = [payload, signature].map(|bytes| BASE64_STANDARD.encode(bytes));
    Ok(json!({ "batch": { "payload": payload, "signature": signature } }))
}

/// One message a line. ghz takes a file for an array only if its very first byte is the bracket.
fn write_array(path: &Path, messages: impl Iterator<Item = Result<Value>>) -> Result<()> {
    let write = || {
        let mut file = BufWriter::new(File::create(path)?);
        for (place, message) in messages.enumerate() {
            write!(file, "{}\n{}", if place == 0 { "[" } else { "," }, message?)?;
        }
        writeln!(file, "\n]")?;
        anyhow::Ok(file.flush()?)
    };
    write().with_context(|| format!("cannot write {}", path.display()))
}
