//! Deletes what has outlived its retention, a bounded step at a time.
//!
//! Each step reads the old end of one index, and skips whoever is locked. So it costs the same
//! however large the table is, and waits for no request and no other replica.

use stillyou_engine::time::Time;

use super::{Store, column, timestamp::At};
use crate::refusal::Refusal;

/// What retention deletes, apart from evidence.
#[derive(Clone, Copy)]
pub enum Aged {
    /// Entries of the verdict log with their events, and each stopped session with its last entry.
    History,
    /// Samples, and the profiles that they shaped.
    Samples,
    /// Devices that no longer attach, with their samples.
    Devices,
    /// The audit log.
    Audit,
    /// Receipts.
    Erasures,
    /// Policies that a later one had replaced by then.
    Policies,
    /// API keys that a rotation has replaced.
    PreviousKeys,
}

const SAMPLES: &str = "WITH gone AS (
        DELETE FROM samples WHERE ctid = ANY (ARRAY(
            SELECT s.ctid
            FROM (SELECT ctid, user_id FROM samples WHERE captured_at < $1 ORDER BY captured_at LIMIT 1000) s,
                 LATERAL (SELECT FROM users WHERE user_id = s.user_id FOR NO KEY UPDATE SKIP LOCKED) u))
        RETURNING user_id, device_id
    ), shaped AS (
        DELETE FROM profiles p USING gone WHERE p.user_id = gone.user_id AND p.device_id = gone.device_id
    )
    SELECT FROM gone";

/// The user remembers having had one, or their next device would be approved as their first.
const DEVICES: &str = "WITH gone AS (
        DELETE FROM devices WHERE greatest(attached_at, standing_at) < $1 AND ctid = ANY (ARRAY(
            SELECT d.ctid
            FROM (SELECT ctid, user_id FROM devices d
                  WHERE attached_at < $1 AND standing_at < $1
                    AND (SELECT due_at FROM sessions WHERE user_id = d.user_id AND session_id = d.session_id) IS NULL
                  ORDER BY attached_at LIMIT 20) d,
                 LATERAL (SELECT FROM users WHERE user_id = d.user_id FOR NO KEY UPDATE SKIP LOCKED) u))
        RETURNING user_id
    )
    UPDATE users SET had_device = true WHERE user_id = ANY (ARRAY(SELECT user_id FROM gone))";

const POLICIES: &str = "DELETE FROM policy_log WHERE position < (
    SELECT max(position) FROM (SELECT position, recorded_at FROM policy_log ORDER BY position LIMIT 1000) oldest
    WHERE recorded_at < $1)";

const PREVIOUS_KEYS: &str =
    "UPDATE api_keys SET previous_sha256 = NULL, previous_until = NULL WHERE previous_until < $1";

/// A statement for a table whose positions follow the time in a column.
macro_rules! oldest_of {
    ($table:literal, $time:literal) => {
        concat!(
            "DELETE FROM ",
            $table,
            " WHERE ctid = ANY (ARRAY(SELECT ctid FROM (SELECT ctid, ",
            $time,
            " FROM ",
            $table,
            " ORDER BY position LIMIT 1000) oldest WHERE ",
            $time,
            " < $1))"
        )
    };
}

impl Store {
    /// Deletes some of what is from before `time`, and says whether there was any.
    pub async fn forget(&self, aged: Aged, time: Time) -> Result<bool, Refusal> {
        let statement = match aged {
            Aged::History => return self.forget_history(time).await,
            Aged::Samples => SAMPLES,
            Aged::Devices => DEVICES,
            Aged::Audit => oldest_of!("audit_log", "recorded_at"),
            Aged::Erasures => oldest_of!("erasures", "erased_at"),
            Aged::Policies => POLICIES,
            Aged::PreviousKeys => PREVIOUS_KEYS,
        };
        Ok(sqlx::query(statement).bind(At(time)).execute(&self.pool).await?.rows_affected() > 0)
    }

    /// A session's stop is always logged, so the log says when it may go, and `sessions` needs no index
    /// for this. Its denial moves to its user, where it goes on refusing older sign-ins.
    async fn forget_history(&self, time: Time) -> Result<bool, Refusal> {
        let mut transaction = self.pool.begin().await?;
        let entries: Vec<(String, String)> = sqlx::query_as(
            "DELETE FROM verdict_log WHERE position = ANY (ARRAY(
                 SELECT position
                 FROM (SELECT * FROM (SELECT * FROM verdict_log ORDER BY position LIMIT 500) oldest
                       WHERE recorded_at < $1 OFFSET 0) l,
                      LATERAL (SELECT FROM users WHERE user_id = l.user_id FOR NO KEY UPDATE SKIP LOCKED) u,
                      LATERAL (SELECT FROM sessions WHERE user_id = l.user_id AND session_id = l.session_id
                               FOR NO KEY UPDATE SKIP LOCKED) s))
             RETURNING user_id, session_id",
        )
        .bind(At(time))
        .fetch_all(&mut *transaction)
        .await?;
        if entries.is_empty() {
            return Ok(false);
        }
        // A second statement, to see all that was committed before the locks were taken.
        sqlx::query(
            "WITH gone AS (
                 DELETE FROM sessions WHERE ctid = ANY (ARRAY(
                     SELECT (SELECT ctid FROM sessions WHERE user_id = k.user_id AND session_id = k.session_id)
                     FROM unnest($1::text[], $2::text[]) AS k (user_id, session_id)
                     WHERE (SELECT max(position) FROM verdict_log
                            WHERE user_id = k.user_id AND session_id = k.session_id) IS NULL))
                   AND due_at IS NULL
                 RETURNING user_id, session_id, denied_at
             ), explained AS (
                 DELETE FROM evidence e USING gone WHERE e.user_id = gone.user_id AND e.session_id = gone.session_id
             )
             UPDATE users u SET denied_at = greatest(denied_at, (SELECT max(denied_at) FROM gone WHERE user_id = u.user_id))
             WHERE user_id = ANY (ARRAY(SELECT user_id FROM gone WHERE denied_at IS NOT NULL))",
        )
        .bind(column(&entries, |(user, _)| user.as_str()))
        .bind(column(&entries, |(_, session)| session.as_str()))
        .execute(&mut *transaction)
        .await?;
        transaction.commit().await?;
        Ok(true)
    }
}
