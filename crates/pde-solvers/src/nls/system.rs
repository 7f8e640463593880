//! The Fourier pseudo-spectral form of the nonlinear Schrödinger equation, and its exact flows.

use std::f64::consts::TAU;
use std::sync::Arc;

use bytemuck::{cast_slice, cast_slice_mut};
use rustfft::{Fft, FftPlanner};

#[cfg(target_arch = "x86_64")]
use super::dispersion::Dispersion;
use super::{Nls, phases};
use crate::{Complex64, LANES, Lanes, Split, System};

/// The system du/dt = (i/2) uₓₓ + i |u|² u on a periodic grid, for one sample.
///
/// The state holds the real and imaginary part of u at each node in turn, so F acts node by node.
#[derive(Clone)]
pub struct NlsSystem {
    forward: Arc<dyn Fft<f64>>,
    inverse: Arc<dyn Fft<f64>>,
    /// A faster way to the linear flow, where the grid and the processor allow it.
    #[cfg(target_arch = "x86_64")]
    dispersion: Option<Dispersion>,
    /// k²/2 for the longest wave. Mode j has j² times this frequency.
    base_frequency: f64,
    spectrum: Vec<Complex64>,
    scratch: Vec<Lanes>,
    problem: Nls,
}

impl NlsSystem {
    pub(super) fn new(problem: &Nls) -> Self {
        let mut planner = FftPlanner::new();
        let forward = planner.plan_fft_forward(problem.nodes);
        let inverse = planner.plan_fft_inverse(problem.nodes);
        let scratch = forward.get_inplace_scratch_len().max(inverse.get_inplace_scratch_len());
        Self {
            forward,
            inverse,
            #[cfg(target_arch = "x86_64")]
            dispersion: Dispersion::new(problem.nodes),
            base_frequency: 0.5 * (TAU / problem.length).powi(2),
            spectrum: vec![Complex64::ZERO; problem.nodes],
            scratch: vec![Lanes::ZERO; (2 * scratch).div_ceil(LANES)],
            problem: problem.clone(),
        }
    }
}

impl System for NlsSystem {
    type Value = f64;

    fn dimension(&self) -> usize {
        2 * self.problem.nodes
    }

    fn add_linear(&mut self, state: &[f64], out: &mut [f64]) {
        let nodes = self.problem.nodes;
        self.spectrum.copy_from_slice(cast_slice(state));
        self.forward.process_with_scratch(&mut self.spectrum, cast_slice_mut(&mut self.scratch));
        let scale = self.base_frequency / nodes as f64;
        for (index, mode) in self.spectrum.iter_mut().enumerate() {
            let number = index.min(nodes - index) as f64;
            *mode = Complex64::new(mode.im, -mode.re) * (scale * number * number);
        }
        self.inverse.process_with_scratch(&mut self.spectrum, cast_slice_mut(&mut self.scratch));
        for (out, term) in out.iter_mut().zip(cast_slice::<_, f64>(&self.spectrum)) {
            *out += term;
        }
    }

    fn add_nonlinear(&mut self, state: &[f64], out: &mut [f64]) {
        let wave: &[Complex64] = cast_slice(state);
        for (out, u) in cast_slice_mut::<_, Complex64>(out).iter_mut().zip(wave) {
            *out += Complex64::new(-u.im, u.re) * u.norm_sqr();
        }
    }
}

impl Split for NlsSystem {
    fn linear_flow(&mut self, duration: f64, state: &mut [f64]) {
        let angle = -duration * self.base_frequency;
        #[cfg(target_arch = "x86_64")]
        if let Some(dispersion) = &mut self.dispersion {
            return dispersion.apply(state, angle);
        }
        let wave: &mut [Complex64] = cast_slice_mut(state);
        self.forward.process_with_scratch(wave, cast_slice_mut(&mut self.scratch));
        phases::disperse(wave, angle);
        self.inverse.process_with_scratch(wave, cast_slice_mut(&mut self.scratch));
    }

    fn nonlinear_flow(&mut self, duration: f64, state: &mut [f64]) {
        phases::turn_by_intensity(cast_slice_mut(state), duration);
    }

    /// The wave turns at about (max |u|² + max |uₓₓ| / max |u|) / 2. Steps shorten a little more than
    /// in proportion to that rate, since errors made at a sharp peak dominate.
    fn step_size(&mut self, state: &[f64]) -> f64 {
        let (intensity, bend) = phases::peaks(cast_slice(state));
        let curvature = (bend / intensity).sqrt() / self.problem.spacing().powi(2);
        let rate = if intensity > 0.0 { 0.5 * (intensity + curvature) } else { 0.0 };
        let caution = (rate / 8.0).sqrt().sqrt().max(1.0);
        (self.problem.phase_per_step / (rate * caution)).max(self.problem.min_step)
    }
}

#[cfg(all(test, target_arch = "x86_64"))]
mod tests {
    use super::*;

    #[test]
    fn the_fast_linear_flow_agrees_with_the_general_one() {
        for nodes in [64, 128, 256, 512, 1024, 4096] {
            let mut fast = NlsSystem::new(&Nls { nodes, ..Nls::default() });
            let mut general = NlsSystem { dispersion: None, ..fast.clone() };
            let mut found: Vec<f64> = (0..2 * nodes).map(|j| ((j * j) as f64).sin()).collect();
            let mut expected = found.clone();
            fast.linear_flow(0.01, &mut found);
            general.linear_flow(0.01, &mut expected);
            assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-12), "{nodes}");
        }
    }
}
