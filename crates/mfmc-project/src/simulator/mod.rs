//! Evaluates a batch of samples with one of the user's models, wherever it lives.

mod builtin;
mod command;
mod dakota;
mod deck;
mod function;
mod process;
mod table;
mod text_cells;
mod umbridge;

use std::cell::Cell;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub(crate) use builtin::Builtin;
pub(crate) use deck::{Deck, Reading, Take, Template, has_placeholder};
pub use function::{Function, Returned};
pub(crate) use process::tail;
pub(crate) use umbridge::Server;

use crate::Cancel;
use crate::folder::{Copies, Guard, Named, Workspace};
use crate::form::Form;
use crate::study::{ModelSettings, Study};

/// How a model is called.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Backend {
    Command(Vec<String>),
    Dakota {
        driver: Vec<String>,
        outputs: Vec<String>,
    },
    Deck(Deck),
    UmBridge(Server),
    Builtin(Builtin),
    #[serde(skip)]
    Function(Arc<dyn Function>),
}

/// All that it takes to evaluate a model, here or on another machine.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Simulator {
    name: String,
    backend: Backend,
    /// The study's folder.
    pub(crate) folder: PathBuf,
    inputs: Vec<String>,
    forms: Vec<Form>,
    /// The outputs that the study uses, if not all.
    outputs: Option<Vec<String>>,
    pub(crate) timeout: Option<Duration>,
    /// Whether a Dakota driver's `fail` means that the model diverged.
    fail_is_nan: bool,
    aprepro: bool,
    /// Watches the model's files outside the study's folder.
    guard: Guard,
    /// What the command might name, and was no file.
    absent: Vec<PathBuf>,
    /// Until they are set, a program runs in the study's own folder.
    #[serde(with = "once")]
    pub(crate) copies: OnceLock<Copies>,
    /// The workers that are between two batches, each with its workspace if it needs one.
    #[serde(skip)]
    idle: Mutex<Vec<Option<Workspace>>>,
    /// Whether the rows that a command printed before a crash have ever proved wrong.
    #[serde(skip)]
    is_refuted: AtomicBool,
    /// How often its deck has failed.
    #[serde(skip)]
    failed_runs: AtomicU32,
}

/// One batch on its way through a simulator.
struct Call<'a> {
    simulator: &'a Simulator,
    workspace: Option<&'a Workspace>,
    cancel: &'a Cancel,
    /// How long mfmc has been suspended meanwhile.
    suspended: Cell<Duration>,
}

/// Rows of outputs.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Outputs {
    pub(crate) names: Vec<String>,
    #[serde(with = "bits")]
    pub(crate) values: Vec<f64>,
    /// The end of what the simulator printed besides its outputs.
    pub(crate) log: String,
}

/// What came of a batch: the outputs of its first rows, and why the others have none.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Outcome {
    pub(crate) outputs: Outputs,
    pub(crate) seconds: f64,
    /// Whether the seconds are the model's own, with no pause in them.
    pub(crate) is_timed: bool,
    /// Whether it was its worker's first batch.
    pub(crate) is_cold: bool,
    pub(crate) failure: Option<Failure>,
    /// Whether it was lost while it waited for a node, and so cost nothing.
    pub(crate) is_unstarted: bool,
    /// The runs whose outputs were of no use, besides one that failed.
    pub(crate) discarded: u64,
    /// Files that the command names, and that appeared while it ran.
    pub(crate) written: Vec<PathBuf>,
}

/// Why a call gave no outputs.
#[derive(Debug, Serialize, Deserialize, thiserror::Error)]
pub(crate) enum Failure {
    /// The simulator went wrong, and may do better next time.
    #[error("{0}")]
    Run(String),
    /// The study or the machine is at fault, so there is no point in trying again.
    #[error("{0}")]
    Setup(String),
    #[error("was interrupted")]
    Interrupted,
    /// Slurm ended the task at a limit or on request, which says nothing about its inputs.
    #[error("{0}")]
    Stopped(String),
    /// The cluster took the task off its node, through no fault of the model.
    #[error("was taken off its node ({0})")]
    Displaced(String),
    /// An earlier run stopped before Slurm had the task.
    #[error("never reached Slurm")]
    Unsent,
}

