//! Greedy DEIM, which searches a coarse copy of the basis so as to read the basis itself only once.

use bytemuck::cast_slice;
use faer::{Mat, MatRef};
use num_complex::Complex64;
use pde_solvers::simd;

use super::peak::{Peak, largest_modulus};
use crate::Scalar;
use crate::linalg::product;

/// The number of rows whose coarse sums are in registers at once.
const BLOCK: usize = 64;

/// Gaussian elimination with partial pivoting. It gives nothing if a residual is zero, or the
/// basis is not finite.
pub(super) fn points<T: Scalar>(basis: MatRef<'_, T>) -> Option<Vec<usize>> {
    let (rows, rank) = basis.shape();
    let coarse = Coarse::new(basis)?;
    // The residual of vector j is the basis times column j of these coefficients.
    let mut coefficients = Mat::<T>::identity(rank, rank);
    let mut points = Vec::with_capacity(rank);
    for column in 0..rank {
        let mut peak = Peak::NONE;
        for start in coarse.candidates(&coefficients.col_as_slice(column)[..=column]) {
            let block = basis.submatrix(start, 0, BLOCK.min(rows - start), column + 1);
            let residual = product(block, coefficients.submatrix(0, column, column + 1, 1));
            let squares: Vec<f64> = residual.col(0).iter().map(|entry| entry.squared()).collect();
            peak = peak.or_higher_in(&squares, start)?;
        }
        let point = peak.row_if_positive()?;
        eliminate(&mut coefficients, basis.subrows(point, 1), column);
        points.push(point);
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

/// A basis rounded to a byte for each real number, which fits in cache long after the basis cannot.
struct Coarse {
    /// For each block of rows, each column's real and then any imaginary part, in whole `units`.
    entries: Vec<[i8; BLOCK]>,
    units: Vec<f64>,
}

impl Coarse {
    fn new<T: Scalar>(basis: MatRef<'_, T>) -> Option<Self> {
        let (blocks, width) = (basis.nrows().div_ceil(BLOCK), basis.ncols() * T::PARTS);
        let mut coarse = Self { entries: vec![[0; BLOCK]; blocks * width], units: Vec::new() };
        let mut padded = vec![T::from(0.0); blocks * BLOCK];
        for (index, column) in basis.col_iter().enumerate() {
            faer::ColMut::from_slice_mut(&mut padded[..basis.nrows()]).copy_from(column);
            let parts: &[f64] = cast_slice(&padded);
            let slots =
                coarse.entries.chunks_mut(width).map(|block| &mut block[index * T::PARTS..]);
            let unit = simd(
                #[inline(always)]
                || {
                    let unit = (largest_modulus(parts) / 127.0).max(f64::MIN_POSITIVE);
                    for (slots, parts) in slots.zip(parts.chunks_exact(BLOCK * T::PARTS)) {
                        for (part, slot) in slots[..T::PARTS].iter_mut().enumerate() {
                            for (row, entry) in slot.iter_mut().enumerate() {
                                *entry = round(parts[row * T::PARTS + part] * unit.recip());
                            }
                        }
                    }
                    unit
                },
            );
            coarse.units.push(unit);
        }
        let finite = coarse.units.iter().all(|unit| unit.is_finite());
        finite.then_some(coarse)
    }

    /// The first row of each block in which the basis times `coefficients` may have its peak.
    fn candidates<T: Scalar>(&self, coefficients: &[T]) -> Vec<usize> {
        let scaled = coefficients.iter().zip(&self.units).map(|(&c, &unit)| (c * unit).into());
        let scaled: Vec<Complex64> = scaled.collect();
        let total: f64 = scaled.iter().map(|weight| weight.norm()).sum();
        // The weights of the stored parts in the real and in the imaginary part of the sum.
        let mut weights = [Vec::new(), Vec::new()];
        for weight in scaled.iter().map(|weight| weight / total) {
            weights[0].extend(&[weight.re as f32, -weight.im as f32][..T::PARTS]);
            weights[1].extend(&[weight.im as f32, weight.re as f32][..T::PARTS]);
        }
        let blocks = self.entries.chunks(self.units.len() * T::PARTS);
        let peaks: Vec<f32> = blocks.map(|block| peak(block, &weights[..T::PARTS])).collect();

        // Each part is within half a unit, and the weights' moduli add up to 1.
        let error = 0.55 * (T::PARTS as f32).sqrt();
        let least = peaks.iter().copied().fold(0.0, f32::max) - 2.0 * error;
        (0..peaks.len()).filter(|&block| peaks[block] >= least).map(|block| block * BLOCK).collect()
    }
}

/// The largest modulus in a block of the sum whose parts have these `weights`.
fn peak(block: &[[i8; BLOCK]], weights: &[Vec<f32>]) -> f32 {
    simd(
        #[inline(always)]
        || {
            let mut squares = [0.0_f32; BLOCK];
            for weights in weights {
                let mut sums = [0.0_f32; BLOCK];
                for (column, &weight) in block.iter().zip(weights) {
                    for (sum, &entry) in sums.iter_mut().zip(column) {
                        *sum = f32::from(entry).mul_add(weight, *sum);
                    }
                }
                for (square, sum) in squares.iter_mut().zip(sums) {
                    *square += sum * sum;
                }
            }
            f32::from_bits(squares.iter().fold(0, |bits, square| square.to_bits().max(bits))).sqrt()
        },
    )
}

/// The nearest integer. Adding 1.5 × 2⁵² leaves it in the low bits, and unlike a cast vectorises.
#[inline(always)]
fn round(value: f64) -> i8 {
    (value + 6_755_399_441_055_744.0).to_bits() as i8
}
