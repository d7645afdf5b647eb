//! The real server in this process, with everything that it needs set up around it.

use std::{net::Ipv4Addr, sync::Arc};

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use secrecy::ExposeSecret;
use stillyou_engine::{bundle::Bundle, policy::Policy};
use stillyou_proto::v1::{
    admin_service_client::AdminServiceClient, session_service_client::SessionServiceClient,
    verdict_service_client::VerdictServiceClient,
};
use tokio::task::spawn_blocking;
use tonic::{
    Request, Status,
    metadata::AsciiMetadataValue,
    service::{Interceptor, interceptor::InterceptedService},
    transport::Channel,
};

use super::{onnx_runtime, postgres::Postgres};
use crate::{
    api_key::{self, Role},
    clock::Clock,
    config::{Config, Encryption},
    crypto,
    server::Server,
    store::{self, Store},
};

/// What to run. Whatever is left out is set up for this server alone.
#[derive(Default)]
pub struct Options {
    /// The server's clock.
    pub clock: Clock,
    /// Instead of the shipped bundle.
    pub bundle: Option<Bundle>,
    /// Instead of the config's policy.
    pub policy: Option<Policy>,
    /// Instead of the defaults on a free loopback port. If it names a database, that one is migrated and used.
    pub config: Option<Config>,
}

/// A server without TLS, and an API key of each role.
pub struct LocalServer {
    server: Server,
    config: Config,
    channel: Channel,
    /// For `SessionService`.
    pub backend_key: ApiKey,
    /// For `VerdictService`.
    pub policy_key: ApiKey,
    /// For `AdminService`.
    pub admin_key: ApiKey,
    postgres: Option<Postgres>,
}

/// An API key, which adds itself to a client's calls.
#[derive(Clone)]
pub struct ApiKey(pub String);

/// A connection whose calls carry an API key.
pub type Authorized = InterceptedService<Channel, ApiKey>;

impl Interceptor for ApiKey {
    fn call(&mut self, mut request: Request<()>) -> Result<Request<()>, Status> {
        let value = AsciiMetadataValue::try_from(format!("Bearer {}", self.0));
        request
            .metadata_mut()
            .insert("authorization", value.map_err(|_| Status::unauthenticated("not an API key"))?);
        Ok(request)
    }
}

/// A new encryption key, spelled for the config.
pub fn new_encryption_key() -> String {
    BASE64_STANDARD.encode(crypto::secret())
}

/// The id of a local server's only encryption key.
pub const KEY_ID: &str = "local";

/// An `[encryption]` section with that key.
pub fn encryption(key: String) -> Encryption {
    Encryption { key_id: Some(KEY_ID.to_owned()), keys: [(KEY_ID.to_owned(), key.into())].into() }
}

impl LocalServer {
    /// Finds or fetches what is missing, and starts.
    pub async fn start(options: Options) -> Result<Self> {
        let bundle = options.bundle.map_or_else(crate::bundle::shipped, Ok)?;
        let mut config = match options.config {
            Some(config) => config,
            None => Config { listen: (Ipv4Addr::LOCALHOST, 0).into(), ..Config::defaults(&bundle)? },
        };
        config.policy = options.policy.unwrap_or(config.policy);
        config.tls = None;
        if config.encryption.keys.is_empty() {
            config.encryption = encryption(new_encryption_key());
        }
        spawn_blocking(onnx_runtime::load).await??;
        let mut postgres = None;
        if config.database.url.is_none() {
            let private = postgres.insert(spawn_blocking(Postgres::temporary).await??);
            config.database.url = Some(private.url("postgres").into());
        }

        store::migrate(&config.database).await?;
        let store = Store::connect(&config.database).await?;
        // Derived from the encryption key, so that a restart or a replica has the same ones.
        let secret = config.encryption.keys.values().next().context("no encryption key")?.expose_secret();
        let key = async |role: Role| {
            let key = api_key::spell(crypto::sha256(format!("{role} {secret}").as_bytes()).as_ref());
            store
                .add_api_key(&format!("local-{role}"), role, &key, options.clock.now())
                .await
                .map(|_| ApiKey(key))
        };
        let (backend_key, policy_key, admin_key) =
            (key(Role::Backend).await?, key(Role::Policy).await?, key(Role::Admin).await?);

        let server = Server::start(&config, Arc::new(bundle), options.clock).await?;
        config.listen = server.address;
        let channel = Channel::from_shared(format!("http://{}", config.listen))?.connect_lazy();
        Ok(Self { server, config, channel, backend_key, policy_key, admin_key, postgres })
    }

    /// The settings in force. Starting with them again gives a restart, or on another port a replica.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// The base URL of the HTTP doors.
    pub fn http_url(&self) -> String {
        format!("http://{}", self.server.http_address)
    }

    /// Sends the clients' calls to another server on the same database.
    pub fn redirect(&mut self, channel: Channel) {
        self.channel = channel;
    }

    /// A connection for phones.
    pub fn channel(&self) -> Channel {
        self.channel.clone()
    }

    /// A client for the app's backend.
    pub fn sessions(&self) -> SessionServiceClient<Authorized> {
        SessionServiceClient::with_interceptor(self.channel(), self.backend_key.clone())
    }

    /// A client for a policy engine.
    pub fn verdicts(&self) -> VerdictServiceClient<Authorized> {
        VerdictServiceClient::with_interceptor(self.channel(), self.policy_key.clone())
    }

    /// A client for an operator.
    pub fn admin(&self) -> AdminServiceClient<Authorized> {
        AdminServiceClient::with_interceptor(self.channel(), self.admin_key.clone())
    }

    /// Drains the server, and then stops its private Postgres, if it has one.
    pub async fn stop(self) -> Result<()> {
        self.server.stop().await?;
        Ok(spawn_blocking(|| drop(self.postgres)).await?)
    }
}
