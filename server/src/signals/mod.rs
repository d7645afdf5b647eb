//! A Shared Signals transmitter: pushes signed CAEP events to the configured receivers (RFC 8935).
//!
//! Delivery is at least once, and in order for each session. A repeated event keeps its `jti`.

mod event;

use std::{fs, sync::Arc, time::Duration};

use anyhow::{Context, Result, ensure};
use futures_util::future::try_join_all;
use jsonwebtoken::{
    Algorithm, EncodingKey, Header,
    jwk::{Jwk, PublicKeyUse, ThumbprintHash},
};
use reqwest::header::{ACCEPT, CONTENT_TYPE};
use secrecy::ExposeSecret;
use serde_json::{Value, json};

pub use self::event::Risk;
use crate::{
    api::in_time,
    authority::Authority,
    config::{Config, Receiver, SharedSignals},
    outbound,
    refusal::Refusal,
    store::Pending,
};

/// Where the events' public key is served.
pub const JWKS_PATH: &str = "/.well-known/jwks.json";

const POLL: Duration = Duration::from_millis(250);
const AT_ONCE: u32 = 16;
const LONGEST_RETRY: Duration = Duration::from_mins(5);

/// How long the event of a replica that died waits for another. It outlasts any one request.
const LEASE: Duration = outbound::PATIENCE.saturating_mul(3);

/// Signs and sends.
pub struct Transmitter {
    config: SharedSignals,
    /// Who names the users, if the config says.
    user_issuer: Option<String>,
    key: EncodingKey,
    header: Header,
    jwk: Jwk,
    client: reqwest::Client,
    authority: Arc<Authority>,
}

impl Transmitter {
    /// Reads the signing key and registers the receivers, if Shared Signals is configured.
    pub async fn new(config: &Config, authority: Arc<Authority>) -> Result<Option<Self>> {
        let Some(signals) = config.shared_signals.clone() else { return Ok(None) };
        ensure!(signals.issuer.0.path() == "/", "shared_signals.issuer must have no path");
        let path = &signals.signing_key;
        let pem = fs::read(path)
            .with_context(|| format!("cannot read shared_signals.signing_key, {}", path.display()))?;
        let not_rsa = "shared_signals.signing_key must be an RSA private key of at least 2048 bits, in PEM";
        let key = EncodingKey::from_rsa_pem(&pem).context(not_rsa)?;
        let mut jwk = Jwk::from_encoding_key(&key, Algorithm::RS256).context(not_rsa)?;
        let kid = Some(jwk.thumbprint(ThumbprintHash::SHA256)?);
        jwk.common.key_id.clone_from(&kid);
        jwk.common.public_key_use = Some(PublicKeyUse::Signature);
        let header = Header { typ: Some("secevent+jwt".to_owned()), kid, ..Header::new(Algorithm::RS256) };
        for name in signals.receivers.keys() {
            authority.store.add_receiver(name).await?;
        }
        let user_issuer = config.identity_provider.as_ref().map(|provider| provider.issuer.clone());
        Ok(Some(Self {
            config: signals,
            user_issuer,
            key,
            header,
            jwk,
            client: outbound::client()?,
            authority,
        }))
    }

    fn issuer(&self) -> String {
        self.config.issuer.0.origin().ascii_serialization()
    }

    /// The transmitter's configuration metadata. Streams are set up in config, so it names no endpoint for that.
    pub fn metadata(&self) -> Value {
        json!({
            "spec_version": "1_0",
            "issuer": self.issuer(),
            "jwks_uri": self.issuer() + JWKS_PATH,
            "delivery_methods_supported": ["urn:ietf:rfc:8935"],
            "default_subjects": "ALL",
        })
    }

    /// The key that verifies the events.
    pub fn jwks(&self) -> Value {
        json!({ "keys": [self.jwk] })
    }

    /// Serves every receiver until dropped. One that is slow or down holds up no other.
    pub async fn run(self: Arc<Self>) {
        let serve = async |(name, receiver): (&String, &Receiver)| loop {
            match in_time(self.deliver_due(name, receiver)).await {
                Ok(1..) => continue,
                Ok(0) => {}
                Err(error) => tracing::warn!(%error, "cannot read the outbox"),
            }
            tokio::time::sleep(POLL).await;
        };
        let mut receivers = Vec::new();
        for receiver in &self.config.receivers {
            receivers.push(serve(receiver));
        }
        futures_util::future::join_all(receivers).await;
    }

    /// Returns how many events the receiver accepted.
    async fn deliver_due(&self, name: &str, receiver: &Receiver) -> Result<usize, Refusal> {
        let now = self.authority.clock.now();
        let events = self.authority.store.lease_events(name, now, now + LEASE, AT_ONCE).await?;
        let deliveries: Vec<_> = events.iter().map(|event| self.deliver(name, receiver, event)).collect();
        Ok(try_join_all(deliveries).await?.into_iter().filter(|accepted| *accepted).count())
    }

    /// Even a refusal is retried: it is most often a wrong audience or credential, which someone will mend.
    async fn deliver(&self, name: &str, receiver: &Receiver, event: &Pending) -> Result<bool, Refusal> {
        let Authority { store, clock, .. } = &*self.authority;
        let Err(error) = self.push(receiver, event).await else {
            return store.event_delivered(name, event).await.map(|()| true);
        };
        tracing::warn!(
            receiver = name,
            attempts = event.attempts,
            error = format!("{error:#}"),
            "event not delivered"
        );
        let wait = (Duration::from_millis(500) * (1 << event.attempts.clamp(0, 16))).min(LONGEST_RETRY);
        store.event_failed(name, event, clock.now() + wait).await.map(|()| false)
    }

    async fn push(&self, receiver: &Receiver, event: &Pending) -> Result<()> {
        let claims = event::claims(
            event,
            &self.issuer(),
            &receiver.audience,
            self.user_issuer.as_deref(),
            self.authority.clock.now(),
        );
        let mut request = self
            .client
            .post(receiver.url.0.clone())
            .header(CONTENT_TYPE, "application/secevent+jwt")
            .header(ACCEPT, "application/json")
            .body(jsonwebtoken::encode(&self.header, &claims, &self.key)?);
        if let Some(token) = &receiver.bearer_token {
            request = request.bearer_auth(token.expose_secret());
        }
        let status = request.send().await.map_err(reqwest::Error::without_url)?.status();
        ensure!(status.is_success(), "the receiver answered {status}");
        Ok(())
    }
}
