//! The two listeners: gRPC and HTTP, with one certificate.

use std::{
    fs,
    net::{SocketAddr, TcpListener},
    path::Path,
    sync::Arc,
    time::Duration,
};

use anyhow::{Context, Result};
use axum_server::{
    Handle,
    accept::NoDelayAcceptor,
    tls_rustls::{RustlsAcceptor, RustlsConfig},
};
use futures_util::{FutureExt, future::BoxFuture};
use tokio_util::sync::CancellationToken;
use tonic::{
    Status,
    service::Routes,
    transport::{self, Identity, ServerTlsConfig, server::TcpIncoming},
};
use tower::{BoxError, ServiceBuilder};

use crate::{
    api::{Doors, Meter, PATIENCE, out_of_patience},
    config::Tls,
};

const NOT_PEM: &str = "tls.certificate and tls.key must be a PEM certificate chain and its key";

/// Where a listener is bound, and the future that serves it until it has drained.
pub(super) type Listening = (SocketAddr, BoxFuture<'static, Result<()>>);

fn read(tls: &Tls) -> Result<(Vec<u8>, Vec<u8>)> {
    let read = |name, path: &Path| {
        fs::read(path).with_context(|| format!("cannot read tls.{name}, {}", path.display()))
    };
    Ok((read("certificate", &tls.certificate)?, read("key", &tls.key)?))
}

pub(super) fn grpc(
    address: SocketAddr,
    tls: Option<&Tls>,
    routes: Routes,
    meter: Meter,
    draining: CancellationToken,
) -> Result<Listening> {
    // A phone that loses its signal sends no goodbye.
    let mut builder = transport::Server::builder().http2_keepalive_interval(Some(Duration::from_mins(1)));
    if let Some((certificate, key)) = tls.map(read).transpose()? {
        let tls = ServerTlsConfig::new().identity(Identity::from_pem(certificate, key)).timeout(PATIENCE);
        builder = builder.tls_config(tls).context(NOT_PEM)?;
    }
    let incoming = TcpIncoming::bind(address).with_context(|| format!("cannot listen on {address}"))?;
    let address = incoming.local_addr()?;
    let in_time = ServiceBuilder::new()
        .map_err(|error: BoxError| Status::from(out_of_patience(error)))
        .timeout(PATIENCE);
    let serving = builder
        .layer(meter)
        .layer(in_time)
        .add_routes(routes)
        .serve_with_incoming_shutdown(incoming.with_nodelay(Some(true)), draining.cancelled_owned());
    Ok((address, async { Ok(serving.await?) }.boxed()))
}

pub(super) async fn http(address: SocketAddr, tls: Option<&Tls>, doors: Arc<Doors>) -> Result<Listening> {
    let listener =
        TcpListener::bind(address).with_context(|| format!("cannot listen for HTTP on {address}"))?;
    listener.set_nonblocking(true)?;
    let address = listener.local_addr()?;
    let handle = Handle::new();
    let server = axum_server::from_tcp(listener)?.handle(handle.clone()).acceptor(NoDelayAcceptor);
    let draining = doors.draining.clone();
    tokio::spawn(draining.cancelled_owned().map(move |()| handle.graceful_shutdown(None)));
    let app = doors.http_routes().into_make_service();
    let serving = match tls.map(read).transpose()? {
        Some((certificate, key)) => {
            let tls = RustlsConfig::from_pem(certificate, key).await.context(NOT_PEM)?;
            server.map(|no_delay| RustlsAcceptor::new(tls).acceptor(no_delay)).serve(app).boxed()
        }
        None => server.serve(app).boxed(),
    };
    Ok((address, async { Ok(serving.await?) }.boxed()))
}
