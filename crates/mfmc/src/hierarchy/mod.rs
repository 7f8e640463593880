//! The automatic hierarchy: from one model and a target error to an estimate of its mean.
//!
//! `training` decides which of the `candidate`s and surrogates to build, `roster` compares them on
//! the pilot, and a [`Study`] plans and samples with those that help.

mod candidate;
mod examples;
mod roster;
mod training;

use std::time::Instant;

pub use candidate::{Candidate, Trained};
use roster::Roster;
use serde::Serialize;
use training::Trainer;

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

/// The number of runs that show how many plain Monte Carlo needs. They start the pilot.
const PROBE: usize = 16;
/// The most runs of plain Monte Carlo that are not worth trying to beat.
const PLAIN_LIMIT: f64 = 256.0;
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
pub struct Hierarchy<'a> {
    /// The random inputs.
    pub inputs: &'a Inputs,
    /// The full model.
    pub model: Box<dyn Model + 'a>,
    /// The low-fidelity models on offer, in any order: none by default.
    pub candidates: Vec<Candidate<'a>>,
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

impl<'a> Hierarchy<'a> {
    /// A hierarchy with no candidate but the surrogates.
    pub fn new(inputs: &'a Inputs, model: impl Model + 'a) -> Self {
        Self { inputs, model: Box::new(model), candidates: Vec::new(), seed: 0, progress: None }
    }

    /// Trains, chooses, plans and samples until each output's mean has a standard error of at most
    /// `rmse`.
    ///
    /// Training, the pilot and production draw from separate streams, so the estimate is that of the
    /// full model however poor the others are. A target that about 250 runs meet goes to plain
    /// Monte Carlo, with nothing trained.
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
        let alone = Models::new(&[&*model])?;
        let probe = timed(&mut seconds.pilot, || probe(&study, &alone, rmse))?;
        if plain_runs(&probe, rmse) <= PLAIN_LIMIT {
            let results = timed(&mut seconds.sampling, || study.run_from(&alone, probe, goal))?;
            return Ok(Outcome { results, trials: Vec::new(), failures: Vec::new(), seconds });
        }
        drop(alone);

        let mut roster = timed(&mut seconds.pilot, || Roster::new(inputs, seed, model, &probe))?;
        let runs = plain_runs(&roster.pilot()?, rmse);
        let mut trainer = Trainer::new(&mut roster, &mut seconds, runs);
        trainer.run(candidates)?;
        let Trainer { best, failures, .. } = trainer;
        if let Some(fitted) = best {
            let surrogate = Box::new(fitted.into_model(&roster));
            timed(&mut seconds.pilot, || roster.add(surrogate))?;
        }

        let planner = Planner { min_samples: MIN_SAMPLES, ..Planner::default() };
        let study = Study { planner, ..study };
        let trials = timed(&mut seconds.pilot, || choose(&study, &mut roster, goal))?;
        let models = Models::new(&roster.models())?;
        let pilot = timed(&mut seconds.pilot, || enlarge(&study, &models, roster.pilot()?, goal))?;
        let study = Study { pilot_size: Some(pilot.samples()), ..study };
        let results = timed(&mut seconds.sampling, || study.run_from(&models, pilot, goal))?;
        Ok(Outcome { results, trials, failures, seconds })
    }
}

/// The first runs of the full model. If none of them differ it may be by chance, so more follow.
fn probe(study: &Study, model: &Models, rmse: f64) -> Result<Pilot> {
    let probe = study.pilot(model, PROBE)?;
    if plain_runs(&probe, rmse) > 0.0 {
        Ok(probe)
    } else {
        study.pilot(model, PLAIN_LIMIT as usize)
    }
}

/// The number of runs that plain Monte Carlo needs for the output that varies most.
fn plain_runs(pilot: &Pilot, rmse: f64) -> f64 {
    let variances = (0..pilot.outputs()).map(|output| pilot.covariance(output).variance(0));
    variances.fold(0.0, f64::max) / rmse / rmse
}

/// Drops the models that the plan leaves out, so that a larger pilot does not run them.
fn choose(study: &Study, roster: &mut Roster, goal: Goal) -> Result<Vec<Trial>> {
    let plan = study.plan(&roster.pilot()?, goal)?;
    let members = &mut roster.members;
    let trial = |index: usize| Trial {
        name: members[index].name.clone(),
        relative_cost: members[index].cost / members[0].cost,
        unexplained: members[index].unexplained,
        chosen: plan.samples(index) > 0,
    };
    let trials = (1..members.len()).map(trial).collect();
    let mut used = (0..).map(|index| plan.samples(index) > 0);
    members.retain(|_| used.next() == Some(true));
    Ok(trials)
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
