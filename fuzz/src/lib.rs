//! What each fuzz target does with its bytes. A panic is a finding.
//!
//! The black-box tests compile this too, so that it keeps up with the code, and they make its seeds.

pub mod batch;
pub mod monitor;
pub mod profile;
