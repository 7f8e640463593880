//! The equations of a POD-DEIM model.

use pde_solvers::{DenseLu, Diagonal, Real, Stiff, System, Terms, difference_step, simd};

use super::operator::Operator;

/// A model's matrices, in the coordinates that it runs in. Sizes count real values.
#[derive(Clone, Debug)]
pub(super) struct Matrices {
    pub(super) rank: usize,
    pub(super) fields: usize,
    pub(super) inputs: usize,
    /// Each point's node, and the number of values on its stencil.
    pub(super) points: Vec<(usize, usize)>,
    /// Each operator, and the real part of its diagonal.
    pub(super) linear: Vec<(Operator, Vec<f64>)>,
    pub(super) sample: Operator,
    pub(super) nonlinear: Operator,
    pub(super) input: Operator,
    /// A constant term, or nothing.
    pub(super) source: Vec<f64>,
}

/// The equations of a [`PodDeim`](crate::PodDeim) or [`StencilDeim`](crate::StencilDeim) model, with
/// the equation's own terms `T`.
#[derive(Clone, Debug)]
pub struct ProjectedSystem<T: Terms> {
    terms: T,
    matrices: Matrices,
    /// What the operators' diagonals come to in each lane, where they decay.
    decay_rates: Vec<T::Value>,
    rate: Vec<T::Value>,
    /// The state on the points' stencils, F at the points, and u.
    samples: Vec<T::Value>,
    values: Vec<T::Value>,
    inputs: Vec<T::Value>,
    implicit: Option<Implicit<T::Value>>,
}

/// The factors of an implicit step, and room for a state and its rate.
type Implicit<V> = (DenseLu<V>, Vec<V>);

impl<V: Real, T: Terms<Value = V>> ProjectedSystem<T> {
    pub(super) fn new(matrices: Matrices, terms: T) -> Self {
        let zeros = |count: usize| vec![V::splat(0.0); count];
        let mut system = Self {
            terms,
            decay_rates: zeros(matrices.rank),
            rate: zeros(matrices.rank),
            samples: zeros(matrices.points.iter().map(|(_, length)| length).sum()),
            values: zeros(matrices.points.len() * matrices.fields),
            inputs: zeros(matrices.inputs),
            implicit: None,
            matrices,
        };
        system.find_decay_rates();
        system
    }

    /// Replaces the equation's own terms, which hold any parameters of the next samples.
    pub fn set_terms(&mut self, terms: impl Into<T>) {
        self.terms = terms.into();
        self.find_decay_rates();
    }

    fn find_decay_rates(&mut self) {
        for (row, rate) in self.decay_rates.iter_mut().enumerate() {
            let operators = self.matrices.linear.iter().enumerate();
            let terms =
                operators.map(|(k, (_, diagonal))| self.terms.coefficient(k) * diagonal[row]);
            *rate = terms.fold(V::splat(0.0), |sum, term| sum + term).at_most(V::splat(0.0));
        }
    }
}

impl<V: Real, T: Terms<Value = V>> System for ProjectedSystem<T> {
    type Value = V;

    fn dimension(&self) -> usize {
        self.matrices.rank
    }

    #[inline(always)]
    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        for (index, (operator, _)) in self.matrices.linear.iter().enumerate() {
            operator.apply(state, &mut self.rate);
            let coefficient = self.terms.coefficient(index);
            for (out, &rate) in out.iter_mut().zip(&self.rate) {
                *out += rate * coefficient;
            }
        }
    }

    #[inline(always)]
    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        self.matrices.sample.apply(state, &mut self.samples);
        self.values.fill(V::splat(0.0));
        let (mut samples, mut values) = (&self.samples[..], &mut self.values[..]);
        for &(node, length) in &self.matrices.points {
            let (stencil, term);
            (stencil, samples) = samples.split_at(length);
            (term, values) = values.split_at_mut(self.matrices.fields);
            self.terms.nonlinear(node, stencil, term);
        }
        self.matrices.nonlinear.add(&self.values, out);
    }

    #[inline(always)]
    fn add_input(&mut self, time: V, out: &mut [V]) {
        if !self.inputs.is_empty() {
            self.inputs.fill(V::splat(0.0));
            self.terms.input(time, &mut self.inputs);
            self.matrices.input.add(&self.inputs, out);
        }
        for (out, &source) in out.iter_mut().zip(&self.matrices.source) {
            *out += V::splat(source);
        }
    }

    /// One copy serves all of an integrator's stages.
    #[inline(never)]
    fn add_rate(&mut self, time: V, state: &[V], out: &mut [V]) {
        simd(
            #[inline(always)]
            || {
                self.add_linear(state, out);
                self.add_nonlinear(state, out);
                self.add_input(time, out);
            },
        );
    }

    #[inline(always)]
    fn next_breakpoint(&self, time: V) -> V {
        self.terms.next_breakpoint(time)
    }

    fn has_input(&self) -> bool {
        !self.inputs.is_empty()
    }

    fn longest_step(&self) -> f64 {
        self.terms.longest_step()
    }
}

impl<V: Real, T: Terms<Value = V>> Diagonal for ProjectedSystem<T> {
    fn rates(&self) -> &[V] {
        &self.decay_rates
    }
}

/// The Jacobian comes from differences, at one evaluation for each mode.
impl<V: Real, T: Terms<Value = V>> Stiff for ProjectedSystem<T> {
    fn factor(&mut self, time: V, state: &[V], shift: V) {
        let fresh = || (DenseLu::new(state.len()), vec![V::splat(0.0); 2 * state.len()]);
        let (mut factors, mut room) = self.implicit.take().unwrap_or_else(fresh);
        let ((point, rate), nudge) = (room.split_at_mut(state.len()), difference_step(state));
        point.copy_from_slice(state);
        rate.fill(V::splat(0.0));
        self.add_rate(time, state, rate);
        factors.factor(|index, column| {
            point[index] += nudge;
            self.add_rate(time, point, column);
            point[index] = state[index];
            column
                .iter_mut()
                .zip(&*rate)
                .for_each(|(entry, &rate)| *entry = (rate - *entry) / nudge);
            column[index] += shift;
        });
        self.implicit = Some((factors, room));
    }

    fn solve(&mut self, rhs: &mut [V]) {
        if let Some((factors, _)) = &self.implicit {
            factors.solve(rhs);
        }
    }

    fn is_autonomous(&self) -> bool {
        self.inputs.is_empty()
    }
}
