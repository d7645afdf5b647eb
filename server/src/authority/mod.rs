//! Sessions as the backend and the operator see and change them.

mod admin;
mod audit;
mod backend;
mod erasure;
mod receipt;
mod recovery;
pub mod reference;
mod retention;
mod rules;
mod sweeper;
mod user_export;

use std::sync::Arc;

use anyhow::Result;
use arc_swap::ArcSwap;
use stillyou_engine::{bundle::Bundle, ids::SessionKey, policy::Policy, session::Session, time::Time};
use stillyou_proto::v1::{self, Level};

pub use self::{
    admin::Enrolled,
    audit::Action,
    receipt::{Erased, Receipt},
    recovery::Recovered,
    rules::Rules,
};
use crate::{
    clock::Clock,
    config::Config,
    metrics::Metrics,
    refusal::Refusal,
    store::{Change, SessionRow, Store, UserLock},
};

/// The record of all sessions, and the policy that judges them.
pub struct Authority {
    /// The database.
    pub store: Store,
    /// The only source of time.
    pub clock: Clock,
    /// What this replica has done.
    pub metrics: Metrics,
    rules: ArcSwap<Rules>,
}

impl Authority {
    /// Connects to the database, and follows the policy that a server last put in force there, so that
    /// a command run without the servers' config file judges as they do.
    pub async fn connect(config: &Config, bundle: &Bundle, clock: Clock) -> Result<Self> {
        let store = Store::connect(&config.database).await?;
        let recorded = store.policies(1).await?.pop().map(|recorded| recorded.policy);
        let rules =
            Rules::new(recorded.unwrap_or_else(|| config.policy.clone()), bundle.revision().to_owned())?;
        Ok(Self { store, clock, metrics: Metrics::default(), rules: ArcSwap::from_pointee(rules) })
    }

    /// The policy in force.
    pub fn rules(&self) -> Arc<Rules> {
        self.rules.load_full()
    }

    /// Puts a policy in force, once it is on record.
    pub async fn adopt(&self, policy: Policy) -> Result<()> {
        let rules = Rules::new(policy, self.rules().model_revision.clone())?;
        self.store.record_policy(&rules.revision, &rules.policy, self.clock.now()).await?;
        for (_, name, needs) in rules.policy.levels.each() {
            if needs.enforce_percent < 100 {
                let percent = 100 - needs.enforce_percent;
                tracing::warn!(
                    revision = rules.revision,
                    "shadow mode: the {name} level allows {percent}% of users unchecked"
                );
            }
        }
        self.rules.store(Arc::new(rules));
        Ok(())
    }

    /// The verdict at the standard level on a row that has just been read or committed.
    pub fn verdict(&self, row: &SessionRow) -> v1::Verdict {
        self.rules().verdict(row, Level::Standard, self.clock.now())
    }

    /// Makes a change that cannot be refused to a session that must exist.
    pub async fn apply(
        &self,
        key: &SessionKey,
        step: impl FnOnce(&mut Session, Time),
    ) -> Result<SessionRow, Refusal> {
        let (lock, row) = self.lock(key).await?;
        let step = |state: &mut Session, now| {
            step(state, now);
            Ok(())
        };
        Ok(self.commit(lock, &row, step).await?.0)
    }

    /// Locks a session that must exist.
    async fn lock(&self, key: &SessionKey) -> Result<(UserLock, SessionRow), Refusal> {
        let mut lock = self.store.lock(key.user()).await?.ok_or(Refusal::UnknownSession)?;
        let row = lock.sessions(&[key.session()]).await?.pop().ok_or(Refusal::UnknownSession)?;
        Ok((lock, row))
    }

    /// Applies `step` to a locked session, and commits.
    async fn commit<T>(
        &self,
        lock: UserLock,
        row: &SessionRow,
        step: impl FnOnce(&mut Session, Time) -> Result<T, Refusal>,
    ) -> Result<(SessionRow, T), Refusal> {
        let now = self.clock.now();
        let mut state = row.state.clone();
        let result = step(&mut state, now)?;
        let change = Change::new(row, state, &self.rules().policy, now);
        lock.commit(std::slice::from_ref(&change)).await?;
        Ok((change.row().clone(), result))
    }

    /// Applies `step` to each of several locked sessions, and commits.
    async fn commit_each(
        &self,
        lock: UserLock,
        rows: &[SessionRow],
        step: impl Fn(&SessionKey, &mut Session),
    ) -> Result<(), Refusal> {
        let (rules, now) = (self.rules(), self.clock.now());
        let change = |row: &SessionRow| {
            let mut state = row.state.clone();
            step(&row.key, &mut state);
            Change::new(row, state, &rules.policy, now)
        };
        lock.commit(&rows.iter().map(change).collect::<Vec<_>>()).await
    }
}
