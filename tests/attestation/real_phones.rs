//! Real phones' attestations under the pinned roots. `.ci/attestation` says where they are.

use std::{env, fs, path::Path, time::UNIX_EPOCH};

use base64::prelude::{BASE64_STANDARD, Engine};
use stillyou::{
    attestation::{Flaw, Subject, Verifier},
    config::{AndroidApps, AppleApps, AttestationSettings},
};
use stillyou_engine::{session::KeyProtection::*, time::Time};
use stillyou_proto::v1::{Attestation, attestation::Platform};
use x509_parser::pem::Pem;

use super::maker::{Maker, android};

const YEAR: std::time::Duration = std::time::Duration::from_hours(366 * 24);

fn read(file: &str) -> String {
    fs::read_to_string(Path::new(&env::var("ATTESTATIONS").unwrap()).join(file)).unwrap()
}

/// The first value under `key`, in a JSON or YAML file that has one to a line.
fn field<'a>(text: &'a str, key: &str) -> &'a str {
    let (_, rest) = text.split_once(key).unwrap();
    rest.lines().next().unwrap().trim_matches(['"', '\'', ':', ' ', ',', '[', ']'])
}

#[test]
#[ignore = "needs real phones' attestations"]
fn android_phones_are_graded_as_their_makers_describe_them() {
    let maker = Maker::new();
    for (name, expected, a_year_on) in [
        ("akita-sdk34-TEE_EC_NONE", Ok(UnverifiedSystem), Err(Flaw::OutOfDate)),
        ("akita-sdk34-TEE_RSA_NONE", Ok(UnverifiedSystem), Err(Flaw::OutOfDate)),
        ("blueline-sdk28-TEE_EC_NONE", Ok(UnverifiedSystem), Ok(UnverifiedSystem)),
        ("caiman-sdk36-TEE_EC_RKP", Ok(Tee), Err(Flaw::OutOfDate)),
        ("tegu-sdk36-TEE_EC_2026_ROOT", Ok(Tee), Err(Flaw::OutOfDate)),
        ("marlin-sdk29-TEE_EC_NONE", Err(Flaw::Untrusted), Err(Flaw::Untrusted)),
    ] {
        let (text, described) = (read(&format!("android/{name}.pem")), read(&format!("android/{name}.json")));
        let pems: Vec<_> = Pem::iter_from_buffer(text.as_bytes()).map(Result::unwrap).collect();
        let key = pems[0].parse_x509().unwrap().public_key().subject_public_key.data.to_vec();
        let challenge = BASE64_STANDARD.decode(field(&described, "attestationChallenge")).unwrap();
        let made_at = Time(1000 * field(&described, "creationDateTime").parse::<i64>().unwrap());
        let apps = AndroidApps {
            packages: vec![field(&described, "name").split('"').next().unwrap().into()],
            signing_certificates: vec![hex::encode(
                BASE64_STANDARD.decode(field(&described, "signatures")).unwrap(),
            )],
            roots: None,
            ..maker.settings().android.unwrap()
        };
        let verify = |apps: &AndroidApps, pems: &[Pem], challenge, now| {
            let verifier = Verifier::new(&AttestationSettings { android: Some(apps.clone()), apple: None });
            let attestation = android(pems.iter().map(|pem| pem.contents.clone()).collect());
            let proof = verifier.unwrap().verify(&attestation, Subject { challenge, public_key: &key }, now);
            proof.map(|proof| proof.protection)
        };
        assert_eq!(verify(&apps, &pems, &challenge, made_at), expected, "{name}");
        assert_eq!(verify(&apps, &pems[..pems.len() - 1], &challenge, made_at), expected, "{name}, no root");
        for years in [YEAR, 20 * YEAR] {
            assert_eq!(verify(&apps, &pems, &challenge, made_at + years), a_year_on, "{name}");
        }
        if expected.is_ok() {
            assert_eq!(verify(&apps, &pems, b"another", made_at), Err(Flaw::OtherChallenge));
            let others = AndroidApps { packages: vec!["com.example".into()], ..apps.clone() };
            assert_eq!(verify(&others, &pems, &challenge, made_at), Err(Flaw::OtherApp));
            maker.revoke(&pems[1].parse_x509().unwrap().raw_serial_as_string());
            assert_eq!(verify(&apps, &pems, &challenge, made_at), Err(Flaw::Revoked));
            maker.revoke("0");
        }
    }
}

#[test]
#[ignore = "needs real phones' attestations"]
fn iphones_vouch_for_their_client_data() {
    for name in ["ios-14.2", "ios-14.4"] {
        let text = read(&format!("apple/{name}.yaml"));
        let [object, client_data] = ["attestationBase64", "clientDataBase64"]
            .map(|key| BASE64_STANDARD.decode(field(&text, key)).unwrap());
        let attestation = Attestation { platform: Some(Platform::Apple(object)) };
        let app_id = format!("{}.{}", field(&text, "teamIdentifier"), field(&text, "bundleIdentifier"));
        let made_at = humantime::parse_rfc3339(field(&text, "timestamp")).unwrap();
        let made_at = Time(0) + made_at.duration_since(UNIX_EPOCH).unwrap();
        // Our client data is a challenge and then a key. These phones' own is cut in two to stand for them.
        let (challenge, key) = client_data.split_at(4);
        let verify = |app_id: &str, development, public_key, now| {
            let apple = Some(AppleApps { app_ids: vec![app_id.into()], development, roots: None });
            let verifier = Verifier::new(&AttestationSettings { android: None, apple }).unwrap();
            verifier
                .verify(&attestation, Subject { challenge, public_key }, now)
                .map(|proof| proof.protection)
        };
        assert_eq!(verify(&app_id, true, key, made_at), Ok(AppAttest), "{name}");
        assert_eq!(verify(&app_id, false, key, made_at), Err(Flaw::Development));
        assert_eq!(verify(&app_id, true, b"another", made_at), Err(Flaw::OtherChallenge));
        assert_eq!(verify("ABCDE12345.com.example", true, key, made_at), Err(Flaw::OtherApp));
        assert_eq!(verify(&app_id, true, key, made_at + YEAR), Err(Flaw::OutOfDate));
    }
}
