//! The method as a bundle: the built-in one, with statistics of the pick-up under a local outlier factor.

use anyhow::{Context, Result};
use stillyou_engine::{
    bundle::Encoder,
    modality::{Input, Modality::Pickup, pickup},
    scoring::{Basis, UserModel},
};

use crate::{
    calibrate::{self, Draft},
    rehearsal,
    reproduce::classic::projection::{self, Column},
};

/// `line` is the intercept and the slope from the model's score to a log-likelihood ratio. As in the
/// paper, only the enrolment speaks. A face joins at score level, where the server has a face model.
pub fn draft(user_model: UserModel, line: [f32; 2]) -> Result<Draft> {
    let (shipped, width) = (stillyou::bundle::shipped()?, pickup::STATISTICS_SHAPE[0]);
    let columns: Vec<_> = (0..width).map(|place| Column { place, centre: 0.0, deviation: 1.0 }).collect();
    let mut encoders = rehearsal::encoders(&shipped);
    encoders.insert(Pickup, Encoder::taking(Input::Statistics, Pickup, projection::onnx(width, &columns))?);

    let mut draft = Draft::new(encoders, calibrate::BUDGET);
    let mut fit = draft.fitted.modalities.remove(&Pickup).context("pick-up has no design")?;
    (fit.user_model, fit.weight, fit.background.anywhere) =
        (user_model, calibrate::HEAVIEST, vec![vec![0.0; width]]);
    let mut weights = Vec::from(line);
    weights.resize(Basis::Profile.width(), 0.0);
    fit.calibration.insert(Basis::Profile, weights);
    draft.fitted = shipped.fitted().clone();
    draft.fitted.modalities.insert(Pickup, fit);
    Ok(draft)
}
