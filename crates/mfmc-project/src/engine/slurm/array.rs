//! The folder of one job array, through which `mfmc` and its tasks talk.
//!
//! It holds `array.json`, and for each task N that has not been collected `N.inputs`, `N.log` and
//! in the end `N.outcome`, or `N.partial` if Slurm ended it early.
//! Each attempt has a folder of its own, and each file appears in one step,
//! so a task that was given up for lost can do no harm if it ends after all.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde::{Deserialize, Serialize};

use crate::engine::{Batch, Draw};
use crate::simulator::{Failure, Outcome, Simulator, tail};
use crate::{Cancel, Error, Result};

const MANIFEST: &str = "array.json";

/// Appears once `sbatch` has accepted the array.
const RECEIPT: &str = "submitted";

/// How long after a simulator has died of Slurm's signal the task itself may get it.
const SIGNAL_DELAY: Duration = Duration::from_millis(200);

/// To collect the tasks the simulator is skipped, so those of any release can be.
#[derive(Serialize, Deserialize)]
struct Manifest<S> {
    simulator: S,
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
        draw: Draw<'_>,
    ) -> Result<Self> {
        let folder = fs::create_dir_all(parent)
            .and_then(|()| {
                tempfile::Builder::new().prefix("mfmc-").rand_bytes(12).tempdir_in(parent)
            })
            .map_err(Error::io("write to", parent))?;
        let array = Self { folder: folder.path().into() };
        for (index, batch) in batches.iter().enumerate() {
            write(&array.file(index, "inputs"), &draw(batch)?)?;
        }
        write(&array.folder.join(MANIFEST), &Manifest { simulator, batches: batches.to_vec() })?;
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
        let tasks = read::<Manifest<IgnoredAny>>(&self.folder.join(MANIFEST))?
            .batches
            .into_iter()
            .enumerate();
        Ok(tasks.filter(|&(index, _)| self.file(index, "inputs").exists()).collect())
    }

    /// Evaluates one task, on the machine that Slurm chose for it. One that Slurm has requeued
    /// goes on from the rows that it had finished.
    pub(super) fn run_task(&self, index: usize, cancel: &Cancel) -> Result<()> {
        let inputs: Vec<f64> = read(&self.file(index, "inputs"))?;
        let Manifest::<Simulator> { simulator, batches } = read(&self.folder.join(MANIFEST))?;
        let earlier = self.outcome(index)?;
        let is_requeued = earlier.is_some();
        let Outcome { mut outputs, seconds, discarded, .. } = earlier.unwrap_or_default();
        let done = inputs.len() / batches[index].size() as usize * outputs.row_count() as usize;
        if done == inputs.len() {
            return Ok(());
        }
        let mut outcome = simulator.evaluate(&inputs[done..], true, cancel);
        let appended = outputs.append(std::mem::take(&mut outcome.outputs));
        (outcome.outputs, outcome.failure) = (outputs, appended.err().or(outcome.failure));
        outcome.seconds += seconds;
        outcome.discarded += discarded + u64::from(is_requeued);
        if outcome.failure.is_some() {
            std::thread::sleep(SIGNAL_DELAY);
            if cancel.is_raised() {
                outcome.failure = Some(Failure::Interrupted);
                return write(&self.file(index, "partial"), &outcome);
            }
        }
        write(&self.file(index, "outcome"), &outcome)
    }

    pub(super) fn has_started(&self, index: usize) -> bool {
        self.file(index, "log").exists()
    }

    pub(super) fn has_finished(&self, index: usize) -> bool {
        self.file(index, "outcome").exists()
    }

    pub(super) fn was_interrupted(&self, index: usize) -> bool {
        self.file(index, "partial").exists()
    }

    /// What a task has done, if it has written that.
    pub(super) fn outcome(&self, index: usize) -> Result<Option<Outcome>> {
        let paths = ["outcome", "partial"].map(|kind| self.file(index, kind));
        paths.iter().find(|path| path.exists()).map(|path| read(path)).transpose()
    }

    /// The end of what the task printed.
    pub(super) fn log(&self, index: usize) -> String {
        File::open(self.file(index, "log")).and_then(|file| tail(&file)).unwrap_or_default()
    }

    /// Marks a task as collected.
    pub(super) fn close_task(&self, index: usize) -> Result<()> {
        let inputs = self.file(index, "inputs");
        fs::remove_file(&inputs).map_err(Error::io("remove", &inputs))
    }

    /// Removes the folder. If a task still has a file open, the next run tries again.
    pub(super) fn remove(&self) {
        let _ = fs::remove_dir_all(&self.folder);
    }

    fn file(&self, index: usize, extension: &str) -> PathBuf {
        self.folder.join(format!("{index}.{extension}"))
    }
}

fn write(path: &Path, value: &impl Serialize) -> Result<()> {
    let json =
        serde_json::to_vec(value).map_err(io::Error::from).map_err(Error::io("write", path))?;
    Ok(report::write_file(path, json)?)
}

fn read<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let parsed = fs::read(path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?));
    parsed.map_err(Error::io("read", path))
}
