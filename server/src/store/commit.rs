//! The one way in which a session changes: a fenced write, with all that belongs to it.

use anyhow::Context;
use sqlx::{Connection, PgConnection};
use stillyou_engine::{
    ids::DeviceId,
    modality::Modality,
    policy::Policy,
    scoring::Evidence,
    session::{Session, Standing},
    time::Time,
};
use stillyou_proto::v1::Level;

use super::{
    Kept, SessionRow, Store, column, devices, evidence, models,
    timestamp::At,
    verdict_log::{self, Entry},
};
use crate::{batcher::Worker, refusal::Refusal};

/// The next version of a session.
pub struct Change {
    pub(super) row: SessionRow,
    pub(super) at: Time,
    /// New entries for the verdict log.
    pub(super) entries: Vec<Entry>,
    pub(super) standing: Option<(DeviceId, Standing)>,
    pub(super) scored: Scored,
    /// The session has stopped, so its checkpoint is of no more use.
    pub(super) stopped: bool,
    trust: f32,
}

/// What scoring a batch adds to its commit.
#[derive(Default)]
pub struct Scored {
    /// Each scored window's evidence.
    pub evidence: Vec<(Modality, Evidence)>,
    /// Confirmed samples of the session's device.
    pub samples: Vec<NewSample>,
    /// The session's samples from this time on are deleted.
    pub retract_from: Option<Time>,
    /// The bundle's revision and the sealed tracker.
    pub checkpoint: Option<(String, Vec<u8>)>,
    /// The device's memory of prints, if it has changed.
    pub memory: Option<Vec<u8>>,
}

/// A sample to insert.
pub struct NewSample {
    /// Its modality.
    pub modality: Modality,
    /// When it happened.
    pub captured_at: Time,
    /// When the profile may use it.
    pub usable_at: Time,
    /// Its events, encrypted.
    pub sealed: Vec<u8>,
}

impl Change {
    /// Replaces the state of `old`, and works out what that means for the log and the device.
    pub fn new(old: &SessionRow, state: Session, policy: &Policy, now: Time) -> Self {
        // Time may have changed the old verdict before the sweeper saw it.
        let [before, after] = [&old.state, &state].map(|state| state.verdict(Level::Standard, policy, now));
        let mut logged = old.logged;
        let entries: Vec<_> =
            [before, after].into_iter().filter_map(|verdict| logged.advance(verdict)).collect();
        // An early `due_at` costs one sweep. Moving it with every batch would cost an index update each time.
        let pending = old.due_at.filter(|due_at| *due_at > now);
        let due_at =
            state.next_change(policy, now).map(|next| pending.map_or(next, |due_at| due_at.min(next)));
        let standing = state.standing().filter(|standing| Some(*standing) != old.state.standing());
        Self {
            at: now,
            stopped: !entries.is_empty() && !state.wants_phone(policy, now),
            entries,
            standing: standing.map(|(device, standing)| (device.clone(), standing)),
            scored: Scored::default(),
            trust: after.trust,
            row: SessionRow {
                key: old.key.clone(),
                handle: old.handle,
                version: old.version + 1,
                state,
                logged,
                due_at,
            },
        }
    }

    /// Adds the results of scoring.
    pub fn with(self, scored: Scored) -> Self {
        Self { scored, ..self }
    }

    /// The session once this is committed.
    pub fn row(&self) -> &SessionRow {
        &self.row
    }

    pub(super) fn user(&self) -> &str {
        self.row.key.user().as_str()
    }

    pub(super) fn session(&self) -> &str {
        self.row.key.session()
    }

    fn fits_one_statement(&self) -> bool {
        let Scored { evidence: _, samples, retract_from, checkpoint, memory } = &self.scored;
        self.entries.is_empty()
            && self.standing.is_none()
            && samples.is_empty()
            && retract_from.is_none()
            && checkpoint.is_none()
            && memory.is_none()
    }
}

impl Store {
    /// Commits a change along with other sessions'. Returns nothing if another writer came first.
    pub async fn commit(&self, change: Change) -> Result<Option<SessionRow>, Refusal> {
        self.commits.submit(change).await
    }
}

