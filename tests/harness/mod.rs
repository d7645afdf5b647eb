//! A server on a database of its own, with a stepped clock, and the backend's calls to it.

mod dump;
mod handset;
pub mod network;
pub mod provider;

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicU32, Ordering},
    },
    time::Duration,
};

use secrecy::ExposeSecret;
use sqlx::{AssertSqlSafe, Connection, PgConnection};
use stillyou::{
    clock::{Clock, timestamp},
    config::Config,
    local::{LocalServer, Options, postgres::Postgres},
};
use stillyou_proto::v1::*;
use tonic::{Code, Status};

pub use self::{
    dump::{dump, postgres_program},
    handset::Handset,
    network::Network,
    provider::{Provider, STRONG_ACR},
};

pub const USER: &str = "user-1";
pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_mins(1);

/// A method that approves devices and teaches the profile, and one that does neither.
pub const PASSKEY: &str = "hwk";
pub const PASSWORD: &str = "pwd";

pub static POSTGRES: LazyLock<Postgres> = LazyLock::new(|| Postgres::temporary().unwrap());

/// Creates an empty database and returns its URL.
pub async fn new_database() -> String {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    let name = format!("test_{}", NEXT.fetch_add(1, Ordering::Relaxed));
    let mut connection = PgConnection::connect(&POSTGRES.url("postgres")).await.unwrap();
    sqlx::raw_sql(AssertSqlSafe(format!("CREATE DATABASE {name}"))).execute(&mut connection).await.unwrap();
    POSTGRES.url(&name)
}

pub struct World {
    pub server: LocalServer,
    pub clock: Clock,
}

impl World {
    pub async fn new() -> Self {
        Self::with(|_| {}).await
    }

    pub async fn with(adjust: impl FnOnce(&mut Config)) -> Self {
        Self::run(Self::options(adjust).await).await
    }

    /// What starts a server on a new database.
    pub async fn options(adjust: impl FnOnce(&mut Config)) -> Options {
        let mut config = Config::defaults(&stillyou::bundle::shipped().unwrap()).unwrap();
        config.listen = "127.0.0.1:0".parse().unwrap();
        config.database.url = Some(new_database().await.into());
        adjust(&mut config);
        Options { clock: Clock::manual(), config: Some(config), ..Options::default() }
    }

    pub async fn run(options: Options) -> Self {
        Self { clock: options.clock.clone(), server: LocalServer::start(options).await.unwrap() }
    }

    /// What starts another server on the same database and clock.
    pub fn replica_options(&self) -> Options {
        let config = Config { listen: "127.0.0.1:0".parse().unwrap(), ..self.server.config().clone() };
        Options { clock: self.clock.clone(), config: Some(config), ..Options::default() }
    }

    pub async fn replica(&self) -> Self {
        Self::run(self.replica_options()).await
    }

    /// The time as a token gives it.
    pub fn seconds(&self) -> i64 {
        self.clock.now().0 / 1_000_000
    }

    pub fn database_url(&self) -> &str {
        self.server.config().database.url.as_ref().unwrap().expose_secret()
    }

    pub async fn sql(&self) -> PgConnection {
        PgConnection::connect(self.database_url()).await.unwrap()
    }

    /// Runs a query that gives one `bigint`.
    pub async fn count(&self, query: &'static str) -> i64 {
        sqlx::query_scalar(query).fetch_one(&mut self.sql().await).await.unwrap()
    }

    /// Waits until a statement is held up by a lock.
    pub async fn until_blocked(&self) {
        let waiting = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'";
        eventually("a statement to block", async || self.count(waiting).await > 0).await;
    }

    /// An authentication made now, which takes the user a second.
    pub fn authenticate(&self, method: &str) -> Authentication {
        self.clock.advance(SECOND);
        Authentication { time: Some(timestamp(self.clock.now())), methods: vec![method.to_owned()] }
    }

