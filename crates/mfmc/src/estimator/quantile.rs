//! Quantiles, by inverting the estimated distribution function and its confidence band.

use super::interval::Uncertain;
use super::summary::{Shortfall, Summary};
use crate::results::{Estimate, Quantile};

/// The distribution function of one output at the thresholds of the grid.
pub(super) struct Distribution<'a> {
    summary: &'a Summary<'a>,
    /// For each group and threshold, the sum and the sum of squares of the weighted indicators.
    sums: Vec<Vec<[f64; 2]>>,
    /// The estimate and its standard error at each threshold.
    band: Vec<(f64, f64)>,
}

impl Summary<'_> {
    pub(super) fn quantiles(&self) -> Vec<Quantile> {
        let probabilities = &self.estimator.layout.probabilities;
        if probabilities.is_empty() {
            return Vec::new();
        }
        let distribution = self.distribution();
        let quantile = |&probability: &f64| Quantile {
            probability,
            value: distribution.quantile(probability),
        };
        probabilities.iter().map(quantile).collect()
    }

    pub(super) fn distribution(&self) -> Distribution<'_> {
        let cells = self.estimator.cells;
        let accumulate = |total: &mut [f64; 2], step: &[f64; 2]| {
            *total = [total[0] + step[0], total[1] + step[1]];
            Some(*total)
        };
        // The last cell holds the values beyond every threshold.
        let steps =
            self.tallies.iter().map(|tally| &tally.steps[self.output * cells..][..cells - 1]);
        let sums: Vec<Vec<_>> =
            steps.map(|s| s.iter().scan([0.0; 2], accumulate).collect()).collect();
        let mut band = vec![(0.0, 0.0); cells - 1];
        for (group, (sums, tally)) in sums.iter().zip(self.tallies).enumerate() {
            for ((value, variance), &sums) in band.iter_mut().zip(sums) {
                *value += sums[0] / tally.samples as f64;
                *variance += self.indicator_share(group, sums).variance;
            }
        }
        band.iter_mut().for_each(|(_, variance)| *variance = variance.sqrt());
        Distribution { summary: self, sums, band }
    }
}

impl Distribution<'_> {
    /// The first threshold at which the estimate plus so many standard errors reaches a probability.
    ///
    /// The estimate need not be monotone. Counting the thresholds below the probability inverts its
    /// monotone rearrangement (Chernozhukov, Fernández-Val and Galichon 2009).
    fn crossing(&self, probability: f64, errors: f64) -> usize {
        self.band.iter().filter(|(value, error)| value + errors * error < probability).count()
    }

    fn threshold(&self, cell: f64) -> f64 {
        let frame = &self.summary.rule().frames[0];
        let position = self.summary.estimator.position(cell);
        frame.centre + frame.scale.as_ref().map_or(0.0, |scale| scale.value(position))
    }

    fn at(&self, cell: usize) -> Uncertain {
        let cell = cell.min(self.band.len() - 1);
        let share =
            |(group, sums): (usize, &Vec<_>)| self.summary.indicator_share(group, sums[cell]);
        Uncertain {
            value: self.band[cell].0,
            shares: self.sums.iter().enumerate().map(share).collect(),
        }
    }

    /// The thresholds between which the band of so many standard errors holds the probability.
    /// Rounding them outwards counts the grid's error.
    fn bracket(&self, probability: f64, errors: f64) -> Option<[f64; 2]> {
        let low = self.crossing(probability, errors).checked_sub(1)?;
        let high = self.crossing(probability, -errors);
        (high < self.band.len()).then(|| [low, high].map(|cell| self.threshold(cell as f64)))
    }

    fn quantile(&self, probability: f64) -> Estimate {
        let cell = self.crossing(probability, 0.0);
        let multiplier = self.at(cell).multiplier();
        let errors = multiplier.unwrap_or(1.0);
        let bracket = self.bracket(probability, errors);
        Estimate {
            estimate: self.threshold(cell as f64 - 0.5),
            std_error: bracket.map_or(f64::INFINITY, |[low, high]| (high - low) / (2.0 * errors)),
            interval: multiplier.and(bracket),
        }
    }

    pub(super) fn shortfall(&self, probability: f64) -> Shortfall {
        let cell = self.crossing(probability, 0.0);
        let (at_cell, std_error) = (self.at(cell), self.quantile(probability).std_error);
        // A narrow band that still does not bound the quantile has met the end of the grid.
        let is_narrow = 10.0 * at_cell.variance().sqrt() < probability.min(1.0 - probability);
        let resolution = if std_error.is_infinite() && is_narrow {
            f64::INFINITY
        } else {
            0.5 * (self.threshold(cell as f64) - self.threshold(cell as f64 - 1.0))
        };
        Shortfall { std_error, resolution, shares: at_cell.shares }
    }
}
