//! The two-dimensional Burgers case as a problem.

use mfmc_pde::Problem;
use pde_solvers::{Burgers2d, Burgers2dTerms, Real, Result, Solver};

use super::circle;
use crate::Output;

/// The wave vectors k of the random part of the potential. Each has two inputs.
pub(crate) const WAVES: [[isize; 2]; 6] = [[1, 0], [0, 1], [1, 1], [1, -1], [2, 0], [0, 2]];
/// The size of that part.
const NOISE: f64 = 0.1;
/// A field of outputs has this many nodes along each side, whatever the grid.
pub(crate) const FIELD_SIDE: usize = 64;

/// The solver of the case `burgers-2d`. Change `problem` for a coarser model.
///
/// The inputs are ν, a₁, b₁, …, a₆, b₆, and the flow starts as the gradient of
/// ψ = [cos 2πx + ½ cos 2πy + 0.1 Σₖ (aₖ cos 2πk·x + bₖ sin 2πk·x) / |k|²] / 2π.
#[derive(Debug, Clone, Default)]
pub struct Burgers2dModel {
    /// The grid and the tolerance.
    pub problem: Burgers2d,
    /// What a sample returns.
    pub output: Output,
}

impl Burgers2dModel {
    /// The same model on `side` × `side` nodes.
    pub fn with_side(mut self, side: usize) -> Self {
        self.problem.grid.side = side;
        self
    }

    /// Why the solver gives no output for a `sample`.
    pub(super) fn check(&self, sample: &[f64]) -> Result<()> {
        let (mut solver, mut state) = (self.problem.solver()?, vec![0.0; self.dimension()]);
        self.set_up(sample, &mut state);
        solver.solve(sample[0], &mut state).map(drop)
    }
}

impl Problem for Burgers2dModel {
    type Value = f64;
    type Terms<V: Real> = Burgers2dTerms<V>;

    fn inputs(&self) -> usize {
        1 + 2 * WAVES.len()
    }

    fn outputs(&self) -> usize {
        self.output.count(FIELD_SIDE * FIELD_SIDE)
    }

    fn dimension(&self) -> usize {
        2 * self.problem.grid.nodes()
    }

    fn final_time(&self) -> f64 {
        self.problem.final_time
    }

    /// Along a row the flow holds only the first two harmonics of x, so a node takes few operations.
    #[inline(always)]
    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) -> Burgers2dTerms<V> {
        let side = self.problem.grid.side;
        let circle = circle(side);
        let doubled: Vec<[f64; 2]> = (0..side).map(|x| circle[2 * x % side]).collect();
        for (index, row) in state.chunks_mut(side).enumerate() {
            let (field, y) = (index / side, (index % side) as isize);
            // The factors on the cosine and the sine of each harmonic.
            let mut factors = [[V::splat(0.0); 2]; 3];
            for (wave, (k, pair)) in WAVES.iter().zip(inputs[1..].chunks(2)).enumerate() {
                let size = NOISE / (k[0] * k[0] + k[1] * k[1]) as f64;
                let base = [1.0, 0.5].get(wave).copied().unwrap_or(0.0);
                let [a, b] = [pair[0] * size + base, pair[1] * size].map(|c| c * k[field] as f64);
                let [cosine, sine] = circle[(k[1] * y).rem_euclid(side as isize) as usize];
                factors[k[0] as usize][0] += b * cosine - a * sine;
                factors[k[0] as usize][1] -= a * cosine + b * sine;
            }
            let [[level, _], first, second] = factors;
            for ((value, once), twice) in row.iter_mut().zip(&circle).zip(&doubled) {
                let first = first[0] * once[0] + first[1] * once[1];
                *value = level + first + (second[0] * twice[0] + second[1] * twice[1]);
            }
        }
        self.problem.terms(inputs[0])
    }

    #[inline(always)]
    fn output<V: Real>(&self, _inputs: &[V], state: &[V], outputs: &mut [V]) {
        if self.output == Output::Integral {
            outputs[0] = self.problem.energy(state);
            return;
        }
        let (side, (u, v)) = (self.problem.grid.side, state.split_at(state.len() / 2));
        for (index, speed) in outputs.iter_mut().enumerate() {
            let [x, y] = [index % FIELD_SIDE, index / FIELD_SIDE].map(|i| i * side / FIELD_SIDE);
            let (u, v) = (u[y * side + x], v[y * side + x]);
            *speed = (u * u + v * v).sqrt();
        }
    }

    fn solver(&self) -> Result<impl Solver<Value = f64, Terms = Burgers2dTerms<f64>> + Send> {
        self.problem.solver()
    }
}
