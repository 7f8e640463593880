//! The loop that tries candidates and enlarges the surrogate's training set while that pays.

use super::candidate::{Candidate, Offer};
use super::roster::Roster;
use super::{MIN_SAMPLES, Seconds, examples, timed};
use crate::error::Result;
use crate::inputs::Stream;
use crate::model::Model;
use crate::surrogate::{MAX_INPUTS, Surrogate};

/// The largest part of the forecast production that trying one candidate may cost.
const TRIAL_SHARE: f64 = 1.0 / 8.0;
/// The least and the greatest part of its error that a surrogate is expected to lose in a doubling.
const HOPE: [f64; 2] = [0.1, 0.5];
/// The fewest samples that a surrogate is trained on.
const FEWEST_SAMPLES: usize = 32;
/// The most samples that a surrogate is trained on.
const MOST_SAMPLES: usize = 1 << 14;
/// The most outputs, over all the samples, that a surrogate is trained on.
const MOST_VALUES: usize = 1 << 22;

/// The best surrogate so far.
pub(super) struct Fitted {
    pub(super) surrogate: Surrogate,
    /// The member that it was trained on.
    pub(super) source: usize,
    pub(super) samples: usize,
}

/// The next training of the surrogate: on which member, and for how many seconds.
struct Lesson {
    source: usize,
    price: f64,
}

pub(super) struct Trainer<'r, 'a> {
    roster: &'r mut Roster<'a>,
    seconds: &'r mut Seconds,
    /// The number of runs that plain Monte Carlo would need.
    plain_runs: f64,
    /// Each member's outputs on the first samples of the surrogates' stream.
    examples: Vec<Vec<f64>>,
    /// The number of samples of the next lesson.
    samples: usize,
    /// The part of the surrogate's error that the next lesson is expected to remove.
    hope: f64,
    pub(super) best: Option<Fitted>,
    /// Why the candidates that could not be trained failed.
    pub(super) failures: Vec<String>,
}

impl<'r, 'a> Trainer<'r, 'a> {
    pub(super) fn new(
        roster: &'r mut Roster<'a>,
        seconds: &'r mut Seconds,
        plain_runs: f64,
    ) -> Self {
        let samples = FEWEST_SAMPLES.max(2 * roster.inputs.dimension()).next_multiple_of(8);
        let (examples, failures) = (vec![Vec::new()], Vec::new());
        Self { roster, seconds, plain_runs, examples, samples, hope: HOPE[1], best: None, failures }
    }

    /// Takes the cheapest step that pays, until there is none.
    pub(super) fn run(&mut self, candidates: Vec<Candidate<'a>>) -> Result<()> {
        let (full_cost, pilot) = (self.roster.members[0].cost, self.roster.samples);
        let price = |candidate: &Candidate| candidate.price(full_cost, pilot);
        let mut waiting: Vec<_> = candidates.into_iter().zip(1..).collect();
        waiting.sort_by(|a, b| price(&b.0).total_cmp(&price(&a.0)));
        loop {
            let lesson = self.best_lesson();
            let lesson_price = lesson.as_ref().map_or(f64::INFINITY, |lesson| lesson.price);
            let limit = lesson_price.min(TRIAL_SHARE * self.forecast());
            if let Some((candidate, number)) = waiting.pop_if(|next| price(&next.0) <= limit) {
                self.try_candidate(candidate, Stream::training(number))?;
            } else if let Some(lesson) = lesson {
                self.teach(lesson.source)?;
            } else {
                return Ok(());
            }
        }
    }

    /// The seconds of a production with the full model, one member, and a control with a known mean
    /// that leaves the part `error` of that member's variance: N (√(d c₀) + √(error c))², where N
    /// is the runs of plain Monte Carlo, d the member's 1 − ρ², and c₀ and c the costs.
    fn production(&self, member: usize, error: f64) -> f64 {
        let (full, member) = (&self.roster.members[0], &self.roster.members[member]);
        let root = (member.unexplained * full.cost).sqrt() + (error.min(1.0) * member.cost).sqrt();
        (self.plain_runs * root * root).max(MIN_SAMPLES as f64 * full.cost)
    }

    /// The seconds that production would take with the models as they are.
    fn forecast(&self) -> f64 {
        let members = &self.roster.members;
        let error = |member: usize| match &self.best {
            Some(best) if best.source == member => best.surrogate.error(),
            Some(best) => {
                let apart = members[best.source].unexplained + members[member].unexplained;
                best.surrogate.error() + apart
            }
            None => 1.0,
        };
        let forecasts = (0..members.len()).map(|member| self.production(member, error(member)));
        forecasts.fold(f64::INFINITY, f64::min)
    }

