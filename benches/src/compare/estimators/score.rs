//! The error and the coverage of one method on one task.

use experiments::audit::Truth;
use serde::{Deserialize, Serialize};

/// Errors below this part of the standard deviation are rounding, and count as equal.
const ROUNDING: f64 = 1e-12;

/// What one study gave.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Replicate {
    /// A value for each truth, with its 95% interval if it has one.
    pub(super) estimates: Vec<(f64, Option<[f64; 2]>)>,
    /// The part of the budget that it is charged. Its error is credited for the rest, as 1/√n.
    pub(super) spent: f64,
}

#[derive(Clone, Debug)]
pub(super) struct Score {
    pub(super) method: &'static str,
    pub(super) settings: String,
    pub(super) seeds: usize,
    /// Over all the truths, and never below what they can resolve.
    pub(super) rmse: f64,
    /// The least over the truths, or none if the method gives no interval.
    pub(super) coverage: Option<f64>,
}

impl Score {
    pub(super) fn new(
        (method, settings): (&'static str, String),
        replicates: &[Replicate],
        truths: &[Truth],
    ) -> Self {
        let component = |(k, truth): (usize, &Truth)| {
            let square = |it: &Replicate| (it.estimates[k].0 - truth.value).powi(2) * it.spent;
            let mse = mean(replicates.iter().map(square));
            let rounding = ROUNDING * truth.plain_variance.sqrt();
            // Where the truth is too coarse to judge an interval, the doubt goes to the interval.
            let blur = if truth.error < mse.sqrt() / 4.0 { 0.0 } else { 3.0 * truth.error };
            let slack = rounding + blur;
            let holds = |[low, high]: [f64; 2]| (low - slack..=high + slack).contains(&truth.value);
            let covers = |it: &Replicate| f64::from(it.estimates[k].1.is_some_and(holds));
            let floor = rounding.max(truth.error).powi(2);
            (mse.clamp(floor, f64::INFINITY), mean(replicates.iter().map(covers)))
        };
        let (squares, coverages): (Vec<_>, Vec<_>) =
            truths.iter().enumerate().map(component).unzip();
        let has_interval = replicates.iter().any(|it| it.estimates[0].1.is_some());
        let coverage = coverages.into_iter().reduce(f64::min).filter(|_| has_interval);
        Self { method, settings, seeds: replicates.len(), rmse: mean(squares).sqrt(), coverage }
    }
}

pub(super) fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let add = |(sum, count), value| (sum + value, count + 1.0);
    let (sum, count) = values.into_iter().fold((0.0, 0.0), add);
    sum / count
}

pub(super) fn geometric_mean(values: impl IntoIterator<Item = f64>) -> f64 {
    mean(values.into_iter().map(f64::ln)).exp()
}
