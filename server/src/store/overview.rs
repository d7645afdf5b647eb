//! Counts and lists across all users. Each reads only live sessions, or the newest end of the verdict log.
//!
//! In shadow mode, a verdict counts as what it would have been.

use stillyou_engine::time::Time;
use stillyou_proto::v1::{Decision, Reason, VerdictChange};

use super::{
    SessionRow, Store, column,
    sessions::{StoredSession, select_sessions},
    timestamp::At,
    verdict_log::StoredEntry,
};
use crate::{reasons, refusal::Refusal};

/// How far into the log a question goes, so that it costs the same however busy the service is.
const NEWEST_CHANGES: i64 = 50_000;

/// The sessions whose verdict changed since some time.
pub struct Period {
    /// Later than was asked for, if there have been too many changes to read.
    pub since: Time,
    /// Each set of reasons for which sessions were challenged or denied, and how many sessions had it.
    pub sessions: Vec<(Vec<Reason>, i64)>,
}

impl Store {
    /// How many running sessions have each verdict, as it was last logged.
    pub async fn live_counts(&self) -> Result<Vec<(Decision, Reason, i64)>, Refusal> {
        let query = sqlx::query_as::<_, (i32, i32, i64)>(
            "SELECT coalesce(nullif(shadow, 0), decision)::int, reason::int, count(*)
             FROM sessions WHERE due_at IS NOT NULL GROUP BY shadow, decision, reason",
        );
        let known = |(decision, reason, count): (i32, i32, i64)| {
            (decision.try_into().unwrap_or_default(), reason.try_into().unwrap_or_default(), count)
        };
        Ok(query.fetch_all(&self.pool).await?.into_iter().map(known).collect())
    }

    /// The newest running sessions that have one of these verdicts.
    pub async fn live_sessions(
        &self,
        verdicts: &[(Decision, Reason)],
        limit: u32,
    ) -> Result<Vec<SessionRow>, Refusal> {
        let query = select_sessions!(
            "FROM sessions s WHERE handle = ANY (ARRAY(
                 SELECT handle FROM sessions
                 WHERE due_at IS NOT NULL
                   AND (coalesce(nullif(shadow, 0), decision), reason) IN (SELECT * FROM unnest($1::smallint[], $2::smallint[]))
                 ORDER BY created_at DESC LIMIT $3))
             ORDER BY created_at DESC"
        );
        let query = query
            .bind(column(verdicts, |(decision, _)| *decision as i16))
            .bind(column(verdicts, |(_, reason)| *reason as i16))
            .bind(i64::from(limit));
        query.fetch_all(&self.pool).await?.into_iter().map(StoredSession::parse).collect()
    }

    /// What has happened to sessions since `time`.
    pub async fn period(&self, time: Time) -> Result<Period, Refusal> {
        let query = sqlx::query_as::<_, (i64, i64, i64, At)>(
            "SELECT reasons, count(*), sum(changes)::bigint, min(first) FROM (
                 SELECT bit_or((coalesce(nullif(shadow, 0), decision) <> $3)::int::bigint << reason) AS reasons,
                        count(*) AS changes, min(recorded_at) AS first
                 FROM (SELECT * FROM verdict_log ORDER BY position DESC LIMIT $2) newest
                 WHERE recorded_at >= $1 GROUP BY user_id, session_id
             ) each_session GROUP BY reasons",
        );
        let query = query.bind(At(time)).bind(NEWEST_CHANGES).bind(Decision::Allow as i16);
        let groups = query.fetch_all(&self.pool).await?;
        let cut_short = groups.iter().map(|(_, _, changes, _)| changes).sum::<i64>() == NEWEST_CHANGES;
        let first = groups.iter().map(|(.., first)| first.0).min();
        let among = |bits: i64| reasons::all().filter(|reason| bits >> (*reason as i32) & 1 == 1).collect();
        Ok(Period {
            since: first.filter(|_| cut_short).unwrap_or(time),
            sessions: groups.iter().map(|&(bits, sessions, ..)| (among(bits), sessions)).collect(),
        })
    }

    /// The latest challenges and denials that had one of these reasons, newest first.
    pub async fn latest_changes(
        &self,
        reasons: &[Reason],
        limit: u32,
    ) -> Result<Vec<VerdictChange>, Refusal> {
        let query = sqlx::query_as::<_, StoredEntry>(
            "SELECT l.*, (SELECT handle FROM sessions s WHERE s.user_id = l.user_id AND s.session_id = l.session_id)
             FROM (SELECT * FROM verdict_log ORDER BY position DESC LIMIT $1) l
             WHERE reason = ANY ($2) AND coalesce(nullif(shadow, 0), decision) <> $3 ORDER BY position DESC LIMIT $4",
        );
        let query = query.bind(NEWEST_CHANGES).bind(column(reasons, |reason| *reason as i16));
        let entries = query.bind(Decision::Allow as i16).bind(i64::from(limit)).fetch_all(&self.pool).await?;
        Ok(entries.into_iter().map(Into::into).collect())
    }
}
