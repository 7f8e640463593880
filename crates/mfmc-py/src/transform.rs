//! A distribution that SciPy computes, for the report and the files.

use mfmc_project::Transform;
use numpy::PyArray1;
use pyo3::prelude::*;

/// A `FromScores` of `mfmc/_scipy.py`, with its description.
#[derive(Debug, FromPyObject)]
pub(crate) struct PythonTransform(Py<PyAny>, String);

impl PythonTransform {
    fn apply(&self, method: &str, numbers: &[f64]) -> Vec<f64> {
        Python::attach(|py| {
            let result = self.0.bind(py).call_method1(method, (PyArray1::from_slice(py, numbers),));
            result.and_then(|it| it.extract::<Vec<f64>>()).unwrap_or_else(|error| {
                error.write_unraisable(py, None);
                vec![f64::NAN; numbers.len()]
            })
        })
    }
}

impl Transform for PythonTransform {
    fn description(&self) -> &str {
        &self.1
    }

    fn values(&self, scores: &[f64]) -> Vec<f64> {
        self.apply("__call__", scores)
    }

    fn scores(&self, values: &[f64]) -> Vec<f64> {
        self.apply("scores", values)
    }
}
