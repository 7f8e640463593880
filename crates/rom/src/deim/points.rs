//! The algorithms that choose interpolation points. None of them copies the basis.

use bytemuck::cast_slice;
use faer::{Conj, Mat, MatRef};
use pde_solvers::simd;

use crate::linalg::{multiply, product, rows_at};
use crate::{Result, Scalar};

/// The number of basis vectors whose residuals one pass over the basis forms.
const PANEL: usize = 8;
/// The number of rows that are worked on together, while they are in cache.
const BLOCK: usize = 256;

/// Greedy DEIM, as Gaussian elimination with partial pivoting, a panel of columns at a time.
/// It gives nothing if a residual is zero or not finite.
pub(super) fn greedy<T: Scalar>(basis: MatRef<'_, T>) -> Option<Vec<usize>> {
    let (rows, rank) = basis.shape();
    let mut points = Vec::with_capacity(rank);
    // The residual of vector j is the basis times column j of these coefficients.
    let mut coefficients = Mat::<T>::identity(rank, rank);
    let mut panel = Mat::zeros(rows, PANEL.min(rank));
    for start in (0..rank).step_by(PANEL) {
        let end = rank.min(start + PANEL);
        let combinations = coefficients.get(..end, start..end);
        multiply(panel.get_mut(.., ..end - start), basis.get(.., ..end), Conj::No, combinations);
        // Within the panel, `local` does for its columns what `coefficients` does for the basis.
        let mut local = Mat::<T>::identity(end - start, end - start);
        for column in start..end {
            let weights = &local.col_as_slice(column - start)[..=column - start];
            let point = largest_entry(&panel, weights)?;
            points.push(point);
            eliminate(&mut local, panel.submatrix(point, 0, 1, end - start), column - start);
            eliminate(&mut coefficients, basis.subrows(point, 1), column);
        }
    }
    Some(points)
}

/// Changes the columns of `coefficients` after `pivot` so that `row` times each of them is zero.
fn eliminate<T: Scalar>(coefficients: &mut Mat<T>, row: MatRef<'_, T>, pivot: usize) {
    let values = product(row, coefficients.get(.., pivot..));
    for later in 1..values.ncols() {
        let ratio = values[(0, later)] / values[(0, 0)];
        for entry in 0..=pivot {
            let change = coefficients[(entry, pivot)] * ratio;
            coefficients[(entry, pivot + later)] -= change;
        }
    }
}

/// The row at which Σⱼ `weights[j]` × column j has the largest modulus.
fn largest_entry<T: Scalar>(columns: &Mat<T>, weights: &[T]) -> Option<usize> {
    let mut best = Peak::NONE;
    let mut sums = [T::from(0.0); BLOCK];
    let mut squares = [0.0; BLOCK];
    simd(
        #[inline(always)]
        || {
            for start in (0..columns.nrows()).step_by(BLOCK) {
                let length = BLOCK.min(columns.nrows() - start);
                sums.fill(T::from(0.0));
                for (column, &weight) in weights.iter().enumerate() {
                    let entries = &columns.col_as_slice(column)[start..][..length];
                    for (sum, &entry) in sums.iter_mut().zip(entries) {
                        *sum += entry * weight;
                    }
                }
                for (square, sum) in squares.iter_mut().zip(&sums) {
                    *square = sum.squared();
                }
                best = best.or_higher_in(&squares[..length], start)?;
            }
            (best.value > 0.0).then_some(best.row)
        },
    )
}

/// The largest of some values, and its row.
#[derive(Clone, Copy)]
struct Peak {
    value: f64,
    row: usize,
}

impl Peak {
    const NONE: Self = Self { value: 0.0, row: 0 };

    /// The higher of this peak and that of `values`, which start at row `start`. Ties go to the
    /// first. It gives nothing if a value is NaN or +∞.
    #[inline(always)]
    fn or_higher_in(self, values: &[f64], start: usize) -> Option<Self> {
        // Positive numbers sort as their bits do, with NaN last, and integers vectorise.
        let bits: &[i64] = cast_slice(values);
        let highest = bits.iter().fold(0, |highest, &bits| highest.max(bits & i64::MAX));
        let value = f64::from_bits(highest as u64);
        if value <= self.value {
            return Some(self);
        }
        let row = values.iter().position(|&entry| entry == value && value.is_finite())?;
        Some(Self { value, row: start + row })
    }
}

