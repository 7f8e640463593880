//! Solving a reduced system from full states to full states.

use std::ops::Range;
use std::sync::Arc;

use bytemuck::cast_slice_mut;
use faer::{Mat, MatRef};
use pde_solvers::{Integrator, Outcome, Real, System};

use super::operator::Operator;
use super::parts;
use crate::error::check_size;
use crate::linalg::{gather, product};
use crate::{Error, Result, Scalar};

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
    /// Copies of the solver share these, its only parts that grow with the grid.
    frame: Arc<Frame>,
    system: S,
    integrator: I,
    coordinates: Vec<S::Value>,
    /// Whether the full system has an input that the reduced one lacks.
    pub(super) lacks_input: bool,
}

impl<V: Real, S: System<Value = V>, I: Integrator<S>> ReducedSolver<S, I> {
    pub(super) fn new(frame: Frame, system: S, integrator: I) -> Self {
        let coordinates = vec![V::splat(0.0); system.dimension()];
        Self { frame: Arc::new(frame), system, integrator, coordinates, lacks_input: false }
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
        self.check(state.len(), self.coordinates.len())?;
        let Self { frame, system, integrator, coordinates, .. } = self;
        frame.compress.apply(state, coordinates);
        let outcome = integrator.integrate(system, coordinates, times, |_, _| {})?;
        frame.reconstruct.apply(coordinates, state);
        Ok(outcome)
    }

    /// Writes the `coordinates` in which the model runs of a full `state`. There are as many as the
    /// reduced system's dimension.
    ///
    /// # Errors
    /// If either has the wrong length.
    pub fn compress(&self, state: &[V], coordinates: &mut [V]) -> Result<()> {
        self.check(state.len(), coordinates.len())?;
        self.frame.compress.apply(state, coordinates);
        Ok(())
    }

    /// Like [`solve`](Self::solve), for such `coordinates`. Its cost does not depend on the grid.
    pub fn advance(&mut self, coordinates: &mut [V], times: &[f64]) -> Result<Outcome<V>> {
        self.check(self.frame.dimension, coordinates.len())?;
        Ok(self.integrator.integrate(&mut self.system, coordinates, times, |_, _| {})?)
    }

    /// The reverse of [`compress`](Self::compress).
    pub fn reconstruct(&self, coordinates: &[V], state: &mut [V]) -> Result<()> {
        self.check(state.len(), coordinates.len())?;
        self.frame.reconstruct.apply(coordinates, state);
        Ok(())
    }

    fn check(&self, state: usize, coordinates: usize) -> Result<()> {
        if self.lacks_input {
            return Err(Error::MissingInput);
        }
        check_size("the number of real values in a state", state, self.frame.dimension)?;
        check_size("the number of coordinates", coordinates, self.coordinates.len())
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
        let length = initial.nrows() * T::PARTS;
        self.check(length, self.coordinates.len())?;
        let Self { frame, system, integrator, coordinates, .. } = self;
        let mut state = vec![V::splat(0.0); length];
        let mut results = Vec::with_capacity(initial.ncols());
        for first in (0..initial.ncols()).step_by(V::WIDTH) {
            let count = V::WIDTH.min(initial.ncols() - first);
            prepare(system, first..first + count);
            let values = parts(initial.subcols(first, count));
            gather(MatRef::from_column_major_slice(&values, length, count), 0, &mut state);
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

/// Puts each lane of `state` in column `time` of its trajectory.
fn scatter<T: Scalar, V: Real>(state: &[V], trajectories: &mut [Mat<T>], time: usize) {
    for (lane, trajectory) in trajectories.iter_mut().enumerate() {
        let parts: &mut [f64] = cast_slice_mut(trajectory.col_as_slice_mut(time));
        for (part, value) in parts.iter_mut().zip(state) {
            *part = value.lane(lane);
        }
    }
}
