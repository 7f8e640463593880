//! A system that is put together from sparse matrices and a nonlinear term with a stencil.

mod discretisation;
mod implicit;
mod linear_solver;
mod square;

use bytemuck::cast_slice_mut;
pub use discretisation::Discretisation;
use faer::sparse::SparseRowMat;
use implicit::Implicit;
pub use linear_solver::{LinearSolver, SparseLu};
pub use square::PeriodicSquare;

use crate::{Error, Integrator, Parabolic, Real, Result, Solver, System, simd};

/// What a [`Discretisation`] leaves open: the nonlinear term, the operators' coefficients and the
/// input. The type may hold parameters, with a sample in each lane.
///
/// The full system and its reduced models call the same methods. Mark them `#[inline(always)]`, so
/// that they get SIMD instructions.
pub trait Terms {
    /// `f64` for one sample, or [`Lanes`](crate::Lanes) for several at once.
    type Value: Real;

    /// Writes F at `node` to `out`, which holds a zero for each field. `values` holds the fields at
    /// the first node of its stencil, then those at the second, and so on.
    fn nonlinear(&self, node: usize, values: &[Self::Value], out: &mut [Self::Value]);

    /// The coefficient θ of an `operator`, counted from 0 in the order in which they were added.
    #[inline(always)]
    fn coefficient(&self, _operator: usize) -> Self::Value {
        Self::Value::splat(1.0)
    }

    /// Writes u(t) over zeros. A system with an input matrix needs it: by default its samples fail.
    #[inline(always)]
    fn input(&self, _time: Self::Value, input: &mut [Self::Value]) {
        input.fill(Self::Value::splat(f64::NAN));
    }

    /// See [`System::next_breakpoint`].
    #[inline(always)]
    fn next_breakpoint(&self, _time: Self::Value) -> Self::Value {
        Self::Value::splat(f64::INFINITY)
    }

    /// See [`System::longest_step`]. With an input matrix, infinity means a fiftieth of the span.
    fn longest_step(&self) -> f64 {
        f64::INFINITY
    }
}

/// The system M dy/dt = Σₖ θₖ Aₖ y + F(y) + B u(t) of a [`Discretisation`] and its [`Terms`].
///
/// As a [`System`], each of its terms has M⁻¹ in front. Implicit steps solve with `L`.
#[derive(Clone)]
pub struct Assembled<T: Terms, L = SparseLu> {
    /// The terms, which hold any parameters of the next samples.
    pub terms: T,
    discretisation: Discretisation,
    /// The fields on one stencil, zeros for F at its node, and u.
    values: Vec<T::Value>,
    local: Vec<T::Value>,
    inputs: Vec<T::Value>,
    /// A term before the solve with M; empty if there is no M.
    load: Vec<T::Value>,
    implicit: Implicit<L>,
}

impl<T: Terms> Assembled<T> {
    /// The system of `discretisation`, with these `terms`.
    pub fn new(discretisation: &Discretisation, terms: T) -> Self {
        Self::with_linear_solver(discretisation, terms, SparseLu::default())
    }
}

impl<V: Real, T: Terms<Value = V>, L: LinearSolver> Assembled<T, L> {
    /// The same, with another `solver` for implicit steps. Each lane gets a copy of it.
    pub fn with_linear_solver(discretisation: &Discretisation, terms: T, solver: L) -> Self {
        let zeros = |count: usize| vec![V::splat(0.0); count];
        Self {
            terms,
            discretisation: discretisation.clone(),
            values: zeros(discretisation.widest_stencil()),
            local: zeros(discretisation.fields()),
            inputs: zeros(discretisation.input().ncols()),
            load: zeros(discretisation.mass().map_or(0, |mass| mass.nrows())),
            implicit: Implicit::new(solver, V::WIDTH),
        }
    }

    /// Adds M⁻¹ times what `add` adds.
    #[inline(always)]
    fn add_solved(&mut self, out: &mut [V], add: impl FnOnce(&mut Self, &mut [V])) {
        let mut load = std::mem::take(&mut self.load);
        load.fill(V::splat(0.0));
        let target = if load.is_empty() { &mut *out } else { &mut load };
        simd(
            #[inline(always)]
            || add(self, target),
        );
        self.discretisation.solve_mass(cast_slice_mut(&mut load), V::WIDTH);
        out.iter_mut().zip(&load).for_each(|(out, &rate)| *out += rate);
        self.load = load;
    }

