//! The paper's experiment: how often each model accepts its user, and each of the four attacks.

use anyhow::Result;
use rand::{SeedableRng, rngs::StdRng};

use super::{
    Chimera, Probe, strangers,
    verifier::{Settings, Verifier, View},
};
use crate::{
    attack::forgery::{self, Rows},
    evaluate::scores::{Score, Scores},
};

/// The two unimodal models, and the two fusions.
pub const MODELS: [&str; 4] = ["pick-up", "face", "feature-level fusion", "score-level fusion"];
/// The three attacks that forge.
pub const FORGERIES: [&str; 3] = ["random in the user's range", "the average", "GAN"];
/// What is forged. The rest is another person's.
pub const COMPROMISED: [&str; 3] = ["both", "pick-up", "face"];

/// A share for each of the [`MODELS`].
pub type Shares = [f64; 4];

/// What was accepted, averaged over users.
#[derive(Default)]
pub struct Accepted {
    pub owner: Shares,
    pub others: Shares,
    /// By the [`FORGERIES`], and by what is [`COMPROMISED`].
    pub forged: [[Shares; 3]; 3],
    /// The pooled equal error rates against other people.
    pub equal_errors: [Option<f64>; 4],
}

/// Tries everyone under the settings of each view. `generated` holds each user's GAN pick-ups, then faces.
pub fn measure(
    people: &[Chimera],
    settings: &[Settings],
    generated: &[Vec<Rows>],
    seed: u64,
) -> Result<Accepted> {
    let (mut accepted, random) = (Accepted::default(), &mut StdRng::seed_from_u64(seed));
    let mut scores: [Vec<Score>; 4] = Default::default();
    let average =
        |rows: fn(&Chimera) -> Rows| vec![forgery::average(&Vec::from_iter(people.iter().flat_map(rows)))];
    let average = [average(|it| it.pickups.enrolment.clone()), average(|it| it.faces.enrolment.clone())];
    for (owner, person) in people.iter().enumerate() {
        let verifiers =
            View::ALL.iter().zip(settings).map(|(view, settings)| Verifier::new(*view, person, *settings));
        let verifiers = verifiers.collect::<Result<Vec<_>>>()?;
        let chances = |probe: Probe| {
            let [pickup, face, both] = [0, 1, 2].map(|view| verifiers[view].chance(probe, settings[view]));
            [pickup, face, both, pickup.midpoint(face)]
        };
        let count = |shares: &mut Shares, tried: &[[f32; 4]]| {
            for (model, share) in shares.iter_mut().enumerate() {
                let passed = tried.iter().filter(|chances| chances[model] > 0.5).count();
                *share += passed as f64 / (tried.len() * people.len()) as f64;
            }
        };

        let others: Vec<_> = strangers(people, owner).collect();
        let own: Vec<_> = person.probes().map(|probe| (owner, probe)).collect();
        for (shares, probes) in [(&mut accepted.owner, &own), (&mut accepted.others, &others)] {
            let tried: Vec<_> = probes.iter().map(|(_, probe)| chances(*probe)).collect();
            count(shares, &tried);
            for (&(holder, _), chances) in probes.iter().zip(tried) {
                let score = |chance| Score { owner, holder, value: Some(chance) };
                scores.iter_mut().zip(chances).for_each(|(scores, chance)| scores.push(score(chance)));
            }
        }

        let in_range = [&person.pickups, &person.faces].map(|own| forgery::random(&own.enrolment, random));
        let forgeries = [in_range.each_ref(), average.each_ref(), [0, 1].map(|part| &generated[part][owner])];
        for (shares, [pickups, faces]) in accepted.forged.iter_mut().zip(forgeries) {
            let pairs = others.iter().zip(pickups.iter().cycle().zip(faces.iter().cycle()));
            for (compromised, shares) in shares.iter_mut().enumerate() {
                let probes = pairs.clone().map(|(&(_, real), (pickup, face))| {
                    [(&pickup[..], &face[..]), (&pickup[..], real.1), (real.0, &face[..])][compromised]
                });
                count(shares, &Vec::from_iter(probes.map(chances)));
            }
        }
    }
    accepted.equal_errors = scores.map(|scores| Some(Scores::new(scores)?.equal_error().0));
    Ok(accepted)
}
