//! Swipes: one finger's way across the screen, from its down to its up.

mod cutter;
mod features;
pub(super) mod path;
mod stroke;
#[cfg(test)]
mod tests;

pub use cutter::Cutter;
pub(super) use cutter::travels;
pub use features::{INPUT_SHAPE, input};
