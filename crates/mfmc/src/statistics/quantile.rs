//! Quantiles, by inverting the estimated distribution function and its interval (Woodruff 1952).

use super::estimand::{Assessment, Estimand, Means};
use super::exceedance::Indicator;
use super::feature::Features;
use super::results::{Estimate, OutputResults, Quantile};

/// The number of cells that all the outputs share, which bounds the memory of a tally.
const ALL_CELLS: usize = 1 << 20;

/// The value at which the distribution function reaches a probability.
pub(super) struct Inverse {
    pub(super) probability: f64,
    cells: usize,
}

impl Inverse {
    pub(super) fn new(probability: f64, outputs: usize, features: &mut Features) -> Self {
        features.cells = (ALL_CELLS / outputs).clamp(256, 8192);
        Self { probability, cells: features.cells }
    }

    /// The upper edge of a cell.
    pub(super) fn edge(&self, means: &dyn Means, cell: f64) -> f64 {
        means.frame().centre + means.frame().edge(cell, self.cells)
    }

    /// The quantile, and the cell that it lies in.
    pub(super) fn locate(&self, means: &dyn Means) -> (Assessment, usize) {
        let p = self.probability;
        let side = if p < 0.5 { -1.0 } else { 1.0 };
        let beyond = |cell: usize| Indicator { threshold: self.edge(means, cell as f64), side };
        // Weights for the median find the quantile roughly, and weights for that find it well.
        let rough = crossing(&means.masses(&beyond(self.cells / 2)), p);
        let masses = means.masses(&beyond(rough));
        let cell = crossing(&masses, p);
        // An atom in the cell can give its two edges very different errors.
        let edges = [cell.saturating_sub(1), cell].map(|edge| means.expect_in_tail(&beyond(edge)));
        let [lower, upper] = edges.each_ref().map(|edge| means.estimate(edge));
        // How far the distribution function may be above its estimate at one, and below at the other.
        let margin = |edge: Estimate, up: f64| {
            Some((edge.interval?[usize::from(up * side < 0.0)] - edge.estimate).abs())
        };
        let bounds = margin(lower, 1.0).zip(margin(upper, -1.0)).and_then(|(up, down)| {
            // Rounding outwards counts the grid's error.
            let low = crossing(&masses, p - up).checked_sub(1)?;
            let high = crossing(&masses, p + down);
            let errors = up / lower.std_error + down / upper.std_error;
            (high + 1 < self.cells)
                .then(|| ([low, high].map(|c| self.edge(means, c as f64)), errors))
        });
        let estimate = Estimate {
            estimate: self.edge(means, cell as f64 - 0.5),
            std_error: bounds.map_or(f64::INFINITY, |([low, high], errors)| (high - low) / errors),
            interval: bounds.map(|(interval, _)| interval),
        };
        // A narrow band that still does not bound the quantile has met the end of the grid.
        let is_narrow = 10.0 * lower.std_error.max(upper.std_error) < p.min(1.0 - p);
        let resolution = match bounds {
            None if is_narrow => f64::INFINITY,
            _ => 0.5 * (self.edge(means, cell as f64) - self.edge(means, cell as f64 - 1.0)),
        };
        let [below, above] = edges;
        let error = if lower.std_error > upper.std_error { below } else { above };
        (Assessment { estimate, error, plain_variance: p * (1.0 - p), resolution }, cell)
    }
}

/// The first cell at whose upper edge the distribution function reaches a probability.
///
/// Its estimate need not be monotone. Counting the edges below the probability inverts its monotone
/// rearrangement (Chernozhukov, Fernández-Val and Galichon 2009).
fn crossing(masses: &[f64], probability: f64) -> usize {
    // Shifted samples know the tail's masses well and the others badly, so it is summed from its end.
    let mut total = if probability < 0.5 { 0.0 } else { 1.0 - masses.iter().sum::<f64>() };
    let is_below = |mass: &&f64| {
        total += **mass;
        total < probability
    };
    masses[..masses.len() - 1].iter().filter(is_below).count()
}

impl Estimand for Inverse {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        vec![self.locate(means).0]
    }

    fn record(&self, estimates: &[Estimate], output: &mut OutputResults) {
        output.quantiles.push(Quantile { probability: self.probability, value: estimates[0] });
    }
}
