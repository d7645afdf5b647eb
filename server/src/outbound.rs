//! The server's HTTP requests: for the issuer's keys, and to receivers of events.

use std::{net::IpAddr, time::Duration};

use anyhow::{Context, Result};
use reqwest::{Client, Url, redirect};
use serde::Deserialize;

/// How long any one of them may take.
pub const PATIENCE: Duration = Duration::from_secs(4);

/// A URL that is safe to trust and to send secrets to: HTTPS, or on this machine.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct SecureUrl(pub Url);

impl TryFrom<String> for SecureUrl {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let url = Url::parse(&text).map_err(|error| format!("is not a URL: {error}"))?;
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let local = host == "localhost" || host.parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback());
        match url.scheme() {
            "https" => Ok(Self(url)),
            "http" if local => Ok(Self(url)),
            _ => Err("must start with https://, unless its host is loopback".to_owned()),
        }
    }
}

/// A client that trusts the system's certificates and goes only where it is sent.
pub fn client() -> Result<Client> {
    Client::builder()
        .timeout(PATIENCE)
        .redirect(redirect::Policy::none())
        .build()
        .context("cannot make an HTTPS client")
}
