//! Backup and restore with `pg_dump` and `pg_restore`, by the steps in `docs/data.md`.

use std::fs;

use stillyou::{
    clock::Clock,
    demo::phone::Activity,
    local::{LocalServer, Options},
};
use stillyou_proto::v1::{Decision::*, *};
use tempfile::NamedTempFile;
use tonic::Code;

use crate::{commands::on, harness::*};

/// Commands run by the real clock, which must be ahead of all that happened before a backup.
async fn a_while_ago() -> World {
    let mut options = World::options(|_| {}).await;
    options.clock = Clock::manual_from(Clock::system().now() - 20 * MINUTE);
    World::run(options).await
}

async fn back_up(world: &World) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    postgres_program("pg_dump", &["--format=custom", "--file", path(&file), world.database_url()]).await;
    file
}

async fn restore(backup: &NamedTempFile, database: &str) {
    let arguments = ["--single-transaction", "--no-owner", "--dbname", database];
    postgres_program("pg_restore", &[&arguments[..], &[path(backup)]].concat()).await;
}

fn path(file: &NamedTempFile) -> &str {
    file.path().to_str().unwrap()
}

fn on_database(world: &World, database: &str) -> Options {
    let mut options = world.replica_options();
    options.config.as_mut().unwrap().database.url = Some(database.to_owned().into());
    options
}

#[tokio::test]
async fn a_restore_revives_no_denied_session_and_no_withdrawn_approval() {
    let world = a_while_ago().await;
    let stolen_sign_in = world.authenticate(PASSKEY);
    let mut handset = Handset::signed_in(&world, "s").await;
    let backup = back_up(&world).await;
    world.revoke("s").await;
    let cursor = world.explain("s").await.changes.last().unwrap().position;

    let database = new_database().await;
    restore(&backup, &database).await;
    let refused = LocalServer::start(on_database(&world, &database)).await.err().unwrap();
    assert!(format!("{refused:#}").contains("run `stillyou recover`"), "{refused:#}");
    assert!(on(&database, &["users", "list"]).await.unwrap_err().contains("stillyou recover"));
    assert!(on(&database, &["recover"]).await.unwrap_err().contains("--receipts"));
    assert!(on(&database, &["recover", "--no-receipts"]).await.unwrap().contains("sessions ended: 1"));

    let restored = World::run(Options { clock: Clock::manual(), ..on_database(&world, &database) }).await;
    assert_eq!(restored.says("s").await, (Challenge, Reason::SessionEnded));
    assert_refused(handset.send(&restored, Activity::Swiping).await, Code::FailedPrecondition, "ended");
    let mut changes = restored.server.verdicts().watch(WatchRequest { cursor: Some(cursor) }).await.unwrap();
    changes.get_mut().message().await.unwrap();
    for reason in [Reason::Stale, Reason::SessionEnded] {
        assert_eq!(changes.get_mut().message().await.unwrap().unwrap().change.unwrap().reason(), reason);
    }

    restored.start("refreshed", stolen_sign_in).await;
    assert_eq!(restored.says("refreshed").await, (Deny, Reason::SignInPredatesDenial));
    handset.sign_in(&restored, "password", PASSWORD).await;
    assert_eq!(restored.says("password").await, (Challenge, Reason::UnapprovedDevice));
    assert_eq!(handset.sign_in(&restored, "passkey", PASSKEY).await, Allow);
}

#[tokio::test]
async fn erasures_since_the_backup_are_applied_again_and_earlier_ones_are_not() {
    let world = a_while_ago().await;
    world.enrol("reset-before").await;
    let mut receipts = world.command(&["users", "reset-profile", "reset-before", "--yes"]).await;
    world.enrol("reset-before").await;
    for user in ["erased", "withdrawn", "reset", "unlearned"] {
        world.enrol(user).await;
    }
    world.command(&["keys", "create", "leaked", "--role", "admin"]).await;
    world.command(&["keys", "create", "rotated", "--role", "admin"]).await;
    let backup = back_up(&world).await;

    world.erase("erased").await;
    world.withdraw_consent("withdrawn").await;
    world.command(&["users", "reset-profile", "reset", "--yes"]).await;
    world.command(&["sessions", "label-fraud", "unlearned", "session-0"]).await;
    world.command(&["keys", "revoke", "leaked"]).await;
    world.command(&["keys", "rotate", "rotated"]).await;
    receipts += &world.command(&["erasures"]).await;

    let (database, file) = (new_database().await, NamedTempFile::new().unwrap());
    restore(&backup, &database).await;
    let recover = async |text: &[u8]| {
        fs::write(&file, text).unwrap();
        on(&database, &["recover", "--receipts", path(&file)]).await
    };
    let utf_16: Vec<u8> = receipts.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(recover(&utf_16).await.unwrap_err().contains("UTF-8"));
    assert!(recover(b"another file\n").await.unwrap_err().contains("no receipt"));
    assert!(
        recover(&receipts.as_bytes()[..receipts.len() - 5])
            .await
            .unwrap_err()
            .contains("not a whole receipt")
    );
    assert!(recover(receipts.as_bytes()).await.unwrap().contains("read: 7, applied again: 6"));
    assert!(recover(receipts.as_bytes()).await.unwrap().contains("applied again: 0"));

    let restored = World::run(Options { clock: Clock::manual(), ..on_database(&world, &database) }).await;
    assert_eq!(restored.rows("users", "erased").await, 0);
    for user in ["withdrawn", "reset", "unlearned"] {
        assert_eq!(restored.rows("samples", user).await, 0, "{user}");
    }
    assert_eq!(restored.count("SELECT count(consent_withdrawn_at) FROM users").await, 1);
    assert_eq!(restored.count("SELECT count(*) FROM api_keys WHERE name NOT LIKE 'local-%'").await, 0);
    let samples = async |world: &World| {
        let mut records = world.export("reset-before").await;
        records.retain(|record| record.contains(r#""record":"samples""#));
        records
    };
    assert!(!samples(&restored).await.is_empty() && samples(&restored).await == samples(&world).await);
}

#[tokio::test]
async fn a_replica_left_running_refuses_a_restore_and_a_planned_move_keeps_its_sessions() {
    let world = World::new().await;
    Handset::signed_in(&world, "s").await;
    let backup = back_up(&world).await;
    let (server, name) = (POSTGRES.url("postgres"), world.database_url().split(['/', '?']).nth(3).unwrap());
    postgres_program("dropdb", &["--force", "--maintenance-db", &server, name]).await;
    postgres_program("createdb", &["--maintenance-db", &server, name]).await;
    restore(&backup, world.database_url()).await;

    let check = async || world.server.verdicts().check(check_request("s")).await;
    // More tries than the replica has broken connections to find.
    for _ in 0..4 {
        assert_refused(check().await, Code::Unavailable, "not a verdict");
    }
    world.command(&["recover", "--nothing-lost"]).await;
    let trusted =
        async || check().await.is_ok_and(|answer| gist(&answer.into_inner().verdict.unwrap()) == TRUSTED);
    eventually("the session to be allowed", trusted).await;
}
