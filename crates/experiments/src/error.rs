//! What can go wrong in an experiment.

use std::path::PathBuf;

/// The result of an experiment.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an experiment stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A solver refused its input or gave up.
    #[error(transparent)]
    Solver(#[from] pde_solvers::Error),
    /// A reduced model could not be trained.
    #[error(transparent)]
    Reduction(#[from] rom::Error),
    /// Full solves could not train a model.
    #[error(transparent)]
    Training(#[from] mfmc_pde::Error),
    /// A model could not run.
    #[error(transparent)]
    Model(mfmc::ModelError),
    /// An estimator could not plan or sample.
    #[error(transparent)]
    Estimator(#[from] mfmc::Error),
    /// A result could not be drawn or written.
    #[error(transparent)]
    Report(#[from] report::Error),
    /// A file or folder could not be used.
    #[error("cannot use {}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// The cause.
        source: Box<dyn std::error::Error + Send + Sync>,
    },
    /// Standard output could not be written.
    #[error("cannot print the results")]
    Print(#[source] std::io::Error),
}

impl Error {
    /// Turns any error into one that names the file.
    pub(crate) fn at<E>(path: impl Into<PathBuf>) -> impl FnOnce(E) -> Self
    where
        E: Into<Box<dyn std::error::Error + Send + Sync>>,
    {
        |source| Self::File { path: path.into(), source: source.into() }
    }
}
