//! A study on its way: its samples, its accounts, and the groups that it goes on with.

use super::rare::Shifting;
use super::results::{Milestone, Results, collect};
use super::revision::Revision;
use super::round;
use super::settings::Study;
use super::source::{FailedInputs, Source};
use crate::error::{Error, Result};
use crate::estimate::{Estimator, Outlook, Pilot, Rules, Samples, Series};
use crate::ids::{ModelSet, Sampling, Stream};
use crate::inputs::Input;
use crate::plan::{BUDGET_SLACK, Forecast, Goal, LeftOut, Method, Plan, Reason};
use crate::points::Design;
use crate::statistics::Statistic;
use crate::surrogate::MAX_INPUTS;

/// The least part of a budget that goes to the cheap groups of a plan that has any. A target counts
/// as a budget of at least so many pilots.
const EXPLORED: f64 = 0.12;
const TARGET_PILOTS: f64 = 4.0;
/// The factor by which what a surrogate leaves falls in a round, which triples its runs, if it goes
/// as their cube. Only a model that polynomials suit does that.
const FAST_LEARNING: f64 = 27.0;

/// A study on its way.
pub(super) struct Job<'a> {
    pub(super) study: &'a Study<'a>,
    pub(super) goal: Goal,
    /// Whether it works towards targets, and whether it has met them.
    pub(super) seeks_targets: bool,
    pub(super) target_met: Option<bool>,
    pub(super) samples: Samples<'a>,
    pub(super) history: Vec<Milestone>,
    /// How it has dealt with rare events, once it has.
    pub(super) shifting: Option<Shifting>,
    /// The groups that the last plan went on with.
    pub(super) open: Vec<ModelSet>,
    /// The number of planned rounds so far.
    pub(super) rounds: usize,
    /// Why the latest ideal plan has no use for some models.
    pub(super) left_out: Vec<LeftOut>,
    measures_costs: bool,
    /// Whether the runner's own account of the budget has run out.
    is_cut: bool,
    /// The part of the first output's variance that its surrogate left when that was last asked.
    unexplained: f64,
    /// Whether models may still join.
    pub(super) may_grow: bool,
    /// What has been spent on other things than these samples, in high-fidelity runs.
    pub(super) other_runs: f64,
}

impl<'a> Job<'a> {
    /// Runs the pilot. If models may join it later, it cannot be the start of a group.
    pub(super) fn start(
        study: &'a Study<'a>,
        design: &'a Design,
        source: &Source,
        goal: Goal,
        may_grow: bool,
    ) -> Result<Self> {
        let sampling = study.planner.paid.sampling().unwrap_or(study.sampling);
        let (models, size) = study.opening(&source.models, design.count(), sampling, goal)?;
        let is_group = sampling == Sampling::Sobol && !may_grow;
        let stream = if is_group { Stream::production(models) } else { Stream::PILOT };
        let pilot = source.pilot(models, (stream.with(sampling), size), None)?;
        Ok(Self {
            measures_costs: true,
            may_grow,
            ..Self::from_pilot(study, design, source, pilot, goal)?
        })
    }

