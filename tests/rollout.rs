//! Changing the policy: reloading, shadow mode, and trying one out first.

use std::fs;

use serde_json::json;
use stillyou::{
    config::Config,
    demo::phone::{Activity, Person},
    local::Options,
};
use stillyou_proto::v1::{Decision::*, *};
use tempfile::NamedTempFile;

use crate::{commands::on, doors::Site, harness::*, push::Inbox};

fn enforce(config: &mut Config, [low, standard, high]: [u8; 3]) {
    let levels = &mut config.policy.levels;
    (levels.low.enforce_percent, levels.standard.enforce_percent, levels.high.enforce_percent) =
        (low, standard, high);
}

async fn enforcing(world: &World, percents: [u8; 3]) -> World {
    let mut options: Options = world.replica_options();
    enforce(options.config.as_mut().unwrap(), percents);
    World::run(options).await
}

/// A thief swipes until shadow mode would have challenged them.
async fn stolen_in_shadow(world: &World) -> Handset {
    let mut handset = Handset::in_use(world, "s").await;
    handset.phone.hand_to(Person::thief());
    for _ in 0..120 {
        assert_eq!(handset.swipe(world, 1).await, Allow);
        if world.check("s").await.shadow_decision() == Challenge {
            return handset;
        }
    }
    panic!("no shadow challenge");
}

async fn metrics(world: &World) -> String {
    let name = format!("prometheus-{}", rand::random::<u32>());
    let key = on(world.database_url(), &["keys", "create", &name, "--role", "metrics"]).await.unwrap();
    let request = reqwest::Client::new().get(world.server.http_url() + "/metrics").bearer_auth(key.trim());
    request.send().await.unwrap().text().await.unwrap()
}

