//! How a trial's replicates compare with the truth, and which bounds they break.

use mfmc::{Estimate, Goal};
use serde::Serialize;

use super::problem::{Kind, Truth};
use super::trials::Trial;

/// A figure fails when it is this many of its own standard errors past a bound.
pub(super) const ALLOWANCE: f64 = 3.0;
/// The most that the relative variance of the squared errors counts for in the RMSE's standard
/// error: four times a normal's. Otherwise one wild seed would excuse itself.
const MAX_SPREAD: f64 = 8.0;
/// Errors below this part of the standard deviation are rounding, and count as equal.
const ROUNDING: f64 = 1e-12;
/// The half-width of a normal 95% interval, in standard errors.
const NORMAL_95: f64 = 1.96;
/// The most rounds for a budget, since each is a wait in a queue.
const MAX_ROUNDS: usize = 4;
/// The least part of a budget that is spent, on average.
const MIN_SPENT: f64 = 0.9;

/// What one study gave.
pub(super) struct Replicate {
    pub(super) estimates: Vec<Estimate>,
    pub(super) cost: f64,
    pub(super) rounds: usize,
}

/// A trial's figures. Sobol indices pool their errors and widths, and give their least coverage.
#[derive(Debug, Serialize)]
pub(super) struct Row {
    pub(super) problem: &'static str,
    pub(super) kind: Kind,
    pub(super) output: usize,
    pub(super) statistic: &'static str,
    pub(super) budget: Option<f64>,
    pub(super) target: Option<f64>,
    pub(super) seeds: usize,
    /// There is none if the reference is too coarse to judge it. A missing interval is a miss.
    pub(super) coverage: Option<f64>,
    pub(super) rmse: f64,
    /// The RMSE's standard error, as a part of it.
    pub(super) rmse_error: f64,
    pub(super) bias_over_rmse: f64,
    /// The median.
    pub(super) half_width: f64,
    /// Plain Monte Carlo's, at the budget or else at the mean cost.
    pub(super) plain_rmse: f64,
    pub(super) plain_half_width: f64,
    /// The most of any replicate.
    pub(super) rounds: usize,
    /// The mean.
    pub(super) cost: f64,
    /// The bounds that are broken.
    pub(super) faults: Vec<String>,
}

pub(super) fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let (sum, count) = values.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
    sum / count
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

/// The figures of one of a statistic's values.
struct Component {
    errors: Vec<f64>,
    coverage: Option<f64>,
    half_width: f64,
}

impl Component {
    fn new(estimates: &[Estimate], truth: &Truth) -> Self {
        let rounding = ROUNDING * truth.plain_variance.sqrt();
        let errors: Vec<f64> = estimates.iter().map(|it| it.estimate - truth.value).collect();
        let rmse = mean(errors.iter().map(|error| error * error)).sqrt();
        let holds =
            |[low, high]: [f64; 2]| (low - rounding..=high + rounding).contains(&truth.value);
        let coverage = mean(estimates.iter().map(|it| f64::from(it.interval.is_some_and(holds))));
        let half_width = |it: &Estimate| it.interval.map_or(f64::INFINITY, |[a, b]| (b - a) / 2.0);
        Self {
            errors,
            coverage: (truth.error < rmse.max(rounding) / 4.0).then_some(coverage),
            half_width: median(estimates.iter().map(half_width)).max(rounding),
        }
    }
}

impl Row {
    pub(super) fn new(trial: &Trial, replicates: &[Replicate], is_random: bool) -> Self {
        let component = |(k, truth)| {
            let estimate = |it: &Replicate| it.estimates[k];
            Component::new(&replicates.iter().map(estimate).collect::<Vec<Estimate>>(), truth)
        };
        let components: Vec<_> = trial.reference.truths.iter().enumerate().map(component).collect();
        let seeds = replicates.len();
        let square = |seed: usize| mean(components.iter().map(|it| it.errors[seed].powi(2)));
        let floor = (ROUNDING * trial.plain_rmse(1.0)).powi(2);
        let mse = mean((0..seeds).map(square)).clamp(floor, f64::INFINITY);
        let spread = mean((0..seeds).map(|seed| (square(seed).max(floor) / mse - 1.0).powi(2)));
        let biases = components.iter().map(|it| mean(it.errors.iter().copied()));
        let cost = mean(replicates.iter().map(|it| it.cost));
        let plain_rmse = trial.plain_rmse(trial.budget().unwrap_or(cost));
        let mut row = Self {
            problem: trial.problem.name,
            kind: trial.problem.kind,
            output: trial.reference.output,
            statistic: trial.measure.name,
            budget: trial.budget(),
            target: if let Goal::Rmse(target) = trial.goal { Some(target) } else { None },
            seeds,
            coverage: components.iter().filter_map(|it| it.coverage).reduce(f64::min),
            rmse: mse.sqrt(),
            rmse_error: (spread.min(MAX_SPREAD) / seeds as f64).sqrt() / 2.0,
            bias_over_rmse: biases.max_by(|a, b| a.abs().total_cmp(&b.abs())).unwrap_or(0.0)
                / mse.sqrt(),
            half_width: mean(components.iter().map(|it| it.half_width.powi(2))).sqrt(),
            plain_rmse,
            plain_half_width: NORMAL_95 * plain_rmse,
            rounds: replicates.iter().map(|it| it.rounds).max().unwrap_or(0),
            cost,
            faults: Vec::new(),
        };
        row.faults =
            row.judge(trial, is_random, replicates.iter().map(|it| it.cost).fold(0.0, f64::max));
        row
    }

    fn judge(&self, trial: &Trial, is_random: bool, most_cost: f64) -> Vec<String> {
        let (bounds, noise) = (trial.bounds(is_random), ALLOWANCE / (self.seeds as f64).sqrt());
        let coverage = bounds.coverage - noise * (bounds.coverage * (1.0 - bounds.coverage)).sqrt();
        let slack = 1.0 + ALLOWANCE * self.rmse_error;
        let blur = trial.reference.truths.iter().map(|it| it.error).fold(0.0, f64::max);
        let bias = bounds.bias_over_rmse + noise + ALLOWANCE * blur / self.rmse;
        let width = (bounds.half_width_over_plain * self.plain_half_width)
            .min(bounds.half_width_over_rmse * slack * self.rmse);
        let checks = [
            ("coverage", self.coverage.is_none_or(|it| it >= coverage)),
            ("RMSE", self.rmse <= bounds.rmse * slack),
            ("bias", self.bias_over_rmse.abs() <= bias),
            ("width", self.half_width <= width),
            ("rounds", self.budget.is_none() || self.rounds <= MAX_ROUNDS),
            ("overspent", most_cost <= bounds.cost * (1.0 + ROUNDING)),
            ("underspent", self.budget.is_none_or(|budget| self.cost >= MIN_SPENT * budget)),
        ];
        checks.iter().filter(|(_, holds)| !holds).map(|&(name, _)| name.into()).collect()
    }
}
