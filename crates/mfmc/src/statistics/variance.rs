//! The variance and the standard deviation.

use super::estimand::{Assessment, Estimand, Means};
use super::feature::{MEAN, SQUARE};
use super::results::Estimate;
use super::uncertain::Uncertain;
use crate::covariance::is_rounding;

pub(super) struct Variance;
pub(super) struct StdDev;

/// E x² − (E x)². Adding the variance of the estimate of E x makes that of its square unbiased.
pub(super) fn of(means: &dyn Means) -> Uncertain {
    let (mean, square) = (means.expect(MEAN), means.expect(SQUARE));
    let value = square.value - mean.value * mean.value + means.sampling_variance(&mean);
    square.map(value, 1.0).with_error(-2.0 * mean.value, &mean)
}

/// Whether a variance is that of an output that is constant up to rounding.
pub(super) fn is_none(means: &dyn Means, variance: f64) -> bool {
    is_rounding(variance.abs().sqrt(), means.frame().centre)
}

/// Whether a variance is too uncertain to divide by: its interval spans a factor of three.
pub(super) fn is_vague(variance: Estimate) -> bool {
    variance.std_error > 0.25 * variance.estimate
}

/// The square root of a variance, with the error that a step of one standard error makes in it.
pub(super) fn root(variance: Estimate) -> Estimate {
    let root = |value: f64| value.max(0.0).sqrt();
    let estimate = root(variance.estimate);
    Estimate {
        estimate,
        std_error: root(estimate * estimate + variance.std_error) - estimate,
        interval: variance.interval.map(|bounds| bounds.map(root)),
    }
}

impl Estimand for Variance {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        vec![Assessment::new(means, of(means), means.independent_points())]
    }
}

impl Estimand for StdDev {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let variance = Assessment::new(means, of(means), means.independent_points());
        let estimate = root(variance.estimate);
        let shrinkage = estimate.std_error / variance.estimate.std_error.max(f64::MIN_POSITIVE);
        vec![Assessment { estimate, resolution: shrinkage * variance.resolution, ..variance }]
    }
}
