//! The matrices of a POD-DEIM model, whichever kind of equation they come from.

use faer::{Mat, MatRef};
use pde_solvers::{Integrator, Terms};
use serde::{Deserialize, Serialize};

use super::operator::Operator;
use super::parts;
use super::solver::{Frame, ReducedSolver};
use super::source::Source;
use super::system::{Matrices, ProjectedSystem};
use crate::deim::check_points;
use crate::error::check_size;
use crate::linalg::{product, rows_at};
use crate::{Error, Pod, Result, Save, Scalar};

/// The model dq/dt = Σₖ θₖ Ãₖ q + Ñ F(S q) + B̃ u, in the coordinates of its POD.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub(super) struct Projected<T: Scalar> {
    pub(super) pod: Pod<T>,
    /// The nodes at which F is evaluated.
    pub(super) points: Vec<usize>,
    /// The rows of the state that F reads at each point. If there are none, it reads its own.
    #[serde(default)]
    pub(super) stencils: Vec<Vec<usize>>,
    /// The POD coordinates of the axes that the model runs in.
    #[serde(with = "crate::save::matrix")]
    pub(super) axes: Mat<T>,
    /// For each operator in turn: Ãₖ, and then the projection of Aₖ times any mean.
    #[serde(with = "crate::save::matrix")]
    pub(super) linear: Mat<T>,
    /// Ñ, with a column for each field at each point.
    #[serde(with = "crate::save::matrix")]
    pub(super) nonlinear: Mat<T>,
    #[serde(with = "crate::save::matrix")]
    pub(super) input: Mat<T>,
    #[serde(default)]
    pub(super) source: Source,
}

/// The modes, and after them any mean.
pub(super) fn spanning<T: Scalar>(pod: &Pod<T>) -> Mat<T> {
    faer::concat![[pod.basis(), pod.mean_columns()]]
}

/// The eigenvectors of the Hermitian part of `linear`, or the identity if that is only round-off.
pub(super) fn axes_of_decay<T: Scalar>(linear: MatRef<'_, T>) -> Result<Mat<T>> {
    let hermitian = linear + linear.adjoint();
    if hermitian.norm_l2() <= 1e-10 * linear.norm_l2() {
        return Ok(Mat::identity(linear.nrows(), linear.ncols()));
    }
    Ok(T::eigen(hermitian.as_ref())?.0)
}

impl<T: Scalar> Projected<T> {
    pub(super) fn solver<P: Terms, I: Integrator<ProjectedSystem<P>>>(
        &self,
        terms: P,
        integrator: I,
    ) -> ReducedSolver<ProjectedSystem<P>, I> {
        let (axes, mean, rank) = (self.axes.as_ref(), self.pod.mean_columns(), self.pod.rank());
        let turn_columns = |matrix: MatRef<'_, T>| product(matrix, axes);
        let turn_rows = |matrix: MatRef<'_, T>| product(axes.adjoint(), matrix);
        let (basis, test) =
            (turn_columns(self.pod.basis()), turn_columns(self.pod.test_basis().as_ref()));

        let block = |first: usize| {
            let affine = turn_rows(self.linear.subcols(first, self.block_width()));
            let (linear, of_mean) = affine.split_at_col(rank);
            let linear = turn_columns(linear);
            let decay = |part| T::real_part_impl(&linear[(part / T::PARTS, part / T::PARTS)]);
            (
                Operator::new(linear.as_ref()).plus(of_mean),
                (0..rank * T::PARTS).map(decay).collect(),
            )
        };
        let stencils = match self.stencils.is_empty() {
            true => self.points.iter().map(|&point| vec![point]).collect(),
            false => self.stencils.clone(),
        };
        let (rows, lengths) = (stencils.concat(), stencils.iter().map(|s| s.len() * T::PARTS));
        let sample = Operator::new(rows_at(basis.as_ref(), &rows).as_ref());
        let matrices = Matrices {
            rank: rank * T::PARTS,
            fields: self.nonlinear.ncols() / self.points.len() * T::PARTS,
            inputs: self.input.ncols() * T::PARTS,
            points: self.points.iter().copied().zip(lengths).collect(),
            linear: (0..self.linear.ncols()).step_by(self.block_width()).map(block).collect(),
            sample: sample.plus(rows_at(mean, &rows).as_ref()),
            nonlinear: Operator::new(turn_rows(self.nonlinear.as_ref()).as_ref()),
            input: Operator::new(turn_rows(self.input.as_ref()).as_ref()),
            source: parts(turn_rows(self.source.constant(rank).as_ref()).as_ref()),
        };
        let frame = Frame::new(basis.as_ref(), test.as_ref(), mean);
        let mut solver =
            ReducedSolver::new(frame, ProjectedSystem::new(matrices, terms), integrator);
        solver.lacks_input = matches!(self.source, Source::Varying(_));
        solver
    }

    fn block_width(&self) -> usize {
        self.pod.rank() + self.pod.mean_columns().ncols()
    }

    pub(super) fn validate(&self) -> Result<()> {
        self.pod.validate()?;
        let (rows, rank) = self.pod.basis().shape();
        check_points(&self.points, rows)?;
        if !self.stencils.is_empty() {
            check_size("the number of stencils", self.stencils.len(), self.points.len())?;
            check_points(&self.stencils.concat(), rows)?;
        }
        for operator in [&self.axes, &self.linear, &self.nonlinear, &self.input] {
            check_size("the height of an operator", operator.nrows(), rank)?;
        }
        check_size("the number of axes", self.axes.ncols(), rank)?;
        for (width, unit) in
            [(self.linear.ncols(), self.block_width()), (self.nonlinear.ncols(), self.points.len())]
        {
            if !width.is_multiple_of(unit) {
                let expected = format!("a multiple of {unit}");
                return Err(Error::invalid("the width of an operator", width, expected));
            }
        }
        self.source.validate(rank * T::PARTS)
    }
}
