//! The one description of a PDE with random inputs.

use mfmc::Model;
use pde_solvers::{Real, Solver};

use crate::model::Full;

/// How a sample sets up a system, and what its output is.
///
/// The grid and the tolerance belong in the type's fields, so that another value of it is a coarser
/// model. The full model and every reduced one share `set_up` and `output`, which may get one sample
/// or a pack. Mark those `#[inline(always)]`, so that they get SIMD instructions.
pub trait Problem: Clone + Send + Sync {
    /// What the full solver advances: `f64` for one sample at a time, or
    /// [`Lanes`](pde_solvers::Lanes) for a pack.
    type Value: Real;
    /// What a sample sets besides its initial state. [`Training`](crate::Training) makes reduced
    /// models where these are [`Terms`](pde_solvers::Terms).
    type Terms<V: Real>;

    /// The number of random inputs.
    fn inputs(&self) -> usize;

    /// The number of outputs.
    fn outputs(&self) -> usize {
        1
    }

    /// The length of a state.
    fn dimension(&self) -> usize;

    /// The time of the output. Every solve starts at 0.
    fn final_time(&self) -> f64;

    /// Writes the initial `state` for these `inputs` over zeros, and returns their terms.
    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) -> Self::Terms<V>;

    /// Writes the `outputs` for these `inputs` over zeros, from the final `state`.
    fn output<V: Real>(&self, inputs: &[V], state: &[V], outputs: &mut [V]);

    /// The full solver, for one worker. An [`Assembled`](pde_solvers::Assembled) system paired with
    /// an integrator is one.
    ///
    /// # Errors
    /// If a setting is not valid.
    fn solver(
        &self,
    ) -> pde_solvers::Result<
        impl Solver<Value = Self::Value, Terms = Self::Terms<Self::Value>> + Send,
    >;

    /// The model that runs the full solver. A sample that fails gives NaN.
    fn model(self) -> impl Model {
        Full(self)
    }
}
