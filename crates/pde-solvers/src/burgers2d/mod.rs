//! The viscous Burgers equations in two dimensions, on the periodic unit square.

mod system;

pub use system::{Burgers2dSystem, Burgers2dTerms};

use crate::error::{require_finite, require_nodes, require_positive};
use crate::{
    Control, Discretisation, Error, Integrator, PeriodicSquare, Real, Result, Solver, Stabilised,
};

/// The most steps that one solve may take.
const MAX_STEPS: usize = 10_000;

/// The problem uₜ + u uₓ + v u_y = ν Δu and vₜ + u vₓ + v v_y = ν Δv, with central differences in
/// this form and the five-point Laplacian. A state holds u at all the nodes, and then v.
///
/// The default has 256 × 256 nodes, and ends at t = 0.25.
#[derive(Debug, Clone, PartialEq)]
pub struct Burgers2d {
    /// The grid.
    pub grid: PeriodicSquare,
    /// The time at which a solve ends.
    pub final_time: f64,
    /// The error allowed in a step, as a part of the root mean square speed. The default keeps the
    /// final energy within 1e-6 for speeds of about 1 and viscosities from 0.01 to 0.03.
    pub tolerance: f64,
}

impl Default for Burgers2d {
    fn default() -> Self {
        Self { grid: PeriodicSquare { side: 256 }, final_time: 0.25, tolerance: 1e-5 }
    }
}

impl Burgers2d {
    /// The mean over the nodes of (u² + v²) / 2.
    #[inline(always)]
    pub fn energy<V: Real>(&self, state: &[V]) -> V {
        system::sum_of_squares(state) * (0.5 / self.grid.nodes() as f64)
    }

    /// The same equations for [`Assembled`](crate::Assembled) and for reduced models, which take
    /// the rest from [`Burgers2dTerms`].
    ///
    /// # Errors
    /// If the grid is too small or too large.
    pub fn discretisation(&self) -> Result<Discretisation> {
        let grid = self.grid;
        Discretisation::new(grid.nodes(), 2)?
            .with_operator(grid.laplacian(0).chain(grid.laplacian(1)))?
            .with_stencil(|node| grid.stencil(node))
    }

    /// The terms for a `viscosity` on this grid.
    #[inline(always)]
    pub fn terms<V: Real>(&self, viscosity: V) -> Burgers2dTerms<V> {
        Burgers2dTerms { viscosity, side: self.grid.side as f64 }
    }

    /// The system of ordinary differential equations for one sample, for use with any integrator.
    ///
    /// # Errors
    /// If the grid is too small or too large.
    pub fn system(&self, viscosity: f64) -> Result<Burgers2dSystem> {
        require_nodes(self.grid.nodes())?;
        Ok(Burgers2dSystem { side: self.grid.side, viscosity })
    }

    /// A solver with its own workspace. Make one for each thread.
    ///
    /// # Errors
    /// If a setting is not valid.
    pub fn solver(&self) -> Result<Burgers2dSolver> {
        require_positive("the final time", self.final_time)?;
        require_positive("the tolerance", self.tolerance)?;
        let control = Control { relative: self.tolerance, absolute: 1e-150, max_steps: MAX_STEPS };
        let (system, integrator) = (self.system(0.0)?, Stabilised::new(control));
        Ok(Burgers2dSolver { system, integrator, final_time: self.final_time })
    }
}

/// Solves a [`Burgers2d`] problem with [`Stabilised`] steps. One sample fills the cache, so its
/// SIMD lanes hold neighbouring nodes.
#[derive(Debug, Clone)]
pub struct Burgers2dSolver {
    system: Burgers2dSystem,
    integrator: Stabilised<f64>,
    final_time: f64,
}

impl Burgers2dSolver {
    /// Advances `state` from t = 0 to the final time, and returns the number of steps.
    ///
    /// # Errors
    /// If the viscosity is not positive, the state does not fit the grid or is not finite, or the
    /// solution blows up, as it may where the grid is too coarse for the viscosity.
    pub fn solve(&mut self, viscosity: f64, state: &mut [f64]) -> Result<usize> {
        self.run(viscosity, state, &[0.0, self.final_time], |_, _| {})
    }

    fn run(
        &mut self,
        viscosity: f64,
        state: &mut [f64],
        times: &[f64],
        observe: impl FnMut(usize, &[f64]),
    ) -> Result<usize> {
        require_positive("the viscosity", viscosity)?;
        require_finite("the energy of the initial flow", system::sum_of_squares(state))?;
        self.system.viscosity = viscosity;
        let outcome = self.integrator.integrate(&mut self.system, state, times, observe)?;
        outcome.check(0).map(|()| outcome.steps(0))
    }
}

impl Solver for Burgers2dSolver {
    type Value = f64;
    type Terms = Burgers2dTerms<f64>;

    fn advance(
        &mut self,
        terms: Burgers2dTerms<f64>,
        state: &mut [f64],
        times: &[f64],
        observe: impl FnMut(usize, &[f64]),
    ) -> Result<Vec<(usize, Error)>> {
        let outcome = self.run(terms.viscosity, state, times, observe);
        crate::solver::fail_sample(outcome, state)
    }
}
