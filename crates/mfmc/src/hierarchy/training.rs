//! The loop that tries candidates and enlarges the surrogate's training set while that pays.

use super::candidate::{Candidate, Offer};
use super::roster::Roster;
use super::{MIN_SAMPLES, Seconds, examples, timed};
use crate::error::Result;
use crate::ids::Stream;
use crate::model::Model;
use crate::models::Models;
use crate::surrogate::{MAX_INPUTS, Surrogate};

/// The largest part of the forecast production that trying one candidate may cost.
const TRIAL_SHARE: f64 = 1.0 / 8.0;
/// The least part of its error that a surrogate is expected to lose when its samples double.
const LEAST_HOPE: f64 = 0.1;
/// The greatest part.
const MOST_HOPE: f64 = 0.5;
/// The fewest samples that a surrogate is trained on.
const FEWEST_SAMPLES: usize = 32;
/// The most samples that a surrogate is trained on.
const MOST_SAMPLES: usize = 1 << 14;
/// The most outputs, over all the samples, that a surrogate is trained on.
const MOST_VALUES: usize = 1 << 22;

/// The models that have been built, the full one first, and what that took.
pub(super) struct Ensemble<'a, 'm> {
    pub(super) roster: Roster<'a>,
    pub(super) models: Vec<Box<dyn Model + 'm>>,
    /// The error of each training that failed.
    pub(super) failures: Vec<String>,
    pub(super) seconds: Seconds,
}

impl<'m> Ensemble<'_, 'm> {
    fn add(&mut self, model: Box<dyn Model + 'm>) -> Result<()> {
        self.models.push(model);
        timed(&mut self.seconds.pilot, || self.roster.add(&runner(&self.models)?))
    }

    fn try_candidate(&mut self, candidate: Candidate<'m>, stream: Stream) -> Result<()> {
        let trained = match candidate.0 {
            Offer::Ready(model) => Ok(vec![model]),
            Offer::Trainable { samples, train, .. } => {
                timed(&mut self.seconds.training, || train(&self.roster.draw(stream, samples)))
            }
        };
        match trained {
            Ok(models) => models.into_iter().try_for_each(|model| self.add(model))?,
            Err(error) => self.failures.push(error.to_string()),
        }
        Ok(())
    }
}

