//! Tries real impostors' trials against each victim, and then the same trials with forged windows.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::{SeedableRng, rngs::StdRng, seq::IndexedRandom};
use stillyou::progress;
use stillyou_engine::{bundle::Bundle, modality::Modality, scoring::Embedding};
use stillyou_proto::v1::Phone;

use super::{
    arsenal::{self, Attack, Dossier, Forgeries},
    report::{Count, Row},
};
use crate::{
    evaluate::{
        protocol::Subject,
        task::{Run, Task},
    },
    python::Python,
    recordings::Recording,
    rehearsal::Networks,
};

/// The most trials of one attack on one victim.
const TRIALS: usize = 60;

/// The sum of a trial's log-likelihood ratios, for each modality that could be scored.
type Sums = BTreeMap<Modality, f32>;

/// What one set is attacked with.
pub struct Siege<'a> {
    pub bundle: &'a Bundle,
    pub networks: Networks,
    /// Without it there is no GAN.
    pub python: Option<Python<'a>>,
    /// The share by which copies of the average differ.
    pub vary: f32,
    pub seed: u64,
}

struct Victim<'a> {
    subject: Subject<'a>,
    phone: &'a Phone,
    dossier: &'a Dossier,
}

impl Siege<'_> {
    /// The rows of every weighted modality that the set has trials of.
    pub fn measure(&mut self, set: &str, recordings: &[Recording]) -> Result<Vec<Row>> {
        let mut sessions = Vec::new();
        for recording in progress::through("sessions encoded", recordings) {
            sessions.push((recording, self.networks.encode(self.networks.cut(recording), &recording.phone)?));
        }
        let mut people: Vec<_> = sessions.chunk_by(|(one, _), (other, _)| one.user == other.user).collect();
        people.sort_by_key(|own| &own[0].0.phone.model);
        let dossiers =
            people.iter().enumerate().map(|(place, own)| Dossier::new(place % 2 == 1, &own[0], self.bundle));
        let mut dossiers: Vec<_> = dossiers.collect();
        if let Some(python) = &self.python {
            arsenal::generate(&mut dossiers, python)?;
        }

        let (mut rows, random) = (Vec::new(), &mut StdRng::seed_from_u64(self.seed));
        for task in Task::ALL {
            let mut camps = BTreeMap::<_, Vec<_>>::new();
            for (own, dossier) in people.iter().zip(&dossiers) {
                let phone = &own[0].0.phone;
                let victim =
                    Subject::new(task, own, self.bundle).map(|subject| Victim { subject, phone, dossier });
                camps.entry((&phone.model, dossier.camp)).or_default().extend(victim);
            }
            let mut tally = self.blank_rows(set, task);
            for (&(model, camp), victims) in &camps {
                let others = camps.get(&(model, !camp)).map_or(&[][..], Vec::as_slice);
                let known: Vec<_> = others.iter().map(|other| other.dossier).collect();
                let shared =
                    arsenal::of_population(&known, self.vary, self.bundle, &mut self.networks, random)?;
                let runs = others.iter().flat_map(|other| other.subject.sessions_on(model).flatten());
                let runs: Vec<_> = runs.collect();
                for victim in progress::through("victims", victims) {
                    let runs: Vec<_> = runs.choose_multiple(random, TRIALS).copied().collect();
                    self.try_victim(task, victim, &runs, &shared, &mut tally, random);
                }
            }
            rows.extend(tally.into_iter().filter(Row::is_complete));
        }
        Ok(rows)
    }

    /// Each weighted modality alone. Then, if there are two, both fused with either or both forged.
    fn blank_rows(&self, set: &str, task: Task) -> Vec<Row> {
        let weighted = |modality: &Modality| self.bundle.fit(*modality).is_some_and(|fit| fit.weight > 0.0);
        let all: Vec<_> = task.modalities().iter().copied().filter(weighted).collect();
        let mut cases: Vec<_> = all.iter().map(|&one| (vec![one], vec![one])).collect();
        if all.len() > 1 {
            cases.extend(
                all.iter().map(|&one| vec![one]).chain([all.clone()]).map(|forged| (all.clone(), forged)),
            );
        }
        let row = |protocol, (scored, forged): &(Vec<_>, Vec<_>)| {
            Row::new(set, protocol, scored.clone(), forged.clone())
        };
        task.protocols()
            .iter()
            .flat_map(|&protocol| cases.iter().map(move |case| row(protocol, case)))
            .collect()
    }

    fn try_victim(
        &self,
        task: Task,
        victim: &Victim,
        runs: &[&Run],
        shared: &Forgeries,
        rows: &mut [Row],
        random: &mut StdRng,
    ) {
        let (bundle, subject, personal) =
            (self.bundle, &victim.subject, victim.dossier.impersonations(random));
        let mut attacks = vec![(Attack::OtherPeople, runs.iter().copied().cloned().collect::<Vec<Run>>())];
        for (&attack, kinds) in shared.iter().chain(&personal) {
            // Where an attacker has nothing to forge from, they act themselves.
            let mut forge = |(modality, real): &(Modality, Embedding)| {
                let output = kinds.get(&(*modality, real.context())).and_then(|rows| rows.choose(random));
                match output {
                    Some(output) if output.is_empty() => None,
                    Some(output) => Some((*modality, bundle.embedding(*modality, victim.phone, output))),
                    None => Some((*modality, real.clone())),
                }
            };
            attacks
                .push((attack, runs.iter().map(|run| run.iter().filter_map(&mut forge).collect()).collect()));
        }
        for &protocol in task.protocols() {
            let points = subject.points(task, protocol, bundle);
            let score = |runs: &Vec<Run>| {
                let trials = runs.iter().zip(points.iter().cycle());
                trials.map(|(run, (lead_in, _))| subject.score(run, lead_in.as_ref(), bundle)).collect()
            };
            let scored: Vec<(Attack, Vec<Sums>)> =
                attacks.iter().map(|(attack, runs)| (*attack, score(runs))).collect();
            let own: Vec<_> =
                points.iter().map(|(lead_in, run)| subject.score(run, lead_in.as_ref(), bundle)).collect();
            for row in rows.iter_mut().filter(|row| row.protocol == protocol) {
                let Row { scored: heeded, forged: chosen, owner, accepted, .. } = row;
                let count = |count: &mut Count, forged: &[Sums], real: &[Sums]| {
                    for (forged, real) in forged.iter().zip(real) {
                        let part = |modality: &Modality| {
                            let sums = if chosen.contains(modality) { forged } else { real };
                            // A trial counts wherever the real one does, and fails if no forgery became a window.
                            let sum = real.get(modality).map(|_| sums.get(modality).unwrap_or(&0.0))?;
                            Some(sum * bundle.fit(*modality)?.weight)
                        };
                        count.extend(heeded.iter().map(part).sum::<Option<f32>>());
                    }
                };
                count(owner, &own, &own);
                for (attack, forged) in &scored {
                    count(accepted.entry(*attack).or_default(), forged, &scored[0].1);
                }
            }
        }
    }
}
