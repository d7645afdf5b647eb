//! Reads the hold-and-tap table: 30 features of key timing and 112 of hand motion for each entry of a PIN.

use std::{collections::BTreeMap, fs::File, path::Path};

use anyhow::{Context, Result, bail, ensure};
use parquet::{file::reader::SerializedFileReader, record::Field};

use crate::{attack::forgery::Rows, reproduce::Job};

/// How many of a row's first features are of the keys.
pub const KEY_FEATURES: usize = 30;
const FEATURES: usize = KEY_FEATURES + 112;

/// One person's rows: those to enrol on, and those to try.
#[derive(Clone, Default)]
pub struct Halves {
    pub enrolment: Rows,
    pub later: Rows,
}

/// The table has no sessions, so each person enrols on the first half of each posture. A missing value
/// reads as zero.
pub fn read(job: &Job) -> Result<Vec<Halves>> {
    let path = job.data("features/hold-and-tap.parquet")?;
    let people = postures(&path).with_context(|| format!("cannot read {}", path.display()))?;
    let halve = |postures: BTreeMap<String, Rows>| {
        let mut halves = Halves::default();
        for mut rows in postures.into_values() {
            halves.later.extend(rows.split_off(rows.len().div_ceil(2)));
            halves.enrolment.extend(rows);
        }
        halves
    };
    Ok(people.into_values().map(halve).collect())
}

fn postures(path: &Path) -> Result<BTreeMap<i64, BTreeMap<String, Rows>>> {
    let mut people = BTreeMap::<_, BTreeMap<_, Rows>>::new();
    for record in SerializedFileReader::new(File::open(path)?)? {
        let (mut user, mut posture, mut row) = (None, String::new(), Vec::new());
        for (name, field) in record?.into_columns() {
            match (name.as_str(), field) {
                ("user", Field::Long(id)) => user = Some(id),
                ("posture", Field::Str(text)) => posture = text,
                (_, Field::Float(value)) if value.is_finite() => row.push(value),
                (_, Field::Float(_) | Field::Null) => row.push(0.0),
                _ => bail!("column {name} must hold 32-bit floats"),
            }
        }
        ensure!(row.len() == FEATURES, "it must have {FEATURES} features");
        people.entry(user.context("it has no user")?).or_default().entry(posture).or_default().push(row);
    }
    Ok(people)
}
