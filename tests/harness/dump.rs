//! Postgres's own programs, for tests of backups and of what a dump holds.

use tokio::process::Command;

use super::POSTGRES;

/// Runs one of Postgres's programs, which must succeed, and returns its output.
pub async fn postgres_program(name: &str, arguments: &[&str]) -> String {
    let output = Command::new(POSTGRES.bin_dir().join(name)).args(arguments).output().await.unwrap();
    assert!(output.status.success(), "{name}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The whole database as SQL.
pub async fn dump(database: &str) -> String {
    postgres_program("pg_dump", &[database]).await
}
