//! The local outlier factor (Breunig et al., 2000): a one-class model of the owner's rows alone.

use serde::{Deserialize, Serialize};

use super::embedding::dot;

/// How the distance between two rows is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Metric {
    /// In a straight line.
    Euclidean,
    /// Along the axes.
    Manhattan,
    /// One less the cosine of their angle.
    Cosine,
}

impl Metric {
    fn distance(self, left: &[f32], right: &[f32]) -> f32 {
        let steps = left.iter().zip(right).map(|(left, right)| left - right);
        match self {
            Self::Euclidean => steps.map(|step| step * step).sum::<f32>().sqrt(),
            Self::Manhattan => steps.map(f32::abs).sum(),
            Self::Cosine => {
                let lengths = (dot(left, left) * dot(right, right)).sqrt().max(f32::MIN_POSITIVE);
                (1.0 - dot(left, right) / lengths).max(0.0)
            }
        }
    }
}

/// The owner's rows, and how densely they lie around each.
#[derive(Clone, Serialize, Deserialize)]
pub struct OutlierFactor {
    metric: Metric,
    neighbours: usize,
    rows: Vec<Vec<f32>>,
    /// Each row's distance to its furthest neighbour.
    radii: Vec<f32>,
    densities: Vec<f32>,
}

/// The distance and the place of each of a row's neighbours, nearest first.
type Neighbours = Vec<(f32, usize)>;

impl OutlierFactor {
    /// Uses fewer neighbours if there are too few rows. Nothing without two rows and one neighbour.
    pub fn fit(rows: Vec<Vec<f32>>, neighbours: usize, metric: Metric) -> Option<Self> {
        let neighbours = neighbours.min(rows.len().checked_sub(1)?);
        let mut model = Self { metric, neighbours, rows, radii: Vec::new(), densities: Vec::new() };
        let near: Vec<_> = model.own_neighbours().collect();
        model.radii = near.iter().map(|near| Some(near.last()?.0)).collect::<Option<_>>()?;
        model.densities = near.iter().map(|near| model.density(near)).collect();
        Some(model)
    }

    /// About one for a row that lies among the owner's, and more the further out it lies.
    pub fn factor(&self, row: &[f32]) -> f32 {
        self.factor_among(&self.nearest(row, None))
    }

    /// The factor of each of the owner's rows, among the others.
    pub fn own_factors(&self) -> Vec<f32> {
        self.own_neighbours().map(|near| self.factor_among(&near)).collect()
    }

    fn own_neighbours(&self) -> impl Iterator<Item = Neighbours> {
        self.rows.iter().enumerate().map(|(place, row)| self.nearest(row, Some(place)))
    }

    fn nearest(&self, row: &[f32], except: Option<usize>) -> Neighbours {
        let others = self.rows.iter().enumerate().filter(|(place, _)| Some(*place) != except);
        let mut near: Vec<_> =
            others.map(|(place, other)| (self.metric.distance(row, other), place)).collect();
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        near.truncate(self.neighbours);
        near
    }

    /// The small term keeps it finite among identical rows.
    fn density(&self, near: &Neighbours) -> f32 {
        let reach: f32 = near.iter().map(|&(distance, place)| distance.max(self.radii[place])).sum();
        (reach / self.neighbours as f32 + 1e-10).recip()
    }

    fn factor_among(&self, near: &Neighbours) -> f32 {
        let theirs: f32 = near.iter().map(|&(_, place)| self.densities[place]).sum();
        theirs / self.neighbours as f32 / self.density(near)
    }
}

#[cfg(test)]
mod tests {
    use super::{Metric::*, *};

    /// The figures are `-LocalOutlierFactor(3, metric=..., novelty=True).fit(rows).score_samples(...)`.
    #[test]
    fn factors_agree_with_scikit_learn() {
        let rows = [[1.0, 0.1], [1.3, 0.9], [0.2, 1.1], [2.1, 1.7], [0.75, 0.55], [4.0, 0.3], [1.55, 2.6]];
        for (metric, inside, outside) in
            [(Euclidean, 0.938216, 4.098683), (Manhattan, 0.91692, 4.29546), (Cosine, 0.976418, 4.496398)]
        {
            let model = OutlierFactor::fit(rows.map(Vec::from).into(), 3, metric).unwrap();
            assert!((model.factor(&[1.1, 0.8]) - inside).abs() < 1e-4, "{metric:?}");
            assert!((model.factor(&[-3.0, 5.0]) - outside).abs() < 1e-4, "{metric:?}");
        }
    }

    #[test]
    fn one_row_makes_no_model_and_identical_rows_give_finite_factors() {
        assert!(OutlierFactor::fit(vec![vec![1.0]], 20, Euclidean).is_none());
        let model = OutlierFactor::fit(vec![vec![1.0]; 3], 20, Euclidean).unwrap();
        assert_eq!(model.own_factors(), [1.0; 3]);
        assert!((100.0..f32::INFINITY).contains(&model.factor(&[2.0])));
    }
}
