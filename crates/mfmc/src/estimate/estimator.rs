//! From a study's samples to the statistics of all its outputs, and to what they still lack.

use std::sync::{Arc, OnceLock};

use rayon::prelude::*;

use super::interval::normal_score;
use super::means::{OutputMeans, Shared};
use super::parts::Part;
use super::regression::Chain;
use super::samples::Samples;
use super::sums::Free;
use crate::error::{Result, require};
use crate::ids::ModelSet;
use crate::plan::{Allocation, Forecast, Weighting};
use crate::points::Design;
use crate::statistics::{Assessment, Estimate, MEAN, Means, OutputResults};

/// The most outputs that a budget is planned for, evenly spaced. More would change little but time.
const PLANNED_OUTPUTS: usize = 256;
/// The high-fidelity samples that a target needs once a surrogate is in use. Its error lies mostly
/// in rare inputs, which fewer samples miss.
const SURROGATE_SAMPLES: u64 = 64;
/// The factor in error by which a variance that rests on one or two events may be too low.
const SLACK: f64 = 5.0;
/// The standard errors by which a model's runs must miss its declared mean to refute it. Far fewer
/// would do for normal outputs, but a few samples of a skewed one can be off by several.
const REFUTING_ERRORS: f64 = 8.0;

/// The estimator on the samples so far.
pub(crate) struct Estimator<'a>(Shared<'a>);

/// Where a study stands.
pub(crate) struct Outlook {
    /// For the statistics that the goal is about.
    pub(crate) forecast: Forecast,
    /// For the mean of the first output, which is what a plan shows.
    pub(crate) first_mean: Arc<Forecast>,
    /// The variance that the former gives for the samples so far.
    pub(crate) variance: f64,
    /// The largest standard error among them, and the same lengthened as much as its interval is.
    pub(crate) std_error: f64,
    pub(crate) error: f64,
    /// The part of that error that no samples remove.
    pub(crate) resolution: f64,
}

impl<'a> Estimator<'a> {
    pub(crate) fn new(samples: &'a Samples<'a>) -> Self {
        let parts = Part::all(samples);
        let weightings = [ModelSet::default(), samples.pilot.known()].map(|known| {
            let counted = parts.iter().filter(|part| part.series.is_counted);
            let groups = counted.map(|p| (p.series.set(), p.samples, p.series.stream.sampling()));
            let weighting = Weighting::new(samples.rules.method, groups, samples.pilot.costs());
            if samples.rules.revises { weighting.pruned(known) } else { weighting }
        });
        let chain = Chain::new(&parts, samples.pilot.models());
        Self(Shared { samples, parts, chain, weightings, free: Free::new() })
    }

