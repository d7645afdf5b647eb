//! What Prometheus and an orchestrator's probes are told.

use std::collections::BTreeSet;

use sqlx::{AssertSqlSafe, Connection, PgConnection};
use stillyou::demo::phone::{Activity, Person};
use stillyou_proto::v1::*;

use crate::{
    commands::{on, outcome, stillyou},
    harness::*,
    push::Inbox,
};

struct Scraper {
    url: String,
    key: String,
}

impl Scraper {
    async fn of(world: &World) -> Self {
        let key = on(world.database_url(), &["keys", "create", "prometheus", "--role", "metrics"]).await;
        Self { url: world.server.http_url() + "/metrics", key: key.unwrap().trim().to_owned() }
    }

    async fn scrape(&self) -> reqwest::Response {
        reqwest::Client::new().get(&self.url).bearer_auth(&self.key).send().await.unwrap()
    }

    async fn page(&self) -> String {
        self.scrape().await.error_for_status().unwrap().text().await.unwrap()
    }
}

#[track_caller]
fn value(page: &str, series: &str) -> f64 {
    let found = page.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    found.unwrap_or_else(|| panic!("no {series} in {page}")).parse().unwrap()
}

async fn status(world: &World, path: &str) -> u16 {
    reqwest::get(world.server.http_url() + path).await.unwrap().status().as_u16()
}

async fn health(world: &World) -> Result<String, String> {
    outcome(stillyou(&["health"]).env("STILLYOU_HTTP_LISTEN", world.server.http_url().replace("http://", "")))
        .await
}

#[tokio::test]
async fn a_theft_shows_in_the_calls_scores_and_verdicts() {
    let world = World::new().await;
    let scraper = Scraper::of(&world).await;
    let mut handset = Handset::in_use(&world, "s").await;
    let against = r#"stillyou_evidence_bucket{le="-0.001",modality="swipe"}"#;
    let before = value(&scraper.page().await, against);
    handset.phone.hand_to(Person::thief());
    handset.act_until(&world, Activity::Swiping, Decision::Challenge).await;
    world.pass("s").await;
    world.push(Signed::default()).await.unwrap_err();

    let page = scraper.page().await;
    let batches = handset.joined.next_sequence as f64 - 1.0;
    for (series, expected) in [
        (r#"stillyou_calls_total{door="push",outcome="ok"}"#, batches),
        (r#"stillyou_calls_total{door="push",outcome="refused"}"#, 1.0),
        (r#"stillyou_calls_total{door="check",outcome="ok"}"#, 1.0),
        (r#"stillyou_calls_total{door="session",outcome="ok"}"#, 2.0),
        (r#"stillyou_call_seconds_count{door="push"}"#, batches + 1.0),
        (r#"stillyou_challenges_total{reason="REASON_BEHAVIOUR_CHANGED",shadow="false"}"#, 1.0),
        ("stillyou_step_ups_passed_total", 1.0),
        ("stillyou_trust_count", 1.0),
        ("stillyou_batches_in_flight", 0.0),
        ("stillyou_database_up", 1.0),
    ] {
        assert_eq!(value(&page, series), expected, "{series}");
    }
    assert!(value(&page, against) > before);
    // The queues are shared with the other tests in this process.
    assert!(value(&page, r#"stillyou_queue_jobs_total{queue="commit"}"#) >= batches);
    assert!(value(&page, "process_cpu_seconds_total") > 0.0);
}

#[tokio::test]
async fn no_caller_can_add_a_series() {
    let world = World::new().await;
    let scraper = Scraper::of(&world).await;
    let mut series = Vec::new();
    for name in ["first", "second"] {
        world.ask(CheckRequest { action: name.into(), ..check_request(name) }).await;
        for path in ["/", "/access/v1/", "/stillyou.v1.SessionService/"] {
            assert_eq!(status(&world, &format!("{path}{name}")).await, 404);
        }
        let page = scraper.page().await;
        let own = page.lines().filter(|line| !line.contains("stillyou_queue"));
        series.push(own.map(|line| line.rsplit_once(' ').unwrap().0.to_owned()).collect::<BTreeSet<_>>());
    }
    assert_eq!(series[0], series[1]);
}

#[tokio::test]
async fn without_its_database_a_replica_is_alive_unready_and_still_scraped() {
    let world = World::new().await;
    let scraper = Scraper::of(&world).await;
    scraper.page().await;
    assert_eq!(health(&world).await.unwrap(), "ready\n");

    let name: String = sqlx::query_scalar("SELECT current_database()::text")
        .fetch_one(&mut world.sql().await)
        .await
        .unwrap();
    let mut postgres = PgConnection::connect(&POSTGRES.url("postgres")).await.unwrap();
    for statement in [
        format!("ALTER DATABASE {name} ALLOW_CONNECTIONS false"),
        format!("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '{name}'"),
    ] {
        sqlx::raw_sql(AssertSqlSafe(statement)).execute(&mut postgres).await.unwrap();
    }
    eventually("the outage to be noticed", async || status(&world, "/readyz").await == 503).await;
    assert_eq!(status(&world, "/livez").await, 200);
    assert!(health(&world).await.unwrap_err().contains("the database does not answer"));

    // By now the gate has forgotten every key.
    tokio::time::sleep(3 * SECOND).await;
    world.server.verdicts().check(check_request("s")).await.unwrap_err();
    let page = scraper.page().await;
    assert_eq!(value(&page, "stillyou_database_up"), 0.0);
    assert_eq!(value(&page, r#"stillyou_calls_total{door="check",outcome="failed"}"#), 1.0);
    assert_eq!(Scraper { key: "sy_other".into(), ..scraper }.scrape().await.status(), 503);
}

/// The metrics that a text names. A histogram's series are one metric.
fn metrics_in(text: &str) -> BTreeSet<&str> {
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
    let family = |name| ["_bucket", "_count", "_sum"].into_iter().fold(name, str::trim_end_matches);
    words.filter(|word| word.starts_with("stillyou_") || word.starts_with("process_")).map(family).collect()
}

#[tokio::test]
async fn the_alerts_the_dashboard_and_the_docs_name_the_metrics_that_exist() {
    let inbox = Inbox::new().await;
    let world = World::with(|config| inbox.configure(config)).await;
    let mut handset = Handset::in_use(&world, "earlier").await;
    handset.sign_in(&world, "s", PASSKEY).await;
    handset.swipe(&world, 45).await;
    handset.phone.hand_to(Person::thief());
    handset.act_until(&world, Activity::Swiping, Decision::Challenge).await;
    world.check("s").await;
    let page = Scraper::of(&world).await.page().await;
    let series = page.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>().join("\n");

    let documented = include_str!("../docs/monitoring.md");
    let on_linux_only = ["process_open_fds", "process_resident_memory_bytes"];
    let exist =
        &metrics_in(&series) | &on_linux_only.into_iter().filter(|_| !cfg!(target_os = "linux")).collect();
    assert_eq!(metrics_in(documented), exist);
    let (alerts, dashboard) =
        (include_str!("../deploy/prometheus/alerts.yaml"), include_str!("../deploy/grafana/dashboard.json"));
    assert_eq!(&metrics_in(alerts) | &metrics_in(dashboard), exist);
    for alert in alerts.lines().filter_map(|line| line.trim().strip_prefix("- alert: ")) {
        assert!(documented.contains(&format!("`{alert}`")), "{alert} is not documented");
    }
    // The drift alert selects this bucket by the way in which its bound is spelled.
    assert!(series.contains(r#"stillyou_evidence_bucket{le="-0.001","#));
}
