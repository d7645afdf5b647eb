//! `AdminService`, the operator's door.

use futures_util::stream::{self, BoxStream, StreamExt};
use stillyou_engine::ids::{SessionKey, UserId};
use stillyou_proto::v1::{
    EraseUserRequest, EraseUserResponse, ExplainSessionRequest, ExplainSessionResponse, ExportUserRequest,
    ExportUserResponse, GetCountersRequest, GetCountersResponse, LabelFraudRequest, LabelFraudResponse,
    ListAuditEntriesRequest, ListAuditEntriesResponse, ListSessionsRequest, ListSessionsResponse,
    ResetProfileRequest, ResetProfileResponse, RevokeSessionRequest, RevokeSessionResponse,
    admin_service_server::AdminService,
};
use tonic::{Request, Response, Status};

use super::Doors;
use crate::{api_key::Role, refusal::Refusal};

#[tonic::async_trait]
impl AdminService for Doors {
    type ExportUserStream = BoxStream<'static, Result<ExportUserResponse, Status>>;

    async fn list_sessions(
        &self,
        request: Request<ListSessionsRequest>,
    ) -> Result<Response<ListSessionsResponse>, Status> {
        self.serve(Role::Admin, request, async |request| {
            Ok(ListSessionsResponse {
                sessions: self.authority.list(&UserId::new(request.user_id)?, request.limit).await?,
            })
        })
        .await
    }

    async fn explain_session(
        &self,
        request: Request<ExplainSessionRequest>,
    ) -> Result<Response<ExplainSessionResponse>, Status> {
        self.serve(Role::Admin, request, async |request| self.authority.explain(&request.reference).await)
            .await
    }

    async fn revoke_session(
        &self,
        request: Request<RevokeSessionRequest>,
    ) -> Result<Response<RevokeSessionResponse>, Status> {
        self.serve(Role::Admin, request, async |request| {
            self.authority.revoke(&SessionKey::new(request.user_id, request.session_id)?).await?;
            Ok(RevokeSessionResponse {})
        })
        .await
    }

    async fn label_fraud(
        &self,
        request: Request<LabelFraudRequest>,
    ) -> Result<Response<LabelFraudResponse>, Status> {
        self.serve(Role::Admin, request, async |request| {
            let key = SessionKey::new(request.user_id, request.session_id)?;
            Ok(LabelFraudResponse { samples: self.authority.label_fraud(&key).await? })
        })
        .await
    }

    async fn export_user(
        &self,
        request: Request<ExportUserRequest>,
    ) -> Result<Response<Self::ExportUserStream>, Status> {
        self.serve(Role::Admin, request, async |request| {
            let records = self.authority.export_user(&UserId::new(request.user_id)?, &self.keyring).await?;
            let records = records.map(|json| Ok(ExportUserResponse { json: json.map_err(Refusal::from)? }));
            Ok(stream::iter(records).boxed())
        })
        .await
    }

    async fn reset_profile(
        &self,
        request: Request<ResetProfileRequest>,
    ) -> Result<Response<ResetProfileResponse>, Status> {
        self.serve(Role::Admin, request, async |request| {
            let receipt = self.authority.reset_profile(&UserId::new(request.user_id)?).await?;
            Ok(ResetProfileResponse { receipt: receipt.to_string() })
        })
        .await
    }

    async fn erase_user(
        &self,
        request: Request<EraseUserRequest>,
    ) -> Result<Response<EraseUserResponse>, Status> {
        self.serve(Role::Admin, request, async |request| {
            let receipt = self.authority.erase_user(&UserId::new(request.user_id)?).await?;
            Ok(EraseUserResponse { receipt: receipt.to_string() })
        })
        .await
    }

    async fn list_audit_entries(
        &self,
        request: Request<ListAuditEntriesRequest>,
    ) -> Result<Response<ListAuditEntriesResponse>, Status> {
        self.serve(Role::Admin, request, async |request| {
            let user = Some(request.user_id).filter(|id| !id.is_empty()).map(UserId::new).transpose()?;
            Ok(ListAuditEntriesResponse {
                entries: self.authority.audit_log(user, request.before, request.limit).await?,
            })
        })
        .await
    }

    async fn get_counters(
        &self,
        request: Request<GetCountersRequest>,
    ) -> Result<Response<GetCountersResponse>, Status> {
        let metrics = &self.authority.metrics;
        let counters = GetCountersResponse {
            batches_acknowledged: metrics.batches_acknowledged.get(),
            batches_forged: metrics.batches_forged.get(),
            batches_refused: metrics.batches_refused.get(),
            sessions_held: self.phones.sessions_held(),
        };
        self.serve(Role::Admin, request, async |_| Ok(counters)).await
    }
}
