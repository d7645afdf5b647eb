//! A mock bank's page, to try StillYou with your own hands. Only `stillyou dev` serves it.
//!
//! Its backend signs anybody in and passes any step-up. So it has a listener of its own, answers only
//! under a secret path, and can name no user but its own visitors.

mod backend;

use std::net::{IpAddr, SocketAddr, TcpListener};

use anyhow::{Context, Result};
use axum::{
    Router,
    body::Body,
    error_handling::HandleErrorLayer,
    http::{StatusCode, header},
    routing::get,
};
use axum_server::tls_rustls::{RustlsAcceptor, RustlsConfig};
use tokio_util::task::AbortOnDropHandle;
use tonic::Status;
use tonic_web::GrpcWebLayer;
use tower::ServiceBuilder;

use crate::{crypto::sha256, local::LocalServer};

const SCRIPT: &str = "text/javascript; charset=utf-8";

const FILES: [(&str, &str, &str); 8] = [
    ("", "text/html; charset=utf-8", include_str!("page/index.html")),
    ("style.css", "text/css; charset=utf-8", include_str!("page/style.css")),
    ("bank.js", SCRIPT, include_str!("page/bank.js")),
    ("capture.js", SCRIPT, include_str!("page/capture.js")),
    ("client.js", SCRIPT, include_str!("page/client.js")),
    ("device.js", SCRIPT, include_str!("page/device.js")),
    ("scroll.js", SCRIPT, include_str!("page/scroll.js")),
    ("wire.js", SCRIPT, include_str!("page/wire.js")),
];

/// The page, served until this is dropped.
pub struct Page {
    /// Whoever has it can use the page.
    pub url: String,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

impl Page {
    /// Serves the page for `server`. Browsers give WebCrypto and motion to a page on another machine
    /// only over TLS, so one that is `for_phones` gets a self-signed certificate.
    pub async fn serve(server: &LocalServer, address: SocketAddr, for_phones: bool) -> Result<Self> {
        let listener =
            TcpListener::bind(address).with_context(|| format!("cannot serve the page on {address}"))?;
        listener.set_nonblocking(true)?;
        let reached_at = SocketAddr::new(reachable(address.ip())?, listener.local_addr()?.port());
        // Derived from a key, so that a restart keeps the address.
        let secret: String = hex::encode(sha256(format!("page {}", server.backend_key.0).as_bytes()))
            .chars()
            .take(24)
            .collect();
        let routes = Router::new()
            .nest(&format!("/{secret}/"), routes(server))
            .fallback(async || {
                (StatusCode::NOT_FOUND, "Open the whole address that `stillyou dev` printed.\n")
            })
            .into_make_service();
        let listener = axum_server::from_tcp(listener)?;
        let (scheme, serving) = if for_phones {
            let tls = RustlsAcceptor::new(self_signed(reached_at.ip()).await?);
            ("https", tokio::spawn(listener.acceptor(tls).serve(routes)))
        } else {
            ("http", tokio::spawn(listener.serve(routes)))
        };
        Ok(Self {
            url: format!("{scheme}://{reached_at}/{secret}/"),
            _serving: AbortOnDropHandle::new(serving),
        })
    }
}

fn routes(server: &LocalServer) -> Router {
    // The real door takes these calls, with all its limits. Only their framing changes here.
    let telemetry = ServiceBuilder::new()
        .layer(HandleErrorLayer::new(async |_| {
            Status::unavailable("the server has stopped").into_http::<Body>()
        }))
        .layer(GrpcWebLayer::new())
        .service(server.channel());
    let routes = backend::routes(server)
        .route_service("/stillyou.v1.TelemetryService/Attach", telemetry.clone())
        .route_service("/stillyou.v1.TelemetryService/Push", telemetry);
    FILES.into_iter().fold(routes, |routes, (name, kind, text)| {
        routes.route(
            &format!("/{name}"),
            get(([(header::CONTENT_TYPE, kind), (header::CACHE_CONTROL, "no-cache")], text)),
        )
    })
}

/// The address by which others reach a listener on `ip`.
fn reachable(ip: IpAddr) -> Result<IpAddr> {
    if !ip.is_unspecified() {
        return Ok(ip);
    }
    local_ip_address::local_ip()
        .context("cannot tell this machine's address on the local network; give it to --lan")
}

async fn self_signed(ip: IpAddr) -> Result<RustlsConfig> {
    let made = rcgen::generate_simple_self_signed([ip.to_string()])?;
    Ok(RustlsConfig::from_der(vec![made.cert.der().to_vec()], made.signing_key.serialize_der()).await?)
}
