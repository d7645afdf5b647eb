//! Starts the programs under test, on loopback.

use std::{net::TcpListener, path::Path, process::Stdio, time::Duration};

use anyhow::{Context, Result, bail};
use tokio::{
    net::TcpStream,
    process::{Child, Command},
};

use super::meter::Meter;

/// A program that listens. Dropping it stops the program.
pub(super) struct Process {
    pub(super) meter: Meter,
    _child: Child,
}

/// Runs in `folder` and without our environment, whose variables could name a real database.
pub(super) fn command(program: &Path, arguments: &[&str], folder: &Path) -> Result<Command> {
    let mut command = Command::new(std::path::absolute(program)?);
    command.args(arguments).current_dir(folder).env_clear().stderr(Stdio::inherit()).kill_on_drop(true);
    Ok(command)
}

pub(super) fn free_addresses<const N: usize>() -> Result<[String; N]> {
    let listeners = (0..N).map(|_| TcpListener::bind("127.0.0.1:0")).collect::<Result<Vec<_>, _>>()?;
    let addresses = listeners.iter().map(TcpListener::local_addr).collect::<Result<Vec<_>, _>>()?;
    Ok(std::array::from_fn(|index| addresses[index].to_string()))
}

impl Process {
    /// Returns once `address` takes connections.
    pub(super) async fn start(mut command: Command, address: &str) -> Result<Self> {
        let program = command.as_std().get_program().display().to_string();
        let mut child =
            command.stdout(Stdio::null()).spawn().with_context(|| format!("cannot run {program}"))?;
        while TcpStream::connect(address).await.is_err() {
            if let Some(status) = child.try_wait()? {
                bail!("{program} stopped with {status}");
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let process = child.id().with_context(|| format!("{program} has stopped"))?;
        Ok(Self { meter: Meter { process, postgres: false }, _child: child })
    }
}
