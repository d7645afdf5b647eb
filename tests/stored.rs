//! What any version wrote through the API reads back the same at the newest. All data is simulated.
//!
//! Each `schema-N.sql` is a dump. Its `schema-N.answers` holds the time at which it was made, and then
//! what that version said about it.

mod answers;

use std::{fs, path::Path};

use base64::prelude::{BASE64_STANDARD, Engine};
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use stillyou::{clock::Clock, config::Encryption, demo::phone::Activity, local::Options};
use stillyou_engine::time::Time;
use stillyou_proto::v1::*;

use self::answers::answers;
use crate::{commands::on, harness::*};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");

async fn options(clock: Clock) -> Options {
    let keys = [("k".into(), BASE64_STANDARD.encode([1; 32]).into())].into();
    let options = World::options(|config| config.encryption = Encryption { key_id: Some("k".into()), keys });
    Options { clock, ..options.await }
}

/// Fills every table through the API, and writes this version's dump and answers into `folder`.
async fn write(folder: &Path) {
    let world = World::run(options(Clock::manual_from(Clock::system().now() - 10 * MINUTE)).await).await;
    world.enrol("withdrawn").await;
    world.withdraw_consent("withdrawn").await;
    let mut handset = Handset::signed_in(&world, "enrolment").await;
    handset.act(&world, Activity::Walking, 8).await;
    handset.sign_in(&world, "revoked", PASSKEY).await;
    handset.swipe(&world, 2).await;
    world.revoke("revoked").await;
    Handset::stolen(&world, "stolen").await;
    let browser =
        StartRequest { unmonitored: true, ..start_request("browser", world.authenticate(PASSWORD)) };
    world.server.sessions().start(browser).await.unwrap();
    world.command(&["keys", "create", "rotated", "--role", "metrics"]).await;
    world.command(&["keys", "rotate", "rotated"]).await;

    let answers = format!("{}\n{}\n", world.clock.now().0, answers(&world).await.join("\n"));
    let arguments = ["--no-owner", "--no-privileges", "--rows-per-insert=1000", world.database_url()];
    let dump = postgres_program("pg_dump", &arguments).await;
    // Comments name the machine's Postgres, and the other two are unknown to older ones or to all but psql.
    let portable =
        |line: &&str| !["--", "\\", "SET transaction_timeout"].iter().any(|start| line.starts_with(start));
    let dump = Vec::from_iter(dump.lines().filter(|line| !line.is_empty()).filter(portable)).join("\n");
    let version = world.count("SELECT max(version) FROM _sqlx_migrations").await;
    let file = folder.join(format!("schema-{version}.sql"));
    assert!(!file.exists(), "{} exists, and a dump is never replaced", file.display());
    fs::write(file.with_extension("answers"), answers).unwrap();
    fs::write(
        file,
        format!("-- pg_dump of simulated sessions, under a key of 32 bytes of 1. Never edit it.\n{dump}\n"),
    )
    .unwrap();
}

/// Restores, migrates and reads each dump in `folder`.
async fn read_back(folder: &Path) {
    let files = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let dumps: Vec<_> = files.filter(|file| file.extension().is_some_and(|end| end == "sql")).collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let recorded = fs::read_to_string(dump.with_extension("answers")).unwrap();
        let (time, recorded) = recorded.split_once('\n').unwrap();
        let options = options(Clock::manual_from(Time(time.parse().unwrap()))).await;
        let database = database_of(&options);
        let sql = AssertSqlSafe(fs::read_to_string(&dump).unwrap());
        sqlx::raw_sql(sql).execute(&mut PgConnection::connect(&database).await.unwrap()).await.unwrap();
        on(&database, &["migrate"]).await.unwrap();
        on(&database, &["recover", "--nothing-lost"]).await.unwrap();

        let world = World::run(options).await;
        let answers = answers(&world).await;
        let lost: Vec<_> =
            recorded.lines().filter(|line| !answers.iter().any(|answer| answer == line)).collect();
        assert!(lost.is_empty(), "{} no longer gives {lost:#?}", dump.display());
        world.pass("stolen").await;
        assert_eq!(world.says("stolen").await, TRUSTED, "an old session takes new writes");
    }
}

fn database_of(options: &Options) -> String {
    secrecy::ExposeSecret::expose_secret(options.config.as_ref().unwrap().database.url.as_ref().unwrap())
        .to_owned()
}

#[tokio::test]
async fn what_each_earlier_schema_stored_reads_back_the_same() {
    read_back(Path::new(FOLDER)).await;
}

#[tokio::test]
async fn what_this_schema_stores_reads_back_the_same() {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path()).await;
    read_back(folder.path()).await;
}

#[tokio::test]
#[ignore = "adds files to tests/stored; run it once for each new schema"]
async fn keep_a_dump_of_this_schema() {
    write(Path::new(FOLDER)).await;
}

#[tokio::test]
async fn a_binary_refuses_a_newer_database() {
    let world = World::new().await;
    let newer = "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time)
                 SELECT max(version) + 1, 'newer', true, '', 0 FROM _sqlx_migrations";
    sqlx::query(newer).execute(&mut world.sql().await).await.unwrap();
    let (config, bundle) = (world.replica_options().config.unwrap(), stillyou::bundle::shipped().unwrap());
    let served = stillyou::server::Server::start(&config, bundle.into(), world.clock.clone()).await;
    assert!(served.err().unwrap().to_string().contains("upgrade it"));
    assert!(on(world.database_url(), &["users", "list"]).await.unwrap_err().contains("upgrade it"));
    on(world.database_url(), &["migrate"]).await.unwrap_err();
}
