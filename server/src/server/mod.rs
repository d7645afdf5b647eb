//! Wires the parts into a running server, and stops it in good order.

mod client_certificates;
mod listen;
mod prefix_first;

use std::{
    net::SocketAddr,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use anyhow::Result;
use futures_util::future::try_join;
use stillyou_engine::bundle::Bundle;
use tokio::{sync::Semaphore, task::JoinHandle, time::timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tonic_health::{ServingStatus, server::HealthReporter};

use crate::{
    api::{Doors, Meter, SERVICES, in_time},
    api_key::Gate,
    authority::Authority,
    check::Checker,
    clock::Clock,
    config::Config,
    console::Console,
    crypto::keyring::Keyring,
    reload,
    seats::{Connections, fit_to_open_files},
    session::Phones,
    signals::Transmitter,
    traces::Tracer,
};

/// How many `Watch` streams a replica serves at once. Each polls the log.
const WATCHERS: usize = 64;

/// How often the sweeper runs and the database's health is probed.
const TICK: Duration = Duration::from_secs(1);

/// How long calls in flight get to finish at shutdown.
const DRAIN: Duration = Duration::from_secs(10);

/// A listening server. Dropping it begins the drain without waiting for it.
pub struct Server {
    /// Where it listens for gRPC.
    pub address: SocketAddr,
    /// Where it listens for HTTP.
    pub http_address: SocketAddr,
    serving: JoinHandle<Result<((), ())>>,
    draining: DropGuard,
    tracer: Option<Tracer>,
}

impl Server {
    /// Checks the settings against the database, and listens. ONNX Runtime must be loaded.
    pub async fn start(config: &Config, bundle: Arc<Bundle>, clock: Clock) -> Result<Self> {
        let keyring = Arc::new(Keyring::new(&config.encryption)?);
        let authority = Arc::new(Authority::connect(config, &bundle, clock).await?);
        for (user, wrapped) in authority.store.one_user_per_key().await? {
            keyring.open(&user, wrapped)?;
        }
        let erased_so_far = authority.store.erasures_head().await?;
        let draining = CancellationToken::new();
        let guard = draining.clone().drop_guard();
        let tracer = config.traces.as_ref().map(Tracer::new).transpose()?;
        let doors = Arc::new(Doors {
            phones: Arc::new(
                Phones::start(authority.clone(), keyring.clone(), bundle.clone(), config).await?,
            ),
            checker: Checker::new(authority.clone(), keyring.clone(), config.identity_provider.as_ref())?,
            transmitter: Transmitter::new(config, authority.clone()).await?.map(Arc::new),
            gate: Gate::new(
                authority.store.clone(),
                authority.clock.clone(),
                config.tls.as_ref().is_some_and(|tls| tls.client_ca.is_some()),
            ),
            watchers: Arc::new(Semaphore::new(WATCHERS)),
            tls: config.tls.is_some(),
            meter: Meter::new(tracer.clone()),
            database_up: true.into(),
            draining: draining.clone(),
            authority: authority.clone(),
            keyring,
        });

        let (health, health_service) = tonic_health::server::health_reporter();
        report(&health, ServingStatus::Serving).await;
        let routes = doors.clone().grpc_routes()?.add_service(health_service);
        let [for_grpc, for_http] = fit_to_open_files(config.limits.connections.get() as usize)?
            .map(|most| Connections::new(most, authority.clock.clone()));
        let (address, grpc) = listen::grpc(config, routes, for_grpc, &doors)?;
        let console = Console {
            authority: authority.clone(),
            gate: doors.gate.clone(),
            bundle: bundle.clone(),
            tls: doors.tls,
        };
        let routes = doors.clone().http_routes(console.routes());
        let (http_address, http) =
            listen::http(config.http_address(), config.tls.as_ref(), for_http, routes, draining.clone())
                .await?;
        authority.store.set_wrapping_proof(&doors.keyring.proof()?).await?;
        authority.adopt(config.policy.clone()).await?;
        tracing::info!(%address, %http_address, tls = doors.tls, bundle = bundle.revision(), policy = authority.rules().revision, "listening");

        tokio::spawn(watch_health(doors.clone(), health));
        spawn_until(
            &draining,
            keep_house(authority.clone(), doors.phones.clone(), config.retention.evidence),
        );
        spawn_until(&draining, doors.phones.clone().follow_erasures(erased_so_far));
        spawn_until(&draining, authority.clone().retain(config.retention.clone()));
        if let Some(transmitter) = doors.transmitter.clone() {
            spawn_until(&draining, transmitter.run());
        }
        if let Some(file) = config.file.clone() {
            spawn_until(&draining, reload::follow(file, bundle, authority));
        }
        Ok(Self {
            address,
            http_address,
            serving: tokio::spawn(try_join(grpc, http)),
            draining: guard,
            tracer,
        })
    }

    /// Stops listening, lets calls in flight finish, and tells streaming phones to connect again.
    pub async fn stop(self) -> Result<()> {
        drop(self.draining);
        match timeout(DRAIN, self.serving).await {
            Ok(served) => _ = served??,
            Err(_) => tracing::warn!("some connections did not close in time"),
        }
        if let Some(tracer) = self.tracer {
            tracer.stop().await;
        }
        tracing::info!("stopped");
        Ok(())
    }
}

fn spawn_until(draining: &CancellationToken, task: impl Future<Output = ()> + Send + 'static) {
    tokio::spawn(draining.clone().run_until_cancelled_owned(task));
}

async fn keep_house(authority: Arc<Authority>, phones: Arc<Phones>, keep_evidence: Duration) {
    loop {
        tokio::time::sleep(TICK).await;
        phones.tidy();
        if let Err(error) = in_time(authority.sweep(keep_evidence)).await {
            tracing::warn!(%error, "cannot sweep");
        }
    }
}

async fn watch_health(doors: Arc<Doors>, health: HealthReporter) {
    let watch = async {
        loop {
            tokio::time::sleep(TICK).await;
            let up = matches!(timeout(3 * TICK, doors.authority.store.ping()).await, Ok(Ok(())));
            if doors.database_up.swap(up, Ordering::Relaxed) != up {
                report(&health, if up { ServingStatus::Serving } else { ServingStatus::NotServing }).await;
            }
        }
    };
    doors.draining.run_until_cancelled(watch).await;
    report(&health, ServingStatus::NotServing).await;
}

async fn report(health: &HealthReporter, status: ServingStatus) {
    for service in SERVICES {
        health.set_service_status(service, status).await;
    }
}
