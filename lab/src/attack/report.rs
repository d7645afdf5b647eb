//! How often each attack was accepted, and which of them did better than real impostors.

use std::collections::BTreeMap;

use comfy_table::{Table, presets::ASCII_MARKDOWN};
use serde::{Serialize, Serializer};
use stillyou_engine::modality::Modality;

use super::arsenal::Attack;
use crate::evaluate::protocol::Protocol;

/// Trials, and those whose evidence spoke for the holder. Its serde form is that share.
#[derive(Clone, Copy, Default)]
pub struct Count {
    trials: u32,
    accepted: u32,
}

impl Count {
    /// Counts a trial, if it had evidence.
    pub fn extend(&mut self, evidence: Option<f32>) {
        self.trials += u32::from(evidence.is_some());
        self.accepted += u32::from(evidence > Some(0.0));
    }

    pub fn share(self) -> f64 {
        f64::from(self.accepted) / f64::from(self.trials.max(1))
    }

    fn percent(self) -> String {
        format!("{:.0}%", 100.0 * self.share())
    }
}

impl Serialize for Count {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.share().serialize(serializer)
    }
}

/// Its serde form is an element of `rows` in the output of `--json`.
#[derive(Serialize)]
pub struct Row {
    set: String,
    pub protocol: Protocol,
    /// The modalities whose evidence is added up.
    pub scored: Vec<Modality>,
    /// Those of them that are forged. The others are a real impostor's.
    pub forged: Vec<Modality>,
    pub owner: Count,
    pub accepted: BTreeMap<Attack, Count>,
}

impl Row {
    pub fn new(set: &str, protocol: Protocol, scored: Vec<Modality>, forged: Vec<Modality>) -> Self {
        Self {
            set: set.to_owned(),
            protocol,
            scored,
            forged,
            owner: Count::default(),
            accepted: BTreeMap::new(),
        }
    }

    /// Whether any impostor was tried.
    pub fn is_complete(&self) -> bool {
        self.accepted.values().any(|count| count.trials > 0)
    }

    /// The attacks on one modality that use none of the victim's data, and beat real impostors.
    pub fn breaches(&self) -> Vec<String> {
        let real = self.accepted.get(&Attack::OtherPeople).copied().unwrap_or_default();
        let blind =
            self.accepted.iter().filter(|(attack, _)| self.scored.len() == 1 && !attack.uses_victims_data());
        let describe = |(attack, count): (&Attack, &Count)| {
            let ([set, modality, protocol], title) = (self.names(), attack.title());
            let (forged, real) = (100.0 * count.share(), 100.0 * real.share());
            format!("{set}, {modality}, {protocol}: {title} {forged:.1}%, and other people {real:.1}%")
        };
        blind.filter(|(_, count)| count.share() > real.share()).map(describe).collect()
    }

    fn names(&self) -> [String; 3] {
        let names =
            |modalities: &[Modality]| Vec::from_iter(modalities.iter().map(|it| it.name())).join(" + ");
        let modality = match names(&self.scored) {
            scored if self.forged == self.scored => scored,
            scored => format!("{scored}, {} forged", names(&self.forged)),
        };
        [self.set.clone(), modality, format!("{:?}", self.protocol)]
    }
}

/// A table that is also Markdown.
pub fn table(rows: &[Row]) -> String {
    let mut attacks: Vec<_> = rows.iter().flat_map(|row| row.accepted.keys()).collect();
    attacks.sort();
    attacks.dedup();
    let titles =
        ["Set", "Modality", "Protocol", "Owner"].into_iter().chain(attacks.iter().map(|it| it.title()));
    let mut table = Table::new();
    table.load_preset(ASCII_MARKDOWN).set_header(titles);
    for row in rows {
        let shares =
            attacks.iter().map(|attack| row.accepted.get(attack).map(|it| it.percent()).unwrap_or_default());
        table.add_row(row.names().into_iter().chain([row.owner.percent()]).chain(shares));
    }
    table.to_string()
}
