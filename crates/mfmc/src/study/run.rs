//! The loop of a study: plan, sample, check, revise and stop.

use super::job::Job;
use super::rare::{Event, Search, candidates};
use super::results::{RareEvents, Results};
use super::schedule::Step;
use super::settings::{OnFailure, Study};
use super::source::{FailedInputs, Source};
use crate::error::{Error, Result};
use crate::estimate::Estimator;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::plan::{Method, Planner};
use crate::points::whole_nets;
use crate::surrogate::MAX_INPUTS;

/// The fewest high-fidelity runs that are worth spending on rare events.
const FEWEST_RUNS: f64 = 40.0;
/// The runs that a target spends on them before it has an error to go by.
const TARGET_RUNS: f64 = 256.0;
/// The part of that cost that goes to the search, and the most of the rest that goes to cheap models.
const SEARCH_SHARE: f64 = 0.25;
const CHEAP_SHARE: f64 = 0.15;
/// The most samples of the cheap models for each high-fidelity one. Their error is then negligible.
const CHEAP_SAMPLES: f64 = 256.0;
/// The shifted samples that rank the models' outputs.
const SHIFTED_PILOT: u64 = 64;

/// The samples from which a study ends early if they refute a declared mean, or have all failed.
const EARLY_CHECK: usize = 256;
/// The growth of the cost in which the error of a target must halve or double.
const STALL: f64 = 1e4;

/// Ends a study whose error has stalled since the `mark`, which is an error and the cost so far.
fn check_progress(mark: &mut (f64, f64), (error, spent): (f64, f64)) -> Result<()> {
    if error < 0.5 * mark.0 || error > 2.0 * mark.0 {
        *mark = (error, spent);
    } else if spent > STALL * mark.1 && error.is_finite() {
        return Err(Error::OutOfReach(
            "the error does not fall with more samples, as for a quantile in a gap of the output",
        ));
    }
    Ok(())
}

/// How a study has dealt with rare events.
#[derive(Default)]
struct Shifting {
    outcome: Option<RareEvents>,
    /// The runs of each model, and the results for the events if it went well.
    runs: Vec<(usize, u64)>,
    results: Option<(Vec<Event>, Results)>,
}

