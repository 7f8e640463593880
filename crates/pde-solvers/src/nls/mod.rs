//! The focusing nonlinear Schrödinger equation on a periodic domain.

#[cfg(target_arch = "x86_64")]
mod dispersion;
mod phases;
mod system;

use bytemuck::{cast_slice, cast_slice_mut};
pub use system::NlsSystem;

use crate::error::{require, require_dimension, require_finite, require_nodes, require_positive};
use crate::solver::fail_sample;
use crate::{
    Complex64, Composition, Error, Integrator, Real, Result, Snapshots, Solver, Split, Splitting,
    snapshots,
};

/// The most steps that one solve may take.
const MAX_STEPS: usize = 100_000;

/// The problem i uₜ + uₓₓ/2 + |u|² u = 0 on a periodic domain centred on 0, discretised with
/// Fourier modes and no de-aliasing.
///
/// The default is the paper's: 512 nodes on [−20, 20), until t = π.
#[derive(Debug, Clone, PartialEq)]
pub struct Nls {
    /// The number of equally spaced nodes.
    pub nodes: usize,
    /// The period of the domain.
    pub length: f64,
    /// The time at which a solve ends.
    pub final_time: f64,
    /// How far, in radians, the fastest part of the wave turns in a step. The error falls with its
    /// sixth power, and the default keeps ∫|u| within 1e-6 for waves near the two-soliton.
    pub phase_per_step: f64,
    /// The shortest step, zero by default. A positive value bounds the work on violent waves, whose
    /// mass is then still exact while their shape is not.
    pub min_step: f64,
}

impl Default for Nls {
    fn default() -> Self {
        let final_time = std::f64::consts::PI;
        Self { nodes: 512, length: 40.0, final_time, phase_per_step: 0.23, min_step: 0.0 }
    }
}

impl Nls {
    /// The distance between neighbouring nodes.
    pub fn spacing(&self) -> f64 {
        self.length / self.nodes as f64
    }

    /// The position of each node.
    pub fn positions(&self) -> impl Iterator<Item = f64> {
        (0..self.nodes).map(|j| j as f64 * self.spacing() - 0.5 * self.length)
    }

    /// The wave `amplitude` · sech(x / `width`) + `offset`.
    ///
    /// # Errors
    /// If a value is not finite, or the width is not positive.
    pub fn soliton(&self, offset: f64, amplitude: f64, width: f64) -> Result<Vec<Complex64>> {
        require_nodes(self.nodes)?;
        require_finite("the offset", offset)?;
        require_finite("the amplitude", amplitude)?;
        require_positive("the width", width)?;
        let mut wave = vec![Complex64::ZERO; self.nodes];
        self.write_soliton([offset, amplitude, width], cast_slice_mut(&mut wave));
        Ok(wave)
    }

    /// Writes that wave for each sample's offset, amplitude and width, as a real and an imaginary
    /// part at each node. A width that is not positive gives NaN.
    #[inline(always)]
    pub fn write_soliton<V: Real>(&self, [offset, amplitude, width]: [V; 3], wave: &mut [[V; 2]]) {
        // From the centre outwards the exponentials in sech form a geometric series.
        let (nodes, zero) = (wave.len(), V::splat(0.0));
        let width = V::select(zero.less(width), width, V::splat(f64::NAN));
        let ratio = width.map(|width| (-self.spacing() / width).exp());
        let mut falling = if nodes % 2 == 0 { V::splat(1.0) } else { ratio.sqrt() };
        for node in nodes.div_ceil(2)..=nodes {
            let sech = (falling + falling) / (falling * falling + 1.0);
            wave[nodes - node] = [amplitude * sech + offset, zero];
            wave[node % nodes] = wave[nodes - node];
            falling = falling * ratio;
        }
    }

    /// The integral of |u| over the domain.
    pub fn integral(&self, wave: &[Complex64]) -> f64 {
        self.integral_of_parts(cast_slice(wave))
    }

