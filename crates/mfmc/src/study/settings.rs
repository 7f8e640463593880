//! What a study is to estimate, and how.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Result, require};
use crate::estimate::{CONFIDENCE, Pilot, Rules, Runs, Samples};
use crate::ids::{Sampling, Stream};
use crate::inputs::Inputs;
use crate::plan::{Goal, Planner};
use crate::points::Design;
use crate::statistics::{self, Goals, Layout, OutputGoal, Statistic};

/// A callback that is told, from any thread, what fraction of a round of sampling is done.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

/// What a study does where the high-fidelity model gives no number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OnFailure {
    /// It ends with an error that names the input.
    #[default]
    Stop,
    /// It estimates the probability of failure, and the statistics given success.
    Continue,
}

/// What to estimate, and how. Start from [`Study::new`] and change the fields that you need.
///
/// The same study, costs and outputs give the same results, bit for bit, on any number of threads.
#[derive(Clone)]
pub struct Study<'a> {
    /// The random inputs.
    pub inputs: &'a Inputs,
    /// The seed of all streams: 0 by default.
    pub seed: u64,
    /// The statistics: the mean by default. A budget is shared among them and among the outputs.
    pub statistics: Vec<Statistic>,
    /// The standard error to reach as a part of the estimate, for each output's first statistic.
    pub relative_error: Option<f64>,
    /// The outputs that have statistics or a target of their own. Where others have no target, a
    /// budget is spent in full once the targets are met.
    pub outputs: Vec<OutputGoal>,
    /// High-fidelity runs that exist already. They teach the surrogate, and are not samples.
    pub earlier_runs: Option<Runs>,
    /// The level of the intervals: 0.95 by default.
    pub confidence: f64,
    /// Where [`run`](Self::run) places its samples: on scrambled Sobol' points by default. Samples
    /// that are paid for keep their own sampling.
    pub sampling: Sampling,
    /// Whether `run` fits polynomials to its samples, and uses them where they help. By default it
    /// does so on scrambled points with [`Method::Auto`](crate::Method::Auto), and with earlier runs.
    pub surrogate: Option<bool>,
    /// The rules for the plan.
    pub planner: Planner,
    /// The size of the pilot. By default it suits the goal.
    pub pilot_size: Option<usize>,
    /// Whether `run` may spend a budget in three rounds after the pilot, and revise its plan between
    /// them. That is the default. If not, it takes one.
    pub revise: bool,
    /// Whether [`execute`](Self::execute) counts the pilot's samples too. That biases the estimate
    /// slightly, as its weights are fitted to them. `run` counts them with no such bias.
    pub reuse_pilot: bool,
    /// What a failure of the high-fidelity model leads to.
    pub on_failure: OnFailure,
    /// Where to report progress.
    pub progress: Option<Progress<'a>>,
}

impl<'a> Study<'a> {
    /// A study of the mean, with the defaults.
    pub fn new(inputs: &'a Inputs) -> Self {
        Self {
            inputs,
            seed: 0,
            statistics: vec![Statistic::Mean],
            relative_error: None,
            outputs: Vec::new(),
            earlier_runs: None,
            confidence: CONFIDENCE,
            sampling: Sampling::default(),
            surrogate: None,
            planner: Planner::default(),
            pilot_size: None,
            revise: true,
            reuse_pilot: false,
            on_failure: OnFailure::default(),
            progress: None,
        }
    }

    /// The inputs of a [`Request`](crate::Request)'s stream at these indices, one row each.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) or
    /// [`Error::CorrelatedSobol`](crate::Error::CorrelatedSobol) for settings that do not fit.
    pub fn draw(&self, stream: Stream, indices: Range<u64>) -> Result<Vec<f64>> {
        require!(
            !stream.is_shifted() || self.inputs.proposal(self.seed, stream).is_some(),
            "shifted points can only be drawn with the `Inputs` of the study that asked for them"
        );
        Ok(self.design()?.draw(self.inputs, self.seed, stream, indices))
    }

    /// What is asked of each output, where the study as a whole has this target.
    pub(super) fn goals(&self, rmse: Option<f64>) -> Result<Goals> {
        Goals::new(&self.statistics, (rmse, self.relative_error), &self.outputs)
    }

    /// Checks a goal, and says whether any output has a target under it.
    pub(super) fn has_target(&self, goal: Goal) -> Result<bool> {
        goal.check()?;
        let has_target = self.goals(goal.rmse())?.has_target();
        require!(
            has_target || goal.budget().is_some(),
            "the study has no target: give it a relative error, an output a target, or another goal"
        );
        Ok(has_target)
    }

    /// Checks the settings, and gives the points of a sample.
    pub(super) fn design(&self) -> Result<Design> {
        let (design, confidence) =
            (statistics::design(&self.goals(None)?.statistics, self.inputs)?, self.confidence);
        require!(
            confidence > 0.0 && confidence < 1.0,
            "the confidence must be between 0 and 1, such as 0.95, and not {confidence}"
        );
        require!(
            design.factors.is_empty() || self.on_failure == OnFailure::Stop,
            "Sobol indices need independent inputs, and those of the runs that succeed are not: \
             stop at failures, or remove the indices"
        );
        require!(self.planner.min_samples > 0, "a group needs at least 1 sample");
        Ok(design)
    }

    /// The samples of a pilot that may have been run for another study.
    pub(super) fn samples(
        &self,
        design: &'a Design,
        (rules, rmse): (Rules, Option<f64>),
        pilot: Pilot,
    ) -> Result<Samples<'a>> {
        require!(
            design.factors.is_empty() || pilot.design == *design,
            "the pilot was not run for these Sobol indices: run a new one with them"
        );
        let may_fail = self.on_failure == OnFailure::Continue;
        let layout = Layout::new(self.goals(rmse)?, design, pilot.outputs(), may_fail)?;
        Ok(Samples::new((self.inputs, self.seed, design), layout, rules, pilot))
    }
}
