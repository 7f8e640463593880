//! Galerkin projection with the nonlinear term interpolated from a few points.

use faer::{Mat, MatRef};
use pde_solvers::{Integrator, Real, System};
use serde::{Deserialize, Serialize};

use super::apply_linear;
use super::operator::Operator;
use super::solver::{Frame, ReducedSolver};
use crate::error::{check_finite, check_size};
use crate::linalg::rows_at;
use crate::{Deim, Pod, Result, Save, Scalar};

/// What a [`PodDeim`] model needs of its equation while it runs. The type may hold a parameter for
/// each lane of `V`. Mark the methods `#[inline(always)]`, so that they get SIMD instructions.
pub trait Pointwise<V: Real> {
    /// Replaces the state's `value` at `node` with F there. It is one number, or the real and the
    /// imaginary part.
    fn nonlinear(&self, node: usize, value: &mut [V]);

    /// Writes u(t), if the model has an input matrix.
    fn input(&self, _time: V, _input: &mut [V]) {}

    /// A factor on A, such as a diffusivity over the one that the model was fitted with.
    #[inline(always)]
    fn linear_factor(&self) -> V {
        V::splat(1.0)
    }
}

/// The POD-DEIM model dq/dt = Ã q + Vᴴ U (PᵀU)⁺ F(PᵀV q) + B̃ u, where Ã = Vᴴ A V and B̃ = Vᴴ B
/// (eqs. 15 and 16 of the paper; Chaturantabut and Sorensen 2010).
///
/// F must act on each node alone. A step's cost is then free of the full dimension.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct PodDeim<T: Scalar = f64> {
    pod: Pod<T>,
    points: Vec<usize>,
    /// Ã, and after it the projection of A times any mean.
    #[serde(with = "crate::save::matrix")]
    linear: Mat<T>,
    /// Vᴴ U (PᵀU)⁺.
    #[serde(with = "crate::save::matrix")]
    nonlinear: Mat<T>,
    #[serde(with = "crate::save::matrix")]
    input: Mat<T>,
}

impl<T: Scalar> PodDeim<T> {
    /// Projects the linear part of `full` on `pod`, a POD of its states, with `deim` fitted to a
    /// POD of its nonlinear terms. The model has no input until [`PodDeim::with_input`] adds one.
    ///
    /// # Errors
    /// If the three differ in dimension.
    pub fn fit(pod: &Pod<T>, deim: &Deim<T>, full: &mut impl System<Value = f64>) -> Result<Self> {
        let cardinal = deim.cardinal_basis();
        check_size("the length of the DEIM basis", cardinal.nrows(), pod.basis().nrows())?;
        let spanning = faer::concat![[pod.basis(), pod.mean_columns()]];
        Ok(Self {
            pod: pod.clone(),
            points: deim.points().to_vec(),
            linear: pod.project(apply_linear(full, spanning.as_ref())?.as_ref()),
            nonlinear: pod.project(cardinal),
            input: Mat::zeros(pod.rank(), 0),
        })
    }

    /// Adds the term B u(t), given the `matrix` B. [`Pointwise::input`] then supplies u.
    ///
    /// # Errors
    /// If the matrix does not fit the states, or is not finite.
    pub fn with_input(mut self, matrix: MatRef<'_, T>) -> Result<Self> {
        check_size("the height of the input matrix", matrix.nrows(), self.pod.basis().nrows())?;
        check_finite("the input matrix", matrix)?;
        self.input = self.pod.project(matrix);
        Ok(self)
    }

    /// The POD of the states.
    pub fn pod(&self) -> &Pod<T> {
        &self.pod
    }

    /// The nodes at which F is evaluated.
    pub fn points(&self) -> &[usize] {
        &self.points
    }