    fn error(&self) -> f64 {
        self.best.as_ref().map_or(1.0, |best| best.surrogate.error())
    }

    /// The lesson that should save the most time, if any saves some.
    fn best_lesson(&self) -> Option<Lesson> {
        let (inputs, outputs) = (self.roster.inputs.dimension(), self.outputs());
        if inputs > MAX_INPUTS || self.samples > MOST_SAMPLES.min(MOST_VALUES / outputs) {
            return None;
        }
        let terms = 2 * self.best.as_ref().map_or(inputs, |best| best.surrogate.terms());
        let fitting = fit_seconds(self.samples, terms, inputs, outputs);
        let lesson = |source: usize| {
            let missing = self.samples - self.examples[source].len() / outputs;
            Lesson { source, price: fitting + missing as f64 * self.roster.members[source].cost }
        };
        let expected = (1.0 - self.hope) * self.error();
        let total = |lesson: &Lesson| lesson.price + self.production(lesson.source, expected);
        let lessons = (0..self.examples.len()).map(lesson);
        lessons.min_by(|a, b| total(a).total_cmp(&total(b))).filter(|l| total(l) < self.forecast())
    }

    /// Fits a surrogate to one member, keeps it if it is the best, and doubles the next lesson.
    fn teach(&mut self, source: usize) -> Result<()> {
        let (samples, plain_runs) = (self.samples, self.plain_runs);
        let known = self.examples[source].len() / self.outputs();
        // The error of a surrogate that is far better than the target needs lies in rare inputs,
        // which the few samples that production would then draw do not find.
        let tolerance = samples as f64 / self.plain_runs;
        let (roster, outputs) = (&self.roster, &mut self.examples[source]);
        let fitted = timed(&mut self.seconds.training, || -> Result<_> {
            let rows = examples::draw(roster.inputs, roster.seed, samples, plain_runs)?;
            outputs.extend(roster.run(source, &rows[known * roster.inputs.dimension()..])?);
            Ok(Surrogate::fit_within(roster.inputs, &rows, outputs, tolerance))
        })?;
        self.samples *= 2;
        self.hope = (0.5 * self.hope).max(HOPE[0]);
        match fitted {
            Ok(surrogate) => self.keep_if_better(Fitted { surrogate, source, samples }),
            Err(error) => self.failures.push(error.to_string()),
        }
        Ok(())
    }

    fn keep_if_better(&mut self, fitted: Fitted) {
        let error = fitted.surrogate.error();
        if self.production(fitted.source, error) < self.forecast() {
            self.hope = (1.0 - error / self.error()).clamp(self.hope, HOPE[1]);
            self.best = Some(fitted);
        }
    }

    fn try_candidate(&mut self, candidate: Candidate<'a>, stream: Stream) -> Result<()> {
        let models = match candidate.0 {
            Offer::Ready(model) => vec![model],
            Offer::Trainable { samples, train, .. } => {
                let inputs = self.roster.draw(stream, samples);
                timed(&mut self.seconds.training, || train(&inputs)).unwrap_or_else(|error| {
                    self.failures.push(error.to_string());
                    Vec::new()
                })
            }
        };
        for model in models {
            timed(&mut self.seconds.pilot, || self.roster.add(model))?;
            self.examples.push(Vec::new());
        }
        Ok(())
    }

    fn outputs(&self) -> usize {
        self.roster.members[0].model.outputs()
    }
}

// The surrogate's times are counted and not measured, so that declared costs fix every decision.

/// About the seconds that a fit takes.
fn fit_seconds(samples: usize, terms: usize, inputs: usize, outputs: usize) -> f64 {
    let (samples, terms, outputs) = (samples as f64, terms as f64, outputs as f64);
    let scored = (10.0 * terms * inputs as f64).min(50_000.0);
    let products = samples * (terms * terms + scored * (5.0 + outputs));
    2e-4 + 1e-10 * products
}

impl Fitted {
    /// The surrogate as a model, with a name and about the seconds of a run.
    pub(super) fn into_model(self, roster: &Roster) -> impl Model + use<> {
        let Self { surrogate, source, samples } = self;
        let (terms, outputs) = (surrogate.terms(), surrogate.outputs());
        let source = &roster.members[source].name;
        let name = format!("surrogate of {source} ({terms} terms, {samples} samples)");
        let nanoseconds = 5 * roster.inputs.dimension() + terms * (2 + outputs) / 8 + outputs;
        surrogate.named(name).with_cost(1e-9 * nanoseconds as f64)
    }
}
