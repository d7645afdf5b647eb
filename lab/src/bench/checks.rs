//! Checks through one door at a fixed rate, spread over the phones' sessions.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::{Result, ensure};
use envoy_types::pb::envoy::service::auth::v3::{
    self as envoy, attribute_context, authorization_client::AuthorizationClient,
};
use serde_json::{Value, json};
use stillyou::local::{ApiKey, Authorized};
use stillyou_proto::v1::{CheckRequest, Decision, verdict_service_client::VerdictServiceClient};

use super::{
    MEASURED,
    fleet::user,
    pace::{Run, at_rate},
    rig::Rig,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Door {
    Grpc,
    Envoy,
    ForwardAuth,
    AuthZen,
}

impl Door {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Grpc => "Check",
            Self::Envoy => "Envoy",
            Self::ForwardAuth => "forward auth",
            Self::AuthZen => "AuthZEN",
        }
    }
}

pub(super) struct Load {
    door: Door,
    /// Each user and their token.
    callers: Vec<(String, String)>,
    verdicts: VerdictServiceClient<Authorized>,
    envoy: AuthorizationClient<Authorized>,
    http: reqwest::Client,
    url: String,
    key: ApiKey,
}

impl Load {
    pub(super) async fn new(rig: &Rig, door: Door, users: usize) -> Result<Arc<Self>> {
        let (channel, key) = (rig.grpc.connect().await?, rig.policy_key.clone());
        let caller = |number| Ok((user(number), rig.issuer.token(&user(number), MEASURED)?));
        Ok(Arc::new(Self {
            door,
            callers: (0..users).map(caller).collect::<Result<_>>()?,
            verdicts: VerdictServiceClient::with_interceptor(channel.clone(), key.clone()),
            envoy: AuthorizationClient::with_interceptor(channel, key.clone()),
            http: rig.http()?,
            url: rig.http_url.clone(),
            key,
        }))
    }

    /// Fails unless nearly all are allowed. Among thousands of simulated owners, a few are challenged.
    pub(super) async fn run(self: &Arc<Self>, per_second: u32, seconds: u32) -> Result<Run> {
        let stopped = Arc::new(AtomicUsize::new(0));
        let check = |number: usize| {
            let (load, stopped) = (self.clone(), stopped.clone());
            async move {
                // Neighbours in the index are not asked for in turn.
                let (user, token) = &load.callers[number * 7919 % load.callers.len()];
                stopped.fetch_add((!load.allows(user, token).await?).into(), Ordering::Relaxed);
                Ok(())
            }
        };
        let run = at_rate(per_second, seconds, check).await.served()?;
        let stopped = stopped.load(Ordering::Relaxed);
        ensure!(
            100 * stopped <= run.len(),
            "{} stopped {stopped} of {} requests",
            self.door.name(),
            run.len()
        );
        Ok(run)
    }

    async fn allows(&self, user: &str, token: &str) -> Result<bool> {
        let answer = async |request: reqwest::RequestBuilder| {
            request.send().await?.error_for_status()?.json::<Value>().await
        };
        Ok(match self.door {
            Door::Grpc => {
                let request =
                    CheckRequest { user_id: user.into(), session_id: MEASURED.into(), ..Default::default() };
                self.verdicts
                    .clone()
                    .check(request)
                    .await?
                    .into_inner()
                    .verdict
                    .unwrap_or_default()
                    .decision()
                    == Decision::Allow
            }
            Door::Envoy => {
                let headers = [("authorization".to_owned(), format!("Bearer {token}"))].into();
                let http = Some(attribute_context::HttpRequest {
                    method: "GET".into(),
                    path: "/accounts".into(),
                    headers,
                    ..Default::default()
                });
                let request = Some(attribute_context::Request { http, ..Default::default() });
                let attributes = Some(envoy::AttributeContext { request, ..Default::default() });
                let response =
                    self.envoy.clone().check(envoy::CheckRequest { attributes }).await?.into_inner();
                response.status.is_some_and(|status| status.code == 0)
            }
            Door::ForwardAuth => {
                let request = self.http.get(format!("{}/forward-auth", self.url)).bearer_auth(token);
                let request = request.header("x-stillyou-authorization", format!("Bearer {}", self.key.0));
                request
                    .header("x-forwarded-method", "GET")
                    .header("x-forwarded-uri", "/accounts")
                    .send()
                    .await?
                    .status()
                    .is_success()
            }
            Door::AuthZen => {
                let subject = json!({ "type": "access_token", "id": token });
                let body = json!({ "subject": subject, "action": { "name": "view" }, "resource": { "type": "account", "id": "1" } });
                answer(
                    self.http
                        .post(format!("{}/access/v1/evaluation", self.url))
                        .bearer_auth(&self.key.0)
                        .json(&body),
                )
                .await?["decision"]
                    == true
            }
        })
    }
}
