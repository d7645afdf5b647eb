//! Access tokens, as an identity provider would issue them. The key lasts as long as the process.

use std::time::Duration;

use anyhow::Result;
use aws_lc_rs::signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair};
use axum::http::StatusCode;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation, decode, encode, jwk::Jwk};
use serde::Deserialize;
use serde_json::{Value, json};
use stillyou_engine::time::Time;

/// Both the issuer and the audience in compose.yaml.
const NAME: &str = "sample-app";

const LIFETIME: Duration = Duration::from_hours(1);

/// The user and the session, as StillYou knows them.
#[derive(Deserialize)]
pub struct Subject {
    pub sub: String,
    pub sid: String,
}

pub struct Issuer {
    private: EncodingKey,
    public: Jwk,
}

impl Issuer {
    pub fn new() -> Result<Self> {
        let pair = EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING)?;
        let private = EncodingKey::from_ec_der(pair.to_pkcs8v1()?.as_ref());
        let mut public = Jwk::from_encoding_key(&private, Algorithm::ES256)?;
        // A new id makes StillYou fetch the keys again after a restart.
        public.common.key_id = Some(rand::random::<u64>().to_string());
        Ok(Self { private, public })
    }

    pub fn keys(&self) -> Value {
        json!({ "keys": [self.public] })
    }

    pub fn issue(
        &self,
        to: &Subject,
        acr: &str,
        method: &str,
        at: Time,
    ) -> Result<String, (StatusCode, String)> {
        let claims = json!({
            "iss": NAME, "aud": NAME, "sub": to.sub, "sid": to.sid, "acr": acr, "amr": [method],
            "auth_time": at.0 as f64 / 1e6, "exp": (at + LIFETIME).0 / 1_000_000,
        });
        let header = Header { kid: self.public.common.key_id.clone(), ..Header::new(Algorithm::ES256) };
        encode(&header, &claims, &self.private)
            .map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))
    }

    pub fn subject_of(&self, token: &str) -> Option<Subject> {
        let mut validation = Validation::new(Algorithm::ES256);
        validation.set_audience(&[NAME]);
        Some(decode(token, &DecodingKey::from_jwk(&self.public).ok()?, &validation).ok()?.claims)
    }
}
