//! `mfmc._native`, the compiled part of the Python package. `python/mfmc` is what users import.
//!
//! | Module | Job |
//! |---|---|
//! | `study` | Runs a study beside the calling thread, which serves it |
//! | `function`, `transform` | A Python function as a model, and a SciPy distribution as an input |
//! | `values`, `arrays`, `errors` | Carry settings, matrices and errors across |
//! | `threads` | Thread pools that survive a fork and a model that calls back in |
//! | `rom`, `solvers` | Reduced models, and the built-in solvers |

mod arrays;
mod errors;
mod function;
mod rom;
mod solvers;
mod study;
mod threads;
mod transform;
mod values;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `mfmc` command, which `program` starts, and returns its exit status.
#[pyfunction]
fn main(py: Python<'_>, program: Vec<OsString>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| mfmc_cli::main_within(program, arguments))
}

#[pymodule(name = "_native", gil_used = true)]
fn native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(main, module)?)?;
    study::register(module)?;
    rom::register(module)?;
    solvers::register(module)
}