impl Backend {
    /// The words of its program, if it runs in the study's folder.
    pub(crate) fn command(&self) -> Option<&[String]> {
        match self {
            Self::Command(words) | Self::Dakota { driver: words, .. } => Some(words),
            Self::Deck(deck) => Some(&deck.command),
            _ => None,
        }
    }
}

impl Simulator {
    /// That of a model which is not run by hand.
    pub(crate) fn new(study: &Study, model: &ModelSettings, named: &Named) -> Self {
        Self {
            name: model.name.clone(),
            backend: model.backend.clone().expect("the model is not run by hand"),
            folder: study.folder.clone(),
            inputs: study.input_names.clone(),
            forms: study.forms.clone(),
            outputs: study.outputs.clone(),
            timeout: model.timeout,
            fail_is_nan: model.fail_is_nan,
            aprepro: model.aprepro,
            guard: named.guard.clone(),
            absent: Vec::from_iter(
                named.absent.iter().filter(|it| !it.starts_with(&study.folder)).cloned(),
            ),
            copies: OnceLock::new(),
            idle: Mutex::default(),
            is_refuted: AtomicBool::default(),
            failed_runs: AtomicU32::default(),
        }
    }

    /// Evaluates rows of inputs. Several threads may do so at once. If the result `is_stored`,
    /// it has outputs only if no shared file has changed meanwhile.
    pub(crate) fn evaluate(&self, inputs: &[f64], is_stored: bool, cancel: &Cancel) -> Outcome {
        let idle = self.idle.lock().expect("nothing panicked").pop();
        let is_cold = idle.is_none();
        let is_program = self.backend.command().is_some();
        let is_in_place = is_program && self.copies.get().is_none();
        let workspace = match (idle, self.copies.get()) {
            (Some(workspace), _) => Ok(workspace),
            (None, Some(copies)) => copies.workspace(&self.name).map(Some),
            (None, None) => is_program.then(|| Workspace::in_place(&self.folder)).transpose(),
        };
        let workspace = match workspace {
            Ok(workspace) => workspace,
            Err(error) => return Failure::from(error).into(),
        };
        let absent = Vec::from_iter(self.absent.iter().filter(|path| !path.is_file()));
        let call = Call {
            simulator: self,
            workspace: workspace.as_ref(),
            cancel,
            suspended: Cell::default(),
        };
        let start = Instant::now();
        let mut outcome = call.evaluate(inputs);
        let suspended = call.suspended.get();
        if !matches!(self.backend, Backend::Function(_)) {
            outcome.seconds = start.elapsed().saturating_sub(suspended).as_secs_f64();
        }
        (outcome.is_timed, outcome.is_cold) = (suspended.is_zero(), is_cold);
        outcome.written = absent.into_iter().filter(|path| path.is_file()).cloned().collect();
        if !is_in_place {
            self.idle.lock().expect("nothing panicked").push(workspace);
        }
        let changed = || self.guard.changed().or_else(|| self.copies.get()?.guard.changed());
        if let Some(path) = is_stored.then(changed).flatten() {
            outcome.discarded += outcome.outputs.row_count();
            outcome.outputs.values.clear();
            outcome.failure = Some(Failure::Setup(format!(
                "shares {path} with all its other runs, and that changed while it ran. If you \
                 edited it, run again. If the model writes there, add the file to its `writes`"
            )));
        }
        outcome
    }

    /// Gives the next batch a copy of the study's folder in which no run has left files.
    pub(crate) fn renew_workspace(&self) {
        let fresh = self.copies.get().and_then(|copies| copies.workspace(&self.name).ok());
        self.idle.lock().expect("nothing panicked").extend(fresh.map(Some));
    }

