//! A study: the one call from models to statistics, and its separate steps.

use std::ops::Range;

use crate::allocation::{Goal, Plan, Planner};
use crate::error::{Result, require};
use crate::estimator::Layout;
use crate::ids::Stream;
use crate::inputs::Inputs;
use crate::pilot::Pilot;
use crate::planning::Planning;
use crate::results::Results;
use crate::runner::Runner;
use crate::sampling::Production;
use crate::source::Source;
use crate::statistic::Statistic;

/// A callback that is told, from any thread, what fraction of a round of sampling is done.
pub type Progress<'a> = &'a (dyn Fn(f64) + Sync);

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
    /// The rules for the plan.
    pub planner: Planner,
    /// The size of the pilot. By default it grows for as long as that pays.
    pub pilot_size: Option<usize>,
    /// Whether the pilot's samples count in the estimate too. That saves their cost, and biases the
    /// estimate slightly, as the weights are fitted to them. It is off by default.
    pub reuse_pilot: bool,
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
            planner: Planner::default(),
            pilot_size: None,
            reuse_pilot: false,
            progress: None,
        }
    }

    /// Does the whole job: runs a pilot, enlarges it while that pays, plans, samples and estimates.
    ///
    /// A budget includes the pilot, and one too small for a pilot goes to plain Monte Carlo. For a
    /// target error, sampling goes on until the samples' own standard error meets it.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite) if the high-fidelity model diverges, any error
    /// of a model or the runner, and those of [`Planner::plan`].
    pub fn run(&self, runner: &dyn Runner, goal: Goal) -> Result<Results> {
        goal.check()?;
        let layout = self.layout()?;
        let source = Source::new(runner, self.inputs, self.seed, &layout.points)?;
        let (models, samples) = Planning::new(self, &layout).first_pilot(&source.models, goal)?;
        self.run_from(runner, source.pilot(models, samples)?, goal)
    }

    /// As [`run`](Self::run), from a pilot that has been run already. Its cost counts.
    ///
    /// # Errors
    /// Those of [`run`](Self::run), and [`Error::Invalid`](crate::Error::Invalid) for a pilot that
    /// does not fit the models or the statistics.
    pub fn run_from(&self, runner: &dyn Runner, pilot: Pilot, goal: Goal) -> Result<Results> {
        goal.check()?;
        let layout = self.layout()?;
        let source = Source::new(runner, self.inputs, self.seed, &layout.points)?;
        let planning = Planning::new(self, &layout);
        planning.check(&pilot, source.models.len())?;
        let pilot = pilot.with_known_means(&source.known_means())?;
        let (pilot, plan) = planning.settle(&source, pilot, goal)?;
        let reuse = planning.reuses(&pilot);
        let mut production = Production::new(&source, &layout, &pilot, plan, reuse, self.progress)?;
        production.sample()?;
        if let Goal::Rmse(target) = goal {
            production.refine(&self.statistics[0], target)?;
        }
        Ok(production.finish())
    }

    /// The first step: runs every model on `samples` samples, and measures undeclared costs.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn pilot(&self, runner: &dyn Runner, samples: usize) -> Result<Pilot> {
        let layout = self.layout()?;
        let source = Source::new(runner, self.inputs, self.seed, &layout.points)?;
        source.pilot(source.models.len(), samples)
    }

    /// The second step: plans for the statistics. Here a budget does not include the pilot, unless
    /// that is reused.
    ///
    /// The plan's cost counts all the runs of a sample. Its weights and variance are those of the
    /// mean of the first output; every other feature and output gets its own when it is executed.
    ///
    /// # Errors
    /// Those of [`Planner::plan`].
    pub fn plan(&self, pilot: &Pilot, goal: Goal) -> Result<Plan> {
        goal.check()?;
        let layout = self.layout()?;
        let planning = Planning::new(self, &layout);
        planning.check(pilot, pilot.models())?;
        planning.plan(pilot, goal)
    }

    /// The third step: runs a plan's samples and estimates, with weights from the pilot.
    ///
    /// Each seed gives an independent replicate.
    ///
    /// # Errors
    /// Those of [`run_from`](Self::run_from).
    pub fn execute(&self, runner: &dyn Runner, pilot: &Pilot, plan: &Plan) -> Result<Results> {
        let layout = self.layout()?;
        let source = Source::new(runner, self.inputs, self.seed, &layout.points)?;
        let planning = Planning::new(self, &layout);
        planning.check(pilot, source.models.len())?;
        let declared = (0..pilot.models()).filter(|&model| source.models[model].mean.is_some());
        require!(
            pilot.known_means() == declared.collect(),
            "the models declare other means than the pilot knows of: run the pilot on these models"
        );
        let reuse = planning.reuses(pilot);
        let mut production =
            Production::new(&source, &layout, pilot, plan.clone(), reuse, self.progress)?;
        production.sample()?;
        Ok(production.finish())
    }

    /// The inputs of a [`Request`](crate::Request)'s stream at these indices, one row each.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) or
    /// [`Error::CorrelatedSobol`](crate::Error::CorrelatedSobol) for statistics that cannot be had.
    pub fn draw(&self, stream: Stream, indices: Range<u64>) -> Result<Vec<f64>> {
        Ok(self.layout()?.points.draw(self.inputs, self.seed, stream, indices))
    }

    fn layout(&self) -> Result<Layout> {
        Layout::new(&self.statistics, self.inputs)
    }
}
