//! The loop of a study: plan, sample, check, revise and stop.

use std::sync::PoisonError;

use super::results::{Failure, ModelResults, Results};
use super::revision::Revision;
use super::round;
use super::settings::Study;
use super::source::{FailedInputs, Source};
use crate::error::{Error, Result, require};
use crate::estimate::{Estimator, Outlook, Pilot, Rules, Samples, Series};
use crate::ids::{ModelSet, Sampling, Stream};
use crate::plan::{
    Allocation, BUDGET_SLACK, Forecast, Goal, LeftOut, Limit, Method, Paid, Plan, Planner, Reason,
    check_counts,
};
use crate::points::Design;
use crate::surrogate::MAX_INPUTS;

/// The part of a budget that is spent on the pilot's word alone. If the cheap models then prove
/// useless, less than this is lost.
const FIRST_SHARE: f64 = 0.25;
/// The least part of a budget that goes to the cheap groups of a plan that has any. A target counts
/// as a budget of at least so many pilots.
const EXPLORED: f64 = 0.06;
const TARGET_PILOTS: f64 = 8.0;
/// The high-fidelity runs that the last round of a budget keeps for checking one model's outliers.
const RESERVE: f64 = 3.0;
/// The most that a round for a target multiplies the cost by, as a forecast can be far too high.
const GROWTH: f64 = 8.0;
/// The same while a surrogate is learning, which can be far faster than forecast.
const LEARNING_GROWTH: f64 = 3.0;
/// The part of the way that such a round goes if the rest would more than double the cost.
const APPROACH: f64 = 0.7;
/// The part of a target error that a round aims at, so that it is mostly the last.
const AIM: f64 = 0.95;

/// A study on its way.
pub(super) struct Job<'a> {
    study: &'a Study<'a>,
    goal: Goal,
    pub(super) samples: Samples<'a>,
    /// The groups that the last plan went on with.
    open: Vec<ModelSet>,
    /// The number of planned rounds so far.
    rounds: usize,
    /// Why the latest ideal plan has no use for some models.
    left_out: Vec<LeftOut>,
    measures_costs: bool,
    /// What training has cost, in high-fidelity runs.
    pub(super) training_runs: f64,
}

