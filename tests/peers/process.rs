//! Programs that a test starts, and the loopback ports that they listen on.

use std::{
    env,
    ffi::OsStr,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    process::{Child, Command},
};

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::NamedTempFile;
use tokio::net::{TcpSocket, TcpStream};

use crate::harness::eventually;

/// A port that stays the test's own, and refuses connections while no program listens on it.
pub struct Port(pub TcpSocket);

impl Port {
    pub fn new() -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        Self(socket)
    }

    pub fn address(&self) -> SocketAddr {
        self.0.local_addr().unwrap()
    }
}

/// The path of one of the pinned programs.
pub fn tool(name: &str) -> PathBuf {
    Path::new(&env::var_os("PEER_TOOLS").expect("run these tests with .ci/doors")).join(name)
}

/// A command that inherits no settings, such as a proxy.
pub fn command(program: impl AsRef<OsStr>, folder: impl AsRef<Path>) -> Command {
    let mut command = Command::new(program);
    command.env_clear().current_dir(folder);
    command
}

/// Runs a command that must succeed, and returns its standard output.
pub fn output(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Dropping it sends SIGKILL, and shows its log if the test is failing.
pub struct Process {
    pub child: Child,
    log: NamedTempFile,
}

impl Process {
    /// Starts a program, and waits until it listens on `port`.
    pub async fn listening(command: &mut Command, port: &Port) -> Self {
        let log = NamedTempFile::new().unwrap();
        let file = || log.as_file().try_clone().unwrap();
        let mut process = Self { child: command.stdout(file()).stderr(file()).spawn().unwrap(), log };
        eventually("a program to listen", async || {
            assert_eq!(process.child.try_wait().unwrap(), None, "{command:?}");
            TcpStream::connect(port.address()).await.is_ok()
        })
        .await;
        process
    }

    pub fn signal(&self, signal: Signal) {
        kill(Pid::from_raw(self.child.id().cast_signed()), signal).unwrap();
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&std::fs::read(&self.log).unwrap()).into_owned()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        }
    }
}
