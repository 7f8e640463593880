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
use crate::statistics::{
    Assessment, Estimand, Estimate, Layout, MEAN, Means, OutputResults, Target,
};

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
    /// The estimate among them that is furthest from its target, or has the largest error.
    pub(crate) worst: Standing,
    /// The standard error of each output's first statistic, or NaN if it has no say.
    pub(crate) std_errors: Vec<f64>,
}

/// The errors of one estimate.
#[derive(Clone, Copy)]
pub(crate) struct Standing {
    /// Its standard error, and the same lengthened as much as its interval is.
    pub(crate) std_error: f64,
    pub(crate) error: f64,
    /// The part of that error that no samples remove.
    pub(crate) resolution: f64,
    /// The error that its target allows, or 1 if there is none.
    pub(crate) tolerance: f64,
}

impl Standing {
    /// The error over that allowed.
    pub(crate) fn excess(self) -> f64 {
        self.error / self.tolerance
    }
}

/// An estimate's say in the next plan.
struct Say {
    weight: f64,
    standing: Standing,
    forecast: Arc<Forecast>,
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
        let chain = Chain::new(&parts, samples.pilot.models(), &samples.kinship);
        Self(Shared { samples, parts, chain, weightings, free: Free::new() })
    }

    fn means(&'a self, output: usize) -> OutputMeans<'a> {
        OutputMeans::new(&self.0, output)
    }

    /// The statistics of every output. The study's cost buys `plain_runs` high-fidelity runs.
    pub(crate) fn results(&'a self, plain_runs: f64) -> Vec<OutputResults> {
        let results =
            |output| self.0.samples.layout.results(output, &self.means(output), plain_runs);
        (0..self.0.samples.outputs()).into_par_iter().map(results).collect()
    }

    /// The forecast for the mean of the first output, which is what a plan shows.
    pub(crate) fn first_mean(&'a self) -> Forecast {
        (*self.means(0).expect(MEAN).forecast).clone()
    }

    pub(crate) fn failure(&'a self) -> Option<Estimate> {
        self.0.samples.layout.success.and_then(|_| self.means(0).failure())
    }

    /// If it `seeks_targets`, the first statistic of each output that has one counts, by its squared
    /// excess. For a budget, each statistic and each output has the same say.
    pub(crate) fn outlook(&'a self, seeks_targets: bool) -> Outlook {
        let (samples, outputs) = (self.0.samples, self.0.samples.outputs());
        let (Layout { goals, estimands, .. }, first_mean) = (&samples.layout, OnceLock::new());
        let of_output = |output: usize| {
            let target =
                goals.of(output).target.filter(|_| seeks_targets && samples.is_sought[output]);
            let is_planned = output.is_multiple_of(outputs.div_ceil(PLANNED_OUTPUTS));
            if !is_planned && target.is_none() && !goals.is_own(output) {
                return (f64::NAN, Vec::new());
            }
            let (means, asked) = (self.means(output), &goals.of(output).statistics);
            let asked = &asked[..if seeks_targets { 1 } else { asked.len() }];
            let says = |&place: &usize| self.says(&means, &*estimands[place], target);
            let mut says = Vec::from_iter(asked.iter().map(says));
            let std_error = says[0].iter().map(|it| it.standing.std_error).fold(0.0, f64::max);
            if output == 0 {
                first_mean.get_or_init(|| means.expect(MEAN).forecast);
            }
            says.retain(|_| seeks_targets == target.is_some());
            (std_error, says.into_iter().flatten().collect())
        };
        let (std_errors, says): (_, Vec<_>) = (0..outputs).into_par_iter().map(of_output).unzip();
        let all = || says.iter().flatten();
        let standings = all().map(|say| say.standing);
        let worst =
            standings.max_by(|a, b| a.excess().total_cmp(&b.excess())).expect("one has a say");
        let largest = all().map(|say| say.weight).fold(0.0, f64::max);
        let weight = |own: f64| match own / largest {
            share if share.is_nan() => f64::from(own == largest || largest == 0.0),
            share => share,
        };
        let mut forecast = Forecast::pooled(&Vec::from_iter(
            all().map(|say| (weight(say.weight), &*say.forecast)),
        ));
        if forecast.trends[0].learning_from > 0.0 {
            forecast.trends[0].least = forecast.trends[0].least.max(SURROGATE_SAMPLES);
        }
        let (method, costs) = (samples.rules.method, samples.pilot.costs());
        let allocation = Allocation { forecast: &forecast, method, costs, slots: samples.slots() };
        let variance = allocation.variance(&allocation.present());
        let first_mean = first_mean.into_inner().expect("the first output is planned for");
        Outlook { forecast, first_mean, variance, worst, std_errors }
    }

    /// The say of each number of one statistic.
    fn says(
        &self,
        means: &OutputMeans,
        estimand: &dyn Estimand,
        target: Option<Target>,
    ) -> Vec<Say> {
        let mut parts = estimand.assess(means);
        if parts.is_empty() {
            parts.push(Assessment::new(means, means.expect(MEAN), 1));
        }
        let z = normal_score(self.0.samples.rules.confidence);
        let variance = |part: &Assessment| means.estimate(&part.error).std_error.powi(2);
        let total: f64 = parts.iter().map(variance).sum();
        let size = parts.iter().map(|part| part.estimate.estimate.abs()).fold(0.0, f64::max);
        let say = |part: &Assessment| {
            let Estimate { std_error, interval, .. } = part.estimate;
            let error = interval
                .map_or(f64::INFINITY, |[low, high]| std_error.max((high - low) / (2.0 * z)));
            let tolerance = target.map_or(1.0, |target| target.tolerance(size, error));
            let standing = Standing { std_error, error, resolution: part.resolution, tolerance };
            let mut forecast = part.error.forecast.clone();
            if target.is_none() {
                return Say { weight: variance(part) / total, standing, forecast };
            }
            let is_small = variance(part) * part.error.plain.len() as f64 * SLACK * SLACK
                < part.plain_variance;
            if forecast.is_exact && part.plain_variance > 0.0 {
                // What the models leave is 0 so far, but that is no reason to outspend plain sampling.
                let runs = part.plain_variance * (std_error / tolerance).powi(2) / variance(part);
                let least = &mut Arc::make_mut(&mut forecast).trends[0].least;
                *least = (runs as u64).min(*least / 2);
            } else if !forecast.is_exact && is_small && SLACK * std_error < tolerance {
                // Nor is a small remainder worth settling if it could be far larger and not matter.
                Arc::make_mut(&mut forecast).trends.iter_mut().for_each(|trend| trend.least = 0);
            }
            Say { weight: standing.excess().powi(2), standing, forecast }
        };
        parts.iter().map(say).collect()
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
