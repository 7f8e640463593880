//! Evaluates a batch of samples with one of the user's models, wherever it lives.

mod builtin;
mod command;
mod dakota;
mod process;
mod sources;
mod umbridge;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

pub(crate) use builtin::Builtin;
pub(crate) use process::tail;
pub(crate) use sources::Sources;
pub(crate) use umbridge::Server;

use crate::interrupt;

/// How a model is called.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) enum Backend {
    Command(Vec<String>),
    Dakota { driver: Vec<String>, outputs: Vec<String> },
    UmBridge(Server),
    Builtin(Builtin),
}

/// All that it takes to evaluate a model, here or on another machine.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(crate) struct Simulator {
    pub(crate) backend: Backend,
    pub(crate) folder: PathBuf,
    pub(crate) inputs: Vec<String>,
    pub(crate) timeout: Option<Duration>,
    /// Whether a Dakota driver's `fail` means that the model diverged.
    pub(crate) fail_is_nan: bool,
    pub(crate) sources: Sources,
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
pub(crate) struct Outcome {
    pub(crate) outputs: Outputs,
    pub(crate) seconds: f64,
    pub(crate) failure: Option<Failure>,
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
    /// An earlier run stopped before Slurm had the task.
    #[error("never reached Slurm")]
    Unsent,
}

impl Simulator {
    /// Evaluates rows of inputs.
    pub(crate) fn evaluate(&self, inputs: &[f64]) -> Outcome {
        if let Err(failure) = self.sources.check() {
            return failure.into();
        }
        let absent = self.sources.absent();
        let start = Instant::now();
        let mut outputs = Outputs::default();
        let values_per_call = if self.takes_batches() { inputs.len() } else { self.inputs.len() };
        let failure = inputs
            .chunks(values_per_call)
            .try_for_each(|inputs| outputs.append(self.call(inputs)?))
            .err();
        let seconds = start.elapsed().as_secs_f64();
        let written = absent.into_iter().filter(|path| path.is_file()).collect();
        match self.sources.check() {
            Ok(()) => Outcome { outputs, seconds, failure, written },
            Err(failure) => failure.into(),
        }
    }

    /// Whether one call evaluates several samples.
    pub(crate) fn takes_batches(&self) -> bool {
        matches!(self.backend, Backend::Command(_) | Backend::Builtin(_))
    }

    fn call(&self, inputs: &[f64]) -> Result<Outputs, Failure> {
        if interrupt::is_raised() {
            return Err(Failure::Interrupted);
        }
        match &self.backend {
            Backend::Command(words) => command::evaluate(self, words, inputs),
            Backend::Dakota { driver, outputs } => dakota::evaluate(self, driver, outputs, inputs),
            Backend::UmBridge(server) => server.evaluate(inputs, self.timeout),
            Backend::Builtin(model) => model.evaluate(inputs),
        }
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

    fn append(&mut self, more: Self) -> Result<(), Failure> {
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
        Self::Setup(format!("cannot be given its files: {error}"))
    }
}

/// A problem, followed by the simulator's own words if it had any.
pub(crate) fn quoting(problem: &str, log: &str) -> String {
    let lines = log.trim().lines().map(|line| line.replace(char::is_control, " "));
    lines.fold(problem.to_owned(), |text, line| text + "\n  | " + &line)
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
