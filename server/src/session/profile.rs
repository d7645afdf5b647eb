//! Loads a device's profile, and rebuilds it from samples when they or the bundle have changed.

use std::collections::BTreeMap;

use anyhow::Context;
use stillyou_engine::{modality::Modality, scoring::Profile, session::Quota};

use super::{device::Device, lane::Lane, sample};
use crate::{
    crypto::keyring::{Content, UserKey},
    refusal::Refusal,
    store::{SampleSet, SessionRow},
};

/// The profile that a session is scored against. It holds nothing from the session's own sign-in,
/// so that a session cannot vouch for itself.
#[derive(Default)]
pub(super) struct LoadedProfile {
    pub(super) profile: Profile,
    samples: SampleSet,
}

impl LoadedProfile {
    pub(super) async fn load(
        lane: &Lane,
        row: &SessionRow,
        device: &Device,
        user_key: &UserKey,
    ) -> Result<Self, Refusal> {
        let mut loaded = Self::default();
        loaded.refresh(lane, row, device, user_key).await?;
        Ok(loaded)
    }

    /// Brings the profile in line with the device's usable samples.
    pub(super) async fn refresh(
        &mut self,
        lane: &Lane,
        row: &SessionRow,
        device: &Device,
        user_key: &UserKey,
    ) -> Result<(), Refusal> {
        let (store, user, id) = (&lane.store, row.key.user(), device.key.id());
        let samples = store.sample_set(user, id, row.state.started_at(), lane.authority.clock.now()).await?;
        if samples == self.samples {
            return Ok(());
        }
        *self = match store.profile(user, id, lane.encoders.bundle().revision(), samples).await? {
            Some(sealed) => {
                let profile = rmp_serde::from_slice(&user_key.open(Content::Profile(id), sealed)?);
                Self { profile: profile.context("a profile is damaged")?, samples }
            }
            None => Self::rebuild(lane, row, device, user_key).await?,
        };
        Ok(())
    }

    async fn rebuild(
        lane: &Lane,
        row: &SessionRow,
        device: &Device,
        user_key: &UserKey,
    ) -> Result<Self, Refusal> {
        let (store, user, id) = (&lane.store, row.key.user(), device.key.id());
        let mut samples = SampleSet::default();
        let mut kept = BTreeMap::new();
        let (mut surplus, mut faces) = (Vec::new(), Vec::new());
        // Newest first, in runs from one session and one description of the phone.
        let mut runs: Vec<(_, Vec<_>)> = Vec::new();
        for stored in store.samples(user, id, row.state.started_at(), lane.authority.clock.now()).await? {
            let mut fits = |modality| {
                let count = kept.entry(modality).or_insert(0);
                *count += 1;
                let fits = *count <= Quota::of(modality).per_device;
                if fits {
                    samples = SampleSet { count: samples.count + 1, sum: samples.sum + stored.sample_id };
                } else {
                    surplus.push(stored.sample_id);
                }
                fits
            };
            if stored.is_face {
                if fits(Modality::Face) {
                    faces.push(sample::open_face(stored.sealed, id, user_key)?);
                }
                continue;
            }
            let (window, phone) = sample::open(stored.sealed, id, user_key)?;
            if !fits(window.modality) {
                continue;
            }
            let source = (stored.session_id, phone);
            match runs.last_mut() {
                Some((last, windows)) if *last == source => windows.push(window),
                _ => runs.push((source, vec![window])),
            }
        }

        let mut sessions = Vec::new();
        for ((_, phone), mut windows) in runs.into_iter().rev() {
            windows.reverse();
            let embedded = lane.encoders.embed(windows, &phone).await?;
            sessions
                .push(embedded.into_iter().map(|(window, embedding)| (window.modality, embedding)).collect());
        }
        let bundle = lane.encoders.bundle();
        let mut profile = Profile::build(bundle, &sessions);
        profile.faces = faces;

        let plain = rmp_serde::to_vec_named(&profile).context("cannot encode a profile")?;
        let sealed = user_key.seal(Content::Profile(id), plain)?;
        let mut lock = store.lock(user).await?.ok_or(Refusal::Forged)?;
        lock.put_profile(id, bundle.revision(), samples, &sealed, &surplus).await?;
        lock.commit(&[]).await?;
        Ok(Self { profile, samples })
    }
}
