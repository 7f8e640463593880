//! Proper orthogonal decomposition.

use faer::{Mat, MatRef};
use serde::{Deserialize, Serialize};

use crate::error::{check_finite, check_size};
use crate::{Error, Result, Save, Scalar};

/// How many modes to keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// This many. It is an error if the data hold fewer.
    Exactly(usize),
    /// This many, or as many as the data hold.
    AtMost(usize),
    /// The fewest whose Σσ² is at least this fraction of the whole.
    Energy(f64),
}

/// The leading left singular vectors of a matrix whose columns are snapshots.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Pod<T: Scalar = f64> {
    #[serde(with = "crate::save::matrix")]
    basis: Mat<T>,
    singular_values: Vec<f64>,
}

impl<T: Scalar> Pod<T> {
    /// Decomposes `snapshots`, one to a column.
    pub fn fit(snapshots: MatRef<'_, T>, rank: Rank) -> Result<Self> {
        check_finite("the snapshots", snapshots)?;
        let (vectors, mut singular_values) = T::left_svd(snapshots)?;
        let largest = *singular_values.first().filter(|&&s| s > 0.0).ok_or(Error::NoData)?;
        let available = singular_values.partition_point(|&s| s > 1e-14 * largest);
        let rank = match rank {
            Rank::Exactly(0) | Rank::AtMost(0) => {
                return Err(Error::invalid("the rank", 0, "at least 1"));
            }
            Rank::Exactly(requested) if requested > available => {
                return Err(Error::RankTooHigh { requested, available });
            }
            Rank::Exactly(count) | Rank::AtMost(count) => count,
            Rank::Energy(fraction) => {
                let energy = |count| singular_values[..count].iter().map(|s| s * s).sum::<f64>();
                1 + (1..available).take_while(|&r| energy(r) < fraction * energy(available)).count()
            }
        };
        singular_values.truncate(rank.min(available));
        Ok(Self { basis: vectors.subcols(0, singular_values.len()).to_owned(), singular_values })
    }

    /// The modes, one to a column.
    pub fn basis(&self) -> MatRef<'_, T> {
        self.basis.as_ref()
    }

    /// The singular values of the modes, largest first.
    pub fn singular_values(&self) -> &[f64] {
        &self.singular_values
    }

    /// The number of modes.
    pub fn rank(&self) -> usize {
        self.basis.ncols()
    }

    /// The reduced coordinates of each column of `states`.
    pub fn compress(&self, states: MatRef<'_, T>) -> Result<Mat<T>> {
        check_size("the length of a state", states.nrows(), self.basis.nrows())?;
        Ok(self.basis.adjoint() * states)
    }

    /// The states that have the columns of `coordinates` as their reduced coordinates.
    pub fn reconstruct(&self, coordinates: MatRef<'_, T>) -> Result<Mat<T>> {
        check_size("the number of reduced coordinates", coordinates.nrows(), self.rank())?;
        Ok(&self.basis * coordinates)
    }
}

impl<T: Scalar> Save for Pod<T> {
    const KIND: &'static str = if T::IS_REAL { "pod" } else { "complex-pod" };

    fn validate(&self) -> Result<()> {
        check_size("the number of singular values", self.singular_values.len(), self.rank())
    }
}
