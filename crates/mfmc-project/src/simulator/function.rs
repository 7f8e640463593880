//! Models that are functions in this process, such as those of the Python package.

use std::fmt::Debug;
use std::path::PathBuf;

use super::{Call, Failure, Outcome, Outputs};

/// About the seconds that drawing an input and handing it over take. They are most of the cost of
/// the cheapest functions, which would otherwise overrun a budget in seconds many times.
const HANDLING: f64 = 10e-9;

/// A model that the front end evaluates itself.
pub trait Function: Debug + Send + Sync {
    /// Stands for all that the outputs depend on, besides the inputs and the model's `files`.
    /// Stored runs are used only under the key that they were made with.
    fn key(&self) -> &str;

    /// Files that it may read or write. If one that was there at its first run changes, the user
    /// is asked whether its runs still hold.
    fn mentions(&self) -> &[PathBuf];

    /// Evaluates rows of so many inputs. It is called from any thread.
    fn call(&self, inputs: &[f64], dimension: usize) -> Returned;
}

/// What a [`Function`] gave for a batch.
#[derive(Debug, Default)]
pub struct Returned {
    /// The outputs of the samples that it finished, row by row. NaN means that the model diverged.
    pub values: Vec<f64>,
    /// The length of a row. It is 0 if the model has so far diverged at every input.
    pub width: usize,
    /// The names of the outputs, if it has any for them.
    pub names: Option<Vec<String>>,
    /// The time that it worked for, without any that it waited.
    pub seconds: f64,
    /// Why it did not finish, as a clause. That stops the study.
    pub failure: Option<String>,
}

pub(super) fn evaluate(call: &Call<'_>, function: &dyn Function, inputs: &[f64]) -> Outcome {
    let Returned { values, width, names, seconds, failure } =
        function.call(inputs, call.simulator.inputs.len());
    let failure = match failure {
        Some(_) if call.cancel.is_raised() => Some(Failure::Interrupted),
        Some(problem) => Some(Failure::Setup(problem)),
        None => (width == 0).then(|| Failure::Run("gave NaN".into())),
    };
    let names = names.unwrap_or_else(|| Outputs::default_names(width));
    let outputs = Outputs { names, values, log: String::new() };
    let seconds = seconds + HANDLING * inputs.len() as f64;
    Outcome { outputs, seconds, failure, ..Outcome::default() }
}
