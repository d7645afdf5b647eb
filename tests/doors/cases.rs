//! One table of cases, through every door.

use serde::Deserialize;
use serde_json::{Map, Value, json};
use stillyou_proto::v1::{Decision, Reason};

use super::{Site, evaluation, status_of};
use crate::harness::*;

#[derive(Deserialize)]
struct Case {
    name: String,
    session: String,
    #[serde(default)]
    claims: Map<String, Value>,
    request: String,
    verdict: String,
}

/// Leaves one session in each state that the table names.
async fn set_up(world: &World) {
    Handset::stolen(world, "suspect").await;
    for (session, then_wait) in [("stale", 5 * MINUTE), ("quiet", 3 * MINUTE)] {
        Handset::signed_in(world, session).await;
        world.clock.advance(then_wait);
    }
    for session in ["trusted", "ended", "revoked"] {
        Handset::signed_in(world, session).await;
    }
    world.end("ended").await;
    world.revoke("revoked").await;
}

#[tokio::test]
async fn every_door_gives_the_same_decision() {
    let site = Site::new().await;
    set_up(&site.world).await;
    let cases: Vec<Case> = serde_json::from_str(include_str!("cases.json")).unwrap();
    let (mut batch, mut one_by_one) = (Vec::new(), Vec::new());
    for Case { name, session, mut claims, request, verdict } in cases {
        claims.entry("sid").or_insert(session.into());
        let token = site.token(claims.into());
        let (method, path) = request.split_once(' ').unwrap();
        let (word, why) = verdict.split_once(' ').unwrap();
        let decision = Decision::from_str_name(&format!("DECISION_{}", word.to_uppercase())).unwrap();
        let reason = Reason::from_str_name(&format!("REASON_{}", why.to_uppercase())).unwrap();

        assert_eq!(gist(&site.try_grpc(&token, method, path).await.unwrap()), (decision, reason), "{name}");

        let told = site.envoy(&token, method, path).await;
        assert_eq!(told, site.forward_auth(&token, method, path).await, "{name}");
        assert_eq!(told.0, status_of(decision), "{name}");
        assert_eq!(told.1.contains_key("www-authenticate"), decision == Decision::Challenge, "{name}");
        assert_eq!(
            told.1.contains_key("x-stillyou-trust"),
            decision == Decision::Allow,
            "no score to the client: {name}"
        );

        let (status, answer) = site.authzen("evaluation", evaluation(&token, method, path)).await;
        assert_eq!(
            (status.as_u16(), &answer["decision"]),
            (200, &json!(decision == Decision::Allow)),
            "{name}"
        );
        assert_eq!(
            (&answer["context"]["verdict"], &answer["context"]["reasons"]),
            (&json!(word), &json!([why])),
            "{name}"
        );
        assert_eq!(
            answer["context"]["step_up"]["www_authenticate"].as_str(),
            told.1.get("www-authenticate").map(String::as_str)
        );
        batch.push(evaluation(&token, method, path));
        one_by_one.push(answer);
    }
    let mut together = site.authzen("evaluations", json!({ "evaluations": batch })).await.1;
    // A reference holds the session's version, which the sweeper may have moved meanwhile.
    for answer in together["evaluations"].as_array_mut().unwrap().iter_mut().chain(&mut one_by_one) {
        answer["context"]["reference"].take();
    }
    assert_eq!(together, json!({ "evaluations": one_by_one }));
}
