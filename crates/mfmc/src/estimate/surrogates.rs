//! A polynomial for each model and replicate, fitted to the kept runs of the other replicates.

use rayon::prelude::*;

use super::kinship::Kinship;
use crate::covariance::first_unusable;
use crate::inputs::Inputs;
use crate::plan::by_cost;
use crate::points::REPLICATES;
use crate::surrogate::{Basis, Expansion, Fit, Kernel, MAX_INPUTS};

/// The most runs that a model's surrogates are fitted to, and the most terms. They bound its time.
/// The high-fidelity model, whose runs are dear, may have twice the terms.
const MAX_RUNS: usize = 2048;
const MAX_TERMS: usize = 128;
/// A fit that only looks for jumps takes so many times fewer of each.
const DIAGNOSTIC: usize = 4;
/// The runs from which half as many folds do, and from four times which a quarter do for a cheap
/// model. The runs that a fold leaves out matter less as they grow, and the time of the fits more.
const MANY_RUNS: usize = 160;
/// The growth of the runs that is worth a new fit.
const REFIT: f64 = 1.2;
/// The fewest runs for each cheaper model that is a regressor.
const RUNS_PER_REGRESSOR: usize = 4;

/// The kept runs of one series, by point and then sample, with their inputs.
pub(super) struct Training {
    pub(super) models: Vec<usize>,
    /// The size of the whole series.
    pub(super) samples: u64,
    /// The replicate of each kept sample.
    pub(super) replicates: Vec<usize>,
    pub(super) inputs: Vec<f64>,
    pub(super) runs: Vec<Vec<f64>>,
}

/// One model's fits, beside cheaper models as regressors.
#[derive(Default)]
struct Fitted {
    regressors: Vec<usize>,
    folds: Vec<Fit>,
    runs: usize,
    samples: usize,
    /// The polynomial of each replicate, with those of the regressors in their place.
    whole: Vec<Expansion>,
    /// How much those differ, by output.
    spreads: Vec<f64>,
    unsampled: Vec<f64>,
    is_frozen: bool,
}

/// The surrogates of a study's models.
#[derive(Default)]
pub(super) struct Surrogates {
    basis: Option<Basis>,
    models: Vec<Fitted>,
    /// The fit to earlier runs, which is a regressor of the high-fidelity model.
    earlier: Option<Fit>,
    /// What each series gave the last fit, if its inputs are known.
    pub(super) training: Vec<Option<Training>>,
    dimension: usize,
    outputs: usize,
}

/// A run to fit to: its replicate, its inputs, and the outputs of the model and its regressors.
type Row<'a> = (usize, &'a [f64], Vec<&'a [f64]>);

impl Surrogates {
    pub(super) fn can_fit(inputs: &Inputs) -> bool {
        inputs.dimension() <= MAX_INPUTS
    }

    /// Fits rows of inputs and outputs from before the study, and says to how many.
    pub(super) fn teach(&mut self, inputs: &Inputs, rows: &[(&[f64], &[f64])]) -> usize {
        // Spread over all of them, as a file may be sorted.
        let count = rows.len().min(MAX_RUNS);
        let rows = Vec::from_iter((0..count).map(|place| rows[place * rows.len() / count]));
        let basis = self.basis.get_or_insert_with(|| Basis::new(inputs));
        self.earlier = rows.first().map(|(_, first)| {
            let column = |output: usize| rows.iter().map(move |row| row.1[output]);
            let columns = (0..first.len()).flat_map(column).collect();
            basis.fit(&Vec::from_iter(rows.iter().map(|row| row.0)), columns, 0, 2 * MAX_TERMS)
        });
        if let Some(fitted) = self.models.first_mut().filter(|it| !it.is_frozen) {
            fitted.runs = 0;
        }
        count
    }

