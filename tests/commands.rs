//! The `stillyou` binary as an operator runs it.

use std::{fs, path::Path, process::Stdio};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use stillyou::{
    clock::{Clock, timestamp},
    demo::phone::Activity,
    local::ApiKey,
};
use stillyou_proto::v1::{
    session_service_client::SessionServiceClient, telemetry_service_client::TelemetryServiceClient,
    verdict_service_client::VerdictServiceClient, *,
};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};
use tonic::{
    Code,
    transport::{Certificate, Channel, ClientTlsConfig},
};

use crate::harness::*;

pub fn stillyou(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_stillyou"));
    command.args(arguments).env_remove("STILLYOU_CONFIG").kill_on_drop(true);
    command
}

/// Standard output if the command succeeds, and standard error if it fails.
pub async fn outcome(command: &mut Command) -> Result<String, String> {
    let output = command.output().await.unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

pub async fn on(database: &str, arguments: &[&str]) -> Result<String, String> {
    outcome(stillyou(arguments).env("STILLYOU_DATABASE__URL", database)).await
}

async fn terminate(mut server: Child) {
    kill(Pid::from_raw(server.id().unwrap().cast_signed()), Signal::SIGTERM).unwrap();
    assert!(server.wait().await.unwrap().success());
}

#[track_caller]
fn assert_mentions(text: &str, words: &[&str]) {
    assert!(words.iter().all(|word| text.contains(word)), "{text:?} lacks one of {words:?}");
}

fn sign_in_now() -> StartRequest {
    start_request(
        "s",
        Authentication { time: Some(timestamp(Clock::system().now())), methods: vec![PASSKEY.into()] },
    )
}

#[tokio::test]
async fn serve_speaks_tls_logs_json_and_drains() {
    let (folder, database) = (tempfile::tempdir().unwrap(), new_database().await);
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    fs::write(folder.path().join("cert.pem"), identity.cert.pem()).unwrap();
    fs::write(folder.path().join("key.pem"), identity.signing_key.serialize_pem()).unwrap();
    let settings = format!(
        "listen = '127.0.0.1:0'\nonnx_runtime = {:?}\ntls = {{ certificate = 'cert.pem', key = 'key.pem' }}\nencryption.key_id = 'k1'",
        stillyou::local::onnx_runtime::library().unwrap()
    );
    fs::write(folder.path().join("stillyou.toml"), settings).unwrap();
    let mut serve = stillyou(&["serve", "--config", "stillyou.toml"]);
    serve
        .current_dir(&folder)
        .env("STILLYOU_DATABASE__URL", &database)
        .env("STILLYOU_ENCRYPTION__KEYS__K1", "A".repeat(43) + "=");

    assert_mentions(&outcome(&mut serve).await.unwrap_err(), &["stillyou migrate"]);
    on(&database, &["migrate"]).await.unwrap();
    let key = on(&database, &["keys", "create", "app", "--role", "backend"]).await.unwrap();
    let mut server = serve.stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    let listening: serde_json::Value =
        serde_json::from_str(&log.next_line().await.unwrap().unwrap()).unwrap();
    let address = listening["address"].as_str().unwrap();

    let tls = ClientTlsConfig::new()
        .ca_certificate(Certificate::from_pem(identity.cert.pem()))
        .domain_name("localhost");
    let channel =
        Channel::from_shared(format!("https://{address}")).unwrap().tls_config(tls).unwrap().connect_lazy();
    let backend = |channel| SessionServiceClient::with_interceptor(channel, ApiKey(key.trim().into()));
    assert!(!backend(channel.clone()).start(sign_in_now()).await.unwrap().into_inner().ticket.is_empty());
    let plain = Channel::from_shared(format!("http://{address}")).unwrap().connect_lazy();
    assert!(backend(plain).start(sign_in_now()).await.is_err());

    let mut acks =
        TelemetryServiceClient::new(channel).stream(tokio_stream::pending()).await.unwrap().into_inner();
    terminate(server).await;
    assert_refused(acks.message().await, Code::Unavailable, "shutting down");
    let mut messages = Vec::new();
    while let Some(line) = log.next_line().await.unwrap() {
        messages.push(serde_json::from_str::<serde_json::Value>(&line).unwrap()["message"].clone());
    }
    assert_eq!(messages, ["draining", "stopped"]);
}

#[tokio::test]
async fn serve_names_every_missing_setting() {
    let error = outcome(&mut stillyou(&["serve"])).await.unwrap_err();
    assert_mentions(&error, &["database.url", "encryption.key_id", "tls.certificate", "onnx_runtime"]);
}

#[tokio::test]
async fn an_unknown_or_senseless_setting_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("settings");
    for (text, words) in [
        ("[policy]\ngrase = '1s'", "grase"),
        ("\u{feff}[policy.levels.high]\r\nmin_trust = 0.2\r\n", "policy.levels.high.min_trust"),
        ("policy.grace = 'soon'", "policy.grace"),
    ] {
        fs::write(&file, text).unwrap();
        assert_mentions(
            &outcome(stillyou(&["migrate"]).env("STILLYOU_CONFIG", &file)).await.unwrap_err(),
            &[words],
        );
    }
    assert_mentions(
        &outcome(stillyou(&["migrate"]).env("STILLYOU_DATABASE_URL", "x")).await.unwrap_err(),
        &["database_url"],
    );
}