/// Q-DEIM: each point is the row furthest from the span of those before it.
/// It gives nothing if that distance is zero or not finite.
///
/// Distances only fall, so a block of rows is brought up to date only when its old peak is the
/// highest (Minoux 1978). Most blocks then take many directions in one matrix product.
pub(super) fn pivoted<T: Scalar>(basis: MatRef<'_, T>) -> Option<Vec<usize>> {
    let rank = basis.ncols();
    let mut distances = squared_row_lengths(basis);
    let peak_of = |block: usize, values: &[f64]| Peak::NONE.or_higher_in(values, block * BLOCK);
    let peaks = distances.chunks(BLOCK).enumerate().map(|(block, values)| peak_of(block, values));
    let mut peaks: Vec<Peak> = peaks.collect::<Option<_>>()?;
    let mut directions_taken = vec![0; peaks.len()];
    let mut directions = Mat::<T>::zeros(rank, rank);
    let mut components = Mat::<T>::zeros(BLOCK, rank);
    let mut points = Vec::with_capacity(rank);

    while points.len() < rank {
        let block = (0..peaks.len()).rev().max_by_key(|&block| peaks[block].value.to_bits())?;
        let pending = directions.get(.., directions_taken[block]..points.len());
        if pending.ncols() == 0 {
            let point = (peaks[block].value > 0.0).then_some(peaks[block].row)?;
            add_direction(&mut directions, points.len(), basis.subrows(point, 1))?;
            distances[point] = 0.0;
            points.push(point);
            continue;
        }
        let values = distances.chunks_mut(BLOCK).nth(block)?;
        let out = components.get_mut(..values.len(), ..pending.ncols());
        multiply(out, basis.subrows(block * BLOCK, values.len()), Conj::No, pending);
        peaks[block] = simd(
            #[inline(always)]
            || {
                for column in 0..pending.ncols() {
                    for (value, part) in values.iter_mut().zip(components.col_as_slice(column)) {
                        *value = (*value - part.squared()).max(0.0);
                    }
                }
                peak_of(block, values)
            },
        )?;
        directions_taken[block] = points.len();
    }
    Some(points)
}

/// Sets column `count` of `directions` to the unit part of `row`ᴴ that is outside those before.
fn add_direction<T: Scalar>(
    directions: &mut Mat<T>,
    count: usize,
    row: MatRef<'_, T>,
) -> Option<()> {
    let earlier = directions.subcols(0, count);
    let mut rest = row.adjoint().to_owned();
    // Gram–Schmidt reaches round-off on its second pass.
    for _ in 0..2 {
        rest -= product(earlier, product(earlier.adjoint(), rest.as_ref()).as_ref());
    }
    let length = rest.norm_l2();
    for (slot, &entry) in directions.col_as_slice_mut(count).iter_mut().zip(rest.col_as_slice(0)) {
        *slot = entry * length.recip();
    }
    (length > 0.0).then_some(())
}

pub(crate) fn squared_row_lengths<T: Scalar>(matrix: MatRef<'_, T>) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for (block, sums) in sums.chunks_mut(8 * BLOCK).enumerate() {
        let rows = matrix.subrows(block * 8 * BLOCK, sums.len());
        for column in rows.col_iter() {
            faer::zip!(faer::ColMut::from_slice_mut(sums), column)
                .for_each(|faer::unzip!(sum, entry)| *sum += entry.squared());
        }
    }
    sums
}

/// GappyPOD+E: adds to `points` until there are `count`.
///
/// With g the gap between the two least squared singular values of PᵀU, and v the last right
/// singular vector, a row u scores s − √(s² − 4 g |u v|²), where s = g + ‖u‖².
pub(super) fn oversample<T: Scalar>(
    basis: MatRef<'_, T>,
    points: &mut Vec<usize>,
    count: usize,
) -> Result<()> {
    let lengths = squared_row_lengths(basis);
    let mut free: Vec<usize> = (0..basis.nrows()).filter(|row| !points.contains(row)).collect();
    while points.len() < count {
        let (vectors, values) = T::left_svd(rows_at(basis, points).adjoint().to_owned().as_ref())?;
        let last = values.len() - 1;
        let gap = values[last.saturating_sub(1)].powi(2) - values[last].powi(2);
        let along = product(basis, vectors.subcols(last, 1));
        // This is the score over 4 g, in a form that neither cancels nor vanishes with g.
        let score = |row: usize| {
            let (sum, along) = (gap + lengths[row], along[(row, 0)].squared());
            let root = (sum * sum - 4.0 * gap * along).max(0.0).sqrt();
            if last == 0 || along == 0.0 { along } else { along / (sum + root) }
        };
        let best = (0..free.len()).rev().max_by_key(|&place| score(free[place]).to_bits());
        points.extend(best.map(|place| free.remove(place)));
    }
    Ok(())
}
