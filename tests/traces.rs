//! What an OpenTelemetry collector is sent.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use opentelemetry_proto::tonic::{
    collector::trace::v1::{
        ExportTraceServiceRequest, ExportTraceServiceResponse,
        trace_service_server::{TraceService, TraceServiceServer},
    },
    trace::v1::Span,
};
use stillyou::config::Traces;
use stillyou_proto::v1::*;
use tonic::{
    Request, Response, Status,
    transport::{Identity, Server, ServerTlsConfig, server::TcpIncoming},
};

use crate::harness::*;

const TRACE_ID: &str = "0af7651916cd43dd8448eb211c80319c";
const PARENT_ID: &str = "b7ad6b7169203331";

#[derive(Clone, Default)]
struct Collector(Arc<Mutex<Vec<Span>>>);

#[tonic::async_trait]
impl TraceService for Collector {
    async fn export(
        &self,
        request: Request<ExportTraceServiceRequest>,
    ) -> Result<Response<ExportTraceServiceResponse>, Status> {
        let scopes = request.into_inner().resource_spans.into_iter().flat_map(|of| of.scope_spans);
        self.0.lock().unwrap().extend(scopes.flat_map(|scope| scope.spans));
        Ok(Response::new(ExportTraceServiceResponse::default()))
    }
}

impl Collector {
    /// Serves on a free loopback port, and returns it.
    fn host(&self, mut server: Server) -> u16 {
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let port = incoming.local_addr().unwrap().port();
        tokio::spawn(server.add_service(TraceServiceServer::new(self.clone())).serve_with_incoming(incoming));
        port
    }

    async fn world(&self, sample_percent: f64) -> World {
        let collector = format!("http://127.0.0.1:{}", self.host(Server::builder()));
        World::with(|config| config.traces = Some(Traces { collector, ca: None, sample_percent })).await
    }

    /// Stops the server, which sends what it has queued.
    async fn spans(&self, world: World) -> Vec<Span> {
        world.server.stop().await.unwrap();
        self.0.lock().unwrap().clone()
    }
}

fn traced<T>(message: T) -> Request<T> {
    let mut request = Request::new(message);
    request.metadata_mut().insert("traceparent", format!("00-{TRACE_ID}-{PARENT_ID}-01").parse().unwrap());
    request.metadata_mut().insert("tracestate", "caller=text".parse().unwrap());
    request
}

#[tokio::test]
async fn a_batch_is_traced_through_its_stages_and_spans_hold_only_fixed_words() {
    let collector = Collector::default();
    let world = collector.world(100.0).await;
    Handset::signed_in(&world, "s").await.swipe(&world, 3).await;
    world.push(Signed::default()).await.unwrap_err();
    let spans = collector.spans(world).await;

    let names: BTreeSet<_> = spans.iter().map(|span| span.name.as_str()).collect();
    assert_eq!(names, ["api_key", "attach", "commit", "inference", "push", "read", "session"].into());
    for stage in spans.iter().filter(|span| ["inference", "commit"].contains(&span.name.as_str())) {
        assert!(spans.iter().any(|call| call.name == "push" && call.span_id == stage.parent_span_id));
    }
    assert!(spans.iter().all(|span| span.events.is_empty() && span.links.is_empty()));
    let attributes: BTreeSet<_> = spans
        .iter()
        .flat_map(|span| &span.attributes)
        .map(|pair| format!("{} {:?}", pair.key, pair.value.clone().unwrap().value.unwrap()))
        .collect();
    assert_eq!(
        attributes,
        ["ok", "refused"].map(|word| format!("stillyou.outcome StringValue({word:?})")).into()
    );
}

#[tokio::test]
async fn a_check_joins_its_callers_trace_and_a_phone_cannot_ask_to_be_traced() {
    let collector = Collector::default();
    let world = collector.world(0.0).await;
    world.check("s").await;
    world.server.verdicts().check(traced(check_request("s"))).await.unwrap();
    world.telemetry().push(traced(PushRequest::default())).await.unwrap_err();
    let spans = collector.spans(world).await;

    // Whether the API key is looked up again depends on how long ago the first check was.
    let spans: Vec<_> = spans.iter().filter(|span| span.name != "api_key").collect();
    let [read, check] = spans[..] else { panic!("{spans:?}") };
    assert_eq!((read.name.as_str(), &read.parent_span_id), ("read", &check.span_id));
    assert_eq!([&check.trace_id, &check.parent_span_id].map(hex::encode), [TRACE_ID, PARENT_ID]);
    assert_eq!(check.trace_state, "");
}

#[tokio::test]
async fn a_collector_is_reached_over_tls() {
    let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let ca = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&ca, certified.cert.pem()).unwrap();
    let identity = Identity::from_pem(certified.cert.pem(), certified.signing_key.serialize_pem());
    let collector = Collector::default();
    let port =
        collector.host(Server::builder().tls_config(ServerTlsConfig::new().identity(identity)).unwrap());
    let traces = Traces {
        collector: format!("https://127.0.0.1:{port}"),
        ca: Some(ca.path().into()),
        sample_percent: 100.0,
    };
    let world = World::with(|config| config.traces = Some(traces)).await;
    world.check("s").await;
    assert!(collector.spans(world).await.iter().any(|span| span.name == "check"));
}

#[tokio::test]
async fn a_collector_that_never_answers_holds_up_no_call() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let collector = format!("http://{}", silent.local_addr().unwrap());
    let world =
        World::with(|config| config.traces = Some(Traces { collector, ca: None, sample_percent: 100.0 }))
            .await;
    // Enough spans to start an export.
    for _ in 0..300 {
        assert_eq!(world.says("s").await, (Decision::Challenge, Reason::UnknownSession));
    }
    world.server.stop().await.unwrap();
}
