//! The crate's error type, and the checks of input that every module shares.

use std::path::PathBuf;

use faer::MatRef;

use crate::Scalar;

/// The result of anything in this crate that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, and what to change.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An argument is outside its valid range.
    #[error("{name} is {value}, but must be {expected}")]
    Invalid {
        /// The argument.
        name: &'static str,
        /// Its value.
        value: String,
        /// The values that are valid.
        expected: String,
    },
    /// Two sizes that must agree do not.
    #[error("{what} is {found}, but must be {expected}")]
    Shape {
        /// The size in question, such as "the number of weights".
        what: &'static str,
        /// The size that the other arguments imply.
        expected: usize,
        /// The size given.
        found: usize,
    },
    /// A matrix holds a NaN or an infinity.
    #[error("row {row}, column {column} of {what} is not finite: correct it or leave it out")]
    NotFinite {
        /// The matrix.
        what: &'static str,
        /// The entry's row, from 0.
        row: usize,
        /// The entry's column, from 0.
        column: usize,
    },
    /// The snapshots span nothing.
    #[error("the snapshots are empty or zero (after any centring): give snapshots that vary")]
    NoData,
    /// More modes were required than the data hold.
    #[error(
        "rank {requested} is above the data's rank of {available}: \
         ask for fewer modes, or give more varied snapshots"
    )]
    RankTooHigh {
        /// The number of modes asked for.
        requested: usize,
        /// The number that stand clear of round-off.
        available: usize,
    },
    /// The vectors of a DEIM basis do not have independent values at any points.
    #[error("the basis vectors are linearly dependent: use fewer, or take them from a POD")]
    DependentBasis,
    /// The knots of a spline are out of order.
    #[error(
        "the points to interpolate between must be finite and strictly increasing, \
         with one value each"
    )]
    Knots,
    /// A matrix decomposition did not converge.
    #[error("the {0} did not converge: rescale the data")]
    NoConvergence(&'static str),
    /// A reduced model's solution blew up.
    #[error("the reduced model diverged at t = {time}: change its rank, or train it on more data")]
    Diverged {
        /// The last time at which the solution was finite.
        time: f64,
    },
    /// An integrator gave up for another reason than divergence.
    #[error(transparent)]
    Solver(pde_solvers::Error),
    /// A model was asked about a parameter that it was not trained for.
    #[error(
        "parameter {parameter} is {value}, outside the training range [{lower}, {upper}]: \
         train on a wider range, or allow extrapolation"
    )]
    Extrapolation {
        /// The parameter's index, from 0.
        parameter: usize,
        /// Its value.
        value: f64,
        /// Its least training value.
        lower: f64,
        /// Its greatest training value.
        upper: f64,
    },
    /// A projection would leave out the full system's input.
    #[error(
        "the system's input varies in time, and the model has no input matrix: \
         give it one with `with_input`"
    )]
    MissingInput,
    /// A search for λ found only unstable models.
    #[error("no λ up to {largest} gives a stable model: try larger ones, or fit a bounded model")]
    NoStableModel {
        /// The largest λ tried.
        largest: f64,
    },
    /// A file could not be read or written.
    #[error("cannot use {}: {source}", path.display())]
    Io {
        /// The file.
        path: PathBuf,
        /// The operating system's reason.
        source: std::io::Error,
    },
    /// Stored bytes are damaged, or are not what they were read as.
    #[error("cannot read the {what}: {reason}")]
    Unreadable {
        /// What the bytes were read as.
        what: &'static str,
        /// What is wrong with them.
        reason: String,
    },
}

impl From<pde_solvers::Error> for Error {
    fn from(error: pde_solvers::Error) -> Self {
        match error {
            pde_solvers::Error::Diverged { time } => Self::Diverged { time },
            other => Self::Solver(other),
        }
    }
}

impl Error {
    /// An [`Error::Invalid`] that reads "`name` is `value`, but must be `expected`".
    pub(crate) fn invalid(
        name: &'static str,
        value: impl ToString,
        expected: impl ToString,
    ) -> Self {
        Self::Invalid { name, value: value.to_string(), expected: expected.to_string() }
    }
}

/// Requires the size called `what` to be `expected`.
pub(crate) fn check_size(what: &'static str, found: usize, expected: usize) -> Result<()> {
    if found == expected { Ok(()) } else { Err(Error::Shape { what, expected, found }) }
}

/// Requires every entry of the matrix called `what` to be finite.
pub(crate) fn check_finite<T: Scalar>(what: &'static str, matrix: MatRef<'_, T>) -> Result<()> {
    for (column, entries) in matrix.col_iter().enumerate() {
        if let Some(row) = entries.iter().position(|entry| !T::is_finite_impl(entry)) {
            return Err(Error::NotFinite { what, row, column });
        }
    }
    Ok(())
}
