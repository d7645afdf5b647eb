//! The process's own use of the machine, under the names that every Prometheus client gives it.

use std::fs;

use nix::sys::{
    resource::{Resource, UsageWho, getrlimit, getrusage},
    time::TimeValLike,
};
use prometheus_client::{
    metrics::{counter::ConstCounter, gauge::ConstGauge},
    registry::Registry,
};

/// Adds what this system can tell: memory and open files are read from Linux's `/proc`.
pub fn register(page: &mut Registry) {
    if let Ok(usage) = getrusage(UsageWho::RUSAGE_SELF) {
        let seconds = (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6;
        page.register("cpu_seconds", "Processor time used", ConstCounter::new(seconds));
    }
    for (name, help, value) in [
        ("resident_memory_bytes", "Resident memory", resident_bytes()),
        ("open_fds", "Open files, connections included", open_files()),
        ("max_fds", "The limit on open files", getrlimit(Resource::RLIMIT_NOFILE).ok().map(|(soft, _)| soft)),
    ] {
        if let Some(value) = value {
            page.register(name, help, ConstGauge::new(value as f64));
        }
    }
}

fn resident_bytes() -> Option<u64> {
    let status = fs::read_to_string("/proc/self/status").ok()?;
    let size = status.lines().find_map(|line| line.strip_prefix("VmRSS:"))?;
    Some(size.trim_end_matches("kB").trim().parse::<u64>().ok()? * 1024)
}

/// Since Linux 6.2 the folder's size is the count, which spares listing every phone's connection.
fn open_files() -> Option<u64> {
    const FOLDER: &str = "/proc/self/fd";
    match fs::metadata(FOLDER).ok()?.len() {
        0 => Some(fs::read_dir(FOLDER).ok()?.count() as u64),
        count => Some(count),
    }
}
