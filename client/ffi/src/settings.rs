//! What the app chooses, and the way to the server that follows from it.

use std::{net::IpAddr, time::Duration};

use rustls_pki_types::{CertificateDer, pem::PemObject};
use stillyou_client::{Endpoint, Options};
use tonic::transport::{Certificate, ClientTlsConfig, Uri};

use crate::error::MonitorError;

/// Long enough to read a screen, so that the motion before the next press is there.
const MOTION_LINGER: Duration = Duration::from_secs(30);

/// What the app chooses.
#[derive(Debug, Default, uniffi::Record)]
pub struct MonitorSettings {
    /// The server, such as `https://stillyou.example.com:50051`. Plain `http` is only for loopback.
    pub url: String,
    /// Certificates in PEM of the only authorities to trust. Without it, Mozilla's are trusted.
    #[uniffi(default = None)]
    pub authorities_pem: Option<String>,
    /// How long `attach`, `resume` and `flush` wait through trouble before they throw. 30 seconds if unset.
    #[uniffi(default = None)]
    pub patience: Option<Duration>,
    /// How long motion is wanted after the latest touch or key. 30 seconds if unset; zero turns motion off.
    #[uniffi(default = None)]
    pub motion_linger: Option<Duration>,
}

impl MonitorSettings {
    pub(crate) fn options(&self) -> Options {
        let defaults = Options::default();
        Options { patience: self.patience.unwrap_or(defaults.patience), ..defaults }
    }

    pub(crate) fn linger(&self) -> Duration {
        self.motion_linger.unwrap_or(MOTION_LINGER)
    }

    /// These sockets are outside Android's cleartext policy and App Transport Security, so this is the
    /// only guard against sending biometrics in the clear.
    pub(crate) fn endpoint(&self) -> Result<Endpoint, MonitorError> {
        let bad_url =
            |flaw: &str| MonitorError::BadSettings { reason: format!("url: {:?} {flaw}", self.url) };
        let uri: Uri = self.url.trim().parse().map_err(|_| bad_url("is not a URL"))?;
        match uri.scheme_str() {
            Some("https") => {
                Endpoint::from(uri).tls_config(self.trust()?).map_err(|_| bad_url("has no valid host"))
            }
            Some("http") if uri.host().is_some_and(is_loopback) && self.authorities_pem.is_none() => {
                Ok(uri.into())
            }
            _ => Err(bad_url("must start with https://; http is only for loopback, without authorities")),
        }
    }

    /// The phone's own store is not used, so an authority that someone installed there is not trusted.
    fn trust(&self) -> Result<ClientTlsConfig, MonitorError> {
        let Some(pem) = &self.authorities_pem else {
            return Ok(ClientTlsConfig::new().trust_anchors(webpki_roots::TLS_SERVER_ROOTS.to_vec()));
        };
        match CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([_, ..]) => Ok(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(pem))),
            _ => Err(MonitorError::BadSettings {
                reason: "authoritiesPem: must be one or more certificates in PEM".to_owned(),
            }),
        }
    }
}

fn is_loopback(host: &str) -> bool {
    host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Nothing here connects.
    fn flaw(url: &str, authorities_pem: Option<&str>) -> Option<String> {
        let (url, authorities_pem) = (url.to_owned(), authorities_pem.map(str::to_owned));
        let settings = MonitorSettings { url, authorities_pem, ..MonitorSettings::default() };
        settings.endpoint().err().map(|error| error.to_string())
    }

    #[test]
    fn only_loopback_goes_without_tls() {
        for url in ["https://bank.test", "http://127.0.0.1:50051", "http://[::1]:1", " http://localhost:1\n"]
        {
            assert_eq!(flaw(url, None), None);
        }
        for url in
            ["http://bank.test", "http://localhost.bank.test", "http://localhost@bank.test", "bank.test:1"]
        {
            assert!(flaw(url, None).unwrap().contains("must start with https://"), "{url}");
        }
        assert!(flaw("", None).unwrap().contains("is not a URL"));
    }

    #[test]
    fn authorities_that_would_go_unused_are_an_error() {
        for pem in ["", "ca.pem", "-----BEGIN CERTIFICATE-----\nAAAA"] {
            assert!(flaw("https://bank.test", Some(pem)).unwrap().starts_with("authoritiesPem:"), "{pem}");
        }
        assert!(flaw("http://localhost", Some("")).unwrap().contains("must start with https://"));
    }
}
