//! Rust's errors as the exceptions in `mfmc/errors.py`.

use mfmc_project::Error;
use pyo3::PyErr;
use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError};

mod python {
    pyo3::import_exception!(mfmc.errors, Error);
    pyo3::import_exception!(mfmc.errors, InvalidError);
    pyo3::import_exception!(mfmc.errors, ModelError);
    pyo3::import_exception!(mfmc.errors, ChangedError);
    pyo3::import_exception!(mfmc.errors, OverBudgetError);
    pyo3::import_exception!(mfmc.errors, DivergedError);
}

/// The command's options, and the arguments that take their place.
const SPELLINGS: [(&str, &str); 6] = [
    ("--rerun MODEL", "rerun=[MODEL]"),
    ("--rerun", "`rerun`"),
    ("--keep-runs", "keep_runs=True"),
    ("--overspend", "overspend=True"),
    ("--out", "`out`"),
    ("--jobs 1", "jobs=1"),
];

/// A message of the command's, for someone who calls a function.
pub(crate) fn respell(message: &str) -> String {
    SPELLINGS.iter().fold(message.into(), |text: String, &(option, argument)| {
        let mut parts = text.split(option);
        let start = parts.next().unwrap_or_default().to_owned();
        parts.fold(start, |done, rest| {
            let is_longer = rest.starts_with(|next: char| next.is_alphanumeric() || next == '-');
            done + (if is_longer { option } else { argument }) + rest
        })
    })
}

pub(crate) fn of_study(error: Error) -> PyErr {
    let message = match error {
        // It may quote a simulator, which has options of its own.
        Error::Model { .. } => error.to_string(),
        _ => respell(&error.to_string()),
    };
    match error {
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
        Error::Changed(change) => python::ChangedError::new_err((message, change.models)),
        Error::OverBudget { change, .. } => {
            python::OverBudgetError::new_err((message, change.map_or(Vec::new(), |it| it.models)))
        }
        Error::Model { .. } | Error::Estimator(mfmc::Error::NotFinite { .. }) => {
            python::ModelError::new_err(message)
        }
        Error::Study { .. } | Error::Invalid(_) | Error::Estimator(_) => invalid(message),
        Error::Io { .. } => PyOSError::new_err(message),
        _ => python::Error::new_err(message),
    }
}

pub(crate) fn of_rom(error: rom::Error) -> PyErr {
    let message = error.to_string();
    match error {
        rom::Error::Io { source, .. } => std::io::Error::new(source.kind(), message).into(),
        rom::Error::Diverged { .. } | rom::Error::NoStableModel { .. } => {
            python::DivergedError::new_err(message)
        }
        rom::Error::NoConvergence(_) | rom::Error::Solver(_) => python::Error::new_err(message),
        _ => invalid(message),
    }
}

pub(crate) fn invalid(problem: impl ToString) -> PyErr {
    python::InvalidError::new_err(problem.to_string())
}