impl Job<'_> {
    /// Samples until the goal is reached, or until `pauses` says so from the cost so far and that
    /// still forecast.
    pub(super) fn run(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        pauses: impl Fn(f64, f64) -> bool,
    ) -> Result<Option<Results>> {
        let (mut shifting, mut mark) = (None, (f64::INFINITY, self.spent()));
        let target_met = loop {
            let estimator = Estimator::new(&self.samples);
            estimator.check(EARLY_CHECK, |model| source.models[model].label(model))?;
            let outlook = estimator.outlook(self.goal.rmse());
            drop(estimator);
            let costs = self.sample_costs();
            let checks = self.affordable_checks();
            let ideal = self.ideal(&outlook.forecast, &costs);
            let explores = ideal.as_ref().is_some_and(|groups| self.explores(groups));
            if !explores && self.is_met(&outlook, &costs, checks) {
                break Some(true);
            }
            if self.goal.budget().is_none() {
                check_progress(&mut mark, (outlook.error, self.spent()))?;
            }
            let rare = if shifting.is_none() { self.rare_candidates() } else { Vec::new() };
            if self.rounds == 1 && !rare.is_empty() {
                match &shifting.insert(self.shift(source, failed, rare)?).results {
                    Some((_, results)) => break results.target_met,
                    None => continue,
                }
            }
            let rare_share = (rare.len() as f64
                / (self.study.statistics.len() * self.samples.outputs()) as f64)
                .min(1.0);
            let Some(Step { open, counts, whole, is_last }) = self.step(
                &outlook,
                &costs,
                ideal,
                checks,
                if self.rounds == 0 { rare_share } else { 0.0 },
            )?
            else {
                break self.goal.rmse().map(|_| self.is_met(&outlook, &costs, 0));
            };
            let allocation = self.revision(&outlook.first_mean, &costs).allocation(&open);
            if pauses(self.spent(), allocation.extra_cost(&whole)) {
                return Ok(None);
            }
            source.runner.planned(&self.explained(allocation.plan(&whole), source));
            let each = allocation.slots.iter().zip(counts);
            let counts =
                Vec::from_iter(each.map(|(slot, count)| (slot.models, slot.stream, count as u64)));
            (self.open, self.rounds) = (open, self.rounds + 1);
            self.sample(source, &counts, checks)?;
            if is_last && self.goal.rmse().is_none() {
                break None;
            }
        };
        let mut results = self.finish(source, failed, target_met)?;
        let Shifting { outcome, runs, results: shifted } = shifting.unwrap_or_default();
        runs.into_iter().for_each(|(model, runs)| results.models[model].evaluations += runs);
        if let Some((events, shifted)) = shifted {
            let statistics = &self.study.statistics;
            events
                .iter()
                .for_each(|it| it.copy(statistics, &shifted.outputs, &mut results.outputs));
        }
        Ok(Some(Results { rare_events: outcome, ..results }))
    }

    /// The events that may be rare, if this study can shift its points.
    fn rare_candidates(&self) -> Vec<Event> {
        let (study, stream) = (self.study, self.samples.pilot.stream);
        let can_shift = stream.sampling() == Sampling::Sobol
            && !stream.is_shifted()
            && (study.planner.method, study.on_failure, study.revise)
                == (Method::Auto, OnFailure::Stop, true)
            && self.samples.design.count() == 1
            && study.inputs.dimension() <= MAX_INPUTS
            && self.left(0) >= FEWEST_RUNS * self.samples.pilot.costs()[0];
        let events =
            if can_shift { candidates(&study.statistics, &self.samples) } else { Vec::new() };
        if self.is_served_by(&events) { events } else { Vec::new() }
    }

    /// A target holds at every output of the first statistic, and shifted points serve only rare ones.
    fn is_served_by(&self, events: &[Event]) -> bool {
        let first = events.iter().filter(|event| event.statistic == 0).count();
        self.goal.rmse().is_none() || first == self.samples.outputs()
    }

    /// Searches for the events that are rare, and samples them. A model that fails at a shifted point
    /// ends that, and not the study.
    fn shift(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        candidates: Vec<Event>,
    ) -> Result<Shifting> {
        let most =
            self.goal.rmse().map_or(f64::INFINITY, |_| TARGET_RUNS * self.samples.pilot.costs()[0]);
        let (cost, group) = (self.left(0).min(most), ModelSet::union(&self.open));
        let cheap = group.without(ModelSet::HIGH_FIDELITY);
        let origin = (self.study.inputs, self.study.seed);
        let Some(search) =
            Search::new(origin, &self.samples, candidates, cheap, SEARCH_SHARE * cost)
                .filter(|search| self.is_served_by(&search.events))
        else {
            return Ok(Shifting::default());
        };
        let unshifted = 3.0 / self.samples.runs(0) as f64;
        let (mut shifting, could_miss) = (Shifting::default(), search.could_miss().min(unshifted));
        let mut attempt = || {
            let spent = self.charge(search.work(), &mut shifting);
            let Some(proposal) = search.run(source, &self.samples)? else { return Ok(None) };
            let stream = origin.0.shift(origin.1, proposal);
            self.sample_shifted(source, failed, (stream, group), cost - spent, &mut shifting)
                .map(Some)
        };
        shifting.outcome = Some(match attempt() {
            Ok(Some(results)) => {
                shifting.results = Some((search.events, results));
                RareEvents::Shifted { could_miss }
            }
            Ok(None) => RareEvents::NotFound { could_miss },
            Err(Error::NotFinite { .. } | Error::Model { .. }) => RareEvents::ModelFailed,
            Err(other) => return Err(other),
        });
        Ok(shifting)
    }

    /// Counts a round of shifted runs, and returns its cost.
    fn charge(&mut self, runs: impl Iterator<Item = (usize, u64)>, shifting: &mut Shifting) -> f64 {
        let (costs, first) = (self.samples.pilot.costs(), shifting.runs.len());
        shifting.runs.extend(runs);
        let cost: f64 =
            shifting.runs[first..].iter().map(|&(model, n)| n as f64 * costs[model]).sum();
        (self.other_runs, self.rounds) = (self.other_runs + cost / costs[0], self.rounds + 1);
        cost
    }

    /// A study of its own on shifted points. Its pilot and first samples are one round.
    fn sample_shifted(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        (stream, group): (Stream, ModelSet),
        cost: f64,
        shifting: &mut Shifting,
    ) -> Result<Results> {
        let (costs, cheap) = (self.sample_costs(), group.without(ModelSet::HIGH_FIDELITY));
        let price = |group: ModelSet| group.iter().map(|model| costs[model]).sum::<f64>();
        let most = cost / price(group);
        let many = whole_nets((CHEAP_SHARE * cost / price(cheap)).min(CHEAP_SAMPLES * most));
        // Cheap models that cannot outnumber the high-fidelity one are no control.
        let counts = match !cheap.is_empty() && many as f64 > 2.0 * most {
            true => vec![
                (group, ((cost - many as f64 * price(cheap)) / price(group)) as u64),
                (cheap, many),
            ],
            false => vec![(ModelSet::HIGH_FIDELITY, (cost / costs[0]) as u64)],
        };
        let wanted =
            Vec::from_iter(counts.iter().map(|&(group, n)| (group, stream.of_group(group), n)));
        let spent = self.spent() / costs[0];
        self.charge(
            counts.iter().flat_map(|&(group, n)| group.iter().map(move |m| (m, n))),
            shifting,
        );
        let requests = |&(group, stream, n): &(ModelSet, Stream, u64)| {
            source.requests(&Vec::from_iter(group.iter()), stream, 0..n)
        };
        source.prepare(&Vec::from_iter(wanted.iter().flat_map(requests)))?;

        let (announced, (group, stream, count)) = (source.announced(), wanted[0]);
        let mut pilot =
            announced.pilot(group, (stream, count.min(SHIFTED_PILOT) as usize), None)?;
        pilot.known_means.fill(None);
        pilot.costs = costs[..pilot.models()].to_vec();
        let study = Study { planner: Planner::default(), ..self.study.clone() };
        let mut job = Job::from_pilot(&study, self.samples.design, &announced, pilot, self.goal)?;
        job.sample(&announced, &wanted, 0)?;
        (job.other_runs, job.open) = (spent, counts.iter().map(|count| count.0).collect());
        let results = match self.goal.rmse() {
            Some(_) => {
                job.run(source, failed, |_, _| false).map(|it| it.expect("it does not pause"))
            }
            None => job.finish(source, failed, None),
        };
        let made = |model: usize| {
            job.samples.runs(model) + if model == 0 { job.samples.checks } else { 0 }
        };
        let charged =
            |model: usize| counts.iter().filter(|it| it.0.contains(model)).map(|it| it.1).sum();
        let further =
            (0..costs.len()).map(|model| (model, made(model).saturating_sub(charged(model))));
        self.charge(further, shifting);
        results
    }
}
