//! Three ways to the leading singular vectors: the SVD, the Gram matrix, and subspace iteration.

use bytemuck::cast_slice_mut;
use faer::{Mat, MatRef};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::leading;
use super::rank::{Rank, norm_of};
use crate::linalg::{gram, hermitian, multiply_in_place, product, triangular_factor};
use crate::{Result, Scalar};

/// The largest condition number of a Gram matrix that may stand in for a QR decomposition.
const GRAM_CONDITION: f64 = 1e4;

/// Left singular vectors, and their singular values from the largest down.
pub(super) struct Modes<T> {
    pub(super) vectors: Mat<T>,
    pub(super) values: Vec<f64>,
}

pub(super) fn is_tall<T>(data: MatRef<'_, T>) -> bool {
    data.nrows() > data.ncols()
}

/// `data` or its transpose, whichever has more rows.
pub(super) fn upright<T>(data: MatRef<'_, T>) -> MatRef<'_, T> {
    if is_tall(data) { data } else { data.transpose() }
}

/// Decomposes the triangular factor of the data. It is accurate for every mode.
pub(super) fn by_svd<T: Scalar>(data: MatRef<'_, T>, rank: Rank) -> Result<Modes<T>> {
    let triangle = triangular_factor(upright(data));
    let (vectors, values) = T::left_svd(triangle.adjoint().to_owned().as_ref())?;
    let count = rank.select(&values, norm_of(&values));
    from_short_side(data, vectors.subcols(0, count), &values[..count])
}

/// The method of snapshots (Sirovich 1987): the eigenvectors of XᴴX or XXᴴ, whichever is smaller.
/// It gives nothing if round-off keeps the last mode from `tolerance`.
pub(super) fn by_gram<T: Scalar>(
    data: MatRef<'_, T>,
    rank: Rank,
    tolerance: f64,
) -> Result<Option<Modes<T>>> {
    let gram = hermitian(gram(upright(data)));
    let leading = rank.count().map(|count| leading::eigen(gram.as_ref(), [count; 2], tolerance));
    let (vectors, squares) = match leading.transpose()?.flatten() {
        Some(leading) => leading,
        None => T::eigen(gram.as_ref())?,
    };
    let values: Vec<f64> = squares.iter().map(|square| square.max(0.0).sqrt()).collect();
    let count = rank.select(&values, norm_of(&values));
    // A value that round-off made zero may belong to a mode that was asked for.
    let unsure = count == 0 || (rank.wants_more_than(count) && count < values.len());
    if unsure || !gram_resolves(values[count - 1] / values[0], tolerance) {
        return Ok(None);
    }
    from_short_side(data, vectors.subcols(0, count), &values[..count]).map(Some)
}

/// The error allowed in a singular value, as a part of the largest, if `tolerance` is a mode's.
pub(super) fn value_tolerance(tolerance: f64) -> f64 {
    5.0 * (tolerance * tolerance).max(f64::EPSILON)
}

/// Whether a Gram matrix gives the mode whose σ/σ₁ is `ratio` to within `tolerance`.
pub(super) fn gram_resolves(ratio: f64, tolerance: f64) -> bool {
    10.0 * f64::EPSILON <= tolerance * ratio * ratio
}

/// A matrix of independent uniform entries, with mean 0 and variance 1.
pub(super) fn random<T: Scalar>(rows: usize, columns: usize, seed: u64) -> Mat<T> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let span = (12.0 / T::PARTS as f64).sqrt();
    let mut matrix = Mat::<T>::zeros(rows, columns);
    for column in 0..columns {
        let parts: &mut [f64] = cast_slice_mut(matrix.col_as_slice_mut(column));
        parts.fill_with(|| span * (random.random::<f64>() - 0.5));
    }
    matrix
}

