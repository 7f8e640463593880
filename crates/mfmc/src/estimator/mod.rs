//! The one estimator behind every method and statistic.
//!
//! A statistic is made of the means of a few features of a sample. The mean of each is estimated as
//! a sum over independent groups of the mean of a weighted sum over the group's models. The pilot
//! fixes the weights (`frame`), samples are added to running sums (`tally`), and the sums give the
//! estimates and their intervals (`summary`, `quantile`, `interval`).

mod by_hand;
mod feature;
mod frame;
mod interval;
mod quantile;
mod scale;
mod summary;
mod tally;

use rayon::prelude::*;

pub(crate) use feature::Layout;
use frame::Frame;
pub(crate) use frame::Survey;
pub(crate) use summary::Shortfall;
use summary::Summary;
pub(crate) use tally::{Scratch, Tally};

use crate::allocation::{MAX_MODELS, ModelSet, Plan, Weighting};
use crate::covariance::Covariance;
use crate::pilot::Pilot;
use crate::results::OutputResults;
use crate::statistic::Statistic;

/// The number of outputs that are worth handing to another thread.
pub(crate) const OUTPUTS_PER_TASK: usize = 16;
/// The number of cells that the outputs' quantile grids share.
const ALL_CELLS: usize = 1 << 20;

/// The group whose first samples are those of the pilot.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reuse {
    pub(crate) group: usize,
    pub(crate) samples: u64,
}

/// The weights of a plan's groups for every output and feature.
pub(crate) struct Estimator<'a> {
    layout: &'a Layout,
    groups: Vec<Vec<usize>>,
    /// Where each group starts in a feature's weights, and then where they end.
    starts: Vec<usize>,
    outputs: Vec<OutputRule>,
    /// The number of cells in the quantiles' grid, or 0 without quantiles.
    cells: usize,
    reuse: Option<Reuse>,
}

/// All that is fixed for one output. The indicators of the quantiles count as a last feature.
struct OutputRule {
    frames: Vec<Frame>,
    /// By feature, then group, then model.
    weights: Vec<f64>,
    /// The variance of one sample's weighted sum in the pilot, by feature and then group.
    predicted: Vec<f64>,
    /// The variance of each model's feature in the pilot, by feature and then model.
    variances: Vec<f64>,
    /// What turns the centres of the models with a known mean into those means.
    known_offset: f64,
    pilot_variance: f64,
}

impl<'a> Estimator<'a> {
    pub(crate) fn new(
        layout: &'a Layout,
        pilot: &Pilot,
        plan: &Plan,
        reuse: Option<Reuse>,
    ) -> Self {
        let groups: Vec<_> = plan.groups.iter().map(|group| group.models.clone()).collect();
        let start = |group: usize| groups[..group].iter().map(Vec::len).sum();
        let starts = (0..=groups.len()).map(start).collect();
        let weighting = Weighting::new(plan, pilot.costs());
        let outputs = (0..pilot.outputs()).into_par_iter().with_min_len(OUTPUTS_PER_TASK);
        let outputs =
            outputs.map(|o| OutputRule::new(layout, pilot, o, &groups, &weighting)).collect();
        let wanted = !layout.probabilities.is_empty();
        let cells = if wanted { (ALL_CELLS / pilot.outputs()).clamp(256, 8192) } else { 0 };
        Self { layout, groups, starts, outputs, cells, reuse }
    }

    fn weights<'r>(&self, rule: &'r OutputRule, feature: usize, group: usize) -> &'r [f64] {
        let of_feature = &rule.weights[feature * self.starts[self.groups.len()]..];
        &of_feature[self.starts[group]..self.starts[group + 1]]
    }

    /// The first cell whose threshold is at this position on a scale, or above it.
    fn cell(&self, position: f64) -> usize {
        let last = self.cells - 1;
        last.saturating_sub(((1.0 - position) * last as f64) as usize)
    }

    /// The position of a cell's threshold.
    fn position(&self, cell: f64) -> f64 {
        cell / (self.cells - 1) as f64
    }

    /// Adds the pilot's samples to the tally of a group of its first models.
    pub(crate) fn add_pilot(&self, group: usize, pilot: &Pilot, tally: &mut Tally) {
        let of_model = |&model: &usize| pilot.runs(model, &self.layout.points);
        let runs: Vec<_> = self.groups[group].iter().map(of_model).collect();
        self.add(group, &runs, tally, &mut Scratch::default());
    }

    /// The number of diverged runs of each model for each of its samples.
    fn failure_rates(&self, tallies: &[Tally]) -> [f64; MAX_MODELS] {
        let (mut failures, mut samples) = ([0; MAX_MODELS], [0; MAX_MODELS]);
        for (models, tally) in self.groups.iter().zip(tallies) {
            for (&model, count) in models.iter().zip(&tally.failures) {
                failures[model] += count;
                samples[model] += tally.samples;
            }
        }
        std::array::from_fn(|model| failures[model] as f64 / samples[model].max(1) as f64)
    }

    fn summaries<'s>(&'s self, tallies: &'s [Tally]) -> impl ParallelIterator<Item = Summary<'s>> {
        let outputs = (0..self.outputs.len()).into_par_iter().with_min_len(OUTPUTS_PER_TASK);
        let failure_rates = self.failure_rates(tallies);
        outputs.map(move |output| Summary { estimator: self, tallies, failure_rates, output })
    }

    /// The largest error of any output's estimates of the first statistic.
    pub(crate) fn shortfall(&self, tallies: &[Tally], first: &Statistic) -> Option<Shortfall> {
        let each = self.summaries(tallies).filter_map(|summary| summary.shortfall(first));
        each.max_by(|a, b| a.std_error.total_cmp(&b.std_error))
    }

    /// The variance that the pilot predicts for the mean of the first output.
    pub(crate) fn predicted_variance(&self, tallies: &[Tally]) -> f64 {
        let groups = self.outputs[0].predicted.iter().zip(tallies);
        groups.map(|(variance, tally)| variance / tally.samples as f64).sum()
    }

    pub(crate) fn results(&self, tallies: &[Tally], plain_samples: f64) -> Vec<OutputResults> {
        self.summaries(tallies).map(|summary| summary.results(plain_samples)).collect()
    }
}

impl OutputRule {
    fn new(
        layout: &Layout,
        pilot: &Pilot,
        output: usize,
        groups: &[Vec<usize>],
        weighting: &Weighting,
    ) -> Self {
        let Survey { frames, features, indicator, variance } = Survey::new(pilot, layout, output);
        let (mut weights, mut predicted, mut known_offset) = (Vec::new(), Vec::new(), 0.0);
        let last = layout.has_indicators().then_some(&indicator);
        for (index, covariance) in features.iter().chain(last).enumerate() {
            let known = if index == 0 { pilot.known_means() } else { ModelSet::default() };
            for (models, group) in groups.iter().zip(weighting.weights(covariance, known)) {
                for (&model, weight) in models.iter().zip(&group).filter(|_| index == 0) {
                    let known_mean = pilot.known_mean(model, output);
                    known_offset +=
                        known_mean.map_or(0.0, |mean| weight * (frames[model].centre - mean));
                }
                predicted.push(covariance.variance_of_sum(models, &group));
                weights.extend(group);
            }
        }
        let each_model =
            |part: &Covariance| (0..part.models()).map(|m| part.variance(m)).collect::<Vec<_>>();
        let variances = features.iter().flat_map(each_model).collect();
        Self { frames, weights, predicted, variances, known_offset, pilot_variance: variance }
    }
}
