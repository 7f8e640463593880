//! The settings of a POD: its method, and how the snapshots are prepared.

use faer::{Mat, MatRef};

use super::automatic;
use super::methods::{Modes, Subspace, by_svd, upright};
use super::rank::Rank;
use crate::error::{check_finite, check_size};
use crate::{Error, Result, Scalar};

/// Data outside this range of sizes are rescaled, since their squares may leave that of `f64`.
const SAFE_SIZES: std::ops::Range<f64> = 1e-60..1e60;

/// Differences from the mean below this part of it are taken for round-off.
pub(super) const CENTRING_NOISE: f64 = 64.0 * f64::EPSILON;

/// The settings of [`Pod::fit_with`](crate::Pod::fit_with). The default is a plain POD.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodOptions {
    /// A positive weight for each row, such as a cell's volume. The modes are then orthonormal in
    /// the inner product Σ wᵢ x̄ᵢ yᵢ.
    pub weights: Option<Vec<f64>>,
    /// Whether to take the mean snapshot from each one.
    pub centre: bool,
    /// The number of variables stacked in a snapshot, in blocks of equal length, to bring to one
    /// scale. Each block's weights are divided by its largest squared modulus, after any centring.
    pub scaled_variables: Option<usize>,
    /// How the modes are computed.
    pub method: PodMethod,
}

/// How the modes of a POD are computed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PodMethod {
    /// The cheapest of a sketched guess, subspace iteration, the Gram matrix and the SVD that is
    /// accurate enough for the data's shape and spectrum.
    /// This is the default, with a tolerance of 10⁻⁶.
    Automatic {
        /// The angle allowed between a mode and the span of the exact ones. The singular values are
        /// within about ten times its square, as a part of the largest.
        tolerance: f64,
    },
    /// A QR decomposition and an SVD of its triangle.
    Svd,
    /// Randomized subspace iteration at a fixed cost, with no check of its accuracy. It needs a
    /// rank by count.
    Randomized {
        /// The number of vectors carried beyond the rank. Ten is usual.
        oversampling: usize,
        /// The number of sweeps after the first. Each multiplies by the data twice.
        power_iterations: usize,
        /// The seed of the random start.
        seed: u64,
    },
}

impl Default for PodMethod {
    fn default() -> Self {
        Self::Automatic { tolerance: 1e-6 }
    }
}

impl PodMethod {
    /// The leading modes of `data`, which may be of any size and need not be finite.
    pub(super) fn decompose<T: Scalar>(self, data: MatRef<'_, T>, rank: Rank) -> Result<Modes<T>> {
        self.validate(rank)?;
        // Bad entries spoil the result, so good data are spared a pass to look for them.
        if let Ok(modes) = self.run(data, rank)
            && modes.values.first().is_some_and(|largest| SAFE_SIZES.contains(largest))
        {
            return Ok(modes);
        }
        check_finite("the snapshots", data)?;
        let size = data.norm_max();
        if size < f64::MIN_POSITIVE {
            return Ok(Modes { vectors: Mat::zeros(data.nrows(), 0), values: Vec::new() });
        }
        let scaled = Mat::from_fn(data.nrows(), data.ncols(), |i, j| data[(i, j)] * size.recip());
        let mut modes = self.run(scaled.as_ref(), rank)?;
        modes.values.iter_mut().for_each(|value| *value *= size);
        Ok(modes)
    }

    pub(super) fn validate(self, rank: Rank) -> Result<()> {
        match (self, rank) {
            (Self::Automatic { tolerance }, _) if !(tolerance > 0.0 && tolerance < 1.0) => {
                Err(Error::invalid("the tolerance", tolerance, "between 0 and 1"))
            }
            (Self::Randomized { .. }, Rank::Energy(_)) => {
                Err(Error::invalid("the rank of a randomized POD", "an energy", "a count"))
            }
            _ => rank.validate(),
        }
    }

