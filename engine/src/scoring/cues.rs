//! The comparisons of one window with the references, which calibration weighs.

use serde::{Deserialize, Serialize};

use super::{Embedding, Profile, embedding::dot, glare::Glare, reference::Reference, styles::Styles};
use crate::{bundle::Fit, modality::Modality};

/// The number of windows at which a reference has half its say.
const HALF_SUPPORT: f32 = 2.0;

/// Which references can speak to a window. Each case has a calibration of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Basis {
    /// The session reference alone, as in a user's first session.
    Session,
    /// The profile alone.
    Profile,
    /// Both.
    Both,
}

impl Basis {
    /// Every basis.
    pub const ALL: [Self; 3] = [Self::Session, Self::Profile, Self::Both];

    /// How many cues it has.
    pub fn width(self) -> usize {
        match self {
            Self::Session => SESSION_CUES,
            Self::Profile => PROFILE_CUES,
            Self::Both => SESSION_CUES + PROFILE_CUES + JOINT_CUES,
        }
    }
}

const SESSION_CUES: usize = 12;
const PROFILE_CUES: usize = 5;
const JOINT_CUES: usize = 5;

/// Similarities, each scaled by the support of the reference behind it, and those supports. No cue
/// is constant, so the evidence of a reference fades with its size.
#[derive(Clone, Copy, Debug)]
pub struct Cues {
    session: Option<[f32; SESSION_CUES]>,
    profile: Option<[f32; PROFILE_CUES]>,
    joint: [f32; JOINT_CUES],
    /// Scales them all, so that what a phone cannot measure adds no evidence.
    say: f32,
}

impl Cues {
    pub(super) fn new(
        window: &Embedding,
        reference: &Reference,
        profile: &Profile,
        modality: Modality,
        fit: &Fit,
    ) -> Self {
        let (values, lasting): (&[f32], &[f32]) = (&window.values, window.lasting());
        let habit = reference.habit(window.context);
        let known = habit.map_or(0.0, |habit| support(habit.styles.weight()));
        let novel = 1.0 - known;
        // A habit that rests on a few windows has not shown its range yet, so it is weighed differently.
        let young = known * habit.map_or(0.0, |habit| youth(habit.styles.weight(), fit));
        let enrolment = profile.styles(modality, window.context);
        let references = habit.map(|habit| &habit.styles).into_iter().chain(enrolment);
        let usual = fit.coherence.filter(|_| window.unlisted);
        let glare = usual.map_or_else(Glare::default, |usual| Glare::estimate(references, usual));
        let likeness = |styles: &Styles, values| glare.remove(styles.likeness(values, fit));

        // What the person did in other contexts matters most while this one is new.
        let [elsewhere, like_elsewhere] = across_contexts(reference.elsewhere(window.context), values, glare);
        let like_styles = habit.map_or(0.0, |habit| likeness(&habit.styles, values));
        let like_latest = habit.map_or(0.0, |habit| glare.remove(habit.latest.closeness(values, fit)));
        // Going back to a hand that the session has seen before is no break with the latest habit.
        let like_latest =
            if modality == Modality::Swipe { like_latest.max(like_styles) } else { like_latest };
        // An owner's stray window resembles nothing. A thief's resembles the few just before it.
        let like_holder = reference.like_holder(window).map_or(like_latest, |like| glare.remove(like));
        let session = [
            known,
            known * like_styles,
            known * like_latest,
            known * like_holder,
            known * elsewhere,
            known * like_elsewhere,
            novel * elsewhere,
            novel * like_elsewhere,
            young,
            young * like_styles,
            young * like_holder,
            young * like_elsewhere,
        ];

        let enrolled = enrolment.map_or(0.0, |styles| support(styles.weight()));
        let like_profile = enrolled * enrolment.map_or(0.0, |styles| likeness(styles, lasting));
        // A steady owner is held to more than a changeable one.
        let steadiness = enrolled * enrolment.map_or(0.0, |styles| glare.remove(styles.steadiness()));
        let [enrolled_elsewhere, like_profile_elsewhere] =
            across_contexts(profile.elsewhere(modality, window.context), lasting, glare);
        // How like the profile today has been. Only a departure from that is news.
        let agreement = enrolment.zip(habit).map(|(styles, habit)| habit.styles.agreement(styles));
        let today = known * enrolled * agreement.map_or(0.0, |agreement| glare.remove(agreement));
        let by_profile = [enrolled, like_profile, steadiness, enrolled_elsewhere, like_profile_elsewhere];
        let cues = Self {
            say: window.say(),
            session: reference.exists().then_some(session),
            profile: (enrolled + enrolled_elsewhere > 0.0).then_some(by_profile),
            joint: [today, novel * enrolled, novel * like_profile, young * today, young * like_profile],
        };
        profile.score(modality, window).map_or(cues, |score| cues.by_score(enrolled, score))
    }

    /// A profile that is not made of styles has one score to offer.
    fn by_score(self, enrolled: f32, score: f32) -> Self {
        let mut profile = [0.0; PROFILE_CUES];
        profile[..2].copy_from_slice(&[enrolled, enrolled * score]);
        Self { profile: Some(profile), joint: [0.0; JOINT_CUES], ..self }
    }

    /// The cues of `basis`, if its references can speak to the window.
    pub fn of(&self, basis: Basis) -> Option<Vec<f32>> {
        let cues = match basis {
            Basis::Session => self.session?.to_vec(),
            Basis::Profile => self.profile?.to_vec(),
            Basis::Both => [&self.session?[..], &self.profile?, &self.joint].concat(),
        };
        Some(cues.into_iter().map(|cue| cue * self.say).collect())
    }

    pub(super) fn weighted(&self, basis: Basis, weights: &[f32]) -> Option<f32> {
        Some(dot(&self.of(basis)?, weights))
    }
}

/// The support of the styles of other contexts, and the mean similarity to them scaled by it.
fn across_contexts<'a>(contexts: impl Iterator<Item = &'a Styles>, values: &[f32], glare: Glare) -> [f32; 2] {
    let (weight, sum) = contexts.fold((0.0, 0.0), |(weight, sum), styles| {
        (weight + styles.weight(), sum + styles.total_similarity(values))
    });
    [support(weight), support(weight) * glare.across_contexts().remove(sum / weight.max(f32::EPSILON))]
}

/// Falls from one to a half as a reference grows to a run of windows, and on towards zero.
pub(super) fn youth(weight: f32, fit: &Fit) -> f32 {
    f32::from(fit.run) / (f32::from(fit.run) + weight)
}

fn support(weight: f32) -> f32 {
    weight / (weight + HALF_SUPPORT)
}
