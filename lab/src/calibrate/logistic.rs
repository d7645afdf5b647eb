//! Logistic regression with equal priors, so that its output is a log-likelihood ratio.

const NEWTON_STEPS: usize = 15;
/// The penalty on each weight, in units of its column's deviation.
const RIDGE: f64 = 1e-3;
/// Keeps the weights of columns that hardly vary from growing without bound.
const LEAST_VARIANCE: f64 = 2e-3;

/// Weights whose product with a row is its log-likelihood ratio of `owners` against `impostors`.
/// Rows are of one length, and there is no intercept.
pub fn fit(owners: &[Vec<f64>], impostors: &[Vec<f64>]) -> Vec<f64> {
    let width = owners.first().map_or(0, Vec::len);
    let classes = [(owners, 1.0), (impostors, 0.0)];
    let rows = || {
        classes
            .iter()
            .flat_map(|&(rows, label)| rows.iter().map(move |row| (row, label, 0.5 / rows.len() as f64)))
    };
    let moment =
        |column: usize, power| rows().map(|(row, _, share)| share * row[column].powi(power)).sum::<f64>();
    let penalties: Vec<_> = (0..width)
        .map(|column| RIDGE * (moment(column, 2) - moment(column, 1).powi(2) + LEAST_VARIANCE))
        .collect();

    let mut weights = vec![0.0; width];
    for _ in 0..NEWTON_STEPS {
        // Each equation holds one row of the Hessian, and then the gradient.
        let mut equations = vec![vec![0.0; width + 1]; width];
        for (index, equation) in equations.iter_mut().enumerate() {
            (equation[index], equation[width]) = (penalties[index], penalties[index] * weights[index]);
        }
        for (row, label, share) in rows() {
            let logit: f64 = row.iter().zip(&weights).map(|(value, weight)| value * weight).sum();
            let chance = 1.0 / (1.0 + (-logit).exp());
            for (equation, value) in equations.iter_mut().zip(row) {
                let curvature = share * chance * (1.0 - chance) * value;
                equation.iter_mut().zip(row).for_each(|(cell, other)| *cell += curvature * other);
                equation[width] += share * (chance - label) * value;
            }
        }
        weights.iter_mut().zip(solve(equations)).for_each(|(weight, step)| *weight -= step);
    }
    weights
}

/// Gauss-Jordan elimination. The matrix is positive definite, so it needs no pivoting.
fn solve(mut equations: Vec<Vec<f64>>) -> Vec<f64> {
    for index in 0..equations.len() {
        let pivot: Vec<_> = equations[index].iter().map(|cell| cell / equations[index][index]).collect();
        for equation in &mut equations {
            let factor = equation[index];
            equation.iter_mut().zip(&pivot).for_each(|(cell, pivot)| *cell -= factor * pivot);
        }
        equations[index] = pivot;
    }
    equations.iter().filter_map(|equation| equation.last().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::fit;

    fn rows(high: usize, low: usize) -> Vec<Vec<f64>> {
        [vec![vec![1.0, 1.0]; high], vec![vec![1.0, 0.0]; low]].concat()
    }

    #[test]
    fn the_output_is_the_likelihood_ratio_whatever_the_class_sizes() {
        let weights = fit(&rows(8, 2), &rows(100, 400));
        assert!((weights[0] + weights[1] - 4.0_f64.ln()).abs() < 0.02, "{weights:?}");
        assert!((weights[0] + 4.0_f64.ln()).abs() < 0.02, "{weights:?}");
    }

    #[test]
    fn classes_that_never_overlap_get_modest_weights() {
        let weights = fit(&rows(10, 0), &rows(0, 10));
        assert!((5.0..20.0).contains(&weights[1]), "{weights:?}");
    }
}
