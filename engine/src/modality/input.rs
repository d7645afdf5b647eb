//! The forms in which an encoder may ask for a window.

use serde::{Deserialize, Serialize};
use stillyou_proto::v1::Phone;

use super::{Modality, gait::filtered, pickup, swipe::path};
use crate::window::Window;

/// What an encoder is given of a window. A bundle's `inputs.json` names any that is not standard.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Input {
    /// The modality's own: [`Window::input`].
    #[default]
    Standard,
    /// A swipe as a sequence of points, for a recurrent network.
    Path,
    /// Gait along the phone's own axes, through a 20 Hz Butterworth filter.
    Filtered,
    /// A pick-up as statistics of each sensor's channels.
    Statistics,
}

impl Input {
    /// The shape of one window's input, unless windows of `modality` have no such form.
    pub fn shape(self, modality: Modality) -> Option<&'static [usize]> {
        match self {
            Self::Standard => Some(modality.input_shape()),
            Self::Path => (modality == Modality::Swipe).then_some(path::SHAPE),
            Self::Filtered => (modality == Modality::Gait).then_some(filtered::SHAPE),
            Self::Statistics => (modality == Modality::Pickup).then_some(pickup::STATISTICS_SHAPE),
        }
    }

    /// The window in this form, in row-major order. Every value is finite.
    pub fn of(self, window: &Window, phone: &Phone) -> Vec<f32> {
        match self {
            Self::Standard => window.input(phone),
            Self::Path => path::input(window, phone),
            Self::Filtered => filtered::input(window),
            Self::Statistics => pickup::statistics(window),
        }
    }
}
