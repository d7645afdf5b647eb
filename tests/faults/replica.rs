//! One `stillyou serve` that keeps its ports from one life to the next.

use std::{process::Command, sync::Mutex};

use nix::sys::signal::Signal;
use stillyou::local::{ApiKey, Authorized};
use stillyou_proto::v1::{
    admin_service_client::AdminServiceClient, session_service_client::SessionServiceClient,
    verdict_service_client::VerdictServiceClient,
};
use tonic::transport::{Channel, Endpoint};

use crate::{
    harness::{eventually, new_database},
    process::{Port, Process},
    server::Server,
};

pub struct Replica {
    pub endpoint: Endpoint,
    pub grpc: Port,
    http: Port,
    serve: tokio::sync::Mutex<Command>,
    process: Mutex<Option<Process>>,
    channel: Channel,
    keys: [ApiKey; 3],
}

impl Replica {
    /// Starts a replica with the settings of `server`, but its own ports and way to the database.
    pub async fn of(server: &Server, database_url: &str) -> Self {
        let (grpc, http, mut serve) = (Port::new(), Port::new(), server.stillyou(&["serve"]));
        serve.env("STILLYOU_LISTEN", grpc.address().to_string());
        serve.env("STILLYOU_HTTP_LISTEN", http.address().to_string());
        serve.env("STILLYOU_DATABASE__URL", database_url);
        let endpoint = server.endpoint(grpc.address());
        let replica = Self {
            channel: endpoint.connect_lazy(),
            endpoint,
            grpc,
            http,
            serve: serve.into(),
            process: Mutex::default(),
            keys: ["backend", "policy", "admin"].map(|role| server.key(role)),
        };
        replica.start().await;
        replica
    }

    /// One with a database to itself. Keep its settings for as long as it runs.
    pub async fn alone(settings: &str) -> (Self, Server) {
        let url = new_database().await;
        let server = Server::set_up_on(url.clone()).await;
        server.configure(settings);
        (Self::of(&server, &url).await, server)
    }

    pub async fn start(&self) {
        let process = Process::listening(&mut *self.serve.lock().await, &self.http).await;
        *self.process.lock().unwrap() = Some(process);
    }

    /// Ends it with SIGKILL.
    pub fn kill(&self) {
        let process = self.process.lock().unwrap().take().unwrap();
        assert!(!process.log().contains("panicked"));
    }

    /// Ends it with SIGTERM.
    pub async fn drain(&self) {
        let mut process = self.process.lock().unwrap().take().unwrap();
        process.signal(Signal::SIGTERM);
        eventually("a replica to exit", async || process.child.try_wait().unwrap().is_some()).await;
        assert!(process.child.wait().unwrap().success());
        assert!(!process.log().contains("panicked"));
    }

    pub fn with_process<T>(&self, look: impl FnOnce(&Process) -> T) -> T {
        look(self.process.lock().unwrap().as_ref().unwrap())
    }

    pub fn sessions(&self) -> SessionServiceClient<Authorized> {
        SessionServiceClient::with_interceptor(self.channel.clone(), self.keys[0].clone())
    }

    pub fn verdicts(&self) -> VerdictServiceClient<Authorized> {
        VerdictServiceClient::with_interceptor(self.channel.clone(), self.keys[1].clone())
    }

    pub fn admin(&self) -> AdminServiceClient<Authorized> {
        AdminServiceClient::with_interceptor(self.channel.clone(), self.keys[2].clone())
    }
}
