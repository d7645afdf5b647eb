//! Secrets that pass through files, as they do between containers.

use std::{fs, os::unix::fs::PermissionsExt};

use stillyou::local::ApiKey;
use stillyou_proto::v1::verdict_service_client::VerdictServiceClient;

use crate::{
    commands::{on, outcome, stillyou},
    harness::*,
};

#[tokio::test]
async fn a_setting_is_read_from_a_file_however_an_editor_saved_it() {
    const VARIABLE: &str = "STILLYOU_DATABASE__URL__FILE";
    let (database, file) = (new_database().await, tempfile::NamedTempFile::new().unwrap());
    let mut migrate = stillyou(&["migrate"]);
    migrate.env(VARIABLE, file.path()).env("ANOTHER_PROGRAMS__FILE", "missing");
    for text in [database.clone(), format!("{database}\n"), format!("\u{feff}{database}\r\n")] {
        fs::write(&file, text).unwrap();
        outcome(&mut migrate).await.unwrap();
    }
    assert!(outcome(migrate.env("STILLYOU_DATABASE__URL", database)).await.unwrap_err().contains("not both"));
    let missing = outcome(stillyou(&["migrate"]).env(VARIABLE, "missing")).await.unwrap_err();
    assert!(missing.contains(VARIABLE), "{missing}");
}

#[tokio::test]
async fn a_key_is_written_once_and_a_revoked_one_does_not_come_back() {
    let (world, folder) = (World::new().await, tempfile::tempdir().unwrap());
    let create = async |file: &str| {
        let file = folder.path().join(file);
        on(
            world.database_url(),
            &["keys", "create", "g", "--role", "policy", "--out", file.to_str().unwrap()],
        )
        .await
    };
    assert!(create("no/such/folder").await.unwrap_err().contains("cannot write"));
    assert_eq!(create("key").await.unwrap(), "");
    let file = folder.path().join("key");
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let key = fs::read_to_string(&file).unwrap();
    let mut verdicts = VerdictServiceClient::with_interceptor(world.server.channel(), ApiKey(key.clone()));
    verdicts.check(check_request("s")).await.unwrap();

    on(world.database_url(), &["keys", "revoke", "g"]).await.unwrap();
    create("key").await.unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap(), key);
    assert_eq!(world.count("SELECT count(*) FROM api_keys WHERE name = 'g'").await, 0);
}
