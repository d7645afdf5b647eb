//! Simple logistic regression: a linear model that LogitBoost (Friedman, Hastie and Tibshirani, 2000)
//! grows one feature at a time, so that stopping early selects features.

use serde::{Deserialize, Serialize};

use super::embedding::dot;

const MOST_ROUNDS: usize = 500;
/// The search for the best number of rounds ends when this many have brought no gain.
const PATIENCE: usize = 50;
/// One row in this many is held out for that search.
const HOLD_OUT_EVERY: usize = 5;
/// The bound on a working response, which would be infinite for a confident mistake.
const MOST_RESPONSE: f32 = 3.0;
/// A row that the model is surer of than this is left out of a round. With many classes, most are.
const LEAST_ERROR: f32 = 1e-4;

/// A row of features that are roughly centred, and its class, counted from zero.
pub type Labelled<'a> = (&'a [f32], usize);

/// A linear score for each class. Every class counted equally in training, however many rows it had.
#[derive(Clone, Serialize, Deserialize)]
pub struct SimpleLogistic {
    intercepts: Vec<f32>,
    weights: Vec<Vec<f32>>,
}

impl SimpleLogistic {
    /// Boosts for as many rounds as serve held-out rows best.
    pub fn fit(rows: &[Labelled]) -> Self {
        let mut seen = vec![0_usize; classes(rows)];
        let (held, kept): (Vec<Labelled>, Vec<Labelled>) = rows.iter().partition(|(_, class)| {
            seen[*class] += 1;
            seen[*class].is_multiple_of(HOLD_OUT_EVERY)
        });
        let (mut search, shares) = (Boosting::new(&kept), shares(&held));
        let (mut least, mut best) = (f32::INFINITY, 0);
        for round in 1..=MOST_ROUNDS {
            search.round();
            let errors =
                held.iter().map(|&(row, class)| shares[class] * search.model.squared_error(row, class));
            match errors.sum() {
                error if error < least => (least, best) = (error, round),
                _ if round >= best + PATIENCE => break,
                _ => {}
            }
        }
        Self::boosted(rows, best)
    }

    fn boosted(rows: &[Labelled], rounds: usize) -> Self {
        let mut boosting = Boosting::new(rows);
        (0..rounds).for_each(|_| boosting.round());
        boosting.model
    }

    /// The difference between two classes' scores is their log-likelihood ratio.
    pub fn scores(&self, row: &[f32]) -> Vec<f32> {
        self.weights.iter().zip(&self.intercepts).map(|(weights, base)| base + dot(weights, row)).collect()
    }

    fn squared_error(&self, row: &[f32], class: usize) -> f32 {
        let chances = softmax(&self.scores(row));
        dot(&chances, &chances) - 2.0 * chances[class] + 1.0
    }
}

struct Boosting<'a> {
    rows: &'a [Labelled<'a>],
    shares: Vec<f32>,
    /// The model's scores of each row.
    scores: Vec<Vec<f32>>,
    model: SimpleLogistic,
}

