//! The two listeners: gRPC and HTTP, with one certificate.

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    path::Path,
    time::Duration,
};

use anyhow::{Context, Result};
use axum::Router;
use axum_server::{
    Handle,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::sync::CancellationToken;
use tonic::{
    Status,
    service::Routes,
    transport::{self, Certificate, Identity, ServerTlsConfig, server::TcpIncoming},
};
use tower::{BoxError, ServiceBuilder, util::MapRequestLayer};

use super::{client_certificates, prefix_first};
use crate::{
    api::{Doors, PATIENCE, out_of_patience},
    config::{Config, Tls},
    seats::{Calls, Connections},
};

const NOT_PEM: &str = "tls.certificate and tls.key must be a PEM certificate chain and its key, and any tls.client_ca PEM certificates";

/// `h2` closes a connection on which 2,048 small messages wait unread, as a gateway's checks would after a
/// stall. Past this limit a client queues its calls, or opens another connection.
const CALLS_PER_CONNECTION: u32 = 2000;

/// What a stream may send ahead. Its connection may send 1 MiB, of which one stuck stream must not hold all.
const STREAM_WINDOW_BYTES: u32 = 64 * 1024;

/// Where a listener is bound, and the future that serves it until it has drained.
pub(super) type Listening = (SocketAddr, BoxFuture<'static, Result<()>>);

/// The contents of the files in `[tls]`.
struct Pems {
    certificate: Vec<u8>,
    key: Vec<u8>,
    client_ca: Option<Vec<u8>>,
}

fn read(tls: &Tls) -> Result<Pems> {
    let read = |name, path: &Path| {
        fs::read(path).with_context(|| format!("cannot read tls.{name}, {}", path.display()))
    };
    let client_ca = tls.client_ca.as_deref().map(|path| read("client_ca", path)).transpose()?;
    Ok(Pems { certificate: read("certificate", &tls.certificate)?, key: read("key", &tls.key)?, client_ca })
}

pub(super) fn grpc(
    config: &Config,
    routes: Routes,
    connections: Connections,
    doors: &Doors,
) -> Result<Listening> {
    let (address, tls, calls) = (config.listen, config.tls.as_ref(), config.limits.calls.get());
    // A phone that loses its signal sends no goodbye.
    let mut builder = transport::Server::builder()
        .http2_keepalive_interval(Some(Duration::from_mins(1)))
        .initial_stream_window_size(STREAM_WINDOW_BYTES)
        .max_concurrent_streams(calls.min(CALLS_PER_CONNECTION));
    if let Some(Pems { certificate, key, client_ca }) = tls.map(read).transpose()? {
        let mut tls = ServerTlsConfig::new().identity(Identity::from_pem(certificate, key)).timeout(PATIENCE);
        if let Some(pem) = client_ca {
            // Phones have no certificates, so the gate asks for one, and not the handshake.
            tls = tls.client_ca_root(Certificate::from_pem(pem)).client_auth_optional(true);
        }
        builder = builder.tls_config(tls).context(NOT_PEM)?;
    }
    let incoming = TcpIncoming::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let address = incoming.local_addr()?;
    let in_time = ServiceBuilder::new()
        .map_err(|error: BoxError| Status::from(out_of_patience(error)))
        .timeout(PATIENCE);
    // `Request::peer_certs` does not work on these connections; see `seats::Peer`.
    let serving = builder
        .layer(doors.meter.clone())
        .layer(Calls::new(calls as usize, doors.authority.clock.clone()))
        .layer(in_time)
        .layer(MapRequestLayer::new(prefix_first::split))
        .add_routes(routes)
        .serve_with_incoming_shutdown(connections.admit(incoming), doors.draining.clone().cancelled_owned());
    Ok((address, async { Ok(serving.await?) }.boxed()))
}

pub(super) async fn http(
    address: SocketAddr,
    tls: Option<&Tls>,
    connections: Connections,
    routes: Router,
    draining: CancellationToken,
) -> Result<Listening> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen for HTTP on {address}"))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let handle = Handle::new();
    let server = axum_server::from_tcp(listener)?.handle(handle.clone()).acceptor(connections);
    tokio::spawn(draining.cancelled_owned().map(move |()| handle.graceful_shutdown(None)));
    let app = routes.into_make_service();
    let serving = match tls.map(read).transpose()? {
        Some(Pems { certificate, key, client_ca }) => {
            let mut tls = RustlsConfig::from_pem(certificate, key).await.context(NOT_PEM)?;
            if let Some(pem) = client_ca {
                tls = client_certificates::verify(&tls, &pem)?;
            }
            server.map(|seating| RustlsAcceptor::new(tls).acceptor(seating)).serve(app).boxed()
        }
        None => server.serve(app).boxed(),
    };
    Ok((address, async { Ok(serving.await?) }.boxed()))
}
