//! Turns embeddings into evidence, against the profile and the session reference.
//!
//! A window is compared with both references, which gives its [`Cues`]. The bundle's calibration
//! makes those a log-likelihood ratio, and the [`Scorer`] decides how much of it counts.

mod admission;
mod cues;
mod embedding;
mod glare;
mod logit_boost;
mod opinion;
mod outlier_factor;
mod profile;
mod range;
mod reference;
mod repetition;
mod scorer;
mod styles;
#[cfg(test)]
mod tests;
mod user_model;

pub use self::{
    admission::{Candidate, Warrant, admit},
    cues::{Basis, Cues},
    embedding::Embedding,
    logit_boost::{Labelled, SimpleLogistic},
    outlier_factor::{Metric, OutlierFactor},
    profile::Profile,
    range::Range,
    scorer::Scorer,
    user_model::UserModel,
};

/// What one window says about the holder.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Evidence {
    /// Its calibrated, clipped, discounted and weighted log-likelihood ratio.
    pub log_odds: f32,
    /// What the profile makes of the session so far, as a log-likelihood ratio that levels off. A
    /// negative one lowers the ceiling on trust by as much. Zero without a profile.
    pub profile: f32,
}

/// How far a window may be learned into the session reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lesson {
    /// It came right after an authentication. Only this may start a reference.
    Seed,
    /// Trust stood high after it.
    Trusted,
    /// Trust was falling or a challenge is open: hold it until the doubt is settled.
    Doubted,
}
