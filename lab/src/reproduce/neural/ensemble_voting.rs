//! `ensemble-voting`: a CNN for motion, a GRU for taps and an LSTM for swipes, which vote.

mod published;

use anyhow::Result;
use stillyou_engine::{
    bundle::{Fusion, Vote},
    modality::{Input, Modality},
};
use stillyou_proto::rows::Sensed;

use self::published::Experiments;
pub use super::grid::Rule;
use super::{Job, PACKAGES, Row, Set, draft, enter, export, read, return_errors};
use crate::recordings::Split;

const HOLD: (Modality, Input) = (Modality::Hold, Input::Standard);
const TAP: (Modality, Input) = (Modality::Tap, Input::Standard);
const SWIPE: (Modality, Input) = (Modality::Swipe, Input::Path);

/// The bundle votes by `served`.
pub(in crate::reproduce) fn run(job: &Job, served: Rule) -> Result<Vec<Row>> {
    job.data("bbmas")?;
    job.python.require(PACKAGES)?;
    let train = vec![read(job, "strokepin", Split::Train)?, swipes(job, Split::Train)?];
    export(job, &train[..1], HOLD)?;
    export(job, &train[..1], TAP)?;
    export(job, &train[1..], SWIPE)?;
    let experiments: Experiments = job.python.run("neural.ensemble_voting", &[&job.scratch])?;
    let mut rows = experiments.rows()?;

    // The engine's ratios are calibrated at even odds, so the search's thresholds do not carry over.
    let fusion = |rule: Rule| {
        let voting = if rule == Rule::Weighted { experiments.best_weights() } else { rule.plain().voting };
        Fusion::Vote(Vote { voting, ..rule.plain() })
    };
    let mut draft = draft(job, &[HOLD, TAP, SWIPE])?;
    draft.fitted.fusion = fusion(served);
    draft.calibrate(train, job.seed)?;
    draft.write(&job.bundle)?;

    let errors = return_errors(job, &draft.bundle()?, &swipes(job, Split::Dev)?)?;
    enter(&mut rows, "Equal error rate, LSTM on swipes", "bbmas", errors.get("swipe").copied());
    let taps = read(job, "strokepin", Split::Dev)?;
    for rule in Rule::ALL {
        draft.fitted.fusion = fusion(rule);
        let errors = return_errors(job, &draft.bundle()?, &taps)?;
        let mut enter = |name: &str, key| {
            enter(&mut rows, &format!("Equal error rate, {name}"), "strokepin", errors.get(key).copied());
        };
        enter("CNN on motion", "hold");
        enter("GRU on taps", "tap");
        enter(&format!("{} without swipes", rule.name()), "fused");
    }
    Ok(rows)
}

/// BB-MAS without its walks, as the paper's motion is the hand's.
fn swipes(job: &Job, split: Split) -> Result<Set> {
    let (name, mut recordings) = read(job, "bbmas", split)?;
    for recording in &mut recordings {
        recording.events.retain(|event| matches!(event.sensed, Sensed::Touch(_)));
    }
    Ok((name, recordings))
}
