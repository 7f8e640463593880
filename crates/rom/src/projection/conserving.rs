//! A hyper-reduced model of the nonlinear Schrödinger equation that cannot blow up.

use faer::{ColRef, Mat, MatRef};
use num_complex::Complex64;
use pde_solvers::{Composition, Nls, Real, Split, Splitting, System};
use serde::{Deserialize, Serialize};

use super::apply_linear;
use super::operator::Operator;
use super::pod_deim::{Focusing, Pointwise};
use super::quadrature::Quadrature;
use super::solver::{Frame, ReducedSolver};
use crate::deim::check_points;
use crate::error::{check_finite, check_size};
use crate::linalg::{Field, product, real_parts, rows_at};
use crate::{Error, Pod, Result, Save};

/// The most steps that one solve may take.
const MAX_STEPS: usize = 1_000_000;

/// The model dq/dt = −i Ω q + i Sᵀ W |S q|² S q of an [`Nls`] problem.
///
/// The basis V is real, and turned so that the projection Ω of −∂ₓₓ/2 is diagonal. S holds a few of
/// its rows, and the positive weights W make a sum over those nodes stand in for the sum over all.
/// Unlike DEIM this keeps the equation's symmetry, so the mass ‖q‖² is constant whatever the rank
/// and the points.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ConservingNls {
    #[serde(with = "crate::save::matrix")]
    basis: Mat<f64>,
    frequencies: Vec<f64>,
    points: Vec<usize>,
    weights: Vec<f64>,
}

impl ConservingNls {
    /// Projects `problem` on `pod`, which [`Pod::fit_real`] gives, and fits up to `points` nodes to
    /// the nonlinear terms of the waves in `snapshots`. Take about twice as many points as modes,
    /// and waves that are not chaotic.
    ///
    /// # Errors
    /// If the sizes differ, the POD is weighted or centred, or the waves are zero or not finite.
    pub fn fit(
        problem: &Nls,
        pod: &Pod,
        snapshots: MatRef<'_, Complex64>,
        points: usize,
    ) -> Result<Self> {
        if pod.mean().is_some() || pod.weights().is_some() {
            return Err(Error::invalid(
                "the POD",
                "centred or weighted",
                "plain, to conserve mass",
            ));
        }
        if points == 0 {
            return Err(Error::invalid("the number of points", 0, "at least 1"));
        }
        let modes = pod.basis();
        check_size("the length of a snapshot", snapshots.nrows(), modes.nrows())?;
        check_finite("the snapshots", snapshots)?;

        let waves = Mat::from_fn(modes.nrows(), modes.ncols(), |i, j| modes[(i, j)].into());
        let rates = apply_linear::<Complex64>(&mut problem.system()?, waves.as_ref())?;
        let energies = Mat::from_fn(modes.nrows(), modes.ncols(), |i, j| -rates[(i, j)].im);
        let (rotation, frequencies) = f64::eigen(pod.project(energies.as_ref()).as_ref())?;
        let basis = product(modes, rotation.as_ref());

        let terms = real_parts(cubes(snapshots).as_ref());
        let rule = Quadrature::fit(modes, terms.as_ref(), points.min(modes.nrows()));
        if rule.nodes.is_empty() {
            return Err(Error::NoData);
        }
        Ok(Self { basis, frequencies, points: rule.nodes, weights: rule.weights })
    }

    /// The number of modes.
    pub fn rank(&self) -> usize {
        self.basis.ncols()
    }

    /// The nodes at which the nonlinear term is evaluated.
    pub fn points(&self) -> &[usize] {
        &self.points
    }

    /// A solver that takes equal steps of length `step`, so that every sample costs the same.
    /// It conserves the mass of the projected wave at any step.
    ///
    /// # Errors
    /// If the step is not positive.
    pub fn solver<V: Real>(
        &self,
        step: f64,
    ) -> Result<ReducedSolver<ConservingSystem<V>, Splitting<V>>> {
        if !(step > 0.0 && step.is_finite()) {
            return Err(Error::invalid("the step", step, "positive and finite"));
        }
        let sampled = rows_at(self.basis.as_ref(), &self.points);
        let weighted = sampled.transpose() * ColRef::from_slice(&self.weights).as_diagonal();
        let system = ConservingSystem {
            frequencies: self.frequencies.clone(),
            sample: Operator::paired(sampled.as_ref()),
            sum: Operator::paired(weighted.as_ref()),
            samples: vec![V::splat(0.0); 2 * self.points.len()],
            step,
        };
        let frame = Frame {
            compress: Operator::paired(self.basis.transpose()),
            reconstruct: Operator::paired(self.basis.as_ref()),
            dimension: 2 * self.basis.nrows(),
        };
        Ok(ReducedSolver::new(frame, system, Splitting::new(Composition::FOURTH_ORDER, MAX_STEPS)))
    }
}

