//! A loopback proxy that stands for a bad network.

use std::{
    future::pending,
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
};

use stillyou_client::Endpoint;
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, copy, split},
    net::{TcpListener, TcpStream},
    task::JoinSet,
};
use tokio_util::sync::CancellationToken;

/// Faults strike the connections that are open at the time.
#[derive(Clone, Default)]
struct Faults {
    cut: CancellationToken,
    deaf: CancellationToken,
}

pub struct Network {
    pub address: SocketAddr,
    /// Empty while the network is down.
    faults: Arc<Mutex<Option<Faults>>>,
    _accepting: JoinSet<()>,
}

impl Network {
    pub async fn to(server: SocketAddr) -> Self {
        Self::through(move || dial(server)).await
    }

    /// Leads each connection to whatever `connect` opens.
    pub async fn through<F, S>(connect: impl Fn() -> F + Send + 'static) -> Self
    where
        F: Future<Output = io::Result<S>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + 'static,
    {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let faults = Arc::new(Mutex::new(Some(Faults::default())));
        let current = Arc::clone(&faults);
        let mut accepting = JoinSet::new();
        accepting.spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                if let Some(faults) = current.lock().unwrap().clone() {
                    tokio::spawn(faults.cut.run_until_cancelled_owned(relay(client, connect(), faults.deaf)));
                }
            }
        });
        Self { address, faults, _accepting: accepting }
    }

    pub fn endpoint(&self) -> Endpoint {
        Endpoint::from_shared(format!("http://{}", self.address)).unwrap()
    }

    /// Closes the open connections, and each new one until [`Self::restore`].
    pub fn cut(&self) {
        self.faults.lock().unwrap().take().unwrap().cut.cancel();
    }

    pub fn restore(&self) {
        *self.faults.lock().unwrap() = Some(Faults::default());
    }

    /// The open connections stay open and reach the server, but never carry an answer again.
    pub fn lose_answers(&self) {
        self.faults.lock().unwrap().replace(Faults::default()).unwrap().deaf.cancel();
    }

    /// The same, and for each new connection too, until [`Self::restore`].
    #[allow(dead_code, reason = "only the fault suite has time for it")]
    pub fn fall_silent(&self) {
        self.faults.lock().unwrap().as_ref().unwrap().deaf.cancel();
    }
}

pub async fn dial(server: SocketAddr) -> io::Result<TcpStream> {
    let server = TcpStream::connect(server).await?;
    server.set_nodelay(true).map(|()| server)
}

async fn relay(
    mut client: TcpStream,
    server: impl Future<Output = io::Result<impl AsyncRead + AsyncWrite>>,
    deaf: CancellationToken,
) -> io::Result<()> {
    client.set_nodelay(true)?;
    let ((mut from_client, mut to_client), (mut from_server, mut to_server)) =
        (client.split(), split(server.await?));
    let answers = async {
        let mut buffer = [0; 4096];
        while let length @ 1.. = from_server.read(&mut buffer).await? {
            if !deaf.is_cancelled() {
                to_client.write_all(&buffer[..length]).await?;
            }
        }
        Ok(())
    };
    let ended = tokio::select! {
        copied = copy(&mut from_client, &mut to_server) => return copied.map(drop),
        ended = answers => ended,
    };
    // Nor does the news that the server has hung up get through.
    if deaf.is_cancelled() { pending().await } else { ended }
}
