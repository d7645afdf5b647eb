//! How each modality is scored, before anything is fitted.

use std::collections::BTreeMap;

use stillyou_engine::{
    bundle::{Background, Fit, Whitening},
    modality::Modality,
    scoring::UserModel,
};

/// The settings that belong to an encoder's design, chosen by cross-validation over train people.
pub(super) fn blank_fit(modality: Modality) -> Fit {
    let (contexts, run, sharpness, coherence) = match modality {
        Modality::Swipe => (4, 16, 20.0, Some(0.3)),
        // A guess: no recordings of pick-ups were at hand. Faces are calibrated apart.
        Modality::Pickup | Modality::Face => (0, 2, 6.0, None),
        Modality::Burst => (0, 2, 6.0, None),
        Modality::Gait => (0, 4, 6.0, None),
        Modality::Tap | Modality::Hold | Modality::Typing => (0, 6, 15.0, None),
    };
    // How many of the outputs of a fixed feature map owe nothing to pressure or size, and how many hold
    // only within a session.
    let fixed = match modality {
        Modality::Typing => Some((19, 16)),
        Modality::Tap => Some((15, 0)),
        Modality::Hold => Some((52, 0)),
        _ => None,
    };
    Fit {
        contexts,
        run,
        sharpness,
        by_distance: fixed.is_some(),
        coherence,
        weight: 0.0,
        calibration: BTreeMap::new(),
        unlisted_calibration: BTreeMap::new(),
        background: Background::default(),
        whitening: fixed.map(|(portable, fleeting)| Whitening { portable, fleeting, axes: Vec::new() }),
        user_model: UserModel::Styles,
    }
}
