//! Four ways to the leading singular vectors: the SVD, the Gram matrix, a guess, and iteration.

use bytemuck::cast_slice_mut;
use faer::{Mat, MatRef};
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use super::rank::{NOISE, Rank, norm_of};
use crate::linalg::{gram, multiply_in_place, product, triangular_factor};
use crate::{Result, Scalar};

/// The allowance for unlucky random vectors, in an estimate of error.
pub(super) const SAFETY: f64 = 10.0;
/// The number of random vectors that measure what a guess misses.
pub(super) const PROBES: usize = 4;
/// The largest condition number of a Gram matrix that may stand in for a QR decomposition.
const GRAM_CONDITION: f64 = 1e4;

/// Left singular vectors, and their singular values from the largest down.
pub(super) struct Modes<T> {
    pub(super) vectors: Mat<T>,
    pub(super) values: Vec<f64>,
}

/// `data` or its transpose, whichever has more rows.
pub(super) fn upright<T>(data: MatRef<'_, T>) -> MatRef<'_, T> {
    if data.nrows() > data.ncols() { data } else { data.transpose() }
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
    let (vectors, squares) = T::eigen(gram(upright(data)).as_ref())?;
    let values: Vec<f64> = squares.iter().map(|square| square.max(0.0).sqrt()).collect();
    let count = rank.select(&values, norm_of(&values));
    // A value that round-off made zero may belong to a mode that was asked for.
    let unsure = count == 0 || (rank.wants_more_than(count) && count < values.len());
    if unsure || !gram_resolves(values[count - 1] / values[0], tolerance) {
        return Ok(None);
    }
    from_short_side(data, vectors.subcols(0, count), &values[..count]).map(Some)
}

/// Whether a Gram matrix gives the mode whose σ/σ₁ is `ratio` to within `tolerance`.
pub(super) fn gram_resolves(ratio: f64, tolerance: f64) -> bool {
    10.0 * f64::EPSILON <= tolerance * ratio * ratio
}

/// Decomposes A Z, where A is the [`upright`] data and Z an orthonormal `guess` at its leading right
/// singular vectors. It gives nothing unless that is shown to reach `tolerance`.
///
/// With E = A (I − Z Zᴴ), A Aᴴ = (A Z)(A Z)ᴴ + E Eᴴ, so mode j turns by about ‖E‖² / σⱼ² at most.
/// A few random probes, in the same pass over the data, measure the Frobenius norm of E.
pub(super) fn by_guess<T: Scalar>(
    data: MatRef<'_, T>,
    guess: MatRef<'_, T>,
    rank: Rank,
    tolerance: f64,
) -> Result<Option<Modes<T>>> {
    let tall = upright(data);
    let mut probes = random::<T>(guess.nrows(), PROBES, 1);
    probes -= product(guess, product(guess.adjoint(), probes.as_ref()).as_ref());
    let mut block = product(tall, faer::concat![[guess, probes]].as_ref());
    let missed = block.subcols(guess.ncols(), PROBES).norm_l2() / (PROBES as f64).sqrt();
    block.truncate(tall.nrows(), guess.ncols());

    let subspace = Subspace::of(block)?;
    let values = &subspace.values;
    let count = rank.select(values, norm_of(values).hypot(missed));
    let unsure = count == 0 || (rank.wants_more_than(count) && missed > NOISE * values[0]);
    if unsure || SAFETY * (missed / values[count - 1]).powi(2) > tolerance {
        return Ok(None);
    }
    let modes = subspace.modes(count);
    if data.nrows() > data.ncols() {
        return Ok(Some(modes));
    }
    let Modes { vectors, values } =
        Subspace::of(product(tall.adjoint(), modes.vectors.as_ref()))?.modes(count);
    from_short_side(data, vectors.as_ref(), &values).map(Some)
}

/// A matrix of independent uniform entries, with mean 0 and variance 1.
fn random<T: Scalar>(rows: usize, columns: usize, seed: u64) -> Mat<T> {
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
fn from_short_side<T: Scalar>(
    data: MatRef<'_, T>,
    vectors: MatRef<'_, T>,
    values: &[f64],
) -> Result<Modes<T>> {
    if values.is_empty() || data.nrows() <= data.ncols() {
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
        Self::sweep_from(data, random(data.nrows(), width, seed))
    }

    /// One more sweep. Each shrinks the error of mode j by (σ_width / σⱼ)².
    pub(super) fn sweep(self, data: MatRef<'_, T>) -> Result<Self> {
        let width = self.values.len();
        Self::sweep_from(data, self.modes(width).vectors)
    }

    fn sweep_from(data: MatRef<'_, T>, left: Mat<T>) -> Result<Self> {
        let right = Self::of(product(data.adjoint(), left.as_ref()))?.modes(left.ncols()).vectors;
        drop(left);
        Self::of(product(data, right.as_ref()))
    }

    /// The leading `count` modes.
    pub(super) fn modes(mut self, count: usize) -> Modes<T> {
        self.values.truncate(count);
        multiply_in_place(self.block.as_mut(), self.rotation.subcols(0, count));
        self.block.truncate(self.block.nrows(), count);
        Modes { vectors: self.block, values: self.values }
    }

    fn of(block: Mat<T>) -> Result<Self> {
        if let Some((factor, inverse)) = gram_factor(block.as_ref()) {
            let (vectors, values) = T::left_svd(factor.as_ref())?;
            let rotation = product(inverse.as_ref(), vectors.as_ref());
            return Ok(Self { block, rotation, values });
        }
        let (block, triangle) = T::qr(block.as_ref());
        let (rotation, values) = T::left_svd(triangle.as_ref())?;
        Ok(Self { block, rotation, values })
    }
}

/// R and R⁻¹ such that `block` R⁻¹ is orthonormal, if the columns are far from dependent once
/// scaled. With D their lengths and D⁻¹ BᴴB D⁻¹ = W Λ Wᴴ, R = √Λ Wᴴ D (Stathopoulos and Wu 2002).
fn gram_factor<T: Scalar>(block: MatRef<'_, T>) -> Option<(Mat<T>, Mat<T>)> {
    let (gram, width) = (gram(block), block.ncols());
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
