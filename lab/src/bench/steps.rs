//! The measurements, in the order in which they are made.

use std::path::PathBuf;

use anyhow::Result;
use stillyou::demo::phone::Activity;
use tokio::try_join;

use super::{
    Arguments, ENROLMENT, MEASURED,
    checks::{Door, Load},
    console,
    fleet::Fleet,
    floor::Reference,
    history,
    meter::Cost,
    mlserver,
    opa::Opa,
    pace::timed,
    phone::{ENROLMENT_BATCHES, REFERENCE},
    profiles,
    report::Report,
    rig::Rig,
};

/// Long enough to fill the session reference, and the windows that wait to become samples.
const WARM_UP_SECONDS: u32 = 30;

/// The share of capacity at which batches are costed, and under which checks are timed.
const BUSY: f64 = 0.7;

/// The rate of checks beside that telemetry, and of those that show the cost at a light load.
const FEW_CHECKS_PER_SECOND: u32 = 1000;

const SIGN_INS_AT_ONCE: usize = 12;
const BATCHES_AT_ONCE: usize = 256;

pub(super) struct Bench<'a> {
    pub(super) report: Report,
    arguments: &'a Arguments,
    seconds: u32,
    fleet: Fleet,
    opa: Option<Opa>,
    rig: Rig,
    idle_bytes: u64,
}

fn peer(given: &Option<PathBuf>, name: &str) -> Option<PathBuf> {
    let found = given.clone().or_else(|| which::which(name).ok());
    if found.is_none() {
        eprintln!("There is no {name} on PATH and no --{name}, so nothing is compared with it");
    }
    found
}

impl<'a> Bench<'a> {
    pub(super) async fn start(arguments: &'a Arguments) -> Result<Self> {
        let opa = match peer(&arguments.opa, "opa") {
            Some(program) => Some(Opa::start(&program).await?),
            None => None,
        };
        let rig = Rig::start("").await?;
        let idle_bytes = rig.meter.bytes();
        eprintln!("Connecting {} simulated phones", arguments.phones);
        let fleet = Fleet::connect(&rig, arguments.phones.get() as usize).await?;
        Ok(Self {
            report: Report::default(),
            arguments,
            seconds: arguments.seconds.get(),
            fleet,
            opa,
            rig,
            idle_bytes,
        })
    }

    /// Gives each phone a profile and a session. Returns a rate of batches that the machine holds with ease.
    pub(super) async fn enrol(&mut self) -> Result<usize> {
        let Self { report, fleet, rig, .. } = self;
        let all = fleet.len();
        eprintln!("Enrolling");
        let start = fleet
            .each(all, SIGN_INS_AT_ONCE, async |phone, run| run.record(timed(phone.start(ENROLMENT)).await));
        report.cost("Start", rig.meter.measure(start).await?);
        let attach =
            fleet.each(all, SIGN_INS_AT_ONCE, async |phone, run| run.record(timed(phone.attach()).await));
        report.cost("Attach", rig.meter.measure(attach).await?);
        let enrol = fleet.each(all, BATCHES_AT_ONCE, async |phone, run| {
            for _ in 0..ENROLMENT_BATCHES {
                run.record(timed(phone.send(REFERENCE)).await);
            }
        });
        let enrolling = report.cost("batch, enrolling", rig.meter.measure(enrol).await?);
        let again = fleet.each(all, SIGN_INS_AT_ONCE, async |phone, run| {
            run.record(timed(async { phone.sign_in(MEASURED).await.and(phone.send(REFERENCE).await) }).await);
        });
        again.await?;
        Ok((enrolling.per_second as usize / 2).max(1))
    }

