//! Reduced models on NumPy's arrays. `mfmc/rom.py` documents them, and converts their arguments.

/// Gives a class the methods of [`rom::Save`], beside those that follow.
macro_rules! saved_methods {
    ($class:ident { $($methods:tt)* }) => {
        #[pymethods]
        impl $class {
            fn to_bytes(&self) -> PyResult<Vec<u8>> {
                self.0.to_bytes().map_err(of_rom)
            }

            #[staticmethod]
            fn from_bytes(bytes: &[u8]) -> PyResult<Self> {
                Save::from_bytes(bytes).map(Self).map_err(of_rom)
            }

            fn save(&self, path: std::path::PathBuf) -> PyResult<()> {
                self.0.save(path).map_err(of_rom)
            }

            $($methods)*
        }
    };
}

mod bases;
mod inference;

use pyo3::prelude::*;

use crate::errors::of_rom;
use crate::threads::compute;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<bases::RealPod>()?;
    module.add_class::<bases::ComplexPod>()?;
    module.add_class::<bases::RealDeim>()?;
    module.add_class::<bases::ComplexDeim>()?;
    module.add_class::<inference::Inferred>()
}

fn attempt<T: Send>(py: Python<'_>, work: impl FnOnce() -> rom::Result<T> + Send) -> PyResult<T> {
    compute(py, work)?.map_err(of_rom)
}