    /// A solver of this model, with the equation's own `terms`.
    pub fn solver<V: Real, P: Pointwise<V>, I: Integrator<PodDeimSystem<V, P>>>(
        &self,
        terms: P,
        integrator: I,
    ) -> ReducedSolver<PodDeimSystem<V, P>, I> {
        let (linear, of_mean) = self.linear.split_at_col(self.pod.rank());
        let sampled_mean = rows_at(self.pod.mean_columns(), &self.points);
        let sample = Operator::new(rows_at(self.pod.basis(), &self.points).as_ref());
        let zeros = |count: usize| vec![V::splat(0.0); count * T::PARTS];
        let system = PodDeimSystem {
            terms,
            points: self.points.clone(),
            parts: T::PARTS,
            linear: Operator::new(linear).plus(of_mean),
            sample: sample.plus(sampled_mean.as_ref()),
            nonlinear: Operator::new(self.nonlinear.as_ref()),
            input: Operator::new(self.input.as_ref()),
            rate: zeros(self.pod.rank()),
            samples: zeros(self.points.len()),
            inputs: zeros(self.input.ncols()),
        };
        ReducedSolver::new(Frame::of(&self.pod), system, integrator)
    }
}

impl<T: Scalar> Save for PodDeim<T> {
    const KIND: &'static str = if T::IS_REAL { "pod-deim" } else { "complex-pod-deim" };

    fn validate(&self) -> Result<()> {
        self.pod.validate()?;
        crate::deim::check_points(&self.points, self.pod.basis().nrows())?;
        for operator in [&self.linear, &self.nonlinear, &self.input] {
            check_size("the height of an operator", operator.nrows(), self.pod.rank())?;
        }
        let spanning = self.pod.rank() + self.pod.mean_columns().ncols();
        check_size("the width of the linear operator", self.linear.ncols(), spanning)?;
        check_size("the number of points", self.points.len(), self.nonlinear.ncols())
    }
}

/// The equations of a [`PodDeim`] model, with a sample in each lane of `V`.
#[derive(Clone, Debug)]
pub struct PodDeimSystem<V, P> {
    /// The equation's own terms, which hold any parameters of the samples.
    pub terms: P,
    points: Vec<usize>,
    /// The number of real values at a point.
    parts: usize,
    linear: Operator,
    sample: Operator,
    nonlinear: Operator,
    input: Operator,
    rate: Vec<V>,
    samples: Vec<V>,
    inputs: Vec<V>,
}

impl<V: Real, P: Pointwise<V>> System for PodDeimSystem<V, P> {
    type Value = V;

    fn dimension(&self) -> usize {
        self.rate.len()
    }

    #[inline(always)]
    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        self.linear.apply(state, &mut self.rate);
        let factor = self.terms.linear_factor();
        for (out, &rate) in out.iter_mut().zip(&self.rate) {
            *out += rate * factor;
        }
    }

    #[inline(always)]
    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        self.sample.apply(state, &mut self.samples);
        for (index, &node) in self.points.iter().enumerate() {
            self.terms.nonlinear(node, &mut self.samples[index * self.parts..][..self.parts]);
        }
        self.nonlinear.add(&self.samples, out);
    }

    #[inline(always)]
    fn add_input(&mut self, time: V, out: &mut [V]) {
        if !self.inputs.is_empty() {
            self.terms.input(time, &mut self.inputs);
            self.input.add(&self.inputs, out);
        }
    }
}

/// The nonlinear term i |u|² u of the focusing Schrödinger equation, for a complex [`PodDeim`].
#[derive(Clone, Copy, Debug)]
pub struct Focusing;

impl<V: Real> Pointwise<V> for Focusing {
    #[inline(always)]
    fn nonlinear(&self, _node: usize, value: &mut [V]) {
        match value {
            [real, imaginary] => {
                let intensity = real.mul_add(*real, *imaginary * *imaginary);
                (*real, *imaginary) = (-*imaginary * intensity, *real * intensity);
            }
            // A real model has nowhere to put this term, so its samples must fail.
            _ => value.fill(V::splat(f64::NAN)),
        }
    }
}