    /// Fits the models anew where their runs have grown, from the cheapest up. Without
    /// `cross_fits` there is one fit to all the runs, which must not enter an estimate.
    pub(super) fn fit(
        &mut self,
        (inputs, outputs): (&Inputs, usize),
        (cross_fits, tolerance): (bool, f64),
        (costs, kinship): (&[f64], &Kinship),
        training: Vec<Option<Training>>,
    ) {
        (self.training, self.dimension, self.outputs) = (training, inputs.dimension(), outputs);
        self.models.resize_with(costs.len(), Fitted::default);
        if self.training.iter().all(Option::is_none) {
            return;
        }
        let mut basis = self.basis.take().unwrap_or_else(|| Basis::new(inputs));
        basis.tolerance = tolerance;
        let order = by_cost(costs);
        let refit = |(place, &model): (usize, &usize)| {
            self.refit(&basis, model, (&order[..place], kinship), cross_fits)
        };
        let fits: Vec<_> = order.par_iter().enumerate().map(refit).collect();
        for (&model, fit) in order.iter().zip(fits) {
            if let Some(fit) = fit {
                self.models[model] = fit;
            }
            if !self.models[model].is_frozen {
                let Fitted { regressors, folds, runs, .. } = &self.models[model];
                // A regressor's error averages out over its own, more numerous runs.
                let part = |other: usize| (*runs as f64 / self.models[other].runs as f64).min(1.0);
                let of_fit = |fit: &Fit, output: usize| {
                    let each = regressors.iter().zip(&fit.slopes);
                    fit.unsampled[output]
                        + each
                            .map(|(&other, slopes)| {
                                slopes[output].powi(2) * part(other) * self.unsampled(other, output)
                            })
                            .sum::<f64>()
                };
                let mean =
                    |output| folds.iter().map(|fit| of_fit(fit, output) / folds.len() as f64).sum();
                self.models[model].unsampled = (0..outputs).map(mean).collect();
                let whole = self.substituted(model);
                (self.models[model].spreads, self.models[model].whole) =
                    (Expansion::jackknife(&whole), whole);
            }
        }
        self.basis = Some(basis);
    }

    /// New fits of a model to the series that have the cheaper models of its best one.
    fn refit(
        &self,
        basis: &Basis,
        model: usize,
        (cheaper, kinship): (&[usize], &Kinship),
        cross_fits: bool,
    ) -> Option<Fitted> {
        let mut all = Vec::from_iter(self.training.iter().flatten());
        all.retain(|series| series.models.contains(&model));
        all.sort_by_key(|series| std::cmp::Reverse(series.samples));
        // A regressor's polynomial takes its place, so it needs at least as many runs.
        let runs = |model: &usize| -> u64 {
            let having = self.training.iter().flatten().filter(|it| it.models.contains(model));
            having.map(|series| series.samples).sum()
        };
        let cheaper = Vec::from_iter(cheaper.iter().copied().filter(|it| runs(it) >= runs(&model)));
        let old = Some(&self.models[model]).filter(|old| !old.is_frozen)?;
        let each = all.iter().enumerate().map(|(place, it)| (place, it.samples, &it.models[..]));
        let best = all[kinship.best_series(model, &cheaper, each)?];

        let most = best.inputs.len() / self.dimension / RUNS_PER_REGRESSOR;
        let present = cheaper.iter().rev().filter(|other| best.models.contains(other));
        let regressors = Vec::from_iter(present.take(most).copied());
        all.retain(|series| regressors.iter().all(|other| series.models.contains(other)));

        let (wanted, fewer) =
            ([&[model], &regressors[..]].concat(), if cross_fits { 1 } else { DIAGNOSTIC });
        let rows = all.iter().flat_map(|series| self.rows(series, &wanted));
        let rows = Vec::from_iter(rows.take(MAX_RUNS / fewer));
        if (rows.len() as f64) < REFIT * old.runs as f64 && regressors == old.regressors {
            return None;
        }
        let is_dear = model == 0;
        let halvings = usize::from(rows.len() >= MANY_RUNS)
            + usize::from(rows.len() >= 4 * MANY_RUNS && !is_dear);
        let folds = if cross_fits { REPLICATES >> halvings } else { 1 };
        let terms = (MAX_TERMS << usize::from(is_dear)) / fewer;
        let fit = |fold: usize| {
            let rows =
                Vec::from_iter(rows.iter().filter(|row| folds == 1 || row.0 % folds != fold));
            let earlier = self.earlier.as_ref().filter(|_| is_dear);
            self.fit_rows(basis, &rows, (regressors.len(), earlier), terms)
        };
        let samples = all.iter().map(|series| series.replicates.len()).sum();
        let folds = (0..folds).into_par_iter().map(fit).collect();
        Some(Fitted { regressors, folds, runs: rows.len(), samples, ..Fitted::default() })
    }

