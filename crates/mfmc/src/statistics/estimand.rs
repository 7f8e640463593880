//! What a statistic does, and what the estimator gives it to work with.

use super::feature::Feature;
use super::frame::Frame;
use super::results::{Estimate, OutputResults};
use super::uncertain::Uncertain;

/// The estimator's view of one output: the high-fidelity means of its features.
pub(crate) trait Means {
    /// How the high-fidelity output is centred and ranked.
    fn frame(&self) -> &Frame;

    /// The unbiased estimate of the mean of a feature of the layout.
    fn expect(&self, feature: usize) -> Uncertain;

    /// The same for a feature of another output.
    fn expect_of(&self, output: usize, feature: usize) -> Uncertain;

    /// The same for a feature whose threshold is an edge of the cells.
    fn expect_in_tail(&self, feature: &dyn Feature) -> Uncertain;

    /// The probability of each cell, under the weights that suit such a feature.
    fn masses(&self, feature: &dyn Feature) -> Vec<f64>;

    /// The number of independent points in a sample, which a power of x is averaged over.
    fn independent_points(&self) -> usize;

    /// The variance that the samples themselves show.
    fn sampling_variance(&self, value: &Uncertain) -> f64;

    /// The value with its standard error and interval.
    fn estimate(&self, value: &Uncertain) -> Estimate;
}

/// One number of a statistic.
pub(crate) struct Assessment {
    pub(crate) estimate: Estimate,
    /// A quantity whose error is proportional to that of the estimate.
    pub(crate) error: Uncertain,
    /// The variance of that quantity under plain Monte Carlo, times the number of runs.
    pub(crate) plain_variance: f64,
    /// The part of the standard error that no further samples remove.
    pub(crate) resolution: f64,
}

impl Assessment {
    /// A smooth function of means, for which plain Monte Carlo takes `runs` runs a sample.
    pub(crate) fn new(means: &dyn Means, error: Uncertain, runs: usize) -> Self {
        let plain_variance = error.plain_variance() * runs as f64;
        let resolution = error.rounding;
        Self { estimate: means.estimate(&error), error, plain_variance, resolution }
    }
}

/// A statistic of one output, which may be several numbers.
pub(crate) trait Estimand: Sync {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment>;

    /// Writes the estimates, unless they come with every study.
    fn record(&self, _estimates: &[Estimate], _output: &mut OutputResults) {}
}
