//! A small dense matrix that multiplies the vectors of several samples at once.

use faer::MatRef;
use num_complex::Complex64;
use pde_solvers::{Real, simd};

use crate::Scalar;

/// The sums formed at once: enough to hide the latency of a multiply-add, yet all in registers.
const SUMS: usize = 4;

/// The map x ↦ M x + c. A complex vector is stored as its real and imaginary parts in turn.
#[derive(Clone, Debug)]
pub(super) struct Operator {
    /// The rows of M in panels, each stored column by column and padded with zeros.
    panels: Vec<f64>,
    /// The entries of c, or none.
    constant: Vec<f64>,
    /// Whether M is real and x complex, so that each entry of M serves two parts.
    paired: bool,
}

impl Operator {
    /// The operator of `matrix`, on vectors of the same scalar.
    pub(super) fn new<T: Scalar>(matrix: MatRef<'_, T>) -> Self {
        let entry = |row: usize, column: usize| {
            let value: Complex64 = matrix[(row / T::PARTS, column / T::PARTS)].into();
            [[value.re, -value.im], [value.im, value.re]][row % T::PARTS][column % T::PARTS]
        };
        let shape = (matrix.nrows() * T::PARTS, matrix.ncols() * T::PARTS);
        Self { panels: pack(shape, SUMS, entry), constant: Vec::new(), paired: false }
    }

    /// The operator of a real `matrix` on complex vectors, at half the cost of a complex one.
    pub(super) fn paired(matrix: MatRef<'_, f64>) -> Self {
        let panels = pack(matrix.shape(), SUMS / 2, |row, column| matrix[(row, column)]);
        Self { panels, constant: Vec::new(), paired: true }
    }

    /// Sets c to the one column of `constant`, if it has one.
    pub(super) fn plus<T: Scalar>(mut self, constant: MatRef<'_, T>) -> Self {
        let entries: Vec<T> = constant.col_iter().flat_map(|c| c.iter()).copied().collect();
        self.constant = bytemuck::cast_slice(&entries).to_vec();
        self
    }

    /// Overwrites `out` with M x + c.
    #[inline(always)]
    pub(super) fn apply<V: Real>(&self, x: &[V], out: &mut [V]) {
        self.run::<V, false>(x, out);
    }

    /// Adds M x + c to `out`.
    #[inline(always)]
    pub(super) fn add<V: Real>(&self, x: &[V], out: &mut [V]) {
        self.run::<V, true>(x, out);
    }

    #[inline(always)]
    fn run<V: Real, const ADD: bool>(&self, x: &[V], out: &mut [V]) {
        simd(
            #[inline(always)]
            || {
                if self.paired {
                    multiply::<V, 2, { SUMS / 2 }, ADD>(&self.panels, x, out);
                } else {
                    multiply::<V, 1, SUMS, ADD>(&self.panels, x, out);
                }
                for (out, &constant) in out.iter_mut().zip(&self.constant) {
                    *out += V::splat(constant);
                }
            },
        );
    }
}

fn pack(
    (rows, columns): (usize, usize),
    height: usize,
    entry: impl Fn(usize, usize) -> f64,
) -> Vec<f64> {
    let mut panels = Vec::with_capacity(rows.next_multiple_of(height) * columns);
    for top in (0..rows).step_by(height) {
        for column in 0..columns {
            let padded = |row| if row < rows { entry(row, column) } else { 0.0 };
            panels.extend((top..top + height).map(padded));
        }
    }
    panels
}

/// Multiplies panels of `HEIGHT` rows by `x`, whose entries have `PARTS` parts each.
#[inline(always)]
fn multiply<V: Real, const PARTS: usize, const HEIGHT: usize, const ADD: bool>(
    panels: &[f64],
    x: &[V],
    out: &mut [V],
) {
    let (entries, _) = x.as_chunks::<PARTS>();
    let (mut columns, _) = panels.as_chunks::<HEIGHT>();
    for out in out.chunks_mut(SUMS) {
        let panel;
        (panel, columns) = columns.split_at(entries.len());
        let mut sums = [V::splat(0.0); SUMS];
        for (column, entry) in panel.iter().zip(entries) {
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = entry[i % PARTS].mul_add(V::splat(column[i / PARTS]), *sum);
            }
        }
        // A loop of fixed length keeps the sums in registers.
        for (i, &sum) in sums.iter().enumerate() {
            if let Some(out) = out.get_mut(i) {
                *out = if ADD { *out + sum } else { sum };
            }
        }
    }
}
