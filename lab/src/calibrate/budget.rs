//! Spends the budget of false challenges: each modality's weight, and the high threshold.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use stillyou_engine::{bundle::Bundle, modality::Modality, policy::HIGHEST_THRESHOLD};

use super::{Draft, cohort::Cohort, fusion};
use crate::{
    rehearsal::{Member, Rehearsal, Script},
    trials::{Figures, Kind},
};

/// Even at the clip, it takes three windows of this weight to turn full trust into a challenge.
pub const HEAVIEST: f32 = 0.2;
/// The least share of a weight that the search tries.
const LEAST_SHARE: f32 = 0.1;
const BISECTIONS: usize = 7;
/// A longer gap between windows is time in which the modality was not at work.
const LONGEST_GAP_US: i64 = 6_000_000;
/// The share of the time that owners should spend below the high threshold.
const BELOW_HIGH: f64 = 0.1;

/// Gives each group of modalities that occur together the most weight that keeps the budget alone,
/// then discounts them all until they keep it together.
pub(super) fn fit(draft: &mut Draft, cohorts: &[Cohort]) -> Result<()> {
    let mut weights = BTreeMap::new();
    for mut group in fusion::groups(&draft.bundle()?, cohorts) {
        group.values_mut().for_each(|weight| *weight *= HEAVIEST);
        let share = affordable_share(draft, cohorts, &group)?;
        weights.extend(group.into_iter().map(|(modality, weight)| (modality, share * weight)));
    }
    affordable_share(draft, cohorts, &weights)?;

    let mut trust = Rehearsal::of(&draft.bundle()?, members(cohorts), Kind::Owner)?.trust;
    trust.sort_by(f32::total_cmp);
    let thresholds = &mut draft.fitted.thresholds;
    let quantile =
        trust.get((trust.len() as f64 * BELOW_HIGH) as usize).copied().unwrap_or(HIGHEST_THRESHOLD);
    thresholds.high = ((100.0 * quantile).floor() / 100.0).clamp(thresholds.standard, HIGHEST_THRESHOLD);
    Ok(())
}

/// Finds the largest share of `weights` that keeps the budget, and leaves the draft at it.
fn affordable_share(draft: &mut Draft, cohorts: &[Cohort], weights: &BTreeMap<Modality, f32>) -> Result<f32> {
    let hours_of = |member: &Member| -> f64 {
        member.trials(Kind::Owner).map(|(_, script)| hours_at_work(script, weights)).sum()
    };
    let at_work: Vec<_> = members(cohorts).filter(|member| hours_of(member) > 0.0).collect();
    let hours: f64 = at_work.iter().copied().map(hours_of).sum();
    let budget = draft.fitted.false_challenges_per_hour;
    let mut rate_at = |share: f32| {
        for (modality, fit) in &mut draft.fitted.modalities {
            fit.weight = weights.get(modality).map_or(0.0, |weight| share * weight);
        }
        let owners = Rehearsal::of(&draft.bundle()?, at_work.iter().copied(), Kind::Owner)?;
        anyhow::Ok(f64::from(owners.suspicions) / hours)
    };
    let (mut kept, mut broken) = (if rate_at(1.0)? <= budget { 1.0 } else { LEAST_SHARE }, 1.0_f32);
    for _ in 0..if kept < broken { BISECTIONS } else { 0 } {
        let middle = (kept * broken).sqrt();
        *(if rate_at(middle)? <= budget { &mut kept } else { &mut broken }) = middle;
    }
    let rate = rate_at(kept)?;
    let names = weights.keys().map(|modality| modality.name()).collect::<Vec<_>>().join(" and ");
    let warning = if rate > budget { ", which is over budget even at the least weight" } else { "" };
    eprintln!("{names}: {rate:.2} false challenges an hour in {hours:.1} hours{warning}");
    Ok(kept)
}

fn members(cohorts: &[Cohort]) -> impl Iterator<Item = &Member> {
    cohorts.iter().flat_map(|cohort| &cohort.members)
}

fn hours_at_work(script: &Script, weights: &BTreeMap<Modality, f32>) -> f64 {
    let windows = script.windows.iter().filter(|(window, _)| weights.contains_key(&window.modality));
    let ends: Vec<_> = windows.map(|(window, _)| window.end_us).collect();
    ends.array_windows().map(|[last, next]| (next - last).min(LONGEST_GAP_US)).sum::<i64>() as f64 / 3.6e9
}

/// The figures of the people who were calibrated on, by set and phone.
pub(super) fn report(bundle: &Bundle, cohorts: &[Cohort]) -> Result<String> {
    let mut lines = vec![
        format!(
            "Bundle {}, on the people it was fitted to. `replay` measures it on others.",
            bundle.revision()
        ),
        format!("{:44}{:>8}{:>16}{:>16}", "", "sessions", "challenges/hour", "caught in 60 s"),
    ];
    for name in cohorts.iter().map(|cohort| &cohort.name).collect::<BTreeSet<_>>() {
        let members =
            || cohorts.iter().filter(|cohort| cohort.name == *name).flat_map(|cohort| &cohort.members);
        let owners = Rehearsal::of(bundle, members(), Kind::Owner)?.outcomes;
        let takeovers = Rehearsal::of(bundle, members(), Kind::Takeover)?.outcomes;
        let show = |figure: Option<f64>| figure.map_or("none".to_owned(), |figure| format!("{figure:.2}"));
        let (rate, caught) =
            (Figures::of(&owners).false_challenges_per_hour, Figures::of(&takeovers).caught_within_60s);
        lines.push(format!("{name:44}{:>8}{:>16}{:>16}", owners.len(), show(rate), show(caught)));
    }
    Ok(lines.join("\n"))
}
