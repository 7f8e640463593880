//! The choice of λ by prediction (McQuarrie, Huang and Willcox, J. R. Soc. N. Z. 51, 2021), with
//! data that the fit has not seen.

use faer::{Mat, MatRef};
use rayon::prelude::*;

use super::{Batch, Model, Trajectory};
use crate::spline::Spline;
use crate::{Error, Result};

/// A model is unstable if a state gets this many times larger than any training state.
const MARGIN: f64 = 5.0;
/// The most intervals between the times at which a prediction is compared with the data.
const CHECKS: usize = 32;
/// The tolerance of the trial predictions. Models that differ by less are equally good.
const TOLERANCE: f64 = 1e-6;

/// Trajectories, arranged for predicting them.
pub(super) struct Trial {
    groups: Vec<Group>,
}

/// Trajectories with the same times, which are predicted as one batch.
struct Group {
    /// The times to compare at, and then the horizon if that is later.
    times: Vec<f64>,
    /// Each trajectory's states at the times to compare at.
    states: Vec<Mat<f64>>,
    initial: Mat<f64>,
    parameters: Mat<f64>,
    /// The inputs at the first time, and at all times unless they are constant.
    inputs: Mat<f64>,
    signals: Option<Vec<Spline>>,
    /// A model that needs far more steps than there are states varies faster than the data can
    /// show, and counts as unstable.
    most_steps: usize,
}

