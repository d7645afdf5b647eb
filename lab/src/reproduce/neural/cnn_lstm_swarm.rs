//! `cnn-lstm-swarm`: a CNN-LSTM over the principal components of touches, tuned by swarm searches.

use anyhow::Result;
use stillyou_engine::modality::{Input, Modality};

use super::{Job, PACKAGES, Row, draft, enter, export, read, return_errors};
use crate::recordings::Split;

const SWIPE: (Modality, Input) = (Modality::Swipe, Input::Path);

pub(in crate::reproduce) fn run(job: &Job) -> Result<Vec<Row>> {
    let features = job.data("features/touchalytics.parquet")?;
    job.python.require(&[PACKAGES, &["mealpy", "pyarrow"]].concat())?;
    let train = vec![read(job, "serwadda", Split::Train)?];
    export(job, &train, SWIPE)?;
    let mut rows = job.python.run("neural.cnn_lstm_swarm", &[&job.scratch, &features])?;

    let mut draft = draft(job, &[SWIPE])?;
    draft.calibrate(train, job.seed)?;
    draft.write(&job.bundle)?;
    let errors = return_errors(job, &draft.bundle()?, &read(job, "serwadda", Split::Dev)?)?;
    enter(
        &mut rows,
        "Equal error rate, CNN-LSTM by particle swarm",
        "serwadda",
        errors.get("swipe").copied(),
    );
    Ok(rows)
}