    pub async fn start(&self, session: &str, authentication: Authentication) -> StartResponse {
        self.server.sessions().start(start_request(session, authentication)).await.unwrap().into_inner()
    }

    /// Signs in and returns the ticket.
    pub async fn sign_in(&self, session: &str, method: &str) -> String {
        self.start(session, self.authenticate(method)).await.ticket
    }

    pub async fn end(&self, session: &str) {
        self.server
            .sessions()
            .end(EndRequest { user_id: USER.into(), session_id: session.into() })
            .await
            .unwrap();
    }

    pub async fn check_at(&self, session: &str, level: Level) -> Verdict {
        self.ask(CheckRequest { level: level.into(), ..check_request(session) }).await
    }

    pub async fn ask(&self, request: CheckRequest) -> Verdict {
        self.server.verdicts().check(request).await.unwrap().into_inner().verdict.unwrap()
    }

    pub async fn check(&self, session: &str) -> Verdict {
        self.check_at(session, Level::Standard).await
    }

    /// The decision and reason at the standard level.
    pub async fn says(&self, session: &str) -> (Decision, Reason) {
        gist(&self.check(session).await)
    }

    pub async fn report(
        &self,
        session: &str,
        challenge_id: &str,
        passed: Option<Authentication>,
    ) -> Result<ReportStepUpResponse, Status> {
        let outcome = if passed.is_some() { StepUpOutcome::Passed } else { StepUpOutcome::Failed };
        let request = ReportStepUpRequest {
            user_id: USER.into(),
            session_id: session.into(),
            challenge_id: challenge_id.into(),
            outcome: outcome.into(),
            authentication: passed,
        };
        Ok(self.server.sessions().report_step_up(request).await?.into_inner())
    }

    /// Passes the session's current challenge.
    pub async fn pass(&self, session: &str) {
        let id = self.check(session).await.challenge_id;
        self.report(session, &id, Some(self.authenticate(PASSKEY))).await.unwrap();
    }

    /// Fails the session's current challenge.
    pub async fn fail(&self, session: &str) {
        let id = self.check(session).await.challenge_id;
        self.report(session, &id, None).await.unwrap();
    }

    pub async fn revoke(&self, session: &str) {
        let request = RevokeSessionRequest { user_id: USER.into(), session_id: session.into() };
        self.server.admin().revoke_session(request).await.unwrap();
    }

    pub async fn explain(&self, session: &str) -> ExplainSessionResponse {
        let request = ExplainSessionRequest { reference: self.check(session).await.reference };
        self.server.admin().explain_session(request).await.unwrap().into_inner()
    }

    /// The session's committed state, exactly.
    pub async fn state(&self, session: &str) -> String {
        let query =
            sqlx::query_scalar("SELECT state::text FROM sessions WHERE session_id = $1").bind(session);
        query.fetch_one(&mut self.sql().await).await.unwrap()
    }
}

pub fn start_request(session: &str, authentication: Authentication) -> StartRequest {
    StartRequest {
        user_id: USER.into(),
        session_id: session.into(),
        authentication: Some(authentication),
        unmonitored: false,
    }
}

pub fn check_request(session: &str) -> CheckRequest {
    CheckRequest { user_id: USER.into(), session_id: session.into(), ..Default::default() }
}

pub fn gist(verdict: &Verdict) -> (Decision, Reason) {
    (verdict.decision(), verdict.reasons().next().unwrap())
}

pub const TRUSTED: (Decision, Reason) = (Decision::Allow, Reason::Trusted);

#[track_caller]
pub fn assert_refused<T: std::fmt::Debug>(answer: Result<T, Status>, code: Code, words: &str) {
    let status = answer.unwrap_err();
    assert_eq!(status.code(), code, "{status:?}");
    assert!(status.message().contains(words), "{:?} does not mention {words:?}", status.message());
}

/// Waits for something that the server does in the background.
pub async fn eventually(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    for _ in 0..600 {
        if holds().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    panic!("waited a minute for {what}");
}
