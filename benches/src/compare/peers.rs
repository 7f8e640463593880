//! Installs the pinned peers, and runs the scripts that time them.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use tempfile::TempDir;

pub(crate) const SCRIPTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/peers");
const ENVIRONMENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../target/peers");

/// A Python with the peers, and a scratch folder in which their scripts run.
pub(crate) struct Peers {
    python: PathBuf,
    scratch: TempDir,
}

impl Peers {
    /// Uses `python`, or else a virtual environment with the versions in `requirements.txt`.
    pub(crate) fn new(python: Option<PathBuf>) -> Result<Self> {
        let python = match python {
            Some(python) => std::path::absolute(python)?,
            None => {
                install().context("cannot install the peers; they need Python 3.11 or later")?
            }
        };
        Ok(Self { python, scratch: tempfile::tempdir()? })
    }

    /// The scripts' working folder, for arrays that are too large for JSON.
    pub(crate) fn folder(&self) -> &Path {
        self.scratch.path()
    }

    /// Gives `request` to a script in `peers/`, and returns its answer.
    pub(crate) fn run<T: DeserializeOwned>(
        &self,
        script: &str,
        request: serde_json::Value,
    ) -> Result<T> {
        std::fs::write(self.folder().join("request.json"), request.to_string())?;
        let answer = output(&mut self.command(script))?;
        serde_json::from_slice(&answer).with_context(|| format!("reading {script}"))
    }

    /// The command that runs a script in `peers/` on one thread.
    pub(crate) fn command(&self, script: &str) -> Command {
        let mut command = Command::new(&self.python);
        command.arg(Path::new(SCRIPTS).join(script)).current_dir(self.folder());
        for threads in ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS"] {
            command.env(threads, "1");
        }
        // These would keep OpenBLAS from choosing its best kernels.
        command.env_remove("OPENBLAS_CORETYPE").env_remove("OPENBLAS_L2_SIZE");
        command
    }
}

fn install() -> Result<PathBuf> {
    let python = Path::new(ENVIRONMENT).join("bin/python");
    if !python.exists() {
        eprintln!("installing the peers");
        output(Command::new("python3").args(["-m", "venv", ENVIRONMENT]))?;
    }
    let requirements = Path::new(SCRIPTS).join("requirements.txt");
    output(Command::new(&python).args(["-m", "pip", "install", "-q", "-r"]).arg(requirements))?;
    Ok(python)
}

fn output(command: &mut Command) -> Result<Vec<u8>> {
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("{command:?}"))?;
    ensure!(output.status.success(), "{command:?} ended with {}", output.status);
    Ok(output.stdout)
}
