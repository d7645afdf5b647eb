//! `signals`: how often honest recordings raise each signal, and how soon replaying them does.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::{self, Write},
    path::PathBuf,
    time::{Duration, Instant},
};

use anyhow::{Result, ensure};
use comfy_table::{Table, presets::ASCII_MARKDOWN};
use serde::Serialize;
use stillyou_engine::{
    events::is_touched,
    policy::Policy,
    screening::{Inspector, Memory, Signal},
    session::{Arrival, Authentication, Session, Stamp, StepUp},
    time::Time,
    window::Windower,
};
use stillyou_proto::v1::Level;

use crate::recordings::{
    self, Recording, Split,
    timeline::{self, Event, SECOND_US},
};

/// Not a whole second, so that a replay is cut into other batches.
const SHIFT_US: i64 = 3_600_437_123;

/// How much of a recording is replayed, in batches.
const REPLAYED: usize = 60;

/// Counts the sessions in which the replay, script and no-hand signals raise a false alarm.
///
/// Each person's sessions are played in order on one device. The first minute of their last session
/// is then replayed in a new one, shifted in time.
#[derive(clap::Args)]
pub struct Arguments {
    /// Folders of recordings.
    #[arg(value_name = "SET_FOLDER", required = true)]
    sets: Vec<PathBuf>,
    /// Only these people, instead of everyone.
    #[arg(long)]
    split: Option<Split>,
    /// Print the figures as one JSON object.
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    sessions: u32,
    /// For each signal, the sessions that gave it anything to judge.
    judged: BTreeMap<Signal, u32>,
    false_alarms: BTreeMap<Signal, u32>,
    /// Replays that gave the signal anything to judge.
    replays: u32,
    replays_caught: u32,
    /// What screening a batch took.
    #[serde(skip)]
    costs: Vec<Duration>,
}

/// Runs the command.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut policy = Policy::new(stillyou::bundle::shipped()?.thresholds());
    (policy.idle_lifetime, policy.absolute_lifetime) = (Duration::MAX, Duration::MAX);
    let zeros = || Signal::all().into_iter().map(|signal| (signal, 0)).collect();
    let mut report = Report { judged: zeros(), false_alarms: zeros(), ..Report::default() };
    for set in &arguments.sets {
        eprintln!("{}: screening", set.display());
        for split in arguments.split.map_or(vec![Split::Train, Split::Dev], |split| vec![split]) {
            for sessions in recordings::read(set, split)?.chunk_by(|one, other| one.user == other.user) {
                report.add_person(sessions, &policy)?;
            }
        }
    }
    ensure!(report.sessions > 0, "the sets hold no session of this --split");
    report.costs.sort_unstable();
    if let [Some(median), Some(slow)] = [50, 99].map(|rank| report.costs.get(report.costs.len() * rank / 100))
    {
        eprintln!("screening a batch took {median:.1?} at the median, and {slow:.1?} at the 99th percentile");
    }
    let text = if arguments.json { serde_json::to_string(&report)? } else { report.table() };
    Ok(writeln!(io::stdout(), "{text}")?)
}

impl Report {
    fn add_person(&mut self, sessions: &[Recording], policy: &Policy) -> Result<()> {
        let mut device = Device::default();
        for recording in sessions {
            let Played { judged, raised, costs } = device.play(recording, 0, usize::MAX, policy)?;
            self.sessions += 1;
            self.costs.extend(costs);
            judged.into_iter().for_each(|signal| *self.judged.entry(signal).or_default() += 1);
            for signal in raised {
                eprintln!("{signal:?} in session {} of {}", recording.session, recording.user);
                *self.false_alarms.entry(signal).or_default() += 1;
            }
        }
        if let Some(last) = sessions.last() {
            let Played { judged, raised, .. } = device.play(last, SHIFT_US, REPLAYED, policy)?;
            self.replays += u32::from(judged.contains(&Signal::Replay));
            self.replays_caught += u32::from(raised.contains(&Signal::Replay));
        }
        Ok(())
    }

    fn table(&self) -> String {
        let mut table = Table::new();
        table.load_preset(ASCII_MARKDOWN).set_header(["Signal", "Sessions judged", "With a false alarm"]);
        for ((signal, judged), alarms) in self.judged.iter().zip(self.false_alarms.values()) {
            table.add_row([
                format!("{signal:?}"),
                format!("{judged} of {}", self.sessions),
                alarms.to_string(),
            ]);
        }
        format!("{table}\n\nReplays caught within a minute: {} of {}", self.replays_caught, self.replays)
    }
}

#[derive(Default)]
struct Device {
    memory: Memory,
    previous: Option<Session>,
}

#[derive(Default)]
struct Played {
    judged: BTreeSet<Signal>,
    raised: BTreeSet<Signal>,
    costs: Vec<Duration>,
}

impl Device {
    /// Plays a recording's first batches as a new session, and passes each challenge.
    fn play(
        &mut self,
        recording: &Recording,
        shift_us: i64,
        batches: usize,
        policy: &Policy,
    ) -> Result<Played> {
        let authenticate = |now| Authentication::new(now, &policy.teach_profile_methods, policy, now);
        let mut session = Session::attached(authenticate(Time(0))?, policy, Time(0))?;
        self.previous.iter_mut().for_each(|previous| session.follow(previous));

        let (mut windower, mut inspector, mut played) =
            (Windower::default(), Inspector::default(), Played::default());
        let close_us = |event: &Event| ((event.time_us + shift_us) / SECOND_US + 1) * SECOND_US;
        for second in recording.events.chunk_by(|one, other| close_us(one) == close_us(other)).take(batches) {
            let shifted = second.iter().map(|&event| Event { time_us: event.time_us + shift_us, ..event });
            let (events, now) = (timeline::pack(&shifted.collect::<Vec<_>>()), Time(close_us(&second[0])));
            let (sequence, touched) = (session.next_sequence(), is_touched(&events));
            let stamp = Stamp { sequence, boot: 0, digest: 0, clock_us: now.0, touched };
            let Arrival::Counted(timing) = session.receive(stamp, policy, now)? else { continue };

            let (windows, began) = (windower.extend(&events, &recording.phone), Instant::now());
            let clues = inspector.inspect(&events, &windows);
            let screened = session.screen(&clues, &self.memory, timing, policy, now);
            played.costs.push(began.elapsed());
            played.judged.extend(policy.signals.iter().filter(|signal| clues.bear_on(**signal)));
            if let Some(memory) = screened.memory {
                self.memory = memory;
            }
            if let Some(((signal, _), round)) =
                screened.raised.zip(session.verdict(Level::Standard, policy, now).round)
            {
                played.raised.insert(signal);
                session.report(round, StepUp::Passed(authenticate(now)?), policy, now)?;
            }
        }
        self.previous = Some(session);
        Ok(played)
    }
}
