//! `bench --soak`: shows whether memory or any table keeps growing while sessions come and go.

use std::{
    io::{self, Write},
    time::{Duration, Instant},
};

use anyhow::Result;

use super::{fleet::Fleet, pace::timed, phone::REFERENCE, rig::Rig};

/// What is kept for days or months by default must go within minutes, for its table to reach its level.
const SHORT_LIVES: &str = "retention = { evidence = '5min', sessions = '1day' }";

/// Sessions cannot be kept for less than a day, so their history is made that much older.
const BACKDATE: &str = "UPDATE verdict_log SET recorded_at = recorded_at - interval '1 day'
    WHERE recorded_at BETWEEN now() - interval '1 hour' AND now() - interval '10 minutes'";

const SESSION_SECONDS: u32 = 120;

/// Prints a line of CSV after each round of sessions.
pub(super) async fn run(phones: usize, length: Duration) -> Result<()> {
    let rig = Rig::start(SHORT_LIVES).await?;
    let (mut fleet, mut database) = (Fleet::connect(&rig, phones).await?, rig.database().await?);
    let began = Instant::now();
    for round in (0..).take_while(|_| began.elapsed() < length) {
        let session = format!("session-{round}");
        fleet.each(phones, 4, async |phone, run| run.record(timed(phone.sign_in(&session)).await)).await?;
        let mut run = fleet.turn(phones, REFERENCE).await?;
        run.absorb(fleet.stream(SESSION_SECONDS, REFERENCE).await?);

        sqlx::query(BACKDATE).execute(&mut database).await?;
        let tables: Vec<(String, i64)> = sqlx::query_as(
            "SELECT relname::text, pg_total_relation_size(relid) / 1000 FROM pg_stat_user_tables ORDER BY 1",
        )
        .fetch_all(&mut database)
        .await?;
        if round == 0 {
            let names: String = tables.iter().map(|(name, _)| format!(",{name}_kb")).collect();
            writeln!(io::stdout(), "minute,batches,refused,server_kb{names}")?;
        }
        let sizes: String = tables.iter().map(|(_, kb)| format!(",{kb}")).collect();
        let (minute, server_kb) = (began.elapsed().as_secs() / 60, rig.meter.bytes() / 1000);
        writeln!(io::stdout(), "{minute},{},{},{server_kb}{sizes}", run.len(), run.refusals.len())?;
    }
    Ok(())
}
