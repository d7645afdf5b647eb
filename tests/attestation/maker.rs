//! A phone maker of the tests' own: a root, and attestations under it in both platforms' formats.

use std::{fs, path::PathBuf};

use aws_lc_rs::digest::{SHA256, digest};
use ciborium::{Value, cbor};
use rcgen::*;
use stillyou::config::{AndroidApps, AppleApps, AttestationSettings};
use stillyou_proto::v1::{AndroidChain, Attestation, attestation::Platform};
use tempfile::TempDir;
use yasna::{DERWriter, Tag};

const PACKAGE: &str = "com.example.bank";
const SIGNER: [u8; 32] = [7; 32];
const APP_ID: &str = "ABCDE12345.com.example.bank";

/// The serial number of the certificate that issues every leaf.
pub const SERIAL: u64 = 0x0bad_cafe;

/// What an Android attestation says. The default is a good one.
#[derive(Clone)]
pub struct AndroidClaims {
    pub levels: [i64; 2],
    pub origin: i64,
    pub locked: bool,
    pub boot_state: i64,
    pub package: &'static str,
    pub signer: [u8; 32],
    pub from_factory: bool,
    pub expired: bool,
    /// Whether the leaf's issuer is itself an attested key.
    pub extended: bool,
}

impl Default for AndroidClaims {
    fn default() -> Self {
        Self {
            levels: [1, 1],
            origin: 0,
            locked: true,
            boot_state: 0,
            package: PACKAGE,
            signer: SIGNER,
            from_factory: false,
            expired: false,
            extended: false,
        }
    }
}

/// What an App Attest object says. The default is a good one.
pub struct AppleClaims {
    pub app_id: &'static str,
    pub environment: &'static [u8; 16],
    pub counter: u32,
    pub credential_id: Option<[u8; 32]>,
    pub expired: bool,
}

impl Default for AppleClaims {
    fn default() -> Self {
        let environment = b"appattest\0\0\0\0\0\0\0";
        Self { app_id: APP_ID, environment, counter: 0, credential_id: None, expired: false }
    }
}

pub struct Maker {
    root: CertifiedIssuer<'static, KeyPair>,
    folder: TempDir,
}

