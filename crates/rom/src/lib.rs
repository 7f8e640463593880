//! Reduced models: POD, DEIM and operator inference.

mod error;
mod linalg;
pub mod opinf;
mod pod;
mod save;
mod spline;

pub use error::{Error, Result};
pub use faer;
pub use linalg::Scalar;
pub use num_complex::Complex64;
pub use pod::{Pod, Rank};
pub use save::{FORMAT_VERSION, Save};
