//! Who gets in, for how long, and who may change what.

use reqwest::StatusCode;
use stillyou_proto::v1::*;

use super::{Visitor, act, link};
use crate::harness::*;

const ACTS: [&str; 4] = ["revoke", "label-fraud", "reset-profile", "erase"];

#[tokio::test]
async fn no_page_is_shown_and_nothing_changed_without_a_sign_in() {
    let world = World::new().await;
    Handset::signed_in(&world, "s").await;
    let (reference, revoke) = (world.check("s").await.reference, act("revoke", USER, "s"));
    let guessing = Visitor { cookie: "stillyou-console=00".into(), ..Visitor::stranger(&world) };
    for visitor in [Visitor::stranger(&world), guessing] {
        for page in [
            "/console".to_owned(),
            link("live", &[]),
            link("latest", &[]),
            link("search", &[("q", USER)]),
            link("user", &[("id", USER)]),
            link("session", &[("reference", &reference)]),
            revoke.clone(),
        ] {
            assert!(visitor.get(&page).await.is_sent_to_sign_in(), "{page}");
        }
        assert!(visitor.post(&revoke, &[]).await.is_sent_to_sign_in());
    }
    assert_eq!(world.says("s").await, TRUSTED);

    for key in [&world.server.backend_key.0, &world.server.policy_key.0, "sy_wrong", ""] {
        let answer = Visitor::stranger(&world).post("/console/sign-in", &[("key", key)]).await;
        assert_eq!((answer.status, answer.header("set-cookie")), (StatusCode::FORBIDDEN, ""));
    }
}

#[tokio::test]
async fn a_sign_in_leads_on_only_within_the_console_and_its_cookie_is_not_the_key() {
    let world = World::new().await;
    let (visitor, key) = (Visitor::stranger(&world), &world.server.admin_key.0);
    for (next, expected) in [
        ("/console/user?id=a", "/console/user?id=a"),
        ("//elsewhere.example", "/console"),
        ("https://elsewhere.example/console", "/console"),
        ("/console\r\nx: y", "/console"),
    ] {
        let answer = visitor.post("/console/sign-in", &[("key", &format!(" {key}\n")), ("next", next)]).await;
        assert_eq!(answer.header("location"), expected);
        let cookie = answer.header("set-cookie");
        assert!(cookie.contains("HttpOnly") && cookie.contains("SameSite=Strict") && !cookie.contains(key));
    }
}

#[tokio::test]
async fn a_sign_in_holds_on_every_replica_until_it_is_ended_idle_old_or_its_key_is_revoked() {
    let world = World::new().await;
    let is_out = async |visitor: &Visitor| visitor.get("/console").await.is_sent_to_sign_in();
    let replica = world.replica().await;
    let leaving = Visitor::admin(&world).await;
    let elsewhere = Visitor { server: replica.server.http_url(), ..leaving.clone() };
    assert!(!is_out(&elsewhere).await);
    leaving.submit("/console/sign-out").await;
    assert!(is_out(&elsewhere).await, "a copy of the cookie is worth nothing");

    let (idle, busy) = (Visitor::admin(&world).await, Visitor::admin(&world).await);
    for step in 1..=36 {
        world.clock.advance(20 * MINUTE);
        assert_eq!(is_out(&busy).await, step == 36);
        assert!(step != 2 || is_out(&idle).await);
    }

    let key = world.command(&["keys", "create", "leaver", "--role", "admin"]).await;
    let leaver = Visitor::signed_in(&world, &key).await;
    assert!(!is_out(&leaver).await);
    world.command(&["keys", "revoke", "leaver"]).await;
    eventually("the revocation to end the sign-in", async || is_out(&leaver).await).await;
}

#[tokio::test]
async fn support_reads_and_can_change_nothing() {
    let world = World::new().await;
    world.enrol(USER).await;
    let key = world.command(&["keys", "create", "desk", "--role", "support"]).await;
    let (support, before) = (Visitor::signed_in(&world, &key).await, world.state("session-0").await);
    for sought in [USER, "session-0", &world.check("session-0").await.reference] {
        let page = support.read(&link("search", &[("q", sought)])).await;
        assert!(page.contains("session-0") && !page.contains("/console/act"), "{page}");
    }
    for page in ACTS.map(|name| act(name, USER, "session-0")) {
        assert_eq!(support.get(&page).await.status, StatusCode::FORBIDDEN);
        assert_eq!(support.submit(&page).await.status, StatusCode::FORBIDDEN);
    }
    assert_eq!(world.state("session-0").await, before);
    let attempt = &world.audit(USER).await[1];
    assert_eq!(
        (&*attempt.actor, &*attempt.action, attempt.outcome()),
        ("key desk", "console erase", AuditOutcome::Failed)
    );
}

#[tokio::test]
async fn a_form_from_another_site_changes_nothing() {
    let world = World::new().await;
    Handset::signed_in(&world, "s").await;
    let (admin, revoke) = (Visitor::admin(&world).await, act("revoke", USER, "s"));
    let (own, others) = (admin.token().await, Visitor::admin(&world).await.token().await);
    for form in [
        admin.form(&revoke, &[]),
        admin.form(&revoke, &[("token", &others)]),
        admin.form(&revoke, &[("token", &own)]).header("sec-fetch-site", "same-site"),
        admin.form("/console/sign-out", &[]),
        admin
            .form("/console/sign-in", &[("key", &world.server.admin_key.0)])
            .header("sec-fetch-site", "cross-site"),
    ] {
        assert_eq!(admin.send(form).await.status, StatusCode::FORBIDDEN);
    }
    let confirmation = admin.get(&revoke).await;
    assert!(confirmation.header("content-security-policy").contains("frame-ancestors 'none'"));
    assert_eq!(world.says("s").await, TRUSTED);
}

#[tokio::test]
async fn each_act_is_carried_out_and_audited() {
    let world = World::new().await;
    world.enrol(USER).await;
    let first = world.rows("samples", USER).await;
    world.enrol(USER).await;
    let admin = Visitor::admin(&world).await;
    let carry_out = async |name, session| {
        assert_eq!(admin.submit(&act(name, USER, session)).await.status, StatusCode::OK)
    };

    carry_out("revoke", "session-1").await;
    assert_eq!(world.says("session-1").await, (Decision::Deny, Reason::Revoked));
    carry_out("label-fraud", "session-1").await;
    assert_eq!(world.rows("samples", USER).await, first);
    carry_out("reset-profile", "").await;
    assert_eq!(world.rows("samples", USER).await, 0);
    let audited = world.audit(USER).await.into_iter().skip(1).map(|entry| (entry.action, entry.session_id));
    let expected = [
        ("console reset-profile", ""),
        ("console label-fraud", "session-1"),
        ("console revoke", "session-1"),
    ];
    assert_eq!(
        Vec::from_iter(audited),
        expected.map(|(action, session)| (action.to_owned(), session.to_owned()))
    );
    carry_out("erase", "").await;
    assert_eq!(world.rows("users", USER).await, 0);
    assert_eq!(admin.submit(&act("erase", USER, "")).await.status, StatusCode::NOT_FOUND);
}