impl Worker<Change, Option<SessionRow>> for Kept {
    async fn work(&mut self, changes: Vec<Change>) -> Result<Vec<Option<SessionRow>>, Refusal> {
        let mut connection = self.take().await?;
        let won = if changes.iter().all(Change::fits_one_statement) {
            write_sessions(&mut connection, &changes).await?
        } else {
            let mut transaction = connection.begin().await?;
            let won = write(&mut transaction, &changes).await?;
            transaction.commit().await?;
            won
        };
        self.keep(connection);
        Ok(changes.into_iter().zip(won).map(|(change, won)| won.then_some(change.row)).collect())
    }
}

/// Writes changes as the last act of a transaction, and says of each whether it passed the fence.
pub(super) async fn write(transaction: &mut PgConnection, changes: &[Change]) -> Result<Vec<bool>, Refusal> {
    let won = write_sessions(transaction, changes).await?;
    let winners: Vec<_> =
        changes.iter().zip(&won).filter(|(_, won)| **won).map(|(change, _)| change).collect();
    devices::write_standings(transaction, &winners).await?;
    devices::write_memories(transaction, &winners).await?;
    models::write(transaction, &winners).await?;
    verdict_log::append(transaction, &winners).await?;
    Ok(won)
}

async fn write_sessions(connection: &mut PgConnection, changes: &[Change]) -> Result<Vec<bool>, Refusal> {
    let states: Result<Vec<_>, _> =
        changes.iter().map(|change| serde_json::to_string(&change.row.state)).collect();
    let evidence: Result<Vec<_>, _> =
        changes.iter().map(|change| evidence::encode(&change.scored.evidence)).collect();
    let mut winners: Vec<i64> = sqlx::query_scalar(
        "WITH locked AS MATERIALIZED (
             SELECT n.* FROM (
                 SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::bigint[], $5::text[], $6::smallint[],
                                      $7::smallint[], $8::timestamptz[], $9::timestamptz[], $10::timestamptz[],
                                      $11::real[], $12::text[], $13::smallint[], $14::smallint[], $15::timestamptz[])
                     WITH ORDINALITY AS n (user_id, session_id, handle, version, state, decision,
                                           reason, due_at, denied_at, at, trust, windows,
                                           shadow, risk, authenticated_at, place)
                 ORDER BY user_id COLLATE \"C\", session_id COLLATE \"C\"
             ) n, LATERAL (
                 SELECT FROM sessions WHERE user_id = n.user_id AND session_id = n.session_id FOR NO KEY UPDATE
             ) s
         ), won AS (
             UPDATE sessions s
             SET version = n.version, state = n.state::json, decision = n.decision, reason = n.reason,
                 shadow = n.shadow, risk = n.risk, due_at = n.due_at, denied_at = n.denied_at
             FROM locked n
             WHERE s.user_id = n.user_id AND s.session_id = n.session_id
               AND s.handle = n.handle AND s.version = n.version - 1
             RETURNING n.place, n.user_id, n.session_id, n.version, n.at, n.authenticated_at, n.trust, n.windows
         ), explained AS (
             INSERT INTO evidence
             SELECT user_id, session_id, version, at, authenticated_at, trust, windows::json
             FROM won WHERE windows IS NOT NULL
         )
         SELECT place FROM won",
    )
    .bind(column(changes, Change::user))
    .bind(column(changes, Change::session))
    .bind(column(changes, |change| change.row.handle.0))
    .bind(column(changes, |change| change.row.version))
    .bind(states.context("cannot encode a session")?)
    .bind(column(changes, |change| change.row.logged.decision))
    .bind(column(changes, |change| change.row.logged.reason))
    .bind(column(changes, |change| change.row.due_at.map(At)))
    .bind(column(changes, |change| change.row.state.denied_at().map(At)))
    .bind(column(changes, |change| At(change.at)))
    .bind(column(changes, |change| change.trust))
    .bind(evidence.context("cannot encode evidence")?)
    .bind(column(changes, |change| change.row.logged.shadow))
    .bind(column(changes, |change| change.row.logged.risk as i16))
    .bind(column(changes, |change| At(change.row.state.authenticated_at())))
    .fetch_all(connection)
    .await?;
    winners.sort_unstable();
    Ok((1..).zip(changes).map(|(place, _)| winners.binary_search(&place).is_ok()).collect())
}
