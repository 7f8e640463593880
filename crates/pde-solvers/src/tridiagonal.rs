//! Tridiagonal solves, one matrix in each lane.

use crate::{Real, simd};

/// The factors of a tridiagonal matrix, by the Thomas algorithm.
///
/// It does not pivot, which suits the matrices of implicit steps: their diagonal grows as the step
/// shrinks.
#[derive(Debug, Clone)]
pub struct Tridiagonal<V> {
    rows: Vec<Row<V>>,
}

/// One row after elimination. Both off-diagonal entries are divided by minus the pivot.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Row<V> {
    lower: V,
    inverse_pivot: V,
    upper: V,
}

impl<V: Real> Tridiagonal<V> {
    /// The identity matrix with `dimension` rows.
    pub fn new(dimension: usize) -> Self {
        let (zero, one) = (V::splat(0.0), V::splat(1.0));
        Self { rows: vec![Row { lower: zero, inverse_pivot: one, upper: zero }; dimension] }
    }

    /// Factors the matrix whose row i is `entries(i)`: left of, on, and right of the diagonal.
    /// The two entries that fall outside the matrix have no effect, if they are finite.
    #[inline(always)]
    pub fn factor(&mut self, entries: impl Fn(usize) -> [V; 3]) {
        simd(
            #[inline(always)]
            || {
                let mut above = V::splat(0.0);
                for (i, row) in self.rows.iter_mut().enumerate() {
                    let [lower, diagonal, upper] = entries(i);
                    let inverse_pivot = V::splat(1.0) / lower.mul_add(above, diagonal);
                    above = -upper * inverse_pivot;
                    *row = Row { lower: -lower * inverse_pivot, inverse_pivot, upper: above };
                }
            },
        );
    }

    /// Overwrites `rhs`, which has a value for each row, with the solution.
    pub fn solve(&self, rhs: &mut [V]) {
        simd(
            #[inline(always)]
            || {
                let mut previous = V::splat(0.0);
                for (value, row) in rhs.iter_mut().zip(&self.rows) {
                    previous = row.eliminate(*value, previous);
                    *value = previous;
                }
                self.substitute(rhs);
            },
        );
    }

    /// The rows, for a caller that eliminates as it makes the right-hand side.
    #[inline(always)]
    pub(crate) fn rows(&self) -> &[Row<V>] {
        &self.rows
    }

    /// Turns the eliminated right-hand side into the solution.
    #[inline(always)]
    pub(crate) fn substitute(&self, values: &mut [V]) {
        let mut next = V::splat(0.0);
        for (value, row) in values.iter_mut().zip(&self.rows).rev() {
            next = row.upper.mul_add(next, *value);
            *value = next;
        }
    }
}

impl<V: Real> Row<V> {
    /// This row's right-hand side after elimination, given that of the row before.
    #[inline(always)]
    pub(crate) fn eliminate(&self, rhs: V, previous: V) -> V {
        self.lower.mul_add(previous, rhs * self.inverse_pivot)
    }
}
