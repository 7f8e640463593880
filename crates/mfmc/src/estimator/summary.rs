//! From the groups' tallies to the statistics of one output.

use super::feature::Feature;
use super::interval::{Share, Uncertain};
use super::tally::{Sums, Tally};
use super::{Estimator, OutputRule};
use crate::allocation::MAX_MODELS;
use crate::covariance::is_rounding;
use crate::results::{Estimate, Exceedance, OutputResults, SobolIndices};
use crate::statistic::Statistic;

/// The number of rare events that a group's variance allows for beyond those that it has seen.
///
/// Without them, a group in which the models happened always to agree about a threshold, or none
/// diverged, would claim to be exact. They play the part of the added counts in the intervals of
/// Agresti and Coull (1998).
const UNSEEN: f64 = 2.0;
/// The error of a diverged run's stand-in, in standard deviations. Models diverge in the tails.
const STAND_IN_ERROR: f64 = 3.0;

/// The tallies of one output.
pub(crate) struct Summary<'a> {
    pub(super) estimator: &'a Estimator<'a>,
    pub(super) tallies: &'a [Tally],
    pub(super) failure_rates: [f64; MAX_MODELS],
    pub(super) output: usize,
}

/// The error of an estimate that a target applies to.
pub(crate) struct Shortfall {
    pub(crate) std_error: f64,
    /// The part of the standard error that no further samples remove.
    pub(crate) resolution: f64,
    /// The groups' shares in the rest, up to a common factor.
    pub(crate) shares: Vec<Share>,
}

impl From<Uncertain> for Shortfall {
    fn from(uncertain: Uncertain) -> Self {
        Self { std_error: uncertain.variance().sqrt(), resolution: 0.0, shares: uncertain.shares }
    }
}

