//! Each window's evidence, kept for a short time to explain verdicts and to try out policies.

use sqlx::types::Json;
use stillyou_engine::{modality::Modality, scoring::Evidence, time::Time};

use super::{SessionRow, Store, timestamp::At};
use crate::refusal::Refusal;

/// A window's modality, its log-odds, and the profile's opinion after it.
type StoredWindow = (Modality, f32, f32);

/// The evidence of one batch.
#[derive(sqlx::FromRow)]
pub struct ScoredBatch {
    /// The user.
    pub user_id: String,
    /// The session.
    pub session_id: String,
    /// The session's version after it.
    pub version: i64,
    /// When it was committed.
    #[sqlx(try_from = "At")]
    pub recorded_at: Time,
    /// The session's latest authentication by then.
    #[sqlx(try_from = "At")]
    pub authenticated_at: Time,
    /// Trust after it.
    pub trust: f32,
    windows: Json<Vec<StoredWindow>>,
}

impl ScoredBatch {
    /// What each of its windows said.
    pub fn windows(&self) -> impl Iterator<Item = (Modality, Evidence)> {
        self.windows.iter().map(|&(modality, log_odds, profile)| (modality, Evidence { log_odds, profile }))
    }
}

/// The `windows` column, which is null for a batch that gave no evidence.
pub(super) fn encode(windows: &[(Modality, Evidence)]) -> serde_json::Result<Option<String>> {
    let stored: Vec<StoredWindow> =
        windows.iter().map(|(modality, evidence)| (*modality, evidence.log_odds, evidence.profile)).collect();
    (!stored.is_empty()).then(|| serde_json::to_string(&stored)).transpose()
}

impl Store {
    /// Up to `limit` of a session's scored batches in order, of which up to `before` led to `version`.
    pub async fn evidence_around(
        &self,
        row: &SessionRow,
        version: i64,
        before: u32,
        limit: u32,
    ) -> Result<Vec<ScoredBatch>, Refusal> {
        let query = sqlx::query_as(
            "SELECT * FROM evidence WHERE user_id = $1 AND session_id = $2 AND version > coalesce((
                 SELECT version FROM evidence WHERE user_id = $1 AND session_id = $2 AND version <= $3
                 ORDER BY version DESC OFFSET $4 LIMIT 1), 0)
             ORDER BY version LIMIT $5",
        );
        let query = query.bind(row.key.user().as_str()).bind(row.key.session()).bind(version);
        Ok(query.bind(i64::from(before)).bind(i64::from(limit)).fetch_all(&self.pool).await?)
    }

    /// The next page of all evidence, session by session and in order within each.
    pub async fn evidence_after(
        &self,
        last: Option<&ScoredBatch>,
        limit: u32,
    ) -> Result<Vec<ScoredBatch>, Refusal> {
        let (user, session, version) =
            last.map_or(("", "", 0), |last| (&last.user_id, &last.session_id, last.version));
        let query = sqlx::query_as(
            "SELECT * FROM evidence WHERE (user_id, session_id, version) > ($1, $2, $3)
             ORDER BY user_id, session_id, version LIMIT $4",
        );
        Ok(query.bind(user).bind(session).bind(version).bind(i64::from(limit)).fetch_all(&self.pool).await?)
    }

    /// Deletes up to `limit` rows of evidence from before `time`, and says how many.
    pub async fn forget_evidence(&self, time: Time, limit: u32) -> Result<u64, Refusal> {
        let query = sqlx::query(
            "DELETE FROM evidence WHERE ctid = ANY (ARRAY(
                 SELECT ctid FROM evidence WHERE recorded_at < $1 LIMIT $2 FOR UPDATE SKIP LOCKED))",
        );
        Ok(query.bind(At(time)).bind(i64::from(limit)).execute(&self.pool).await?.rows_affected())
    }
}
