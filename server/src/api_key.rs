//! API keys. Each has one role, and only its hash is stored.

use std::{fmt, sync::Arc, time::Duration};

use axum_server::tls::TlsInfo;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use moka::sync::Cache;
use stillyou_engine::time::Time;
use tonic::{Extensions, transport::server::TlsConnectInfo};

use crate::{clock::Clock, crypto::sha256, refusal::Refusal, seats::Peer, store::Store};

/// How long a replica remembers a key, and so how long a revoked one may still work.
const REMEMBERED_FOR: Duration = Duration::from_secs(2);

/// Which service a key may call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum, sqlx::Type)]
#[sqlx(type_name = "text", rename_all = "lowercase")]
pub enum Role {
    /// The app's backend: starts and ends sessions, and reports step-ups.
    Backend,
    /// A policy engine: checks sessions.
    Policy,
    /// An operator: lists, explains and revokes.
    Admin,
    /// Someone who answers users: reads the console, and changes nothing.
    Support,
    /// Prometheus: reads metrics.
    Metrics,
}

impl fmt::Display for Role {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// Spells 256 secret bits as a key. That many need no salt or slow hash.
pub fn spell(secret: &[u8]) -> String {
    format!("sy_{}", BASE64_URL_SAFE_NO_PAD.encode(secret))
}

/// What is stored of a key.
#[derive(Clone)]
pub struct KnownKey {
    /// Whose it is.
    pub name: Arc<str>,
    /// What it may call.
    pub role: Role,
    /// When it stops working, if a rotation has replaced it.
    pub until: Option<Time>,
}

/// Checks callers' keys, and their certificates if the operator wants them.
#[derive(Clone)]
pub struct Gate {
    store: Store,
    clock: Clock,
    wants_certificates: bool,
    keys: Cache<Vec<u8>, KnownKey>,
}

impl Gate {
    /// A gate for the keys in `store`.
    pub fn new(store: Store, clock: Clock, wants_certificates: bool) -> Self {
        let keys = Cache::builder().max_capacity(10_000).time_to_live(REMEMBERED_FOR).build();
        Self { store, clock, wants_certificates, keys }
    }

    /// Admits a request, by its extensions and the value of its `authorization` header, to a door of
    /// role `needed`. Returns the name of its key.
    pub async fn require(
        &self,
        request: &Extensions,
        authorization: Option<&str>,
        needed: Role,
    ) -> Result<Arc<str>, Refusal> {
        self.require_certificate(request)?;
        self.require_key(authorization, needed).await
    }

    /// Refuses a request without a client certificate, if the operator wants them.
    pub fn require_certificate(&self, request: &Extensions) -> Result<(), Refusal> {
        if self.wants_certificates && !has_certificate(request) {
            Err(Refusal::NoCertificate)
        } else {
            Ok(())
        }
    }

    /// The same for a stream that has been admitted already.
    pub async fn require_key(&self, authorization: Option<&str>, needed: Role) -> Result<Arc<str>, Refusal> {
        let (_, key) = authorization
            .and_then(|value| value.split_once(' '))
            .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))
            .ok_or(Refusal::NoApiKey)?;
        let KnownKey { name, role, .. } = self.working(sha256(key.trim().as_bytes()).as_ref()).await?;
        if role == needed { Ok(name) } else { Err(Refusal::WrongRole(needed)) }
    }

    /// The key with this hash, if it still works.
    pub async fn working(&self, hash: &[u8]) -> Result<KnownKey, Refusal> {
        let known = match self.keys.get(hash) {
            Some(known) => known,
            None => {
                let known = self.store.api_key(hash).await?.ok_or(Refusal::NoApiKey)?;
                self.keys.insert(hash.to_vec(), known.clone());
                known
            }
        };
        if known.until.is_some_and(|until| self.clock.now() >= until) {
            Err(Refusal::NoApiKey)
        } else {
            Ok(known)
        }
    }
}

/// On either port, a certificate that does not verify has failed the handshake.
fn has_certificate(request: &Extensions) -> bool {
    let grpc = request.get::<TlsConnectInfo<Peer>>().and_then(TlsConnectInfo::peer_certs);
    grpc.is_some_and(|chain| !chain.is_empty())
        || request.get::<Arc<TlsInfo>>().is_some_and(|http| !http.peer_certificates.is_empty())
}
