//! Fills the database with sessions of the past.

use anyhow::Result;
use sqlx::Executor;

use super::{ENROLMENT, rig::Rig};

/// Copies each user's finished session until `total` are stored, so that the active ones lie all over the index.
pub(super) async fn store(rig: &Rig, total: u32) -> Result<()> {
    let mut database = rig.database().await?;
    let copies = sqlx::query(
        "INSERT INTO sessions
         SELECT copy.* FROM (SELECT * FROM sessions WHERE session_id = $1 ORDER BY user_id) s,
             generate_series(1, ($2 - (SELECT count(*) FROM sessions) - 1)
                                / (SELECT count(*) FROM sessions WHERE session_id = $1) + 1) AS n,
             jsonb_populate_record(ROW(s.*)::sessions, jsonb_build_object('session_id', 'past-' || n, 'handle', s.handle # n)) copy",
    );
    copies.bind(ENROLMENT).bind(i64::from(total)).execute(&mut database).await?;
    settle(rig).await
}

/// Marks up to `count` stored sessions as live, each with a fresh entry in the verdict log.
pub(super) async fn revive(rig: &Rig, count: u32) -> Result<()> {
    let (mut database, count) = (rig.database().await?, i64::from(count));
    // Apart, or the server's own changes would wait for the log.
    let reserve =
        sqlx::query_scalar("UPDATE verdict_log_head SET position = position + $1 RETURNING position");
    let last: i64 = reserve.bind(count).fetch_one(&mut database).await?;
    let revived = sqlx::query(
        "WITH live AS (
             UPDATE sessions SET due_at = created_at + interval '1 year', decision = 1, reason = 1
             WHERE handle IN (SELECT handle FROM sessions WHERE due_at IS NULL ORDER BY handle LIMIT $1) RETURNING *)
         INSERT INTO verdict_log
         SELECT user_id, session_id, $2 + 1 - row_number() OVER (), version, created_at, decision, reason, 0, 1 FROM live",
    );
    revived.bind(count).bind(last).execute(&mut database).await?;
    settle(rig).await
}

/// Does the housekeeping that Postgres would otherwise do during the next measurement.
pub(super) async fn settle(rig: &Rig) -> Result<()> {
    let mut database = rig.database().await?;
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        database.execute(statement).await?;
    }
    Ok(())
}