    /// The runs of a series at which the first of these models succeeded, by sample and then point.
    fn rows<'a>(&self, series: &'a Training, models: &[usize]) -> impl Iterator<Item = Row<'a>> {
        let (dimension, outputs, kept) = (self.dimension, self.outputs, series.replicates.len());
        let place = |model: &usize| series.models.iter().position(|member| member == model);
        let members = Vec::from_iter(models.iter().filter_map(place));
        let points = series.inputs.len() / (dimension * kept).max(1);
        let row = move |run: usize| {
            let (sample, at) = (run / points, run % points * kept + run / points);
            let values = members.iter().map(|&m| &series.runs[m][at * outputs..][..outputs]);
            (
                series.replicates[sample],
                &series.inputs[at * dimension..][..dimension],
                values.collect(),
            )
        };
        (0..points * kept).map(row).filter(|row: &Row| first_unusable(row.2[0]).is_none())
    }

    fn fit_rows(
        &self,
        basis: &Basis,
        rows: &[&Row],
        (regressors, earlier): (usize, Option<&Fit>),
        terms: usize,
    ) -> Fit {
        if rows.is_empty() {
            let columns = vec![0.0; self.outputs * (regressors + 1)];
            return basis.fit(&[&vec![1.0; self.dimension]], columns, regressors, 1);
        }
        let (samples, mut taught) = (Vec::from_iter(rows.iter().map(|row| row.1)), Vec::new());
        if let Some(earlier) = earlier {
            taught.resize(rows.len() * self.outputs, 0.0);
            Kernel::new(&earlier.expansion).evaluate(&samples.concat(), &mut taught);
        }
        let mut columns = Vec::with_capacity(rows.len() * self.outputs * (regressors + 2));
        for output in 0..self.outputs {
            (0..=regressors).for_each(|j| columns.extend(rows.iter().map(|row| row.2[j][output])));
            columns.extend(taught.iter().skip(output).step_by(self.outputs));
        }
        let mut fit =
            basis.fit(&samples, columns, regressors + usize::from(earlier.is_some()), terms);
        if let Some(earlier) = earlier {
            let slopes = fit.slopes.pop().expect("it is the last regressor");
            fit.expansion.add(&slopes, &earlier.expansion);
            for ((own, theirs), slope) in
                fit.unsampled.iter_mut().zip(&earlier.unsampled).zip(slopes)
            {
                *own += slope * slope * theirs;
            }
        }
        fit
    }

    /// Each replicate's polynomial, with the regressors' own polynomials for it put in.
    fn substituted(&self, model: usize) -> Vec<Expansion> {
        let Fitted { regressors, folds, .. } = &self.models[model];
        let others = || regressors.iter().map(|&other| &self.models[other].whole);
        let whole = |replicate: usize| {
            let Fit { expansion, slopes, .. } = &folds[replicate % folds.len()];
            let mut sum = expansion.clone();
            for (slopes, other) in slopes.iter().zip(others()).filter(|(_, of)| !of.is_empty()) {
                sum.add(slopes, &other[replicate % other.len()]);
            }
            sum
        };
        let count =
            if folds.is_empty() { 0 } else { others().map(Vec::len).fold(folds.len(), usize::max) };
        (0..count).map(whole).collect()
    }

    pub(super) fn freeze(&mut self, model: usize) {
        self.models[model].is_frozen = true;
    }

    /// The samples that a model's surrogate was fitted to, if more would lead to a better one.
    pub(super) fn learning_from(&self, model: usize) -> usize {
        let Fitted { runs, samples, is_frozen, .. } = self.models[model];
        if is_frozen || runs >= MAX_RUNS { 0 } else { samples }
    }

    /// The jackknife's estimate of the mean squared error of a model's surrogates in one output, over
    /// all inputs and not only the sampled ones. With it come the runs that they were fitted to.
    pub(super) fn spread(&self, model: usize, output: usize) -> (f64, usize) {
        let Fitted { spreads, runs, .. } = &self.models[model];
        (spreads.get(output).copied().unwrap_or(0.0) + self.unsampled(model, output), *runs)
    }

    /// The mean square of a model's surrogates that lies beyond their samples, and may be all error.
    fn unsampled(&self, model: usize, output: usize) -> f64 {
        self.models[model].unsampled.get(output).copied().unwrap_or(0.0)
    }

    /// The part of a model's difference from its regressors that its polynomials leave, in one output.
    pub(super) fn roughness(&self, model: usize, output: usize) -> f64 {
        let folds = self.models.get(model).map_or(&[][..], |fitted| &fitted.folds);
        folds.iter().map(|fit| fit.roughness[output] / folds.len() as f64).sum()
    }

    /// The polynomial that has not seen a replicate.
    pub(super) fn get(&self, model: usize, replicate: usize) -> Option<&Expansion> {
        let whole = &self.models.get(model)?.whole;
        whole.get(replicate.checked_rem(whole.len())?)
    }

    /// Appends that polynomial's outputs for rows of inputs.
    pub(super) fn predict(
        &self,
        model: usize,
        replicate: usize,
        inputs: &[f64],
        runs: &mut Vec<f64>,
    ) {
        let start = runs.len();
        runs.resize(start + inputs.len() / self.dimension * self.outputs, 0.0);
        if let Some(expansion) = self.get(model, replicate) {
            Kernel::new(expansion).evaluate(inputs, &mut runs[start..]);
        }
    }

    /// The high-fidelity fit at a kept sample of a cheap series, with its regressors' true values, or
    /// their surrogates' where the series lacks them.
    pub(super) fn beside_regressors(&self, series: usize, sample: usize) -> Option<Vec<f64>> {
        let Training { models, inputs, runs, .. } = self.training[series].as_ref()?;
        let Fitted { regressors, folds, .. } = &self.models[0];
        let (Fit { expansion, slopes, .. }, mut sums) = (folds.first()?, vec![0.0; self.outputs]);
        let input = &inputs[sample * self.dimension..][..self.dimension];
        Kernel::new(expansion).evaluate(input, &mut sums);
        for (&model, slopes) in regressors.iter().zip(slopes) {
            let mut values = Vec::new();
            match models.iter().position(|&member| member == model) {
                Some(member) => {
                    values.extend(&runs[member][sample * self.outputs..][..self.outputs])
                }
                None => self.predict(model, 0, input, &mut values),
            }
            sums.iter_mut().zip(slopes).zip(values).for_each(|((sum, slope), x)| *sum += slope * x);
        }
        Some(sums)
    }

    /// A model's surrogates at the kept runs of a series, if both are known.
    pub(super) fn on_kept(&self, series: usize, model: usize) -> Option<Vec<f64>> {
        let Training { replicates, inputs, .. } = self.training.get(series)?.as_ref()?;
        let (dimension, outputs, count) =
            (self.dimension, self.outputs, self.models[model].whole.len());
        let mut all = vec![0.0; inputs.len() / dimension * outputs];
        let (mut rows, mut runs) = (Vec::new(), Vec::new());
        for fold in 0..count {
            let is_ours =
                |&(run, _): &(usize, _)| replicates[run % replicates.len()] % count == fold;
            let ours = || inputs.chunks_exact(dimension).enumerate().filter(is_ours);
            rows.splice(.., ours().flat_map(|(_, row)| row).copied());
            runs.clear();
            self.predict(model, fold, &rows, &mut runs);
            for ((run, _), row) in ours().zip(runs.chunks_exact(outputs)) {
                all[run * outputs..][..outputs].copy_from_slice(row);
            }
        }
        (count > 0).then_some(all)
    }
}