/// The modes of `data`, given the right singular vectors of its [`upright`] form.
pub(super) fn from_short_side<T: Scalar>(
    data: MatRef<'_, T>,
    vectors: MatRef<'_, T>,
    values: &[f64],
) -> Result<Modes<T>> {
    if values.is_empty() || !is_tall(data) {
        return Ok(Modes { vectors: vectors.conjugate().to_owned(), values: values.to_vec() });
    }
    Ok(Subspace::of(product(data, vectors))?.modes(values.len()))
}

/// The left singular vectors of a block of a few columns, kept as `block` × `rotation`.
pub(super) struct Subspace<T> {
    block: Mat<T>,
    rotation: Mat<T>,
    pub(super) values: Vec<f64>,
}

impl<T: Scalar> Subspace<T> {
    /// The first sweep of randomized subspace iteration (Halko, Martinsson and Tropp 2011), from
    /// `width` random vectors.
    pub(super) fn sketch(data: MatRef<'_, T>, width: usize, seed: u64) -> Result<Self> {
        let start = random(data.nrows(), width, seed);
        Self::from_right(data, product(data.adjoint(), start.as_ref()))
    }

    /// One more sweep. Each shrinks the error of mode j by (σ_width / σⱼ)².
    pub(super) fn sweep(self, data: MatRef<'_, T>) -> Result<Self> {
        Self::from_right(data, self.adjoint_image(data))
    }

    /// The image under `data` of the span of `right`.
    fn from_right(data: MatRef<'_, T>, right: Mat<T>) -> Result<Self> {
        let width = right.ncols();
        Self::of(product(data, Self::of(right)?.modes(width).vectors.as_ref()))
    }

    /// The leading `count` modes.
    pub(super) fn modes(mut self, count: usize) -> Modes<T> {
        self.values.truncate(count);
        multiply_in_place(self.block.as_mut(), self.rotation.subcols(0, count));
        self.block.truncate(self.block.nrows(), count);
        Modes { vectors: self.block, values: self.values }
    }

    /// `matrix`ᴴ times the singular vectors.
    pub(super) fn adjoint_image(&self, matrix: MatRef<'_, T>) -> Mat<T> {
        product(product(matrix.adjoint(), self.block.as_ref()).as_ref(), self.rotation.as_ref())
    }

    /// Decomposes `block`, by its Gram matrix where that is safe.
    pub(super) fn of(block: Mat<T>) -> Result<Self> {
        if let Some((factor, inverse)) = gram_factor(gram(block.as_ref()).as_ref()) {
            let (vectors, values) = T::left_svd(factor.as_ref())?;
            let rotation = product(inverse.as_ref(), vectors.as_ref());
            return Ok(Self { block, rotation, values });
        }
        let (block, triangle) = T::qr(block.as_ref());
        let (rotation, values) = T::left_svd(triangle.as_ref())?;
        Ok(Self { block, rotation, values })
    }
}

/// R and R⁻¹ such that B R⁻¹ is orthonormal, from the `gram` matrix of a block B whose columns are far
/// from dependent once scaled. With D their lengths and D⁻¹ BᴴB D⁻¹ = W Λ Wᴴ, R = √Λ Wᴴ D
/// (Stathopoulos and Wu 2002).
pub(super) fn gram_factor<T: Scalar>(gram: MatRef<'_, T>) -> Option<(Mat<T>, Mat<T>)> {
    let width = gram.ncols();
    let lengths: Vec<f64> = (0..width).map(|j| T::real_part_impl(&gram[(j, j)]).sqrt()).collect();
    let scaled =
        Mat::from_fn(width, width, |i, j| gram[(i, j)] * (lengths[i] * lengths[j]).recip());
    let (vectors, values) = T::eigen(scaled.as_ref()).ok()?;
    let scale = |column: usize, mode: usize| lengths[column] * values[mode].sqrt();
    (values[0] <= GRAM_CONDITION * values[width - 1]).then(|| {
        let factor = Mat::from_fn(width, width, |i, j| vectors[(j, i)].conjugated() * scale(j, i));
        (factor, Mat::from_fn(width, width, |i, j| vectors[(i, j)] * scale(i, j).recip()))
    })
}
