//! What operators do is on record, and the record holds nothing that erasure must remove.

use prost_reflect::DescriptorPool;
use serde_json::Value;
use stillyou_proto::{DESCRIPTORS, v1::*};
use tonic::{Code, Request, client::Grpc, service::interceptor::InterceptedService};

use crate::{commands::on, harness::*};

impl World {
    /// Newest first, from this very call on.
    pub async fn audit(&self, user: &str) -> Vec<AuditEntry> {
        let request = ListAuditEntriesRequest { user_id: user.into(), ..Default::default() };
        self.server.admin().list_audit_entries(request).await.unwrap().into_inner().entries
    }
}

#[tokio::test]
async fn every_call_of_the_admin_service_is_audited() {
    let world = World::new().await;
    let service =
        DescriptorPool::decode(DESCRIPTORS).unwrap().get_service_by_name("stillyou.v1.AdminService");
    let mut client =
        Grpc::new(InterceptedService::new(world.server.channel(), world.server.admin_key.clone()));
    let methods: Vec<_> = service.unwrap().methods().map(|method| method.name().to_owned()).collect();
    for method in &methods {
        client.ready().await.unwrap();
        let path = format!("/stillyou.v1.AdminService/{method}").parse().unwrap();
        _ = client.unary(Request::new(()), path, tonic_prost::ProstCodec::<(), ()>::default()).await;
    }
    let audited: Vec<_> = world.audit("").await.into_iter().skip(1).rev().map(|entry| entry.action).collect();
    assert_eq!(audited, methods);
}

#[tokio::test]
async fn the_log_says_who_did_what_to_whom_and_erasure_leaves_only_an_alias() {
    let world = World::new().await;
    world.sign_in("session-1", PASSKEY).await;
    world.explain("session-1").await;
    world.command(&["sessions", "revoke", USER, "session-1"]).await;
    on(world.database_url(), &["sessions", "label-fraud", USER, "mistyped"]).await.unwrap_err();
    world.command(&["keys", "create", "gateway", "--role", "policy"]).await;
    world.command(&["users", "list", "--after", USER]).await;
    world.withdraw_consent(USER).await;

    let entries = world.audit(USER).await;
    let gist = entries.iter().map(|entry| {
        let actor = entry.actor.strip_suffix(" as stillyou").map_or(&*entry.actor, |_| "a command");
        (actor, &*entry.action, &*entry.session_id, entry.outcome())
    });
    assert_eq!(
        Vec::from_iter(gist),
        [
            ("key local-admin", "ListAuditEntries", "", AuditOutcome::Unspecified),
            ("key local-backend", "WithdrawConsent", "", AuditOutcome::Succeeded),
            ("a command", "sessions label-fraud", "", AuditOutcome::Failed),
            ("a command", "sessions revoke", "session-1", AuditOutcome::Succeeded),
            ("key local-admin", "ExplainSession", "session-1", AuditOutcome::Succeeded),
        ]
    );
    assert!(entries.iter().all(|entry| entry.user_id == USER));
    assert!(world.command(&["audit"]).await.contains("name=gateway role=policy"));

    let printed = world.command(&["users", "erase", USER, "--yes"]).await;
    let dump = dump(world.database_url()).await;
    assert!([USER, "session-1", "mistyped"].iter().all(|id| !dump.contains(id)));
    world.sign_in("session-1", PASSKEY).await;
    let log = world.command(&["audit", "--json"]).await;
    let log: Vec<Value> = log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let alias = &entries[0].user_alias;
    assert!(printed.contains(alias), "the receipt finds the entries");
    assert_eq!(log.iter().filter(|entry| entry["user_alias"] == *alias).count(), entries.len() + 1);
    assert!(log.iter().all(|entry| entry["user_id"] == ""), "coming back does not link them again");
}

#[tokio::test]
async fn an_action_that_cannot_be_recorded_is_not_done() {
    let world = World::new().await;
    world.sign_in("s", PASSKEY).await;
    sqlx::query("ALTER TABLE audit_log ADD CHECK (false)").execute(&mut world.sql().await).await.unwrap();
    let erased = world.server.admin().erase_user(EraseUserRequest { user_id: USER.into() }).await;
    assert_refused(erased, Code::Unavailable, "retry");
    on(world.database_url(), &["users", "erase", USER, "--yes"]).await.unwrap_err();
    assert_eq!(world.rows("users", USER).await, 1);
}