impl Maker {
    pub fn new() -> Self {
        let key = KeyPair::generate_for(&PKCS_ECDSA_P384_SHA384).unwrap();
        let root = CertifiedIssuer::self_signed(CertificateParams::default(), key).unwrap();
        let maker = Self { root, folder: TempDir::new().unwrap() };
        fs::write(maker.file("roots.pem"), maker.root.pem()).unwrap();
        maker.publish(r#"{"entries": {}}"#);
        maker
    }

    pub fn settings(&self) -> AttestationSettings {
        let roots = Some(self.file("roots.pem"));
        let android = AndroidApps {
            packages: vec![PACKAGE.into()],
            signing_certificates: vec![SIGNER.map(|byte| format!("{byte:02X}")).join(":")],
            revocations: self.file("status.json"),
            roots: roots.clone(),
        };
        let apple = AppleApps { app_ids: vec![APP_ID.into()], development: false, roots };
        AttestationSettings { android: Some(android), apple: Some(apple) }
    }

    /// Replaces the revocation list.
    pub fn publish(&self, list: &str) {
        fs::write(self.file("status.json"), list).unwrap();
    }

    pub fn revoke(&self, serial: &str) {
        self.publish(&format!(r#"{{"entries": {{"{serial}": {{"status": "REVOKED"}}}}}}"#));
    }

    /// The leaf, its issuer and the root.
    pub fn chain(&self, claims: &AndroidClaims, challenge: &[u8], key: &[u8]) -> Vec<Vec<u8>> {
        let description = key_description(claims, challenge);
        let extension = CustomExtension::from_oid_content(&[1, 3, 6, 1, 4, 1, 11129, 2, 1, 17], description);
        let mut issuer = dated(claims.expired);
        issuer.custom_extensions.extend(claims.extended.then(|| extension.clone()));
        if claims.from_factory {
            issuer.distinguished_name.push(DnType::from_oid(&[2, 5, 4, 5]), "e18c4f2ca699739a");
        }
        let mut leaf = dated(true);
        leaf.custom_extensions.push(extension);
        let mut chain = self.issue(leaf, key, issuer);
        chain.push(self.root.der().to_vec());
        chain
    }

    pub fn android(&self, claims: &AndroidClaims, challenge: &[u8], key: &[u8]) -> Attestation {
        android(self.chain(claims, challenge, key))
    }

    pub fn apple(&self, claims: &AppleClaims, challenge: &[u8], key: &[u8]) -> Attestation {
        let credential = KeyPair::generate().unwrap();
        let id = claims.credential_id.map_or_else(|| sha256(&[credential.public_key_raw()]), Vec::from);
        let app = sha256(&[claims.app_id.as_bytes()]);
        let data =
            [&app[..], &[0x40], &claims.counter.to_be_bytes(), claims.environment, &[0, 32], &id].concat();
        let nonce = sha256(&[&data, &sha256(&[challenge, key])]);
        let nonce = yasna::construct_der(|der| {
            der.write_sequence(|der| der.next().write_tagged(Tag::context(1), |der| der.write_bytes(&nonce)));
        });
        let mut leaf = dated(claims.expired);
        leaf.custom_extensions
            .push(CustomExtension::from_oid_content(&[1, 2, 840, 113635, 100, 8, 2], nonce));
        let chain = self.issue(leaf, credential.public_key_raw(), dated(false));
        let chain = Value::Array(chain.into_iter().map(Value::Bytes).collect());
        let data = Value::Bytes(data);
        let object = cbor!({"fmt" => "apple-appattest", "attStmt" => {"x5c" => chain}, "authData" => data});
        let mut bytes = Vec::new();
        ciborium::into_writer(&object.unwrap(), &mut bytes).unwrap();
        Attestation { platform: Some(Platform::Apple(bytes)) }
    }

    fn issue(&self, leaf: CertificateParams, key: &[u8], mut issuer: CertificateParams) -> Vec<Vec<u8>> {
        issuer.serial_number = Some(SERIAL.into());
        let issuer = CertifiedIssuer::signed_by(issuer, KeyPair::generate().unwrap(), &self.root).unwrap();
        vec![leaf.signed_by(&Point(key), &issuer).unwrap().der().to_vec(), issuer.der().to_vec()]
    }

    fn file(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

pub fn android(certificates: Vec<Vec<u8>>) -> Attestation {
    Attestation { platform: Some(Platform::Android(AndroidChain { certificates })) }
}

struct Point<'a>(&'a [u8]);

impl PublicKeyData for Point<'_> {
    fn der_bytes(&self) -> &[u8] {
        self.0
    }

    fn algorithm(&self) -> &'static SignatureAlgorithm {
        &PKCS_ECDSA_P256_SHA256
    }
}

fn dated(expired: bool) -> CertificateParams {
    let mut params = CertificateParams::default();
    params.not_after = date_time_ymd(if expired { 2001 } else { 2999 }, 1, 1);
    params
}

fn sha256(parts: &[&[u8]]) -> Vec<u8> {
    digest(&SHA256, &parts.concat()).as_ref().to_vec()
}

fn key_description(claims: &AndroidClaims, challenge: &[u8]) -> Vec<u8> {
    let app = yasna::construct_der(|der| {
        der.write_sequence(|der| {
            der.next().write_set(|der| {
                der.next().write_sequence(|der| {
                    der.next().write_bytes(claims.package.as_bytes());
                    der.next().write_u8(1);
                });
            });
            der.next().write_set(|der| der.next().write_bytes(&claims.signer));
        });
    });
    let root_of_trust = |der: DERWriter| {
        der.write_sequence(|der| {
            der.next().write_bytes(&[0; 32]);
            der.next().write_bool(claims.locked);
            der.next().write_enum(claims.boot_state);
        });
    };
    yasna::construct_der(|der| {
        der.write_sequence(|der| {
            for level in claims.levels {
                der.next().write_u16(300);
                der.next().write_enum(level);
            }
            der.next().write_bytes(challenge);
            der.next().write_bytes(&[]);
            der.next().write_sequence(|der| {
                der.next().write_tagged(Tag::context(709), |der| der.write_bytes(&app))
            });
            der.next().write_sequence(|der| {
                der.next().write_tagged(Tag::context(702), |der| der.write_i64(claims.origin));
                der.next().write_tagged(Tag::context(704), root_of_trust);
            });
        });
    })
}
