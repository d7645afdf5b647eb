//! The figures that `stillyou-lab calibrate` fits, as they stand in `fitted.json`.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stillyou_proto::v1::Phone;

use super::{Fusion, TrustRule, Whitening};
use crate::{
    modality::Modality,
    scoring::{Basis, Embedding, UserModel},
};

/// Beyond this, the soft maximum over styles would overflow.
const SHARPEST: f32 = 50.0;

/// Everything in a bundle but its encoders.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fitted {
    /// The budget that the weights were fitted to, at the standard level.
    pub false_challenges_per_hour: f64,
    /// The default thresholds.
    pub thresholds: Thresholds,
    /// The modalities that are scored.
    pub modalities: BTreeMap<Modality, Fit>,
    /// How their opinions are joined.
    #[serde(default, skip_serializing_if = "Fusion::is_sum")]
    pub fusion: Fusion,
    /// How their evidence moves trust.
    #[serde(default, skip_serializing_if = "TrustRule::is_sum")]
    pub trust_rule: TrustRule,
}

/// The trust, from 0 to 1, that each level needs unless config says otherwise.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Thresholds {
    /// For the low level.
    pub low: f32,
    /// For the standard level. Behaviour that takes trust below it is suspect.
    pub standard: f32,
    /// For the high level.
    pub high: f32,
}

/// How one modality's embeddings become evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Fit {
    /// How many of the encoder's first outputs name a context, the largest one winning.
    pub contexts: u8,
    /// How many consecutive windows were calibrated as one observation.
    pub run: u8,
    /// How strongly the nearest style outweighs the others.
    pub sharpness: f32,
    /// Whether a window is compared with a style by their distance, and not by their product. That
    /// holds a distinctive person to more than an ordinary one.
    #[serde(default)]
    pub by_distance: bool,
    /// The usual similarity of two windows of one person, in one context. On a phone with no background
    /// of its own, any excess is put down to the phone. Absent if phones differ too little for that.
    pub coherence: Option<f32>,
    /// The log-odds that one window adds per unit of a run's log-likelihood ratio. It is both the
    /// discount for correlated windows and the weight in fusion. Zero switches the modality off.
    pub weight: f32,
    /// The weights that turn the mean cues of a run into its log-likelihood ratio.
    pub calibration: BTreeMap<Basis, Vec<f32>>,
    /// The same for a phone with no background of its own. If empty, `calibration` serves there too.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub unlisted_calibration: BTreeMap<Basis, Vec<f32>>,
    /// What everyone has in common.
    pub background: Background,
    /// For an encoder that is a fixed feature map.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub whitening: Option<Whitening>,
    /// What kind of model each user's profile is.
    #[serde(default, skip_serializing_if = "UserModel::is_styles")]
    pub user_model: UserModel,
}

/// The mean output of an encoder over a population, for each context.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Background {
    /// For any phone model that is not listed.
    pub anywhere: Vec<Vec<f32>>,
    /// For the phone models with enough people of their own.
    pub phones: BTreeMap<String, Vec<Vec<f32>>>,
}

impl Background {
    /// A phone's name in `phones`. The screen is part of it, because it decides where thumbs land.
    pub fn key(phone: &Phone) -> String {
        format!("{} {}x{}", phone.model, phone.width_px, phone.height_px)
    }
}

impl Fit {
    /// Splits a row of an encoder's output into its context and the values after those that name it.
    pub fn split(contexts: u8, output: &[f32]) -> (u8, &[f32]) {
        let (scores, values) = output.split_at_checked(contexts.into()).unwrap_or_default();
        let best = (0..contexts).zip(scores).max_by(|a, b| a.1.total_cmp(b.1));
        (best.map_or(0, |(context, _)| context), values)
    }

    pub(super) fn embedding(&self, phone: &Phone, output: &[f32]) -> Embedding {
        let (context, values) = Self::split(self.contexts, output);
        let centres = self.background.phones.get(&Background::key(phone));
        let (unlisted, centres) = (centres.is_none(), centres.unwrap_or(&self.background.anywhere));
        let centre = centres.get(usize::from(context)).map_or(&[][..], Vec::as_slice);
        if let Some(whitening) = &self.whitening {
            let (whitened, measured) = whitening.apply(&whitening.departures(values, centre, !unlisted));
            let embedding = Embedding::new(context, &whitened).lasting_for(whitening.lasting());
            return embedding.partial(measured).unlisted(unlisted);
        }
        let centred: Vec<f32> = values.iter().zip(centre).map(|(value, centre)| value - centre).collect();
        Embedding::new(context, &centred).unlisted(unlisted)
    }

    fn check(&self) -> Result<(), &'static str> {
        let Background { anywhere, phones } = &self.background;
        let calibrated = |(basis, weights): (&Basis, &Vec<f32>)| {
            weights.len() == basis.width() && weights.iter().all(|weight| weight.abs() < 1e6)
        };
        let width = anywhere.first().map_or(0, Vec::len);
        let whole = |centres: &Vec<Vec<f32>>| {
            centres.len() == usize::from(self.contexts.max(1))
                && centres.iter().all(|centre| centre.len() == width)
        };
        let rules = [
            (self.run > 0, "run must be at least 1"),
            ((1.0..=SHARPEST).contains(&self.sharpness), "sharpness must be from 1 to 50"),
            (
                self.coherence.is_none_or(|usual| (0.0..1.0).contains(&usual)),
                "coherence must be from 0 to below 1",
            ),
            ((0.0..=1.0).contains(&self.weight), "weight must be from 0 to 1"),
            (
                self.calibration.iter().chain(&self.unlisted_calibration).all(calibrated),
                "calibration must have one modest weight per cue",
            ),
            (
                width > 0 && whole(anywhere) && phones.values().all(whole),
                "each background must have one mean per context, all of one length",
            ),
            (
                self.whitening.as_ref().is_none_or(|whitening| whitening.fits(width)),
                "whitening must have one axis per value, in a lower triangle",
            ),
            (
                self.user_model.fits(self.whitening.as_ref().map_or(width, Whitening::width)),
                "user_model must have a neighbour, or other people's rows as long as an embedding",
            ),
        ];
        rules.into_iter().try_for_each(|(kept, rule)| kept.then_some(()).ok_or(rule))
    }
}

impl Fitted {
    pub(super) fn check(&self) -> Result<(), String> {
        let Thresholds { low, standard, high } = self.thresholds;
        if ![0.0, low, standard, high, 1.0].is_sorted() {
            return Err("thresholds must rise from low to high, between 0 and 1".to_owned());
        }
        self.fusion.check()?;
        let mut fits = self.modalities.iter();
        fits.try_for_each(|(modality, fit)| {
            fit.check().map_err(|rule| format!("{}: {rule}", modality.name()))
        })
    }
}
