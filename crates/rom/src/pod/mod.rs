//! Proper orthogonal decomposition.

mod automatic;
mod guess;
mod leading;
mod methods;
mod options;
mod rank;
mod rough;
mod streaming;

use faer::{ColRef, Mat, MatRef};
use serde::{Deserialize, Serialize};

use self::methods::Modes;
use self::options::{CENTRING_NOISE, centre, check_weights, shift, weigh};
pub use self::options::{PodMethod, PodOptions};
pub use self::rank::Rank;
pub use self::streaming::StreamingPod;
use crate::error::{check_finite, check_size};
use crate::linalg::{product, real_parts};
use crate::{Complex64, Error, Result, Save, Scalar};

/// The leading left singular vectors V of a matrix whose columns are snapshots.
///
/// With weights W and a mean m, they are those of √W (X − m), divided by √W. A state x has the
/// reduced coordinates q = Vᴴ W (x − m), and m + V q is its best approximation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Pod<T: Scalar = f64> {
    #[serde(with = "crate::save::matrix")]
    basis: Mat<T>,
    singular_values: Vec<f64>,
    weights: Option<Vec<f64>>,
    /// One column, or none if the snapshots were not centred.
    #[serde(with = "crate::save::matrix")]
    mean: Mat<T>,
    capped: bool,
}

impl<T: Scalar> Pod<T> {
    /// Decomposes `snapshots`, one to a column.
    ///
    /// # Errors
    /// If the snapshots are zero or not finite, or cannot give the `rank`.
    pub fn fit(snapshots: MatRef<'_, T>, rank: Rank) -> Result<Self> {
        Self::fit_with(snapshots, rank, &PodOptions::default())
    }

    /// Like [`Pod::fit`], with weights, centring, scaling or a given method.
    pub fn fit_with(snapshots: MatRef<'_, T>, rank: Rank, options: &PodOptions) -> Result<Self> {
        if snapshots.nrows() == 0 || snapshots.ncols() == 0 {
            return Err(Error::NoData);
        }
        if *options == (PodOptions { method: options.method, ..PodOptions::default() }) {
            return Self::new(options.method.decompose(snapshots, rank)?, rank, None, Mat::new());
        }
        check_finite("the snapshots", snapshots)?;
        let mut data = snapshots.to_owned();
        let mean = if options.centre { centre(&mut data) } else { Mat::new() };
        let weights = options.row_weights(&mut data, mean.as_ref())?;
        weigh(&mut data, weights.as_deref(), f64::sqrt);
        Self::new(options.method.decompose(data.as_ref(), rank)?, rank, weights, mean)
    }

    /// The POD whose centred and weighted snapshots have these `modes`.
    fn new(modes: Modes<T>, rank: Rank, weights: Option<Vec<f64>>, mean: Mat<T>) -> Result<Self> {
        let Modes { vectors: mut basis, values: mut singular_values } = modes;
        if mean.ncols() > 0 {
            // Centring leaves behind the round-off of the mean's entries, on the rows of each mode.
            let mut weighted_mean = mean.clone();
            weigh(&mut weighted_mean, weights.as_deref(), f64::sqrt);
            let noise = |mode: usize| -> f64 {
                let pairs = basis.col(mode).iter().zip(weighted_mean.col(0).iter());
                pairs.map(|(u, m)| T::abs_impl(u) * T::abs_impl(m) * CENTRING_NOISE).sum()
            };
            let kept: Vec<usize> =
                (0..singular_values.len()).filter(|&j| singular_values[j] > noise(j)).collect();
            singular_values = kept.iter().map(|&mode| singular_values[mode]).collect();
            basis = Mat::from_fn(basis.nrows(), kept.len(), |row, j| basis[(row, kept[j])]);
        }
        let available = singular_values.len();
        let requested = rank.count().unwrap_or(available);
        if available == 0 {
            return Err(Error::NoData);
        }
        if matches!(rank, Rank::Exactly(_)) && requested > available {
            return Err(Error::RankTooHigh { requested, available });
        }
        basis.truncate(basis.nrows(), available);
        weigh(&mut basis, weights.as_deref(), |weight| weight.sqrt().recip());
        Ok(Self { basis, singular_values, weights, mean, capped: requested > available })
    }

