//! Galerkin projection of any system.

use pde_solvers::{Integrator, Real, System};

use super::check_dimension;
use super::operator::Operator;
use super::solver::{Frame, ReducedSolver};
use crate::{Pod, Result, Scalar};

/// The system dq/dt = Vᴴ (A V q + F(V q) + B u) (eq. 14 of the paper).
///
/// It evaluates the full system, so it suits any F and any parameters, but a step costs more than
/// a full one. It gains only by longer steps; [`PodDeim`](crate::PodDeim) makes the steps cheap.
#[derive(Clone, Debug)]
pub struct Galerkin<S: System> {
    full: S,
    reconstruct: Operator,
    project: Operator,
    dimension: usize,
    state: Vec<S::Value>,
    rate: Vec<S::Value>,
}

impl<V: Real, S: System<Value = V>> Galerkin<S> {
    /// A solver of the projection of `full` on `pod`, in its inner product and about its mean.
    ///
    /// # Errors
    /// If the modes do not fit the system.
    pub fn solver<T: Scalar, I: Integrator<Self>>(
        pod: &Pod<T>,
        full: S,
        integrator: I,
    ) -> Result<ReducedSolver<Self, I>> {
        check_dimension::<T>(&full, pod.basis().nrows())?;
        let test = pod.test_basis();
        let frame = Frame::new(pod.basis(), test.as_ref(), pod.mean_columns());
        let system = Self {
            full,
            reconstruct: frame.reconstruct.clone(),
            project: Operator::new(test.adjoint().to_owned().as_ref()),
            dimension: pod.rank() * T::PARTS,
            state: vec![V::splat(0.0); frame.dimension],
            rate: vec![V::splat(0.0); frame.dimension],
        };
        Ok(ReducedSolver::new(frame, system, integrator))
    }

    /// The full system, for setting its parameters.
    pub fn full_mut(&mut self) -> &mut S {
        &mut self.full
    }

    /// Adds to `out` the projection of the `term` of the full system at the current state.
    #[inline(always)]
    fn add_projected(&mut self, out: &mut [V], term: impl FnOnce(&mut S, &[V], &mut [V])) {
        self.rate.fill(V::splat(0.0));
        term(&mut self.full, &self.state, &mut self.rate);
        self.project.add(&self.rate, out);
    }
}

impl<V: Real, S: System<Value = V>> System for Galerkin<S> {
    type Value = V;

    fn dimension(&self) -> usize {
        self.dimension
    }

    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        self.reconstruct.apply(state, &mut self.state);
        self.add_projected(out, S::add_linear);
    }

    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        self.reconstruct.apply(state, &mut self.state);
        self.add_projected(out, S::add_nonlinear);
    }

    fn add_input(&mut self, time: V, out: &mut [V]) {
        self.add_projected(out, |full, _, rate| full.add_input(time, rate));
    }

    #[inline(always)]
    fn next_breakpoint(&self, time: V) -> V {
        self.full.next_breakpoint(time)
    }

    fn has_input(&self) -> bool {
        self.full.has_input()
    }

    fn longest_step(&self) -> f64 {
        self.full.longest_step()
    }

    #[inline(always)]
    fn add_rate(&mut self, time: V, state: &[V], out: &mut [V]) {
        self.reconstruct.apply(state, &mut self.state);
        self.add_projected(
            out,
            #[inline(always)]
            |full, state, rate| full.add_rate(time, state, rate),
        );
    }
}
