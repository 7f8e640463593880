//! The automatic hierarchy: from one model and a target error to an estimate of its mean.
//!
//! `loose` deals with targets that justify no training. For the others, `training` decides which
//! `candidate`s to try and how many `examples` a surrogate gets, `roster` compares the models on the
//! pilot, and a [`Study`] plans and samples with those that help.

mod candidate;
mod examples;
mod loose;
mod roster;
mod training;

use std::time::Instant;

pub use candidate::{Candidate, Trained};
use loose::Start;
use roster::Roster;
use serde::Serialize;
use training::{Ensemble, Trainer};

use crate::allocation::{Goal, Planner};
use crate::error::Result;
use crate::estimator::Layout;
use crate::inputs::Inputs;
use crate::model::Model;
use crate::models::Models;
use crate::pilot::Pilot;
use crate::planning::Planning;
use crate::results::Results;
use crate::source::Source;
use crate::study::{Progress, Study};

/// The fewest samples of a group. The differences of models have heavy tails, and the interval of
/// fewer would be too short.
const MIN_SAMPLES: u64 = 64;

/// A model whose mean is wanted, with the candidates that might make that cheaper.
///
/// [`run`](Self::run) builds the low-fidelity models itself. Besides the candidates it tries a
/// [`Surrogate`](crate::Surrogate), trained on whichever model makes the whole job fastest.
///
/// Costs are the seconds of one run. They are measured unless a model declares its own, and with all
/// of them declared the seed fixes the results, bit for bit, on any number of threads.
///
/// ```
/// use mfmc::{Distribution, Hierarchy, Inputs, Model};
///
/// let inputs = Inputs::new([Distribution::Uniform { lower: 0.0, upper: 1.0 }; 3])?;
/// let model = |z: &[f64]| (z[0] + z[1] * z[2]).sqrt();
/// let outcome = Hierarchy::new(&inputs, model.with_cost(0.01)).run(1e-4)?;
///
/// // Plain Monte Carlo would need five million runs.
/// assert!(outcome.results.outputs[0].mean.std_error <= 1e-4);
/// assert!(outcome.results.models[0].evaluations < 10_000);
/// # Ok::<(), mfmc::Error>(())
/// ```
pub struct Hierarchy<'a, 'm> {
    /// The random inputs.
    pub inputs: &'a Inputs,
    /// The full model.
    pub model: Box<dyn Model + 'm>,
    /// The low-fidelity models on offer, in any order: none by default.
    pub candidates: Vec<Candidate<'m>>,
    /// The seed of all streams: 0 by default.
    pub seed: u64,
    /// Where to report the progress of production.
    pub progress: Option<Progress<'a>>,
}

/// What a [`Hierarchy`] finds, and what it took.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The study of the chosen models. Its counts, cost and gain leave out the training.
    pub results: Results,
    /// Every low-fidelity model that ran on the pilot.
    pub trials: Vec<Trial>,
    /// The error of each training that failed.
    pub failures: Vec<String>,
    /// Where the time went.
    pub seconds: Seconds,
}

/// How a low-fidelity model did on the pilot.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Trial {
    /// The model's name.
    pub name: String,
    /// The cost of one run, over that of the full model.
    pub relative_cost: f64,
    /// 1 − ρ², for its correlation ρ with the full model: the part of the variance that it misses.
    pub unexplained: f64,
    /// Whether the study was given it.
    pub chosen: bool,
}

/// The wall-clock seconds of each phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Seconds {
    /// Running models for training, and fitting.
    pub training: f64,
    /// Running models on the pilot, choosing among them and planning.
    pub pilot: f64,
    /// Production.
    pub sampling: f64,
    /// The whole job.
    pub total: f64,
}

impl<'a, 'm> Hierarchy<'a, 'm> {
    /// A hierarchy with no candidate but the surrogates.
    pub fn new(inputs: &'a Inputs, model: impl Model + 'm) -> Self {
        Self { inputs, model: Box::new(model), candidates: Vec::new(), seed: 0, progress: None }
    }

    /// Trains, chooses, plans and samples until each output's mean has a standard error of at most
    /// `rmse`.
    ///
    /// Training, the pilot and production draw from separate streams, so the estimate is that of the
    /// full model however poor the others are. For a target that about 250 runs meet, nothing is
    /// trained.
    ///
    /// # Errors
    /// Those of [`Study::run`].
    pub fn run(self, rmse: f64) -> Result<Outcome> {
        let start = Instant::now();
        let mut outcome = self.estimate(rmse)?;
        outcome.seconds.total = start.elapsed().as_secs_f64();
        Ok(outcome)
    }

    fn estimate(self, rmse: f64) -> Result<Outcome> {
        let Self { inputs, model, candidates, seed, progress } = self;
        let (goal, study) = (Goal::Rmse(rmse), Study { seed, progress, ..Study::new(inputs) });
        goal.check()?;
        let mut seconds = Seconds::default();
        let pilot = match loose::start(&study, &*model, &candidates, rmse, &mut seconds)? {
            Start::Finished(outcome) => return Ok(*outcome),
            Start::Train(pilot) => pilot,
        };
        let roster = Roster::new(&study, &model.info(), &pilot);
        let trainer = Trainer::new(roster, model, plain_runs(&pilot, rmse), seconds);
        sample(trainer.run(candidates)?, goal)
    }
}

/// Runs a study of the models that a plan finds useful. A larger pilot runs those alone.
fn sample(ensemble: Ensemble, goal: Goal) -> Result<Outcome> {
    let Ensemble { roster, models, failures, mut seconds } = ensemble;
    let planner = Planner { min_samples: MIN_SAMPLES, ..Planner::default() };
    let study = Study { planner, ..roster.study.clone() };
    let mut chosen: Vec<usize> = (0..models.len()).collect();
    let plan = timed(&mut seconds.pilot, || study.plan(&roster.pilot(&chosen)?, goal))?;
    chosen.retain(|&model| plan.samples(model) > 0);

    let models = Models::new(&chosen.iter().map(|&model| &*models[model]).collect::<Vec<_>>())?;
    let pilot =
        timed(&mut seconds.pilot, || enlarge(&study, &models, roster.pilot(&chosen)?, goal))?;
    let study = Study { pilot_size: Some(pilot.samples()), ..study };
    let results = timed(&mut seconds.sampling, || study.run_from(&models, pilot, goal))?;
    Ok(Outcome { results, trials: roster.trials(&chosen), failures, seconds })
}

/// The number of runs that plain Monte Carlo needs for the output that varies most.
fn plain_runs(pilot: &Pilot, rmse: f64) -> f64 {
    let variances = (0..pilot.outputs()).map(|output| pilot.covariance(output).variance(0));
    variances.fold(0.0, f64::max) / rmse / rmse
}

/// The pilot, enlarged for as long as that pays.
fn enlarge(study: &Study, models: &Models, pilot: Pilot, goal: Goal) -> Result<Pilot> {
    let layout = Layout::new(&study.statistics, study.inputs)?;
    let source = Source::new(models, study.inputs, study.seed, &layout.points)?;
    Ok(Planning::new(study, &layout).settle(&source, pilot, goal)?.0)
}

/// Does some work, and adds its duration to `seconds`.
fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
