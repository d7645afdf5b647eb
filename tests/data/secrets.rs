//! Neither a dump of the database nor the server's most talkative log holds a sample or a secret.

use std::fs::{self, File};

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use secrecy::ExposeSecret;
use stillyou::{
    clock::{Clock, timestamp},
    demo::phone::Activity,
    local::{ApiKey, Options},
};
use stillyou_proto::v1::*;
use tonic::transport::{Certificate, Channel, ClientTlsConfig};

use crate::{commands::stillyou, harness::*};

const DATABASE_PASSWORD: &str = "correct-horse-battery";

/// Bytes as they would show in text: as they are, in hex, as a `Debug` list, and in base64 at any offset.
fn spellings(bytes: &[u8]) -> Vec<String> {
    let list = format!("{bytes:?}").trim_matches(['[', ']']).to_owned();
    let in_base64 = (0..3).flat_map(|skip| {
        let whole = &bytes[skip..][..(bytes.len() - skip) / 3 * 3];
        [BASE64_STANDARD.encode(whole), BASE64_URL_SAFE_NO_PAD.encode(whole)]
    });
    [hex::encode(bytes), list]
        .into_iter()
        .chain(String::from_utf8(bytes.to_vec()).ok())
        .chain(in_base64)
        .collect()
}

/// A stretch of a swipe's positions as protobuf packs them, and one of them in decimal.
fn traces_of(batch: &Batch) -> Vec<String> {
    let x_px =
        batch.events.as_ref().and_then(|events| events.touches.as_ref()?.x_px.get(1..5)).unwrap_or_default();
    let decimal = x_px.iter().map(f32::to_string).find(|text| text.len() >= 9);
    let packed: Vec<u8> = x_px.iter().flat_map(|x| x.to_le_bytes()).collect();
    if packed.is_empty() { Vec::new() } else { spellings(&packed).into_iter().chain(decimal).collect() }
}

async fn users_key(world: &World, operators_key: &[u8]) -> Vec<u8> {
    let query = sqlx::query_scalar("SELECT wrapped_key FROM users");
    let mut wrapped: Vec<u8> = query.fetch_one(&mut world.sql().await).await.unwrap();
    let (nonce, sealed) = wrapped.split_first_chunk_mut::<NONCE_LEN>().unwrap();
    let cipher = LessSafeKey::new(UnboundKey::new(&AES_256_GCM, operators_key).unwrap());
    cipher.open_in_place(Nonce::assume_unique_for_key(*nonce), Aad::from(USER), sealed).unwrap().to_vec()
}

#[tokio::test]
async fn a_dump_and_the_log_hold_no_samples_and_no_secrets() {
    let mut world = World::run(Options { clock: Clock::system(), ..World::options(|_| {}).await }).await;
    let folder = tempfile::tempdir().unwrap();
    let (pem_file, log_file) = (folder.path().join("tls.pem"), folder.path().join("log"));
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    fs::write(&pem_file, identity.cert.pem() + &identity.signing_key.serialize_pem()).unwrap();
    let operators_key = world.server.config().encryption.keys["local"].expose_secret().to_owned();
    let _server = stillyou(&["serve"])
        .env("STILLYOU_LISTEN", "127.0.0.1:0")
        .env("STILLYOU_LOG__FILTER", "trace")
        .env(
            "STILLYOU_DATABASE__URL",
            world.database_url().replacen('@', &format!(":{DATABASE_PASSWORD}@"), 1),
        )
        .env("STILLYOU_ENCRYPTION__KEY_ID", "local")
        .env("STILLYOU_ENCRYPTION__KEYS__LOCAL", &operators_key)
        .envs([("STILLYOU_TLS__CERTIFICATE", &pem_file), ("STILLYOU_TLS__KEY", &pem_file)])
        .env("STILLYOU_ONNX_RUNTIME", stillyou::local::onnx_runtime::library().unwrap())
        .stderr(File::create(&log_file).unwrap())
        .spawn()
        .unwrap();
    let log = || fs::read_to_string(&log_file).unwrap();
    let listening = || {
        let line = log().lines().find(|line| line.contains(r#""message":"listening""#))?.to_owned();
        Some(serde_json::from_str::<serde_json::Value>(&line).ok()?["address"].as_str()?.to_owned())
    };
    eventually("the server to listen", async || listening().is_some()).await;
    let tls = ClientTlsConfig::new().ca_certificate(Certificate::from_pem(identity.cert.pem()));
    let endpoint = Channel::from_shared(format!("https://{}", listening().unwrap())).unwrap();
    world.server.redirect(endpoint.tls_config(tls).unwrap().connect_lazy());

    let (mut handset, mut samples, mut secrets) = (Handset::new(), Vec::new(), Vec::new());
    for session in ["first", "second"] {
        let time = Some(timestamp(world.clock.now() - 10 * SECOND));
        let ticket =
            world.start(session, Authentication { time, methods: vec![PASSKEY.into()] }).await.ticket;
        handset.attach(&world, &ticket).await.unwrap();
        for _ in 0..15 {
            let batch = handset.second(&world, Activity::Swiping);
            world.push(handset.sign(&batch)).await.unwrap();
            world.push(Handset::new().sign(&batch)).await.unwrap_err();
            samples.extend(traces_of(&batch));
        }
        handset.attach(&world, &format!("{ticket}x")).await.unwrap_err();
        secrets.push(ticket.into_bytes());
    }
    world.explain("second").await;
    let export = world.export(USER).await.concat();
    assert!(
        samples.iter().any(|trace| export.contains(trace)),
        "the search must find samples where they are"
    );
    assert_eq!(
        world.count("SELECT count(*) + (SELECT count(sealed) FROM checkpoints) FROM profiles").await,
        2
    );

    let operators_key = BASE64_STANDARD.decode(operators_key).unwrap();
    let keys = [&world.server.backend_key, &world.server.policy_key, &world.server.admin_key];
    secrets.extend(keys.map(|ApiKey(key)| key.clone().into_bytes()));
    secrets.extend([users_key(&world, &operators_key).await, operators_key, DATABASE_PASSWORD.into()]);
    secrets.push(identity.signing_key.serialize_der());
    let dump = dump(world.database_url()).await;
    let receipt = world.erase(USER).await;
    eventually("the receipt to be logged", async || log().contains(&receipt)).await;

    let log = log().replace(&receipt, "");
    assert!(log.contains("TRACE") && !log.contains(USER), "an erased user must not live on in the log");
    for needle in secrets.iter().flat_map(|secret| spellings(secret)).chain(samples) {
        assert!(!dump.contains(&needle), "the dump holds {needle}");
        assert!(!log.contains(&needle), "the log holds {needle}");
    }
}
