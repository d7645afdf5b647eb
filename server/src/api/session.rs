//! `SessionService`, the app backend's door.

use stillyou_engine::{
    ids::{SessionKey, UserId},
    invalid::Invalid,
    session::{Authentication, StepUp},
};
use stillyou_proto::v1::{
    self, EndAllRequest, EndAllResponse, EndRequest, EndResponse, RenewConsentRequest, RenewConsentResponse,
    ReportStepUpRequest, ReportStepUpResponse, StartRequest, StartResponse, StepUpOutcome,
    WithdrawConsentRequest, WithdrawConsentResponse, session_service_server::SessionService,
};
use tonic::{Request, Response, Status};

use super::Doors;
use crate::{api_key::Role, clock::from_timestamp};

#[tonic::async_trait]
impl SessionService for Doors {
    async fn start(&self, request: Request<StartRequest>) -> Result<Response<StartResponse>, Status> {
        self.serve(Role::Backend, request, async |request| {
            let key = SessionKey::new(request.user_id, request.session_id)?;
            let sign_in = self.authentication(request.authentication)?;
            let (row, ticket) =
                self.authority.start(&key, sign_in, request.unmonitored, &self.keyring).await?;
            Ok(StartResponse {
                ticket: ticket.unwrap_or_default(),
                verdict: Some(self.authority.verdict(&row)),
            })
        })
        .await
    }

    async fn report_step_up(
        &self,
        request: Request<ReportStepUpRequest>,
    ) -> Result<Response<ReportStepUpResponse>, Status> {
        self.serve(Role::Backend, request, async |request| {
            let step_up = match request.outcome() {
                StepUpOutcome::Passed => StepUp::Passed(self.authentication(request.authentication)?),
                StepUpOutcome::Failed => StepUp::Failed,
                StepUpOutcome::Unspecified => {
                    return Err(Invalid::new("outcome", "must be passed or failed").into());
                }
            };
            let key = SessionKey::new(request.user_id, request.session_id)?;
            let (row, applied) = self.authority.report(&key, &request.challenge_id, step_up).await?;
            Ok(ReportStepUpResponse {
                verdict: Some(self.authority.verdict(&row)),
                already_settled: !applied,
            })
        })
        .await
    }

    async fn end_all(&self, request: Request<EndAllRequest>) -> Result<Response<EndAllResponse>, Status> {
        self.serve(Role::Backend, request, async |request| {
            Ok(EndAllResponse { ended: self.authority.end_all(&UserId::new(request.user_id)?).await? })
        })
        .await
    }

    async fn end(&self, request: Request<EndRequest>) -> Result<Response<EndResponse>, Status> {
        self.serve(Role::Backend, request, async |request| {
            self.authority.end(&SessionKey::new(request.user_id, request.session_id)?).await?;
            Ok(EndResponse {})
        })
        .await
    }

    async fn withdraw_consent(
        &self,
        request: Request<WithdrawConsentRequest>,
    ) -> Result<Response<WithdrawConsentResponse>, Status> {
        self.serve_audited(Role::Backend, request, async |request| {
            let user = UserId::new(request.user_id)?;
            self.authority
                .store
                .add_user(&user, &self.keyring.generate(&user)?, self.authority.clock.now())
                .await?;
            Ok(WithdrawConsentResponse { receipt: self.authority.withdraw_consent(&user).await?.to_string() })
        })
        .await
    }

    async fn renew_consent(
        &self,
        request: Request<RenewConsentRequest>,
    ) -> Result<Response<RenewConsentResponse>, Status> {
        self.serve_audited(Role::Backend, request, async |request| {
            self.authority.renew_consent(&UserId::new(request.user_id)?).await?;
            Ok(RenewConsentResponse {})
        })
        .await
    }
}

impl Doors {
    fn authentication(&self, reported: Option<v1::Authentication>) -> Result<Authentication, Invalid> {
        let v1::Authentication { time, methods } =
            reported.ok_or_else(|| Invalid::missing("authentication"))?;
        time.and_then(from_timestamp)
            .ok_or_else(|| Invalid::new("time", "is required, and must be after 1970"))
            .and_then(|at| {
                Authentication::new(at, &methods, &self.authority.rules().policy, self.authority.clock.now())
            })
            .map_err(|invalid| invalid.within("authentication"))
    }
}
