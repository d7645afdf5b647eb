//! `import`: turns CSV files in anyone's layout into a set of recordings, as a mapping file says.

#[cfg(test)]
mod corpus_check;
mod file;
mod mapping;
mod row;
#[cfg(test)]
mod tests;
mod time;

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use stillyou::{
    progress,
    recording_set::{Row, SetWriter},
};
use stillyou_engine::events::check_phone;
use stillyou_proto::v1::Phone;
use walkdir::WalkDir;

use self::{
    file::{Name, Place},
    mapping::{Mapping, Screen},
};
use crate::recordings::timeline::{Event, SECOND_US};

/// Parts of a session share no clock. This much between them keeps any window from spanning two.
const BETWEEN_PARTS_US: i64 = 10 * SECOND_US;

/// Converts CSV files to a set of recordings.
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of files to convert. It is searched to any depth, and left as it is.
    #[arg(value_name = "FOLDER")]
    source: PathBuf,
    /// A TOML file that says which files hold what.
    #[arg(long, value_name = "FILE")]
    mapping: PathBuf,
    /// The set to write: a new or empty folder.
    #[arg(long, value_name = "SET_FOLDER")]
    out: PathBuf,
}

#[derive(Default)]
struct Session {
    screen: Screen,
    parts: BTreeMap<Name, Vec<Event>>,
}

/// Each person's sessions, by name and device.
type People = BTreeMap<String, BTreeMap<(Name, String), Session>>;

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mapping = Mapping::read(&arguments.mapping)?;
    let mut set = SetWriter::create(&arguments.out)?;
    let people = gather(&arguments.source, &mapping)?;
    let (count, mut sessions, mut total) = (people.len(), 0, 0);
    for (place, (user, person)) in progress::through("people written", people).enumerate() {
        let listed = |train: &String| train.split_whitespace().any(|listed| listed == user);
        let train = mapping.train.as_ref().map_or(place % 3 != 2, listed);
        for (number, ((_, model), session)) in (1..).zip(person) {
            let Screen { width_px, height_px, dpi } = session.screen;
            let phone = Phone { model, width_px, height_px, dpi };
            check_phone(&phone).with_context(|| format!("the phone of user {user}"))?;
            set.write(&user, number, &Row::session(train, &phone))?;
            for event in join(session.parts) {
                set.write(&user, number, &Row::event(event, 0))?;
                total += 1;
            }
            sessions += 1;
        }
    }
    set.finish()?;
    println!("Wrote {}. People: {count}, sessions: {sessions}, events: {total}.", arguments.out.display());
    Ok(())
}

fn gather(source: &Path, mapping: &Mapping) -> Result<People> {
    let place = source.display();
    ensure!(source.is_dir(), "{place} is not a folder; name the folder that holds the files");
    // Archives made on a Mac hold a hidden twin of each file.
    let walk = WalkDir::new(source).follow_links(true).sort_by_file_name().into_iter();
    let walk = walk.filter_entry(|it| it.depth() == 0 || !it.file_name().to_string_lossy().starts_with('.'));
    let files = walk.collect::<Result<Vec<_>, _>>()?;
    let root = source.canonicalize()?;

    let mut people = People::new();
    for layout in &mapping.files {
        let pattern = layout.pattern()?;
        let mut matched = false;
        for file in progress::through("files", &files).map(|entry| entry.path()) {
            let whole = root.join(file.strip_prefix(source)?).to_string_lossy().into_owned();
            let Some(path) = pattern.captures(&whole) else { continue };
            matched = true;
            let runs = file::read(file, &path, layout).with_context(|| file.display().to_string())?;
            for (Place { user, session, device, part }, events) in runs {
                let screen = layout.screen.or(mapping.screens.get(&device).copied());
                let session = people.entry(user).or_default().entry((session, device)).or_default();
                session.screen = screen.unwrap_or(session.screen);
                session.parts.entry(part).or_default().extend(events);
            }
        }
        if !matched {
            eprintln!("warning: no file in {place} matches {}", layout.path);
        }
    }
    ensure!(!people.is_empty(), "found no rows in {place}; check the folder, and each path in the mapping");
    Ok(people)
}

/// Lays a session's parts end to end, from time zero.
fn join(parts: BTreeMap<Name, Vec<Event>>) -> Vec<Event> {
    let mut joined = Vec::<Event>::new();
    for mut events in parts.into_values() {
        events.sort_by_key(|event| event.time_us);
        let start_us = joined.last().map_or(0, |last| last.time_us + BETWEEN_PARTS_US);
        let shift_us = events.first().map_or(0, |first| start_us - first.time_us);
        joined.extend(events.into_iter().map(|event| Event { time_us: event.time_us + shift_us, ..event }));
    }
    joined
}