impl Summary<'_> {
    pub(super) fn rule(&self) -> &OutputRule {
        &self.estimator.outputs[self.output]
    }

    fn sums<'t>(&self, tally: &'t Tally, feature: Feature) -> &'t Sums {
        let layout = self.estimator.layout;
        &tally.sums[self.output * layout.features.len() + layout.index(feature)]
    }

    /// The unbiased estimate of the high-fidelity mean of a feature.
    fn expectation(&self, feature: Feature) -> f64 {
        let mean = |tally: &Tally| self.sums(tally, feature).powers[0] / tally.samples as f64;
        self.tallies.iter().map(mean).sum::<f64>()
            + if feature == Feature::Mean { self.rule().known_offset } else { 0.0 }
    }

    /// The groups' [observed](Self::observed) shares, with an allowance for diverged runs.
    ///
    /// The large groups show how often a model diverges, while a small one may have been spared.
    fn shares(&self, feature: Feature, others: [f64; 2]) -> Vec<Share> {
        let (rule, index) = (self.rule(), self.estimator.layout.index(feature));
        let variances = &rule.variances[index * rule.frames.len()..];
        let mut shares = self.observed(feature, others);
        for (group, share) in shares.iter_mut().enumerate() {
            let n = self.tallies[group].samples as f64;
            let weights = self.estimator.weights(rule, index, group);
            for (&model, weight) in self.estimator.groups[group].iter().zip(weights) {
                let unseen = UNSEEN.min(n * self.failure_rates[model]);
                share.variance += unseen * variances[model] * (STAND_IN_ERROR * weight / n).powi(2);
            }
        }
        shares
    }

    /// The groups' shares in the error of: a feature + `others[0]` × mean + `others[1]` × square.
    fn observed(&self, feature: Feature, others: [f64; 2]) -> Vec<Share> {
        let index = self.estimator.layout.index(feature);
        let share = |(group, tally): (usize, &Tally)| {
            let n = tally.samples as f64;
            let [own, mean, square] =
                [feature, Feature::Mean, Feature::Square].map(|f| self.sums(tally, f));
            let [a, b] = others;
            let sum = own.powers[0] + a * mean.powers[0] + b * square.powers[0];
            let squares = own.powers[1]
                + a * a * mean.powers[1]
                + b * b * square.powers[1]
                + 2.0 * (a * own.cross[0] + b * own.cross[1] + a * b * square.cross[0]);
            Share { skewness: own.skewness(n), ..self.share(index, group, [sum, squares]) }
        };
        self.tallies.iter().enumerate().map(share).collect()
    }

    /// A group's share in an error, from the sum and the sum of squares of its samples.
    fn share(&self, index: usize, group: usize, [sum, squares]: [f64; 2]) -> Share {
        let n = self.tallies[group].samples as f64;
        if n < 2.0 {
            let variance = self.rule().predicted[index * self.tallies.len() + group];
            return Share { variance, freedom: 0.0, skewness: 0.0 };
        }
        let variance = (squares - sum * sum / n).max(0.0) / ((n - 1.0) * n);
        let Some(reuse) = self.estimator.reuse.filter(|reuse| reuse.group == group) else {
            return Share { variance, freedom: n - 1.0, skewness: 0.0 };
        };
        // The weights were fitted to these samples, so they look better than new ones would.
        let fitted = self.estimator.groups[group].len() as f64 - 1.0;
        let freedom = (n - 1.0 - fitted).max(1.0);
        let optimism = ((n - 1.0) / freedom).powi(2);
        let variance = variance * (1.0 + (optimism - 1.0) * reuse.samples as f64 / n);
        Share { variance, freedom, skewness: 0.0 }
    }

    /// A group's share in the error of an indicator's mean.
    pub(super) fn indicator_share(&self, group: usize, sums: [f64; 2]) -> Share {
        let index = self.estimator.layout.features.len();
        let weights = self.estimator.weights(self.rule(), index, group);
        let largest = weights.iter().map(|weight| weight.abs()).fold(0.0, f64::max);
        let mut share = self.share(index, group, sums);
        share.variance += UNSEEN * (largest / self.tallies[group].samples as f64).powi(2);
        share
    }

    fn mean(&self) -> Uncertain {
        let value = self.rule().frames[0].centre + self.expectation(Feature::Mean);
        Uncertain { value, shares: self.shares(Feature::Mean, [0.0; 2]) }
    }

    /// E x² − (E x)². Adding the variance of the estimate of E x makes that of its square unbiased.
    fn variance(&self) -> Uncertain {
        let shift = self.expectation(Feature::Mean);
        let error: f64 = self.observed(Feature::Mean, [0.0; 2]).iter().map(|s| s.variance).sum();
        let value = self.expectation(Feature::Square) - shift * shift + error;
        Uncertain { value, shares: self.shares(Feature::Square, [-2.0 * shift, 0.0]) }
    }

    /// A numerator over the variance, each combined over all the models, by the delta method.
    fn index(&self, numerator: Feature, variance: f64) -> Uncertain {
        let value = self.expectation(numerator) / variance;
        let mut shares =
            self.shares(numerator, [2.0 * value * self.expectation(Feature::Mean), -value]);
        shares.iter_mut().for_each(|share| share.variance /= variance * variance);
        Uncertain { value, shares }
    }

    fn has_variance(&self, variance: &Uncertain) -> bool {
        !is_rounding(variance.value.abs().sqrt(), self.rule().frames[0].centre)
    }

    /// The main and total index of each factor.
    fn indices(&self, variance: &Uncertain) -> Vec<[Uncertain; 2]> {
        let factors = self.estimator.layout.points.factors.len();
        let pair = |j| [Feature::Main(j), Feature::Total(j)].map(|f| self.index(f, variance.value));
        if self.has_variance(variance) { (0..factors).map(pair).collect() } else { Vec::new() }
    }

    fn exceedance(&self, index: usize) -> Uncertain {
        let feature = Feature::Above(index);
        let share = |(group, tally): (usize, &Tally)| {
            let [sum, squares, ..] = self.sums(tally, feature).powers;
            self.indicator_share(group, [sum, squares])
        };
        let shares = self.tallies.iter().enumerate().map(share).collect();
        Uncertain { value: self.expectation(feature), shares }
    }

    /// The error of the least certain estimate of the first statistic.
    pub(crate) fn shortfall(&self, first: &Statistic) -> Option<Shortfall> {
        match first {
            Statistic::Mean => Some(self.mean().into()),
            Statistic::Variance => Some(self.variance().into()),
            Statistic::StdDev => {
                let variance = self.variance();
                let std_error = std_dev(variance.estimate()).std_error;
                Some(Shortfall { std_error, ..variance.into() })
            }
            Statistic::Sobol | Statistic::SobolGroups(_) => {
                let indices = self.indices(&self.variance()).into_iter().flatten();
                indices.max_by(|a, b| a.variance().total_cmp(&b.variance())).map(Shortfall::from)
            }
            Statistic::Exceedance(_) => Some(self.exceedance(0).into()),
            &Statistic::Quantile(probability) => Some(self.distribution().shortfall(probability)),
        }
    }

    /// All the statistics. `plain_samples` is what the study's cost buys of plain Monte Carlo.
    pub(crate) fn results(&self, plain_samples: f64) -> OutputResults {
        let layout = self.estimator.layout;
        let (mean, uncertain_variance) = (self.mean().estimate(), self.variance());
        let variance = uncertain_variance.estimate();
        let vague = variance.std_error > 0.25 * variance.estimate;
        let sobol = |(inputs, pair): (&Vec<usize>, [Uncertain; 2])| {
            let [main, total] = pair.map(|index| index.estimate());
            let noisy = vague || main.std_error.max(total.std_error) > 0.1;
            SobolIndices { inputs: inputs.clone(), main, total, noisy }
        };
        let exceedance = |(index, &threshold): (usize, &f64)| Exceedance {
            threshold,
            probability: as_probability(self.exceedance(index).estimate()),
        };
        let no_variance = !self.has_variance(&uncertain_variance);
        let spread = if vague { self.rule().pilot_variance } else { variance.estimate };
        let gain = spread / plain_samples / (mean.std_error * mean.std_error);
        let indices = self.indices(&uncertain_variance);
        OutputResults {
            mean,
            variance,
            std_dev: std_dev(variance),
            no_variance,
            sobol: layout.points.factors.iter().zip(indices).map(sobol).collect(),
            exceedances: layout.thresholds.iter().enumerate().map(exceedance).collect(),
            quantiles: self.quantiles(),
            gain: (!no_variance && gain.is_finite()).then_some(gain),
        }
    }
}

impl Sums {
    /// The skewness of the mean of `n` samples.
    pub(super) fn skewness(&self, n: f64) -> f64 {
        let [mean, second, third] = self.powers.map(|sum| sum / n);
        let variance = second - mean * mean;
        let skewness =
            (third - 3.0 * mean * variance - mean.powi(3)) / variance.powf(1.5) / n.sqrt();
        if skewness.is_finite() { skewness.clamp(-1.0, 1.0) } else { 0.0 }
    }
}

/// The square root of a variance, with the error that a step of one standard error makes in it.
fn std_dev(variance: Estimate) -> Estimate {
    let root = |value: f64| value.max(0.0).sqrt();
    let estimate = root(variance.estimate);
    Estimate {
        estimate,
        std_error: root(estimate * estimate + variance.std_error) - estimate,
        interval: variance.interval.map(|bounds| bounds.map(root)),
    }
}

fn as_probability(raw: Estimate) -> Estimate {
    let clamp = |value: f64| value.clamp(0.0, 1.0);
    Estimate { estimate: clamp(raw.estimate), interval: raw.interval.map(|b| b.map(clamp)), ..raw }
}
