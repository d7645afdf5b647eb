//! `stillyou health`: a probe for images that hold no other program.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::{Context, Result, ensure};
use reqwest::Client;

use super::output;
use crate::{config::Config, outbound::PATIENCE};

pub(super) async fn run(config: &Config) -> Result<()> {
    let mut address = config.http_address();
    match address {
        SocketAddr::V4(_) if address.ip().is_unspecified() => address.set_ip(Ipv4Addr::LOCALHOST.into()),
        SocketAddr::V6(_) if address.ip().is_unspecified() => address.set_ip(Ipv6Addr::LOCALHOST.into()),
        _ => {}
    }
    let url = format!("{}://{address}/readyz", if config.tls.is_some() { "https" } else { "http" });
    // The certificate is for the name that callers use. This asks our own listener, and sends no secret.
    let client =
        Client::builder().tls_danger_accept_invalid_certs(true).no_proxy().timeout(PATIENCE).build()?;
    let response = client.get(&url).send().await.with_context(|| format!("no server answers at {url}"))?;
    let (status, text) = (response.status(), response.text().await?);
    ensure!(status.is_success(), "not ready: {}", text.trim());
    output::line(text.trim())
}
