//! What the pages say.

use reqwest::StatusCode;
use stillyou::demo::phone::{Activity, Person};
use stillyou_engine::policy::Levels;
use stillyou_proto::v1::*;

use super::{Visitor, act, link};
use crate::harness::*;

/// Each of `phrases` is in the page's text, in this order.
#[track_caller]
fn assert_reads(html: &str, phrases: &[&str]) {
    let words =
        html.split('<').filter_map(|tag| Some(tag.split_once('>')?.1)).flat_map(str::split_whitespace);
    let text = Vec::from_iter(words).join(" ");
    phrases.iter().fold(text.as_str(), |rest, phrase| {
        rest.split_once(phrase).unwrap_or_else(|| panic!("{phrase:?} is not where expected in {text:?}")).1
    });
}

#[tokio::test]
async fn an_empty_console_says_what_to_do() {
    let world = World::new().await;
    let admin = Visitor::admin(&world).await;
    assert_reads(
        &admin.read("/console").await,
        &["0 All", "No session is running", "No verdict has changed"],
    );
    assert_reads(&admin.read(&link("search", &[("q", "nobody")])).await, &["Nothing matches"]);
    for (page, status) in [
        (link("user", &[("id", "nobody")]), StatusCode::NOT_FOUND),
        (link("session", &[("reference", "ab-1")]), StatusCode::NOT_FOUND),
        (link("session", &[("reference", "?")]), StatusCode::BAD_REQUEST),
        (link("search", &[("q", "a\0b")]), StatusCode::BAD_REQUEST),
        (link("search", &[("q", &"a".repeat(256))]), StatusCode::BAD_REQUEST),
    ] {
        assert_eq!(admin.get(&page).await.status, status, "{page}");
    }
}

#[tokio::test]
async fn a_takeover_is_counted_listed_and_explained_with_its_outcomes() {
    let world = World::new().await;
    world.enrol("bystander").await;
    let mut handset = Handset::stolen(&world, "stolen").await;
    let (admin, reference) = (Visitor::admin(&world).await, world.check("stolen").await.reference);
    let why = "The way the phone is handled has changed since the sign-in.";
    assert_reads(
        &admin.read("/console").await,
        &[
            "2 All",
            "1 Allowed",
            "0 Unconfirmed",
            "1 Suspect",
            "Always allowed 1 50.0%",
            "as suspect 1 50.0%",
            "Denied 0",
            why,
            "stolen user-1",
        ],
    );
    let suspects = admin.read(&link("live", &[("show", "suspect")])).await;
    assert!(suspects.contains("stolen") && !suspects.contains("bystander"));
    assert_reads(
        &admin.read(&link("latest", &[("reason", "REASON_BEHAVIOUR_CHANGED")])).await,
        &["stolen", "Challenged"],
    );
    assert_reads(
        &admin.read(&link("user", &[("id", USER)])).await,
        &["simulated phone", "Suspect until a step-up", "swipe", "of at most 1,200"],
    );

    let by_reference = link("search", &[("q", &format!(" {}\n", reference.to_uppercase()))]);
    assert_reads(
        &admin.read(&by_reference).await,
        &["Session stolen", "Challenged", why, "standard 0.50", "swipe", "Still open"],
    );
    world.pass("stolen").await;
    handset.sleep(&world, 20 * MINUTE);
    handset.phone.hand_to(Person::owner());
    handset.act(&world, Activity::Resting, 1).await;
    world.fail("stolen").await;
    assert_reads(
        &Visitor::admin(&world).await.read(&by_reference).await,
        &[
            "verdict was: Challenged",
            why,
            "Denied",
            "Challenges",
            why,
            "Step-up passed",
            "stale",
            "Step-up failed",
        ],
    );
}

#[tokio::test]
async fn shadow_mode_is_not_taken_for_a_real_challenge() {
    let world = World::with(|config| {
        let Levels { low, standard, high } = &mut config.policy.levels;
        [low, standard, high].into_iter().for_each(|level| level.enforce_percent = 0);
    })
    .await;
    let mut handset = Handset::in_use(&world, "s").await;
    handset.phone.hand_to(Person::thief());
    handset.swipe(&world, 40).await;
    let admin = Visitor::admin(&world).await;
    assert_reads(&admin.read("/console").await, &["Shadow mode is on", "1 Suspect", "Would be challenged"]);
    handset.phone.hand_to(Person::owner());
    handset.swipe(&world, 125).await;
    assert_reads(&admin.read(&link("search", &[("q", "s")])).await, &["Lapsed in shadow mode"]);
}

#[tokio::test]
async fn an_old_reference_shows_the_evidence_of_its_own_time() {
    let world = World::new().await;
    Handset::in_use(&world, "s").await;
    let (reference, early) = (world.check("s").await.reference, world.explain("s").await.evidence);
    let later = "WITH more AS (
            INSERT INTO evidence SELECT user_id, session_id, version + n, recorded_at + n * interval '1s', authenticated_at, trust, windows
            FROM (SELECT * FROM evidence ORDER BY version DESC LIMIT 1) newest, generate_series(1, 2000) n)
        UPDATE sessions SET version = version + 2000";
    sqlx::query(later).execute(&mut world.sql().await).await.unwrap();
    let then = world
        .server
        .admin()
        .explain_session(ExplainSessionRequest { reference })
        .await
        .unwrap()
        .into_inner()
        .evidence;
    assert_eq!((then.len(), &then[..early.len()]), (1000, &early[..]));
    let now = world.explain("s").await.evidence;
    assert!(now.len() == 800 && now[0].time.unwrap().seconds > then[999].time.unwrap().seconds);
}

#[tokio::test]
async fn users_text_stays_text_in_pages_links_and_queries() {
    let world = World::new().await;
    let text = r#"<script>"'&amp; %_\ ../?#é</script>"#;
    let request = StartRequest { user_id: text.into(), ..start_request(text, world.authenticate(PASSKEY)) };
    let ticket = world.server.sessions().start(request).await.unwrap().into_inner().ticket;
    let mut handset = Handset::new();
    let mut attachment = handset.attachment(&ticket);
    attachment.phone.as_mut().unwrap().model = text.into();
    let signed =
        stillyou_client::sign(&handset.signer, stillyou_proto::signing::Context::Attachment, &attachment);
    handset.joined =
        world.telemetry().attach(AttachRequest { attachment: signed.ok() }).await.unwrap().into_inner();
    world.sign_in("s", PASSKEY).await;

    let admin = Visitor::admin(&world).await;
    let revoke = act("revoke", text, text);
    let mut pages = vec![
        admin.read(&link("live", &[])).await,
        admin.read(&revoke).await,
        admin.submit(&revoke).await.html,
    ];
    for page in ["/console".to_owned(), link("search", &[("q", text)]), link("sign-in", &[("next", text)])] {
        pages.push(admin.read(&page).await);
    }
    let hrefs = pages[0].split("href=\"").filter_map(|rest| rest.split('"').next());
    let hrefs: Vec<_> = hrefs
        .filter(|href| href.contains("user?id=%3C") || href.contains("session?"))
        .map(String::from)
        .collect();
    pages.extend([admin.read(&hrefs[1]).await, admin.read(&hrefs[2]).await]);
    for page in pages {
        assert!(page.contains("&lt;script&gt;&quot;'&amp;amp;") && !page.contains("<script"), "{page}");
    }
    for wildcard in ["%", "_ser-1"] {
        assert_reads(&admin.read(&link("search", &[("q", wildcard)])).await, &["Nothing matches"]);
    }
    assert_reads(&admin.read(&link("search", &[("q", "use")])).await, &["Users", USER]);
}
