//! A window as a point in the space where people are compared.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

/// Shared values. The counts are kept apart from them, or 512 bytes of values would take a block of 640.
pub(super) type Values = Arc<Box<[f32]>>;

/// A window as its encoder sees it. Cheap to clone; every value is finite.
#[derive(Clone, Serialize, Deserialize)]
pub struct Embedding {
    /// What the app made the person do, such as the direction of a swipe. Like is compared with like.
    pub(super) context: u8,
    /// Of unit length, or all zero.
    pub(super) values: Values,
    /// Whether it comes from a phone that the bundle has no background for.
    pub(super) unlisted: bool,
    /// The share of the values that the phone could not measure. It matters only while the window is weighed.
    #[serde(skip)]
    missing: f32,
    /// The length that `values` had. Only a profile that is not made of styles asks for it.
    #[serde(skip)]
    length: f32,
    /// What the profile sees in place of `values`, if some of them hold only within a session.
    #[serde(skip)]
    lasting: Option<Values>,
}

impl Embedding {
    /// Scales `values` to unit length. Values with no direction become zero, which resembles nobody.
    pub(crate) fn new(context: u8, values: &[f32]) -> Self {
        let scale = dot(values, values).sqrt().recip();
        let scaled = values.iter().map(|value| if scale.is_normal() { value * scale } else { 0.0 });
        let length = if scale.is_normal() { scale.recip() } else { 0.0 };
        Self {
            context,
            values: Arc::new(scaled.collect()),
            unlisted: false,
            missing: 0.0,
            length,
            lasting: None,
        }
    }

    /// What the app made the person do, such as the direction of a swipe.
    pub fn context(&self) -> u8 {
        self.context
    }

    /// The values at their own length: the encoder's output, against the background.
    pub fn features(&self) -> Vec<f32> {
        self.values.iter().map(|value| value * self.length).collect()
    }

    /// Says that only the first `count` values hold from day to day.
    pub(crate) fn lasting_for(self, count: usize) -> Self {
        let first = self.values.get(..count).filter(|_| count < self.values.len());
        Self { lasting: first.map(|first| Self::new(self.context, first).values), ..self }
    }

    /// The values that hold from day to day, at unit length.
    pub(super) fn lasting(&self) -> &Values {
        self.lasting.as_ref().unwrap_or(&self.values)
    }

    /// Says what share of the values was measured.
    pub(crate) fn partial(self, share: f32) -> Self {
        Self { missing: 1.0 - share, ..self }
    }

    /// The cosine between the two.
    pub(crate) fn similarity(&self, other: &Self) -> f32 {
        dot(&self.values, &other.values)
    }

    /// How much of a whole window's evidence it can give. The power is a compromise: on typing with
    /// channels withheld, 0.5 was overconfident and 1 let strangers be.
    pub(super) fn say(&self) -> f32 {
        (1.0 - self.missing).powf(0.75)
    }

    /// Says whether its phone had to do with the default background.
    pub(crate) fn unlisted(self, unlisted: bool) -> Self {
        Self { unlisted, ..self }
    }
}

/// The values are biometric, so they stay out of logs.
impl fmt::Debug for Embedding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Embedding").finish_non_exhaustive()
    }
}

/// Over the values that both have. Sums in separate lanes, because the compiler may not reorder a float
/// sum to vectorise it.
pub(super) fn dot(left: &[f32], right: &[f32]) -> f32 {
    let (left, right) = (left.get(..right.len()).unwrap_or(left), right.get(..left.len()).unwrap_or(right));
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<16>(), right.as_chunks::<16>());
    let mut lanes = [0.0; 16];
    for (left, right) in left.iter().zip(right) {
        for ((lane, left), right) in lanes.iter_mut().zip(left).zip(right) {
            *lane += left * right;
        }
    }
    lanes.into_iter().chain(left_rest.iter().zip(right_rest).map(|(left, right)| left * right)).sum()
}
