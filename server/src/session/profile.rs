//! Loads a device's profile, and rebuilds it from samples when they or the bundle have changed.

use std::collections::BTreeMap;

use anyhow::Context;
use stillyou_engine::{
    modality::Modality,
    scoring::{Profile, Warrant, admit},
    session::Quota,
};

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
        let mut room = Room::default();
        let (mut surplus, mut faces) = (Vec::new(), Vec::new());
        // Newest first, in runs from one session and one description of the phone.
        let mut runs: Vec<(_, BTreeMap<_, Vec<_>>)> = Vec::new();
        for stored in store.samples(user, id, row.state.started_at(), lane.authority.clock.now()).await? {
            let mut fits = |modality, warrant| {
                let fits = room.take(modality, warrant);
                if fits {
                    samples = SampleSet { count: samples.count + 1, sum: samples.sum + stored.sample_id };
                } else {
                    surplus.push(stored.sample_id);
                }
                fits
            };
            if stored.is_face {
                if fits(Modality::Face, Warrant::Firm) {
                    faces.push(sample::open_face(stored.sealed, id, user_key)?);
                }
                continue;
            }
            let (window, phone, warrant) = sample::open_with_warrant(stored.sealed, id, user_key)?;
            if !fits(window.modality, warrant) {
                continue;
            }
            let source = (stored.session_id, phone);
            match runs.last_mut() {
                Some((last, windows)) if *last == source => windows.entry(warrant).or_default().push(window),
                _ => runs.push((source, [(warrant, vec![window])].into())),
            }
        }

        let mut sessions = Vec::new();
        for ((_, phone), by_warrant) in runs.into_iter().rev() {
            let mut session = Vec::new();
            for (warrant, mut windows) in by_warrant {
                windows.reverse();
                let embedded = lane.encoders.embed(windows, &phone).await?;
                session.extend(
                    embedded.into_iter().map(|(window, embedding)| (window.modality, embedding, warrant)),
                );
            }
            sessions.push(session);
        }
        let bundle = lane.encoders.bundle();
        let mut profile = Profile::build(bundle, &admit(bundle, sessions));
        profile.faces = faces;

        let plain = rmp_serde::to_vec_named(&profile).context("cannot encode a profile")?;
        let sealed = user_key.seal(Content::Profile(id), plain)?;
        let mut lock = store.lock(user).await?.ok_or(Refusal::Forged)?;
        lock.put_profile(id, bundle.revision(), samples, &sealed, &surplus).await?;
        lock.commit(&[]).await?;
        Ok(Self { profile, samples })
    }
}

/// How many of a device's samples have been kept, by modality and by whether they are firm.
#[derive(Default)]
struct Room(BTreeMap<Modality, (u32, u32)>);

impl Room {
    /// Whether one more fits. A session's worth of room is kept for firm ones, which judge the rest.
    fn take(&mut self, modality: Modality, warrant: Warrant) -> bool {
        let Quota { per_device, per_session, .. } = Quota::of(modality);
        let (firm, others) = self.0.entry(modality).or_default();
        let is_firm = warrant == Warrant::Firm;
        let fits = *firm + *others < per_device && (is_firm || *others < per_device - per_session);
        *(if is_firm { firm } else { others }) += u32::from(fits);
        fits
    }
}
