//! One user's models of the pick-up, of the face and of both, and the search for their parameters.

use anyhow::{Context, Result};
use stillyou_engine::{
    modality::statistics::quantile,
    scoring::{Metric, OutlierFactor, Range},
};

use super::{Chimera, Probe};

const NEIGHBOURS: [usize; 3] = [10, 20, 25];
const METRICS: [Metric; 3] = [Metric::Cosine, Metric::Euclidean, Metric::Manhattan];
const CONTAMINATIONS: [Option<f64>; 4] = [None, Some(0.01), Some(0.1), Some(0.2)];
/// The threshold when no contamination is given, as in scikit-learn.
const USUAL_THRESHOLD: f32 = 1.5;

/// What a model looks at.
#[derive(Clone, Copy)]
pub enum View {
    Pickup,
    Face,
    /// Feature-level fusion.
    Both,
}

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub neighbours: usize,
    pub metric: Metric,
    /// The share of the user's own rows that the threshold leaves out.
    contamination: Option<f64>,
}

/// A one-class model of one user.
pub struct Verifier {
    view: View,
    range: Range,
    model: OutlierFactor,
    /// The factors of the user's own rows, in order.
    own: Vec<f64>,
}

impl View {
    pub const ALL: [Self; 3] = [Self::Pickup, Self::Face, Self::Both];

    /// Only the pick-up is scaled to the user's range.
    fn row(self, range: &Range, (pickup, face): Probe) -> Vec<f32> {
        match self {
            Self::Pickup => range.scale(pickup),
            Self::Face => face.to_vec(),
            Self::Both => [&range.scale(pickup), face].concat(),
        }
    }

    /// The settings with the least sum of false rejects and false accepts among these people. The grid is
    /// small enough to try whole.
    pub fn search(self, people: &[Chimera]) -> Result<Settings> {
        let mut tried = Vec::new();
        for (neighbours, metric) in
            NEIGHBOURS.into_iter().flat_map(|count| METRICS.map(|metric| (count, metric)))
        {
            let mut errors =
                CONTAMINATIONS.map(|contamination| (0.0, Settings { neighbours, metric, contamination }));
            for (owner, person) in people.iter().enumerate() {
                let verifier = Verifier::new(self, person, errors[0].1)?;
                let own: Vec<_> = person.probes().map(|probe| verifier.factor(probe)).collect();
                let others: Vec<_> =
                    super::strangers(people, owner).map(|(_, probe)| verifier.factor(probe)).collect();
                for (error, settings) in &mut errors {
                    let threshold = verifier.threshold(*settings);
                    let accepted = |factors: &[f32]| {
                        factors.iter().filter(|factor| **factor < threshold).count() as f64
                            / factors.len() as f64
                    };
                    *error += 1.0 - accepted(&own) + accepted(&others);
                }
            }
            tried.extend(errors);
        }
        tried
            .into_iter()
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, best)| best)
            .context("the grid is empty")
    }
}

impl Verifier {
    pub fn new(view: View, person: &Chimera, Settings { neighbours, metric, .. }: Settings) -> Result<Self> {
        let range = Range::of(&person.pickups.enrolment);
        let count = if let View::Face = view { person.faces.enrolment.len() } else { usize::MAX };
        let rows = person.enrolment().take(count).map(|probe| view.row(&range, probe)).collect();
        let model = OutlierFactor::fit(rows, neighbours, metric)
            .context("each person needs more rows to enrol on")?;
        let mut own: Vec<_> = model.own_factors().into_iter().map(f64::from).collect();
        own.sort_by(f64::total_cmp);
        Ok(Self { view, range, model, own })
    }

    pub fn factor(&self, probe: Probe) -> f32 {
        self.model.factor(&self.view.row(&self.range, probe))
    }

    fn threshold(&self, settings: Settings) -> f32 {
        settings.contamination.map_or(USUAL_THRESHOLD, |share| quantile(&self.own, 1.0 - share) as f32)
    }

    /// The score after logistic normalisation, which is above a half for a probe that is accepted. Its
    /// slope comes from the user's own rows alone: it takes their median to 0.9.
    pub fn chance(&self, probe: Probe, settings: Settings) -> f32 {
        let threshold = self.threshold(settings);
        let slope = 9.0_f32.ln() / (threshold - quantile(&self.own, 0.5) as f32).max(0.01);
        (1.0 + (slope * (self.factor(probe) - threshold)).exp()).recip()
    }
}
