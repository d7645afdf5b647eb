//! The methods that score hand-made features with a classic model. The features and the models are the
//! engine's own.

mod hold_and_tap;
pub mod pickup_face;
mod projection;
#[cfg(test)]
mod tests;
pub mod typing_logistic;
