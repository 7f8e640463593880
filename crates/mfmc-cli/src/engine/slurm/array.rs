//! The folder of one job array, through which `mfmc` and its tasks talk.
//!
//! It holds `array.json`, and for each task N that has not been collected `N.inputs`, `N.log` and
//! in the end `N.outcome`. Each attempt has a folder of its own, and each file appears in one step,
//! so a task that was given up for lost can do no harm if it ends after all.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::engine::Batch;
use crate::simulator::{Outcome, Simulator, tail};

/// The version of the folder's format.
const VERSION: u32 = 1;

const MANIFEST: &str = "array.json";

/// Appears once `sbatch` has accepted the array.
const RECEIPT: &str = "submitted";

#[derive(Serialize, Deserialize)]
struct Manifest {
    version: u32,
    simulator: Simulator,
    batches: Vec<Batch>,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Array {
    pub(super) folder: PathBuf,
}

impl Array {
    /// Makes the folder, under a name that no other job has.
    pub(super) fn create(
        parent: &Path,
        simulator: &Simulator,
        batches: &[Batch],
        inputs: impl Fn(&Batch) -> Vec<f64>,
    ) -> Result<Self> {
        fs::create_dir_all(parent)?;
        let folder = tempfile::Builder::new().prefix("mfmc-").rand_bytes(12).tempdir_in(parent)?;
        let array = Self { folder: folder.path().into() };
        for (index, batch) in batches.iter().enumerate() {
            write(&array.file(index, "inputs"), &inputs(batch))?;
        }
        let manifest =
            Manifest { version: VERSION, simulator: simulator.clone(), batches: batches.to_vec() };
        write(&array.folder.join(MANIFEST), &manifest)?;
        Ok(Self { folder: folder.keep() })
    }

    /// The job's name in Slurm.
    pub(super) fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(super) fn note_submitted(&self) -> Result<()> {
        Ok(report::write_file(self.folder.join(RECEIPT), "")?)
    }

    pub(super) fn was_submitted(&self) -> bool {
        self.folder.join(RECEIPT).exists()
    }

    /// The tasks that have not been collected, each with its index.
    pub(super) fn open_tasks(&self) -> Result<Vec<(usize, Batch)>> {
        if !self.folder.join(MANIFEST).exists() {
            return Ok(Vec::new());
        }
        let tasks = self.manifest()?.batches.into_iter().enumerate();
        Ok(tasks.filter(|&(index, _)| self.file(index, "inputs").exists()).collect())
    }

    /// Evaluates one task, on the machine that Slurm chose for it.
    pub(super) fn run_task(&self, index: usize) -> Result<()> {
        let inputs: Vec<f64> = read(&self.file(index, "inputs"))?;
        let outcome = self.manifest()?.simulator.evaluate(&inputs);
        write(&self.file(index, "outcome"), &outcome)
    }

    pub(super) fn has_outcome(&self, index: usize) -> bool {
        self.file(index, "outcome").exists()
    }

    pub(super) fn outcome(&self, index: usize) -> Result<Outcome> {
        read(&self.file(index, "outcome"))
    }

    /// The end of what the task printed.
    pub(super) fn log(&self, index: usize) -> String {
        File::open(self.file(index, "log")).and_then(|file| tail(&file)).unwrap_or_default()
    }

    /// Marks a task as collected.
    pub(super) fn close_task(&self, index: usize) -> Result<()> {
        let inputs = self.file(index, "inputs");
        fs::remove_file(&inputs).with_context(|| format!("cannot remove {}", inputs.display()))
    }

    /// Removes the folder. If a task still has a file open, the next run tries again.
    pub(super) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    fn manifest(&self) -> Result<Manifest> {
        let manifest: Manifest = read(&self.folder.join(MANIFEST))?;
        ensure!(
            manifest.version == VERSION,
            "another version of mfmc made {}",
            self.folder.display()
        );
        Ok(manifest)
    }

    fn file(&self, index: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{index}.{extension}"))
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    Ok(report::write_file(path, serde_json::to_vec(value)?)?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parse = || anyhow::Ok(serde_json::from_slice(&fs::read(path)?)?);
    parse().with_context(|| format!("cannot read {}", path.display()))
}
