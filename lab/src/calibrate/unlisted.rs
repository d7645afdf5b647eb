//! Calibrates for phones that have no background of their own, by playing listed ones as if they had none.

use std::collections::BTreeMap;

use anyhow::Result;
use stillyou_engine::{
    bundle::{Background, Bundle, Encoder, Fit, Fitted},
    modality::Modality,
};
use stillyou_proto::v1::Phone;

use super::{Draft, cohort::Cohort, ratios};

/// A mean for each context.
type Centres = Vec<Vec<f32>>;

/// Fills in the unlisted calibration of each modality that varies by phone, given two listed models.
pub(super) fn fit(draft: &mut Draft, cohorts: &[Cohort], seed: u64) -> Result<()> {
    for (modality, fit) in
        draft.fitted.modalities.clone().into_iter().filter(|(_, fit)| fit.coherence.is_some())
    {
        let mut plays = Vec::new();
        for cohort in cohorts {
            let phone = cohort.members.first().map(|member| &member.enrolment.phone);
            for anywhere in phone.and_then(|phone| extremes(&fit.background, phone)).into_iter().flatten() {
                let background = Background { anywhere, phones: BTreeMap::new() };
                plays.push((cohort, alone(modality, Fit { background, ..fit.clone() }, &draft.fitted)?));
            }
        }
        let plays = plays.iter().map(|(cohort, bundle)| (*cohort, bundle));
        let unlisted_calibration = ratios::calibration(modality, plays, seed);
        draft.fitted.modalities.insert(modality, Fit { unlisted_calibration, ..fit });
    }
    Ok(())
}

/// The best and the worst that the default background can be for a phone: its own, and the mean of
/// other models'. Calibrating on the worst alone would challenge the owners of the best.
fn extremes(background: &Background, phone: &Phone) -> Option<[Centres; 2]> {
    let own = background.phones.get(&Background::key(phone))?;
    let same_model = |key: &str| key.rsplit_once(' ').is_some_and(|(model, _screen)| model == phone.model);
    let others: Vec<_> = background.phones.iter().filter(|(key, _)| !same_model(key)).collect();
    let mean = |context: usize, index: usize| {
        others.iter().map(|(_, centres)| centres[context][index]).sum::<f32>() / others.len() as f32
    };
    let centre = |context: usize| (0..own[context].len()).map(|index| mean(context, index)).collect();
    (!others.is_empty()).then(|| [own.clone(), (0..own.len()).map(centre).collect()])
}

/// A bundle of one fit. The cohorts are encoded already, so it needs no real encoder.
fn alone(modality: Modality, fit: Fit, like: &Fitted) -> Result<Bundle> {
    let encoders = [(modality, Encoder::new(modality, Vec::new()))].into();
    Draft { encoders, fitted: Fitted { modalities: [(modality, fit)].into(), ..like.clone() } }.bundle()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_worst_background_owes_nothing_to_the_phones_own_model() {
        let phone = |model: &str, width_px| Phone { model: model.into(), width_px, ..Phone::default() };
        let listed =
            [(phone("A", 1), 1.0), (phone("A", 2), 9.0), (phone("A 2", 1), 2.0), (phone("B", 1), 4.0)];
        let background = |count| {
            let phones =
                listed[..count].iter().map(|(phone, mean)| (Background::key(phone), vec![vec![*mean]]));
            Background { phones: phones.collect(), ..Background::default() }
        };
        assert_eq!(extremes(&background(4), &phone("A", 1)), Some([vec![vec![1.0]], vec![vec![3.0]]]));
        assert_eq!(extremes(&background(2), &phone("A", 1)), None);
    }
}