#[tokio::test]
async fn a_shadow_challenge_is_counted_and_lapses_and_does_nothing_else() {
    let inbox = Inbox::new().await;
    let world = World::with(|config| {
        enforce(config, [0; 3]);
        inbox.configure(config);
        config.policy.deny_after_use = 10 * SECOND;
    })
    .await;
    let mut handset = stolen_in_shadow(&world).await;
    let verdict = world.check_at("s", Level::High).await;
    assert_eq!((gist(&verdict), verdict.challenge_id.as_str()), ((Allow, Reason::BehaviourChanged), ""));
    let page = metrics(&world).await;
    let counted = r#"stillyou_checks_total{level="LEVEL_HIGH",decision="DECISION_CHALLENGE",reason="REASON_BEHAVIOUR_CHANGED",shadow="true"} 1"#;
    assert!(
        page.contains(counted) && page.contains(r#"stillyou_enforce_percent{level="LEVEL_LOW"} 0"#),
        "{page}"
    );

    let samples = world.count("SELECT count(*) FROM samples").await;
    assert_eq!(handset.swipe(&world, 40).await, Allow);
    handset.phone.hand_to(Person::owner());
    handset.swipe(&world, 120).await;
    assert_eq!(world.check("s").await.shadow_decision(), Allow);
    assert!(world.count("SELECT count(*) FROM samples").await <= samples);
    let changes = world.explain("s").await.changes;
    assert_eq!(changes.iter().filter(|change| change.shadow_decision() == Challenge).count(), 1);

    // Without the servers' config, the command still follows their policy.
    handset.sleep(&world, 20 * MINUTE);
    on(world.database_url(), &["sessions", "revoke", USER, "s"]).await.unwrap();
    assert_eq!(world.says("s").await, (Deny, Reason::Revoked));
    assert_eq!(inbox.story(&world).await, ["s revoked"]);
}

#[tokio::test]
async fn enforcement_inherits_no_shadow_state() {
    let shadow = World::with(|config| enforce(config, [0; 3])).await;
    let mut handset = stolen_in_shadow(&shadow).await;
    let mut newcomer = Handset::new();
    newcomer.sign_in(&shadow, "new device", PASSWORD).await;
    assert_eq!(shadow.says("new device").await, (Allow, Reason::UnapprovedDevice));

    let enforced = enforcing(&shadow, [100; 3]).await;
    assert_eq!([enforced.says("s").await, enforced.says("new device").await], [TRUSTED; 2]);
    handset.act_until(&enforced, Activity::Swiping, Challenge).await;

    let audit = on(shadow.database_url(), &["policies", "list"]).await.unwrap();
    let enforced_low: Vec<_> =
        audit.lines().skip(1).map(|line| line.split_whitespace().nth(2).unwrap()).collect();
    assert_eq!(enforced_low, ["100%", "0%"]);
}

#[tokio::test]
async fn one_level_can_be_enforced_while_the_others_only_watch() {
    let world = World::with(|config| {
        enforce(config, [0, 0, 100]);
        config.policy.deny_after_use = 10 * SECOND;
    })
    .await;
    let mut handset = stolen_in_shadow(&world).await;
    assert_eq!(handset.swipe(&world, 20).await, Allow, "the phone was never told, so nothing escalates");
    handset.sleep(&world, 10 * MINUTE);
    assert_eq!(gist(&world.check_at("s", Level::High).await), (Challenge, Reason::BehaviourChanged));
}

#[tokio::test]
async fn a_percentage_is_the_same_users_every_time_and_only_grows() {
    let tenth = World::with(|config| enforce(config, [10; 3])).await;
    let half = enforcing(&tenth, [50; 3]).await;
    let mut challenged = [0; 2];
    for user in 0..400 {
        let request = CheckRequest { user_id: format!("user-{user}"), ..check_request("s") };
        let mut decisions = Vec::new();
        for world in [&tenth, &half] {
            decisions.push(world.ask(request.clone()).await.decision());
        }
        assert_ne!(decisions, [Challenge, Allow]);
        challenged
            .iter_mut()
            .zip(decisions)
            .for_each(|(count, decision)| *count += u32::from(decision == Challenge));
    }
    assert!((25..55).contains(&challenged[0]) && (170..230).contains(&challenged[1]), "{challenged:?}");
}

#[tokio::test]
async fn shadow_mode_lets_neither_a_bad_token_nor_a_revoked_session_through() {
    let site = Site::with(|config| enforce(config, [0; 3])).await;
    Handset::signed_in(&site.world, "s").await;
    let other_key = json!({ "cnf": { "jkt": "other" } });
    for (claims, would) in [(json!({ "sid": null }), Challenge), (other_key.clone(), Deny)] {
        let verdict = site.with_claims(claims).await;
        assert_eq!((verdict.decision(), verdict.shadow_decision()), (Allow, would));
    }
    assert_eq!(site.with_claims(json!({ "aud": "shop" })).await.decision(), Challenge);
    site.world.revoke("s").await;
    assert_eq!(gist(&site.with_claims(other_key).await), (Deny, Reason::Revoked));
}

#[tokio::test]
async fn the_policy_reloads_and_a_bad_file_leaves_the_old_one() {
    let file = NamedTempFile::new().unwrap();
    let world = World::with(|config| config.file = Some(file.path().into())).await;
    let level = async || {
        let request = CheckRequest { action: "pay".into(), ..check_request("s") };
        world.ask(request).await.level()
    };
    assert_eq!(level().await, Level::Standard);
    fs::write(&file, "[policy.levels.high]\nactions = ['pay']").unwrap();
    eventually("the new policy", async || level().await == Level::High).await;

    fs::write(&file, "[policy.levels.low]\nactions = ['pay']\nroutes = ['/cards/{id}']").unwrap();
    eventually("the refusal", async || metrics(&world).await.contains("stillyou_policies_refused_total 1"))
        .await;
    assert_eq!(level().await, Level::High);
}

#[tokio::test]
async fn what_if_counts_the_challenges_that_another_policy_would_have_given() {
    let world = World::new().await;
    let mut handset = Handset::in_use(&world, "paused").await;
    handset.sleep(&world, 5 * MINUTE);
    assert_eq!(handset.swipe(&world, 20).await, Allow);
    Handset::stolen(&world, "stolen").await;

    const HARDWARE: &str = "levels.standard.require_hardware = true\nlevels.high.require_hardware = true\n\
                            [attestation.apple]\napp_ids = ['TEAM.com.example']";
    let file = NamedTempFile::new().unwrap();
    for (policy, conclusion) in [
        ("[policy]\ndecay_after = '1m'\nhalf_life = '30s'", "1 more challenges"),
        ("[policy.levels]\nlow.min_trust = 0.15\nstandard.min_trust = 0.15", "1 fewer challenges"),
        ("[policy]\ngrace = '1s'", "0 fewer challenges"),
        (&format!("[policy]\ndecay_after = '1m'\nhalf_life = '30s'\n{HARDWARE}"), "1 more challenges"),
    ] {
        fs::write(&file, policy).unwrap();
        let report = on(world.database_url(), &["what-if", file.path().to_str().unwrap()]).await.unwrap();
        assert!(report.contains("2 sessions") && report.contains(conclusion), "{report}");
    }
}
