//! Reduced models that project a known equation on a POD basis.

mod conserving;
mod galerkin;
mod operator;
mod pod_deim;
mod projected;
mod quadrature;
mod solver;
mod source;
mod stencil_deim;
mod system;

pub use conserving::{ConservingNls, ConservingSystem};
pub use galerkin::Galerkin;
pub use pod_deim::{AtNode, Focusing, PodDeim, PodDeimSystem, Pointwise};
pub use solver::ReducedSolver;
pub use stencil_deim::StencilDeim;
pub use system::ProjectedSystem;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{Mat, MatRef};
use pde_solvers::System;

use crate::error::{check_finite, check_size};
use crate::{Result, Scalar};

/// The linear operator A of `full`, applied to each column of `vectors`.
fn apply_linear<T: Scalar>(
    full: &mut impl System<Value = f64>,
    vectors: MatRef<'_, T>,
) -> Result<Mat<T>> {
    check_dimension::<T>(full, vectors.nrows())?;
    let vectors = vectors.to_owned();
    let mut images = Mat::zeros(vectors.nrows(), vectors.ncols());
    for column in 0..vectors.ncols() {
        let image = cast_slice_mut(images.col_as_slice_mut(column));
        full.add_linear(cast_slice(vectors.col_as_slice(column)), image);
    }
    check_finite("the linear operator times the basis", images.as_ref())?;
    Ok(images)
}

/// Requires a state of `full` to be as long as a mode with this many `rows`.
fn check_dimension<T: Scalar>(full: &impl System, rows: usize) -> Result<()> {
    check_size("the full system's number of real unknowns", full.dimension(), rows * T::PARTS)
}

/// The real values of each column in turn, with two for a complex entry.
fn parts<T: Scalar>(matrix: MatRef<'_, T>) -> Vec<f64> {
    let entries: Vec<T> = matrix.col_iter().flat_map(|column| column.iter()).copied().collect();
    cast_slice(&entries).to_vec()
}
