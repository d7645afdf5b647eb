//! Mutual TLS on the HTTP port. A handshake may go without a certificate, as the public documents
//! need none; the gate asks for one wherever it asks for an API key.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum_server::tls_rustls::RustlsConfig;
use rustls::{
    RootCertStore, ServerConfig,
    pki_types::{CertificateDer, pem::PemObject},
    server::WebPkiClientVerifier,
};

/// `tls`, but verifying any certificate that a client offers against the authorities in `pem`.
pub(super) fn verify(tls: &RustlsConfig, pem: &[u8]) -> Result<RustlsConfig> {
    let plain = tls.get_inner();
    let verifier = || -> Result<_> {
        let mut roots = RootCertStore::empty();
        for certificate in CertificateDer::pem_slice_iter(pem) {
            roots.add(certificate?)?;
        }
        let builder =
            WebPkiClientVerifier::builder_with_provider(roots.into(), plain.crypto_provider().clone());
        Ok(builder.allow_unauthenticated().build()?)
    };
    let mut mutual = ServerConfig::builder_with_provider(plain.crypto_provider().clone())
        .with_safe_default_protocol_versions()?
        .with_client_cert_verifier(
            verifier().context("tls.client_ca must hold one or more PEM certificates")?,
        )
        .with_cert_resolver(plain.cert_resolver.clone());
    mutual.alpn_protocols.clone_from(&plain.alpn_protocols);
    Ok(RustlsConfig::from_config(Arc::new(mutual)))
}