/// |u|² u for each entry, in units that keep it far from overflow and underflow.
fn cubes(waves: MatRef<'_, Complex64>) -> Mat<Complex64> {
    let unit = waves.norm_max().max(f64::MIN_POSITIVE).recip();
    Mat::from_fn(waves.nrows(), waves.ncols(), |i, j| {
        let wave = waves[(i, j)] * unit;
        wave * wave.norm_sqr()
    })
}

impl Save for ConservingNls {
    const KIND: &'static str = "conserving-nls";

    fn validate(&self) -> Result<()> {
        if self.rank() == 0 {
            return Err(Error::NoData);
        }
        check_size("the number of frequencies", self.frequencies.len(), self.rank())?;
        check_size("the number of weights", self.weights.len(), self.points.len())?;
        check_points(&self.points, self.basis.nrows())
    }
}

/// The equations of a [`ConservingNls`] model, with a sample in each lane of `V`.
#[derive(Clone, Debug)]
pub struct ConservingSystem<V> {
    frequencies: Vec<f64>,
    /// S.
    sample: Operator,
    /// Sᵀ W.
    sum: Operator,
    samples: Vec<V>,
    step: f64,
}

impl<V: Real> System for ConservingSystem<V> {
    type Value = V;

    fn dimension(&self) -> usize {
        2 * self.frequencies.len()
    }

    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        for (mode, &frequency) in self.frequencies.iter().enumerate() {
            out[2 * mode] += state[2 * mode + 1] * frequency;
            out[2 * mode + 1] -= state[2 * mode] * frequency;
        }
    }

    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        self.sample.apply(state, &mut self.samples);
        self.samples.chunks_mut(2).for_each(|value| Focusing.nonlinear(0, value));
        self.sum.add(&self.samples, out);
    }
}

impl<V: Real> Split for ConservingSystem<V> {
    #[inline(always)]
    fn linear_flow(&mut self, duration: V, state: &mut [V]) {
        for (mode, &frequency) in state.as_chunks_mut().0.iter_mut().zip(&self.frequencies) {
            let (sine, cosine) = (duration * -frequency).sine_cosine();
            *mode = times(*mode, [cosine, sine]);
        }
    }

    /// Turns the phase at each point as the full equation does, projects the change, and restores
    /// the mass. That is exact while the wave stays in the basis, and of first order otherwise.
    #[inline(always)]
    fn nonlinear_flow(&mut self, duration: V, state: &mut [V]) {
        let before = mass(state);
        self.sample.apply(state, &mut self.samples);
        for value in self.samples.as_chunks_mut().0 {
            let (sine, cosine) = (duration * mass(value)).sine_cosine();
            *value = times(*value, [cosine - 1.0, sine]);
        }
        self.sum.add(&self.samples, state);
        let scale = (before / mass(state).at_least(V::splat(f64::MIN_POSITIVE))).sqrt();
        for part in state {
            *part = *part * scale;
        }
    }

    #[inline(always)]
    fn step_size(&mut self, _state: &[V]) -> V {
        V::splat(self.step)
    }
}

/// The product of two complex numbers.
#[inline(always)]
fn times<V: Real>([a, b]: [V; 2], [c, d]: [V; 2]) -> [V; 2] {
    [a.mul_add(c, -(b * d)), a.mul_add(d, b * c)]
}

#[inline(always)]
fn mass<V: Real>(parts: &[V]) -> V {
    let mut sum = V::splat(0.0);
    for &[real, imaginary] in parts.as_chunks().0 {
        sum += real.mul_add(real, imaginary * imaginary);
    }
    sum
}
