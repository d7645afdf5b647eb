//! A seat for each connection, from before its TLS handshake.

use std::{
    future::{Ready, ready},
    io::{self, IoSlice},
    pin::Pin,
    sync::{Arc, atomic::Ordering::Relaxed},
    task::{Context, Poll, ready},
    time::Duration,
};

use anyhow::Result;
use axum::http::Extensions;
use axum_server::accept::Accept;
use futures_util::{Stream, StreamExt};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};
use tonic::transport::server::{Connected, TlsConnectInfo};

use super::{NEVER, Seat, Seats};
use crate::clock::Clock;

/// Gateways are few, and keep their connections.
const HTTP_CONNECTIONS: usize = 4096;

/// Files left for the database, the libraries and connections that are on their way out.
const SPARE_FILES: usize = 256;

/// Raises the limit on open files as far as it goes. Returns how many connections the gRPC and the HTTP
/// port may then have: with no file left, a replica could not even reach its database.
pub fn fit_to_open_files(wanted: usize) -> Result<[usize; 2]> {
    let (soft, hard) = getrlimit(Resource::RLIMIT_NOFILE)?;
    let limit = setrlimit(Resource::RLIMIT_NOFILE, hard, hard).map_or(soft, |()| hard);
    let files = usize::try_from(limit).unwrap_or(usize::MAX);
    let files = files - SPARE_FILES.min(files / 2);
    let http = HTTP_CONNECTIONS.min(files / 8);
    if wanted > files - http {
        tracing::warn!(connections = files - http, "`ulimit -Hn` allows less than limits.connections");
    }
    Ok([wanted.min(files - http), http])
}

/// The seats of one port.
#[derive(Clone)]
pub struct Connections(Arc<Seats>);

impl Connections {
    /// Seats `most` connections.
    pub fn new(most: usize, clock: Clock) -> Self {
        Self(Seats::new(most, clock))
    }

    /// The connections that get a seat. The others are closed.
    pub fn admit(
        self,
        incoming: impl Stream<Item = io::Result<TcpStream>>,
    ) -> impl Stream<Item = io::Result<Seated>> {
        incoming.filter_map(move |accepted| {
            let seated = accepted.map(|stream| self.seat(stream).ok());
            async {
                if seated.is_err() {
                    // Tonic would try again at once, and spin for as long as no file is free.
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
                seated.transpose()
            }
        })
    }

    fn seat(&self, stream: TcpStream) -> io::Result<Seated> {
        stream.set_nodelay(true)?;
        Ok(Seated { stream, seat: self.0.take(None).ok_or_else(no_seat)?, counts_bytes: true })
    }
}

/// The HTTP port does not say who was served, so its oldest connection gives way.
impl<S> Accept<TcpStream, S> for Connections {
    type Stream = Seated;
    type Service = S;
    type Future = Ready<io::Result<(Seated, S)>>;

    fn accept(&self, stream: TcpStream, service: S) -> Self::Future {
        ready(self.seat(stream).map(|seated| (Seated { counts_bytes: false, ..seated }, service)))
    }
}

/// The connection that a gRPC call came over. It stands where tonic's `TcpConnectInfo` would, so
/// `Request::peer_certs` finds nothing: certificates are in the extension `TlsConnectInfo<Peer>`.
#[derive(Clone)]
pub struct Peer(pub(super) Arc<Seat>);

impl Peer {
    /// Finds it among a request's extensions.
    pub fn of(extensions: &Extensions) -> Option<&Self> {
        extensions.get::<TlsConnectInfo<Self>>().map(TlsConnectInfo::get_ref).or_else(|| extensions.get())
    }

    /// Whether no call over it has shown a valid credential yet.
    pub fn is_stranger(&self) -> bool {
        self.0.served_at.load(Relaxed) == NEVER
    }
}

/// A connection that fails once it has lost its seat.
pub struct Seated {
    stream: TcpStream,
    seat: Arc<Seat>,
    counts_bytes: bool,
}

impl Seated {
    fn stream(&mut self, task: &Context<'_>) -> io::Result<Pin<&mut TcpStream>> {
        if self.seat.is_evicted(task) { Err(no_seat()) } else { Ok(Pin::new(&mut self.stream)) }
    }
}

fn no_seat() -> io::Error {
    io::Error::new(io::ErrorKind::ConnectionAborted, "too many connections")
}

impl Connected for Seated {
    type ConnectInfo = Peer;

    fn connect_info(&self) -> Peer {
        Peer(self.seat.clone())
    }
}

impl AsyncRead for Seated {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(self.stream(task)?.poll_read(task, buffer))?;
        // A proxy's connection always has bytes under way, and must not be closed for them.
        self.counts_bytes &= self.seat.served_at.load(Relaxed) == NEVER;
        let fits = !self.counts_bytes || self.seat.receive(buffer.filled().len() - before);
        Poll::Ready(if fits { Ok(()) } else { Err(no_seat()) })
    }
}

impl AsyncWrite for Seated {
    fn poll_write(mut self: Pin<&mut Self>, task: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.stream(task)?.poll_write(task, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.stream(task)?.poll_write_vectored(task, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}
