//! The errors of this crate.

/// The cause of a fatal failure in a model or a runner.
pub type ModelError = Box<dyn std::error::Error + Send + Sync>;

/// The result of an operation of this crate.
pub type Result<T> = std::result::Result<T, Error>;

/// What can go wrong in a study.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The parameters of an input's distribution are out of range.
    #[error("the distribution of input {input} is invalid: {reason}")]
    Distribution {
        /// The input's index, from 0.
        input: usize,
        /// The rule that the parameters break.
        reason: &'static str,
    },
    /// A covariance or correlation matrix is not one.
    #[error("the matrix is not a covariance or correlation matrix: {0}")]
    Matrix(String),
    /// A setting is out of range, or does not fit another.
    #[error("{0}")]
    Invalid(String),
    /// The budget does not pay for the smallest valid plan.
    #[error("a budget of {budget} is too small: raise it to at least {least}")]
    BudgetTooSmall {
        /// The budget given.
        budget: f64,
        /// The smallest budget that would do.
        least: f64,
    },
    /// No number of samples that can be drawn meets the goal.
    #[error("the goal is out of reach: {0}")]
    OutOfReach(&'static str),
    /// Sobol indices were asked for with correlated inputs.
    #[error(
        "Sobol indices split the variance among independent inputs, and these are correlated: \
         remove the correlation or the indices"
    )]
    CorrelatedSobol,
    /// The high-fidelity model, or one with a known mean, gave no usable number.
    #[error(
        "model \"{model}\" gave {value} for the input {input:?}; replacing or dropping the sample \
         would bias the estimate, so fix the model or narrow the inputs"
    )]
    NotFinite {
        /// The model's name.
        model: String,
        /// The input at which it failed.
        input: Vec<f64>,
        /// What it gave.
        value: f64,
    },
    /// A model reported a fatal error.
    #[error("model \"{model}\" failed: {cause}")]
    Model {
        /// The model's name.
        model: String,
        /// The model's own error.
        cause: ModelError,
    },
    /// A [`Runner`](crate::Runner) stopped the study, with an error of its own.
    #[error(transparent)]
    Runner(ModelError),
}

/// Returns [`Error::Invalid`] with a formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Invalid(format!($($message)+)));
        }
    };
}
pub(crate) use require;
