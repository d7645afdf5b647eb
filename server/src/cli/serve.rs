//! `stillyou serve`, and the logging and signals of any long-running server.

use std::{io, sync::Arc};

use anyhow::{Context, Result, ensure};
use stillyou_engine::bundle::Bundle;
use tokio::signal::unix::{SignalKind, signal};
use tracing_subscriber::EnvFilter;

use crate::{
    clock::Clock,
    config::{Config, Log, LogFormat},
    inference::load_runtime,
    server::Server,
};

pub(super) async fn run((config, bundle): (Config, Bundle)) -> Result<()> {
    let needed = [
        ("database.url", config.database.url.is_some()),
        ("encryption.key_id and encryption.keys", config.encryption.key_id.is_some()),
        ("tls.certificate and tls.key", config.tls.is_some()),
        ("onnx_runtime", config.onnx_runtime.is_some()),
    ];
    let missing: Vec<_> = needed.into_iter().filter(|(_, set)| !set).map(|(name, _)| name).collect();
    ensure!(
        missing.is_empty(),
        "`serve` needs these settings: {}. To try things out, run `stillyou dev`",
        missing.join("; ")
    );

    start_logging(&config.log)?;
    config.onnx_runtime.as_deref().map(load_runtime).transpose()?;
    let stop = stop_signal()?;
    let server = Server::start(&config, Arc::new(bundle), Clock::system()).await?;
    stop.await;
    server.stop().await
}

pub(super) fn start_logging(log: &Log) -> Result<()> {
    let filter =
        EnvFilter::try_new(&log.filter).context("log.filter must be like `info` or `warn,stillyou=debug`")?;
    let logger = tracing_subscriber::fmt().with_env_filter(filter).with_writer(io::stderr).with_ansi(false);
    match log.format {
        LogFormat::Json => logger.json().flatten_event(true).init(),
        LogFormat::Text => logger.init(),
    }
    Ok(())
}

/// Listens from now on, so that a signal during start-up still ends in a drain.
pub(super) fn stop_signal() -> Result<impl Future<Output = ()>> {
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
        tracing::info!("draining");
    })
}
