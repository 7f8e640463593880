//! Solving a reduced system from full states to full states.

use std::ops::Range;

use bytemuck::{cast_slice, cast_slice_mut};
use faer::{Mat, MatRef};
use pde_solvers::{Integrator, Outcome, Real, System};

use super::operator::Operator;
use crate::error::check_size;
use crate::linalg::product;
use crate::{Result, Scalar};

/// The maps between full states and reduced coordinates.
#[derive(Clone, Debug)]
pub(super) struct Frame {
    pub(super) compress: Operator,
    pub(super) reconstruct: Operator,
    /// The number of real values in a full state.
    pub(super) dimension: usize,
}

impl Frame {
    /// The maps q = `test`ᴴ (x − m) and x = m + `basis` q, where m is the one column of `mean`, if
    /// it has one.
    pub(super) fn new<T: Scalar>(
        basis: MatRef<'_, T>,
        test: MatRef<'_, T>,
        mean: MatRef<'_, T>,
    ) -> Self {
        let compress = Operator::new(test.adjoint().to_owned().as_ref());
        Self {
            compress: compress.plus((-product(test.adjoint(), mean)).as_ref()),
            reconstruct: Operator::new(basis).plus(mean),
            dimension: basis.nrows() * T::PARTS,
        }
    }
}

/// A reduced system with its integrator and workspace. Make one for each thread.
///
/// With [`Lanes`](pde_solvers::Lanes) as the system's values it solves several samples at once.
/// A sample's result never depends on its neighbours.
#[derive(Clone, Debug)]
pub struct ReducedSolver<S: System, I> {
    frame: Frame,
    system: S,
    integrator: I,
    coordinates: Vec<S::Value>,
}

impl<V: Real, S: System<Value = V>, I: Integrator<S>> ReducedSolver<S, I> {
    pub(super) fn new(frame: Frame, system: S, integrator: I) -> Self {
        let coordinates = vec![V::splat(0.0); system.dimension()];
        Self { frame, system, integrator, coordinates }
    }

    /// The reduced system, for setting the parameters of the next samples.
    pub fn system_mut(&mut self) -> &mut S {
        &mut self.system
    }

    /// Advances the full `state` from the first of `times` to the last, without allocating.
    ///
    /// A complex state holds its real and imaginary parts in turn. A sample that fails ends as NaN,
    /// and the [`Outcome`] says when and why.
    ///
    /// # Errors
    /// If the state has the wrong length, or the times do not increase.
    pub fn solve(&mut self, state: &mut [V], times: &[f64]) -> Result<Outcome<V>> {
        check_size("the number of real values in a state", state.len(), self.frame.dimension)?;
        let Self { frame, system, integrator, coordinates } = self;
        frame.compress.apply(state, coordinates);
        let outcome = integrator.integrate(system, coordinates, times, |_, _| {})?;
        frame.reconstruct.apply(coordinates, state);
        Ok(outcome)
    }

    /// For each column of `initial`, the full states at `times` as columns, or why it failed.
    ///
    /// Before each pack of samples, `prepare` gets the system and the columns in its lanes.
    ///
    /// # Errors
    /// If the states have the wrong length, or the times do not increase.
    pub fn predict<T: Scalar>(
        &mut self,
        initial: MatRef<'_, T>,
        times: &[f64],
        mut prepare: impl FnMut(&mut S, Range<usize>),
    ) -> Result<Vec<Result<Mat<T>>>> {
        let Self { frame, system, integrator, coordinates } = self;
        let length = initial.nrows() * T::PARTS;
        check_size("the number of real values in a state", length, frame.dimension)?;
        let mut state = vec![V::splat(0.0); length];
        let mut results = Vec::with_capacity(initial.ncols());
        for first in (0..initial.ncols()).step_by(V::WIDTH) {
            let count = V::WIDTH.min(initial.ncols() - first);
            prepare(system, first..first + count);
            gather(&initial.subcols(first, count).to_owned(), &mut state);
            frame.compress.apply(&state, coordinates);

            let mut trajectories = vec![Mat::zeros(initial.nrows(), times.len()); count];
            let outcome = integrator.integrate(system, coordinates, times, |time, reduced| {
                frame.reconstruct.apply(reduced, &mut state);
                scatter(&state, &mut trajectories, time);
            })?;
            for (lane, trajectory) in trajectories.into_iter().enumerate() {
                results.push(outcome.check(lane).map(|()| trajectory).map_err(Into::into));
            }
        }
        Ok(results)
    }
}

/// Puts each column of `samples` in a lane of `state`. Spare lanes repeat the last one.
fn gather<T: Scalar, V: Real>(samples: &Mat<T>, state: &mut [V]) {
    let column = |lane: usize| samples.col_as_slice(lane.min(samples.ncols() - 1));
    for (part, value) in state.iter_mut().enumerate() {
        *value = V::from_fn(|lane| cast_slice(column(lane))[part]);
    }
}

/// Puts each lane of `state` in column `time` of its trajectory.
fn scatter<T: Scalar, V: Real>(state: &[V], trajectories: &mut [Mat<T>], time: usize) {
    for (lane, trajectory) in trajectories.iter_mut().enumerate() {
        let parts: &mut [f64] = cast_slice_mut(trajectory.col_as_slice_mut(time));
        for (part, value) in parts.iter_mut().zip(state) {
            *part = value.lane(lane);
        }
    }
}
