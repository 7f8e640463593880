//! What the samples so far say about the error that further ones would leave.

use super::groups::Weighting;
use crate::covariance::Covariance;
use crate::ids::{ModelSet, Sampling};
use crate::points::REPLICATES;

/// How much faster than 1/n the variance over scrambles is taken to fall until it is measured. The
/// exponent is 0 for a function as rough as noise, and 2 for a smooth one of few inputs.
pub(crate) const PRIOR_DECAY: f64 = 0.5;

/// How the models behave on one feature, or on several that are pooled.
#[derive(Clone)]
pub(crate) struct Forecast {
    /// The covariance of the models.
    pub(crate) raw: Covariance,
    /// That of what their surrogates leave, if these are used, and otherwise the same.
    pub(crate) covariance: Covariance,
    pub(crate) known_means: ModelSet,
    pub(crate) trends: Vec<Trend>,
    /// Whether the samples show no error at all.
    pub(crate) is_exact: bool,
}

/// What a covariance does not tell about a model.
#[derive(Clone, Copy, Default)]
pub(crate) struct Trend {
    /// The sum of squares of the errors that a group may not have met, where this model leads it.
    pub(crate) unseen_as_leader: f64,
    /// The same where it is a regressor.
    pub(crate) unseen_as_regressor: f64,
    /// The exponent a in the variance 1/n¹⁺ᵃ of scrambled points, for a group that it leads.
    pub(crate) decay: f64,
    /// The samples of its surrogate if more would improve that, and otherwise 0.
    pub(crate) learning_from: f64,
    /// The samples that a group that it leads needs before its variance can be believed.
    pub(crate) least: u64,
}

/// A group's part of the variance at n samples: `scale` / n^`order` + `unseen` / n².
pub(super) struct Term {
    pub(super) scale: f64,
    pub(super) order: f64,
    pub(super) unseen: f64,
}

impl Term {
    pub(super) fn at(&self, count: f64) -> f64 {
        self.scale * count.powf(-self.order) + self.unseen / (count * count)
    }
}

impl Forecast {
    /// The forecast for the weighted mean of several variances, each over that of one plain sample.
    pub(crate) fn pooled(parts: &[(f64, &Self)]) -> Self {
        let pool = |of: fn(&Self) -> &Covariance| {
            Covariance::pooled(&Vec::from_iter(parts.iter().map(|(w, part)| (*w, of(part)))))
        };
        let mut covariance = pool(|part| &part.covariance);
        if covariance.variance(0) == 0.0 {
            // Nothing has varied, so only more high-fidelity samples can tell anything.
            let alone = (0..covariance.models()).map(|model| f64::from(model == 0)).collect();
            covariance = covariance.derived(alone, |_, _| 0.0);
        }
        let total: f64 = parts.iter().map(|(weight, _)| weight).sum();
        let trend = |model: usize| {
            let mut pooled = Trend::default();
            for (weight, part) in parts {
                let (share, trend) = (weight / total, part.trends[model]);
                let units = covariance.variance(model) / part.covariance.variance(model);
                let units = if units.is_finite() { share * units } else { 0.0 };
                pooled.unseen_as_leader += units * trend.unseen_as_leader;
                pooled.unseen_as_regressor += units * trend.unseen_as_regressor;
                pooled.decay += share * trend.decay;
                pooled.learning_from = pooled.learning_from.max(trend.learning_from);
                pooled.least = pooled.least.max(trend.least);
            }
            pooled
        };
        let is_known = |&model: &usize| parts.iter().all(|part| part.1.known_means.contains(model));
        Self {
            raw: pool(|part| &part.raw),
            is_exact: parts.iter().all(|part| part.1.is_exact),
            known_means: (0..covariance.models()).filter(is_known).collect(),
            trends: (0..covariance.models()).map(trend).collect(),
            covariance,
        }
    }

    /// Each group's part of the variance, under the weights for its present count.
    pub(super) fn terms(&self, weighting: &Weighting, samplings: &[Sampling]) -> Vec<Term> {
        let weights = weighting.weights(&self.covariance, self.known_means);
        let term = |(group, weights): (usize, Vec<f64>)| {
            let models = Vec::from_iter(weighting.groups[group].iter());
            let leader = weighting.leader(group);
            let unseen = |(&model, weight): (&usize, &f64)| {
                let Trend { unseen_as_leader, unseen_as_regressor, .. } = self.trends[model];
                weight
                    * weight
                    * if model == leader { unseen_as_leader } else { unseen_as_regressor }
            };
            let unseen = models.iter().zip(&weights).map(unseen).fold(0.0, f64::max);
            // A regression does worse on new samples than on its own (Lavenberg and Welch 1981).
            let freedom = self.covariance.samples(leader).map_or(1e15, |n| n as f64 - 1.0);
            let optimism = (freedom / (freedom + 1.0 - models.len() as f64).max(1.0)).max(1.0);
            let mut scale = self.covariance.variance_of_sum(&models, &weights) * optimism.powi(2);
            let (mut order, Trend { decay, learning_from, .. }) = (1.0, self.trends[leader]);
            if samplings[group] == Sampling::Sobol {
                (scale, order) = (scale * (REPLICATES as f64).powf(decay), order + decay);
            }
            // A surrogate's squared error is taken to fall as 1/n, as that of its coefficients does.
            if learning_from > 0.0 {
                (scale, order) = (scale * learning_from, order + 1.0);
            }
            Term { scale, order, unseen }
        };
        weights.into_iter().enumerate().map(term).collect()
    }
}
