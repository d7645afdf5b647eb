//! Weighs one session's windows, and keeps what they teach.

use litemap::LiteMap;
use serde::{Deserialize, Serialize};

use super::{
    Basis, Cues, Embedding, Evidence, Lesson, Profile, cues::youth, opinion::Opinion, reference::Reference,
    repetition::Recent,
};
use crate::{
    bundle::{Bundle, Fit},
    modality::Modality,
};

/// Calibration has too few people to back a larger log-likelihood ratio.
const CLIP: f32 = 8.0;

/// An owner's grip drifts for minutes at a time, so that mild doubts come in long series. Excusing
/// them lets strong evidence weigh more within the same budget of false challenges.
const BENEFIT_OF_DOUBT: f32 = 1.0;

/// What is left of a weight on an unlisted phone. Nobody has measured how much owners vary on it, and
/// it may be far more than on any phone that the budget was kept on.
const UNLISTED_SHARE: f32 = 0.7;

/// The most that a repeated window's log-likelihood ratio can be.
const REPEATED: f32 = -CLIP / 2.0;

/// Below this opinion the profile rejects the holder, and nothing speaks for them.
pub(super) const REJECTS_BELOW: f32 = -3.0;

/// One session's reference, and the profile's running opinion of the session. Cheap to clone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Scorer {
    references: LiteMap<Modality, Reference>,
    opinions: LiteMap<Modality, Opinion>,
    #[serde(skip)]
    pub(super) recent: Recent,
}

impl Scorer {
    /// Scores a window, or returns nothing if neither reference can speak to it.
    pub fn weigh(
        &mut self,
        bundle: &Bundle,
        profile: &Profile,
        modality: Modality,
        embedding: &Embedding,
    ) -> Option<Evidence> {
        let fit = bundle.fit(modality).filter(|fit| fit.weight > 0.0)?;
        let cues = self.cues(fit, profile, modality, embedding);
        let limit = self.note(fit, profile, modality, embedding);
        let ratio = |basis| Some(calibrated(&cues, basis, fit, embedding)?.clamp(-CLIP, limit));

        let by_profile = ratio(Basis::Profile)
            .map(|ratio| self.opinions.entry(modality).or_default().add(ratio, fit.run.into()));
        let youth = youth(self.references.get(&modality).map_or(0.0, Reference::weight), fit);
        let by_session = ratio(Basis::Both).or_else(|| ratio(Basis::Session));
        let ratio = by_session.map(|ratio| excuse(ratio, youth, embedding.say())).or(by_profile)?;
        let opinion: f32 = self.opinions.values().map(Opinion::ratio).sum();
        let most = if opinion < REJECTS_BELOW { 0.0 } else { CLIP };
        let share = if embedding.unlisted && fit.coherence.is_some() { UNLISTED_SHARE } else { 1.0 };
        let log_odds = share * fit.weight * ratio.clamp(-CLIP, most);
        // A damaged reference must not put a NaN in the session's state, which would never open again.
        (log_odds + opinion).is_finite().then_some(Evidence { log_odds, profile: opinion })
    }

    /// A window's log-likelihood ratio by all the references that can speak to it, before any weight
    /// or benefit of the doubt. It learns nothing.
    pub fn ratio(
        &mut self,
        bundle: &Bundle,
        profile: &Profile,
        modality: Modality,
        embedding: &Embedding,
    ) -> Option<f32> {
        let fit = bundle.fit(modality)?;
        let cues = self.cues(fit, profile, modality, embedding);
        let limit = self.note(fit, profile, modality, embedding);
        [Basis::Both, Basis::Session, Basis::Profile]
            .into_iter()
            .find_map(|basis| Some(calibrated(&cues, basis, fit, embedding)?.clamp(-CLIP, limit)))
    }

    /// Notes a window, and returns the most that its ratio can be. Other models than styles heed an
    /// embedding's length too, so windows of one direction are no repeats to them.
    fn note(&mut self, fit: &Fit, profile: &Profile, modality: Modality, embedding: &Embedding) -> f32 {
        let today = self.references.get(&modality).into_iter().flat_map(Reference::styles);
        let owner = profile.all_styles(modality).chain(today);
        if fit.user_model.is_styles() && self.recent.repeats(modality, embedding, owner) {
            REPEATED
        } else {
            CLIP
        }
    }

    /// Compares a window with both references, and changes nothing.
    pub fn cues(&self, fit: &Fit, profile: &Profile, modality: Modality, embedding: &Embedding) -> Cues {
        let none = Reference::default();
        let reference = self.references.get(&modality).unwrap_or(&none);
        Cues::new(embedding, reference, profile, modality, fit)
    }

    /// Offers a window that has been weighed to the session reference.
    pub fn learn(&mut self, bundle: &Bundle, modality: Modality, embedding: &Embedding, lesson: Lesson) {
        if let Some(fit) = bundle.fit(modality) {
            // Most of a run is enough to show a change of hands, and a fresher reference is a better one.
            let delay = (3 * usize::from(fit.run)).div_ceil(4);
            self.references.entry(modality).or_default().offer(embedding, lesson, delay);
        }
    }

    /// Whether the profile knows the holder by `modality`, if it has had anything to say.
    pub fn recognises(&self, modality: Modality) -> Option<bool> {
        self.opinions.get(&modality).map(Opinion::recognises)
    }

    /// A step-up passed: the doubted windows become a style, and what the profile has held against
    /// the session so far is forgiven.
    pub fn vouch(&mut self) {
        self.references.iter_mut().for_each(|(_, reference)| reference.vouch());
        self.opinions.iter_mut().for_each(|(_, opinion)| opinion.forgive());
    }
}

fn calibrated(cues: &Cues, basis: Basis, fit: &Fit, embedding: &Embedding) -> Option<f32> {
    let unlisted = fit.unlisted_calibration.get(&basis).filter(|_| embedding.unlisted);
    Some(cues.weighted(basis, unlisted.or(fit.calibration.get(&basis))?)?.clamp(-CLIP, CLIP))
}

/// Gives the benefit of the doubt, but never turns a doubt into support. A young reference has
/// seen little of the owner's range, so its doubts count for less.
fn excuse(ratio: f32, youth: f32, say: f32) -> f32 {
    let excused = ratio + say * BENEFIT_OF_DOUBT;
    if ratio > 0.0 { excused } else { (1.0 - youth) * excused.min(0.0) }
}
