//! A random sketch of a long matrix that costs one pass over it and almost no arithmetic.

use faer::{Mat, MatRef, unzip, zip};
use pde_solvers::simd;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::{Scalar, TASK_ROWS};

/// The adjoint of `tall` folded to `size` rows: row i, times a random factor, is added to row
/// i mod `size` (a CountSketch: Clarkson and Woodruff 2013). Neighbouring rows stay apart, so a
/// feature that is confined to a few of them survives.
pub(crate) fn folded<T: Scalar>(tall: MatRef<'_, T>, size: usize) -> Mat<T> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(0);
    let factors: Vec<f64> = (0..tall.nrows()).map(|_| random.random::<f64>() - 0.5).collect();
    fold(tall, &factors, size).conjugate().to_owned()
}

/// The transpose of the fold.
fn fold<T: Scalar>(tall: MatRef<'_, T>, factors: &[f64], size: usize) -> Mat<T> {
    if tall.nrows() > 4 * TASK_ROWS.max(size) {
        let half = (tall.nrows() / 2).next_multiple_of(size);
        let (top, bottom) = tall.split_at_row(half);
        let (first, second) = factors.split_at(half);
        let (top, bottom) = rayon::join(|| fold(top, first, size), || fold(bottom, second, size));
        return top + bottom;
    }
    let mut out = Mat::<T>::zeros(tall.ncols(), size);
    let Some(tall) = tall.try_as_col_major() else {
        for (index, (row, &factor)) in tall.row_iter().zip(factors).enumerate() {
            simd(
                #[inline(always)]
                || {
                    zip!(out.col_mut(index % size), row.transpose())
                        .for_each(|unzip!(sum, entry)| *sum += *entry * factor);
                },
            );
        }
        return out;
    };
    for (index, column) in tall.col_iter().enumerate() {
        let sums = fold_column(column.as_slice(), factors, size);
        out.row_mut(index).copy_from(faer::RowRef::from_slice(&sums));
    }
    out
}

fn fold_column<T: Scalar>(column: &[T], factors: &[f64], size: usize) -> Vec<T> {
    let mut sums = vec![T::from(0.0); size];
    simd(
        #[inline(always)]
        || {
            for (entries, factors) in column.chunks(size).zip(factors.chunks(size)) {
                for ((sum, &entry), &factor) in sums.iter_mut().zip(entries).zip(factors) {
                    *sum += entry * factor;
                }
            }
        },
    );
    sums
}
