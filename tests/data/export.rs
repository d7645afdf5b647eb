//! A user's copy of their data.

use std::{fs, os::unix::fs::PermissionsExt};

use futures_util::TryStreamExt;
use serde_json::Value;
use stillyou::demo::phone::Activity;
use stillyou_proto::v1::*;
use tonic::Code;

use super::with_keys;
use crate::harness::*;

impl World {
    pub(super) async fn export(&self, user: &str) -> Vec<String> {
        let records = self.server.admin().export_user(ExportUserRequest { user_id: user.into() }).await;
        records.unwrap().into_inner().map_ok(|record| record.json).try_collect().await.unwrap()
    }
}

#[tokio::test]
async fn an_export_has_every_row_about_its_user_and_no_other() {
    let world = World::new().await;
    world.enrol("bystander").await;
    let mut handset = world.enrol(USER).await;
    sqlx::query("INSERT INTO receivers VALUES ('down')").execute(&mut world.sql().await).await.unwrap();
    handset.sign_in(&world, "s", PASSKEY).await;
    let first = handset.second(&world, Activity::Swiping);
    world.push(handset.sign(&first)).await.unwrap();
    handset.swipe(&world, 5).await;
    world.revoke("s").await;

    let lines = world.export(USER).await;
    let records: Vec<Value> = lines.iter().map(|line| serde_json::from_str(line).unwrap()).collect();
    let of = |table: &str| Vec::from_iter(records.iter().filter(|record| record["record"] == table));
    for table in world.tables_about_users().await {
        assert_eq!(of(&table).len() as i64, world.rows(&table, USER).await, "{table}");
        assert!(!of(&table).is_empty(), "this test should leave a row in {table}");
    }
    assert!(records.iter().all(|record| record["user_id"] == USER));
    assert!(records.iter().all(|record| record.get("wrapped_key").or(record.get("sealed")).is_none()));
    assert_eq!(of("devices")[0]["phone"]["model"], handset.phone.describe().model);
    assert_eq!(of("verdict_log").last().unwrap()["reason"], "revoked");
    let sent = *first.events.unwrap().touches.unwrap().x_px.last().unwrap();
    let mut touches =
        of("samples").into_iter().flat_map(|sample| sample["content"]["touch"].as_array().unwrap());
    assert!(touches.any(|touch| touch["x_px"].as_f64().unwrap() as f32 == sent));

    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("user.jsonl");
    let export = async |user| {
        with_keys(world.server.config(), &["users", "export", user, "--out", file.to_str().unwrap()]).await
    };
    assert!(export("nobody").await.unwrap_err().contains("no such user"));
    export(USER).await.unwrap();
    assert!(export("bystander").await.unwrap_err().contains("exists"));
    assert_eq!(Vec::from_iter(fs::read_to_string(&file).unwrap().lines()), lines);
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    let request = ExportUserRequest { user_id: "nobody".into() };
    assert_refused(world.server.admin().export_user(request).await, Code::NotFound, "no such user");
}

#[tokio::test]
async fn the_docs_give_the_purpose_of_every_column_and_of_no_other() {
    let query = "SELECT table_name::text, column_name::text FROM information_schema.columns
                 WHERE table_schema = 'public' AND table_name <> '_sqlx_migrations' ORDER BY 1, 2";
    let world = World::new().await;
    let stored: Vec<(String, String)> =
        sqlx::query_as(query).fetch_all(&mut world.sql().await).await.unwrap();

    let (_, fields) = include_str!("../../docs/data.md").split_once("\n## Stored fields").unwrap();
    let mut documented = Vec::new();
    for section in fields.split("\n### ").skip(1) {
        let table = section.split('`').nth(1).unwrap();
        assert!(section.contains("Kept "), "{table} has no retention");
        for cell in section.lines().filter_map(|line| line.strip_prefix("| ")?.split('|').next()) {
            documented
                .extend(cell.split('`').skip(1).step_by(2).map(|name| (table.to_owned(), name.to_owned())));
        }
    }
    let missing = |these: &[(String, String)], from: &[_]| {
        Vec::from_iter(these.iter().filter(|column| !from.contains(*column)).cloned())
    };
    assert_eq!(missing(&stored, &documented), [], "add these columns to docs/data.md");
    assert_eq!(missing(&documented, &stored), [], "take these columns out of docs/data.md");
}
