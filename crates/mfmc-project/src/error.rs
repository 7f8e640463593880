//! The errors of this crate, among them the questions that only the user can answer.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use report::number;

/// The result of an operation of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a study cannot go on. Every finished run is in the store all the same.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The study file cannot be read, or has a mistake.
    #[error("cannot use the study {}: {problem}", path.display())]
    Study {
        /// The file.
        path: PathBuf,
        /// The mistake, with its line.
        problem: String,
    },
    /// Stored runs may no longer hold. [`Options::rerun`](crate::Options::rerun) or
    /// [`Options::keep_runs`](crate::Options::keep_runs) says whether they do.
    #[error(
        "{0}. Give --rerun MODEL for each model whose outputs that changes, which pays for its \
         runs again, and --keep-runs to keep the runs of all others"
    )]
    Changed(Change),
    /// Going on would pass the budget. [`Options::overspend`](crate::Options::overspend) allows it.
    #[error(
        "{} of the budget of {} is spent, {} of it on {cause}\nTo go on, raise the budget, or \
         allow it to be passed with --overspend.{}",
        number(*spent, 4), number(*budget, 4), number(*wasted, 4),
        change.as_ref().map(|change| format!(
            "\n{change}. --rerun MODEL also agrees to pay again, and --keep-runs keeps the earlier \
             runs in use"
        )).unwrap_or_default()
    )]
    OverBudget {
        /// The study's budget.
        budget: f64,
        /// All that the store has paid for.
        spent: f64,
        /// The part of it that the study cannot use.
        wasted: f64,
        /// What that went to, as the end of a sentence.
        cause: String,
        /// The change of a model that put its runs out of use, if one did.
        change: Option<Change>,
    },
    /// A simulator failed, or gave what cannot be used.
    #[error("model {name:?} {problem}")]
    Model {
        /// The model's name.
        name: String,
        /// What it did, as a clause.
        problem: String,
    },
    /// The next round needs runs by hand.
    #[error(
        "the study waits for {runs} runs by hand; `mfmc export` lists them, and `mfmc import` \
         takes their outputs"
    )]
    Waiting {
        /// The runs that the round lacks.
        runs: u64,
    },
    /// There are no results yet to report.
    #[error("the study is not finished: its next round lacks {runs} runs; use `mfmc run`")]
    Unfinished {
        /// The runs that the next round lacks.
        runs: u64,
    },
    /// A file of runs by hand is refused whole.
    #[error("nothing was imported from {}: {problem}", path.display())]
    Import {
        /// The file.
        path: PathBuf,
        /// The mistake, with its line.
        problem: String,
    },
    /// What was asked for does not fit the study.
    #[error("{0}")]
    Invalid(String),
    /// Another process has the store open.
    #[error(
        "{} is in use by another process{holder}; wait for it to end, or choose another --out",
        path.display()
    )]
    InUse {
        /// The store's file.
        path: PathBuf,
        /// Where that process is, if that is known.
        holder: String,
    },
    /// The store is damaged beyond what running batches again mends.
    #[error("{} is damaged: {problem}", path.display())]
    Damaged {
        /// The store's file.
        path: PathBuf,
        /// The damage and the remedy.
        problem: String,
    },
    /// A file cannot be read or written.
    #[error("cannot {action} {}: {cause}{}", path.display(), advice(cause))]
    Io {
        /// What was tried.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// One of Slurm's commands failed.
    #[error("{0}")]
    Slurm(String),
    /// The [`Cancel`](crate::Cancel) token was raised.
    #[error(
        "interrupted; every finished run is kept, and the same command resumes the study. It \
         repeats the runs that were cut short, on top of the budget"
    )]
    Interrupted,
    /// The estimators refused the study or its outputs.
    #[error(transparent)]
    Estimator(mfmc::Error),
}

/// A sign that stored runs may be stale.
#[derive(Debug, Clone, PartialEq)]
pub struct Change {
    /// The models whose runs are in doubt.
    pub models: Vec<String>,
    /// What was seen, as a sentence without its full stop.
    pub sign: String,
}

impl fmt::Display for Change {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.sign)
    }
}

impl Error {
    /// Makes an error of the system's, for `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { action, path: path.into(), cause }
    }
}

pub(crate) fn advice(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
            ". Every earlier run is kept, but the disk is full; make room and run again"
        }
        _ => "",
    }
}

/// This crate's errors pass through the estimators in a box.
impl From<mfmc::Error> for Error {
    fn from(error: mfmc::Error) -> Self {
        match error {
            mfmc::Error::Runner(cause) => match cause.downcast() {
                Ok(own) => *own,
                Err(cause) => Self::Estimator(mfmc::Error::Runner(cause)),
            },
            error => Self::Estimator(error),
        }
    }
}

impl From<Error> for mfmc::Error {
    fn from(error: Error) -> Self {
        Self::Runner(Box::new(error))
    }
}

impl From<report::Error> for Error {
    fn from(error: report::Error) -> Self {
        match error {
            report::Error::Write { path, source } => Self::io("write", &path)(source),
            error => Self::Invalid(error.to_string()),
        }
    }
}

/// Returns a formatted problem unless the condition holds. The caller says whose problem it is.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+).into());
        }
    };
}
pub(crate) use ensure;

/// The first few of some things, for a message.
pub(crate) fn some_of(things: impl IntoIterator<Item = impl fmt::Display>) -> String {
    const SHOWN: usize = 8;
    let mut things = things.into_iter();
    let shown = Vec::from_iter(things.by_ref().take(SHOWN).map(|it| it.to_string())).join(", ");
    match things.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
