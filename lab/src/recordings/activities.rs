//! Reads a set's `activities` table, which says what each person was doing when.

use std::{ops::Range, path::Path};

use anyhow::{Context, Result};

use super::table::{Column::Required, Table};

/// A stretch of one session that was spent on one activity.
pub struct Activity {
    pub user: String,
    pub session: u32,
    pub span_us: Range<i64>,
    pub name: String,
}

/// Every stretch of the set, in the table's order.
pub fn read(folder: &Path) -> Result<Vec<Activity>> {
    let missing = || format!("{} has no activities table (.csv or .parquet)", folder.display());
    let table = Table::find(folder, "activities")?.with_context(missing)?;
    let mut activities = Vec::new();
    let columns = ["user", "session", "start_us", "end_us", "activity"].map(Required);
    table.read(columns, |[user, session, start, end, name]| {
        activities.push(Activity {
            user: user.text()?.into_owned(),
            session: session.whole()?,
            span_us: start.time_us()?..end.time_us()?,
            name: name.text()?.into_owned(),
        });
        Ok(())
    })?;
    Ok(activities)
}
