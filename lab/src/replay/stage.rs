//! Plays many phones at once, in rounds, with their clocks and the server's in lockstep.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    sync::Arc,
    time::Duration,
};

use anyhow::Result;
use futures_util::future::try_join_all;
use stillyou::progress;
use stillyou_client::{Signer, SoftwareSigner};

use super::{
    backend::{Backend, Ids},
    performance::{Part, Performance},
};
use crate::{
    recordings::{Recording, timeline::SECOND_US},
    trials::{Outcome, Person, Trial, Visit},
};

/// Longer than the default quarantine, so that all of an enrolment is in the profile.
const BETWEEN_VISITS: Duration = Duration::from_hours(7 * 24);

/// Enough phones to fill the server's batches, and few enough for one connection.
const PHONES_AT_ONCE: usize = 64;

/// Enrols everyone in the first round. In each further round, each person plays their next trial.
pub(super) async fn play(
    backend: &Backend<'_>,
    people: &[Person],
    trials: &[Trial<'_>],
) -> Result<Vec<Outcome>> {
    let mut rounds = vec![people.iter().map(|person| (&person.enrolment, None)).collect::<Vec<_>>()];
    for own in trials.chunk_by(|one, other| one.person == other.person) {
        rounds.resize_with(rounds.len().max(1 + own.len()), Vec::new);
        rounds[1..].iter_mut().zip(own).for_each(|(round, trial)| round.push((trial.session, Some(trial))));
    }

    let mut keys = Keys::default();
    let mut outcomes = Vec::new();
    for (number, round) in rounds.iter().enumerate() {
        let purpose = if number == 0 { "enrolments" } else { "trials" };
        eprintln!("round {} of {}: {} {purpose}", number + 1, rounds.len(), round.len());
        for cast in round.chunks(PHONES_AT_ONCE) {
            let parts = cast.iter().map(|&(recording, trial)| {
                let visit = trial.map_or_else(|| Visit::whole(recording), Trial::visit);
                Ok(Part {
                    ids: Ids { user_id: recording.user.clone(), session_id: format!("round-{}", number + 1) },
                    key: keys.of(recording)?,
                    phone: &recording.phone,
                    outcome: trial.map(|trial| Outcome::new(trial, &visit)),
                    visit,
                })
            });
            outcomes.extend(play_together(backend, parts.collect::<Result<_>>()?).await?);
        }
        backend.clock.advance(BETWEEN_VISITS);
    }
    Ok(outcomes)
}

async fn play_together(backend: &Backend<'_>, parts: Vec<Part<'_>>) -> Result<Vec<Outcome>> {
    let longest_us = parts.iter().map(|part| part.visit.end_us).max().unwrap_or(0);
    let progress = progress::counting(
        "recorded seconds",
        Some(longest_us.unsigned_abs().div_ceil(SECOND_US.unsigned_abs())),
    );

    let mut playing = try_join_all(parts.into_iter().map(|part| Performance::begin(backend, part))).await?;
    let (mut close_us, mut outcomes) = (SECOND_US, Vec::new());
    while !playing.is_empty() {
        backend.clock.advance(Duration::from_secs(1));
        try_join_all(playing.iter_mut().map(|performance| performance.step(backend, close_us))).await?;
        close_us += SECOND_US;
        let finished: Vec<_> = playing.extract_if(.., |performance| !performance.reaches(close_us)).collect();
        outcomes.extend(
            try_join_all(finished.into_iter().map(|done| done.end(backend))).await?.into_iter().flatten(),
        );
        progress.inc(1);
    }
    Ok(outcomes)
}

/// One key for each person and phone model, since a profile belongs to a device.
#[derive(Default)]
struct Keys<'a>(BTreeMap<(&'a str, &'a str), Arc<dyn Signer>>);

impl<'a> Keys<'a> {
    fn of(&mut self, recording: &'a Recording) -> Result<Arc<dyn Signer>> {
        Ok(match self.0.entry((&recording.user, &recording.phone.model)) {
            Entry::Occupied(known) => known.get().clone(),
            Entry::Vacant(new) => new.insert(Arc::new(SoftwareSigner::generate()?)).clone(),
        })
    }
}
