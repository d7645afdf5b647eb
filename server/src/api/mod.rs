//! The doors. They translate, and hold no decision.

mod admin;
mod audit;
mod envoy;
mod gateway;
mod http;
mod meter;
mod session;
mod status;
mod telemetry;
mod verdict;

use std::{
    sync::{Arc, atomic::AtomicBool},
    time::Duration,
};

use anyhow::{Result, anyhow};
use envoy_types::pb::envoy::service::auth::v3::authorization_server::AuthorizationServer;
use stillyou_proto::{
    DESCRIPTORS, limits,
    v1::{
        admin_service_server::AdminServiceServer, session_service_server::SessionServiceServer,
        telemetry_service_server::TelemetryServiceServer, verdict_service_server::VerdictServiceServer,
    },
};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status, metadata::MetadataMap, service::Routes};

pub use self::meter::Meter;
use crate::{
    api_key::{Gate, Role},
    authority::Authority,
    check::Checker,
    crypto::keyring::Keyring,
    refusal::Refusal,
    session::Phones,
    signals::Transmitter,
};

/// A call that takes this long is answered as our fault, rather than left hanging.
pub const PATIENCE: Duration = Duration::from_secs(10);

/// Larger messages are refused from their length alone, with `OUT_OF_RANGE`. The room above the
/// payload's limit lets a batch that is merely too big get an error that names the field.
const TELEMETRY_MESSAGE_BYTES: usize = 4 * limits::PAYLOAD_BYTES;
const OTHER_MESSAGE_BYTES: usize = 64 * 1024;

/// The names that the health service reports on. The empty one is the server as a whole.
pub const SERVICES: [&str; 5] = {
    use stillyou_proto::v1::*;
    [
        "",
        admin_service_server::SERVICE_NAME,
        session_service_server::SERVICE_NAME,
        telemetry_service_server::SERVICE_NAME,
        verdict_service_server::SERVICE_NAME,
    ]
};

/// What stands behind the doors.
pub struct Doors {
    /// Decides and records.
    pub authority: Arc<Authority>,
    /// Takes telemetry.
    pub phones: Arc<Phones>,
    /// Answers checks.
    pub checker: Checker,
    /// Sends events, if any are configured.
    pub transmitter: Option<Arc<Transmitter>>,
    /// Seats for `Watch` streams.
    pub watchers: Arc<Semaphore>,
    /// Whether the listeners speak TLS.
    pub tls: bool,
    /// The operator's keys.
    pub keyring: Arc<Keyring>,
    /// Checks API keys.
    pub gate: Gate,
    /// Counts, times and traces calls.
    pub meter: Meter,
    /// Whether Postgres answered when it was last asked.
    pub database_up: AtomicBool,
    /// Cancelled when the server starts to shut down.
    pub draining: CancellationToken,
}

impl Doors {
    /// Our four services, Envoy's, and reflection in both of its versions.
    pub fn grpc_routes(self: Arc<Self>) -> Result<Routes> {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(DESCRIPTORS)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
        };
        let doors = self;
        let envoy = AuthorizationServer::from_arc(doors.clone());
        Ok(Routes::new(
            TelemetryServiceServer::from_arc(doors.clone())
                .max_decoding_message_size(TELEMETRY_MESSAGE_BYTES),
        )
        .add_service(
            SessionServiceServer::from_arc(doors.clone()).max_decoding_message_size(OTHER_MESSAGE_BYTES),
        )
        .add_service(
            VerdictServiceServer::from_arc(doors.clone()).max_decoding_message_size(OTHER_MESSAGE_BYTES),
        )
        .add_service(AdminServiceServer::from_arc(doors).max_decoding_message_size(OTHER_MESSAGE_BYTES))
        .add_service(envoy)
        .add_service(reflection().build_v1()?)
        .add_service(reflection().build_v1alpha()?))
    }

    /// Answers a call that needs an API key of `role`. Every call of an operator is audited.
    async fn serve<Q: prost::Name, A, F>(
        &self,
        role: Role,
        request: Request<Q>,
        call: impl FnOnce(Q) -> F,
    ) -> Result<Response<A>, Status>
    where
        F: Future<Output = Result<A, Refusal>>,
    {
        if role == Role::Admin {
            return Box::pin(self.serve_audited(role, request, call)).await;
        }
        let (_, request) = self.admit(role, request).await?;
        Ok(Response::new(call(request).await?))
    }

    async fn serve_audited<Q: prost::Name, A, F>(
        &self,
        role: Role,
        request: Request<Q>,
        call: impl FnOnce(Q) -> F,
    ) -> Result<Response<A>, Status>
    where
        F: Future<Output = Result<A, Refusal>>,
    {
        let (key, request) = self.admit(role, request).await?;
        let action = audit::describe(&key, &request).map_err(Refusal::from)?;
        Ok(Response::new(self.authority.audited(action, call(request)).await?))
    }

    /// The name of the caller's key, and the request's message.
    async fn admit<Q>(&self, role: Role, request: Request<Q>) -> Result<(Arc<str>, Q), Refusal> {
        let (metadata, extensions, request) = request.into_parts();
        Ok((self.gate.require(&extensions, authorization(&metadata), role).await?, request))
    }
}

fn authorization(metadata: &MetadataMap) -> Option<&str> {
    metadata.get("authorization")?.to_str().ok()
}

/// The refusal for a call that ran out of [`PATIENCE`].
pub fn out_of_patience<E>(_elapsed: E) -> Refusal {
    anyhow!("no answer in {PATIENCE:?}").into()
}

/// Gives up on work after [`PATIENCE`]. A database that falls silent would hold it for ever.
pub async fn in_time<T, E: Into<Refusal>>(work: impl Future<Output = Result<T, E>>) -> Result<T, Refusal> {
    tokio::time::timeout(PATIENCE, work).await.map_err(out_of_patience)?.map_err(Into::into)
}
