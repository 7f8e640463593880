//! How many modes to keep.

use crate::{Error, Result};

/// A singular value below this part of the largest is taken for round-off.
pub(super) const NOISE: f64 = 1e-12;

/// How many modes to keep.
///
/// The data's own rank is the number of singular values above 10⁻¹² of the largest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rank {
    /// This many. It is an error if the data hold fewer.
    Exactly(usize),
    /// This many, or as many as the data hold: see [`Pod::is_capped`](crate::Pod::is_capped).
    AtMost(usize),
    /// The fewest whose Σσ² is at least this fraction of the whole.
    Energy(f64),
}

impl Rank {
    pub(super) fn validate(self) -> Result<()> {
        match self {
            Self::Exactly(0) | Self::AtMost(0) => Err(Error::invalid("the rank", 0, "at least 1")),
            Self::Energy(fraction) if !(fraction > 0.0 && fraction <= 1.0) => {
                Err(Error::invalid("the fraction of energy", fraction, "above 0 and at most 1"))
            }
            _ => Ok(()),
        }
    }

    /// The number of modes, unless it depends on the singular values.
    pub(super) fn count(self) -> Option<usize> {
        match self {
            Self::Exactly(count) | Self::AtMost(count) => Some(count),
            Self::Energy(_) => None,
        }
    }

    /// Whether modes after the first `count` are wanted, should the data hold them.
    pub(super) fn wants_more_than(self, count: usize) -> bool {
        self == Self::Energy(1.0) || self.count().is_some_and(|wanted| wanted > count)
    }

    /// How many of the leading singular `values` to keep, of data whose Frobenius norm is `norm`.
    pub(super) fn select(self, values: &[f64], norm: f64) -> usize {
        let available = values.partition_point(|&value| value > NOISE * values[0]);
        let wanted = match self {
            Self::Exactly(count) | Self::AtMost(count) => count,
            Self::Energy(1.0) => available,
            Self::Energy(fraction) => {
                let mut energy = 0.0;
                let falling_short = values.iter().take_while(|&value| {
                    energy += (value / norm).powi(2);
                    energy < fraction
                });
                falling_short.count() + 1
            }
        };
        wanted.min(available)
    }
}

/// The Frobenius norm of a matrix that has these singular values and no others.
pub(super) fn norm_of(values: &[f64]) -> f64 {
    faer::ColRef::from_slice(values).norm_l2()
}
