//! Three ways to forge rows of features from real ones.

use std::fs;

use anyhow::Result;
use rand::{Rng, rngs::StdRng};
use stillyou_engine::scoring::Range;

use crate::python::Python;

/// Rows of one length.
pub type Rows = Vec<Vec<f32>>;

/// How many rows are forged from one group of real ones.
const FORGED: usize = 40;

/// Rows whose every value is drawn evenly from its range in `real`.
pub fn random(real: &[Vec<f32>], random: &mut StdRng) -> Rows {
    let range = Range::of(real);
    (0..FORGED).map(|_| range.within(|| random.random())).collect()
}

/// The mean of each value.
pub fn average(real: &[Vec<f32>]) -> Vec<f32> {
    let mut sums = vec![0.0; real.first().map_or(0, Vec::len)];
    for row in real {
        sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += f64::from(value));
    }
    sums.into_iter().map(|sum| (sum / real.len() as f64) as f32).collect()
}

/// Copies of the average, each moved `share` of the way towards another real row.
pub fn varied(real: &[Vec<f32>], share: f32) -> Rows {
    let average = average(real);
    let moved =
        |row: &Vec<f32>| average.iter().zip(row).map(|(from, to)| from + share * (to - from)).collect();
    real.iter().step_by(real.len().div_ceil(FORGED).max(1)).map(moved).collect()
}

/// Trains one GAN on each crowd, and has it forge rows for each of the crowd's groups.
pub fn generated(crowds: &[Vec<&[Vec<f32>]>], python: &Python) -> Result<Vec<Vec<Rows>>> {
    let file = tempfile::NamedTempFile::new()?;
    fs::write(&file, serde_json::to_vec(crowds)?)?;
    python.run("gan", &[&file.path(), &FORGED.to_string()])
}
