//! Runs the modules in `lab/python`, which train networks and the papers' comparison classifiers.

use std::{
    ffi::OsStr,
    path::Path,
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;

/// Prints those of its arguments that cannot be imported.
const MISSING: &str =
    "import importlib.util as u, sys; print(*(p for p in sys.argv[1:] if not u.find_spec(p)))";

/// The user's interpreter, with the options that every module takes.
pub struct Python<'a> {
    pub program: &'a Path,
    pub quick: bool,
    pub seed: u64,
}

impl Python<'_> {
    /// Says what to install unless all these packages can be imported. Call it before any long work.
    pub fn require(&self, packages: &[&str]) -> Result<()> {
        let missing = self.output(Command::new(self.program).args(["-c", MISSING]).args(packages))?;
        let missing: Vec<_> = missing.split_whitespace().collect();
        ensure!(
            missing.is_empty(),
            "{program} lacks {}. With Python 3.12 or later, run `{program} -m pip install -r {}`, or name \
             another Python with --python",
            missing.join(", "),
            folder().join("requirements.txt").display(),
            program = self.program.display(),
        );
        Ok(())
    }

    /// Runs `python -m MODULE ARGUMENTS --seed SEED [--quick]`, and reads the JSON that it prints. Its
    /// progress goes to standard error.
    pub fn run<T: DeserializeOwned>(&self, module: &str, arguments: &[&dyn AsRef<OsStr>]) -> Result<T> {
        let mut command = Command::new(self.program);
        command.args(["-B", "-m", module]).args(arguments).arg("--seed").arg(self.seed.to_string());
        command.args(self.quick.then_some("--quick"));
        // Modules of the working folder must not shadow ours, and sums must not depend on the core count.
        command.env("PYTHONPATH", folder()).env("PYTHONSAFEPATH", "1").env("OMP_NUM_THREADS", "1");
        let figures = self.output(&mut command).and_then(|text| Ok(serde_json::from_str(&text)?));
        figures.with_context(|| format!("the Python module {module} gave no figures"))
    }

    fn output(&self, command: &mut Command) -> Result<String> {
        let program = self.program.display();
        let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot run {program}; name a Python with --python"))?;
        ensure!(output.status.success(), "{program} ended with {}", output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}

/// In the checkout that this program was built from, or else in the one that it runs in.
fn folder() -> &'static Path {
    let built = Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/python"));
    if built.is_dir() { built } else { Path::new("lab/python") }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn require(program: &str, packages: &[&str]) -> Result<()> {
        Python { program: Path::new(program), quick: true, seed: 0 }.require(packages)
    }

    #[test]
    fn a_missing_package_is_named_with_the_command_that_installs_it() {
        require("python3", &["json"]).unwrap();
        let message = require("python3", &["json", "no_such_package"]).unwrap_err().to_string();
        assert!(message.starts_with("python3 lacks no_such_package. "), "{message}");
        assert!(message.contains("python3 -m pip install -r "), "{message}");
    }

    #[test]
    fn a_missing_python_is_named() {
        let message = require("no-such-python", &[]).unwrap_err().to_string();
        assert_eq!(message, "cannot run no-such-python; name a Python with --python");
    }
}
