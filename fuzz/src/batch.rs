//! What a phone with a valid key can send: a length-delimited `Phone`, and then `Batch`es.

use prost::Message;
use stillyou_engine::{
    events::{check_batch, check_phone},
    modality::Modality,
    scoring::Embedding,
    window::{Window, Windower},
};
use stillyou_proto::v1::{Batch, Phone};

use super::monitor::{Monitor, embed};

/// Returns how many windows gave evidence.
pub fn run(mut bytes: &[u8]) -> usize {
    let Ok(phone) = Phone::decode_length_delimited(&mut bytes) else { return 0 };
    let batches = std::iter::from_fn(|| Batch::decode_length_delimited(&mut bytes).ok());
    score(&phone, batches, |modality, input| embed(modality, &phone, input))
}

/// Takes whatever the server's checks let through to a verdict.
pub fn score(
    phone: &Phone,
    batches: impl Iterator<Item = Batch>,
    mut encoder: impl FnMut(Modality, &[f32]) -> Embedding,
) -> usize {
    if check_phone(phone).is_err() {
        return 0;
    }
    let mut encode = |window: Window| {
        let input = window.input(phone);
        assert_eq!(input.len(), window.modality.input_shape().iter().product::<usize>());
        assert!(input.iter().all(|value| value.is_finite()), "{:?}", window.modality);
        let embedding = encoder(window.modality, &input);
        (window, embedding)
    };
    let (mut monitor, mut windower) = (Monitor::new(), Windower::default());
    let mut scored = 0;
    for batch in batches.filter(|batch| check_batch(batch).is_ok()) {
        let windows = batch.events.as_ref().map(|events| windower.extend(events, phone)).unwrap_or_default();
        scored += monitor.take(&batch, windows.into_iter().map(&mut encode).collect());
    }
    monitor.assert_storable();
    scored
}

/// The bytes that [`run`] reads as these.
pub fn seed(phone: &Phone, batches: &[Batch]) -> Vec<u8> {
    let batches = batches.iter().flat_map(Message::encode_length_delimited_to_vec);
    phone.encode_length_delimited_to_vec().into_iter().chain(batches).collect()
}
