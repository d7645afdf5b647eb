//! The smallest backend that StillYou can watch over, for the Compose stack's gateway profile.
//!
//! It believes anyone who says who they are. A real one asks for a password or a passkey where marked.

mod issuer;

use std::{fs, net::Ipv4Addr, path::PathBuf, sync::Arc};

use anyhow::{Context, Result};
use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode, header::AUTHORIZATION},
    routing::{get, post},
};
use axum_server::tls_rustls::RustlsConfig;
use clap::Parser;
use serde::Deserialize;
use serde_json::{Value, json};
use stillyou::{
    clock::{Clock, timestamp},
    local::{ApiKey, Authorized},
};
use stillyou_proto::v1::{Authentication, StartRequest, session_service_client::SessionServiceClient};
use tokio::signal::unix::{SignalKind, signal};
use tonic::transport::{Certificate, Channel, ClientTlsConfig};

use self::issuer::{Issuer, Subject};

/// Serves sign-in with TLS on port 8443, and on port 8080 the app that Envoy guards.
#[derive(Parser)]
struct Arguments {
    /// The URL of StillYou's gRPC port
    #[arg(long)]
    stillyou: String,
    /// A folder with ca.pem, cert.pem, key.pem, and a backend's key as api-key
    #[arg(long)]
    secrets: PathBuf,
}

struct App {
    sessions: SessionServiceClient<Authorized>,
    issuer: Issuer,
}

#[derive(Deserialize)]
struct SignIn {
    user: String,
}

type Answer = Result<Json<Value>, (StatusCode, String)>;

/// Tells StillYou of the sign-in. The ticket is for the phone's SDK, and the token for its requests.
async fn sign_in(State(app): State<Arc<App>>, Json(SignIn { user }): Json<SignIn>) -> Answer {
    // Here a real backend checks the password. The prefix keeps this one away from real users.
    let subject = Subject { sub: format!("sample-{user}"), sid: hex::encode(rand::random::<[u8; 16]>()) };
    let now = Clock::system().now();
    let start = StartRequest {
        user_id: subject.sub.clone(),
        session_id: subject.sid.clone(),
        authentication: Some(Authentication { time: Some(timestamp(now)), methods: vec!["pwd".into()] }),
        ..StartRequest::default()
    };
    let started = app.sessions.clone().start(start).await;
    let started = started.map_err(|status| (StatusCode::BAD_GATEWAY, status.message().to_owned()))?;
    let token = app.issuer.issue(&subject, "pwd", "pwd", now)?;
    Ok(Json(
        json!({ "user": subject.sub, "session": subject.sid, "token": token, "ticket": started.get_ref().ticket }),
    ))
}

/// Needs no call to StillYou, which reads the step-up from the new token at the gateway's next check.
async fn step_up(State(app): State<Arc<App>>, headers: HeaderMap) -> Answer {
    let token = headers.get(AUTHORIZATION).and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    let subject = token.and_then(|token| app.issuer.subject_of(token));
    let subject = subject.ok_or((StatusCode::UNAUTHORIZED, "send the token from /sign-in".to_owned()))?;
    // Here a real backend checks a passkey.
    Ok(Json(json!({ "token": app.issuer.issue(&subject, "phr", "hwk", Clock::system().now())? })))
}

/// Envoy has let the request through, and added the verdict to it.
async fn account(headers: HeaderMap) -> Json<Value> {
    let verdict = headers
        .iter()
        .filter_map(|(name, value)| Some((name.as_str().strip_prefix("x-stillyou-")?, value.to_str().ok()?)));
    Json(verdict.collect())
}

#[tokio::main]
async fn main() -> Result<()> {
    let Arguments { stillyou, secrets } = Arguments::parse();
    let secret = |name| fs::read_to_string(secrets.join(name)).with_context(|| format!("cannot read {name}"));
    let trusting = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(secret("ca.pem")?));
    let channel = Channel::from_shared(stillyou)?.tls_config(trusting)?.connect_lazy();
    let sessions = SessionServiceClient::with_interceptor(channel, ApiKey(secret("api-key")?));

    let identity = Router::new()
        .route("/sign-in", post(sign_in))
        .route("/step-up", post(step_up))
        .route("/keys", get(async |State(app): State<Arc<App>>| Json(app.issuer.keys())))
        .with_state(Arc::new(App { sessions, issuer: Issuer::new()? }));
    let tls = RustlsConfig::from_pem(secret("cert.pem")?.into(), secret("key.pem")?.into()).await?;
    let port = |port| std::net::SocketAddr::from((Ipv4Addr::UNSPECIFIED, port));
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        served = axum_server::bind_rustls(port(8443), tls).serve(identity.into_make_service()) => served?,
        served = axum_server::bind(port(8080)).serve(Router::new().fallback(account).into_make_service()) => served?,
        _ = terminate.recv() => {}
    }
    Ok(())
}