    pub(super) async fn telemetry(&mut self, rate: usize) -> Result<()> {
        let Self { report, fleet, rig, opa, seconds, .. } = self;
        let seconds = *seconds;
        eprintln!("Warming up");
        fleet.round(rate, WARM_UP_SECONDS).await?;
        let bytes = rig.meter.bytes().saturating_sub(self.idle_bytes);
        report.figure("kb_per_phone", bytes as f64 / 1e3 / fleet.len() as f64);

        eprintln!("Finding capacity");
        let capacity = fleet.capacity(rate + rate / 2, seconds).await?;
        report.figure("capacity", capacity as f64);

        eprintln!("Timing batches, and checks beside them");
        let checks = Load::new(rig, Door::Grpc, fleet.len()).await?;
        fleet.turn((capacity as f64 * BUSY).ceil() as usize, REFERENCE).await?;
        let batch = report.cost("batch", rig.meter.measure(fleet.stream(6 * seconds, REFERENCE)).await?);
        let (ours, beside) =
            try_join!(checks.run(FEW_CHECKS_PER_SECOND, seconds), fleet.stream(seconds, REFERENCE))?;
        beside.served()?;
        let mut opa_p99_ms = None;
        if let Some(opa) = opa {
            let (theirs, beside) =
                try_join!(opa.run(FEW_CHECKS_PER_SECOND, seconds), fleet.stream(seconds, REFERENCE))?;
            opa_p99_ms = beside.served().map(|_| Some(theirs.percentile_ms(99)))?;
        }
        report.figure("check_p99_ms", ours.percentile_ms(99));
        report.figure("opa_p99_ms", opa_p99_ms);
        report.figure("check_p99_over_opa", opa_p99_ms.map(|theirs| ours.percentile_ms(99) / theirs));

        history::settle(rig).await?;
        let reference = Reference::new()?;
        let floor_us = reference.floor()?.as_secs_f64() * 1e6;
        report.figure("floor_us", floor_us);
        report.figure("cpu_over_floor", batch.server_us / floor_us);
        report.figure("bytes_per_phone_minute", reference.bytes_per_minute() as f64);
        let mut theirs = None;
        if let Some(program) = peer(&self.arguments.mlserver, "mlserver") {
            theirs = Some(report.cost("MLServer", mlserver::measure(&program, &reference, seconds).await?));
        }
        report.figure("batches_over_mlserver", theirs.map(|theirs| theirs.total_us() / batch.total_us()));
        Ok(())
    }

    pub(super) async fn checks(&mut self, rate: usize) -> Result<()> {
        eprintln!("Timing each door");
        let many = self.arguments.checks_per_second.get();
        self.fleet.round(rate, 0).await?;
        history::settle(&self.rig).await?;
        for door in [Door::Envoy, Door::ForwardAuth, Door::AuthZen] {
            self.door(door, door.name(), many).await?;
        }
        self.door(Door::Grpc, "Check, light load", FEW_CHECKS_PER_SECOND).await?;
        let ours = self.door(Door::Grpc, Door::Grpc.name(), many).await?;
        let mut theirs = None;
        if let Some(opa) = &self.opa {
            for (name, per_second) in [("OPA, light load", FEW_CHECKS_PER_SECOND), ("OPA", many)] {
                opa.run(per_second, 1).await?;
                let cost = opa.process.meter.measure(opa.run(per_second, self.seconds)).await?;
                theirs = Some(self.report.cost(name, cost));
            }
        }
        self.report.figure("checks_over_opa", theirs.map(|theirs| theirs.total_us() / ours.total_us()));

        eprintln!("Storing {} sessions", self.arguments.stored);
        history::store(&self.rig, self.arguments.stored).await?;
        let among_many = self.door(Door::Grpc, "Check, many stored", many).await?;
        self.report.figure("check_cost_growth", among_many.total_us() / ours.total_us());
        Ok(())
    }

    async fn door(&mut self, door: Door, name: &str, per_second: u32) -> Result<Cost> {
        let load = Load::new(&self.rig, door, self.fleet.len()).await?;
        // Once for each session, so that its token is known.
        load.run(per_second / 2 + 1, (2 * self.fleet.len() as u32).div_ceil(per_second).min(self.seconds))
            .await?;
        Ok(self.report.cost(name, self.rig.meter.measure(load.run(per_second, self.seconds)).await?))
    }

    pub(super) async fn other_work(&mut self, rate: usize) -> Result<()> {
        eprintln!("Timing other work");
        let Self { report, fleet, rig, seconds, .. } = self;
        for activity in
            [Activity::Swiping, Activity::Walking, Activity::Typing, Activity::Tapping, Activity::Resting]
        {
            fleet.turn(rate, activity).await?;
            let name = format!("batch, {activity:?}").to_lowercase();
            report.cost(name, rig.meter.measure(fleet.stream(*seconds, activity)).await?);
        }
        let push = fleet.each(rate, BATCHES_AT_ONCE, async |phone, run| {
            for _ in 0..*seconds {
                run.record(timed(phone.push()).await);
            }
        });
        report.cost("Push", rig.meter.measure(push).await?);
        profiles::measure(rig, report).await?;
        console::measure(rig, report).await
    }
}
