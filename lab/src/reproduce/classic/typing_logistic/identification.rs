//! The paper's experiment: which of all the people typed a window, by three classifiers on the best N features.

use std::fs;

use anyhow::Result;
use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde::Serialize;
use stillyou_engine::scoring::{Labelled, SimpleLogistic};

use super::ranking;
use crate::reproduce::{
    Job,
    classic::{hold_and_tap::Halves, projection::Column},
};

/// The size of the paper's data: its people, and their mean number of windows.
const PEOPLE: usize = 59;
const WINDOWS: usize = 45;
const FOLDS: usize = 10;

/// The subsets that are tried: the sizes that the paper singles out, and its whole set.
pub const SIZES: [usize; 6] = [5, 35, 73, 92, 105, 125];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Classifier {
    SimpleLogistic,
    NearestNeighbour,
    RandomForest,
}

impl Classifier {
    pub const ALL: [Self; 3] = [Self::SimpleLogistic, Self::NearestNeighbour, Self::RandomForest];
}

/// What one classifier came to.
pub struct Finding {
    /// The accuracy with each of the [`SIZES`], on the fold that chooses among them.
    pub sweep: Vec<f64>,
    pub size: usize,
    pub accuracy: f64,
}

/// Rows with their people, and ways to divide them. The first fold chooses the size of the subset.
#[derive(Default, Serialize)]
pub struct Experiment {
    rows: Vec<Vec<f32>>,
    people: Vec<usize>,
    folds: Vec<Fold>,
}

/// Places among the rows.
#[derive(Clone, Default, Serialize)]
struct Fold {
    train: Vec<usize>,
    test: Vec<usize>,
}

/// A classifier, a fold, and how many of the best features it may use.
type Trial = (Classifier, usize, usize);

impl Experiment {
    /// Ten folds of everybody's shuffled windows. As in the paper, features are ranked on all of them.
    pub fn as_published(people: &[&Halves], job: &Job) -> Self {
        let (mut experiment, mut places) = (Self::default(), Vec::new());
        let random = &mut StdRng::seed_from_u64(job.seed);
        for (person, halves) in people.iter().take(PEOPLE).enumerate() {
            places.extend(experiment.add(person, halves.enrolment.iter().chain(&halves.later), random));
        }
        let fold = |number| {
            let (test, train) = places.iter().partition(|place| **place % FOLDS == number);
            Fold { train, test }
        };
        experiment.folds = [0].into_iter().chain(0..if job.quick { 1 } else { FOLDS }).map(fold).collect();
        experiment.project(&places);
        experiment
    }

    /// Enrolments train and later sessions test. Train people rank the features and choose how many.
    pub fn our_protocol(train: &[Halves], dev: &[Halves], job: &Job) -> Self {
        let (mut experiment, random) = (Self::default(), &mut StdRng::seed_from_u64(job.seed));
        for people in [train, dev] {
            let mut fold = Fold::default();
            let whole = people.iter().filter(|halves| !halves.enrolment.is_empty());
            for (person, Halves { enrolment, later }) in whole.take(PEOPLE).enumerate() {
                fold.train.extend(experiment.add(person, enrolment.iter(), random));
                fold.test.extend(experiment.add(person, later.iter(), random));
            }
            experiment.folds.push(fold);
        }
        let Fold { train, test } = experiment.folds[0].clone();
        experiment.project(&[train, test].concat());
        experiment
    }

    /// Adds some of a person's rows in random order, and returns their places.
    fn add<'a>(
        &mut self,
        person: usize,
        rows: impl Iterator<Item = &'a Vec<f32>>,
        random: &mut StdRng,
    ) -> Vec<usize> {
        let (mut rows, first) = (Vec::from_iter(rows), self.rows.len());
        rows.shuffle(random);
        self.rows.extend(rows.into_iter().take(WINDOWS).cloned());
        self.people.resize(self.rows.len(), person);
        (first..self.rows.len()).collect()
    }

    /// Puts every row's features in the order of their rank among the rows at `places`.
    fn project(&mut self, places: &[usize]) {
        let columns: Vec<Column> = ranking::rank(&self.labelled(places, usize::MAX));
        self.rows.iter_mut().for_each(|row| *row = columns.iter().map(|column| column.of(row)).collect());
    }

    fn labelled(&self, places: &[usize], size: usize) -> Vec<Labelled<'_>> {
        let best =
            |&place: &usize| (&self.rows[place][..size.min(self.rows[place].len())], self.people[place]);
        places.iter().map(best).collect()
    }

    /// A finding for each of [`Classifier::ALL`].
    pub fn run(&self, job: &Job) -> Result<Vec<Finding>> {
        let width = self.rows.first().map_or(0, Vec::len);
        let mut sizes = Vec::from(SIZES.map(|size| size.min(width)));
        sizes.dedup();
        sizes.truncate(if job.quick { 2 } else { SIZES.len() });
        let trials = Classifier::ALL
            .iter()
            .flat_map(|&classifier| sizes.iter().map(move |&size| (classifier, 0, size)));
        let finding = |sweep: &[f64]| {
            // The smallest of the best.
            let best = sweep.iter().zip(&sizes).rev().max_by(|a, b| a.0.total_cmp(b.0));
            Finding { sweep: sweep.into(), size: best.map_or(width, |(_, size)| *size), accuracy: 0.0 }
        };
        let mut findings: Vec<_> =
            self.accuracies(trials.collect(), job)?.chunks(sizes.len()).map(finding).collect();

        let folds = 1..self.folds.len();
        let chosen = Classifier::ALL.into_iter().zip(&findings);
        let trials =
            chosen.flat_map(|(classifier, it)| folds.clone().map(move |fold| (classifier, fold, it.size)));
        let accuracies = self.accuracies(trials.collect(), job)?;
        for (finding, accuracies) in findings.iter_mut().zip(accuracies.chunks(folds.len())) {
            finding.accuracy = accuracies.iter().sum::<f64>() / accuracies.len() as f64;
        }
        Ok(findings)
    }

    /// Simple logistic is the engine's, and its trials come first. The others are scikit-learn's.
    fn accuracies(&self, trials: Vec<Trial>, job: &Job) -> Result<Vec<f64>> {
        let (ours, rivals): (Vec<_>, Vec<_>) =
            trials.into_iter().partition(|it| it.0 == Classifier::SimpleLogistic);
        let file = job.scratch.join("experiment.json");
        fs::write(&file, serde_json::to_vec(&(self, rivals))?)?;
        let rivals: Vec<f64> = job.python.run("rivals", &[&file])?;
        let accuracy = |(_, fold, size): Trial| {
            let Fold { train, test } = &self.folds[fold];
            let model = SimpleLogistic::fit(&self.labelled(train, size));
            let is_right = |(row, person): &Labelled| {
                let best = model.scores(row).into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1));
                best.is_some_and(|(best, _)| best == *person)
            };
            self.labelled(test, size).into_iter().filter(is_right).count() as f64 / test.len() as f64
        };
        Ok(ours.into_iter().map(accuracy).chain(rivals).collect())
    }
}