    /// Whether one call evaluates several samples.
    pub(crate) fn takes_batches(&self) -> bool {
        matches!(self.backend, Backend::Command(_) | Backend::Builtin(_) | Backend::Function(_))
    }
}

impl Call<'_> {
    fn workspace(&self) -> &Workspace {
        self.workspace.expect("a program has a workspace")
    }

    fn evaluate(&self, inputs: &[f64]) -> Outcome {
        let simulator = self.simulator;
        let values_per_call =
            if simulator.takes_batches() { inputs.len() } else { simulator.inputs.len() };
        let mut outcome = Outcome::default();
        for inputs in inputs.chunks(values_per_call) {
            let outputs = match &simulator.backend {
                _ if self.cancel.is_raised() => Err(Failure::Interrupted),
                Backend::Command(words) => return command::evaluate(self, words, inputs),
                Backend::Dakota { driver, outputs } => {
                    dakota::evaluate(self, driver, outputs, inputs)
                }
                Backend::Deck(deck) => deck.evaluate(self, inputs),
                Backend::UmBridge(server) => server.evaluate(inputs, simulator.timeout),
                Backend::Builtin(model) => model.evaluate(inputs),
                Backend::Function(it) => return function::evaluate(self, &**it, inputs),
            };
            outcome.failure = outputs.and_then(|more| outcome.outputs.append(more)).err();
            if outcome.failure.is_some() {
                break;
            }
        }
        outcome
    }
}

impl Outputs {
    /// The names of outputs that have none of their own.
    pub(crate) fn default_names(count: usize) -> Vec<String> {
        match count {
            1 => vec!["y".into()],
            _ => (1..=count).map(|number| format!("y{number}")).collect(),
        }
    }

    pub(crate) fn row_count(&self) -> u64 {
        (self.values.len() / self.names.len().max(1)) as u64
    }

    pub(crate) fn append(&mut self, more: Self) -> Result<(), Failure> {
        if more.values.is_empty() {
            self.log = more.log;
            return Ok(());
        }
        if !self.values.is_empty() && self.names != more.names {
            return Err(Failure::Run("changed its number of outputs".into()));
        }
        self.values.extend(more.values);
        (self.names, self.log) = (more.names, more.log);
        Ok(())
    }
}

impl From<Failure> for Outcome {
    fn from(failure: Failure) -> Self {
        Self { failure: Some(failure), ..Self::default() }
    }
}

impl From<std::io::Error> for Failure {
    fn from(error: std::io::Error) -> Self {
        Self::Setup(format!("cannot be given its files: {error}{}", crate::error::advice(&error)))
    }
}

/// A problem, followed by the simulator's own words if it had any.
pub(crate) fn quoting(problem: &str, log: &str) -> String {
    let lines = log.trim().lines().map(|line| line.replace(char::is_control, " "));
    lines.fold(problem.to_owned(), |text, line| text + "\n  | " + &line)
}

/// A value that is set once, as an option.
mod once {
    use std::sync::OnceLock;

    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub(super) fn serialize<S: Serializer>(
        cell: &OnceLock<impl Serialize>,
        to: S,
    ) -> Result<S::Ok, S::Error> {
        cell.get().serialize(to)
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>, T: Deserialize<'a>>(
        from: D,
    ) -> Result<OnceLock<T>, D::Error> {
        Ok(Option::deserialize(from)?.map_or_else(OnceLock::new, |value: T| value.into()))
    }
}

/// Floats as their bits, because JSON has no NaN.
mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub(super) fn serialize<S: Serializer>(values: &[f64], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(values.iter().map(|value| value.to_bits()))
    }

    pub(super) fn deserialize<'a, D: Deserializer<'a>>(from: D) -> Result<Vec<f64>, D::Error> {
        Ok(Vec::deserialize(from)?.into_iter().map(f64::from_bits).collect())
    }
}
