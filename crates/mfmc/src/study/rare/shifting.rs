//! The rounds in which a study searches for rare events, and samples them on shifted points.

use super::event::{Event, candidates};
use super::outcome::Shifting;
use super::search::{Found, Search};
use crate::error::{Error, Result};
use crate::estimate::Runs;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::plan::{Method, Planner};
use crate::points::whole_nets;
use crate::study::job::Job;
use crate::study::results::{RareEvents, Results};
use crate::study::settings::{OnFailure, Study};
use crate::study::source::{FailedInputs, Source};
use crate::surrogate::MAX_INPUTS;

/// The fewest high-fidelity runs that are worth spending on rare events.
const FEWEST_RUNS: f64 = 40.0;
/// The runs that a target spends on them before it has an error to go by.
const TARGET_RUNS: f64 = 256.0;
/// The part of that cost that goes to the search, and the most of the rest that goes to cheap models.
const SEARCH_SHARE: f64 = 0.25;
const CHEAP_SHARE: f64 = 0.15;
/// The most samples of the cheap models for each high-fidelity one. Their error is then negligible.
const CHEAP_SAMPLES: f64 = 64.0;
/// The shifted samples that rank the models' outputs.
const SHIFTED_PILOT: u64 = 64;

impl Job<'_> {
    /// The events that may be rare, if this study can still shift its points, and their part of all
    /// its statistics.
    pub(crate) fn rare_candidates(&self) -> (Vec<Event>, f64) {
        let (study, stream) = (self.study, self.samples.pilot.stream);
        let can_shift = self.shifting.is_none()
            && self.rounds <= 1
            && stream.sampling() == Sampling::Sobol
            && !stream.is_shifted()
            && (study.planner.method, study.on_failure, study.revise)
                == (Method::Auto, OnFailure::Stop, true)
            && self.samples.design.count() == 1
            && study.inputs.dimension() <= MAX_INPUTS
            && self.left(0) >= FEWEST_RUNS * self.samples.pilot.costs()[0];
        let mut events = if can_shift { candidates(&self.samples) } else { Vec::new() };
        if !self.is_served_by(&events) {
            events.clear();
        }
        let asked = |output| self.samples.layout.goals.of(output).statistics.len();
        let share =
            events.len() as f64 / (0..self.samples.outputs()).map(asked).sum::<usize>() as f64;
        (events, share)
    }

    /// A target is for an output's first statistic, and shifted points serve only rare ones.
    fn is_served_by(&self, events: &[Event]) -> bool {
        !self.seeks_targets
            || events.iter().any(|it| it.statistic == 0 && self.samples.is_sought[it.output])
    }

    /// Searches for the events that are rare, and samples them. A model that fails at a shifted point
    /// ends that, and not the study.
    pub(crate) fn shift(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        candidates: Vec<Event>,
    ) -> Result<Shifting> {
        let most = if self.seeks_targets {
            TARGET_RUNS * self.samples.pilot.costs()[0]
        } else {
            f64::INFINITY
        };
        let (cost, group) = (self.left(0).min(most), ModelSet::union(&self.open));
        let cheap = group.without(ModelSet::HIGH_FIDELITY);
        let origin = (self.study.inputs, self.study.seed);
        let Some(search) =
            Search::new(origin, &self.samples, candidates, cheap, SEARCH_SHARE * cost)
                .filter(|search| self.is_served_by(&search.events))
        else {
            return Ok(Shifting::default());
        };
        let (mut shifting, mut lost) = (Shifting::default(), 0);
        let unshifted = 3.0 / self.samples.runs(0) as f64;
        let is_served =
            |output| search.events.iter().any(|it| (it.output, it.statistic) == (output, 0));
        let served = Vec::from_iter((0..self.samples.outputs()).map(is_served));
        let mut attempt = || {
            let spent = self.charge(search.work(), &mut shifting);
            let Some(Found { proposal, runs, unplaced }) = search.run(source, &self.samples)?
            else {
                return Ok(None);
            };
            let (stream, left) = (origin.0.shift(origin.1, proposal), cost - spent);
            lost = unplaced;
            self.sample_shifted(
                source,
                failed,
                (stream, group, left),
                (runs, &served),
                &mut shifting,
            )
            .map(Some)
        };
        let (attempt, could_miss) = (attempt(), search.could_miss(lost).min(unshifted));
        shifting.unplaced = if lost > 0 { could_miss } else { 0.0 };
        shifting.outcome = Some(match attempt {
            Ok(Some(results)) => {
                shifting.results = Some((search.events, results));
                self.samples
                    .is_sought
                    .iter_mut()
                    .zip(served)
                    .for_each(|(own, is_served)| *own &= !is_served);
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

    /// A study of its own on shifted points. Its pilot and first samples are one round, and the
    /// high-fidelity runs so far teach its surrogate.
    fn sample_shifted(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        (stream, group, cost): (Stream, ModelSet, f64),
        (earlier, served): (Runs, &[bool]),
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

        let requests = |&(group, stream, n): &(ModelSet, Stream, u64)| {
            source.requests(&Vec::from_iter(group.iter()), stream, 0..n)
        };
        source.prepare(&Vec::from_iter(wanted.iter().flat_map(requests)))?;
        let counts = Vec::from_iter(wanted.iter().map(|&(group, stream, n)| {
            (group, source.available(&Vec::from_iter(group.iter()), stream, 0..n).end)
        }));
        let spent = self.spent() / costs[0];
        self.charge(
            counts.iter().flat_map(|&(group, n)| group.iter().map(move |m| (m, n))),
            shifting,
        );

        let (announced, (group, stream, _), count) = (source.announced(), wanted[0], counts[0].1);
        let mut pilot =
            announced.pilot(group, (stream, count.min(SHIFTED_PILOT) as usize), None)?;
        pilot.known_means.fill(None);
        pilot.costs = costs[..pilot.models()].to_vec();
        let study = Study {
            planner: Planner::default(),
            earlier_runs: Some(earlier),
            ..self.study.clone()
        };
        let mut job = Job::from_pilot(&study, self.samples.design, &announced, pilot, self.goal)?;
        job.samples.is_sought.iter_mut().zip(served).for_each(|(own, is_served)| *own &= is_served);
        job.seeks_targets = self.seeks_targets;
        job.sample(&announced, &wanted, 0)?;
        (job.other_runs, job.open) = (spent, counts.iter().map(|count| count.0).collect());
        let results = match self.seeks_targets {
            true => job.run(source, failed, |_, _| false).map(|it| it.expect("it does not pause")),
            false => job.finish(source, failed),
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
