//! The operator's key and API keys change while servers run.

use stillyou::{
    config::{Config, Encryption},
    local::{ApiKey, LocalServer, new_encryption_key},
};
use stillyou_proto::v1::{Decision::*, verdict_service_client::VerdictServiceClient};

use super::{DAY, with_keys};
use crate::{commands::on, harness::*};

#[tokio::test]
async fn the_operators_key_is_rotated_under_a_running_session() {
    let old = World::new().await;
    let mut handset = old.enrol(USER).await;
    let ticket = old.sign_in("next", PASSKEY).await;
    let options_with = |encryption: &Encryption| {
        let mut options = old.replica_options();
        options.config.as_mut().unwrap().encryption = encryption.clone();
        options
    };
    let rewrap = async |encryption: &Encryption| {
        let config = Config { encryption: encryption.clone(), ..old.server.config().clone() };
        with_keys(&config, &["encryption", "rewrap"]).await
    };
    let mut both = old.server.config().encryption.clone();
    both.keys.insert("next".into(), new_encryption_key().into());
    both.key_id = Some("next".into());
    let (mut only_next, mut mistyped) = (both.clone(), both.clone());
    only_next.keys.remove("local");
    mistyped.keys.insert("next".into(), new_encryption_key().into());

    assert!(rewrap(&both).await.unwrap_err().contains("restart them with it first"));
    let rotating = World::run(options_with(&both)).await;
    assert!(rewrap(&mistyped).await.unwrap_err().contains("another key"));
    let too_early = LocalServer::start(options_with(&only_next)).await.err().unwrap();
    assert!(too_early.to_string().contains("needs encryption.keys.local"), "{too_early}");

    let (printed, decision) = tokio::join!(rewrap(&both), handset.swipe(&rotating, 10));
    assert!(printed.unwrap().contains("rewrapped: 1") && decision == Allow);
    assert!(rewrap(&both).await.unwrap().contains("rewrapped: 0"));
    assert!(!old.command(&["encryption", "status"]).await.contains("local"));

    let new = World::run(options_with(&only_next)).await;
    assert_eq!(handset.swipe(&new, 3).await, Allow, "the checkpoint opens");
    handset.attach(&new, &ticket).await.unwrap();
    assert_eq!(handset.swipe(&new, 3).await, Allow);
    assert_eq!(old.rows("profiles", USER).await, 1, "the samples open");
}

#[tokio::test]
async fn a_rotated_api_key_works_beside_the_new_one_until_the_overlap_ends() {
    let world = World::new().await;
    let works = async |key: &str| {
        let mut client =
            VerdictServiceClient::with_interceptor(world.server.channel(), ApiKey(key.trim().into()));
        client.check(check_request("s")).await.is_ok()
    };
    let first = world.command(&["keys", "create", "gateway", "--role", "policy"]).await;
    let second = world.command(&["keys", "rotate", "gateway"]).await;
    assert!(works(&first).await && works(&second).await);
    let again = on(world.database_url(), &["keys", "rotate", "gateway"]).await.unwrap_err();
    assert!(again.contains("--previous"), "a repeated command must not cut off the key in use: {again}");

    world.command(&["keys", "revoke", "gateway", "--previous"]).await;
    let third = world.command(&["keys", "rotate", "gateway", "--overlap", "2days"]).await;
    eventually("the first key to be refused", async || !works(&first).await).await;
    assert!(works(&second).await);
    world.clock.advance(3 * DAY);
    eventually("the second key to be refused", async || !works(&second).await).await;
    assert!(works(&third).await);
    assert!(
        on(world.database_url(), &["keys", "rotate", "other"]).await.unwrap_err().contains("no key named")
    );
}
