//! Error rates of pooled scores: one threshold for everyone.

use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::trials::interval;

const RESAMPLES: usize = 500;

/// One trial's log-likelihood ratio, if the product could score it.
#[derive(Clone, Copy, Debug)]
pub struct Score {
    pub owner: usize,
    pub holder: usize,
    pub value: Option<f32>,
}

impl Score {
    fn is_genuine(&self) -> bool {
        self.owner == self.holder
    }
}

/// The errors when scores above `threshold` are accepted.
#[derive(Clone, Copy, Debug)]
pub struct Errors {
    pub threshold: f32,
    pub false_accepts: f64,
    pub false_rejects: f64,
}

impl Errors {
    fn worse(&self) -> f64 {
        self.false_accepts.max(self.false_rejects)
    }
}

/// Scores of owners and of impostors, lowest first. An unscored trial is an error at any threshold.
pub struct Scores(Vec<Score>);

impl Scores {
    /// Nothing, unless both owners and impostors were tried.
    pub fn new(mut scores: Vec<Score>) -> Option<Self> {
        let value = |score: &Score| score.value.unwrap_or(f32::NEG_INFINITY);
        scores.sort_by(|a, b| value(a).total_cmp(&value(b)));
        (scores.iter().any(Score::is_genuine) && !scores.iter().all(Score::is_genuine))
            .then_some(Self(scores))
    }

    fn iter(&self) -> impl Iterator<Item = &Score> {
        self.0.iter()
    }

    /// The owners' trials, or else the impostors'.
    pub fn of(&self, genuine: bool) -> impl Iterator<Item = &Score> {
        self.iter().filter(move |score| score.is_genuine() == genuine)
    }

    fn mean(&self, genuine: bool, value: impl Fn(&Score) -> f64) -> f64 {
        self.of(genuine).map(value).sum::<f64>() / self.of(genuine).count() as f64
    }

    /// The error that unscored trials alone cause.
    pub fn unscored(&self) -> f64 {
        let share = |genuine| self.mean(genuine, |score| score.value.is_none().into());
        share(true).max(share(false))
    }

    /// Only the trials that the product could score.
    pub fn scored(&self) -> Option<Self> {
        Self::new(self.iter().filter(|score| score.value.is_some()).copied().collect())
    }

    /// The errors at every threshold, from accepting all to rejecting all.
    pub fn curve(&self) -> impl Iterator<Item = Errors> {
        self.weighted_curve(|_| 1.0)
    }

    fn weighted_curve(&self, weight: impl Fn(&Score) -> f64) -> impl Iterator<Item = Errors> {
        let (mut genuine, mut impostor, mut rejected) = (0.0, 0.0, 0.0);
        for score in &self.0 {
            *(if score.is_genuine() { &mut genuine } else { &mut impostor }) += weight(score);
        }
        let (unscored, scored) = self.0.split_at(self.0.partition_point(|score| score.value.is_none()));
        let mut accepted = impostor;
        std::iter::once(unscored).chain(scored.chunk_by(|a, b| a.value == b.value)).map(move |tied| {
            for score in tied {
                match (score.is_genuine(), score.value) {
                    (true, _) => rejected += weight(score),
                    (false, Some(_)) => accepted -= weight(score),
                    (false, None) => {}
                }
            }
            let threshold = tied.first().and_then(|score| score.value).unwrap_or(f32::NEG_INFINITY);
            Errors { threshold, false_accepts: accepted / impostor, false_rejects: rejected / genuine }
        })
    }

    /// The equal error rate, and the threshold at which neither error exceeds it.
    pub fn equal_error(&self) -> (f64, f32) {
        let best = self.curve().min_by(|a, b| a.worse().total_cmp(&b.worse()));
        best.map_or((1.0, 0.0), |errors| (errors.worse(), errors.threshold))
    }

    /// The 95% interval of the equal error rate. People are resampled, as owners and impostors alike.
    pub fn interval(&self, seed: u64) -> Option<[f64; 2]> {
        let people = 1 + self.iter().map(|score| score.owner.max(score.holder)).max()?;
        let mut random = StdRng::seed_from_u64(seed);
        interval((0..RESAMPLES).filter_map(|_| {
            let mut drawn = vec![0.0; people];
            (0..people).for_each(|_| drawn[random.random_range(0..people)] += 1.0);
            let weight = |s: &Score| drawn[s.owner] * if s.is_genuine() { 1.0 } else { drawn[s.holder] };
            // A resample with no owner's trial, or no impostor's, has no rate.
            let defined =
                self.weighted_curve(weight).filter(|e| (e.false_accepts + e.false_rejects).is_finite());
            defined.map(|errors| errors.worse()).min_by(f64::total_cmp)
        }))
    }

    /// The fewest false rejects with at most this share of false accepts.
    pub fn false_rejects_at(&self, false_accepts: f64) -> f64 {
        self.curve().find(|errors| errors.false_accepts <= false_accepts).map_or(1.0, |e| e.false_rejects)
    }

    /// The cost of believing the scores as log-likelihood ratios, in bits. Saying nothing costs 1, and
    /// so does an unscored trial.
    pub fn cllr(&self) -> f64 {
        let cost = |genuine: bool| {
            self.mean(genuine, |score| {
                let wrong = f64::from(score.value.unwrap_or(0.0)) * if genuine { -1.0 } else { 1.0 };
                (wrong.max(0.0) + (-wrong.abs()).exp().ln_1p()) / std::f64::consts::LN_2
            })
        };
        f64::midpoint(cost(true), cost(false))
    }

    /// The share of an owner's own trials that `threshold` rejects, if they had any.
    pub fn false_rejects_of(&self, owner: usize, threshold: f32) -> Option<f64> {
        let own: Vec<_> = self.of(true).filter(|score| score.owner == owner).collect();
        let rejected = own.iter().filter(|score| score.value.is_none_or(|value| value <= threshold));
        (!own.is_empty()).then(|| rejected.count() as f64 / own.len() as f64)
    }
}
