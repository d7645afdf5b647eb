//! Short hashes of behaviour that nobody repeats exactly.
//!
//! None depends on the clock's origin, the signature, or where the batches were cut. Where only some
//! are kept, the content chooses which, so a replay yields the same ones.

use stillyou_proto::v1::{Events, TouchAction};

use super::{hand::accelerometer, touch_tables};
use crate::{modality::Modality, window::Window};

/// Far above a second of real use. It bounds what a batch adds to the session's state.
pub(super) const MOST_PER_BATCH: usize = 32;

/// The gaps between presses that make one print.
const GAPS: usize = 8;
/// How many of them must differ by a frame or so. A held key repeats itself honestly.
const UNLIKE_GAPS: usize = 5;
const FRAME_US: i64 = 16_000;

/// A phone that is pushed less hard than this, in m/s², is neither carried nor lifted.
const LEAST_PEAK: f32 = 12.0;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Print(pub(super) u32);

impl Print {
    /// Prints are stored, so this is a stored format. It need not resist collisions: whoever can choose
    /// the events can also just vary them.
    fn of(words: impl Iterator<Item = u64>) -> Self {
        let mix = |hash: u64, word: u64| (hash.rotate_left(29) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        Self((mix(words.fold(1, mix), 0) >> 32) as u32)
    }

    fn of_values<'a>(values: impl Iterator<Item = &'a f32>) -> Self {
        Self::of(values.map(|value| value.to_bits().into()))
    }

    /// Goes by bits that the memory does not use.
    fn one_in(self, many: u32) -> Option<Self> {
        (self.0 >> 12).is_multiple_of(many).then_some(self)
    }
}

/// A swipe's path. Its times are left out, since replaying through the system disturbs them.
pub(super) fn of_swipe(window: &Window) -> Option<Print> {
    let swipe = (window.modality == Modality::Swipe && !window.is_secret()).then_some(&window.events)?;
    swipe.touches.as_ref().map(|touches| Print::of_values(touches.x_px.iter().chain(&touches.y_px)))
}

/// The readings around a batch's strongest jolt, which is likely to be the strongest of its second
/// wherever that second begins.
pub(super) fn of_movement(events: &Events) -> Option<Print> {
    let axes = accelerometer(events)?;
    let [x, y, z] = axes;
    let squares = x.iter().zip(y).zip(z).map(|((x, y), z)| x * x + y * y + z * z);
    let (row, square) = squares.enumerate().max_by(|(_, one), (_, other)| one.total_cmp(other))?;
    let [x, y, z] = axes.map(|axis| axis.get(row.checked_sub(1)?..row + 2));
    let (x, y, z) = (x?, y?, z?);
    // A stuck sensor repeats itself honestly.
    let moves = square > LEAST_PEAK * LEAST_PEAK && [x, y, z].iter().all(|axis| axis.first() != axis.last());
    Print::of_values(x.iter().chain(y).chain(z)).one_in(2).filter(|_| moves)
}

/// When the latest keys and touches began.
#[derive(Default)]
pub(super) struct Rhythm(Vec<i64>);

impl Rhythm {
    /// Takes the next events, and returns the prints of the runs that they complete.
    pub fn extend(&mut self, events: &Events) -> Vec<Print> {
        let touches = touch_tables(events).flat_map(|touches| touches.time_us.iter().zip(&touches.action));
        let downs =
            touches.filter(|(_, action)| **action == TouchAction::Down as i32).map(|(time_us, _)| time_us);
        self.0.extend(downs.chain(events.keys.iter().flat_map(|keys| &keys.time_us)));
        self.0.sort_unstable();
        let prints = self.0.array_windows::<{ GAPS + 1 }>().filter_map(of_run).collect();
        self.0.drain(..self.0.len().saturating_sub(GAPS));
        self.0.shrink_to(2 * GAPS);
        prints
    }
}

fn of_run(times_us: &[i64; GAPS + 1]) -> Option<Print> {
    let gaps = || times_us.array_windows().map(|[before, after]| after - before);
    let print = Print::of(gaps().map(i64::cast_unsigned)).one_in(4)?;
    let mut frames: Vec<_> = gaps().map(|gap| gap / FRAME_US).collect();
    frames.sort_unstable();
    frames.dedup();
    (frames.len() >= UNLIKE_GAPS).then_some(print)
}
