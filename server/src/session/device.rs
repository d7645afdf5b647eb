//! What is fixed about a session once its phone has attached.

use anyhow::Context;
use stillyou_engine::ids::{SessionKey, UserId};
use stillyou_proto::v1::Phone;

use crate::{
    crypto::{
        device_key::DeviceKey,
        keyring::{Keyring, UserKey},
    },
    refusal::Refusal,
    store::Store,
};

/// One user's key on one installation.
pub(super) struct Device {
    pub(super) key: DeviceKey,
    pub(super) phone: Phone,
    /// Its user's alias, by which erasures name them.
    pub(super) alias: String,
}

impl Device {
    /// The device attached to a session, if there are both.
    pub(super) async fn of_session(store: &Store, key: &SessionKey) -> Result<Option<Self>, Refusal> {
        let row = store.session(key).await?;
        let Some(id) = row.as_ref().and_then(|row| row.state.device()) else { return Ok(None) };
        let Some(device) = store.device(key.user(), id).await? else { return Ok(None) };
        let Some(alias) = store.alias_of(key.user()).await? else { return Ok(None) };
        let key = DeviceKey::parse(&device.public_key).context("a device is damaged")?;
        Ok(Some(Self { key, phone: device.phone, alias }))
    }
}

pub(super) async fn user_key(
    store: &Store,
    keyring: &Keyring,
    user: &UserId,
) -> Result<Option<UserKey>, Refusal> {
    Ok(store.user_key(user).await?.map(|wrapped| keyring.open(user, wrapped)).transpose()?)
}
