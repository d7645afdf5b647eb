//! `stillyou serve` on a private Postgres.

use std::{env, fs, path::Path};

use anyhow::{Result, ensure};
use reqwest::redirect::Policy;
use sqlx::{Connection, PgConnection};
use stillyou::local::{self, ApiKey, Authorized, postgres::Postgres};
use stillyou_proto::v1::{
    admin_service_client::AdminServiceClient, session_service_client::SessionServiceClient,
};
use tempfile::TempDir;
use tonic::transport::{Certificate, ClientTlsConfig, Endpoint};

use super::{
    issuer::Issuer,
    meter::Meter,
    process::{Process, command, free_addresses},
};

/// Dropping it stops both.
pub(super) struct Rig {
    pub(super) grpc: Endpoint,
    pub(super) http_url: String,
    certificate: String,
    pub(super) backend: SessionServiceClient<Authorized>,
    pub(super) admin: AdminServiceClient<Authorized>,
    pub(super) admin_key: ApiKey,
    pub(super) policy_key: ApiKey,
    pub(super) issuer: Issuer,
    pub(super) meter: Meter,
    _server: Process,
    postgres: Postgres,
    _folder: TempDir,
}

impl Rig {
    /// `changes` are lines of the config file, beside those that any server needs.
    pub(super) async fn start(changes: &str) -> Result<Self> {
        let program = env::current_exe()?.with_file_name("stillyou");
        ensure!(program.exists(), "{} is missing; run `cargo build --release` first", program.display());
        let (folder, postgres, issuer) =
            (tempfile::tempdir()?, Postgres::temporary()?, Issuer::start().await?);
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()])?;
        let [grpc, http] = free_addresses()?;
        let settings = format!(
            "listen = '{grpc}'\nhttp_listen = '{http}'\nonnx_runtime = {:?}\ndatabase.url = {:?}\nlog.filter = 'warn'\n\
             tls = {{ certificate = 'cert.pem', key = 'key.pem' }}\nencryption = {{ key_id = 'k', keys.k = '{}' }}\n\
             {changes}\n{}",
            local::onnx_runtime::library()?,
            postgres.url("postgres"),
            local::new_encryption_key(),
            issuer.settings(),
        );
        let (certificate, key) = (identity.cert.pem(), identity.signing_key.serialize_pem());
        for (name, text) in [("stillyou.toml", &settings), ("cert.pem", &certificate), ("key.pem", &key)] {
            fs::write(folder.path().join(name), text)?;
        }

        let stillyou = |arguments: &[&str]| {
            command(Path::new(&program), &[&["--config", "stillyou.toml"], arguments].concat(), folder.path())
        };
        let run = async |arguments: &[&str]| {
            let output = stillyou(arguments)?.output().await?;
            ensure!(output.status.success(), "`stillyou {}` failed", arguments.join(" "));
            Ok(String::from_utf8(output.stdout)?.trim().to_owned())
        };
        run(&["migrate"]).await?;
        let key = async |role| run(&["keys", "create", role, "--role", role]).await.map(ApiKey);
        let (backend_key, policy_key, admin_key) =
            (key("backend").await?, key("policy").await?, key("admin").await?);
        let server = Process::start(stillyou(&["serve"])?, &http).await?;

        let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(&certificate));
        let grpc = Endpoint::from_shared(format!("https://{grpc}"))?.tls_config(tls)?;
        Ok(Self {
            backend: SessionServiceClient::with_interceptor(grpc.connect_lazy(), backend_key),
            admin: AdminServiceClient::with_interceptor(grpc.connect_lazy(), admin_key.clone()),
            admin_key,
            grpc,
            http_url: format!("https://{http}"),
            certificate,
            policy_key,
            issuer,
            meter: Meter { postgres: true, ..server.meter },
            _server: server,
            postgres,
            _folder: folder,
        })
    }

    /// A client for the HTTP port.
    pub(super) fn http(&self) -> Result<reqwest::Client> {
        let roots = [reqwest::Certificate::from_pem(self.certificate.as_bytes())?];
        Ok(reqwest::Client::builder().no_proxy().redirect(Policy::none()).tls_certs_only(roots).build()?)
    }

    pub(super) async fn database(&self) -> Result<PgConnection> {
        Ok(PgConnection::connect(&self.postgres.url("postgres")).await?)
    }
}
