//! The stored form of a sample: a protobuf message, sealed under the user's key.

use anyhow::{Context, Result};
use prost::Message;
use stillyou_engine::{
    ids::DeviceId,
    modality::{Modality, face::FacePrint},
    scoring::Warrant,
    tracker::{FaceSample, Sample},
    window::{PackedWindow, Window},
};
use stillyou_proto::v1::{self, Events, Phone};

use super::device::Device;
use crate::{
    crypto::keyring::{Content, UserKey},
    store::NewSample,
};

/// Samples are the source of truth for profiles, so a tag here is never reused.
#[derive(Clone, Message)]
struct Stored {
    #[prost(enumeration = "v1::Modality", tag = "1")]
    modality: i32,
    #[prost(int64, tag = "2")]
    start_us: i64,
    #[prost(int64, tag = "3")]
    end_us: i64,
    #[prost(int64, optional, tag = "4")]
    pause_us: Option<i64>,
    /// Encoded [`Events`], in samples from before schema 4.
    #[prost(bytes, optional, tag = "5")]
    events: Option<Vec<u8>>,
    #[prost(message, required, tag = "6")]
    phone: Phone,
    /// A place in `WARRANTS`.
    #[prost(uint32, tag = "7")]
    warrant: u32,
    /// The events of a [`PackedWindow`].
    #[prost(bytes, tag = "8")]
    packed: Vec<u8>,
}

const WARRANTS: [Warrant; 3] = [Warrant::Firm, Warrant::Weak, Warrant::Disputed];

pub(super) fn seal(
    sample: &Sample,
    warrant: Warrant,
    device: &Device,
    user_key: &UserKey,
) -> Result<NewSample> {
    let PackedWindow { modality, start_us, end_us, pause_us, ref events } = sample.window;
    let (packed, phone) = (events.to_vec(), device.phone.clone());
    let warrant = WARRANTS.iter().take_while(|other| **other != warrant).count() as u32;
    let stored = Stored {
        modality: v1::Modality::from(modality).into(),
        start_us,
        end_us,
        pause_us,
        events: None,
        phone,
        warrant,
        packed,
    };
    let sealed = user_key.seal(Content::Sample(device.key.id()), stored.encode_to_vec())?;
    Ok(NewSample { modality, captured_at: sample.captured_at, usable_at: sample.usable_at, sealed })
}

/// The window, and the hardware as it was described then.
pub fn open(sealed: Vec<u8>, device: &DeviceId, user_key: &UserKey) -> Result<(Window, Phone)> {
    open_with_warrant(sealed, device, user_key).map(|(window, phone, _)| (window, phone))
}

pub(super) fn open_with_warrant(
    sealed: Vec<u8>,
    device: &DeviceId,
    user_key: &UserKey,
) -> Result<(Window, Phone, Warrant)> {
    let stored = Stored::decode(user_key.open(Content::Sample(device), sealed)?.as_slice())?;
    let modality = Modality::ALL.into_iter().find(|known| v1::Modality::from(*known) == stored.modality());
    let modality = modality.context("a sample is of a modality that this binary does not know")?;
    let warrant = *WARRANTS.get(stored.warrant as usize).context("a sample has an unknown warrant")?;
    let Stored { start_us, end_us, pause_us, events, phone, packed, .. } = stored;
    let events =
        events.map_or_else(|| PackedWindow::unpack(&packed), |events| Events::decode(events.as_slice()))?;
    Ok((Window { modality, start_us, end_us, pause_us, events }, phone, warrant))
}

/// A face is stored as its embedding alone, so it serves only the model that made it.
#[derive(Clone, Message)]
#[prost(skip_debug)]
struct StoredFace {
    #[prost(string, tag = "1")]
    model: String,
    #[prost(float, repeated, tag = "2")]
    values: Vec<f32>,
}

pub(super) fn seal_face(sample: FaceSample, device: &Device, user_key: &UserKey) -> Result<NewSample> {
    let FaceSample { print: FacePrint { model, values }, captured_at, usable_at } = sample;
    let sealed =
        user_key.seal(Content::Face(device.key.id()), StoredFace { model, values }.encode_to_vec())?;
    Ok(NewSample { modality: Modality::Face, captured_at, usable_at, sealed })
}

/// The embedding, and the model that made it.
pub fn open_face(sealed: Vec<u8>, device: &DeviceId, user_key: &UserKey) -> Result<FacePrint> {
    let StoredFace { model, values } =
        Message::decode(user_key.open(Content::Face(device), sealed)?.as_slice())?;
    Ok(FacePrint { model, values })
}