impl Trial {
    /// `step` is the time step of a discrete model.
    pub(super) fn new(
        trajectories: &[Trajectory<'_>],
        horizon: f64,
        step: Option<f64>,
    ) -> Result<Self> {
        if trajectories.iter().all(|trajectory| trajectory.times.len() < 2) {
            let expected = "at least 2 in a search for λ; give a fixed λ";
            return Err(Error::invalid("the length of a trajectory", 1, expected));
        }
        let groups = trajectories.chunk_by(|a, b| a.times == b.times);
        Ok(Self {
            groups: groups.map(|group| Group::new(group, horizon, step)).collect::<Result<_>>()?,
        })
    }

    /// The squared distance from the predictions to the data, or infinity if one is unstable.
    pub(super) fn misfit(&self, model: &Model) -> Result<f64> {
        let mut sum = 0.0;
        for group in &self.groups {
            let Some(misfit) = group.misfit(model)? else { return Ok(f64::INFINITY) };
            sum += misfit;
        }
        Ok(sum)
    }

    /// The best of the `candidates` whose models, from `solve`, are stable on these training data.
    ///
    /// `unseen` gives a misfit for each set of unseen data. Only the candidates that are unstable on the
    /// fewest sets count, and on at most `most_unstable`. Of those whose other misfits sum to within
    /// `slack` times the least, the best is the one nearest to the training data. The first wins a tie.
    pub(super) fn best(
        &self,
        candidates: &[f64],
        solve: impl Fn(f64) -> Result<Model> + Sync,
        unseen: impl Fn(f64, &Model) -> Result<Vec<f64>> + Sync,
        (slack, most_unstable): (f64, usize),
    ) -> Result<Model> {
        let score = |&lambda: &f64| -> Result<Option<Score>> {
            let model = solve(lambda)?;
            let training = self.misfit(&model)?;
            if !training.is_finite() {
                return Ok(None);
            }
            let (stable, unstable): (Vec<f64>, Vec<f64>) =
                unseen(lambda, &model)?.iter().partition(|misfit| misfit.is_finite());
            Ok(Some(Score {
                lambda,
                training,
                unstable: unstable.len(),
                unseen: stable.iter().sum(),
            }))
        };
        let scores: Vec<_> = candidates.par_iter().map(score).collect::<Result<_>>()?;
        let fewest =
            scores.iter().flatten().map(|score| score.unstable).fold(most_unstable, usize::min);
        let scores = || scores.iter().flatten().filter(|score| score.unstable == fewest);
        let least = scores().map(|score| score.unseen).fold(f64::INFINITY, f64::min);
        let close = scores().filter(|score| score.unseen <= slack * least);
        let best = close.min_by(|a, b| a.training.total_cmp(&b.training));
        let largest = candidates.iter().copied().fold(0.0, f64::max);
        solve(best.ok_or(Error::NoStableModel { largest })?.lambda)
    }
}

/// How well the model of one λ predicts.
struct Score {
    lambda: f64,
    training: f64,
    /// The number of sets of unseen data on which it is unstable, and its misfit on the others.
    unstable: usize,
    unseen: f64,
}

impl Group {
    fn new(trajectories: &[Trajectory<'_>], horizon: f64, step: Option<f64>) -> Result<Self> {
        let all_times = trajectories[0].times;
        let last = all_times.len() - 1;
        let mut checks: Vec<usize> = (0..=CHECKS).map(|k| k * last / CHECKS).collect();
        checks.dedup();
        let mut times: Vec<f64> = checks.iter().map(|&check| all_times[check]).collect();
        let extension = (horizon - 1.0) * (all_times[last] - all_times[0]);
        let end = all_times[last] + step.map_or(extension, |step| (extension / step).ceil() * step);
        if end > all_times[last] {
            times.push(end);
        }

        let firsts = |rows: usize, entry: fn(&Trajectory<'_>, usize) -> f64| {
            Mat::from_fn(rows, trajectories.len(), |row, index| entry(&trajectories[index], row))
        };
        let rank = trajectories[0].states.nrows();
        let at_checks =
            |t: &Trajectory<'_>| Mat::from_fn(rank, checks.len(), |i, k| t.states[(i, checks[k])]);
        let varies = trajectories.iter().any(|trajectory| !is_constant(trajectory.inputs));
        let signals = trajectories.iter().map(|t| Spline::fit(t.times, t.inputs));
        Ok(Self {
            times,
            most_steps: ((1000 + 10 * last) as f64 * horizon) as usize,
            states: trajectories.iter().map(at_checks).collect(),
            initial: firsts(rank, |t, row| t.states[(row, 0)]),
            parameters: firsts(trajectories[0].parameters.len(), |t, row| t.parameters[row]),
            inputs: firsts(trajectories[0].inputs.nrows(), |t, row| t.inputs[(row, 0)]),
            signals: varies.then(|| signals.collect()).transpose()?,
        })
    }

    /// The squared distance from the predictions to the data, or `None` if one is unstable.
    fn misfit(&self, model: &Model) -> Result<Option<f64>> {
        let signals = self.signals.as_deref().unwrap_or_default();
        let signal = |sample: usize, time: f64, out: &mut [f64]| {
            let [_, end] = signals[sample].range();
            out.iter_mut()
                .zip(signals[sample].at(time.min(end)))
                .for_each(|(out, value)| *out = value);
        };
        let batch = Batch {
            growth: MARGIN,
            most_steps: self.most_steps,
            ..Batch::new(self.initial.as_ref())
        };
        let batch = batch.with_parameters(self.parameters.as_ref()).with_tolerance(TOLERANCE);
        let batch = batch.allow_extrapolation();
        let batch = match self.signals {
            Some(_) => batch.with_input_function(&signal),
            None => batch.with_inputs(self.inputs.as_ref()),
        };
        let prediction = model.predict_each(&batch, &self.times)?;
        if !prediction.failures().is_empty() {
            return Ok(None);
        }
        let distance = |(sample, states): (usize, &Mat<f64>)| {
            let predicted = prediction.states(sample)?.subcols(0, states.ncols());
            Some(((predicted - states).norm_l2() / model.scale).powi(2))
        };
        Ok(self.states.iter().enumerate().map(distance).sum())
    }
}

fn is_constant(inputs: MatRef<'_, f64>) -> bool {
    inputs.col_iter().all(|column| column == inputs.col(0))
}