    /// The modes, one to a column.
    pub fn basis(&self) -> MatRef<'_, T> {
        self.basis.as_ref()
    }

    /// The singular values of the modes, largest first, not divided by the number of snapshots.
    pub fn singular_values(&self) -> &[f64] {
        &self.singular_values
    }

    /// The number of modes.
    pub fn rank(&self) -> usize {
        self.basis.ncols()
    }

    /// Whether the data held fewer modes than [`Rank::AtMost`] asked for.
    pub fn is_capped(&self) -> bool {
        self.capped
    }

    /// The mean snapshot, if the snapshots were centred.
    pub fn mean(&self) -> Option<ColRef<'_, T>> {
        self.mean.col_iter().next()
    }

    /// The weights of the inner product, with any scaling folded in.
    pub fn weights(&self) -> Option<&[f64]> {
        self.weights.as_deref()
    }

    /// The POD of the first `rank` modes.
    ///
    /// # Errors
    /// If `rank` is zero, or above this one's.
    pub fn truncated(&self, rank: usize) -> Result<Self> {
        Rank::Exactly(rank).validate()?;
        if rank > self.rank() {
            return Err(Error::RankTooHigh { requested: rank, available: self.rank() });
        }
        Ok(Self {
            basis: self.basis.subcols(0, rank).to_owned(),
            singular_values: self.singular_values[..rank].to_vec(),
            weights: self.weights.clone(),
            mean: self.mean.clone(),
            capped: false,
        })
    }

    /// The reduced coordinates of each column of `states`.
    pub fn compress(&self, states: MatRef<'_, T>) -> Result<Mat<T>> {
        check_size("the length of a state", states.nrows(), self.basis.nrows())?;
        if self.mean().is_none() {
            return Ok(self.project(states));
        }
        let mut centred = states.to_owned();
        shift(&mut centred, &self.mean, -1.0);
        Ok(self.project(centred.as_ref()))
    }

    /// The states that have the columns of `coordinates` as their reduced coordinates.
    pub fn reconstruct(&self, coordinates: MatRef<'_, T>) -> Result<Mat<T>> {
        check_size("the number of reduced coordinates", coordinates.nrows(), self.rank())?;
        let mut states = product(self.basis(), coordinates);
        if self.mean().is_some() {
            shift(&mut states, &self.mean, 1.0);
        }
        Ok(states)
    }

    /// Vᴴ W times `vectors`, which are rates or differences and so are not centred.
    pub(crate) fn project(&self, vectors: MatRef<'_, T>) -> Mat<T> {
        match self.weights {
            Some(_) => product(self.test_basis().adjoint(), vectors),
            None => product(self.basis.adjoint(), vectors),
        }
    }

    /// The mean as a matrix of one column, or of none if the snapshots were not centred.
    pub(crate) fn mean_columns(&self) -> MatRef<'_, T> {
        self.mean().map_or(self.basis.subcols(0, 0), ColRef::as_mat)
    }

    /// W V, against which a Galerkin projection tests the residual.
    pub(crate) fn test_basis(&self) -> Mat<T> {
        let mut basis = self.basis.clone();
        weigh(&mut basis, self.weights(), |weight| weight);
        basis
    }
}

impl Pod {
    /// Real modes for complex `snapshots`: the POD of their real and imaginary parts together.
    /// With complex coordinates, such modes cost half as much to apply as complex ones.
    pub fn fit_real(snapshots: MatRef<'_, Complex64>, rank: Rank) -> Result<Self> {
        check_finite("the snapshots", snapshots)?;
        Self::fit(real_parts(snapshots).as_ref(), rank)
    }
}

impl<T: Scalar> Save for Pod<T> {
    const KIND: &'static str = if T::IS_REAL { "pod" } else { "complex-pod" };

    fn validate(&self) -> Result<()> {
        let rows = self.basis.nrows();
        if self.rank() == 0 || self.rank() > rows {
            return Err(Error::invalid("the rank", self.rank(), format!("from 1 to {rows}")));
        }
        check_size("the number of singular values", self.singular_values.len(), self.rank())?;
        check_finite("the singular values", ColRef::from_slice(&self.singular_values).as_mat())?;
        if self.mean.shape() != (0, 0) {
            check_size("the length of the mean", self.mean.nrows(), rows)?;
            check_size("the number of means", self.mean.ncols(), 1)?;
        }
        check_weights(self.weights(), rows)
    }
}
