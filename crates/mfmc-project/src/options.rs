//! How a front end steers a study and hears from it.

use std::ffi::OsString;
use std::fs::Metadata;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::{Error, Result};

/// All about a run that is not in the study file. None of it changes an estimate while the
/// budget lasts.
#[derive(Clone, Default)]
pub struct Options {
    /// The batches to run at once: by default one for each core, or 1 with Dakota or UM-Bridge
    /// models. On Slurm, the tasks of each array that run at once.
    pub jobs: Option<NonZeroUsize>,
    /// The models whose stored runs no longer hold. Naming one agrees to pay for them again.
    pub rerun: Vec<String>,
    /// Whether the other models' stored runs hold, whatever has changed.
    pub keep_runs: bool,
    /// Whether what goes to unused, failed and slow runs may come on top of the budget.
    pub overspend: bool,
    /// Stops the run.
    pub cancel: Cancel,
    /// Hears what happens, from any thread.
    pub events: Option<Listener>,
    /// The files that the front end prints to, which are no part of any model.
    pub own_output: Vec<Metadata>,
    /// The command that calls [`run_task`](crate::run_task) with the two arguments that follow it.
    /// By default it is this program, with the argument `task`.
    pub task_command: Option<Vec<OsString>>,
}

type Listener = Arc<dyn Fn(Event) + Send + Sync>;

impl Options {
    pub(crate) fn send(&self, event: Event) {
        if let Some(listener) = &self.events {
            listener(event);
        }
    }

    pub(crate) fn agrees_to_overspend(&self) -> bool {
        self.overspend || !self.rerun.is_empty()
    }
}

/// Something that happened while a study ran.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// A round is about to spend.
    Forecast {
        /// The cost of its runs.
        round: f64,
        /// The cost of the whole plan as it stands.
        plan: f64,
    },
    /// Runs begin.
    Began {
        /// What they are for, such as "Pilot".
        title: &'static str,
        /// Their number.
        runs: u64,
    },
    /// Those runs are under way. It comes several times a second.
    Progress {
        /// The number that have ended.
        done: u64,
        /// Their share of the time, which is NaN until a model has been timed.
        share: f64,
    },
    /// Those runs are over, for better or worse.
    Ended,
    /// Something that the user would want to know.
    Note(String),
    /// Something went wrong, and the study goes on.
    Warning(String),
}

/// A flag that stops a run promptly, ends its simulators, and loses no finished run.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Stops the runs that hold a clone of this token.
    pub fn raise(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether it has been raised.
    pub fn is_raised(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if self.is_raised() { Err(Error::Interrupted) } else { Ok(()) }
    }
}

/// A token that a signal handler raises by setting the flag.
impl From<Arc<AtomicBool>> for Cancel {
    fn from(flag: Arc<AtomicBool>) -> Self {
        Self(flag)
    }
}
