//! When sampling to a target error may stop, and how many samples to take if it may not.
//!
//! A cheap model's error is often heavy-tailed. The variance of a few samples of it is then mostly
//! too low, and a rule that stops on a low variance picks out those very cases. So small groups
//! count for less than their size, as in the rule of Chow and Robbins (1965).

use crate::allocation::{check_counts, top_up};
use crate::error::{Error, Result};
use crate::estimator::Shortfall;

/// The size at which a group counts for half. A group that makes up much of the error needs it.
const TRUSTED: f64 = 32.0;
/// The share of the variance from which a group makes up much of the error.
const LARGE_SHARE: f64 = 0.25;
/// The most that one round multiplies a count by, as a variance can be far too large as well.
const GROWTH_PER_ROUND: f64 = 8.0;
/// The part of the target variance that a round aims at, so that one is mostly enough.
const AIM: f64 = 0.97;

/// The counts to sample up to. They are `counts` themselves once the target is met.
///
/// The weights stay as they are, and the counts follow the variances that the groups really have.
pub(crate) fn next_counts(
    shortfall: &Shortfall,
    target: f64,
    counts: &[f64],
    costs: &[f64],
) -> Result<Vec<f64>> {
    let Shortfall { std_error, resolution, ref shares } = *shortfall;
    if std_error > target && resolution > target && std_error <= 2.0 * resolution {
        return Err(Error::OutOfReach(
            "the quantile's grid is too coarse for the target; raise it, or the pilot's size",
        ));
    }
    let total: f64 = shares.iter().map(|share| share.variance).sum();
    if !(total > 0.0 && std_error > 0.0) {
        return Ok(counts.to_vec());
    }
    // Variances are in units of the estimate's present one.
    let variances: Vec<f64> =
        shares.iter().zip(counts).map(|(s, n)| s.variance / total * n).collect();
    let wanted = if std_error.is_finite() { (target / std_error).powi(2) } else { 0.5 };
    let present: Vec<f64> = counts.iter().map(|&count| discounted(count)).collect();
    let cautious: f64 = variances.iter().zip(&present).map(|(variance, n)| variance / n).sum();
    let mut next = counts.to_vec();
    if cautious > wanted {
        let ideal = top_up(variances, costs.to_vec(), &present, AIM * wanted);
        check_counts(&ideal)?;
        for ((count, ideal), present) in next.iter_mut().zip(ideal).zip(present) {
            if ideal > present {
                *count = undiscounted(ideal).ceil().clamp(*count + 1.0, GROWTH_PER_ROUND * *count);
            }
        }
    }
    for (count, share) in next.iter_mut().zip(shares) {
        if share.variance > LARGE_SHARE * total {
            *count = count.max(TRUSTED);
        }
    }
    Ok(next)
}

/// What a group of this size counts for.
fn discounted(count: f64) -> f64 {
    count * count / (count + TRUSTED)
}

/// The inverse of [`discounted`].
fn undiscounted(worth: f64) -> f64 {
    0.5 * (worth + (worth * (worth + 4.0 * TRUSTED)).sqrt())
}
