//! Q-DEIM, and the oversampling of its points. Neither copies the basis.

use faer::{Conj, Mat, MatRef};
use pde_solvers::simd;

use super::peak::Peak;
use crate::linalg::{multiply, product, rows_at, squared_row_lengths};
use crate::{Result, Scalar};

/// The number of rows that are brought up to date together.
const BLOCK: usize = 256;

/// Q-DEIM: each point is the row furthest from the span of those before it.
/// It gives nothing if that distance is zero or not finite.
///
/// Distances only fall, so a block of rows is brought up to date only when its old peak is the
/// highest (Minoux 1978). Most blocks then take many directions in one matrix product.
pub(super) fn points<T: Scalar>(basis: MatRef<'_, T>) -> Option<Vec<usize>> {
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
            let point = peaks[block].row_if_positive()?;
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
