//! `stillyou serve` as an operator sets it up: TLS from a private authority, API keys and a config file.

use std::{fs, net::SocketAddr, path::PathBuf, process::Command};

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use sqlx::{Connection, PgConnection};
use stillyou::local::{self, ApiKey};
use tempfile::TempDir;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Endpoint};

use crate::{
    harness::{Provider, STRONG_ACR, new_database, provider::ISSUER},
    process::{Port, Process, command, output},
};

/// The name in the server's certificate. Nothing looks it up.
pub const NAME: &str = "stillyou.test";

pub type Authority = CertifiedIssuer<'static, KeyPair>;

pub struct Server {
    pub process: Option<Process>,
    pub grpc: Port,
    pub http: Port,
    pub provider: Provider,
    pub authority: Authority,
    pub folder: TempDir,
    database: String,
}

pub fn new_authority() -> Authority {
    let mut params = CertificateParams::default();
    params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    params.distinguished_name.push(DnType::CommonName, "authority");
    CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
}

impl Server {
    pub async fn running() -> Self {
        let mut server = Self::set_up().await;
        server.start().await;
        server
    }

    pub async fn set_up() -> Self {
        Self::set_up_on(new_database().await).await
    }

    pub async fn set_up_on(database: String) -> Self {
        let server = Self {
            process: None,
            grpc: Port::new(),
            http: Port::new(),
            provider: Provider::new().await,
            authority: new_authority(),
            folder: tempfile::tempdir().unwrap(),
            database,
        };
        fs::write(server.ca_file(), server.authority.pem()).unwrap();
        server.certify(&server.authority, &[NAME, "127.0.0.1"]);
        server.configure(&format!(
            "listen = '{}'
             http_listen = '{}'
             database.url = {:?}
             onnx_runtime = {:?}
             tls = {{ certificate = 'cert.pem', key = 'key.pem' }}
             encryption = {{ key_id = 'k1', keys.k1 = '{}' }}
             identity_provider = {{ issuer = '{ISSUER}', audience = 'bank', jwks_url = '{}', step_up_acr = ['{STRONG_ACR}'] }}
             policy.grace = '10m'
             policy.levels.low.routes = ['GET /help/**']
             policy.levels.high.routes = ['POST /transfers/**']",
            server.grpc.address(),
            server.http.address(),
            server.database,
            local::onnx_runtime::library().unwrap(),
            "A".repeat(43) + "=",
            server.provider.jwks_url(),
        ));
        output(&mut server.stillyou(&["migrate"]));
        for role in ["backend", "policy", "admin"] {
            let key = output(&mut server.stillyou(&["keys", "create", role, "--role", role]));
            fs::write(server.folder.path().join(role), key.trim()).unwrap();
        }
        server
    }

    /// Adds to the config file.
    pub fn configure(&self, settings: &str) {
        let file = self.folder.path().join("stillyou.toml");
        fs::write(&file, fs::read_to_string(&file).unwrap_or_default() + settings + "\n").unwrap();
    }

    /// Replaces the certificate, from the next start on.
    pub fn certify(&self, authority: &Authority, names: &[&str]) {
        let key = KeyPair::generate().unwrap();
        let params = CertificateParams::new(Vec::from_iter(names.iter().map(|&name| name.to_owned())));
        let certificate = params.unwrap().signed_by(&key, authority).unwrap();
        fs::write(self.folder.path().join("cert.pem"), certificate.pem()).unwrap();
        fs::write(self.folder.path().join("key.pem"), key.serialize_pem()).unwrap();
    }

    pub fn stillyou(&self, arguments: &[&str]) -> Command {
        let mut stillyou = command(env!("CARGO_BIN_EXE_stillyou"), &self.folder);
        stillyou.args(arguments).env("STILLYOU_CONFIG", "stillyou.toml");
        stillyou
    }

    pub async fn start(&mut self) {
        self.kill();
        self.process = Some(Process::listening(&mut self.stillyou(&["serve"]), &self.http).await);
    }

    /// Ends the server with SIGKILL.
    pub fn kill(&mut self) {
        self.process = None;
    }

    pub fn ca_file(&self) -> PathBuf {
        self.folder.path().join("ca.pem")
    }

    pub fn key(&self, role: &str) -> ApiKey {
        ApiKey(fs::read_to_string(self.folder.path().join(role)).unwrap())
    }

    pub fn channel(&self) -> Channel {
        self.endpoint(self.grpc.address()).connect_lazy()
    }

    /// The way to whatever shows this server's certificate at `address`.
    pub fn endpoint(&self, address: SocketAddr) -> Endpoint {
        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(self.authority.pem()));
        Channel::from_shared(format!("https://{address}")).unwrap().tls_config(tls).unwrap()
    }

    pub async fn sql(&self) -> PgConnection {
        PgConnection::connect(&self.database).await.unwrap()
    }
}