    /// Goes on from a pilot, with its sampling, and reads the samples that are paid for.
    pub(super) fn from_pilot(
        study: &'a Study<'a>,
        design: &'a Design,
        source: &Source,
        pilot: Pilot,
        goal: Goal,
    ) -> Result<Self> {
        let (sampling, method) = (pilot.stream.sampling(), study.planner.method);
        let by_default =
            (sampling == Sampling::Sobol && method == Method::Auto) || study.earlier_runs.is_some();
        let can_fit = pilot.seed.is_some() && study.inputs.dimension() <= MAX_INPUTS;
        // In a tail, a coarse fit is far worse than its samples show.
        let may_be_coarse = study.statistics == [Statistic::Mean]
            && study.outputs.is_empty()
            && study.inputs.distributions().iter().all(Input::is_bounded);
        let rules = Rules {
            // Only the best weights are defined for any groups. A chain's come with its first plan.
            method: if method == Method::Auto { method } else { Method::Blue },
            sampling,
            revises: true,
            uses_surrogates: can_fit && study.surrogate.unwrap_or(by_default),
            // One sample of what such a surrogate leaves would meet the target.
            tolerance: goal.rmse().filter(|_| may_be_coarse).map_or(0.0, |it| it * it),
            confidence: study.confidence,
        };
        let piloted = pilot.piloted();
        let seeks_targets = study.has_target(goal)?;
        let mut samples = study.samples(design, (rules, goal.rmse()), pilot)?;
        study.earlier_runs.iter().try_for_each(|runs| samples.set_earlier(runs))?;
        let (open, left_out) = (vec![piloted], Vec::new());
        let mut job = Self {
            study,
            goal,
            seeks_targets,
            target_met: None,
            samples,
            history: Vec::new(),
            shifting: None,
            open,
            rounds: 0,
            left_out,
            unexplained: 1.0,
            measures_costs: false,
            is_cut: false,
            may_grow: false,
            other_runs: 0.0,
        };
        if let Some(budget) = goal.budget().filter(|budget| job.spent() > budget * BUDGET_SLACK) {
            return Err(Error::BudgetTooSmall { budget, least: job.spent() });
        }
        let mut paid = study.paid_groups(source.models.len())?;
        paid.retain(|(group, _)| group.without(piloted).is_empty());
        if paid.is_empty() {
            job.samples.learn();
        } else {
            let stream = |group| job.samples.pilot.stream.of_group(group);
            let counts = Vec::from_iter(paid.iter().map(|&(group, n)| (group, stream(group), n)));
            job.sample(source, &counts, 0)?;
            let dearest =
                paid.iter().filter(|(group, _)| group.contains(0)).max_by_key(|(_, n)| *n);
            job.open = vec![dearest.map_or(piloted, |dearest| dearest.0)];
            job.open
                .extend(paid.iter().map(|(group, _)| *group).filter(|group| !group.contains(0)));
        }
        Ok(job)
    }

    /// Runs the models that have joined on the pilot.
    pub(super) fn with_new_models(mut self, source: &Source) -> Result<Self> {
        let pilot = &self.samples.pilot;
        let allowed = self.study.allowed(source.models.len())?;
        let new: ModelSet = allowed.iter().filter(|&model| model >= pilot.models()).collect();
        if !new.is_empty() {
            self.samples.set_pilot(source.pilot(
                new,
                (pilot.stream, pilot.samples()),
                Some(pilot),
            )?);
            self.samples.learn();
        }
        Ok(self)
    }

    /// Runs a round that brings some series up to their counts, and makes so many checks.
    pub(super) fn sample(
        &mut self,
        source: &Source,
        wanted: &[(ModelSet, Stream, u64)],
        checks: usize,
    ) -> Result<()> {
        let series = &mut self.samples.series;
        let mut counts = Vec::from_iter(series.iter().map(Series::samples));
        for &(models, stream, count) in wanted {
            match series.iter().position(|series| series.stream == stream) {
                Some(place) => counts[place] = count.max(counts[place]),
                None => {
                    series.push(Series::new(models, stream, Some(self.study.seed)));
                    counts.push(count);
                }
            }
        }
        let checks = self.samples.unchecked().into_iter().take(checks).collect();
        self.is_cut |= round::run(source, &mut self.samples, &counts, checks, self.study.progress)?;
        for model in self.samples.pilot.piloted().iter().filter(|_| self.measures_costs) {
            let has_run = wanted.iter().any(|(models, ..)| models.contains(model));
            if has_run {
                self.samples.pilot.costs[model] = source.cost(model)?;
            }
        }
        Ok(())
    }

    pub(super) fn sample_costs(&self) -> Vec<f64> {
        self.samples
            .pilot
            .costs()
            .iter()
            .map(|cost| cost * self.samples.design.count() as f64)
            .collect()
    }

    pub(super) fn spent(&self) -> f64 {
        self.samples.cost() + self.other_runs * self.samples.pilot.costs()[0]
    }

