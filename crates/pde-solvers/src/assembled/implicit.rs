//! The matrix shift M − J of an assembled system's implicit steps.

use bytemuck::cast_slice_mut;
use faer::MatMut;
use faer::sparse::{Argsort, Pair, SparseColMat, SparseRowMat, SymbolicSparseColMat};

use super::{Assembled, LinearSolver, Terms, add_product};
use crate::{Error, Real, Result, Stiff, difference_step};

#[derive(Clone)]
pub(super) struct Implicit<L> {
    /// Each lane's solver, and whether its latest factorisation succeeded.
    solvers: Vec<(L, bool)>,
    /// Why each lane's latest finite matrix could not be factored.
    errors: Vec<Option<Error>>,
    /// The matrix's pattern, and the order that takes a list of its entries there.
    pattern: Option<(SymbolicSparseColMat<usize>, Argsort<usize>)>,
}

impl<L: LinearSolver> Implicit<L> {
    pub(super) fn new(solver: L, lanes: usize) -> Self {
        Self { solvers: vec![(solver, false); lanes], errors: vec![None; lanes], pattern: None }
    }

    /// Factors the matrix in each lane of `entries`, which always come in the same places.
    fn factor<V: Real>(&mut self, dimension: usize, entries: &[(Pair<usize, usize>, V)]) {
        if self.pattern.is_none() {
            let places: Vec<_> = entries.iter().map(|&(place, _)| place).collect();
            let pattern = SymbolicSparseColMat::try_new_from_indices(dimension, dimension, &places);
            self.pattern = pattern.ok();
        }
        for (lane, (solver, succeeded)) in self.solvers.iter_mut().enumerate() {
            let values: Vec<f64> = entries.iter().map(|(_, value)| value.lane(lane)).collect();
            let mut factor = || -> Result<()> {
                let (pattern, order) = self.pattern.as_ref().ok_or(Error::Memory)?;
                let matrix = SparseColMat::new_from_argsort(pattern.clone(), order, &values);
                solver.factor(matrix.map_err(|_| Error::Memory)?.as_ref())
            };
            let finite = values.iter().all(|value| value.is_finite());
            if finite {
                self.errors[lane] = factor().err();
            }
            *succeeded = finite && self.errors[lane].is_none();
        }
    }
}

impl<V: Real, T: Terms<Value = V>, L: LinearSolver> Assembled<T, L> {
    /// Lists the entries of −F′(`state`), from differences of F on each stencil.
    fn list_stencils(&mut self, state: &[V], entries: &mut Vec<(Pair<usize, usize>, V)>) {
        let nodes = self.discretisation.nodes();
        let nudges: Vec<V> = state.chunks(nodes).map(difference_step).collect();
        let (mut before, mut nudged) = (self.local.clone(), self.local.clone());
        for node in 0..nodes {
            let rows = self.discretisation.stencil_rows(node);
            let values = &mut self.values[..rows.len()];
            values.iter_mut().zip(rows).for_each(|(value, &row)| *value = state[row]);
            before.fill(V::splat(0.0));
            self.terms.nonlinear(node, values, &mut before);
            for (place, &column) in rows.iter().enumerate() {
                let nudge = nudges[column / nodes];
                values[place] += nudge;
                nudged.fill(V::splat(0.0));
                self.terms.nonlinear(node, values, &mut nudged);
                values[place] = state[column];
                for (field, (&before, &after)) in before.iter().zip(&nudged).enumerate() {
                    entries
                        .push((Pair::new(field * nodes + node, column), (before - after) / nudge));
                }
            }
        }
    }
}

fn list<V: Real>(
    matrix: &SparseRowMat<usize, f64>,
    factor: V,
) -> impl Iterator<Item = (Pair<usize, usize>, V)> {
    matrix.triplet_iter().map(move |entry| (Pair::new(entry.row, entry.col), factor * *entry.val))
}

/// With a mass matrix, (shift I − M⁻¹J)⁻¹ = (shift M − J)⁻¹ M.
impl<V: Real, T: Terms<Value = V>, L: LinearSolver> Stiff for Assembled<T, L> {
    fn factor(&mut self, _time: V, state: &[V], shift: V) {
        let mut entries: Vec<_> = match self.discretisation.mass() {
            Some(mass) => list(mass, shift).collect(),
            None => (0..state.len()).map(|row| (Pair::new(row, row), shift)).collect(),
        };
        for (index, operator) in self.discretisation.operators().iter().enumerate() {
            entries.extend(list(operator, -self.terms.coefficient(index)));
        }
        self.list_stencils(state, &mut entries);
        self.implicit.factor(state.len(), &entries);
    }

    fn solve(&mut self, rhs: &mut [V]) {
        if let Some(mass) = self.discretisation.mass() {
            self.load.fill(V::splat(0.0));
            add_product(mass, V::splat(1.0), rhs, &mut self.load);
            rhs.copy_from_slice(&self.load);
        }
        let rows = rhs.len();
        let lanes = MatMut::from_row_major_slice_mut(cast_slice_mut(rhs), rows, V::WIDTH);
        for (mut lane, (solver, succeeded)) in lanes.col_iter_mut().zip(&self.implicit.solvers) {
            if *succeeded { solver.solve(lane) } else { lane.fill(f64::NAN) }
        }
    }

    fn factor_error(&self, lane: usize) -> Option<&Error> {
        self.implicit.errors[lane].as_ref()
    }

    fn is_autonomous(&self) -> bool {
        self.inputs.is_empty()
    }
}
