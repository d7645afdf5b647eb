//! The calls that an app's backend, its policy engine and the operator make during a replay.

use anyhow::{Context, Result, ensure};
use stillyou::{
    clock::{Clock, timestamp},
    local::LocalServer,
};
use stillyou_proto::v1::{
    Authentication, CheckRequest, Decision, EndRequest, GetCountersRequest, LabelFraudRequest, Level,
    ReportStepUpRequest, StartRequest, StepUpOutcome,
};

/// A user and one of their sessions.
#[derive(Clone)]
pub(super) struct Ids {
    pub user_id: String,
    pub session_id: String,
}

pub(super) struct Backend<'a> {
    pub server: &'a LocalServer,
    pub clock: Clock,
}

impl Backend<'_> {
    /// Returns the phone's ticket.
    pub async fn sign_in(&self, Ids { user_id, session_id }: Ids) -> Result<String> {
        let request = StartRequest {
            user_id,
            session_id,
            authentication: Some(self.hardware_key()),
            unmonitored: false,
        };
        Ok(self.server.sessions().start(request).await?.into_inner().ticket)
    }

    /// Checks the standard level, and passes the challenge if there is one. Says whether there was.
    pub async fn pass_any_challenge(&self, ids: Ids) -> Result<bool> {
        let Ids { user_id, session_id } = ids.clone();
        let request =
            CheckRequest { user_id, session_id, level: Level::Standard.into(), ..Default::default() };
        let verdict =
            self.server.verdicts().check(request).await?.into_inner().verdict.context("no verdict")?;
        if verdict.decision() == Decision::Allow {
            return Ok(false);
        }
        let reasons: Vec<_> = verdict.reasons().collect();
        ensure!(!verdict.challenge_id.is_empty(), "no step-up can clear a verdict of {reasons:?}");
        let request = ReportStepUpRequest {
            user_id: ids.user_id,
            session_id: ids.session_id,
            challenge_id: verdict.challenge_id,
            outcome: StepUpOutcome::Passed.into(),
            authentication: Some(self.hardware_key()),
        };
        self.server.sessions().report_step_up(request).await?;
        Ok(true)
    }

    pub async fn sign_out(&self, Ids { user_id, session_id }: Ids) -> Result<()> {
        self.server.sessions().end(EndRequest { user_id, session_id }).await?;
        Ok(())
    }

    pub async fn unlearn(&self, Ids { user_id, session_id }: Ids) -> Result<()> {
        self.server.admin().label_fraud(LabelFraudRequest { user_id, session_id }).await?;
        Ok(())
    }

    /// The batches that the server has acknowledged.
    pub async fn batches(&self) -> Result<u64> {
        Ok(self.server.admin().get_counters(GetCountersRequest {}).await?.into_inner().batches_acknowledged)
    }

    fn hardware_key(&self) -> Authentication {
        Authentication { time: Some(timestamp(self.clock.now())), methods: vec!["hwk".to_owned()] }
    }
}
