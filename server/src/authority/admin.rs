//! What an operator can ask and do, through the Admin service, the console or the command line.

use stillyou_engine::{
    ids::{SessionKey, UserId},
    invalid::Invalid,
    session::Session,
};
use stillyou_proto::v1::{self, ExplainSessionResponse, SessionSummary, WindowEvidence};

use super::{Authority, Erased, Receipt, reference};
use crate::{
    clock::timestamp,
    refusal::Refusal,
    store::{DeviceRow, SampleCount, SessionRow},
};

const MOST_ROWS: u32 = 1000;
const DEFAULT_ROWS: u32 = 100;

/// How many of the batches that explain a verdict may come before it. The rest show what followed.
const BATCHES_BEFORE: u32 = 800;

/// How many rows a caller's `limit` asks for.
pub(super) fn page_size(limit: u32) -> Result<u32, Invalid> {
    match limit {
        0 => Ok(DEFAULT_ROWS),
        1..=MOST_ROWS => Ok(limit),
        _ => Err(Invalid::new("limit", format!("must be at most {MOST_ROWS}"))),
    }
}

/// A device, and what has been learned on it.
pub struct Enrolled {
    /// The device.
    pub device: DeviceRow,
    /// Each modality that it has samples of.
    pub samples: Vec<SampleCount>,
}

impl Authority {
    /// A user's devices, the most recently attached first.
    pub async fn devices(&self, user: &UserId) -> Result<Vec<Enrolled>, Refusal> {
        self.store.user_key(user).await?.ok_or(Refusal::UnknownUser)?;
        let mut devices = Vec::new();
        for device in self.store.devices_of(user).await? {
            let samples = self.store.sample_counts(user, &device.id, self.clock.now()).await?;
            devices.push(Enrolled { device, samples });
        }
        Ok(devices)
    }

    /// A user's sessions, newest first. A `limit` of zero means the default.
    pub async fn list(&self, user: &UserId, limit: u32) -> Result<Vec<SessionSummary>, Refusal> {
        let limit = page_size(limit)?;
        Ok(self.store.sessions_of(user, limit).await?.iter().map(|row| self.summary(row)).collect())
    }

    /// The story of the session that gave a verdict.
    pub async fn explain(&self, verdict: &str) -> Result<ExplainSessionResponse, Refusal> {
        let handle = reference::session(verdict)
            .ok_or_else(|| Invalid::new("reference", "is not a verdict's reference"))?;
        let row = self.store.session_by_handle(handle).await?.ok_or(Refusal::UnknownSession)?;
        let version = reference::version(verdict).unwrap_or(row.version);
        let batches = self.store.evidence_around(&row, version, BATCHES_BEFORE, MOST_ROWS).await?;
        let evidence = batches.iter().flat_map(|batch| {
            batch.windows().map(|(modality, evidence)| WindowEvidence {
                time: Some(timestamp(batch.recorded_at)),
                modality: v1::Modality::from(modality).into(),
                log_odds: evidence.log_odds,
                trust: batch.trust,
            })
        });
        let evidence = evidence.collect();
        Ok(ExplainSessionResponse {
            session: Some(self.summary(&row)),
            changes: self.store.verdict_changes(&row, MOST_ROWS).await?,
            evidence,
        })
    }

    /// Denies a session.
    pub async fn revoke(&self, key: &SessionKey) -> Result<(), Refusal> {
        self.apply(key, Session::revoke).await.map(drop)
    }

    /// Labels a session as fraud, which deletes its samples for good, and says how many there were.
    pub async fn label_fraud(&self, key: &SessionKey) -> Result<u64, Refusal> {
        let mut lock = self.store.lock(key.user()).await?.ok_or(Refusal::UnknownSession)?;
        let current = lock.current_sessions().await?;
        let ids: Vec<_> = current.iter().map(String::as_str).chain([key.session()]).collect();
        let rows = lock.sessions(&ids).await?;
        let subject =
            rows.iter().find(|row| row.key == *key).ok_or(Refusal::UnknownSession)?.handle.to_string();
        let samples = lock.unlearn(key).await?;
        lock.record(&Receipt { at: self.clock.now(), kind: Erased::Session, subject }).await?;
        // A new version makes whichever replica holds a device's current session reload its profile.
        let label = |each: &SessionKey, state: &mut Session| {
            if each == key {
                state.label_fraud();
            }
        };
        self.commit_each(lock, &rows, label).await?;
        Ok(samples)
    }

    /// A session as it stands.
    pub fn summary(&self, row: &SessionRow) -> SessionSummary {
        SessionSummary {
            user_id: row.key.user().as_str().to_owned(),
            session_id: row.key.session().to_owned(),
            start_time: Some(timestamp(row.state.started_at())),
            device_id: row.state.device().map(|device| device.0.clone()).unwrap_or_default(),
            verdict: Some(self.verdict(row)),
            fraud: row.state.is_fraud(),
        }
    }
}
