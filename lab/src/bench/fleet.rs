//! All the phones. They stay connected, and take turns to stream when the machine cannot serve all at once.

use std::{pin::pin, time::Duration};

use anyhow::{Result, ensure};
use futures_util::{StreamExt, TryStreamExt, future::try_join_all, stream};
use stillyou::{demo::phone::Activity, progress};
use tokio::time::Instant;

use super::{
    pace::Run,
    phone::{Phone, REFERENCE, SECOND},
    rig::Rig,
};

/// The length of a gait window. Phones begin at different seconds of it, so their windows do not coincide.
const STAGGER: u32 = 5;

/// A rate is held if nothing is refused, and 99% of batches are answered within this.
const HELD_WITHIN: Duration = Duration::from_millis(500);

/// The search for capacity moves in steps of this factor.
const STEP: f64 = 1.1;

pub(super) fn user(number: usize) -> String {
    format!("user-{number}")
}

pub(super) struct Fleet {
    /// The first `streaming` have the turn.
    phones: Vec<Phone>,
    streaming: usize,
    /// How far the schedule has been played.
    until: Instant,
}

impl Fleet {
    pub(super) async fn connect(rig: &Rig, count: usize) -> Result<Self> {
        let phones = stream::iter(0..count).map(|number| Phone::connect(rig, user(number), number as u64));
        Ok(Self { phones: phones.buffered(16).try_collect().await?, streaming: 0, until: Instant::now() })
    }

    pub(super) fn len(&self) -> usize {
        self.phones.len()
    }

    /// Has the first `count` phones do something as fast as they can, `at_once` at a time.
    pub(super) async fn each(
        &mut self,
        count: usize,
        at_once: usize,
        act: impl AsyncFn(&mut Phone, &mut Run),
    ) -> Result<Run> {
        let runs = stream::iter(self.phones.iter_mut().take(count)).map(async |phone| {
            let mut run = Run::default();
            act(phone, &mut run).await;
            run
        });
        let mut all = Run::default();
        let mut runs = pin!(runs.buffer_unordered(at_once));
        while let Some(run) = runs.next().await {
            all.absorb(run);
        }
        all.served()
    }

    /// Gives the turn to the next `count` phones, and streams until all of them have begun.
    pub(super) async fn turn(&mut self, count: usize, activity: Activity) -> Result<Run> {
        self.phones.rotate_left(self.streaming);
        (self.streaming, self.until) = (count.min(self.len()), Instant::now());
        let spacing = SECOND / u32::try_from(self.streaming)?;
        for (place, phone) in (0..).zip(&mut self.phones[..self.streaming]) {
            phone.rest_until(self.until + SECOND * (place % STAGGER) + spacing * place);
        }
        self.stream(STAGGER, activity).await
    }

    /// Carries on for some seconds, with one batch a second from each phone that has the turn.
    pub(super) async fn stream(&mut self, seconds: u32, activity: Activity) -> Result<Run> {
        self.until += SECOND * seconds;
        let end = self.until;
        let streams = self
            .phones
            .drain(..self.streaming)
            .map(|mut phone| tokio::spawn(async move { (phone.stream_until(end, activity).await, phone) }));
        let (runs, phones): (Vec<_>, Vec<_>) = try_join_all(streams).await?.into_iter().unzip();
        self.phones.splice(..0, phones);
        let mut all = Run::default();
        runs.into_iter().for_each(|run| all.absorb(run));
        Ok(all)
    }

    /// Gives every phone a turn of at least `seconds`. Nothing is measured, so a refusal is only reported.
    pub(super) async fn round(&mut self, at_once: usize, seconds: u32) -> Result<()> {
        let turns = self.len().div_ceil(at_once);
        for _ in progress::through("turns", 0..turns) {
            let mut run = self.turn(self.len().div_ceil(turns), REFERENCE).await?;
            run.absorb(self.stream(seconds, REFERENCE).await?);
            if let Err(refusals) = run.served() {
                eprintln!("  {refusals}");
            }
        }
        Ok(())
    }

    /// The highest rate that is held for `seconds`, searching from `guess`. At most the fleet's size.
    pub(super) async fn capacity(&mut self, guess: usize, seconds: u32) -> Result<usize> {
        let (mut rate, mut held, mut too_high) = (guess.min(self.len()), None, false);
        loop {
            let mut run = self.turn(rate, REFERENCE).await?;
            run.absorb(self.stream(seconds, REFERENCE).await?);
            let (refused, p99_ms) = (run.refusals.len(), run.percentile_ms(99));
            eprintln!("  {rate} a second: {refused} refused, p99 {p99_ms:.0} ms");
            let holds = refused == 0 && p99_ms <= HELD_WITHIN.as_secs_f64() * 1e3;
            (held, too_high) = if holds { (Some(rate), too_high) } else { (held, true) };
            if let Some(held) = held.filter(|held| too_high || *held == self.len()) {
                return Ok(held);
            }
            let next = if holds { (rate as f64 * STEP).ceil() } else { rate as f64 / STEP };
            rate = (next as usize).min(self.len());
            ensure!(rate > 0, "the server does not keep up with one phone");
        }
    }
}
