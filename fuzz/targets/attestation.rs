//! The same bytes as an App Attest object, and as an Android chain of DER certificates end to end.
//!
//! The verifier's sources are compiled in here, since the whole server would take long to instrument.
#![no_main]
#![allow(dead_code, reason = "the server uses the rest")]

#[path = "../../server/src/attestation/mod.rs"]
mod attestation;
#[path = "../../server/src/config/attestation.rs"]
mod config;

// No mutation keeps a signature valid, so what lies behind the signatures is called directly.
#[path = "../../server/src/attestation/chain.rs"]
mod chain;
#[path = "../../server/src/attestation/key_description.rs"]
mod key_description;

mod crypto {
    pub fn sha256(bytes: &[u8]) -> ring::digest::Digest {
        ring::digest::digest(&ring::digest::SHA256, bytes)
    }
}

use std::sync::LazyLock;

use attestation::{Flaw, Subject, Verifier};
use stillyou_engine::time::Time;
use stillyou_proto::v1::{AndroidChain, Attestation, attestation::Platform};
use x509_parser::{asn1_rs::Any, prelude::*};

static VERIFIER: LazyLock<Verifier> = LazyLock::new(|| {
    let settings = serde_json::json!({
        "android": {
            "packages": ["com.example"],
            "signing_certificates": ["00".repeat(32)],
            "revocations": "fuzz/revocations.json",
        },
        "apple": { "app_ids": ["ABCDE12345.com.example"] },
    });
    Verifier::new(&serde_json::from_value(settings).unwrap()).unwrap()
});

libfuzzer_sys::fuzz_target!(|bytes| {
    let (mut certificates, mut rest) = (Vec::new(), bytes);
    while let Ok((after, _)) = Any::from_der(rest) {
        certificates.push(rest[..rest.len() - after.len()].to_vec());
        rest = after;
    }
    for platform in [Platform::Apple(bytes.to_vec()), Platform::Android(AndroidChain { certificates })] {
        let (attestation, subject) =
            (Attestation { platform: Some(platform) }, Subject { challenge: b"ours", public_key: b"ours" });
        assert!(VERIFIER.verify(&attestation, subject, Time(1_611_404_100_000_000)).is_err());
    }
    if let Ok((_, leaf)) = X509Certificate::from_der(bytes) {
        for extension in leaf.extensions() {
            key_description::KeyDescription::parse(extension.value);
        }
    }
});
