//! The sealed biometrics: samples, the profiles derived from them, and sessions' checkpoints.

use sqlx::PgConnection;
use stillyou_engine::{
    ids::{DeviceId, SessionKey, UserId},
    time::Time,
};

use super::{Change, Store, UserLock, column, timestamp::At};
use crate::refusal::Refusal;

/// Tells one set of a device's samples from another, without reading them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, sqlx::FromRow)]
pub struct SampleSet {
    /// How many samples.
    pub count: i64,
    /// The sum of their ids.
    pub sum: i64,
}

/// How many samples a device has of one modality.
#[derive(sqlx::FromRow)]
pub struct SampleCount {
    /// The modality's name.
    pub modality: String,
    /// All of them.
    pub all: i64,
    /// Those that the profile may not use yet.
    pub quarantined: i64,
}

/// A stored sample.
#[derive(sqlx::FromRow)]
pub struct SampleRow {
    /// Its id.
    pub sample_id: i64,
    /// Its source session.
    pub session_id: String,
    /// Whether it holds a face, and not a window.
    pub is_face: bool,
    /// Its events, encrypted.
    pub sealed: Vec<u8>,
}

pub(super) async fn write(transaction: &mut PgConnection, changes: &[&Change]) -> Result<(), Refusal> {
    for change in changes {
        if let Some(from) = change.scored.retract_from {
            delete_samples(transaction, &change.row.key, from).await?;
        }
    }
    insert_samples(transaction, changes).await?;
    update_checkpoints(transaction, changes).await
}

async fn delete_samples(
    transaction: &mut PgConnection,
    key: &SessionKey,
    from: Time,
) -> Result<u64, Refusal> {
    let query =
        sqlx::query("DELETE FROM samples WHERE user_id = $1 AND session_id = $2 AND captured_at >= $3");
    Ok(query
        .bind(key.user().as_str())
        .bind(key.session())
        .bind(At(from))
        .execute(transaction)
        .await?
        .rows_affected())
}

async fn insert_samples(transaction: &mut PgConnection, changes: &[&Change]) -> Result<(), Refusal> {
    let samples: Vec<_> = changes
        .iter()
        .flat_map(|change| change.scored.samples.iter().map(move |sample| (change, sample)))
        .collect();
    if samples.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "INSERT INTO samples (user_id, device_id, session_id, modality, captured_at, usable_at, sealed)
         SELECT * FROM unnest($1::text[], $2::text[], $3::text[], $4::text[], $5::timestamptz[], $6::timestamptz[], $7::bytea[])",
    )
    .bind(column(&samples, |(change, _)| change.user()))
    .bind(column(&samples, |(change, _)| change.row.state.device().map(|device| device.0.as_str())))
    .bind(column(&samples, |(change, _)| change.session()))
    .bind(column(&samples, |(_, sample)| sample.modality.name()))
    .bind(column(&samples, |(_, sample)| At(sample.captured_at)))
    .bind(column(&samples, |(_, sample)| At(sample.usable_at)))
    .bind(column(&samples, |(_, sample)| sample.sealed.as_slice()))
    .execute(transaction)
    .await?;
    Ok(())
}

/// Never inserts, so that a late checkpoint cannot bring back what was erased.
async fn update_checkpoints(transaction: &mut PgConnection, changes: &[&Change]) -> Result<(), Refusal> {
    let checkpoints: Vec<_> = changes
        .iter()
        .filter(|change| change.stopped || change.scored.checkpoint.is_some())
        .map(|change| (change, change.scored.checkpoint.as_ref().filter(|_| !change.stopped)))
        .collect();
    if checkpoints.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "UPDATE checkpoints c SET bundle = n.bundle, sealed = n.sealed
         FROM unnest($1::text[], $2::text[], $3::text[], $4::bytea[]) AS n (user_id, session_id, bundle, sealed)
         WHERE c.user_id = n.user_id AND c.session_id = n.session_id",
    )
    .bind(column(&checkpoints, |(change, _)| change.user()))
    .bind(column(&checkpoints, |(change, _)| change.session()))
    .bind(column(&checkpoints, |(_, checkpoint)| checkpoint.map(|(bundle, _)| bundle.as_str())))
    .bind(column(&checkpoints, |(_, checkpoint)| checkpoint.map(|(_, sealed)| sealed.as_slice())))
    .execute(transaction)
    .await?;
    Ok(())
}

/// Builds a query over the samples of user `$1` and device `$2` captured before `$3` and usable at `$4`.
macro_rules! usable_samples {
    ($select:literal, $rest:literal, $key:expr, $device:expr, $before:expr, $now:expr) => {
        sqlx::query_as(concat!(
            $select,
            " FROM samples WHERE user_id = $1 AND device_id = $2 AND captured_at <= $3 AND usable_at <= $4 ",
            $rest
        ))
        .bind($key.as_str())
        .bind(&$device.0)
        .bind(At($before))
        .bind(At($now))
    };
}