fn runner<'a>(models: &'a [Box<dyn Model + '_>]) -> Result<Models<'a>> {
    Models::new(&models.iter().map(|model| &**model as &dyn Model).collect::<Vec<_>>())
}

/// A surrogate, with the model and the number of samples that it was trained on.
struct Fitted {
    surrogate: Surrogate,
    source: usize,
    samples: usize,
    /// The part of its source's variance that it leaves.
    error: f64,
}

/// The next training of the surrogate: on which model, and for how many seconds.
struct Lesson {
    source: usize,
    price: f64,
}

/// An ensemble that is being built.
pub(super) struct Trainer<'a, 'm> {
    ensemble: Ensemble<'a, 'm>,
    /// The number of runs that plain Monte Carlo would need.
    plain_runs: f64,
    /// Each model's outputs on the first of the surrogate's examples.
    answers: Vec<Vec<f64>>,
    /// The number of samples of the next lesson.
    samples: usize,
    /// The part of the surrogate's error that the next lesson is expected to remove.
    hope: f64,
    best: Option<Fitted>,
}

impl<'a, 'm> Trainer<'a, 'm> {
    pub(super) fn new(
        roster: Roster<'a>,
        full: Box<dyn Model + 'm>,
        plain_runs: f64,
        seconds: Seconds,
    ) -> Self {
        let samples = FEWEST_SAMPLES.max(2 * roster.study.inputs.dimension()).next_multiple_of(8);
        let ensemble = Ensemble { roster, models: vec![full], failures: Vec::new(), seconds };
        Self { ensemble, plain_runs, answers: Vec::new(), samples, hope: MOST_HOPE, best: None }
    }

    /// Takes the cheapest step that pays until there is none, and adds the best surrogate.
    pub(super) fn run(mut self, candidates: Vec<Candidate<'m>>) -> Result<Ensemble<'a, 'm>> {
        let (full_cost, pilot) = (self.cost(0), self.ensemble.roster.samples);
        let price = |candidate: &Candidate| candidate.price(full_cost, pilot);
        let mut waiting: Vec<_> = candidates.into_iter().zip(1..).collect();
        waiting.sort_by(|a, b| price(&b.0).total_cmp(&price(&a.0)));
        loop {
            self.answers.resize(self.ensemble.models.len(), Vec::new());
            let lesson = self.best_lesson();
            let lesson_price = lesson.as_ref().map_or(f64::INFINITY, |lesson| lesson.price);
            let limit = lesson_price.min(TRIAL_SHARE * self.forecast());
            if let Some((candidate, number)) = waiting.pop_if(|next| price(&next.0) <= limit) {
                self.ensemble.try_candidate(candidate, Stream::training(number))?;
            } else if let Some(lesson) = lesson {
                self.teach(lesson.source)?;
            } else {
                break;
            }
        }
        if let Some(Fitted { surrogate, source, samples, .. }) = self.best {
            let Roster { study, records, .. } = &self.ensemble.roster;
            let (source, terms) = (&records[source].name, surrogate.terms());
            let name = format!("surrogate of {source} ({terms} terms, {samples} samples)");
            let cost = run_seconds(terms, study.inputs.dimension(), surrogate.outputs());
            self.ensemble.add(Box::new(surrogate.named(name).with_cost(cost)))?;
        }
        Ok(self.ensemble)
    }

    /// The seconds of a production with the full model, one other, and a control with a known mean
    /// that leaves the part `error` of the other's variance: N (√(d c₀) + √(error c))², where N is
    /// the runs of plain Monte Carlo, d the other model's 1 − ρ², and c₀ and c the costs.
    fn production(&self, model: usize, error: f64) -> f64 {
        let difference = self.unexplained(model) * self.cost(0);
        let root = difference.sqrt() + (error.min(1.0) * self.cost(model)).sqrt();
        (self.plain_runs * root * root).max(MIN_SAMPLES as f64 * self.cost(0))
    }

    /// The seconds that production would take with the models as they are.
    fn forecast(&self) -> f64 {
        let forecast = |model: usize| {
            let other = self.best.as_ref().map(|best| best.source).filter(|&s| s != model);
            let apart = other.map_or(0.0, |s| self.unexplained(s) + self.unexplained(model));
            self.production(model, self.error() + apart)
        };
        (0..self.ensemble.models.len()).map(forecast).fold(f64::INFINITY, f64::min)
    }

    /// The lesson that should save the most time, if any saves some.
    fn best_lesson(&self) -> Option<Lesson> {
        let inputs = self.ensemble.roster.study.inputs.dimension();
        let outputs = self.ensemble.models[0].outputs();
        if inputs > MAX_INPUTS || self.samples > MOST_SAMPLES.min(MOST_VALUES / outputs) {
            return None;
        }
        let terms = 2 * self.best.as_ref().map_or(inputs, |best| best.surrogate.terms());
        let fitting = fit_seconds(self.samples, terms, inputs, outputs);
        let lesson = |source: usize| {
            let missing = self.samples - self.answers[source].len() / outputs;
            Lesson { source, price: fitting + missing as f64 * self.cost(source) }
        };
        let expected = (1.0 - self.hope) * self.error();
        let total = |lesson: &Lesson| lesson.price + self.production(lesson.source, expected);
        let best = (0..self.answers.len()).map(lesson).min_by(|a, b| total(a).total_cmp(&total(b)));
        best.filter(|lesson| total(lesson) < self.forecast())
    }

    /// Fits a surrogate to one model, keeps it if it is the best, and doubles the next lesson.
    fn teach(&mut self, source: usize) -> Result<()> {
        let Ensemble { roster, models, failures, seconds } = &mut self.ensemble;
        let (samples, answers, inputs) =
            (self.samples, &mut self.answers[source], roster.study.inputs);
        // The error of a surrogate that is far better than the target needs lies in rare inputs,
        // which the few samples that production would then draw do not find.
        let tolerance = samples as f64 / self.plain_runs;
        let fitted = timed(&mut seconds.training, || -> Result<_> {
            let rows = examples::draw(inputs, roster.study.seed, samples)?;
            let unanswered = &rows[answers.len() / models[0].outputs() * inputs.dimension()..];
            answers.extend(roster.run(&runner(models)?, source, unanswered)?);
            Ok(Surrogate::fit_within(inputs, &rows, answers, tolerance))
        })?;
        self.samples *= 2;
        self.hope = (0.5 * self.hope).max(LEAST_HOPE);
        match fitted {
            Ok(surrogate) => self.keep_if_better(surrogate, source, samples)?,
            Err(error) => failures.push(error.to_string()),
        }
        Ok(())
    }

    /// A few held-out samples can flatter a surrogate, so the pilot gives a second opinion.
    fn keep_if_better(
        &mut self,
        surrogate: Surrogate,
        source: usize,
        samples: usize,
    ) -> Result<()> {
        let roster = &self.ensemble.roster;
        let on_pilot = surrogate.predict(&roster.draw(Stream::PILOT, roster.samples))?;
        let error = surrogate.error().max(roster.unexplained(on_pilot)? - self.unexplained(source));
        if self.production(source, error) < self.forecast() {
            self.hope = (1.0 - error / self.error()).max(self.hope).min(MOST_HOPE);
            self.best = Some(Fitted { surrogate, source, samples, error });
        }
        Ok(())
    }

    /// The error of the best surrogate.
    fn error(&self) -> f64 {
        self.best.as_ref().map_or(1.0, |best| best.error)
    }

    fn cost(&self, model: usize) -> f64 {
        self.ensemble.roster.records[model].cost
    }

    fn unexplained(&self, model: usize) -> f64 {
        self.ensemble.roster.records[model].unexplained
    }
}

// A surrogate's times are counted and not measured, so that declared costs fix every decision.

/// About the seconds that a surrogate's fit takes.
fn fit_seconds(samples: usize, terms: usize, inputs: usize, outputs: usize) -> f64 {
    let (samples, terms, outputs) = (samples as f64, terms as f64, outputs as f64);
    let scored = (10.0 * terms * inputs as f64).min(50_000.0);
    let products = samples * (terms * terms + scored * (5.0 + outputs));
    2e-4 + 1e-10 * products
}

/// About the seconds that a run of a surrogate takes, with the drawing of its inputs.
fn run_seconds(terms: usize, inputs: usize, outputs: usize) -> f64 {
    1e-9 * (5 * inputs + terms * (2 + outputs) / 8 + outputs) as f64
}
