//! The benchmark's figures, as tables or JSON.

use std::io::{self, Write};

use anyhow::Result;
use comfy_table::{Table, presets::NOTHING};
use serde_json::{Map, json};

use super::meter::Cost;

/// What was measured, in that order.
#[derive(Default)]
pub(super) struct Report {
    costs: Vec<(String, Cost)>,
    /// A figure is missing if its peer is.
    figures: Vec<(&'static str, Option<f64>)>,
}

impl Report {
    pub(super) fn cost(&mut self, name: impl Into<String>, cost: Cost) -> Cost {
        let name = name.into();
        eprintln!("  {name}: {:.0} µs, and {:.0} µs in Postgres", cost.server_us, cost.postgres_us);
        self.costs.push((name, cost));
        cost
    }

    pub(super) fn figure(&mut self, name: &'static str, value: impl Into<Option<f64>>) {
        let value = value.into();
        value.inspect(|value| eprintln!("  {name}: {value:.2}"));
        self.figures.push((name, value));
    }

    pub(super) fn print(&self, as_json: bool) -> Result<()> {
        let mut out = io::stdout();
        if as_json {
            let costs = Map::from_iter(self.costs.iter().map(|(name, cost)| (name.clone(), json!(cost))));
            let figures = self.figures.iter().map(|(name, value)| (name.to_string(), json!(value)));
            let all = Map::from_iter(figures.chain([("costs".to_owned(), costs.into())]));
            return Ok(writeln!(out, "{}", serde_json::to_string_pretty(&all)?)?);
        }
        let [mut costs, mut figures] = [Table::new(), Table::new()];
        costs.load_preset(NOTHING).set_header([
            "",
            "a second",
            "server µs",
            "Postgres µs",
            "p50 ms",
            "p99 ms",
        ]);
        for (name, cost) in &self.costs {
            let values = [cost.per_second, cost.server_us, cost.postgres_us, cost.p50_ms, cost.p99_ms];
            costs.add_row([name.clone()].into_iter().chain(values.map(|value| format!("{value:.1}"))));
        }
        figures.load_preset(NOTHING);
        for (name, value) in &self.figures {
            figures.add_row([
                name.to_string(),
                value.map_or("not run".to_owned(), |value| format!("{value:.2}")),
            ]);
        }
        Ok(writeln!(out, "{costs}\n\n{figures}")?)
    }
}
