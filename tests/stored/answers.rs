//! All that the API and the export say about a database, as lines that two versions can compare.

use std::fs;

use stillyou_proto::v1::*;

use crate::{commands::on, harness::*};

/// A later version may add lines here, and must keep those that the `.answers` files hold.
pub async fn answers(world: &World) -> Vec<String> {
    let mut lines = Vec::new();
    for user in on(world.database_url(), &["users", "list"]).await.unwrap().lines().skip(1) {
        let user = user.split_whitespace().next().unwrap();
        let request = ListSessionsRequest { user_id: user.into(), limit: 0 };
        for session in world.server.admin().list_sessions(request).await.unwrap().into_inner().sessions {
            lines.extend(story_of(world, session).await);
        }
        for device in on(world.database_url(), &["users", "show", user]).await.unwrap().lines().skip(1) {
            let mut words = device.split_whitespace();
            let id = words.next().unwrap();
            let standing = words.find(|word| ["approved", "unapproved", "suspect"].contains(word));
            lines.extend(standing.map(|standing| format!("{user} device {id} {standing}")));
        }
    }
    for key in on(world.database_url(), &["keys", "list"]).await.unwrap().lines().skip(1) {
        lines.push(format!("key {}", Vec::from_iter(key.split_whitespace().take(3)).join(" ")));
    }

    let folder = tempfile::tempdir().unwrap();
    let set = folder.path().join("set");
    let exported = stillyou::export::export(world.server.config(), &set, 0, world.clock.now()).await.unwrap();
    lines.push(format!("samples {}", exported.samples));
    for table in ["touch", "motion"] {
        let rows = fs::read_to_string(set.join(table).with_extension("csv")).unwrap().lines().count();
        lines.push(format!("{table} rows {rows}"));
    }
    lines
}

async fn story_of(world: &World, session: SessionSummary) -> Vec<String> {
    let name = format!("{} {}", session.user_id, session.session_id);
    let verdict = session.verdict.unwrap();
    let request = ExplainSessionRequest { reference: verdict.reference.clone() };
    let story = world.server.admin().explain_session(request).await.unwrap().into_inner();
    let head = format!(
        "{name} started {} on {:?}: {:?} after {} windows",
        session.start_time.unwrap(),
        session.device_id,
        gist(&verdict),
        verdict.evidence_windows
    );
    let changes = story.changes.iter().map(|change| {
        let VerdictChange { position, time, trust, reference, .. } = change;
        format!("{name} change {position} {} {:?} {trust:.2} {reference}", time.unwrap(), change.reason())
    });
    let evidence = story.evidence.iter().map(|window| {
        format!("{name} evidence {} {:?} {:.2}", window.time.unwrap(), window.modality(), window.log_odds)
    });
    [head].into_iter().chain(changes).chain(evidence).collect()
}
