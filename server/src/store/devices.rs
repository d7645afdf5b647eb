//! Devices: their keys, their hardware, and what they carry from session to session.

use anyhow::Context;
use prost::Message;
use sqlx::{PgConnection, types::Json};
use stillyou_engine::{
    ids::{DeviceId, SessionKey, UserId},
    screening::Memory,
    session::Standing,
    time::Time,
};
use stillyou_proto::v1::Phone;

use super::{Change, Store, UserLock, column, timestamp::At};
use crate::{attestation::Proof, refusal::Refusal};

/// A stored device.
pub struct DeviceRow {
    /// Its name.
    pub id: DeviceId,
    /// Its key, as an uncompressed point.
    pub public_key: Vec<u8>,
    /// Its hardware.
    pub phone: Phone,
    /// Whether it may join a session unchallenged.
    pub standing: Standing,
    /// Since when it has had that standing.
    pub standing_at: Time,
    /// The session that it last joined.
    pub session_id: String,
    /// What its attestation showed.
    pub proof: Option<Proof>,
}

fn name(standing: Standing) -> &'static str {
    match standing {
        Standing::Approved => "approved",
        Standing::Unapproved => "unapproved",
        Standing::Suspect => "suspect",
    }
}

/// One of the user's devices, or all of them.
async fn select(
    connection: &mut PgConnection,
    user: &UserId,
    only: Option<&DeviceId>,
) -> Result<Vec<DeviceRow>, Refusal> {
    let rows = sqlx::query_as::<_, (String, Vec<u8>, Vec<u8>, String, At, String, Option<Json<Proof>>)>(
        "SELECT device_id, public_key, phone, standing, standing_at, session_id, attestation FROM devices
         WHERE user_id = $1 AND ($2::text IS NULL OR device_id = $2) ORDER BY attached_at DESC",
    )
    .bind(user.as_str())
    .bind(only.map(|device| &device.0))
    .fetch_all(connection)
    .await?;
    let devices = rows.into_iter().map(|(id, public_key, phone, standing, since, session_id, proof)| {
        let phone = Phone::decode(phone.as_slice()).context("a device is damaged")?;
        let known =
            [Standing::Approved, Standing::Unapproved].into_iter().find(|known| name(*known) == standing);
        Ok(DeviceRow {
            id: DeviceId(id),
            public_key,
            phone,
            standing: known.unwrap_or(Standing::Suspect),
            standing_at: since.0,
            session_id,
            proof: proof.map(|proof| proof.0),
        })
    });
    devices.collect()
}

/// A standing changes a few times in a session at most, so each has its own statement.
pub(super) async fn write_standings(
    transaction: &mut PgConnection,
    changes: &[&Change],
) -> Result<(), Refusal> {
    for change in changes {
        let Some((device, standing)) = &change.standing else { continue };
        sqlx::query(
            "UPDATE devices SET standing = $3, standing_at = $4
             WHERE user_id = $1 AND device_id = $2 AND standing <> $3",
        )
        .bind(change.user())
        .bind(&device.0)
        .bind(name(*standing))
        .bind(At(change.at))
        .execute(&mut *transaction)
        .await?;
    }
    Ok(())
}

pub(super) async fn write_memories(
    transaction: &mut PgConnection,
    changes: &[&Change],
) -> Result<(), Refusal> {
    let changes: Vec<_> = changes.iter().filter(|change| change.scored.memory.is_some()).collect();
    if changes.is_empty() {
        return Ok(());
    }
    sqlx::query(
        "UPDATE devices d SET prints = n.prints
         FROM unnest($1::text[], $2::text[], $3::bytea[]) AS n (user_id, device_id, prints)
         WHERE d.user_id = n.user_id AND d.device_id = n.device_id",
    )
    .bind(column(&changes, |change| change.user()))
    .bind(column(&changes, |change| change.row.state.device().map(|device| device.0.as_str())))
    .bind(column(&changes, |change| change.scored.memory.as_deref()))
    .execute(transaction)
    .await?;
    Ok(())
}

impl Store {
    /// What a device has sent before.
    pub async fn memory(&self, user: &UserId, device: &DeviceId) -> Result<Memory, Refusal> {
        let query = sqlx::query_scalar("SELECT prints FROM devices WHERE user_id = $1 AND device_id = $2");
        let prints: Option<Option<Vec<u8>>> =
            query.bind(user.as_str()).bind(&device.0).fetch_optional(&self.pool).await?;
        Ok(Memory::from_bytes(&prints.flatten().unwrap_or_default()))
    }

    /// One device.
    pub async fn device(&self, user: &UserId, device: &DeviceId) -> Result<Option<DeviceRow>, Refusal> {
        Ok(select(&mut *self.pool.acquire().await?, user, Some(device)).await?.pop())
    }

    /// A user's devices, the most recently attached first.
    pub async fn devices_of(&self, user: &UserId) -> Result<Vec<DeviceRow>, Refusal> {
        select(&mut *self.pool.acquire().await?, user, None).await
    }

    /// The session that a key last joined.
    pub async fn last_session_of(&self, device: &DeviceId) -> Result<Option<SessionKey>, Refusal> {
        let query = sqlx::query_as(
            "SELECT user_id, session_id FROM devices WHERE device_id = $1 ORDER BY attached_at DESC LIMIT 1",
        );
        let found = query.bind(&device.0).fetch_optional(&self.pool).await?;
        Ok(found
            .map(|(user, session)| SessionKey::new(user, session))
            .transpose()
            .context("a device is damaged")?)
    }
}

impl UserLock {
    /// One of the user's devices. Its standing holds still only once its session is locked.
    pub async fn device(&mut self, device: &DeviceId) -> Result<Option<DeviceRow>, Refusal> {
        Ok(select(&mut self.transaction, &self.user, Some(device)).await?.pop())
    }

    /// The session that each of the user's devices last joined.
    pub async fn current_sessions(&mut self) -> Result<Vec<String>, Refusal> {
        Ok(select(&mut self.transaction, &self.user, None)
            .await?
            .into_iter()
            .map(|device| device.session_id)
            .collect())
    }

    /// Records that a device has joined a session at its `standing_at`. A known one keeps its standing,
    /// and its proof unless it brings another.
    pub async fn put_device(&mut self, device: &DeviceRow) -> Result<(), Refusal> {
        sqlx::query(
            "INSERT INTO devices (user_id, device_id, public_key, phone, standing, standing_at, session_id, attached_at, attestation)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $6, $8::json)
             ON CONFLICT (user_id, device_id) DO UPDATE
             SET phone = $4, session_id = $7, attached_at = $6, attestation = coalesce($8::json, devices.attestation)",
        )
        .bind(self.user.as_str())
        .bind(&device.id.0)
        .bind(&device.public_key)
        .bind(device.phone.encode_to_vec())
        .bind(name(device.standing))
        .bind(At(device.standing_at))
        .bind(&device.session_id)
        .bind(device.proof.as_ref().map(Json))
        .execute(&mut *self.transaction)
        .await?;
        Ok(())
    }
}
