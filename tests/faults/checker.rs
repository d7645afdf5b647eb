//! Compares what the replicas acknowledged with what they answer later, and with what Postgres holds.

use std::{
    collections::BTreeMap,
    ops::RangeInclusive,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use rand::Rng;
use stillyou_engine::{modality::Modality, session::Session};
use stillyou_proto::v1::{CheckRequest, Decision, Level};
use tonic::{Response, Status};

use crate::{database::Database, insist, replica::Replica};

/// Keeps each version of each session, in the transaction that writes it.
const HISTORY: &str = "
    CREATE TABLE history AS SELECT user_id, session_id, version, state FROM sessions;
    CREATE FUNCTION keep_history() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        INSERT INTO history VALUES (NEW.user_id, NEW.session_id, NEW.version, NEW.state);
        RETURN NULL;
    END $$;
    CREATE TRIGGER keep_history AFTER UPDATE ON sessions FOR EACH ROW WHEN (NEW.due_at IS DISTINCT FROM 'epoch')
        EXECUTE FUNCTION keep_history()";

/// A user id and a session id.
pub type Name = (String, String);

#[derive(Default)]
pub struct Checker {
    /// The denials and sticky challenges that some replica has reported. Nobody here passes a step-up.
    promises: Mutex<Vec<(Name, Decision)>>,
    /// How many batches each session must have counted.
    delivered: Mutex<BTreeMap<Name, RangeInclusive<u64>>>,
    checks: AtomicU64,
}

impl Checker {
    pub async fn install(database: &Database) -> Self {
        sqlx::raw_sql(HISTORY).execute(&mut database.sql().await).await.unwrap();
        Self::default()
    }

    /// Notes a deny or a challenge, and at once holds every replica that answers to it.
    pub async fn promise(&self, name: &Name, decision: Decision, replicas: &[Replica; 2]) {
        self.promises.lock().unwrap().push((name.clone(), decision));
        _ = tokio::join!(
            self.hold_to(&replicas[0], name, decision),
            self.hold_to(&replicas[1], name, decision)
        );
    }

    pub fn delivered(&self, name: &Name, batches: RangeInclusive<u64>) {
        self.delivered.lock().unwrap().insert(name.clone(), batches);
    }

    /// Holds a replica to some earlier promise, if it answers.
    pub async fn spot_check(&self, replica: &Replica, rng: &mut impl Rng) {
        let promise = rand::seq::IndexedRandom::choose(&self.promises.lock().unwrap()[..], rng).cloned();
        if let Some((name, decision)) = promise {
            _ = self.hold_to(replica, &name, decision).await;
        }
    }

    async fn hold_to(&self, replica: &Replica, name: &Name, least: Decision) -> Result<Response<()>, Status> {
        let (user_id, session_id) = name.clone();
        let request = CheckRequest { user_id, session_id, level: Level::Low.into(), ..Default::default() };
        let verdict = replica.verdicts().check(request).await?.into_inner().verdict.unwrap();
        // A forgotten challenge could hide behind one for silence, or for an unknown session.
        let reason = verdict.reasons().next().unwrap().as_str_name();
        let excuse = ["STALE", "UNKNOWN_SESSION", "NOT_ATTACHED"].iter().any(|it| reason.ends_with(it));
        assert!(verdict.decision() >= least && !excuse, "{name:?} had {least:?}, and now has {verdict:?}");
        self.checks.fetch_add(1, Ordering::Relaxed);
        Ok(Response::new(()))
    }

    /// Checks everything once the load has stopped, and says how much that was.
    pub async fn settle(&self, database: &Database, replicas: &[Replica; 2]) -> String {
        let promises = self.promises.lock().unwrap().clone();
        for replica in replicas {
            for (name, decision) in &promises {
                insist("a check", || self.hold_to(replica, name, *decision)).await;
            }
        }
        let query = "SELECT user_id, session_id, version, state::text FROM history ORDER BY 1, 2, 3";
        let rows: Vec<(String, String, i64, String)> =
            sqlx::query_as(query).fetch_all(&mut database.sql().await).await.unwrap();
        let mut stored = BTreeMap::new();
        for rows in rows.chunk_by(|a, b| (&a.0, &a.1) == (&b.0, &b.1)) {
            let name = (rows[0].0.clone(), rows[0].1.clone());
            assert!(rows.iter().map(|row| row.2).eq(1..=rows.len() as i64), "{name:?} has forked");
            let states: Vec<_> = rows.iter().map(|row| serde_json::from_str(&row.3).unwrap()).collect();
            stored.insert(name.clone(), counted_once_each(&name, &states));
        }
        let delivered = self.delivered.lock().unwrap();
        for (name, batches) in delivered.iter() {
            assert!(batches.contains(&stored[name]), "{name:?} counted {}, not {batches:?}", stored[name]);
        }

        let count = |kind| promises.iter().filter(|(_, decision)| *decision == kind).count();
        let (denials, challenges) = (count(Decision::Deny), count(Decision::Challenge));
        let batches: u64 = delivered.values().map(RangeInclusive::start).sum();
        assert!(batches > 0 && denials > 0 && challenges > 0, "the load did too little");
        let (sessions, checks) = (delivered.len(), self.checks.load(Ordering::Relaxed));
        format!(
            "{sessions} sessions, {batches} batches, {denials} denials, {challenges} challenges, {checks} checks"
        )
    }
}

/// Returns how many batches a session counted. Its phone sent them in order, with one swipe in each, so
/// a longer step is a lost batch, and a swipe without a step is one that was counted again.
fn counted_once_each(name: &Name, states: &[Session]) -> u64 {
    let swipes = |state: &Session| {
        state.tallies().find(|(modality, _)| *modality == Modality::Swipe).map_or(0, |(_, it)| it.windows)
    };
    for [before, after] in states.array_windows() {
        let batches = after.next_sequence().checked_sub(before.next_sequence());
        let step = (batches, swipes(after).checked_sub(swipes(before)));
        assert!(
            matches!(step, (Some(0), Some(0)) | (Some(1), Some(0 | 1))),
            "{name:?}: {before:?}, {after:?}"
        );
    }
    states.last().unwrap().next_sequence() - 1
}