    #[inline(always)]
    fn add_operators(&mut self, state: &[V], out: &mut [V]) {
        for (index, operator) in self.discretisation.operators().iter().enumerate() {
            add_product(operator, self.terms.coefficient(index), state, out);
        }
    }

    #[inline(always)]
    fn add_stencils(&mut self, state: &[V], out: &mut [V]) {
        let nodes = self.discretisation.nodes();
        for node in 0..nodes {
            let rows = self.discretisation.stencil_rows(node);
            let values = &mut self.values[..rows.len()];
            for (value, &row) in values.iter_mut().zip(rows) {
                *value = state[row];
            }
            self.terms.nonlinear(node, values, &mut self.local);
            for (field, term) in self.local.iter_mut().enumerate() {
                out[field * nodes + node] += std::mem::replace(term, V::splat(0.0));
            }
        }
    }

    #[inline(always)]
    fn add_inputs(&mut self, time: V, out: &mut [V]) {
        if !self.inputs.is_empty() {
            self.inputs.fill(V::splat(0.0));
            self.terms.input(time, &mut self.inputs);
            add_product(self.discretisation.input(), V::splat(1.0), &self.inputs, out);
        }
    }
}

/// Adds `factor` times `matrix` times `vector` to `out`.
#[inline(always)]
fn add_product<V: Real>(matrix: &SparseRowMat<usize, f64>, factor: V, vector: &[V], out: &mut [V]) {
    let (columns, entries) = (matrix.col_idx(), matrix.val());
    for (out, ends) in out.iter_mut().zip(matrix.row_ptr().windows(2)) {
        if ends[0] < ends[1] {
            let mut sum = V::splat(0.0);
            for (&column, &entry) in columns[ends[0]..ends[1]].iter().zip(&entries[ends[0]..]) {
                sum = vector[column].mul_add(V::splat(entry), sum);
            }
            *out = factor.mul_add(sum, *out);
        }
    }
}

impl<V: Real, T: Terms<Value = V>, L: LinearSolver> System for Assembled<T, L> {
    type Value = V;

    fn dimension(&self) -> usize {
        self.discretisation.dimension()
    }

    fn add_linear(&mut self, state: &[V], out: &mut [V]) {
        self.add_solved(out, |system, out| system.add_operators(state, out));
    }

    fn add_nonlinear(&mut self, state: &[V], out: &mut [V]) {
        self.add_solved(out, |system, out| system.add_stencils(state, out));
    }

    fn add_input(&mut self, time: V, out: &mut [V]) {
        if !self.inputs.is_empty() {
            self.add_solved(out, |system, out| system.add_inputs(time, out));
        }
    }

    #[inline(never)]
    fn add_rate(&mut self, time: V, state: &[V], out: &mut [V]) {
        self.add_solved(
            out,
            #[inline(always)]
            |system, out| {
                system.add_operators(state, out);
                system.add_stencils(state, out);
                system.add_inputs(time, out);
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

impl<V: Real, T: Terms<Value = V>, L: LinearSolver> Parabolic for Assembled<T, L> {
    /// That of the operators. Stiffness in F shortens the steps through their errors.
    fn spectral_radius(&self) -> V {
        let radii = self.discretisation.spectral_radii().iter().enumerate();
        radii
            .fold(V::splat(0.0), |sum, (k, &radius)| sum + self.terms.coefficient(k).abs() * radius)
    }
}

impl<V: Real, T: Terms<Value = V>, L: LinearSolver, I: Integrator<Assembled<T, L>>> Solver
    for (Assembled<T, L>, I)
{
    type Value = V;
    type Terms = T;

    fn advance(
        &mut self,
        terms: T,
        state: &mut [V],
        times: &[f64],
        observe: impl FnMut(usize, &[V]),
    ) -> Result<Vec<(usize, Error)>> {
        self.0.terms = terms;
        Ok(self.1.integrate(&mut self.0, state, times, observe)?.failures())
    }
}