    fn means(&'a self, output: usize) -> OutputMeans<'a> {
        OutputMeans::new(&self.0, output)
    }

    /// The statistics of every output. The study's cost buys `plain_runs` high-fidelity runs.
    pub(crate) fn results(&'a self, plain_runs: f64) -> Vec<OutputResults> {
        let results = |output| self.0.samples.layout.results(&self.means(output), plain_runs);
        (0..self.0.samples.outputs()).into_par_iter().map(results).collect()
    }

    /// The forecast for the mean of the first output, which is what a plan shows.
    pub(crate) fn first_mean(&'a self) -> Forecast {
        (*self.means(0).expect(MEAN).forecast).clone()
    }

    pub(crate) fn failure(&'a self) -> Option<Estimate> {
        self.0.samples.layout.success.and_then(|_| self.means(0).failure())
    }

    /// For a target, the first statistic of every output counts, each by its squared error. For a
    /// budget, each statistic and each output has the same say.
    pub(crate) fn outlook(&'a self, target: Option<f64>) -> Outlook {
        let has_target = target.is_some();
        let (samples, outputs) = (self.0.samples, self.0.samples.outputs());
        let estimands = &samples.layout.estimands
            [..if has_target { 1 } else { samples.layout.estimands.len() }];
        let z = normal_score(samples.rules.confidence);
        let first_mean = OnceLock::new();
        let of_output = |output: usize| {
            let (means, mut all) = (self.means(output), Vec::new());
            for (_, estimand) in estimands {
                let mut parts = estimand.assess(&means);
                if parts.is_empty() {
                    parts.push(Assessment::new(&means, means.expect(MEAN), 1));
                }
                let variance = |part: &Assessment| means.estimate(&part.error).std_error.powi(2);
                let total: f64 = parts.iter().map(variance).sum();
                for part in parts {
                    let Estimate { std_error, interval, .. } = part.estimate;
                    let error = interval.map_or(f64::INFINITY, |[low, high]| {
                        std_error.max((high - low) / (2.0 * z))
                    });
                    let weight = if has_target { error * error } else { variance(&part) / total };
                    let mut forecast = part.error.forecast.clone();
                    // What the models leave is 0 so far, but that is no reason to outspend plain sampling.
                    if let Some(target) =
                        target.filter(|_| part.plain_variance > 0.0 && forecast.is_exact)
                    {
                        let runs =
                            part.plain_variance * (std_error / target).powi(2) / variance(&part);
                        let least = &mut Arc::make_mut(&mut forecast).trends[0].least;
                        *least = (runs as u64).min(*least / 2);
                    }
                    // Nor is a small remainder worth settling if it could be far larger and not matter.
                    let is_small = variance(&part) * part.error.plain.len() as f64 * SLACK * SLACK
                        < part.plain_variance;
                    if is_small
                        && !forecast.is_exact
                        && target.is_some_and(|it| SLACK * std_error < it)
                    {
                        Arc::make_mut(&mut forecast)
                            .trends
                            .iter_mut()
                            .for_each(|trend| trend.least = 0);
                    }
                    all.push((weight, error, [std_error, part.resolution], forecast));
                }
            }
            if output == 0 {
                first_mean.get_or_init(|| means.expect(MEAN).forecast);
            }
            all
        };
        let stride = if has_target { 1 } else { outputs.div_ceil(PLANNED_OUTPUTS) };
        let all: Vec<_> =
            (0..outputs).into_par_iter().step_by(stride).flat_map_iter(of_output).collect();
        let worst = all.iter().max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is an output");
        let largest = all.iter().map(|part| part.0).fold(0.0, f64::max);
        let weight = |own: f64| match own / largest {
            share if share.is_nan() => f64::from(own == largest || largest == 0.0),
            share => share,
        };
        let parts = Vec::from_iter(all.iter().map(|part| (weight(part.0), &*part.3)));
        let (mut forecast, [std_error, resolution]) = (Forecast::pooled(&parts), worst.2);
        if forecast.trends[0].learning_from > 0.0 {
            forecast.trends[0].least = forecast.trends[0].least.max(SURROGATE_SAMPLES);
        }
        let (method, costs) = (samples.rules.method, samples.pilot.costs());
        let allocation = Allocation { forecast: &forecast, method, costs, slots: samples.slots() };
        let variance = allocation.variance(&allocation.present());
        let first_mean = first_mean.into_inner().expect("the first output has its say");
        Outlook { forecast, first_mean, variance, std_error, error: worst.1, resolution }
    }

    /// Refuses a high-fidelity model that has never succeeded, and a declared mean that the model's
    /// own kept runs contradict, where those are at least so many.
    pub(crate) fn check(&self, fewest: usize, label: impl Fn(usize) -> String) -> Result<()> {
        let Shared { samples, parts, .. } = &self.0;
        require!(
            samples.high_fidelity(0).any(|value| !value.is_nan())
                || samples.high_fidelity(0).count() < fewest,
            "\"{}\" failed at every input, so there is nothing to estimate",
            label(0)
        );
        for (model, means) in samples.pilot.known_means.iter().enumerate() {
            let columns =
                || parts.iter().filter_map(|part| Some(&part.runs[part.series.member(model)?]));
            for (output, declared) in means.iter().flatten().enumerate() {
                let values =
                    Vec::from_iter(columns().flat_map(|runs| runs.at(output, Design::A)).copied());
                if values.len() < fewest {
                    continue;
                }
                let (n, shift) = (values.len() as f64, crate::covariance::mean(&values));
                let std_dev =
                    (values.iter().map(|x| (x - shift).powi(2)).sum::<f64>() / (n - 1.0)).sqrt();
                let sampled = samples.frames[model][output].centre + shift;
                // Runs that are all the same may have missed what makes up the mean.
                require!(
                    std_dev == 0.0
                        || (sampled - declared).abs()
                            <= REFUTING_ERRORS * std_dev * (n.sqrt().recip() + 2.0 / n),
                    "\"{}\" declares the mean {declared} for output {output}, but its {n} runs give \
                     {sampled:.6} ± {:.1e}: correct the declared mean, or remove it",
                    label(model),
                    std_dev / n.sqrt()
                );
            }
        }
        Ok(())
    }
}
