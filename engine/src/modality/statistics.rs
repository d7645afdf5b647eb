//! Fifteen statistics of a signal, and of each channel of a motion sensor.

use stillyou_proto::v1::Motion;

const STATISTICS: usize = 15;

/// How many values describe one sensor.
pub(super) const PER_SENSOR: usize = 4 * STATISTICS;

/// The statistics of x, y, z and their magnitude. All are zero for a sensor that is missing.
pub(super) fn of_sensor(motion: Option<&Motion>) -> Vec<f32> {
    let Some(Motion { x, y, z, .. }) = motion else { return vec![0.0; PER_SENSOR] };
    let [x, y, z] = [x, y, z].map(|axis| axis.iter().copied().map(f64::from).collect::<Vec<_>>());
    let magnitude = x.iter().zip(&y).zip(&z).map(|((x, y), z)| (x * x + y * y + z * z).sqrt()).collect();
    [x, y, z, magnitude].iter().flat_map(|signal| describe(signal)).map(|value| value as f32).collect()
}

/// Minimum, maximum, mean, variance, deviation, skewness, excess kurtosis, zero crossings, mean energy,
/// mean Teager energy, mean curve length, median, first and third quartile, and sum.
fn describe(signal: &[f64]) -> [f64; STATISTICS] {
    let mut sorted = signal.to_vec();
    sorted.sort_by(f64::total_cmp);
    let [least, q1, median, q3, most] = [0.0, 0.25, 0.5, 0.75, 1.0].map(|share| quantile(&sorted, share));
    let (centre, variance) = (mean(signal.iter().copied()), variance(signal));
    let shape = |power| mean(signal.iter().map(|value| ((value - centre) / variance.sqrt()).powi(power)));
    let (skewness, kurtosis) = if least < most { (shape(3), shape(4) - 3.0) } else { (0.0, 0.0) };
    [
        least,
        most,
        centre,
        variance,
        variance.sqrt(),
        skewness,
        kurtosis,
        signal.array_windows().filter(|[before, after]| (*before < 0.0) != (*after < 0.0)).count() as f64,
        mean(signal.iter().map(|value| value * value)),
        mean(signal.array_windows().map(|[before, this, after]| this * this - before * after)),
        mean(signal.array_windows().map(|[before, after]| (after - before).abs())),
        median,
        q1,
        q3,
        signal.iter().sum(),
    ]
}

/// Of the values themselves, not of a population that they sample. Zero if there are none.
pub(super) fn variance(values: &[f64]) -> f64 {
    let centre = mean(values.iter().copied());
    mean(values.iter().map(|value| (value - centre).powi(2)))
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0_f64), |(sum, count), value| (sum + value, count + 1.0));
    sum / count.max(1.0)
}

/// The value at `share` of the way through sorted values, between neighbouring ranks. Zero if there are none.
pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let rank = sorted.len().saturating_sub(1) as f64 * share;
    let [below, above] = [rank.floor(), rank.ceil()].map(|rank| *sorted.get(rank as usize).unwrap_or(&0.0));
    below + (above - below) * rank.fract()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_statistics_agree_with_numpy_and_scipy() {
        let expected = [
            -2.0, 9.0, 1.40625, 10.9834, 3.314121, 1.293614, 0.6816405, 5.0, 12.96094, 18.44792, 4.5, 0.375,
            -0.875, 2.375, 11.25,
        ];
        let ours = describe(&[0.5, -1.25, 2.0, 3.5, -0.75, 0.25, 9.0, -2.0]);
        assert!(ours.iter().zip(expected).all(|(ours, theirs)| (ours - theirs).abs() < 1e-5), "{ours:?}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn short_constant_and_extreme_signals_give_finite_values(
            x in prop::collection::vec(prop_oneof![Just(0.1), Just(1e-44), -1e6..1e6_f32], 0..5),
        ) {
            let values = of_sensor(Some(&Motion { y: x.clone(), z: x.clone(), x, ..Motion::default() }));
            prop_assert!(values.len() == PER_SENSOR && values.iter().all(|value| value.is_finite()));
        }
    }
}
