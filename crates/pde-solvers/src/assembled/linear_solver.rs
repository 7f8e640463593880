//! What implicit steps ask of a sparse solver, and the one that comes with the crate.

use faer::linalg::solvers::Solve;
use faer::sparse::SparseColMatRef;
use faer::sparse::linalg::LuError;
use faer::sparse::linalg::solvers::{Lu, SymbolicLu};
use faer::{Col, ColMut};

use crate::{Error, Result};

/// Solves with the matrices of one sample's implicit steps, which all have the same pattern.
pub trait LinearSolver: Clone {
    /// Prepares to solve with `matrix`, whose entries are finite.
    ///
    /// # Errors
    /// If it cannot. The step is then tried again at a shorter length, with a stronger diagonal.
    fn factor(&mut self, matrix: SparseColMatRef<'_, usize, f64>) -> Result<()>;

    /// Overwrites `rhs` with the solution for the latest matrix.
    fn solve(&self, rhs: ColMut<'_, f64>);
}

/// A sparse LU decomposition with partial pivoting, which analyses its pattern once.
#[derive(Debug, Clone, Default)]
pub struct SparseLu {
    pattern: Option<SymbolicLu<usize>>,
    factors: Option<Lu<usize, f64>>,
}

impl LinearSolver for SparseLu {
    fn factor(&mut self, matrix: SparseColMatRef<'_, usize, f64>) -> Result<()> {
        let pattern = match self.pattern.take() {
            Some(pattern) => pattern,
            None => SymbolicLu::try_new(matrix.symbolic()).map_err(|_| Error::Memory)?,
        };
        (self.pattern, self.factors) = (Some(pattern.clone()), None);
        let factors = Lu::try_new_with_symbolic(pattern, matrix).map_err(|error| match error {
            LuError::SymbolicSingular { .. } => Error::Singular,
            LuError::Generic(_) => Error::Memory,
        })?;
        // A zero pivot shows only in a solution.
        if !factors.solve(Col::<f64>::ones(matrix.nrows())).is_all_finite() {
            return Err(Error::Singular);
        }
        self.factors = Some(factors);
        Ok(())
    }

    fn solve(&self, mut rhs: ColMut<'_, f64>) {
        match &self.factors {
            Some(factors) => rhs.copy_from(factors.solve(rhs.as_ref())),
            None => rhs.fill(f64::NAN),
        }
    }
}
