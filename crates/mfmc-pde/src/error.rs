//! What can go wrong between a PDE and its models.

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what to change.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A solver refused its settings.
    #[error(transparent)]
    Solver(#[from] pde_solvers::Error),
    /// A reduced model could not be trained.
    #[error(transparent)]
    Reduction(#[from] rom::Error),
    /// The samples do not have the problem's number of inputs.
    #[error("the problem takes {inputs} inputs, but {values} values were given for {rows} samples")]
    Inputs {
        /// The problem's number of inputs.
        inputs: usize,
        /// The number of values given.
        values: usize,
        /// The number of samples that they stand for.
        rows: usize,
    },
    /// The full model gave no trajectory for a training sample.
    #[error("the full model fails for the training inputs {inputs:?}: {reason}")]
    Training {
        /// The sample.
        inputs: Vec<f64>,
        /// Why it failed.
        reason: pde_solvers::Error,
    },
    /// Operator inference was asked for a model that cannot follow the system's input.
    #[error(
        "the input u(t) varies with the time or the sample: add `Term::Input` to the inference"
    )]
    UnseenInput,
}
