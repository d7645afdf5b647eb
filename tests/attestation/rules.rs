//! Each thing that an attestation must get right.

use std::fs;

use stillyou::{
    attestation::{Flaw, Subject, Verifier},
    clock::Clock,
    config::AttestationSettings,
};
use stillyou_engine::session::KeyProtection::{self, *};
use stillyou_proto::v1::{Attestation, attestation::Platform};

use super::maker::*;

const CHALLENGE: &[u8] = b"ours";
const KEY: &[u8] = &[4; 65];

fn verify(settings: &AttestationSettings, attestation: &Attestation) -> Result<KeyProtection, Flaw> {
    let subject = Subject { challenge: CHALLENGE, public_key: KEY };
    Ok(Verifier::new(settings).unwrap().verify(attestation, subject, Clock::system().now())?.protection)
}

#[test]
fn an_android_key_is_graded_by_what_its_hardware_says() {
    let (maker, good) = (Maker::new(), AndroidClaims::default);
    for (claims, expected) in [
        (good(), Ok(Tee)),
        (AndroidClaims { levels: [2, 2], ..good() }, Ok(StrongBox)),
        (AndroidClaims { levels: [1, 2], ..good() }, Ok(Tee)),
        (AndroidClaims { levels: [0, 1], ..good() }, Err(Flaw::Software)),
        (AndroidClaims { levels: [1, 0], ..good() }, Err(Flaw::Software)),
        (AndroidClaims { levels: [1, 3], ..good() }, Err(Flaw::Malformed("key description"))),
        (AndroidClaims { origin: 2, ..good() }, Err(Flaw::Software)),
        (AndroidClaims { locked: false, ..good() }, Ok(UnverifiedSystem)),
        (AndroidClaims { boot_state: 1, ..good() }, Ok(UnverifiedSystem)),
        (AndroidClaims { package: "com.example.bank2", ..good() }, Err(Flaw::OtherApp)),
        (AndroidClaims { signer: [8; 32], ..good() }, Err(Flaw::OtherApp)),
        (AndroidClaims { expired: true, ..good() }, Err(Flaw::OutOfDate)),
        (AndroidClaims { expired: true, from_factory: true, ..good() }, Ok(Tee)),
        (AndroidClaims { extended: true, ..good() }, Err(Flaw::Extended)),
    ] {
        assert_eq!(verify(&maker.settings(), &maker.android(&claims, CHALLENGE, KEY)), expected);
    }
}

#[test]
fn an_app_attest_object_must_be_new_and_from_our_app_in_production() {
    let (maker, good) = (Maker::new(), AppleClaims::default);
    let in_development = || AppleClaims { environment: b"appattestdevelop", ..good() };
    for (claims, expected) in [
        (good(), Ok(AppAttest)),
        (AppleClaims { app_id: "OTHER12345.com.example.bank", ..good() }, Err(Flaw::OtherApp)),
        (in_development(), Err(Flaw::Development)),
        (AppleClaims { counter: 1, ..good() }, Err(Flaw::Malformed("authenticator data"))),
        (AppleClaims { credential_id: Some([1; 32]), ..good() }, Err(Flaw::Malformed("authenticator data"))),
        (AppleClaims { expired: true, ..good() }, Err(Flaw::OutOfDate)),
    ] {
        assert_eq!(verify(&maker.settings(), &maker.apple(&claims, CHALLENGE, KEY)), expected);
    }
    let mut settings = maker.settings();
    settings.apple.as_mut().unwrap().development = true;
    assert_eq!(verify(&settings, &maker.apple(&in_development(), CHALLENGE, KEY)), Ok(AppAttest));
}

#[test]
fn an_attestation_holds_for_one_challenge_one_key_and_one_root() {
    let (maker, stranger) = (Maker::new(), Maker::new());
    let (android, apple) = (&AndroidClaims::default(), &AppleClaims::default());
    for (attestation, flaw) in [
        (maker.android(android, b"theirs", KEY), Flaw::OtherChallenge),
        (maker.apple(apple, b"theirs", KEY), Flaw::OtherChallenge),
        (maker.android(android, CHALLENGE, &[5; 65]), Flaw::OtherKey),
        (maker.apple(apple, CHALLENGE, &[5; 65]), Flaw::OtherChallenge),
        (stranger.android(android, CHALLENGE, KEY), Flaw::Untrusted),
        (stranger.apple(apple, CHALLENGE, KEY), Flaw::Untrusted),
    ] {
        assert_eq!(verify(&maker.settings(), &attestation), Err(flaw));
    }
    let mut pinned = maker.settings();
    (pinned.android.as_mut().unwrap().roots, pinned.apple.as_mut().unwrap().roots) = (None, None);
    for attestation in [maker.android(android, CHALLENGE, KEY), maker.apple(apple, CHALLENGE, KEY)] {
        assert_eq!(verify(&pinned, &attestation), Err(Flaw::Untrusted));
        assert_eq!(verify(&AttestationSettings::default(), &attestation), Err(Flaw::NotConfigured));
    }
}

