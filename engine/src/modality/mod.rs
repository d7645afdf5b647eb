//! The kinds of behaviour that are scored. Each has a file that cuts its windows and feeds its encoder.

pub mod burst;
pub mod face;
mod fingers;
pub mod gait;
pub mod hold;
mod input;
pub mod pickup;
pub mod presses;
pub mod statistics;
pub mod swipe;
pub mod tap;
mod track;
pub mod typing;

use serde::{Deserialize, Serialize};
use stillyou_proto::v1;

pub use self::input::Input;

/// A kind of behaviour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Modality {
    /// One stroke on the screen.
    Swipe,
    /// A few seconds of walking.
    Gait,
    /// Ten taps.
    Tap,
    /// The phone's motion in the hand during ten taps or keys.
    Hold,
    /// Ten keys.
    Typing,
    /// The motion of lifting a resting phone.
    Pickup,
    /// One face. It is not cut from events, and no bundle has its encoder.
    Face,
    /// Five seconds of keys or taps, with the phone's motion.
    Burst,
}

impl Modality {
    /// Every modality that has windows, which is all but face.
    pub const ALL: [Self; 7] =
        [Self::Swipe, Self::Gait, Self::Tap, Self::Hold, Self::Typing, Self::Pickup, Self::Burst];

    /// The word for it in files, SQL and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Swipe => "swipe",
            Self::Gait => "gait",
            Self::Tap => "tap",
            Self::Hold => "hold",
            Self::Typing => "typing",
            Self::Pickup => "pickup",
            Self::Face => "face",
            Self::Burst => "burst",
        }
    }

    /// The shape of one window's input to the encoder.
    pub fn input_shape(self) -> &'static [usize] {
        match self {
            Self::Swipe => swipe::INPUT_SHAPE,
            Self::Gait => gait::INPUT_SHAPE,
            Self::Tap => tap::INPUT_SHAPE,
            Self::Hold => hold::INPUT_SHAPE,
            Self::Typing => typing::INPUT_SHAPE,
            Self::Pickup => pickup::INPUT_SHAPE,
            Self::Face => &[0],
            Self::Burst => burst::INPUT_SHAPE,
        }
    }
}

impl From<Modality> for v1::Modality {
    fn from(modality: Modality) -> Self {
        match modality {
            Modality::Swipe => Self::Swipe,
            Modality::Gait => Self::Gait,
            Modality::Tap => Self::Tap,
            Modality::Hold => Self::Hold,
            Modality::Typing => Self::Typing,
            Modality::Pickup => Self::Pickup,
            Modality::Face => Self::Face,
            Modality::Burst => Self::Burst,
        }
    }
}