    /// What is left of the budget after so many further high-fidelity runs.
    pub(super) fn left(&self, runs: usize) -> f64 {
        let budget = self.goal.budget().map_or(f64::INFINITY, |budget| budget * BUDGET_SLACK);
        let left = if self.is_cut { 0.0 } else { budget - self.spent() };
        left - runs as f64 * self.samples.pilot.costs()[0]
    }

    pub(super) fn affordable_checks(&self) -> usize {
        (0..=self.samples.unchecked().len()).rfind(|&runs| self.left(runs) >= 0.0).unwrap_or(0)
    }

    pub(super) fn revision<'r>(&'r self, forecast: &'r Forecast, costs: &'r [f64]) -> Revision<'r> {
        let (min_samples, settles) = (self.study.planner.min_samples, self.seeks_targets);
        let whole = self
            .goal
            .budget()
            .filter(|_| !settles)
            .unwrap_or(TARGET_PILOTS * self.samples.pilot.cost());
        let explored = EXPLORED * whole.max(self.spent());
        Revision { samples: &self.samples, forecast, costs, min_samples, settles, explored }
    }

    /// Whether a list has cheap groups, and none has been sampled yet. A pilot is too small to rule
    /// out those that its own covariance speaks for, and only they can meet rare values cheaply.
    pub(super) fn explores(&self, list: &[ModelSet]) -> bool {
        let has_explored = self.samples.series.iter().any(|series| series.models[0] > 0);
        self.study.revise && !has_explored && list.iter().any(|group| !group.contains(0))
    }

    /// Whether the last round took so much off what the surrogate leaves that no other model could
    /// do as well as more runs.
    pub(super) fn is_learning_fast(&mut self, outlook: &Outlook) -> bool {
        let Forecast { raw, covariance, .. } = &*outlook.first_mean;
        let unexplained = covariance.variance(0) / raw.variance(0);
        FAST_LEARNING * unexplained < std::mem::replace(&mut self.unexplained, unexplained)
    }

    /// Whether the target is met, by variances that can be believed, with no outlier unchecked.
    pub(super) fn is_met(&self, outlook: &Outlook, checks: usize) -> bool {
        let slots = self.samples.slots();
        let samples = |model: usize| -> u64 {
            slots.iter().filter(|slot| slot.models.contains(model)).map(|slot| slot.samples).sum()
        };
        let is_settled =
            outlook.forecast.trends.iter().enumerate().all(|(m, trend)| samples(m) >= trend.least);
        let has_enough = samples(0) >= self.study.planner.min_samples;
        self.seeks_targets
            && outlook.worst.excess() <= 1.0
            && is_settled
            && has_enough
            && checks == 0
    }

    /// A plan, with the reason for each model that it does not use.
    pub(super) fn explained(&self, mut plan: Plan, source: &Source) -> Plan {
        let (models, piloted) = (source.models.len(), self.samples.pilot.piloted());
        let allowed = self.study.allowed(models).unwrap_or(piloted);
        let explain = |model: usize| {
            let known = self.left_out.iter().find(|it| it.model == model).map(|it| it.reason);
            let reason = match (allowed.contains(model), piloted.contains(model)) {
                (false, _) => Reason::Excluded,
                (true, false) => Reason::NoPilot,
                (true, true) => known.unwrap_or(Reason::Outdone),
            };
            LeftOut { model, reason }
        };
        plan.left_out =
            (0..models).filter(|&model| plan.samples(model) == 0).map(explain).collect();
        plan
    }

    pub(super) fn finish(&self, source: &Source, failed: &FailedInputs) -> Result<Results> {
        let estimator = Estimator::new(&self.samples);
        let (forecast, costs) = (estimator.first_mean(), self.sample_costs());
        let allocation = self.revision(&forecast, &costs).allocation(&[]);
        let plan = self.explained(allocation.plan(&allocation.present()), source);
        let mut results = collect(source, &self.samples, &estimator, failed, plan, self.spent())?;
        self.shifting.iter().for_each(|shifting| shifting.record(&mut results));
        let before = self.history.iter().filter(|milestone| milestone.cost < results.cost).cloned();
        let history = before.chain([Milestone::new(results.cost, &results.outputs)]).collect();
        Ok(Results { target_met: self.target_met, history, ..results })
    }
}
