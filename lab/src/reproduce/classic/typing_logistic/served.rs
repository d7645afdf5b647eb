//! The method as a bundle: the best features of a burst, the owner against other people, and the queue.

use std::num::NonZeroU8;

use anyhow::Result;
use stillyou_engine::{
    bundle::{Encoder, TrustRule},
    modality::{Modality::Burst, burst},
    scoring::UserModel,
    window::Windower,
};

use super::ranking;
use crate::{
    attack::forgery::Rows,
    calibrate::{self, Draft},
    recordings::{Recording, timeline},
    rehearsal::Networks,
    reproduce::classic::projection,
};

/// The paper leaves the length of its queue open. Three bursts are a quarter of a minute.
pub const QUEUE: TrustRule = TrustRule::Queue(NonZeroU8::MIN.saturating_add(2));

/// How many windows of other people each owner is trained against.
const OTHERS: usize = 400;

/// The 125 features of each burst.
pub fn features(recording: &Recording) -> Rows {
    let windows = Windower::new(true).extend(&timeline::pack(&recording.events), &recording.phone);
    windows.iter().filter(|window| window.modality == Burst).map(burst::input).collect()
}

/// A bundle of the best `size` features. The people who calibrate it neither rank nor stand for others.
pub fn draft(set: &str, train: &[Recording], size: usize, seed: u64) -> Result<Draft> {
    let known: Vec<_> = train.iter().filter(|recording| !recording.is_held_out()).collect();
    let people = known.chunk_by(|one, other| one.user == other.user).enumerate();
    let sessions =
        people.flat_map(|(person, own)| own.iter().map(move |it| (person, &it.phone, features(it))));
    let sessions: Vec<_> = sessions.collect();
    let rows = || {
        sessions.iter().flat_map(|(person, phone, rows)| rows.iter().map(move |row| (*person, *phone, row)))
    };
    let mut columns = ranking::rank(&Vec::from_iter(rows().map(|(person, _, row)| (&row[..], person))));
    columns.truncate(size);

    let encoder = Encoder::new(Burst, projection::onnx(burst::INPUT_SHAPE[0], &columns));
    let calibrated = |user_model: UserModel| {
        let mut draft = Draft::new([(Burst, encoder.clone())].into(), calibrate::BUDGET);
        draft.fitted.modalities.entry(Burst).and_modify(|fit| fit.user_model = user_model);
        draft.calibrate(vec![(set.to_owned(), train.to_vec())], seed).map(|()| draft)
    };
    // Other people are kept as they stand against the background, which only a calibration finds.
    let plain = calibrated(UserModel::Styles)?;
    let (bundle, mut networks, mut others) = (plain.bundle()?, Networks::load(&plain.encoders)?, Rows::new());
    for (_, phone, row) in rows().step_by(rows().count().div_ceil(OTHERS).max(1)) {
        others.push(bundle.embedding(Burst, phone, &networks.run(Burst, row)?.concat()).features());
    }
    let mut draft = calibrated(UserModel::SimpleLogistic { others })?;
    draft.fitted.trust_rule = QUEUE;
    Ok(draft)
}
