//! What a weighted mean leaves unseen, and what it says about further samples.

use super::jumps::unseen;
use super::unseen::{Jumps, Output};
use super::weights::{Contribution, Weighted};
use crate::covariance::Covariance;
use crate::plan::{PRIOR_DECAY, Trend};
use crate::points::REPLICATES;

/// The degrees of freedom from which a variance is believed. It then rests on three events or more.
const SETTLED_FREEDOM: f64 = 5.0;
/// The samples after which it is believed anyway, even if it is 0. They meet whatever happens in 1%
/// of the runs, 99 times in 100.
pub(super) const SETTLED_SAMPLES: f64 = 512.0;
/// The share of the variance from which a group's own must be believed.
const LARGE_SHARE: f64 = 0.25;
/// About how much a group grows from one round to the next.
const GROWTH: f64 = 4.0;

impl Output<'_> {
    /// The variance of the disagreements that the groups may not have met.
    pub(super) fn unseen(&self, weighted: &Weighted, jumps: &[Jumps]) -> f64 {
        let of_part = |contribution: &Contribution| {
            let part = &self.parts[contribution.part];
            let of_member = |(&model, factors): (&usize, &[f64; REPLICATES])| {
                let Jumps { as_leader, as_regressor, .. } = &jumps[model];
                let jumps = if model == contribution.leader { as_leader } else { as_regressor };
                (factors.iter().sum::<f64>() / REPLICATES as f64).powi(2)
                    * unseen(jumps, part.samples)
            };
            part.series.models.iter().zip(&contribution.factors).map(of_member).fold(0.0, f64::max)
        };
        weighted.contributions.iter().map(of_part).sum()
    }

    /// Each model's trend, and whether the variance of one sample is `negligible`: only rounding.
    pub(super) fn trends(
        &self,
        weighted: &Weighted,
        jumps: &[Jumps],
        (raw, negligible): (&Covariance, f64),
        with_surrogates: bool,
    ) -> (Vec<Trend>, bool) {
        let samples = |contribution: &Contribution| self.parts[contribution.part].samples;
        let total: f64 = weighted.contributions.iter().map(|it| it.as_independent.variance).sum();
        let led_by = |model: usize| {
            let led = weighted.contributions.iter().filter(|it| it.leader == model);
            led.max_by(|a, b| samples(a).total_cmp(&samples(b)))
        };
        let fewest = led_by(0).map_or(1.0, samples);
        let trend = |(model, jumps): (usize, &Jumps)| {
            let led = led_by(model);
            let count = led.map_or(fewest, samples);
            let mut trend = Trend {
                unseen_as_leader: unseen(&jumps.as_leader, GROWTH * count),
                unseen_as_regressor: unseen(&jumps.as_regressor, GROWTH * fewest),
                decay: PRIOR_DECAY,
                ..Trend::default()
            };
            if with_surrogates {
                trend.learning_from = self.samples.surrogates.learning_from(model) as f64;
            }
            let Some(led) = led else { return trend };
            // The prior counts as much as a measurement at e points a replicate.
            let variance: f64 = led.deviations.iter().map(|deviation| deviation * deviation).sum();
            let saved = (led.as_independent.variance / variance).ln();
            let decay = (saved + PRIOR_DECAY) / ((count / REPLICATES as f64).ln().max(0.0) + 1.0);
            trend.decay = if decay.is_nan() { PRIOR_DECAY } else { decay.clamp(0.0, 2.0) };
            let is_large = led.as_independent.variance > LARGE_SHARE * total;
            if is_large && led.as_independent.freedom < SETTLED_FREEDOM {
                trend.least = (2.0 * count).min(SETTLED_SAMPLES) as u64;
            }
            trend
        };
        let mut trends = Vec::from_iter(jumps.iter().enumerate().map(trend));
        let is_exact = total * fewest <= negligible;
        if is_exact {
            // Equal values prove nothing until there are many. If no model varies, any will do.
            let is_constant = (0..raw.models()).all(|model| raw.variance(model) == 0.0);
            let has_many = weighted.contributions.iter().any(|it| samples(it) >= SETTLED_SAMPLES);
            trends[0].least = if is_constant && has_many { 0 } else { SETTLED_SAMPLES as u64 };
        }
        (trends, is_exact)
    }
}
