//! Dense solves, one matrix in each lane.

use crate::{Real, simd};

/// The LU factors of a small dense matrix.
///
/// Lanes cannot pivot apart, so none does. That suits the matrices of implicit steps: a poor pivot
/// fails the step's error test, and the shorter step has a stronger diagonal.
#[derive(Debug, Clone)]
pub struct DenseLu<V> {
    dimension: usize,
    /// L and U, column by column, with the reciprocals of the pivots on the diagonal.
    factors: Vec<V>,
}

impl<V: Real> DenseLu<V> {
    /// Room for a matrix with `dimension` rows.
    pub fn new(dimension: usize) -> Self {
        Self { dimension, factors: vec![V::splat(0.0); dimension * dimension] }
    }

    /// Factors the matrix whose columns `write` adds to zeros, given their indices in turn.
    #[inline(always)]
    pub fn factor(&mut self, mut write: impl FnMut(usize, &mut [V])) {
        simd(
            #[inline(always)]
            || {
                for index in 0..self.dimension {
                    let (done, rest) = self.factors.split_at_mut(index * self.dimension);
                    let column = &mut rest[..self.dimension];
                    column.fill(V::splat(0.0));
                    write(index, column);
                    eliminate(done, column);
                    let pivot = V::splat(1.0) / column[index];
                    column[index] = pivot;
                    for entry in &mut column[index + 1..] {
                        *entry = *entry * pivot;
                    }
                }
            },
        );
    }

    /// Overwrites `rhs`, which has a value for each row, with the solution.
    pub fn solve(&self, rhs: &mut [V]) {
        simd(
            #[inline(always)]
            || {
                eliminate(&self.factors, rhs);
                for (k, column) in self.factors.chunks_exact(rhs.len()).enumerate().rev() {
                    rhs[k] = rhs[k] * column[k];
                    let solved = rhs[k];
                    subtract(&mut rhs[..k], column, solved);
                }
            },
        );
    }
}

/// Forward substitution with the columns of L that `factors` holds.
#[inline(always)]
fn eliminate<V: Real>(factors: &[V], vector: &mut [V]) {
    for (k, column) in factors.chunks_exact(vector.len()).enumerate() {
        let solved = vector[k];
        subtract(&mut vector[k + 1..], &column[k + 1..], solved);
    }
}

#[inline(always)]
fn subtract<V: Real>(target: &mut [V], column: &[V], factor: V) {
    for (target, &entry) in target.iter_mut().zip(column) {
        *target = entry.mul_add(-factor, *target);
    }
}
