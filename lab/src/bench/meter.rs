//! Measures what a load costs the processes that this one has started.

use std::{
    collections::HashMap,
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use sysinfo::{Pid, Process, ProcessRefreshKind, ProcessesToUpdate, System};

use super::pace::Run;

/// Postgres starts and stops processes as it likes, and one that has gone cannot be asked.
const SAMPLE_EVERY: Duration = Duration::from_millis(500);

/// Processor time and latency per request.
#[derive(Clone, Copy, Serialize)]
pub(super) struct Cost {
    pub(super) per_second: f64,
    /// In StillYou, or in the peer.
    pub(super) server_us: f64,
    pub(super) postgres_us: f64,
    pub(super) p50_ms: f64,
    pub(super) p99_ms: f64,
}

impl Cost {
    pub(super) fn total_us(&self) -> f64 {
        self.server_us + self.postgres_us
    }
}

/// Which program a load is charged to.
#[derive(Clone, Copy)]
pub(super) struct Meter {
    pub(super) process: u32,
    /// Whether it uses our Postgres.
    pub(super) postgres: bool,
}

impl Meter {
    pub(super) async fn measure(self, load: impl Future<Output = Result<Run>>) -> Result<Cost> {
        let mut system = System::new();
        let before = self.processor_ms(&mut system);
        let (running, stopped) = mpsc::channel::<()>();
        let sampler = thread::spawn(move || {
            let mut after = HashMap::new();
            loop {
                let waited = stopped.recv_timeout(SAMPLE_EVERY);
                after.extend(self.processor_ms(&mut system));
                if waited != Err(RecvTimeoutError::Timeout) {
                    return after;
                }
            }
        });
        let began = std::time::Instant::now();
        let run = load.await?.served()?;
        let seconds = began.elapsed().as_secs_f64();
        drop(running);
        let after = sampler.join().map_err(|_| anyhow!("the meter crashed"))?;
        ensure!(run.len() > 0, "no request was made");
        let each_us = |postgres: bool| {
            let own = after.iter().filter(|((_, is_postgres), _)| *is_postgres == postgres);
            let spent = own.map(|(process, ms)| ms.saturating_sub(before.get(process).copied().unwrap_or(0)));
            spent.sum::<u64>() as f64 * 1e3 / run.len() as f64
        };
        Ok(Cost {
            per_second: run.len() as f64 / seconds,
            server_us: each_us(false),
            postgres_us: each_us(true),
            p50_ms: run.percentile_ms(50),
            p99_ms: run.percentile_ms(99),
        })
    }

    /// The program's resident memory.
    pub(super) fn bytes(self) -> u64 {
        let (mut system, pid) = (System::new(), Pid::from_u32(self.process));
        system.refresh_processes(ProcessesToUpdate::Some(&[pid]), false);
        system.process(pid).map_or(0, Process::memory)
    }

    /// By process, and whether that belongs to Postgres.
    fn processor_ms(self, system: &mut System) -> HashMap<(Pid, bool), u64> {
        let wanted = ProcessRefreshKind::nothing().without_tasks().with_cpu();
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, wanted);
        let descends = |process: &Process, from: u32| {
            std::iter::successors(Some(process.pid()), |pid| system.process(*pid)?.parent())
                .any(|pid| pid.as_u32() == from)
        };
        let charge = |process: &Process| {
            let postgres =
                self.postgres && process.name() == "postgres" && descends(process, std::process::id());
            (postgres || descends(process, self.process))
                .then(|| ((process.pid(), postgres), process.accumulated_cpu_time()))
        };
        system.processes().values().filter_map(charge).collect()
    }
}
