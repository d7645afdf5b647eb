//! `deep-resnext`: a causal multi-kernel residual network over filtered motion.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;
use stillyou_engine::modality::{Input, Modality, gait::filtered};

use super::{Job, PACKAGES, Row, Set, draft, enter, export, read};
use crate::{
    export::Tensor,
    recordings::{Split, activities, timeline},
    reproduce::corpus::return_rates,
};

const GAIT: (Modality, Input) = (Modality::Gait, Input::Filtered);

/// UCI-HAR's windows last 2.56 seconds, and the paper's own ten.
const WAIST_POINTS: usize = 128;
const POCKET_POINTS: usize = 500;
/// The paper's people spent about three minutes on each activity.
const MOST_POINTS: usize = 180 * 50;

#[derive(Serialize)]
struct Label<'a> {
    set: &'a str,
    user: &'a str,
    session: u32,
    activity: &'a str,
}

pub(in crate::reproduce) fn run(job: &Job) -> Result<Vec<Row>> {
    job.data("hapt")?;
    job.python.require(PACKAGES)?;
    let (waist, mut train) = (read(job, "hapt", Split::Dev)?, vec![read(job, "motionsense", Split::Train)?]);
    export_activities(job, &waist, WAIST_POINTS)?;
    export_activities(job, &train[0], POCKET_POINTS)?;
    // The bundle learns from the same walks as the built-in one, so that the two can be compared.
    let pockets = if job.quick { &["motionsense"][..] } else { &["motionsense", "bbmas"] };
    for name in &pockets[1..] {
        train.push(read(job, name, Split::Train)?);
    }
    export(job, &train, GAIT)?;
    let mut rows = job.python.run("neural.deep_resnext", &[&job.scratch])?;

    let mut draft = draft(job, &[GAIT])?;
    draft.calibrate(train, job.seed)?;
    draft.write(&job.bundle)?;
    let bundle = draft.bundle()?;
    for set in [Ok(waist)].into_iter().chain(pockets.iter().map(|name| read(job, name, Split::Dev))) {
        let set = set?;
        // A trial with no walking in it counts as an error, and in two of the sets half of them have none.
        for rate in return_rates(job, &bundle, &set)? {
            enter(&mut rows, "Equal error rate, all trials", &set.0, Some(rate.eer));
            enter(&mut rows, "Equal error rate, trials with walking", &set.0, rate.eer_of_scored);
        }
    }
    Ok(rows)
}

/// Filters each stretch of an activity, and cuts it into windows that overlap by half.
fn export_activities(job: &Job, (set, recordings): &Set, points: usize) -> Result<()> {
    let activities = activities::read(&job.data(set)?)?;
    let (mut tensor, mut taken) = (Tensor::new(), BTreeMap::new());
    for activity in &activities {
        let (user, session, span_us) = (activity.user.as_str(), activity.session, &activity.span_us);
        let Some(recording) = recordings.iter().find(|it| it.user == user && it.session == session) else {
            continue;
        };
        let before = |time_us| recording.events.partition_point(|event| event.time_us < time_us);
        let events = recording.events.get(before(span_us.start)..before(span_us.end)).unwrap_or_default();
        let taken = taken.entry((user, &activity.name)).or_insert(0);
        let length = usize::try_from((span_us.end - span_us.start) / filtered::STEP_US).unwrap_or(0);
        let rows =
            filtered::stretch(&timeline::pack(events), span_us.start, length.min(MOST_POINTS - *taken));
        *taken += rows.len();
        for window in rows.windows(points).step_by(points / 2) {
            tensor.push(Label { set, user, session, activity: &activity.name }, window.as_flattened());
        }
    }
    tensor.write(job.scratch, set, &[points, 6])
}
