//! When sampling to a target error may stop, and how many samples to take if it may not.
//!
//! A cheap model's error is often heavy-tailed. The variance of a few samples of it is then mostly
//! too low, and a rule that stops on a low variance picks out those very cases. So a small group of
//! several models counts for less than its size, as in the rule of Chow and Robbins (1965).

use crate::allocation::{check_counts, top_up};
use crate::error::{Error, Result};
use crate::estimator::Shortfall;

/// The size at which such a group counts for half. Any that makes up much of the error needs it.
const TRUSTED: f64 = 32.0;
/// The share of the variance from which a group makes up much of the error.
const LARGE_SHARE: f64 = 0.25;
/// The most that one round multiplies a count by, as a variance can be far too large as well.
const GROWTH_PER_ROUND: f64 = 8.0;
/// The part of the target variance that a round aims at, so that one is mostly enough.
const AIM: f64 = 0.97;

/// A group as the stopping rule sees it.
pub(crate) struct GroupState {
    pub(crate) count: f64,
    pub(crate) cost: f64,
    /// Whether it has several models, so that its samples are errors of one against another.
    pub(crate) is_residual: bool,
}

/// The counts to sample up to. They are the present ones once the target is met.
///
/// The weights stay as they are, and the counts follow the variances that the groups really have.
pub(crate) fn next_counts(
    shortfall: &Shortfall,
    target: f64,
    groups: &[GroupState],
) -> Result<Vec<f64>> {
    let Shortfall { std_error, resolution, ref shares } = *shortfall;
    if std_error > target && resolution > target && std_error <= 2.0 * resolution {
        return Err(Error::OutOfReach(
            "the quantile's grid is too coarse for the target; raise it, or the pilot's size",
        ));
    }
    let total: f64 = shares.iter().map(|share| share.variance).sum();
    if !(total > 0.0 && std_error > 0.0) {
        return Ok(groups.iter().map(|group| group.count).collect());
    }
    let fractions: Vec<f64> = shares.iter().map(|share| share.variance / total).collect();
    let wanted = if std_error.is_finite() { (target / std_error).powi(2) } else { 0.5 };
    let mut counts = counts_for(groups, &fractions, wanted)?;
    for (count, &fraction) in counts.iter_mut().zip(&fractions) {
        if fraction > LARGE_SHARE {
            *count = count.max(TRUSTED);
        }
    }
    Ok(counts)
}

/// The counts that bring the variance to `wanted` times its present value, of which each group
/// makes up a fraction.
fn counts_for(groups: &[GroupState], fractions: &[f64], wanted: f64) -> Result<Vec<f64>> {
    let variances: Vec<f64> = groups.iter().zip(fractions).map(|(g, f)| f * g.count).collect();
    let worths: Vec<f64> = groups.iter().map(GroupState::worth).collect();
    let cautious: f64 = variances.iter().zip(&worths).map(|(variance, n)| variance / n).sum();
    if cautious <= wanted {
        return Ok(groups.iter().map(|group| group.count).collect());
    }
    let costs = groups.iter().map(|group| group.cost).collect();
    let needed = top_up(variances, costs, &worths, AIM * wanted);
    check_counts(&needed)?;
    Ok(groups.iter().zip(needed).map(|(group, worth)| group.count_towards(worth)).collect())
}

impl GroupState {
    fn doubt(&self) -> f64 {
        if self.is_residual { TRUSTED } else { 0.0 }
    }

    /// The number of samples that the group counts for.
    fn worth(&self) -> f64 {
        self.count * self.count / (self.count + self.doubt())
    }

    /// The next count on the way to being worth this many samples.
    fn count_towards(&self, worth: f64) -> f64 {
        if worth <= self.worth() {
            return self.count;
        }
        let count = 0.5 * (worth + (worth * (worth + 4.0 * self.doubt())).sqrt());
        count.ceil().clamp(self.count + 1.0, GROWTH_PER_ROUND * self.count)
    }
}
