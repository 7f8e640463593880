//! POD-DEIM for any real or complex system whose nonlinear term acts on each node alone.

use std::marker::PhantomData;

use faer::{Mat, MatRef};
use pde_solvers::{Integrator, Real, System, Terms};
use serde::{Deserialize, Serialize};

use super::projected::{Projected, axes_of_decay, spanning};
use super::solver::ReducedSolver;
use super::source::{Source, check_terms};
use super::system::ProjectedSystem;
use super::{apply_linear, parts};
use crate::error::{check_finite, check_size};
use crate::{Deim, Pod, Result, Save, Scalar};

/// What a [`PodDeim`] model needs of its equation while it runs. The type may hold a parameter for
/// each lane of `V`. Mark the methods `#[inline(always)]`, so that they get SIMD instructions.
pub trait Pointwise<V: Real> {
    /// Replaces the state's `value` at `node` with F there, as the system's `add_nonlinear` gives it.
    /// It is one number, or the real and the imaginary part.
    fn nonlinear(&self, node: usize, value: &mut [V]);

    /// Writes u(t). A model with an input matrix needs it: by default its samples fail.
    fn input(&self, _time: V, input: &mut [V]) {
        input.fill(V::splat(f64::NAN));
    }

    /// See [`System::next_breakpoint`].
    #[inline(always)]
    fn next_breakpoint(&self, _time: V) -> V {
        V::splat(f64::INFINITY)
    }

    /// See [`System::longest_step`].
    fn longest_step(&self) -> f64 {
        f64::INFINITY
    }

    /// A factor on A, such as a diffusivity over the one that the model was fitted with.
    #[inline(always)]
    fn linear_factor(&self) -> V {
        V::splat(1.0)
    }
}

/// The POD-DEIM model dq/dt = Ã q + Vᴴ U (PᵀU)⁺ F(PᵀV q) + B̃ u, where Ã = Vᴴ A V and B̃ = Vᴴ B
/// (eqs. 15 and 16 of the paper; Chaturantabut and Sorensen 2010).
///
/// F must act on each node alone. A step's cost is then free of the full dimension. For stencils
/// and several fields there is [`StencilDeim`](crate::StencilDeim).
///
/// The model runs in coordinates that make the Hermitian part of Ã diagonal, so stiff diffusion
/// costs [`ExponentialAdams`](pde_solvers::ExponentialAdams) no extra steps.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct PodDeim<T: Scalar = f64>(Projected<T>);

impl<T: Scalar> PodDeim<T> {
    /// Projects `full` on `pod`, a POD of its states, with `deim` fitted to a POD of its nonlinear
    /// terms.
    ///
    /// A constant input is kept as it is. One that varies needs [`PodDeim::with_input`], and without
    /// it the model refuses to run. To tell them apart, `full` is asked for its input at 0 and at
    /// times 4% apart from 10⁻⁹ to 10⁹, until it has changed. A system that declares a breakpoint
    /// or a longest step counts as varying.
    ///
    /// # Errors
    /// If the three differ in dimension, or the system's rate is not A y + F(y) + B u with a
    /// pointwise F.
    pub fn fit(pod: &Pod<T>, deim: &Deim<T>, full: &mut impl System<Value = f64>) -> Result<Self> {
        let cardinal = deim.cardinal_basis();
        check_size("the length of the DEIM basis", cardinal.nrows(), pod.basis().nrows())?;
        let linear = pod.project(apply_linear(full, spanning(pod).as_ref())?.as_ref());
        let (source, time) = Source::probe(pod, full);
        // A mode has either sign, but roots and logarithms in F need a positive state.
        let state: Vec<f64> = parts(pod.basis().subcols(0, 1)).into_iter().map(f64::abs).collect();
        let nodes = deim.points().iter().map(|point| point * T::PARTS..(point + 1) * T::PARTS);
        check_terms(full, (&state, time), nodes)?;
        Ok(Self(Projected {
            pod: pod.clone(),
            points: deim.points().to_vec(),
            stencils: Vec::new(),
            axes: axes_of_decay(linear.subcols(0, pod.rank()))?,
            linear,
            nonlinear: pod.project(cardinal),
            input: Mat::zeros(pod.rank(), 0),
            source,
        }))
    }

    /// Makes the system's whole input B u(t), given the `matrix` B. [`Pointwise::input`] supplies u.
    ///
    /// # Errors
    /// If the matrix does not fit the states, is not finite, or cannot give the system's input.
    pub fn with_input(self, matrix: MatRef<'_, T>) -> Result<Self> {
        check_size("the height of the input matrix", matrix.nrows(), self.pod().basis().nrows())?;
        check_finite("the input matrix", matrix)?;
        let input = self.pod().project(matrix);
        self.0.source.check_spanned_by(input.as_ref())?;
        Ok(Self(Projected { input, source: Source::None, ..self.0 }))
    }

    /// The POD of the states.
    pub fn pod(&self) -> &Pod<T> {
        &self.0.pod
    }

    /// The nodes at which F is evaluated.
    pub fn points(&self) -> &[usize] {
        &self.0.points
    }

    /// A solver of this model, with the equation's own `terms`.
    pub fn solver<V: Real, P: Pointwise<V>, I: Integrator<PodDeimSystem<V, P>>>(
        &self,
        terms: P,
        integrator: I,
    ) -> ReducedSolver<PodDeimSystem<V, P>, I> {
        self.0.solver(AtNode::from(terms), integrator)
    }
}

impl<T: Scalar> Save for PodDeim<T> {
    const KIND: &'static str = if T::IS_REAL { "pod-deim" } else { "complex-pod-deim" };

    fn validate(&self) -> Result<()> {
        check_size("the number of stencils", self.0.stencils.len(), 0)?;
        check_size("the number of points", self.points().len(), self.0.nonlinear.ncols())?;
        self.0.validate()
    }
}

/// The equations of a [`PodDeim`] model, with a sample in each lane of `V`.
pub type PodDeimSystem<V, P> = ProjectedSystem<AtNode<V, P>>;

/// [`Pointwise`] terms as [`Terms`] whose stencil is the node alone.
#[derive(Clone, Debug)]
pub struct AtNode<V, P>(P, PhantomData<V>);

impl<V: Real, P: Pointwise<V>> From<P> for AtNode<V, P> {
    fn from(terms: P) -> Self {
        Self(terms, PhantomData)
    }
}

impl<V: Real, P: Pointwise<V>> Terms for AtNode<V, P> {
    type Value = V;

    #[inline(always)]
    fn nonlinear(&self, node: usize, values: &[V], out: &mut [V]) {
        // There are one or two parts, and copying them by name spares a call.
        out[0] = values[0];
        out[values.len() - 1] = values[values.len() - 1];
        self.0.nonlinear(node, out);
    }

    #[inline(always)]
    fn coefficient(&self, _operator: usize) -> V {
        self.0.linear_factor()
    }

    #[inline(always)]
    fn input(&self, time: V, input: &mut [V]) {
        self.0.input(time, input);
    }

    #[inline(always)]
    fn next_breakpoint(&self, time: V) -> V {
        self.0.next_breakpoint(time)
    }

    fn longest_step(&self) -> f64 {
        self.0.longest_step()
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
