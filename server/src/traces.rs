//! OpenTelemetry traces, when a collector is configured.
//!
//! A span holds only names that are fixed in the code. Spans do not come from `tracing`, so no log
//! line, id or error message can find its way into one.

use std::fs;

use anyhow::{Context as _, Result, ensure};
use axum::http::HeaderMap;
use opentelemetry::{
    Context, KeyValue,
    context::{self, WithContext},
    propagation::{Extractor, TextMapPropagator},
    trace::{Span as _, SpanBuilder, SpanKind, Status, TraceContextExt, Tracer as _, TracerProvider},
};
use opentelemetry_otlp::{SpanExporter, WithExportConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    propagation::TraceContextPropagator,
    trace::{Sampler, SdkTracer, SdkTracerProvider, Span},
};
use tonic::transport::{Certificate, ClientTlsConfig};

use crate::{config::Traces, outbound::PATIENCE};

/// Sends spans from a bounded queue on a thread of its own, so a slow collector only loses spans.
#[derive(Clone)]
pub struct Tracer {
    provider: SdkTracerProvider,
    tracer: SdkTracer,
}

/// The span of one call.
pub struct Trace(Context);

impl Tracer {
    /// Connects only when there is a span to send.
    pub fn new(config: &Traces) -> Result<Self> {
        let Traces { collector, ca, sample_percent } = config;
        ensure!((0.0..=100.0).contains(sample_percent), "traces.sample_percent must be from 0 to 100");
        ensure!(
            collector.starts_with(if ca.is_some() { "https://" } else { "http://" }),
            "traces.collector must start with http://, or with https:// if traces.ca names the roots to trust"
        );
        let mut exporter =
            SpanExporter::builder().with_tonic().with_endpoint(collector).with_timeout(PATIENCE);
        if let Some(ca) = ca {
            let roots = fs::read(ca).with_context(|| format!("cannot read traces.ca, {}", ca.display()))?;
            exporter =
                exporter.with_tls_config(ClientTlsConfig::new().ca_certificate(Certificate::from_pem(roots)));
        }
        let resource = Resource::builder()
            .with_service_name("stillyou")
            .with_attribute(KeyValue::new("service.version", env!("CARGO_PKG_VERSION")));
        let provider = SdkTracerProvider::builder()
            .with_batch_exporter(exporter.build().context("cannot use traces.collector")?)
            .with_sampler(Sampler::ParentBased(Box::new(Sampler::TraceIdRatioBased(sample_percent / 100.0))))
            .with_resource(resource.build())
            .build();
        Ok(Self { tracer: provider.tracer("stillyou"), provider })
    }

    /// Opens a call's span if it is sampled, under the span that `headers` name if they name one.
    pub fn begin(&self, name: &'static str, headers: Option<&HeaderMap>) -> Option<Trace> {
        let parent = TraceContextPropagator::new().extract_with_context(&Context::new(), &Parent(headers));
        let span = SpanBuilder::from_name(name).with_kind(SpanKind::Server);
        let span = span.start_with_context(&self.tracer, &parent);
        span.is_recording().then(|| Trace(parent.with_span(span).with_value(self.tracer.clone())))
    }

    /// Sends the spans that are still queued.
    pub async fn stop(self) {
        if let Ok(Err(error)) = tokio::task::spawn_blocking(move || self.provider.shutdown()).await {
            tracing::warn!(%error, "cannot send the last spans");
        }
    }
}

impl Trace {
    /// Runs `work` so that each [`stage`] in it belongs to this call.
    pub fn within<T>(&self, work: impl FnOnce() -> T) -> T {
        let _current = self.0.clone().attach();
        work()
    }

    /// Closes the span.
    pub fn end(&self, outcome: &'static str, our_fault: bool) {
        let span = self.0.span();
        span.set_attribute(KeyValue::new("stillyou.outcome", outcome));
        if our_fault {
            span.set_status(Status::error(outcome));
        }
        span.end();
    }
}

/// The call in hand, to take along to work that another thread will run.
pub struct Carried(Context);

impl Carried {
    /// Picks up the call, if any is being traced.
    pub fn along() -> Self {
        Self(Context::current())
    }

    /// Makes each [`stage`] of `work` belong to the call.
    pub fn resume<F: Future>(self, work: F) -> WithContext<F> {
        context::FutureExt::with_context(work, self.0)
    }
}

/// A span that lasts until it is dropped, or nothing if the call in hand is not being traced.
pub fn stage(name: &'static str) -> Option<Box<Span>> {
    Context::map_current(|call| Some(Box::new(call.get::<SdkTracer>()?.start_with_context(name, call))))
}

/// Offers `traceparent` alone, since `tracestate` is the caller's own text.
struct Parent<'a>(Option<&'a HeaderMap>);

const TRACEPARENT: &str = "traceparent";

impl Extractor for Parent<'_> {
    fn get(&self, key: &str) -> Option<&str> {
        self.0.filter(|_| key == TRACEPARENT)?.get(key)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        vec![TRACEPARENT]
    }
}