impl Store {
    /// A session's checkpoint, if it was made under `bundle`.
    pub async fn checkpoint(&self, key: &SessionKey, bundle: &str) -> Result<Option<Vec<u8>>, Refusal> {
        let query = sqlx::query_scalar(
            "SELECT sealed FROM checkpoints WHERE user_id = $1 AND session_id = $2 AND bundle = $3",
        );
        Ok(query
            .bind(key.user().as_str())
            .bind(key.session())
            .bind(bundle)
            .fetch_optional(&self.pool)
            .await?)
    }

    /// Identifies the samples that [`samples`](Self::samples) would return.
    pub async fn sample_set(
        &self,
        user: &UserId,
        device: &DeviceId,
        before: Time,
        now: Time,
    ) -> Result<SampleSet, Refusal> {
        let query = usable_samples!(
            "SELECT count(*), coalesce(sum(sample_id), 0)::bigint AS sum",
            "",
            user,
            device,
            before,
            now
        );
        Ok(query.fetch_one(&self.pool).await?)
    }

    /// A device's samples that were captured up to `before` and are out of quarantine, newest first.
    pub async fn samples(
        &self,
        user: &UserId,
        device: &DeviceId,
        before: Time,
        now: Time,
    ) -> Result<Vec<SampleRow>, Refusal> {
        let query = usable_samples!(
            "SELECT sample_id, session_id, modality = 'face' AS is_face, sealed",
            "ORDER BY sample_id DESC",
            user,
            device,
            before,
            now
        );
        Ok(query.fetch_all(&self.pool).await?)
    }

    /// How many samples of each modality a device has.
    pub async fn sample_counts(
        &self,
        user: &UserId,
        device: &DeviceId,
        now: Time,
    ) -> Result<Vec<SampleCount>, Refusal> {
        let query = sqlx::query_as(
            "SELECT modality, count(*) AS all, count(*) FILTER (WHERE usable_at > $3) AS quarantined FROM samples
             WHERE user_id = $1 AND device_id = $2 GROUP BY modality ORDER BY modality",
        );
        Ok(query.bind(user.as_str()).bind(&device.0).bind(At(now)).fetch_all(&self.pool).await?)
    }

    /// A device's profile, if it was built from `samples` under `bundle`.
    pub async fn profile(
        &self,
        user: &UserId,
        device: &DeviceId,
        bundle: &str,
        samples: SampleSet,
    ) -> Result<Option<Vec<u8>>, Refusal> {
        let query = sqlx::query_scalar(
            "SELECT sealed FROM profiles
             WHERE user_id = $1 AND device_id = $2 AND bundle = $3 AND sample_count = $4 AND sample_sum = $5",
        );
        let query =
            query.bind(user.as_str()).bind(&device.0).bind(bundle).bind(samples.count).bind(samples.sum);
        Ok(query.fetch_optional(&self.pool).await?)
    }
}

impl UserLock {
    /// Stores a rebuilt profile, and deletes the samples that no longer fit the device's quota. One
    /// whose samples were erased while it was being built is not stored.
    pub async fn put_profile(
        &mut self,
        device: &DeviceId,
        bundle: &str,
        samples: SampleSet,
        sealed: &[u8],
        surplus: &[i64],
    ) -> Result<(), Refusal> {
        sqlx::query(
            "WITH trimmed AS (DELETE FROM samples WHERE user_id = $1 AND device_id = $2 AND sample_id = ANY ($7))
             INSERT INTO profiles (user_id, device_id, bundle, sample_count, sample_sum, sealed)
             SELECT $1, $2, $3, $4, $5, $6 FROM samples WHERE user_id = $1 AND device_id = $2 HAVING count(*) >= greatest($4, 1)
             ON CONFLICT (user_id, device_id) DO UPDATE SET bundle = $3, sample_count = $4, sample_sum = $5, sealed = $6",
        )
        .bind(self.user.as_str())
        .bind(&device.0)
        .bind(bundle)
        .bind(samples.count)
        .bind(samples.sum)
        .bind(sealed)
        .bind(surplus)
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }

    /// Gives a session an empty checkpoint, for a device that has just joined it.
    pub async fn clear_checkpoint(&mut self, key: &SessionKey) -> Result<(), Refusal> {
        let query = sqlx::query(
            "INSERT INTO checkpoints (user_id, session_id) VALUES ($1, $2)
             ON CONFLICT (user_id, session_id) DO UPDATE SET bundle = NULL, sealed = NULL",
        );
        query.bind(key.user().as_str()).bind(key.session()).execute(&mut *self.transaction).await?;
        Ok(())
    }

    /// Deletes a session's samples and the profiles that they may have shaped. Says how many samples.
    pub async fn unlearn(&mut self, key: &SessionKey) -> Result<u64, Refusal> {
        let profiles = sqlx::query("DELETE FROM profiles WHERE user_id = $1").bind(key.user().as_str());
        profiles.execute(&mut *self.transaction).await?;
        delete_samples(&mut self.transaction, key, Time(0)).await
    }
}
