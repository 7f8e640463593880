//! Real and complex scalars, and the dense linear algebra that is compiled once for each.

mod fold;
mod gram;
mod packed;
mod thin;

use std::ops::{AddAssign, Div, Mul, MulAssign, Neg, SubAssign};

use faer::diag::Diag;
use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::{matmul, svd};
use faer::traits::{ComplexField, Conjugate};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par, Side};
use num_complex::{Complex32, Complex64};

pub(crate) use self::fold::folded;
pub(crate) use self::gram::{gram, gram_of_product, hermitian, rough_gram};
pub(crate) use self::packed::{PANEL, Packed, gather, gather_by};
use crate::{Error, Result};

/// Work is halved among threads down to this many rows. Where it is cut does not depend on the
/// number of threads, so neither do the results.
const TASK_ROWS: usize = 4096;

/// The entries of snapshots: `f64` or [`Complex64`].
pub trait Scalar: Field {}

impl Scalar for f64 {}
impl Scalar for Complex64 {}

/// What the crate needs of a scalar. It cannot be named outside, which seals [`Scalar`].
///
/// The decompositions are methods so that they are compiled here, and not again in each
/// crate that uses a generic type.
#[allow(unreachable_pub)]
pub trait Field:
    ComplexField<Real = f64>
    + bytemuck::Pod
    + From<f64>
    + Into<Complex64>
    + Mul<f64, Output = Self>
    + Div<Output = Self>
    + AddAssign
    + SubAssign
    + MulAssign<f64>
{
    /// The same kind of number in single precision.
    type Single: ComplexField + bytemuck::Pod + Neg<Output = Self::Single>;

    /// The number of `f64`s in one scalar.
    const PARTS: usize = size_of::<Self>() / size_of::<f64>();

    /// The complex conjugate.
    #[inline]
    fn conjugated(self) -> Self {
        Self::conj_impl(&self)
    }

    /// The squared modulus.
    #[inline]
    fn squared(self) -> f64 {
        Self::abs2_impl(&self)
    }

    /// The left singular vectors and the singular values, largest first.
    fn left_svd(matrix: MatRef<'_, Self>) -> Result<(Mat<Self>, Vec<f64>)>;

    /// The singular values alone.
    fn singular_values(matrix: MatRef<'_, Self>) -> Result<Vec<f64>>;

    /// The eigenvectors and eigenvalues, largest first, of a Hermitian matrix's lower triangle.
    fn eigen(matrix: MatRef<'_, Self>) -> Result<(Mat<Self>, Vec<f64>)>;

    /// The factors Q and R of a thin Householder QR decomposition.
    fn qr(matrix: MatRef<'_, Self>) -> (Mat<Self>, Mat<Self>);

    /// The factor R alone.
    fn qr_triangle(matrix: MatRef<'_, Self>) -> Mat<Self>;
}

macro_rules! impl_field {
    ($scalar:ty, $single:ty) => {
        impl Field for $scalar {
            type Single = $single;

            #[inline(never)]
            fn left_svd(matrix: MatRef<'_, Self>) -> Result<(Mat<Self>, Vec<f64>)> {
                let mut vectors = Mat::zeros(matrix.nrows(), matrix.nrows().min(matrix.ncols()));
                let values = decompose(matrix, Some(vectors.as_mut()))?;
                Ok((vectors, values))
            }

            #[inline(never)]
            fn singular_values(matrix: MatRef<'_, Self>) -> Result<Vec<f64>> {
                decompose(matrix, None)
            }

            #[inline(never)]
            fn eigen(matrix: MatRef<'_, Self>) -> Result<(Mat<Self>, Vec<f64>)> {
                eigen(matrix)
            }

            #[inline(never)]
            fn qr(matrix: MatRef<'_, Self>) -> (Mat<Self>, Mat<Self>) {
                let factors = matrix.qr();
                (factors.compute_thin_Q(), factors.thin_R().to_owned())
            }

            #[inline(never)]
            fn qr_triangle(matrix: MatRef<'_, Self>) -> Mat<Self> {
                matrix.qr().thin_R().to_owned()
            }
        }
    };
}

impl_field!(f64, f32);
impl_field!(Complex64, Complex32);

/// Returns the singular values, and writes the left singular vectors if there is a place for them.
fn decompose<T: Scalar>(matrix: MatRef<'_, T>, left: Option<MatMut<'_, T>>) -> Result<Vec<f64>> {
    use svd::ComputeSvdVectors::{No, Thin};
    let failure = || Error::NoConvergence("singular value decomposition");
    if !matrix.is_all_finite() {
        return Err(failure());
    }
    let (rows, columns) = matrix.shape();
    let wanted = if left.is_some() { Thin } else { No };
    let scratch = svd::svd_scratch::<T>(rows, columns, wanted, No, Par::Seq, Default::default());
    let mut scratch = MemBuffer::new(scratch);
    let stack = MemStack::new(&mut scratch);
    let mut values = Diag::zeros(rows.min(columns));
    svd::svd(matrix, values.as_mut(), left, None, Par::Seq, stack, Default::default())
        .map_err(|_| failure())?;
    Ok(values.column_vector().iter().map(T::real_part_impl).collect())
}

fn eigen<T: Scalar>(matrix: MatRef<'_, T>) -> Result<(Mat<T>, Vec<f64>)> {
    let failure = || Error::NoConvergence("eigenvalue decomposition");
    if !matrix.is_all_finite() {
        return Err(failure());
    }
    let eigen = matrix.self_adjoint_eigen(Side::Lower).map_err(|_| failure())?;
    let values = eigen.S().column_vector().iter().rev().map(T::real_part_impl).collect();
    Ok((eigen.U().reverse_cols().to_owned(), values))
}

/// `left` × `right`, on several threads if `left` is long.
pub(crate) fn product<T: Scalar, L: Conjugate<Canonical = T>>(
    left: MatRef<'_, L>,
    right: MatRef<'_, T>,
) -> Mat<T> {
    let mut out = Mat::zeros(left.nrows(), right.ncols());
    multiply(out.as_mut(), left.canonical(), Conj::get::<L>(), right);
    out
}

/// Overwrites `out` with `left` × `right`, after conjugating `left` if `conj` says so.
pub(crate) fn multiply<T: Scalar>(
    mut out: MatMut<'_, T>,
    left: MatRef<'_, T>,
    conj: Conj,
    right: MatRef<'_, T>,
) {
    let (rows, depth) = left.shape();
    if out.ncols() == 0 {
        return;
    }
    if rows.max(depth) <= TASK_ROWS {
        let done = thin::multiply(out.as_mut(), left, right);
        let (out, left, one) = (out.get_mut(done.., ..), left.get(done.., ..), T::from(1.0));
        matmul::matmul_with_conj(out, Accum::Replace, left, conj, right, Conj::No, one, Par::Seq);
    } else if rows >= depth {
        let (top, bottom) = left.split_at_row(rows / 2);
        let (out_top, out_bottom) = out.split_at_row_mut(rows / 2);
        rayon::join(
            || multiply(out_top, top, conj, right),
            || multiply(out_bottom, bottom, conj, right),
        );
    } else {
        let (first, second) = left.split_at_col(depth / 2);
        let (top, bottom) = right.split_at_row(depth / 2);
        let mut rest = Mat::zeros(rows, right.ncols());
        rayon::join(
            || multiply(out.as_mut(), first, conj, top),
            || multiply(rest.as_mut(), second, conj, bottom),
        );
        out += rest;
    }
}

/// Overwrites the leading columns of `block` with `block` × `right`. Fresh memory for a long
/// product would take longer to get than to fill.
pub(crate) fn multiply_in_place<T: Scalar>(block: MatMut<'_, T>, right: MatRef<'_, T>) {
    if block.nrows() > TASK_ROWS / 4 {
        let half = block.nrows() / 2;
        let (top, bottom) = block.split_at_row_mut(half);
        rayon::join(|| multiply_in_place(top, right), || multiply_in_place(bottom, right));
        return;
    }
    let result = product(block.as_ref(), right);
    block.subcols_mut(0, right.ncols()).copy_from(result);
}

/// The factor R of A = QR, from those of blocks of rows (Demmel, Grigori, Hoemmen and Langou,
/// 2012). Short blocks fit in cache, and lower the level at which faer calls a column dependent.
pub(crate) fn triangular_factor<T: Scalar>(tall: MatRef<'_, T>) -> Mat<T> {
    if tall.nrows() <= (16 * tall.ncols()).max(1024) {
        return T::qr_triangle(tall);
    }
    let (top, bottom) = tall.split_at_row(tall.nrows() / 2);
    let (top, bottom) = rayon::join(|| triangular_factor(top), || triangular_factor(bottom));
    T::qr_triangle(faer::concat![[top], [bottom]].as_ref())
}

/// The rows of `matrix` with the given indices.
pub(crate) fn rows_at<T: Scalar>(matrix: MatRef<'_, T>, indices: &[usize]) -> Mat<T> {
    Mat::from_fn(indices.len(), matrix.ncols(), |row, column| matrix[(indices[row], column)])
}

/// `matrix` with each complex column split into its real and its imaginary part.
pub(crate) fn real_parts<T: Scalar>(matrix: MatRef<'_, T>) -> Mat<f64> {
    Mat::from_fn(matrix.nrows(), matrix.ncols() * T::PARTS, |row, column| {
        let entry: Complex64 = matrix[(row, column / T::PARTS)].into();
        [entry.re, entry.im][column % T::PARTS]
    })
}

/// The squared length of each row.
pub(crate) fn squared_row_lengths<T: Scalar>(matrix: MatRef<'_, T>) -> Vec<f64> {
    let mut sums = vec![0.0; matrix.nrows()];
    for (block, sums) in sums.chunks_mut(TASK_ROWS).enumerate() {
        for column in matrix.subrows(block * TASK_ROWS, sums.len()).col_iter() {
            faer::zip!(faer::ColMut::from_slice_mut(sums), column)
                .for_each(|faer::unzip!(sum, entry)| *sum += entry.squared());
        }
    }
    sums
}