    fn run<T: Scalar>(self, data: MatRef<'_, T>, rank: Rank) -> Result<Modes<T>> {
        match self {
            Self::Automatic { tolerance } => automatic::decompose(data, rank, tolerance),
            Self::Svd => by_svd(data, rank),
            Self::Randomized { oversampling, power_iterations, seed } => {
                let width = rank.count().unwrap_or_default().saturating_add(oversampling);
                let mut subspace = Subspace::sketch(data, width.min(upright(data).ncols()), seed)?;
                for _ in 0..power_iterations {
                    subspace = subspace.sweep(data)?;
                }
                let count = rank.select(&subspace.values, f64::NAN);
                Ok(subspace.modes(count))
            }
        }
    }
}

impl PodOptions {
    /// The weight of each row of the `centred` snapshots, with any scaling folded in. A variable
    /// that differs from its `mean` only by round-off is made constant, and is scaled by that mean.
    pub(super) fn row_weights<T: Scalar>(
        &self,
        centred: &mut Mat<T>,
        mean: MatRef<'_, T>,
    ) -> Result<Option<Vec<f64>>> {
        let rows = centred.nrows();
        check_weights(self.weights.as_deref(), rows)?;
        let Some(variables) = self.scaled_variables else { return Ok(self.weights.clone()) };
        if variables == 0 || !rows.is_multiple_of(variables) {
            let expected = format!("a divisor of the {rows} rows");
            return Err(Error::invalid("the number of variables", variables, expected));
        }
        let mut weights = self.weights.clone().unwrap_or_else(|| vec![1.0; rows]);
        let length = rows / variables;
        for (variable, weights) in weights.chunks_mut(length).enumerate() {
            let peak_of = |matrix: MatRef<'_, T>| {
                let blocks = matrix.col_iter().map(|all| all.subrows(variable * length, length));
                blocks.flat_map(|block| block.iter()).map(|x| x.squared()).fold(0.0, f64::max)
            };
            let (mut peak, level) = (peak_of(centred.as_ref()), peak_of(mean));
            if peak < CENTRING_NOISE.powi(2) * level {
                centred.subrows_mut(variable * length, length).fill(T::from(0.0));
                peak = level;
            }
            if peak.is_normal() {
                weights.iter_mut().for_each(|weight| *weight /= peak);
            }
        }
        Ok(Some(weights))
    }
}

/// Requires any `weights` to be positive, with one for each row.
pub(super) fn check_weights(weights: Option<&[f64]>, rows: usize) -> Result<()> {
    let Some(weights) = weights else { return Ok(()) };
    check_size("the number of weights", weights.len(), rows)?;
    match weights.iter().find(|weight| !(weight.is_finite() && **weight > 0.0)) {
        Some(weight) => Err(Error::invalid("a weight", weight, "positive and finite")),
        None => Ok(()),
    }
}

/// Multiplies each row by `factor` of its weight, if there are weights.
pub(super) fn weigh<T: Scalar>(
    matrix: &mut Mat<T>,
    weights: Option<&[f64]>,
    factor: impl Fn(f64) -> f64,
) {
    let Some(weights) = weights else { return };
    let factors: Vec<f64> = weights.iter().map(|&weight| factor(weight)).collect();
    for column in 0..matrix.ncols() {
        for (entry, &factor) in matrix.col_as_slice_mut(column).iter_mut().zip(&factors) {
            *entry *= factor;
        }
    }
}

/// Adds `factor` times the one column of `shift` to each column of `matrix`.
pub(super) fn shift<T: Scalar>(matrix: &mut Mat<T>, shift: &Mat<T>, factor: f64) {
    for column in 0..matrix.ncols() {
        for (entry, &by) in matrix.col_as_slice_mut(column).iter_mut().zip(shift.col_as_slice(0)) {
            *entry += by * factor;
        }
    }
}

/// Takes the mean column from each column, and returns it.
pub(super) fn centre<T: Scalar>(matrix: &mut Mat<T>) -> Mat<T> {
    // Taking one column away first makes a constant row exactly zero.
    let first = matrix.subcols(0, 1).to_owned();
    shift(matrix, &first, -1.0);
    let share = Mat::full(matrix.ncols(), 1, T::from(1.0 / matrix.ncols() as f64));
    let rest = crate::linalg::product(matrix.as_ref(), share.as_ref());
    shift(matrix, &rest, -1.0);
    first + rest
}
