//! The log of verdict changes, which history, `Watch` and outgoing events all read.

use sqlx::PgConnection;
use stillyou_engine::session::Verdict;
use stillyou_proto::v1::{Decision, Reason, VerdictChange};

use super::{Change, Handle, SessionRow, Store, column, timestamp::At};
use crate::{authority::reference, clock::timestamp, refusal::Refusal, signals::Risk};

/// What the log last said of a session. The session's row keeps a copy, to tell a change cheaply.
#[derive(Clone, Copy, Default, sqlx::FromRow)]
pub(super) struct Logged {
    pub(super) decision: i16,
    pub(super) reason: i16,
    pub(super) shadow: i16,
    pub(super) risk: Risk,
}

/// An entry to append.
pub(super) struct Entry {
    logged: Logged,
    previous_risk: Risk,
    trust: f32,
}

impl Logged {
    /// Moves on to `verdict`, and returns the entry for it if it is a change.
    pub(super) fn advance(&mut self, verdict: Verdict) -> Option<Entry> {
        let (decision, reason) = (verdict.decision as i16, verdict.reason as i16);
        let shadow = verdict.shadow.unwrap_or_default() as i16;
        if (decision, reason, shadow) == (self.decision, self.reason, self.shadow) {
            return None;
        }
        let previous_risk = self.risk;
        *self = Self { decision, reason, shadow, risk: Risk::of(verdict).unwrap_or(previous_risk) };
        Some(Entry { logged: *self, previous_risk, trust: verdict.trust })
    }
}

impl SessionRow {
    /// The reason of a challenge that was logged since `earlier`, and whether only in shadow mode.
    pub fn challenged_since(&self, earlier: &Self) -> Option<(Reason, bool)> {
        let challenge = |Logged { decision, reason, shadow, .. }| {
            [decision, shadow].contains(&(Decision::Challenge as i16)).then_some((reason, shadow != 0))
        };
        let (reason, shadow) =
            challenge(self.logged).filter(|now| Some(*now) != challenge(earlier.logged))?;
        Some((Reason::try_from(i32::from(reason)).ok()?, shadow))
    }
}

/// An entry as it is read. A query for these selects `l.*` from the log and `s.handle` from `sessions`.
#[derive(sqlx::FromRow)]
pub(super) struct StoredEntry {
    user_id: String,
    session_id: String,
    position: i64,
    handle: Handle,
    version: i64,
    recorded_at: At,
    decision: i16,
    reason: i16,
    shadow: i16,
    trust: f32,
}

impl From<StoredEntry> for VerdictChange {
    fn from(entry: StoredEntry) -> Self {
        Self {
            position: entry.position.unsigned_abs(),
            time: Some(timestamp(entry.recorded_at.0)),
            decision: entry.decision.into(),
            reason: entry.reason.into(),
            trust: entry.trust,
            reference: reference::verdict(entry.handle, entry.version),
            user_id: entry.user_id,
            session_id: entry.session_id,
            shadow_decision: entry.shadow.into(),
        }
    }
}

/// Appends the changes' entries, and queues those that change the risk for every receiver.
pub(super) async fn append(transaction: &mut PgConnection, changes: &[&Change]) -> Result<(), Refusal> {
    let entries: Vec<_> =
        changes.iter().flat_map(|change| change.entries.iter().map(move |entry| (change, entry))).collect();
    if entries.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "WITH head AS (
             UPDATE verdict_log_head SET position = position + cardinality($1::text[])
             RETURNING position - cardinality($1::text[]) AS previous
         ), entries AS (
             SELECT e.*, previous + place AS position
             FROM head, unnest($1::text[], $2::text[], $3::bigint[], $4::timestamptz[], $5::smallint[],
                               $6::smallint[], $7::smallint[], $8::real[], $9::smallint[], $10::smallint[])
                 WITH ORDINALITY AS e (user_id, session_id, version, at, decision,
                                       reason, shadow, trust, previous_risk, risk, place)
         ), logged AS (
             INSERT INTO verdict_log (user_id, session_id, position, version, recorded_at, decision, reason, shadow, trust)
             SELECT user_id, session_id, position, version, at, decision, reason, shadow, trust FROM entries
         )
         INSERT INTO outbox (user_id, session_id, receiver, position, previous_risk, risk, due_at)
         SELECT user_id, session_id, name, position, previous_risk, risk, at
         FROM entries, receivers WHERE risk <> previous_risk",
    )
    .bind(column(&entries, |(change, _)| change.user()))
    .bind(column(&entries, |(change, _)| change.session()))
    .bind(column(&entries, |(change, _)| change.row.version))
    .bind(column(&entries, |(change, _)| At(change.at)))
    .bind(column(&entries, |(_, entry)| entry.logged.decision))
    .bind(column(&entries, |(_, entry)| entry.logged.reason))
    .bind(column(&entries, |(_, entry)| entry.logged.shadow))
    .bind(column(&entries, |(_, entry)| entry.trust))
    .bind(column(&entries, |(_, entry)| entry.previous_risk as i16))
    .bind(column(&entries, |(_, entry)| entry.logged.risk as i16))
    .execute(transaction)
    .await?;
    Ok(())
}

impl Store {
    /// A session's latest verdict changes, oldest first.
    pub async fn verdict_changes(&self, row: &SessionRow, limit: u32) -> Result<Vec<VerdictChange>, Refusal> {
        let query = sqlx::query_as::<_, StoredEntry>(
            "SELECT l.*, s.handle FROM verdict_log l JOIN sessions s USING (user_id, session_id)
             WHERE user_id = $1 AND session_id = $2 ORDER BY position DESC LIMIT $3",
        );
        let query = query.bind(row.key.user().as_str()).bind(row.key.session()).bind(i64::from(limit));
        Ok(query.fetch_all(&self.pool).await?.into_iter().rev().map(Into::into).collect())
    }

    /// The changes of all sessions that were committed after `position`, oldest first.
    pub async fn changes_after(&self, position: u64, limit: u32) -> Result<Vec<VerdictChange>, Refusal> {
        let query = sqlx::query_as::<_, StoredEntry>(
            "SELECT l.*, (SELECT handle FROM sessions s WHERE s.user_id = l.user_id AND s.session_id = l.session_id)
             FROM verdict_log l WHERE position > $1 ORDER BY position LIMIT $2",
        );
        let entries = query.bind(position.cast_signed()).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(entries.into_iter().map(Into::into).collect())
    }

    /// The position of the latest change.
    pub async fn log_head(&self) -> Result<u64, Refusal> {
        let position: i64 =
            sqlx::query_scalar("SELECT position FROM verdict_log_head").fetch_one(&self.pool).await?;
        Ok(position.unsigned_abs())
    }
}
