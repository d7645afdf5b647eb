//! Correlation-based feature selection (Hall, 2000): features that tell the class, and not each other.

use stillyou_engine::scoring::Labelled;

use crate::reproduce::classic::projection::Column;

/// The features that vary, standardised, in the order in which a forward search adds them. Each is the
/// one that gives the subset the most merit.
pub fn rank(rows: &[Labelled]) -> Vec<Column> {
    let width = rows.first().map_or(0, |(row, _)| row.len());
    let candidate = |place| Candidate::new(standardised(place, rows)?, rows).into();
    let mut candidates: Vec<Candidate> = (0..width).filter_map(candidate).collect();
    // Merit is the sum of the correlations with the class, over the root of that of all pairs in the subset.
    let (mut relevance, mut redundancy, mut ranked) = (0.0, 0.0, Vec::new());
    loop {
        let merit = |it: &Candidate| (relevance + it.relevance) / (redundancy + it.redundancy).sqrt();
        let best =
            (0..candidates.len()).max_by(|&a, &b| merit(&candidates[a]).total_cmp(&merit(&candidates[b])));
        let Some(best) = best.map(|place| candidates.remove(place)) else { return ranked };
        (relevance, redundancy) = (relevance + best.relevance, redundancy + best.redundancy);
        for other in &mut candidates {
            let product: f32 = other.values.iter().zip(&best.values).map(|(a, b)| a * b).sum();
            other.redundancy += 2.0 * product.abs() / rows.len() as f32;
        }
        ranked.push(best.column);
    }
}

struct Candidate {
    column: Column,
    values: Vec<f32>,
    /// Its correlation with being of each class, averaged by the classes' sizes.
    relevance: f32,
    /// What it would add to the sum over pairs.
    redundancy: f32,
}

impl Candidate {
    fn new(column: Column, rows: &[Labelled]) -> Self {
        let values: Vec<_> = rows.iter().map(|(row, _)| column.of(row)).collect();
        let mut classes = vec![(0.0, 0.0); rows.iter().map(|(_, class)| class + 1).max().unwrap_or(0)];
        for (value, &(_, class)) in values.iter().zip(rows) {
            classes[class].0 += 1.0 / rows.len() as f32;
            classes[class].1 += value / rows.len() as f32;
        }
        let weighted =
            |&(share, sum): &(f32, f32)| sum.abs() * (share / (1.0 - share).max(f32::EPSILON)).sqrt();
        Self { column, values, relevance: classes.iter().map(weighted).sum(), redundancy: 1.0 }
    }
}

/// Nothing for a constant.
fn standardised(place: usize, rows: &[Labelled]) -> Option<Column> {
    let mean = |of: &dyn Fn(f64) -> f64| {
        rows.iter().map(|(row, _)| of(row[place].into())).sum::<f64>() / rows.len() as f64
    };
    let centre = mean(&|value| value);
    let deviation = mean(&|value| (value - centre).powi(2)).sqrt() as f32;
    (deviation > 1e-9).then_some(Column { place, centre: centre as f32, deviation })
}

#[cfg(test)]
mod tests {
    use super::*;

    /// By `numpy.corrcoef`, the features correlate with the class by 0.894, 0.898, 0.630 and 0. Feature 0
    /// nearly repeats feature 1, so {1, 0} has a merit of 0.898, and {1, 2} one of 0.961.
    #[test]
    fn a_weaker_feature_that_is_new_outranks_a_stronger_one_that_repeats_and_a_constant_is_dropped() {
        let features = [
            [1.0, 2.0, 1.0, 2.0, 3.0, 4.0, 3.0, 4.0],
            [1.0, 2.0, 1.0, 2.0, 3.0, 4.0, 3.0, 3.5],
            [2.0, 1.0, 3.0, 1.0, 3.0, 2.0, 4.0, 3.0],
            [5.0, 1.0, 1.0, 5.0, 1.0, 5.0, 5.0, 1.0],
            [7.0; 8],
        ];
        let rows: Vec<_> = (0..8).map(|row| features.map(|feature| feature[row])).collect();
        let labelled: Vec<_> = rows.iter().enumerate().map(|(place, row)| (&row[..], place / 4)).collect();
        let ranked = rank(&labelled);
        assert_eq!(Vec::from_iter(ranked.iter().map(|column| column.place)), [1, 2, 0, 3]);
        let relevances = ranked.iter().map(|&column| Candidate::new(column, &labelled).relevance);
        assert!(
            relevances
                .zip([0.89803, 0.62994, 0.89443, 0.0])
                .all(|(ours, theirs)| (ours - theirs).abs() < 1e-4)
        );
    }
}
