//! Sends batches to Slurm as job arrays, and collects them, in this run or a later one.
//!
//! An array is found again by its name, which is chosen and saved before it is submitted. So there
//! is no moment at which `mfmc` can die and forget a job.

mod array;
mod client;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::{Batch, Draw, Engine};
use crate::folder::SLURM;
use crate::simulator::{Failure, Outcome, Simulator, quoting};
use crate::study::ModelSettings;
use crate::timing::Line;
use crate::{Cancel, Error, Event, Options, Result};
use array::Array;
use client::Listed;

/// The seconds that a task should take at least.
const SECONDS: f64 = 60.0;

/// The tasks that a model's runs are spread over, before it has been timed.
const FIRST_TASKS: u64 = 100;

/// How long a shared file system may take to show the outcome of a task that ended well.
const FILE_DELAY: Duration = Duration::from_secs(60);

/// How long `squeue` may keep failing, as it does while Slurm restarts.
const OUTAGE: Duration = Duration::from_secs(600);

/// Evaluates one task of a Slurm job array, whose job script gives its folder and its index.
///
/// # Errors
/// [`Error::Io`] if the folder cannot be used.
pub fn run_task(folder: PathBuf, index: usize, cancel: &Cancel) -> Result<()> {
    Array { folder }.run_task(index, cancel)
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct TaskId {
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
pub(crate) struct Cluster {
    folder: PathBuf,
    max_tasks: usize,
    options: Options,
    tasks: BTreeMap<TaskId, Task>,
    /// Tasks that are over, with the reason if they did not finish.
    ended: Vec<(TaskId, Option<Failure>)>,
    returned: Vec<TaskId>,
    /// The reasons for waiting that the user has been told of.
    reasons: BTreeSet<String>,
    last_submission: Instant,
    next_look: Instant,
    failing_since: Option<Instant>,
}

impl Cluster {
    /// Takes over the tasks that earlier runs left in an output folder.
    pub(crate) fn resume(out: Option<&Path>, max_tasks: usize, options: &Options) -> Result<Self> {
        let folder = out.map(|out| out.join(SLURM)).unwrap_or_default();
        let mut tasks = BTreeMap::new();
        let arrays = folder.read_dir().into_iter().flatten().flatten();
        let arrays = arrays.map(|entry| Array { folder: entry.path() });
        for array in arrays.filter(|array| array.name().starts_with("mfmc-")) {
            let open = array.open_tasks()?;
            if open.is_empty() {
                array.remove();
            }
            for (index, batch) in open {
                tasks.insert(TaskId { array: array.clone(), index }, Task::new(batch));
            }
        }
        Ok(Self {
            folder,
            max_tasks,
            options: options.clone(),
            tasks,
            ended: Vec::new(),
            returned: Vec::new(),
            reasons: BTreeSet::new(),
            last_submission: Instant::now(),
            next_look: Instant::now(),
            failing_since: None,
        })
    }

    /// The command that cancels the open tasks, if there are any. `scancel` takes one name.
    pub(crate) fn cancel_command(&self) -> Option<String> {
        let each = self.job_names().into_iter().map(|name| format!("scancel --name={name}"));
        Some(Vec::from_iter(each).join("; ")).filter(|command| !command.is_empty())
    }

    fn job_names(&self) -> Vec<String> {
        Vec::from_iter(BTreeSet::from_iter(self.tasks.keys().map(|id| id.array.name())))
    }

    /// Asks Slurm first and looks for outcomes second, so that no task can end in between unseen.
    fn look(&mut self) -> Result<()> {
        let listing = match client::list(&self.job_names()) {
            Ok(listing) => listing,
            Err(error) => return self.bear_with(error),
        };
        self.failing_since = None;
        for (id, task) in &mut self.tasks {
            let listed = listing.get(&(id.array.name(), id.index));
            if id.array.has_finished(id.index) {
                self.ended.push((id.clone(), None));
            } else if let Some(failure) = task.loss(listed, id) {
                self.ended.push((id.clone(), Some(failure)));
            } else if let Some(Listed { reason, .. }) = listed.filter(|_| task.was_pending)
                && !["", "None"].contains(&reason.as_str())
                && self.reasons.insert(reason.clone())
            {
                self.options.send(Event::Note(format!("Tasks are pending in Slurm: {reason}")));
            }
        }
        Ok(())
    }

    fn bear_with(&mut self, error: Error) -> Result<()> {
        if matches!(error, Error::Io { .. })
            || self.failing_since.is_some_and(|since| since.elapsed() > OUTAGE)
        {
            return Err(error);
        }
        if self.failing_since.is_none() {
            let minutes = OUTAGE.as_secs() / 60;
            self.options
                .send(Event::Warning(format!("{error}\nmfmc keeps asking for {minutes} minutes")));
            self.failing_since = Some(Instant::now());
        }
        Ok(())
    }
}

impl Engine for Cluster {
    /// Waiting for room for many keeps the arrays few.
    fn room(&self) -> usize {
        let room = self.max_tasks.saturating_sub(self.tasks.len());
        if room >= self.max_tasks.div_ceil(10) { room } else { 0 }
    }

    fn batch_size(&self, timing: Option<Line>, runs: u64, at_most: f64) -> u64 {
        timing.map_or(runs.div_ceil(FIRST_TASKS), |line| line.batch_size(SECONDS, at_most))
    }

    fn start(
        &mut self,
        model: &ModelSettings,
        simulator: &Arc<Simulator>,
        batches: Vec<Batch>,
        draw: Draw<'_>,
    ) -> Result<()> {
        let command = match &self.options.task_command {
            Some(command) => command.clone(),
            None => {
                let program =
                    std::env::current_exe().map_err(Error::io("find", Path::new("mfmc")))?;
                vec![program.into(), "task".into()]
            }
        };
        let array = Array::create(&self.folder, simulator, &batches, draw)?;
        let throttle = self.options.jobs.map_or_else(String::new, |limit| format!("%{limit}"));
        let indices = format!("0-{}{throttle}", batches.len() - 1);
        let options = model.sbatch_options.as_deref().unwrap_or_default();
        // After an error the folder stays, because `sbatch` can time out on a job that it queued.
        client::submit(&array.folder, &array.name(), &indices, options, &command)?;
        array.note_submitted()?;
        for (index, batch) in batches.into_iter().enumerate() {
            self.tasks.insert(TaskId { array: array.clone(), index }, Task::new(batch));
        }
        self.last_submission = Instant::now();
        self.next_look = self.next_look.min(self.last_submission + Duration::from_secs(1));
        Ok(())
    }

    fn open(&self) -> Vec<&Batch> {
        self.tasks.values().map(|task| &task.batch).collect()
    }

    /// It does not wait: Slurm is asked at its own pace.
    fn next_ended(&mut self, _: Duration) -> Result<Option<(Batch, Outcome)>> {
        if self.ended.is_empty() && !self.tasks.is_empty() && Instant::now() >= self.next_look {
            self.look()?;
            let pause = self.last_submission.elapsed() / 10;
            self.next_look =
                Instant::now() + pause.clamp(Duration::from_millis(500), Duration::from_secs(30));
        }
        let Some((id, loss)) = self.ended.pop() else { return Ok(None) };
        let mut outcome = id.array.outcome(id.index)?.unwrap_or_default();
        outcome.is_unstarted = loss.is_some() && !id.array.has_started(id.index);
        outcome.failure = loss.or(outcome.failure);
        let task = self.tasks.remove(&id).expect("an ended task is open");
        self.returned.push(id);
        Ok(Some((task.batch, outcome)))
    }

    fn release(&mut self) -> Result<()> {
        while let Some(id) = self.returned.pop() {
            id.array.close_task(id.index)?;
            if self.tasks.keys().chain(&self.returned).all(|other| other.array != id.array) {
                id.array.remove();
            }
        }
        Ok(())
    }
}

impl Task {
    fn new(batch: Batch) -> Self {
        Self { batch, gone_since: None, was_pending: false }
    }

    /// Why a task that has not finished never will, if so.
    fn loss(&mut self, listed: Option<&Listed>, id: &TaskId) -> Option<Failure> {
        let state = listed.map(|listed| listed.state.as_str());
        let was_pending = std::mem::replace(&mut self.was_pending, state == Some("PENDING"));
        let name = state.unwrap_or("no longer listed");
        let remedy = match state {
            None if !id.array.was_submitted() => return Some(Failure::Unsent),
            Some("PREEMPTED" | "NODE_FAIL" | "BOOT_FAIL") => {
                return Some(Failure::Displaced(name.into()));
            }
            // A task that is warned of its end writes what it has, and ends well.
            None | Some("COMPLETED") if id.array.was_interrupted(id.index) => {
                return Some(Failure::Displaced("signalled".into()));
            }
            Some("TIMEOUT") => "; raise `time` in its `slurm` table, or lower its `batch`",
            Some("OUT_OF_MEMORY") => "; raise `mem` in its `slurm` table",
            Some("CANCELLED" | "DEADLINE" | "FAILED") => "",
            // A task that ran stays listed for some minutes. One that is cancelled first does not.
            None if was_pending => "",
            None | Some("COMPLETED") => {
                let gone_since = self.gone_since.get_or_insert_with(Instant::now);
                (gone_since.elapsed() > FILE_DELAY).then_some("")?
            }
            // It is yet to end, or Slurm has requeued it.
            Some(_) => return None,
        };
        let problem = format!("left no result in Slurm ({name}){remedy}");
        Some(Failure::Stopped(quoting(&problem, &id.array.log(id.index))))
    }
}
