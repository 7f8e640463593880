//! A small dense matrix that multiplies the vectors of several samples at once: the kernel that
//! dominates every reduced model.

use faer::MatRef;
use pde_solvers::{LANES, Lanes, Real};

/// The rows that a product sums at once by default. Five fill the registers without spilling.
pub(crate) const PANEL: usize = 5;

/// One entry for all lanes, or one for each.
#[inline(always)]
fn spread<V: Real, E: Real>(entry: E) -> V {
    V::from_fn(
        #[inline(always)]
        |lane| entry.lane(lane),
    )
}

/// A matrix in panels of `HEIGHT` rows. With entries of `f64` the lanes share it, and with entries
/// of [`Lanes`] each has its own.
#[derive(Clone, Debug)]
pub(crate) struct Packed<E, const HEIGHT: usize = PANEL> {
    columns: usize,
    /// Each panel column by column. The last is padded with zeros.
    entries: Vec<[E; HEIGHT]>,
}

impl<const HEIGHT: usize> Packed<f64, HEIGHT> {
    pub(crate) fn new(matrix: MatRef<'_, f64>) -> Self {
        Self::from_fn(matrix.nrows(), matrix.ncols(), |row, column| padded(matrix, row, column))
    }
}

fn padded(matrix: MatRef<'_, f64>, row: usize, column: usize) -> f64 {
    if row < matrix.nrows() { matrix[(row, column)] } else { 0.0 }
}

impl Packed<Lanes> {
    /// For a single sample, which would leave seven lanes idle: the lanes hold consecutive rows.
    /// Each row is summed in the same order as otherwise, so the bits are the same.
    pub(crate) fn with_rows_in_lanes(matrix: MatRef<'_, f64>) -> Self {
        Self::from_fn(matrix.nrows().div_ceil(LANES), matrix.ncols(), |group, column| {
            Lanes::from_fn(|lane| padded(matrix, group * LANES + lane, column))
        })
    }

    /// Zeros, in the shape of `other`.
    pub(crate) fn zeros_like(other: &Packed<f64>) -> Self {
        Self { columns: other.columns, entries: vec![[Lanes::ZERO; PANEL]; other.entries.len()] }
    }

    /// Becomes the sum of `matrices` times `weights`.
    #[inline(always)]
    pub(crate) fn blend(&mut self, matrices: &[Packed<f64>], weights: &[Lanes]) {
        for (index, slice) in self.entries.iter_mut().enumerate() {
            let mut sums = [[Lanes::ZERO]; PANEL];
            for (matrix, &weight) in matrices.iter().zip(weights) {
                accumulate(&mut sums, &matrix.entries[index], &[weight]);
            }
            slice.copy_from_slice(sums.as_flattened());
        }
    }
}

impl<E: Real, const HEIGHT: usize> Packed<E, HEIGHT> {
    fn from_fn(rows: usize, columns: usize, entry: impl Fn(usize, usize) -> E) -> Self {
        let mut entries = Vec::with_capacity(rows.div_ceil(HEIGHT) * columns);
        for top in (0..rows).step_by(HEIGHT) {
            let slice = |column| std::array::from_fn(|row| entry(top + row, column));
            entries.extend((0..columns).map(slice));
        }
        Self { columns, entries }
    }

    #[inline(always)]
    pub(crate) fn entry(&self, row: usize, column: usize) -> Lanes {
        spread(self.entries[row / HEIGHT * self.columns + column][row % HEIGHT])
    }

    /// Adds one column times `factor` to `out`.
    #[inline(always)]
    pub(crate) fn add_column(&self, column: usize, factor: Lanes, out: &mut [Lanes]) {
        for (number, out) in out.chunks_mut(HEIGHT).enumerate() {
            for (out, &entry) in out.iter_mut().zip(&self.entries[number * self.columns + column]) {
                *out = spread::<Lanes, E>(entry).mul_add(factor, *out);
            }
        }
    }

    /// Writes this matrix times `vector` to `out`.
    #[inline(always)]
    pub(crate) fn multiply<V: Real>(&self, vector: &[V], out: &mut [V]) {
        self.product::<V, 1, false>(vector, out);
    }

    /// Adds this matrix times `vector` to `out`.
    #[inline(always)]
    pub(crate) fn add_product<V: Real>(&self, vector: &[V], out: &mut [V]) {
        self.product::<V, 1, true>(vector, out);
    }

    /// Either of those, for vectors whose entries have so many `PARTS`.
    #[inline(always)]
    pub(crate) fn product<V: Real, const PARTS: usize, const ADD: bool>(
        &self,
        vector: &[V],
        out: &mut [V],
    ) {
        let mut panels = &self.entries[..];
        for out in out.chunks_mut(HEIGHT * PARTS) {
            let panel;
            (panel, panels) = panels.split_at(self.columns);
            let mut sums = [[V::splat(0.0); PARTS]; HEIGHT];
            for (slice, value) in panel.iter().zip(vector.as_chunks().0) {
                accumulate(&mut sums, slice, value);
            }
            // A loop of fixed length keeps the sums in registers.
            for (place, &sum) in sums.as_flattened().iter().enumerate() {
                if let Some(out) = out.get_mut(place) {
                    *out = if ADD { *out + sum } else { sum };
                }
            }
        }
    }
}

#[inline(always)]
fn accumulate<V: Real, E: Real, const PARTS: usize, const HEIGHT: usize>(
    sums: &mut [[V; PARTS]; HEIGHT],
    slice: &[E; HEIGHT],
    factor: &[V; PARTS],
) {
    for row in 0..HEIGHT {
        for part in 0..PARTS {
            sums[row][part] = spread::<V, E>(slice[row]).mul_add(factor[part], sums[row][part]);
        }
    }
}

/// Puts column `first` of `matrix` and those after it in the lanes. Spare lanes repeat the last.
pub(crate) fn gather<V: Real>(matrix: MatRef<'_, f64>, first: usize, pack: &mut [V]) {
    gather_by(matrix, |lane| (first + lane).min(matrix.ncols() - 1), pack);
}

/// Puts in each lane its own `column` of `matrix`.
pub(crate) fn gather_by<V: Real>(
    matrix: MatRef<'_, f64>,
    column: impl Fn(usize) -> usize,
    pack: &mut [V],
) {
    for (row, value) in pack.iter_mut().enumerate() {
        *value = V::from_fn(|lane| matrix[(row, column(lane))]);
    }
}
