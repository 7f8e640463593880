//! Sends batches to Slurm as job arrays, and collects them, in this run or a later one.
//!
//! An array is found again by its name, which is chosen and saved before it is submitted. So there
//! is no moment at which `mfmc` can die and forget a job.

mod array;
mod client;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Batch;
use crate::simulator::{Failure, Outcome, Simulator, quoting};
use crate::store::SeriesId;
use array::Array;

/// How long a shared file system may take to show the outcome of a task that ended well.
const FILE_DELAY: Duration = Duration::from_secs(60);

/// How long `squeue` may keep failing, as it does while Slurm restarts.
const OUTAGE: Duration = Duration::from_secs(600);

/// Evaluates one task of an array. This is what a job script runs.
pub(crate) fn run_task(folder: PathBuf, index: usize) -> Result<()> {
    Array { folder }.run_task(index)
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct TaskId {
    array: Array,
    index: usize,
}

struct Task {
    batch: Batch,
    /// When Slurm first had it as completed, or not at all.
    gone_since: Option<Instant>,
    /// Whether it had yet to start when Slurm was last asked.
    was_pending: bool,
}

/// The tasks that have not been collected.
pub(super) struct Cluster {
    folder: PathBuf,
    max_tasks: usize,
    /// The most tasks of one array that run at once.
    throttle: Option<usize>,
    tasks: BTreeMap<TaskId, Task>,
    /// Tasks that have an outcome, or else the reason why they never will.
    ended: Vec<(TaskId, Option<String>)>,
    last_submission: Instant,
    next_look: Instant,
    failing_since: Option<Instant>,
}

impl Cluster {
    /// Takes over the tasks that earlier runs left in an output folder.
    pub(super) fn resume(out: &Path, max_tasks: usize, throttle: Option<usize>) -> Result<Self> {
        let folder = std::path::absolute(out.join("slurm"))?;
        let mut tasks = BTreeMap::new();
        for entry in folder.read_dir().into_iter().flatten() {
            let array = Array { folder: entry?.path() };
            let open = array.open_tasks()?;
            if open.is_empty() && array.name().starts_with("mfmc-") {
                array.remove();
            }
            for (index, batch) in open {
                tasks.insert(TaskId { array: array.clone(), index }, Task::new(batch));
            }
        }
        let now = Instant::now();
        let (last_submission, next_look) = (now, now);
        Ok(Self {
            folder,
            max_tasks,
            throttle,
            tasks,
            ended: Vec::new(),
            last_submission,
            next_look,
            failing_since: None,
        })
    }

    /// The samples of a series that are with Slurm.
    pub(super) fn awaited(&self, series: SeriesId) -> Vec<Range<u64>> {
        let parts = self.tasks.values().flat_map(|task| &task.batch.parts);
        parts.filter(|part| part.series == series).map(|part| part.samples.clone()).collect()
    }

    /// The names of the jobs with open tasks, separated by commas.
    pub(super) fn job_names(&self) -> Option<String> {
        let names: BTreeSet<String> = self.tasks.keys().map(|id| id.array.name()).collect();
        (!names.is_empty()).then(|| Vec::from_iter(names).join(","))
    }

    /// How many tasks may be submitted now. Waiting for room for many keeps the arrays few.
    pub(super) fn room(&self) -> usize {
        let room = self.max_tasks.saturating_sub(self.tasks.len());
        if room >= self.max_tasks.div_ceil(10) { room } else { 0 }
    }

    pub(super) fn submit(
        &mut self,
        simulator: &Simulator,
        options: &[String],
        batches: Vec<Batch>,
        inputs: impl Fn(&Batch) -> Vec<f64>,
    ) -> Result<()> {
        let array = Array::create(&self.folder, simulator, &batches, inputs)?;
        let throttle = self.throttle.map_or_else(String::new, |limit| format!("%{limit}"));
        let indices = format!("0-{}{throttle}", batches.len() - 1);
        // After an error the folder stays, because `sbatch` can time out on a job that it queued.
        client::submit(&array.folder, &array.name(), &indices, options)?;
        array.note_submitted()?;
        for (index, batch) in batches.into_iter().enumerate() {
            self.tasks.insert(TaskId { array: array.clone(), index }, Task::new(batch));
        }
        self.last_submission = Instant::now();
        self.next_look = self.next_look.min(self.last_submission + Duration::from_secs(1));
        Ok(())
    }

    /// A task that has ended, if any has. It stays open until it is forgotten.
    pub(super) fn next_ended(&mut self) -> Result<Option<(TaskId, Batch, Outcome)>> {
        if self.ended.is_empty() && Instant::now() >= self.next_look {
            self.look()?;
            let pause = self.last_submission.elapsed() / 10;
            self.next_look =
                Instant::now() + pause.clamp(Duration::from_millis(500), Duration::from_secs(30));
        }
        let Some((id, loss)) = self.ended.pop() else { return Ok(None) };
        let outcome = match loss {
            None => id.array.outcome(id.index)?,
            Some(_) if !id.array.was_submitted() => Failure::Unsent.into(),
            Some(loss) => Failure::Run(quoting(&loss, &id.array.log(id.index))).into(),
        };
        let batch = self.tasks[&id].batch.clone();
        Ok(Some((id, batch, outcome)))
    }

    pub(super) fn forget(&mut self, id: TaskId) -> Result<()> {
        id.array.close_task(id.index)?;
        self.tasks.remove(&id);
        if self.tasks.keys().all(|other| other.array != id.array) {
            id.array.remove();
        }
        Ok(())
    }

    /// Asks Slurm first and looks for outcomes second, so that no task can end in between unseen.
    fn look(&mut self) -> Result<()> {
        let Some(names) = self.job_names() else { return Ok(()) };
        let states = match client::states(&names) {
            Ok(states) => states,
            Err(error) => return self.bear_with(error),
        };
        self.failing_since = None;
        for (id, task) in &mut self.tasks {
            let state = states.get(&(id.array.name(), id.index)).map(String::as_str);
            if id.array.has_outcome(id.index) {
                self.ended.push((id.clone(), None));
            } else if task.is_lost(state, &id.array) {
                let state = state.unwrap_or("no longer listed");
                self.ended.push((id.clone(), Some(format!("left no result in Slurm ({state})"))));
            }
        }
        Ok(())
    }

    fn bear_with(&mut self, error: anyhow::Error) -> Result<()> {
        if error.is::<std::io::Error>()
            || self.failing_since.is_some_and(|since| since.elapsed() > OUTAGE)
        {
            return Err(error);
        }
        if self.failing_since.is_none() {
            eprintln!(
                "warning: {error:#}\nmfmc keeps asking for {} minutes",
                OUTAGE.as_secs() / 60
            );
            self.failing_since = Some(Instant::now());
        }
        Ok(())
    }
}

impl Task {
    fn new(batch: Batch) -> Self {
        Self { batch, gone_since: None, was_pending: false }
    }

    /// Whether a task that has no outcome, and this state in Slurm, will never have one.
    fn is_lost(&mut self, state: Option<&str>, array: &Array) -> bool {
        let was_pending = std::mem::replace(&mut self.was_pending, state == Some("PENDING"));
        match state {
            // A task that ran stays listed for some minutes. One that is cancelled first does not.
            None if was_pending || !array.was_submitted() => true,
            None | Some("COMPLETED") => {
                self.gone_since.get_or_insert_with(Instant::now).elapsed() > FILE_DELAY
            }
            Some(state) => client::has_ended(state),
        }
    }
}
