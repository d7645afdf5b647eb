//! What an attacker forges windows from, and the forgeries of each attack.
//!
//! People are dealt into two camps. An attacker knows the enrolments of the camp that the victim is not in.

use std::collections::BTreeMap;

use anyhow::Result;
use rand::rngs::StdRng;
use serde::Serialize;
use stillyou_engine::{
    bundle::{Bundle, Fit},
    modality::{Input, Modality, gait},
};

use super::forgery::{self, Rows};
use crate::{
    python::Python,
    recordings::Recording,
    rehearsal::{Encoded, Networks},
};

/// The most windows of one person, in one context, that an attacker has.
const KNOWN: usize = 40;

/// What is sent in place of a real impostor's windows. An input is what an encoder takes, and features
/// are what it gives.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Attack {
    OtherPeople,
    RandomInputs,
    RandomFeatures,
    AverageInput,
    AverageFeatures,
    Gan,
    RandomInVictimsRange,
    GanOfVictim,
}

impl Attack {
    pub fn uses_victims_data(self) -> bool {
        matches!(self, Self::RandomInVictimsRange | Self::GanOfVictim)
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::OtherPeople => "Other people",
            Self::RandomInputs => "Random inputs",
            Self::RandomFeatures => "Random features",
            Self::AverageInput => "Average input",
            Self::AverageFeatures => "Average features",
            Self::Gan => "GAN",
            Self::RandomInVictimsRange => "Random, victim's range",
            Self::GanOfVictim => "GAN of victim",
        }
    }
}

/// A modality and a context, such as swipes to the left. A forger keeps to the one that the app asks for.
pub type Kind = (Modality, u8);

/// Each attack's encoder outputs, by kind. An empty one stands for a forgery that becomes no window.
pub type Forgeries = BTreeMap<Attack, BTreeMap<Kind, Rows>>;

/// What can be known of one person, from their enrolment.
pub struct Dossier {
    /// Which of the two camps they are in.
    pub camp: bool,
    kinds: BTreeMap<Kind, Known>,
}

#[derive(Default)]
struct Known {
    inputs: Rows,
    outputs: Rows,
    generated: Rows,
}

impl Dossier {
    pub fn new(camp: bool, (recording, windows): &(&Recording, Vec<Encoded>), bundle: &Bundle) -> Self {
        let mut all = BTreeMap::<Kind, Vec<_>>::new();
        for encoded @ (window, output) in windows {
            if let Some(fit) = bundle.fit(window.modality).filter(|fit| fit.weight > 0.0) {
                all.entry((window.modality, Fit::split(fit.contexts, output).0)).or_default().push(encoded);
            }
        }
        let known = |(kind, all): (Kind, Vec<&Encoded>)| {
            let some = all.iter().step_by(all.len().div_ceil(KNOWN));
            let input = bundle.encoder(kind.0).map(|encoder| encoder.input).unwrap_or_default();
            let (inputs, outputs) =
                some.map(|(window, output)| (input.of(window, &recording.phone), output.clone())).unzip();
            (kind, Known { inputs, outputs, generated: Rows::new() })
        };
        Self { camp, kinds: all.into_iter().map(known).collect() }
    }

    /// The attacks that use this person's own data.
    pub fn impersonations(&self, random: &mut StdRng) -> Forgeries {
        let mut forgeries = Forgeries::new();
        for (&kind, known) in &self.kinds {
            add(&mut forgeries, Attack::RandomInVictimsRange, kind, forgery::random(&known.outputs, random));
            add(&mut forgeries, Attack::GanOfVictim, kind, known.generated.clone());
        }
        forgeries
    }
}

/// Trains a GAN for each camp and modality, and notes its imitation of each person.
pub fn generate(dossiers: &mut [Dossier], python: &Python) -> Result<()> {
    let mut crowds = BTreeMap::<_, Vec<_>>::new();
    for dossier in dossiers {
        for ((modality, _), known) in &mut dossier.kinds {
            crowds.entry((dossier.camp, *modality)).or_default().push(known);
        }
    }
    let real = crowds.values().map(|crowd| crowd.iter().map(|known| &known.outputs[..]).collect());
    let generated = forgery::generated(&Vec::from_iter(real), python)?.into_iter().flatten();
    crowds.into_values().flatten().zip(generated).for_each(|(known, rows)| known.generated = rows);
    Ok(())
}

/// The attacks that know of these people alone. See [`forgery::varied`] for `vary`.
pub fn of_population(
    people: &[&Dossier],
    vary: f32,
    bundle: &Bundle,
    networks: &mut Networks,
    random: &mut StdRng,
) -> Result<Forgeries> {
    let mut pooled = BTreeMap::<Kind, Known>::new();
    for (kind, known) in people.iter().flat_map(|person| &person.kinds) {
        let all = pooled.entry(*kind).or_default();
        all.inputs.extend_from_slice(&known.inputs);
        all.outputs.extend_from_slice(&known.outputs);
        all.generated.extend_from_slice(&known.generated);
    }
    let mut forgeries = Forgeries::new();
    for (kind @ (modality, _), Known { inputs, outputs, generated }) in pooled {
        let is_gait = modality == Modality::Gait
            && bundle.encoder(modality).is_some_and(|encoder| encoder.input == Input::Standard);
        let mut encode = |inputs: Rows| {
            let encode = |input: &Vec<f32>| {
                let is_cut = !is_gait || gait::is_walk(input);
                Ok(networks.run(modality, if is_cut { input } else { &[] })?.concat())
            };
            inputs.iter().map(encode).collect::<Result<Rows>>()
        };
        for (attack, rows) in [
            (Attack::RandomInputs, encode(forgery::random(&inputs, random))?),
            (Attack::RandomFeatures, forgery::random(&outputs, random)),
            (Attack::AverageInput, encode(forgery::varied(&inputs, vary))?),
            (Attack::AverageFeatures, forgery::varied(&outputs, vary)),
            (Attack::Gan, generated),
        ] {
            add(&mut forgeries, attack, kind, rows);
        }
    }
    Ok(forgeries)
}

fn add(forgeries: &mut Forgeries, attack: Attack, kind: Kind, rows: Rows) {
    if !rows.is_empty() {
        forgeries.entry(attack).or_default().insert(kind, rows);
    }
}