#[test]
fn a_list_in_the_file_replaces_its_default() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "[policy]\napprove_device_methods = []\nteach_profile_methods = ['otp']").unwrap();
    let policy = stillyou::config::Config::load(Some(file.path())).unwrap().0.policy;
    assert_eq!(
        (policy.approve_device_methods, policy.teach_profile_methods),
        (vec![], vec!["otp".to_owned()])
    );
}

/// Starts `stillyou dev`, and returns it with the variables that it printed.
async fn dev(folder: &Path) -> (Child, Vec<String>) {
    let mut command = stillyou(&["dev", "--listen", "127.0.0.1:0", "--data-dir", folder.to_str().unwrap()]);
    let mut server = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut lines = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut values = Vec::new();
    while values.len() < 5 {
        let line = lines.next_line().await.unwrap().unwrap();
        values.extend(line.split_once('=').map(|(_, value)| value.trim_matches('\'').to_owned()));
    }
    (server, values)
}

#[tokio::test]
async fn dev_keeps_its_data_and_keys_across_a_restart() {
    let folder = tempfile::tempdir().unwrap();
    let connect = |address: &str| Channel::from_shared(format!("http://{address}")).unwrap().connect_lazy();
    let (server, first) = dev(folder.path()).await;
    SessionServiceClient::with_interceptor(connect(&first[0]), ApiKey(first[1].clone()))
        .start(sign_in_now())
        .await
        .unwrap();
    terminate(server).await;

    let (server, second) = dev(folder.path()).await;
    let checked = VerdictServiceClient::with_interceptor(connect(&second[0]), ApiKey(first[2].clone()))
        .check(check_request("s"))
        .await;
    assert!(!checked.unwrap().into_inner().verdict.unwrap().reference.is_empty());
    assert_mentions(
        &outcome(&mut stillyou(&["users", "list", "--config", &second[4]])).await.unwrap(),
        &[USER],
    );
    let mut export = stillyou(&["users", "export", USER, "--config", &second[4], "--out"]);
    outcome(export.arg(folder.path().join("user.jsonl"))).await.expect("the commands get the key too");
    terminate(server).await;
}

