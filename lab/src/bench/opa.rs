//! The peer for checks: OPA, answering one rule from memory over plain HTTP.

use std::{fs, path::Path};

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::{
    fleet::user,
    pace::{Run, at_rate},
    process::{Process, command, free_addresses},
};

const ONE_RULE: &str = "package bench\n\nallow if input.user != \"\"\n";

pub(super) struct Opa {
    pub(super) process: Process,
    http: reqwest::Client,
    url: reqwest::Url,
    _folder: TempDir,
}

impl Opa {
    pub(super) async fn start(program: &Path) -> Result<Self> {
        let (folder, [address]) = (tempfile::tempdir()?, free_addresses()?);
        fs::write(folder.path().join("bench.rego"), ONE_RULE)?;
        let arguments = [
            "run",
            "--server",
            "--skip-version-check",
            "--log-level=error",
            "--addr",
            &address,
            "bench.rego",
        ];
        Ok(Self {
            process: Process::start(command(program, &arguments, folder.path())?, &address).await?,
            http: reqwest::Client::builder().no_proxy().build()?,
            url: format!("http://{address}/v1/data/bench/allow").parse()?,
            _folder: folder,
        })
    }

    pub(super) async fn run(&self, per_second: u32, seconds: u32) -> Result<Run> {
        let ask = |number| {
            let request =
                self.http.post(self.url.clone()).json(&json!({ "input": { "user": user(number) } }));
            async move {
                let answer = request.send().await?.error_for_status()?.json::<Value>().await?;
                ensure!(answer["result"] == true, "OPA answered {answer}");
                Ok(())
            }
        };
        at_rate(per_second, seconds, ask).await.served()
    }
}