/// The next round, and the plan for the whole goal that it is a part of.
struct Step {
    open: Vec<ModelSet>,
    counts: Vec<f64>,
    whole: Vec<f64>,
    is_last: bool,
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
        goal.check()?;
        let sampling = study.planner.paid.sampling().unwrap_or(study.sampling);
        let (models, size) = study.opening(&source.models, design.count(), sampling, goal)?;
        let is_group = sampling == Sampling::Sobol && !may_grow;
        let stream = if is_group { Stream::production(models) } else { Stream::PILOT };
        let pilot = source.pilot(models, (stream.with(sampling), size), None)?;
        Ok(Self { measures_costs: true, ..Self::from_pilot(study, design, source, pilot, goal)? })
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
        let by_default = sampling == Sampling::Sobol && method == Method::Auto;
        let can_fit = pilot.seed.is_some() && study.inputs.dimension() <= MAX_INPUTS;
        let rules = Rules {
            // Only the best weights are defined for any groups. A chain's come with its first plan.
            method: if method == Method::Auto { method } else { Method::Blue },
            sampling,
            revises: true,
            uses_surrogates: can_fit && study.surrogate.unwrap_or(by_default),
            confidence: study.confidence,
        };
        let piloted = pilot.piloted();
        let samples = study.samples(design, rules, pilot)?;
        let (open, left_out) = (vec![piloted], Vec::new());
        let mut job = Self {
            study,
            goal,
            samples,
            open,
            rounds: 0,
            left_out,
            measures_costs: false,
            training_runs: 0.0,
        };
        if let Some(budget) = goal.budget().filter(|budget| job.spent() > budget * BUDGET_SLACK) {
            return Err(Error::BudgetTooSmall { budget, least: job.spent() });
        }
        let mut paid = study.paid_groups(source.models.len())?;
        paid.retain(|(group, _)| group.without(piloted).is_empty());
        if paid.is_empty() {
            job.samples.learn();
        } else {
            let stream = |group| Stream::production(group).with(sampling);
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
        let new: ModelSet = (pilot.models()..source.models.len()).collect();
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

    /// Samples until the goal is reached, or until `pauses` says so from the cost so far and that
    /// still forecast.
    pub(super) fn run(
        &mut self,
        source: &Source,
        failed: &FailedInputs,
        pauses: impl Fn(f64, f64) -> bool,
    ) -> Result<Option<Results>> {
        let target_met = loop {
            let estimator = Estimator::new(&self.samples);
            estimator.check_known_means(|model| source.models[model].label(model))?;
            let outlook = estimator.outlook(self.goal.rmse());
            drop(estimator);
            let costs = self.sample_costs();
            let checks = self.affordable_checks();
            let ideal = self.ideal(&outlook.forecast, &costs);
            let explores = ideal.as_ref().is_some_and(|groups| self.explores(groups));
            if !explores && self.is_met(&outlook, &costs, checks) {
                break Some(true);
            }
            let Some(Step { open, counts, whole, is_last }) =
                self.step(&outlook, &costs, ideal, checks)?
            else {
                break self.goal.rmse().map(|target| outlook.error <= target);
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
        self.finish(source, failed, target_met).map(Some)
    }

    /// Runs a round that brings some series up to their counts, and makes so many checks.
    fn sample(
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
        round::run(source, &mut self.samples, &counts, checks, self.study.progress)?;
        for model in self.samples.pilot.piloted().iter().filter(|_| self.measures_costs) {
            let has_run = wanted.iter().any(|(models, ..)| models.contains(model));
            if has_run {
                self.samples.pilot.costs[model] = source.cost(model)?;
            }
        }
        Ok(())
    }

    fn sample_costs(&self) -> Vec<f64> {
        self.samples
            .pilot
            .costs()
            .iter()
            .map(|cost| cost * self.samples.design.count() as f64)
            .collect()
    }

    fn spent(&self) -> f64 {
        self.samples.cost() + self.training_runs * self.samples.pilot.costs()[0]
    }

    /// What is left of the budget after so many further high-fidelity runs.
    fn left(&self, runs: usize) -> f64 {
        let budget = self.goal.budget().map_or(f64::INFINITY, |budget| budget * BUDGET_SLACK);
        budget - self.spent() - runs as f64 * self.samples.pilot.costs()[0]
    }

    fn affordable_checks(&self) -> usize {
        (0..=self.samples.unchecked().len()).rfind(|&runs| self.left(runs) >= 0.0).unwrap_or(0)
    }

    fn revision<'r>(&'r self, forecast: &'r Forecast, costs: &'r [f64]) -> Revision<'r> {
        let (min_samples, settles) = (self.study.planner.min_samples, self.goal.rmse().is_some());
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
    fn explores(&self, list: &[ModelSet]) -> bool {
        let has_explored = self.samples.series.iter().any(|series| series.models[0] > 0);
        self.study.revise && !has_explored && list.iter().any(|group| !group.contains(0))
    }

    /// Whether the target is met, by variances that can be believed, with no outlier unchecked.
    fn is_met(&self, outlook: &Outlook, costs: &[f64], checks: usize) -> bool {
        let allocation = self.revision(&outlook.forecast, costs).allocation(&[]);
        let samples = |model: usize| -> u64 {
            allocation
                .slots
                .iter()
                .filter(|slot| slot.models.contains(model))
                .map(|slot| slot.samples)
                .sum()
        };
        let is_settled =
            outlook.forecast.trends.iter().enumerate().all(|(m, trend)| samples(m) >= trend.least);
        let has_enough = samples(0) >= self.study.planner.min_samples;
        self.goal.rmse().is_some_and(|target| outlook.error <= target)
            && is_settled
            && has_enough
            && checks == 0
    }

    /// The groups that the method would choose afresh, for the models' own covariance.
    fn ideal(&mut self, forecast: &Forecast, costs: &[f64]) -> Option<Vec<ModelSet>> {
        if self.samples.pilot.models() == 1
            || self.samples.rules.method != Method::Blue
                && self.samples.rules.method != Method::Auto
        {
            return None;
        }
        let budget = self.goal.budget().unwrap_or(GROWTH * GROWTH * self.spent());
        let planner = Planner { paid: Paid::default(), ..self.study.planner.clone() };
        let known = Vec::from_iter(forecast.known_means.iter());
        let plan = planner
            .plan_with_known_means(&forecast.raw, costs, &known, Goal::Budget(budget))
            .ok()?;
        let groups = Vec::from_iter(plan.groups.iter().map(|group| ModelSet::of(&group.models)));
        self.left_out = plan.left_out;

        // A chain has no place for other samples, so the pilot must be a small loss or its first group.
        let pilot = &mut self.samples.series[0];
        let is_first = pilot.stream == Stream::production(groups[0]).with(Sampling::Sobol);
        let is_fresh = self.rounds == 0 && self.study.planner.paid.sampling().is_none();
        let is_small = 3.0 * self.samples.pilot.cost() <= budget && !self.study.reuse_pilot;
        if matches!(plan.method, Method::Mfmc | Method::Mlmc) && is_fresh && (is_first || is_small)
        {
            (pilot.is_counted, self.samples.rules.method, self.open) =
                (is_first, plan.method, groups.clone());
        }
        Some(groups)
    }

    /// The next round, if the budget leaves room for one.
    fn step(
        &self,
        outlook: &Outlook,
        costs: &[f64],
        ideal: Option<Vec<ModelSet>>,
        checks: usize,
    ) -> Result<Option<Step>> {
        let (revision, left) = (self.revision(&outlook.forecast, costs), self.left(checks));
        let lists = revision.lists(&self.open, ideal);
        let step = match self.goal.rmse() {
            Some(target) => self.towards_target(&revision, lists, outlook, target, left)?,
            None => self.within_budget(&revision, lists, left),
        };
        let idle = || {
            let present = revision.allocation(&[]).present();
            (checks > 0).then(|| Step {
                open: Vec::new(),
                counts: present.clone(),
                whole: present,
                is_last: true,
            })
        };
        let grows = |step: &Step| revision.allocation(&step.open).extra_cost(&step.counts) > 0.0;
        let step = step.filter(grows).or_else(idle);
        step.iter().try_for_each(|step| check_counts(&step.whole))?;
        Ok(step)
    }

    fn best(
        &self,
        revision: &Revision,
        lists: Vec<Vec<ModelSet>>,
        limit: Limit,
    ) -> Option<(Vec<ModelSet>, Vec<f64>)> {
        let exploring = Vec::from_iter(lists.iter().filter(|list| self.explores(list)).cloned());
        revision.best(exploring, limit).or_else(|| revision.best(lists, limit))
    }

    /// A budget takes three rounds: a part on the pilot's word, nearly all the rest, and then only
    /// high-fidelity runs, so that every outlier of a cheap model can be checked.
    fn within_budget(
        &self,
        revision: &Revision,
        mut lists: Vec<Vec<ModelSet>>,
        left: f64,
    ) -> Option<Step> {
        if self.rounds >= 2 {
            lists = vec![self.open.iter().copied().filter(|group| group.contains(0)).collect()];
        }
        let (open, real) = self.best(revision, lists, Limit::Cost(left))?;
        let allocation = revision.allocation(&open);
        let whole = allocation.round(&real, Some(left));
        let has_cheap_groups = open.iter().any(|group| !group.contains(0));
        let mut counts = whole.clone();
        if has_cheap_groups && self.study.revise && self.rounds == 0 {
            counts = part(&allocation, FIRST_SHARE * left, &whole);
        } else if has_cheap_groups && self.study.revise {
            let reserve = (RESERVE / self.samples.design.count() as f64).ceil();
            if let Some(dear) = allocation.open_high_fidelity() {
                counts[dear] = (whole[dear] - reserve).max(allocation.lower()[dear]);
            }
        }
        let is_last = !(has_cheap_groups && self.study.revise);
        Some(Step { open, counts, whole, is_last })
    }

    fn towards_target(
        &self,
        revision: &Revision,
        lists: Vec<Vec<ModelSet>>,
        outlook: &Outlook,
        target: f64,
        left: f64,
    ) -> Result<Option<Step>> {
        let Outlook { error, resolution, variance, .. } = *outlook;
        if error > target && resolution > target && error <= 2.0 * resolution {
            return Err(Error::OutOfReach(
                "rounding or a quantile's grid is coarser than the target; raise it, or the pilot's size",
            ));
        }
        // The forecast is scaled to the error that there is. With no interval yet, the cost doubles.
        let ratio = if error.is_finite() { (AIM * target / error).powi(2) } else { 0.5 };
        let Some((open, real)) =
            self.best(revision, lists.clone(), Limit::Variance(variance * ratio))
        else {
            return Ok(None);
        };
        let allocation = revision.allocation(&open);
        let whole = allocation.round(&real, None);
        check_counts(&whole)?;
        let is_learning = outlook.forecast.trends.iter().any(|trend| trend.learning_from > 0.0);
        let growth = if is_learning { LEARNING_GROWTH } else { GROWTH };
        let (spent, extra) = (self.spent(), allocation.extra_cost(&whole));
        let most = if self.study.revise {
            (APPROACH * extra).clamp(spent, (growth - 1.0) * spent)
        } else {
            f64::INFINITY
        };
        if extra > left && most >= left {
            let last = revision.best(lists, Limit::Cost(left)).or_else(|| {
                Revision { settles: false, explored: 0.0, ..*revision }
                    .best(vec![self.open.clone()], Limit::Cost(left))
            });
            return Ok(last.map(|(open, real)| {
                let counts = revision.allocation(&open).round(&real, Some(left));
                Step { open, whole: counts.clone(), counts, is_last: true }
            }));
        }
        let counts = if extra > most { part(&allocation, most, &whole) } else { whole.clone() };
        Ok(Some(Step { open, counts, whole, is_last: false }))
    }

    /// A plan, with the reason for each model that it does not use.
    fn explained(&self, mut plan: Plan, source: &Source) -> Plan {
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

    fn finish(
        &self,
        source: &Source,
        failed: &FailedInputs,
        target_met: Option<bool>,
    ) -> Result<Results> {
        let estimator = Estimator::new(&self.samples);
        let (forecast, costs) = (estimator.first_mean(), self.sample_costs());
        let allocation = self.revision(&forecast, &costs).allocation(&[]);
        let plan = self.explained(allocation.plan(&allocation.present()), source);
        let results = results(source, &self.samples, &estimator, failed, plan, self.spent())?;
        Ok(Results { target_met, ..results })
    }
}

/// The counts for a part of the cost, on the way to those for the whole.
fn part(allocation: &Allocation, cost: f64, whole: &[f64]) -> Vec<f64> {
    let real = allocation.relax(Limit::Cost(cost));
    allocation
        .round(&real, None)
        .iter()
        .zip(whole)
        .map(|(count, whole)| count.min(*whole))
        .collect()
}

/// The results of a study's samples, which have cost so much.
pub(super) fn results<'a>(
    source: &Source,
    samples: &Samples,
    estimator: &'a Estimator<'a>,
    failed: &FailedInputs,
    plan: Plan,
    cost: f64,
) -> Result<Results> {
    estimator.check_known_means(|model| source.models[model].label(model))?;
    let inputs = failed.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect();
    let failure = estimator.failure().map(|probability| Failure { probability, inputs });
    require!(
        failure.as_ref().is_none_or(|failure| failure.probability.estimate < 1.0),
        "the high-fidelity model failed at every input, so there is nothing to estimate"
    );
    let (pilot, mut paid) = (&samples.pilot, Paid::default());
    for series in &samples.series {
        if series.stream == Stream::PILOT {
            paid.pilot = series.kept;
        } else if !series.stream.is_pilot() {
            paid.groups.push((series.models.clone(), series.samples()));
        }
    }
    let work = |(model, info): (usize, &crate::model::ModelInfo)| ModelResults {
        name: info.label(model),
        evaluations: samples.runs(model) + if model == 0 { samples.checks } else { 0 },
        failures: samples.failures(model),
        cost: if pilot.piloted().contains(model) { Some(pilot.costs()[model]) } else { info.cost },
    };
    Ok(Results {
        outputs: estimator.results(cost / pilot.costs()[0]),
        models: source.models.iter().enumerate().map(work).collect(),
        plan,
        cost,
        target_met: None,
        failure,
        paid,
        pilot: pilot.clone(),
    })
}
