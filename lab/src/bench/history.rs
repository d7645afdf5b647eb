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

/// Does the housekeeping that Postgres would otherwise do during the next measurement.
pub(super) async fn settle(rig: &Rig) -> Result<()> {
    let mut database = rig.database().await?;
    for statement in ["VACUUM ANALYZE", "CHECKPOINT"] {
        database.execute(statement).await?;
    }
    Ok(())
}
