//! Packs of samples in SIMD lanes, and the matrix product that dominates a prediction.

use faer::MatRef;
use pde_solvers::{LANES, Lanes, Real};

/// The rows that a product sums at once. Five fill the registers without spilling.
pub(super) const PANEL: usize = 5;

/// Puts column `first` of `matrix` and those after it in the lanes. Spare lanes repeat the last.
pub(super) fn gather(matrix: MatRef<'_, f64>, first: usize, pack: &mut [Lanes]) {
    for (row, value) in pack.iter_mut().enumerate() {
        *value = Lanes::from_fn(|lane| matrix[(row, (first + lane).min(matrix.ncols() - 1))]);
    }
}

/// One entry for all lanes, or one for each.
#[inline(always)]
fn spread<E: Real>(entry: E) -> Lanes {
    Lanes::from_fn(
        #[inline(always)]
        |lane| entry.lane(lane),
    )
}

/// A matrix laid out for [`Packed::add_product`]. With entries of `f64` the lanes share it, and
/// with entries of [`Lanes`] each has its own.
#[derive(Clone, Debug)]
pub(super) struct Packed<E> {
    columns: usize,
    /// Panels of rows, each column by column. The last is padded with zeros.
    entries: Vec<[E; PANEL]>,
}

impl Packed<f64> {
    pub(super) fn new(matrix: MatRef<'_, f64>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |row, column| padded(matrix, row, column))
    }
}

fn padded(matrix: MatRef<'_, f64>, row: usize, column: usize) -> f64 {
    if row < matrix.nrows() { matrix[(row, column)] } else { 0.0 }
}

impl Packed<Lanes> {
    /// For a single sample, which would leave seven lanes idle: the lanes hold consecutive rows.
    /// Each row is summed in the same order as otherwise, so the bits are the same.
    pub(super) fn with_rows_in_lanes(matrix: MatRef<'_, f64>) -> Self {
        Self::from_fn(matrix.nrows().div_ceil(LANES), matrix.ncols(), |group, column| {
            Lanes::from_fn(|lane| padded(matrix, group * LANES + lane, column))
        })
    }

    /// Zeros, in the shape of `other`.
    pub(super) fn zeros_like(other: &Packed<f64>) -> Self {
        Self { columns: other.columns, entries: vec![[Lanes::ZERO; PANEL]; other.entries.len()] }
    }

    /// Becomes the sum of `matrices` times `weights`.
    #[inline(always)]
    pub(super) fn blend(&mut self, matrices: &[Packed<f64>], weights: &[Lanes]) {
        for (index, slice) in self.entries.iter_mut().enumerate() {
            let mut sums = [Lanes::ZERO; PANEL];
            for (matrix, &weight) in matrices.iter().zip(weights) {
                accumulate(&mut sums, &matrix.entries[index], weight);
            }
            *slice = sums;
        }
    }
}

impl<E: Real> Packed<E> {
    fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> E) -> Self {
        let mut entries = Vec::with_capacity(rows.div_ceil(PANEL) * columns);
        for top in (0..rows).step_by(PANEL) {
            let slice = |column| std::array::from_fn(|row| entry(top + row, column));
            entries.extend((0..columns).map(slice));
        }
        Self { columns, entries }
    }

    #[inline(always)]
    pub(super) fn entry(&self, row: usize, column: usize) -> Lanes {
        spread(self.entries[row / PANEL * self.columns + column][row % PANEL])
    }

    /// Adds one column times `factor` to `out`.
    #[inline(always)]
    pub(super) fn add_column(&self, column: usize, factor: Lanes, out: &mut [Lanes]) {
        for (number, out) in out.chunks_mut(PANEL).enumerate() {
            for (out, &entry) in out.iter_mut().zip(&self.entries[number * self.columns + column]) {
                *out = spread(entry).mul_add(factor, *out);
            }
        }
    }

    /// Writes this matrix times `vector` to `out`.
    #[inline(always)]
    pub(super) fn multiply(&self, vector: &[Lanes], out: &mut [Lanes]) {
        out.fill(Lanes::ZERO);
        self.add_product(vector, out);
    }

    /// Adds this matrix times `vector` to `out`.
    #[inline(always)]
    pub(super) fn add_product(&self, vector: &[Lanes], out: &mut [Lanes]) {
        for (number, out) in out.chunks_mut(PANEL).enumerate() {
            let panel = &self.entries[number * self.columns..][..self.columns];
            let mut sums = [Lanes::ZERO; PANEL];
            for (slice, &value) in panel.iter().zip(vector) {
                accumulate(&mut sums, slice, value);
            }
            for (row, sum) in sums.into_iter().enumerate() {
                if let Some(out) = out.get_mut(row) {
                    *out += sum;
                }
            }
        }
    }
}

#[inline(always)]
fn accumulate<E: Real>(sums: &mut [Lanes; PANEL], slice: &[E; PANEL], factor: Lanes) {
    for row in 0..PANEL {
        sums[row] = spread(slice[row]).mul_add(factor, sums[row]);
    }
}
