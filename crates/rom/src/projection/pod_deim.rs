//! Galerkin projection with the nonlinear term interpolated from a few points.

use faer::{Mat, MatRef};
use pde_solvers::{Diagonal, Integrator, Real, System};
use serde::{Deserialize, Serialize};

use super::apply_linear;
use super::operator::Operator;
use super::solver::{Frame, ReducedSolver};
use crate::error::{check_finite, check_size};
use crate::linalg::{product, rows_at};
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
///
/// The model runs in coordinates that make the Hermitian part of Ã diagonal, so stiff diffusion
/// costs [`ExponentialAdams`](pde_solvers::ExponentialAdams) no extra steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct PodDeim<T: Scalar = f64> {
    pod: Pod<T>,
    points: Vec<usize>,
    /// The POD coordinates of the axes that the model runs in.
    #[serde(with = "crate::save::matrix")]
    axes: Mat<T>,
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
        let linear = pod.project(apply_linear(full, spanning.as_ref())?.as_ref());
        Ok(Self {
            pod: pod.clone(),
            points: deim.points().to_vec(),
            axes: axes_of_decay(linear.subcols(0, pod.rank()))?,
            linear,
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
        let (axes, mean) = (self.axes.as_ref(), self.pod.mean_columns());
        let turn_columns = |matrix: MatRef<'_, T>| product(matrix, axes);
        let turn_rows = |matrix: &Mat<T>| product(axes.adjoint(), matrix.as_ref());
        let (basis, test) =
            (turn_columns(self.pod.basis()), turn_columns(self.pod.test_basis().as_ref()));
        let affine = turn_rows(&self.linear);
        let (linear, of_mean) = affine.split_at_col(self.pod.rank());
        let linear = turn_columns(linear);
        let decay = |part: usize| T::real_part_impl(&linear[(part / T::PARTS, part / T::PARTS)]);

        let sample = Operator::new(rows_at(basis.as_ref(), &self.points).as_ref());
        let zeros = |count: usize| vec![V::splat(0.0); count * T::PARTS];
        let mut system = PodDeimSystem {
            terms,
            points: self.points.clone(),
            parts: T::PARTS,
            linear: Operator::new(linear.as_ref()).plus(of_mean),
            sample: sample.plus(rows_at(mean, &self.points).as_ref()),
            nonlinear: Operator::new(turn_rows(&self.nonlinear).as_ref()),
            input: Operator::new(turn_rows(&self.input).as_ref()),
            diagonal: (0..self.pod.rank() * T::PARTS).map(decay).collect(),
            decay_rates: zeros(self.pod.rank()),
            rate: zeros(self.pod.rank()),
            samples: zeros(self.points.len()),
            inputs: zeros(self.input.ncols()),
        };
        system.find_decay_rates();
        ReducedSolver::new(Frame::new(basis.as_ref(), test.as_ref(), mean), system, integrator)
    }
}

/// The eigenvectors of the Hermitian part of `linear`, or the identity if that is only round-off.
fn axes_of_decay<T: Scalar>(linear: MatRef<'_, T>) -> Result<Mat<T>> {
    let hermitian = linear + linear.adjoint();
    if hermitian.norm_l2() <= 1e-10 * linear.norm_l2() {
        return Ok(Mat::identity(linear.nrows(), linear.ncols()));
    }
    Ok(T::eigen(hermitian.as_ref())?.0)
}

impl<T: Scalar> Save for PodDeim<T> {
    const KIND: &'static str = if T::IS_REAL { "pod-deim" } else { "complex-pod-deim" };

    fn validate(&self) -> Result<()> {
        self.pod.validate()?;
        crate::deim::check_points(&self.points, self.pod.basis().nrows())?;
        for operator in [&self.axes, &self.linear, &self.nonlinear, &self.input] {
            check_size("the height of an operator", operator.nrows(), self.pod.rank())?;
        }
        check_size("the number of axes", self.axes.ncols(), self.pod.rank())?;
        let spanning = self.pod.rank() + self.pod.mean_columns().ncols();
        check_size("the width of the linear operator", self.linear.ncols(), spanning)?;
        check_size("the number of points", self.points.len(), self.nonlinear.ncols())
    }
}

/// The equations of a [`PodDeim`] model, with a sample in each lane of `V`.
#[derive(Clone, Debug)]
pub struct PodDeimSystem<V, P> {
    terms: P,
    points: Vec<usize>,
    /// The number of real values at a point.
    parts: usize,
    linear: Operator,
    sample: Operator,
    nonlinear: Operator,
    input: Operator,
    /// The real part of the diagonal of Ã, and what it comes to in each lane where it decays.
    diagonal: Vec<f64>,
    decay_rates: Vec<V>,
    rate: Vec<V>,
    samples: Vec<V>,
    inputs: Vec<V>,
}

impl<V: Real, P: Pointwise<V>> PodDeimSystem<V, P> {
    /// Replaces the equation's own terms, which hold any parameters of the next samples.
    pub fn set_terms(&mut self, terms: P) {
        self.terms = terms;
        self.find_decay_rates();
    }

    fn find_decay_rates(&mut self) {
        let factor = self.terms.linear_factor();
        for (rate, &entry) in self.decay_rates.iter_mut().zip(&self.diagonal) {
            *rate = (factor * entry).at_most(V::splat(0.0));
        }
    }
}

impl<V: Real, P: Pointwise<V>> Diagonal for PodDeimSystem<V, P> {
    fn rates(&self) -> &[V] {
        &self.decay_rates
    }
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