#[test]
fn a_chain_may_omit_its_root_and_nothing_else() {
    let maker = Maker::new();
    let chain = |maker: &Maker| maker.chain(&AndroidClaims::default(), CHALLENGE, KEY).try_into().unwrap();
    let ([leaf, issuer, root], [forged, ..]): ([Vec<u8>; 3], [Vec<u8>; 3]) =
        (chain(&maker), chain(&Maker::new()));
    for (certificates, expected) in [
        (vec![&leaf, &issuer], Ok(Tee)),
        (vec![&leaf, &root], Err(Flaw::Untrusted)),
        (vec![&forged, &issuer, &root], Err(Flaw::Untrusted)),
        (vec![&root, &issuer, &leaf], Err(Flaw::Untrusted)),
        (vec![&issuer, &root], Err(Flaw::Malformed("extension"))),
        (vec![&root], Err(Flaw::Untrusted)),
        (vec![], Err(Flaw::Untrusted)),
        (vec![&root; 9], Err(Flaw::TooLarge)),
        (vec![&vec![0; 40_000]], Err(Flaw::TooLarge)),
    ] {
        let attestation = android(certificates.into_iter().cloned().collect());
        assert_eq!(verify(&maker.settings(), &attestation), expected);
    }
}

#[test]
fn a_cut_or_deeply_nested_object_is_only_a_flaw() {
    let maker = Maker::new();
    let Some(Platform::Apple(whole)) = maker.apple(&AppleClaims::default(), CHALLENGE, KEY).platform else {
        unreachable!()
    };
    let cuts = (0..whole.len()).step_by(37).map(|length| whole[..length].to_vec());
    for object in cuts.chain([vec![0x81; 30_000], vec![0x5b; 9]]) {
        let attestation = Attestation { platform: Some(Platform::Apple(object)) };
        assert_eq!(verify(&maker.settings(), &attestation), Err(Flaw::Malformed("CBOR")));
    }
}

#[test]
fn a_serial_number_is_revoked_however_it_is_written() {
    let maker = Maker::new();
    let attestation = maker.android(&AndroidClaims::default(), CHALLENGE, KEY);
    for serial in ["badcafe", "0BADCAFE", "0b:ad:ca:fe", &SERIAL.to_string()] {
        maker.revoke(serial);
        assert_eq!(verify(&maker.settings(), &attestation), Err(Flaw::Revoked), "{serial}");
    }
    maker.publish("\u{feff}{\"entries\": {\r\n\"badcafe\": {\"status\": \"SUSPENDED\"}}}\r\n");
    assert_eq!(verify(&maker.settings(), &attestation), Err(Flaw::Revoked));
    maker.revoke("badcaff");
    assert_eq!(verify(&maker.settings(), &attestation), Ok(Tee));
}

#[test]
fn settings_that_cannot_work_are_refused_by_name() {
    let maker = Maker::new();
    let refused = |settings: AttestationSettings, words: &str| {
        let error = format!("{:#}", Verifier::new(&settings).err().unwrap());
        assert!(error.contains(words), "{error}");
    };
    let mut settings = maker.settings();
    settings.android.as_mut().unwrap().signing_certificates = vec!["AB:CD".into()];
    refused(settings, "signing_certificates");
    let mut settings = maker.settings();
    settings.apple.as_mut().unwrap().app_ids = vec!["com.example.bank".into()];
    refused(settings, "team id");
    for list in ["", "<html>", "{}", r#"{"entries": {"none": {}}}"#] {
        maker.publish(list);
        refused(maker.settings(), "status.json");
    }
    fs::write(maker.settings().apple.unwrap().roots.unwrap(), "").unwrap();
    refused(maker.settings(), "no PEM certificate");
}
