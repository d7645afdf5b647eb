//! What an orchestrator and Prometheus ask: is it alive, is it ready, and how is it doing.

use std::{
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::{Context, anyhow};
use axum::{
    Extension,
    extract::State,
    http::{Extensions, HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use moka::sync::Cache;
use prometheus_client::{
    encoding::text,
    metrics::{
        family::Family,
        gauge::{ConstGauge, Gauge},
        info::Info,
    },
    registry::Registry,
};
use tokio::time::timeout;

use super::only;
use crate::{
    api::Doors,
    api_key::Role,
    crypto::sha256,
    metrics::{process, queue},
    refusal::Refusal,
};

/// How long a scrape waits for each answer from the database. Prometheus gives it ten seconds in all.
const DATABASE_PATIENCE: Duration = Duration::from_secs(4);

const SCRAPER_KNOWN_FOR: Duration = Duration::from_mins(5);

/// Says nothing of the database, whose outage no restart would mend.
pub(super) async fn live() -> &'static str {
    "alive\n"
}

pub(super) async fn ready(State(doors): State<Arc<Doors>>) -> (StatusCode, &'static str) {
    if doors.database_up.load(Ordering::Relaxed) {
        (StatusCode::OK, "ready\n")
    } else {
        (StatusCode::SERVICE_UNAVAILABLE, "the database does not answer\n")
    }
}

/// The keys that have scraped lately, by hash. Keys are looked up in Postgres, and metrics matter most
/// while it is down, so these go on working then.
#[derive(Clone)]
pub(super) struct Scrapers(Cache<Vec<u8>, ()>);

impl Scrapers {
    pub(super) fn new() -> Self {
        Self(Cache::builder().time_to_idle(SCRAPER_KNOWN_FOR).build())
    }

    async fn admit(
        &self,
        doors: &Doors,
        request: &Extensions,
        authorization: Option<&str>,
    ) -> Result<(), Refusal> {
        let hash = sha256(authorization.unwrap_or_default().as_bytes()).as_ref().to_vec();
        let asked =
            timeout(DATABASE_PATIENCE, doors.gate.require(request, authorization, Role::Metrics)).await;
        let answer = asked.unwrap_or_else(|_| Err(anyhow!("cannot look up the API key in time").into()));
        match answer {
            Ok(_) => self.0.insert(hash, ()),
            Err(Refusal::Broken(_)) if self.0.get(&hash).is_some() => return Ok(()),
            Err(_) => self.0.invalidate(&hash),
        }
        answer.map(drop)
    }
}

pub(super) async fn metrics(
    State(doors): State<Arc<Doors>>,
    Extension(scrapers): Extension<Scrapers>,
    extensions: Extensions,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    scrapers.admit(&doors, &extensions, only(&headers, header::AUTHORIZATION.as_str())).await?;
    let mut registry = Registry::default();
    process::register(registry.sub_registry_with_prefix("process"));
    let page = registry.sub_registry_with_prefix("stillyou");
    doors.authority.metrics.register(page);
    doors.meter.register(page);
    doors.phones.register(page);
    queue::register(page);
    register_rules(&doors, page);
    register_database(&doors, page).await;

    let mut text = String::new();
    text::encode(&mut text, &registry).context("cannot render metrics")?;
    Ok(([(header::CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], text)
        .into_response())
}

fn register_rules(doors: &Doors, page: &mut Registry) {
    let rules = doors.authority.rules();
    let revisions = [
        ("version", env!("CARGO_PKG_VERSION").to_owned()),
        ("policy", rules.revision.clone()),
        ("bundle", rules.model_revision.clone()),
    ];
    page.register("build", "What this replica runs", Info::new(revisions));
    let enforced = Family::<_, Gauge>::default();
    for (level, _, needs) in rules.policy.levels.each() {
        enforced.get_or_create(&[("level", level.as_str_name())]).set(needs.enforce_percent.into());
    }
    page.register("enforce_percent", "Share of users outside shadow mode", enforced);
}

async fn register_database(doors: &Doors, page: &mut Registry) {
    let up = doors.database_up.load(Ordering::Relaxed);
    page.register("database_up", "Whether Postgres answers", ConstGauge::new(i64::from(up)));
    let waiting = Family::<_, Gauge>::default();
    if up && let Ok(Ok(receivers)) = timeout(DATABASE_PATIENCE, doors.authority.store.receivers()).await {
        for (name, events) in receivers {
            waiting.get_or_create(&[("receiver", name)]).set(events);
        }
    }
    page.register("events_waiting", "Events that a receiver has yet to accept", waiting);
}
