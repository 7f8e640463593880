//! The phase of a study in which it builds cheap models from candidates, while that pays.

use std::time::Instant;

use serde::Serialize;

use super::job::Job;
use super::results::Results;
use super::settings::Study;
use super::source::{FailedInputs, Source};
use crate::error::Result;
use crate::ids::Stream;
use crate::model::{Candidate, Model, Models, Offer};
use crate::plan::Goal;

/// The largest part of the cost still forecast that trying one candidate may take.
const TRIAL_SHARE: f64 = 1.0 / 8.0;

/// What a study that trains its own models finds, and what it took.
#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    /// The results. Its cost and gains count the training, as the candidates declare it.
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
    /// Whether the plan uses it.
    pub chosen: bool,
}

/// The wall-clock seconds of each phase.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Seconds {
    /// Training candidates.
    pub training: f64,
    /// Running models on the pilot.
    pub pilot: f64,
    /// The later rounds, with their fits and plans.
    pub sampling: f64,
    /// The whole job.
    pub total: f64,
}

impl Study<'_> {
    /// As [`run`](Self::run) with these models, the high-fidelity one first, and with those of the
    /// candidates that are worth building.
    ///
    /// Before each round the cheapest candidate is tried, if that costs no more than has been spent
    /// so far, and at most an eighth of what the goal is still forecast to take.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn train(
        &self,
        models: &[&dyn Model],
        candidates: Vec<Candidate>,
        goal: Goal,
    ) -> Result<Outcome> {
        let (start, design, failed) = (Instant::now(), self.design()?, FailedInputs::default());
        let (mut seconds, mut failures) = (Seconds::default(), Vec::new());
        let mut trained: Vec<Box<dyn Model>> = Vec::new();
        let mut waiting = Vec::from_iter(candidates.into_iter().zip(1..));
        let mut job: Option<Job> = None;
        let results = loop {
            let all = models.iter().copied().chain(trained.iter().map(|model| &**model));
            let runner = Models::new(&Vec::from_iter(all))?;
            let source = Source::new(self, &runner, &design, &failed)?;
            let job = timed(&mut seconds.pilot, || match job.take() {
                Some(job) => job.with_new_models(&source),
                None => Job::start(self, &design, &source, goal, !waiting.is_empty()),
            })
            .map(|started| job.insert(started))?;

            let pilot = &job.samples.pilot;
            let (full_cost, samples) = (pilot.costs()[0], pilot.samples());
            let price =
                |candidate: &Candidate| candidate.price(full_cost, samples * design.count());
            waiting.sort_by(|a, b| price(&b.0).total_cmp(&price(&a.0)));
            let next = waiting.last().map_or(f64::INFINITY, |next| price(&next.0));
            let pauses = |spent: f64, forecast: f64| next <= spent.min(TRIAL_SHARE * forecast);
            if let Some(results) =
                timed(&mut seconds.sampling, || job.run(&source, &failed, pauses))?
            {
                break results;
            }
            drop(source);
            drop(runner);
            let (candidate, number) = waiting.pop().expect("the study paused for it");
            match candidate.0 {
                Offer::Ready(model) => trained.push(model),
                Offer::Trainable { samples, runs, train } => {
                    let rows =
                        self.inputs.draw(self.seed, Stream::training(number), 0..samples as u64);
                    job.other_runs += runs;
                    match timed(&mut seconds.training, || train(&rows)) {
                        Ok(models) => trained.extend(models),
                        Err(error) => failures.push(error.to_string()),
                    }
                }
            }
        };
        seconds.total = start.elapsed().as_secs_f64();
        Ok(Outcome { trials: trials(&results), results, failures, seconds })
    }
}

fn trials(results: &Results) -> Vec<Trial> {
    let pilot = &results.pilot;
    let covariances = Vec::from_iter((0..pilot.outputs()).map(|output| pilot.covariance(output)));
    let total: f64 = covariances.iter().map(|covariance| covariance.variance(0)).sum();
    let trial = |model: usize| {
        let each =
            covariances.iter().map(|of| of.variance(0) * (1.0 - of.correlation(0, model).powi(2)));
        Trial {
            name: results.models[model].name.clone(),
            relative_cost: pilot.costs()[model] / pilot.costs()[0],
            unexplained: each.sum::<f64>() / total.max(f64::MIN_POSITIVE),
            chosen: results.plan.samples(model) > 0,
        }
    };
    pilot.piloted().iter().skip(1).map(trial).collect()
}

/// Does some work, and adds its duration to `seconds`.
fn timed<T>(seconds: &mut f64, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *seconds += start.elapsed().as_secs_f64();
    result
}