#[tokio::test]
async fn an_api_key_opens_its_own_door_until_it_is_revoked() {
    let world = World::new().await;
    let run = async |arguments: &[&str]| on(world.database_url(), arguments).await;
    let key = run(&["keys", "create", "gateway", "--role", "policy"]).await.unwrap().trim().to_owned();
    assert_mentions(&run(&["keys", "create", "gateway", "--role", "admin"]).await.unwrap_err(), &["already"]);
    let listed = run(&["keys", "list"]).await.unwrap();
    assert!(listed.contains("gateway") && !listed.contains(&key));

    let check = async |key: &str| {
        VerdictServiceClient::with_interceptor(world.server.channel(), ApiKey(key.into()))
            .check(check_request("s"))
            .await
    };
    check(&key).await.unwrap();
    assert_refused(check("sy_guess").await, Code::Unauthenticated, "API key");
    assert_refused(check(&world.server.admin_key.0).await, Code::PermissionDenied, "role policy");
    assert_refused(
        SessionServiceClient::new(world.server.channel()).start(sign_in_now()).await,
        Code::Unauthenticated,
        "API key",
    );
    let mut admin = admin_service_client::AdminServiceClient::with_interceptor(
        world.server.channel(),
        ApiKey(key.clone()),
    );
    assert_refused(admin.get_counters(GetCountersRequest {}).await, Code::PermissionDenied, "role admin");

    run(&["keys", "revoke", "gateway"]).await.unwrap();
    eventually("the key to be refused", async || check(&key).await.is_err()).await;
}

#[tokio::test]
async fn an_operator_can_find_explain_revoke_and_erase() {
    let world = World::new().await;
    let run = async |arguments: &[&str]| on(world.database_url(), arguments).await;
    let mut handset = Handset::stolen(&world, "s").await;
    let reference = world.check("s").await.reference;
    assert_mentions(&run(&["users", "show", USER]).await.unwrap(), &["suspect", "swipe"]);
    assert_mentions(&run(&["sessions", "list", USER]).await.unwrap(), &["challenge", &reference]);
    assert_mentions(
        &run(&["sessions", "explain", &reference]).await.unwrap(),
        &["grace", "behaviour_changed", "swipe"],
    );
    assert_mentions(&run(&["sessions", "revoke", USER, "other"]).await.unwrap_err(), &["no such session"]);
    run(&["sessions", "revoke", USER, "s"]).await.unwrap();
    assert_eq!(world.says("s").await, (Decision::Deny, Reason::Revoked));

    assert!(run(&["users", "erase", USER]).await.is_err());
    run(&["users", "erase", USER, "--yes"]).await.unwrap();
    assert_refused(handset.send(&world, Activity::Swiping).await, Code::Unauthenticated, "signature");
    assert!(!dump(world.database_url()).await.contains(USER));
}

#[tokio::test]
async fn export_needs_the_key_and_leaves_out_what_is_in_quarantine() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    Handset::in_use(&world, "s").await;
    let usable = "WITH moved AS (UPDATE samples SET usable_at = CASE WHEN sample_id <= 3
        THEN now() - interval '1 day' ELSE now() + interval '1 day' END RETURNING 1) SELECT count(*) FROM moved";
    assert!(world.count(usable).await > 3);
    let export = async |key: &str| {
        let mut command = stillyou(&["export", "--out", "set", "--dev-percent", "0"]);
        let id = world.server.config().encryption.key_id.as_ref().unwrap();
        command.current_dir(&folder).env("STILLYOU_DATABASE__URL", world.database_url());
        command.env("STILLYOU_ENCRYPTION__KEY_ID", id).env(format!("STILLYOU_ENCRYPTION__KEYS__{id}"), key);
        outcome(&mut command).await
    };
    assert_mentions(&export(&("A".repeat(43) + "=")).await.unwrap_err(), &["is not the key"]);
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
    let key = world.server.config().encryption.keys.values().next().unwrap();
    let printed = export(secrecy::ExposeSecret::expose_secret(key)).await.unwrap();
    assert_mentions(&printed, &["Samples: 3, train people: 1"]);
}