    /// The same for each sample, from a real and an imaginary part at each node.
    #[inline(always)]
    pub fn integral_of_parts<V: Real>(&self, wave: &[[V; 2]]) -> V {
        let mut sum = V::splat(0.0);
        for &[real, imaginary] in wave {
            sum += (real * real + imaginary * imaginary).sqrt();
        }
        sum * self.spacing()
    }

    /// The system of ordinary differential equations, for use with any integrator.
    ///
    /// # Errors
    /// If a setting is not valid.
    pub fn system(&self) -> Result<NlsSystem> {
        require_nodes(self.nodes)?;
        require_positive("the length of the domain", self.length)?;
        require_positive("the phase per step", self.phase_per_step)?;
        require(self.min_step >= 0.0, "the shortest step", self.min_step, "zero or more")?;
        Ok(NlsSystem::new(self))
    }

    /// A solver with its own workspace. Make one for each thread.
    ///
    /// # Errors
    /// If a setting is not valid.
    pub fn solver(&self) -> Result<NlsSolver> {
        require_positive("the final time", self.final_time)?;
        Ok(NlsSolver {
            system: self.system()?,
            integrator: Splitting::new(Composition::SIXTH_ORDER, MAX_STEPS),
            problem: self.clone(),
        })
    }
}

/// Solves an [`Nls`] problem by sixth-order [`Splitting`], which conserves the mass ∫|u|².
#[derive(Clone)]
pub struct NlsSolver {
    system: NlsSystem,
    integrator: Splitting<f64>,
    problem: Nls,
}

impl NlsSolver {
    /// Advances `wave` from t = 0 to the final time, and returns the number of steps.
    ///
    /// # Errors
    /// If the wave does not fit the grid or is not finite, or needs more than 100,000 steps.
    pub fn solve(&mut self, wave: &mut [Complex64]) -> Result<usize> {
        self.run(cast_slice_mut(wave), &[0.0, self.problem.final_time], |_, _| {})
    }

    fn run(
        &mut self,
        state: &mut [f64],
        times: &[f64],
        observe: impl FnMut(usize, &[f64]),
    ) -> Result<usize> {
        self.validate(state, times)?;
        let outcome = self.integrator.integrate(&mut self.system, state, times, observe)?;
        outcome.check(0).map(|()| outcome.steps(0))
    }

    /// The trajectory that has `initial` at the first of `times`.
    ///
    /// # Errors
    /// As for [`solve`](Self::solve), or if the times do not increase.
    pub fn snapshots(
        &mut self,
        initial: &[Complex64],
        times: &[f64],
    ) -> Result<Snapshots<Complex64>> {
        self.validate(cast_slice(initial), times)?;
        let mut state = cast_slice(initial).to_vec();
        let real = snapshots(&mut self.integrator, &mut self.system, &mut state, times)?.remove(0);
        Ok(Snapshots {
            times: real.times,
            dimension: initial.len(),
            states: cast_slice(&real.states).to_vec(),
            nonlinear: cast_slice(&real.nonlinear).to_vec(),
        })
    }

    /// Refuses at once a wave whose first step shows that the last of `times` is out of reach.
    fn validate(&mut self, state: &[f64], times: &[f64]) -> Result<()> {
        require_dimension(self.problem.nodes, state.len() / 2)?;
        require_dimension(2 * self.problem.nodes, state.len())?;
        state.iter().try_for_each(|&part| require_finite("the initial wave", part))?;
        let span = times.last().zip(times.first()).map_or(0.0, |(end, start)| end - start);
        let steps = (span / self.system.step_size(state)).ceil();
        require(
            steps <= MAX_STEPS as f64,
            "the number of steps that this wave needs",
            steps,
            "at most 100000",
        )
    }
}

/// A state holds the real and the imaginary part at each node in turn.
impl Solver for NlsSolver {
    type Value = f64;
    type Terms = ();

    fn advance(
        &mut self,
        (): (),
        state: &mut [f64],
        times: &[f64],
        observe: impl FnMut(usize, &[f64]),
    ) -> Result<Vec<(usize, Error)>> {
        fail_sample(self.run(state, times, observe), state)
    }
}