impl<'a> Boosting<'a> {
    fn new(rows: &'a [Labelled<'a>]) -> Self {
        let (zeros, width) = (vec![0.0; classes(rows)], rows.first().map_or(0, |(row, _)| row.len()));
        let model =
            SimpleLogistic { weights: vec![vec![0.0; width]; zeros.len()], intercepts: zeros.clone() };
        Self { rows, shares: shares(rows), scores: vec![zeros; rows.len()], model }
    }

    /// Adds one line to each class's score. The published step also takes off the lines' mean, which
    /// changes no probability.
    fn round(&mut self) {
        let chances: Vec<_> = self.scores.iter().map(|scores| softmax(scores)).collect();
        let step = 1.0 - (self.shares.len() as f32).recip();
        for class in 0..self.shares.len() {
            let Some((feature, slope, intercept)) = self.best_line(class, &chances) else { continue };
            self.model.intercepts[class] += step * intercept;
            self.model.weights[class][feature] += step * slope;
            for (scores, (row, _)) in self.scores.iter_mut().zip(self.rows) {
                scores[class] += step * (intercept + slope * row[feature]);
            }
        }
    }

    /// The feature, slope and intercept that fit the class's working responses with the least weighted
    /// squared error.
    fn best_line(&self, class: usize, chances: &[Vec<f32>]) -> Option<(usize, f32, f32)> {
        let [mut values, mut squares, mut products] =
            [(); 3].map(|()| vec![0.0; self.model.weights[class].len()]);
        let (mut total, mut pulls) = (0.0, 0.0);
        for (&(row, own), chances) in self.rows.iter().zip(chances) {
            let error = f32::from(own == class) - chances[class];
            if error.abs() < LEAST_ERROR {
                continue;
            }
            // The response is the pull divided by the weight.
            let pull = self.shares[own] * error;
            let weight = pull.abs() * (1.0 - error.abs()).max(MOST_RESPONSE.recip());
            (total, pulls) = (total + weight, pulls + pull);
            let sums = values.iter_mut().zip(&mut squares).zip(&mut products);
            for (((values, squares), products), value) in sums.zip(row) {
                *values += weight * value;
                *squares += weight * value * value;
                *products += pull * value;
            }
        }
        let lines = (0..values.len()).filter_map(|feature| {
            let mean = values[feature] / total;
            let (spread, along) =
                (squares[feature] - mean * values[feature], products[feature] - mean * pulls);
            let slope = along / spread;
            // Less spread than this is the rounding of a constant.
            (spread > 1e-4 * squares[feature])
                .then(|| (slope * along, (feature, slope, pulls / total - slope * mean)))
        });
        lines.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, line)| line)
    }
}

fn classes(rows: &[Labelled]) -> usize {
    rows.iter().map(|(_, class)| class + 1).max().unwrap_or(0)
}

/// What one row of each class counts for.
fn shares(rows: &[Labelled]) -> Vec<f32> {
    let count = |class| rows.iter().filter(|(_, own)| *own == class).count();
    (0..classes(rows)).map(|class| (count(class).max(1) as f32).recip()).collect()
}

fn softmax(scores: &[f32]) -> Vec<f32> {
    let highest = scores.iter().copied().fold(f32::MIN, f32::max);
    let odds: Vec<_> = scores.iter().map(|score| (score - highest).max(-30.0).exp()).collect();
    let total: f32 = odds.iter().sum();
    odds.into_iter().map(|odds| odds / total).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are `LogisticRegression(C=1e9).fit(rows, classes).predict_proba(...)`.
    #[test]
    fn many_rounds_reach_the_logistic_regression_of_scikit_learn() {
        let row = |i: i16| [i * 7 % 11 + i % 3, i * 5 % 13 - 2 * i16::from(i % 3 == 1)].map(f32::from);
        let rows: Vec<_> = (0..60).map(row).collect();
        let labelled: Vec<_> = rows.iter().enumerate().map(|(i, row)| (&row[..], i % 3)).collect();
        let model = SimpleLogistic::boosted(&labelled, 100);
        for (row, expected) in
            [([2.0, 3.0], [0.38261, 0.45101, 0.16638]), ([10.0, 8.0], [0.26425, 0.1925, 0.54325])]
        {
            let chances = softmax(&model.scores(&row));
            assert!(
                chances.iter().zip(expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-3),
                "{chances:?}"
            );
        }
    }

    #[test]
    fn a_rare_class_counts_as_much_as_a_common_one_and_a_constant_gets_no_weight() {
        let (low, high) = ([0.0, 3.0], [1.0, 3.0]);
        let groups = [(&low, 0, 80), (&high, 0, 20), (&low, 1, 2), (&high, 1, 8)];
        let rows: Vec<_> =
            groups.iter().flat_map(|&(row, class, count)| vec![(&row[..], class); count]).collect();
        let model = SimpleLogistic::boosted(&rows, 50);
        let scores = model.scores(&high);
        assert!((scores[1] - scores[0] - 4.0_f32.ln()).abs() < 1e-3, "{scores:?}");
        assert_eq!([model.weights[0][1], model.weights[1][1]], [0.0; 2]);
    }
}
