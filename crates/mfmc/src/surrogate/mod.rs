//! Regression surrogates: sparse sums of polynomials that are orthonormal under the inputs.
//!
//! `basis` fits an `expansion`. `selection` chooses its terms, by `regression` on the values in a
//! `table`, and `kernel` evaluates it.

mod basis;
mod expansion;
mod kernel;
mod polynomials;
mod regression;
mod selection;
mod standalone;
mod table;
mod term;

pub(crate) use basis::{Basis, Fit, MAX_INPUTS, ROUGH};
pub(crate) use expansion::Expansion;
pub(crate) use kernel::Kernel;
pub use standalone::Surrogate;
