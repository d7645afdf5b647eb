//! Writes a set of recordings as CSV, in the format of `docs/lab.md`: whole, or not at all.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    fs::{self, File, Permissions},
    os::unix::fs::{OpenOptionsExt, PermissionsExt},
    path::{self, Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillyou_proto::{
    rows::{Event, Key, Sensed, Touch},
    v1::Phone,
};
use tempfile::TempDir;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Table {
    file: &'static str,
    /// The columns after `user` and `session`.
    columns: &'static str,
}

const SESSIONS: Table = Table { file: "sessions.csv", columns: "split,device,width_px,height_px,dpi" };
const TOUCH: Table = Table { file: "touch.csv", columns: "t_us,pointer,action,x_px,y_px,pressure,size" };
const MOTION: Table = Table { file: "motion.csv", columns: "sensor,t_us,x,y,z" };
const KEYS: Table = Table { file: "keys.csv", columns: "down_us,up_us,kind,pressure,size" };

/// One line of a table, less its user and session.
#[derive(PartialEq, Eq, Hash)]
pub struct Row {
    table: Table,
    fields: Vec<String>,
}

impl Row {
    /// The line that lists a session.
    pub fn session(train: bool, phone: &Phone) -> Self {
        let known = |value: f32| cell((value != 0.0).then_some(value));
        let split = if train { "train" } else { "dev" };
        let [width, height, dpi] = [phone.width_px as f32, phone.height_px as f32, phone.dpi].map(known);
        Self { table: SESSIONS, fields: vec![split.to_owned(), as_text(&phone.model), width, height, dpi] }
    }

    /// The line of an event, with its time counted from `origin_us`.
    pub fn event(event: Event, origin_us: i64) -> Self {
        let time_us = event.time_us - origin_us;
        let mut fields = vec![time_us.to_string()];
        let table = match event.sensed {
            Sensed::Touch(Touch { pointer, action, position_px, pressure, size }) => {
                fields.extend([pointer.to_string(), word(action.as_str_name())]);
                let (x, y) = position_px.map(|[x, y]| (x, y)).unzip();
                fields.extend([x, y, pressure, size].map(cell));
                TOUCH
            }
            Sensed::Key(Key { dwell_us, kind, pressure, size }) => {
                fields.push(cell(dwell_us.map(|dwell_us| time_us + i64::from(dwell_us))));
                fields.extend([cell(kind.map(|kind| word(kind.as_str_name()))), cell(pressure), cell(size)]);
                KEYS
            }
            Sensed::Motion(sensor, xyz) => {
                fields.insert(0, word(sensor.as_str_name()));
                fields.extend(xyz.map(|value| value.to_string()));
                MOTION
            }
        };
        Self { table, fields }
    }

    /// Each column's name and value.
    pub fn cells(&self) -> impl Iterator<Item = (&str, &str)> {
        self.table.columns.split(',').zip(self.fields.iter().map(String::as_str))
    }
}

fn cell(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

/// `TOUCH_ACTION_DOWN` is written `down`.
fn word(enum_name: &str) -> String {
    enum_name.rsplit('_').next().unwrap_or_default().to_lowercase()
}

/// A phone names its own model, and a spreadsheet would run `=…` and turn `007` into 7.
fn as_text(text: &str) -> String {
    if text.starts_with(char::is_alphabetic) { text.to_owned() } else { format!("'{text}") }
}

/// A set in the making, which only its owner can read. Dropping it unfinished leaves nothing.
pub struct SetWriter {
    out: PathBuf,
    tables: BTreeMap<Table, csv::Writer<File>>,
    draft: TempDir,
}

impl SetWriter {
    /// Starts a set that will be `out`, which must be new or empty.
    pub fn create(out: &Path) -> Result<Self> {
        let is_free = !out.exists() || out.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_free, "{} already exists; name a new or empty folder", out.display());
        let out = out.canonicalize().or_else(|_| path::absolute(out))?;
        let parent = out.parent().context("a set needs a folder of its own")?;
        let mut draft = tempfile::Builder::new();
        draft.prefix(".unfinished-").permissions(Permissions::from_mode(0o700));
        let draft = fs::create_dir_all(parent).and_then(|()| draft.tempdir_in(parent));
        let draft = draft.with_context(|| format!("cannot write in {}", parent.display()))?;
        Ok(Self { out, tables: BTreeMap::new(), draft })
    }

    /// Adds a line to its table.
    pub fn write(&mut self, user: &str, session: usize, row: &Row) -> Result<()> {
        let table = match self.tables.entry(row.table) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let path = self.draft.path().join(row.table.file);
                let file = File::options().write(true).create_new(true).mode(0o600).open(path)?;
                let table = entry.insert(csv::Writer::from_writer(file));
                table.write_record(["user", "session"].into_iter().chain(row.table.columns.split(',')))?;
                table
            }
        };
        let written = table.write_record([as_text(user), session.to_string()].iter().chain(&row.fields));
        written.with_context(|| format!("cannot write {}", self.out.join(row.table.file).display()))
    }

    /// Puts the set in its place.
    pub fn finish(mut self) -> Result<()> {
        let failed = || format!("cannot write {}", self.out.display());
        for table in self.tables.values_mut() {
            table.flush().and_then(|()| table.get_ref().sync_all()).with_context(failed)?;
        }
        fs::rename(self.draft.path(), &self.out).with_context(failed)?;
        self.draft.disable_cleanup(true);
        Ok(())
    }
}
