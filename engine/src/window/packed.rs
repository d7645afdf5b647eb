//! A window in a small form, in which it waits to become a sample and is then stored.

use std::sync::Arc;

use prost::{DecodeError, Message};
use stillyou_proto::v1::Events;

use super::Window;
use crate::modality::Modality;

/// Cheap to clone.
#[derive(Clone)]
#[allow(missing_docs)]
pub struct PackedWindow {
    pub modality: Modality,
    pub start_us: i64,
    pub end_us: i64,
    pub pause_us: Option<i64>,
    /// The [`Events`], encoded with each time as its departure from a steady [`Beat`]. A stored format.
    pub events: Arc<[u8]>,
}

impl From<&Window> for PackedWindow {
    fn from(window: &Window) -> Self {
        let Window { modality, start_us, end_us, pause_us, mut events } = window.clone();
        for column in times(&mut events) {
            let mut beat = Beat::default();
            column.iter_mut().for_each(|time| *time = beat.pack(*time));
        }
        Self { modality, start_us, end_us, pause_us, events: events.encode_to_vec().into() }
    }
}

impl PackedWindow {
    /// The events that the field `events` was made from.
    pub fn unpack(bytes: &[u8]) -> Result<Events, DecodeError> {
        let mut events = Events::decode(bytes)?;
        for column in times(&mut events) {
            let mut beat = Beat::default();
            column.iter_mut().for_each(|time| *time = beat.unpack(*time));
        }
        Ok(events)
    }
}

/// Expects each time of a column to follow by the same step as the last. A sensor misses that by little.
#[derive(Default)]
struct Beat {
    last: i64,
    expected: i64,
}

impl Beat {
    /// The miss, with its sign in the lowest bit, since protobuf spends ten bytes on a negative number.
    fn pack(&mut self, time: i64) -> i64 {
        let miss = time.wrapping_sub(self.expected);
        self.follow(time);
        (miss << 1) ^ (miss >> 63)
    }

    fn unpack(&mut self, packed: i64) -> i64 {
        let miss = (packed.cast_unsigned() >> 1).cast_signed() ^ -(packed & 1);
        self.follow(self.expected.wrapping_add(miss));
        self.last
    }

    fn follow(&mut self, time: i64) {
        *self = Self { last: time, expected: time.wrapping_add(time.wrapping_sub(self.last)) };
    }
}

fn times(
    Events { touches, motion, keys, keypad, secret: _ }: &mut Events,
) -> impl Iterator<Item = &mut Vec<i64>> {
    let touches = touches.iter_mut().chain(keypad).map(|touches| &mut touches.time_us);
    let keys = keys.iter_mut().map(|keys| &mut keys.time_us);
    touches.chain(keys).chain(motion.iter_mut().map(|motion| &mut motion.time_us))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use stillyou_proto::v1::{Keys, Motion, Touches};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn packing_loses_nothing(columns in any::<[Vec<i64>; 4]>()) {
            let [touches, keypad, keys, motion] = columns;
            let events = Events {
                touches: Some(Touches { time_us: touches, ..Touches::default() }),
                keypad: Some(Touches { time_us: keypad, ..Touches::default() }),
                keys: Some(Keys { time_us: keys, ..Keys::default() }),
                motion: vec![Motion { time_us: motion, ..Motion::default() }; 2],
                secret: false,
            };
            let window = Window { modality: Modality::Hold, start_us: 0, end_us: 1, pause_us: None, events };
            prop_assert_eq!(PackedWindow::unpack(&PackedWindow::from(&window).events), Ok(window.events));
        }
    }
}
