//! The calls that run a study: all at once, or in separate steps on independent samples.

use super::job::Job;
use super::results::{Results, collect};
use super::round;
use super::settings::Study;
use super::source::{FailedInputs, Source};
use crate::error::{Result, require};
use crate::estimate::{Estimator, Pilot, Rules, Series};
use crate::ids::{ModelSet, Sampling, Stream};
use crate::model::Runner;
use crate::plan::{
    Allocation, Forecast, Goal, Limit, Method, Plan, Slot, Weighting, check_counts, group_cost,
};

/// The factor by which unseen jumps must change a plan's variance before its counts follow them.
const MATERIAL: f64 = 1.2;

impl Study<'_> {
    /// Does the whole job: runs a pilot, and then plans, samples and revises until the goal is reached.
    ///
    /// A budget includes the pilot, and takes at most three rounds after it. For a target error,
    /// sampling goes on until the samples' own interval meets it. Targets come before the rest of a budget.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite) if the high-fidelity model diverges, any error
    /// of a model or the runner, and those of [`Planner::plan`](crate::Planner::plan).
    pub fn run(&self, runner: &dyn Runner, goal: Goal) -> Result<Results> {
        let (design, failed) = (self.design()?, FailedInputs::default());
        let source = Source::new(self, runner, &design, &failed)?;
        let results =
            Job::start(self, &design, &source, goal, false)?.run(&source, &failed, |_, _| false)?;
        Ok(results.expect("it does not pause"))
    }

    /// As [`run`](Self::run), from a pilot that has been run already, and with its sampling. Its cost
    /// counts.
    ///
    /// # Errors
    /// Those of [`run`](Self::run), and [`Error::Invalid`](crate::Error::Invalid) for a pilot that
    /// does not fit the models or the statistics.
    pub fn run_from(&self, runner: &dyn Runner, pilot: Pilot, goal: Goal) -> Result<Results> {
        let (design, failed) = (self.design()?, FailedInputs::default());
        let source = Source::new(self, runner, &design, &failed)?;
        self.check_pilot(&pilot, &source)?;
        let pilot = pilot.with_known_means(source.known_means())?;
        let results = Job::from_pilot(self, &design, &source, pilot, goal)?.run(
            &source,
            &failed,
            |_, _| false,
        )?;
        Ok(results.expect("it does not pause"))
    }

    /// The first step: runs every model on `samples` random samples, and measures undeclared costs.
    ///
    /// # Errors
    /// Those of [`run`](Self::run).
    pub fn pilot(&self, runner: &dyn Runner, samples: usize) -> Result<Pilot> {
        let (design, failed) = (self.design()?, FailedInputs::default());
        let source = Source::new(self, runner, &design, &failed)?;
        source.pilot((0..source.models.len()).collect(), (Stream::PILOT, samples), None)
    }

    /// The second step: plans for the statistics. Here a budget does not include the pilot, unless
    /// that is reused.
    ///
    /// The plan's cost counts all the runs of a sample. Its weights and variance are those of the
    /// mean of the first output; every other feature and output gets its own when it is executed.
    ///
    /// # Errors
    /// Those of [`Planner::plan`](crate::Planner::plan).
    pub fn plan(&self, pilot: &Pilot, goal: Goal) -> Result<Plan> {
        let (has_target, design) = (self.has_target(goal)?, self.design()?);
        let rules = (self.fixed_rules(Method::Blue), goal.rmse());
        let mut samples = self.samples(&design, rules, pilot.clone())?;
        if self.planner.method == Method::Auto {
            samples.learn();
        }
        let seeks_targets = has_target && (goal.budget().is_none() || samples.has_only_targets());
        let outlook = Estimator::new(&samples).outlook(seeks_targets);
        let costs = Vec::from_iter(pilot.costs().iter().map(|cost| cost * design.count() as f64));
        // The forecast is for a variance of 1. A quantile that the pilot cannot bound has the output's.
        let unit =
            Some(outlook.worst.std_error / outlook.variance.sqrt()).filter(|it| it.is_finite());
        let unit = unit.unwrap_or_else(|| pilot.covariance(0).variance(0).sqrt());
        let rmse = (outlook.worst.tolerance / unit).clamp(f64::MIN_POSITIVE, f64::MAX);
        let goal = match goal.budget() {
            Some(budget) if seeks_targets => Goal::Both { rmse, budget },
            Some(budget) => Goal::Budget(budget),
            None => Goal::Rmse(rmse),
        };
        let mut planner = self.planner.clone();
        if self.reuses(pilot) {
            *planner.paid.samples_mut(pilot.piloted().iter().collect()) += pilot.samples() as u64;
        }
        if pilot.models() == 1 {
            planner.models = None;
            planner.paid.groups.retain(|(models, _)| models == &[0]);
        }
        let known = Vec::from_iter(outlook.forecast.known_means.iter());
        let mut plan =
            planner.plan_with_known_means(&outlook.forecast.raw, &costs, &known, goal)?;
        if plan.method == Method::Auto {
            let least = |models: &[usize]| {
                planner.min_samples.max(*planner.clone().paid.samples_mut(models.to_vec()))
            };
            allow_for_jumps(&mut plan, &outlook.forecast, &costs, goal, least)?;
        }
        plan.weigh(&pilot.covariance(0), pilot.costs(), pilot.known());
        Ok(plan)
    }

    /// The third step: runs just a plan's samples and estimates, with weights from the pilot.
    ///
    /// Each seed gives an independent replicate.
    ///
    /// # Errors
    /// Those of [`run_from`](Self::run_from).
    pub fn execute(&self, runner: &dyn Runner, pilot: &Pilot, plan: &Plan) -> Result<Results> {
        let (design, failed) = (self.design()?, FailedInputs::default());
        let source = Source::new(self, runner, &design, &failed)?;
        self.check_pilot(pilot, &source)?;
        let declared = (0..pilot.models()).filter(|&model| source.models[model].mean.is_some());
        require!(
            pilot.known() == declared.collect(),
            "the models declare other means than the pilot knows of: run the pilot on these models"
        );
        check_plan(plan, pilot)?;
        let reuses = self.reuses(pilot);
        let is_reused = |models: &[usize]| reuses && ModelSet::of(models) == pilot.piloted();
        require!(
            !reuses
                || plan
                    .groups
                    .iter()
                    .any(|g| is_reused(&g.models) && g.samples >= pilot.samples() as u64),
            "the plan was not made to reuse this pilot: plan again"
        );
        let method = if reuses && plan.method != Method::Auto { Method::Blue } else { plan.method };
        let mut samples = self.samples(&design, (self.fixed_rules(method), None), pilot.clone())?;
        samples.series[0].is_counted = reuses;
        let mut counts = vec![pilot.samples() as u64];
        for group in &plan.groups {
            let mut series =
                Series::new(ModelSet::of(&group.models), group.stream(), Some(self.seed));
            series.is_fitted = false;
            samples.series.push(series);
            counts.push(group.samples - if is_reused(&group.models) { counts[0] } else { 0 });
        }
        runner.planned(plan);
        round::run(&source, &mut samples, &counts, Vec::new(), self.progress)?;

        let mut plan = plan.clone();
        plan.weigh(&pilot.covariance(0), pilot.costs(), pilot.known());
        let each =
            plan.groups.iter().map(|g| g.samples as f64 * group_cost(&g.models, pilot.costs()));
        plan.cost = each.sum::<f64>() * design.count() as f64;
        collect(&source, &samples, &Estimator::new(&samples), &failed, plan, samples.cost())
    }

    /// With one model there are no weights to fit, so the pilot always counts.
    fn reuses(&self, pilot: &Pilot) -> bool {
        self.reuse_pilot || pilot.models() == 1
    }

    fn fixed_rules(&self, method: Method) -> Rules {
        let (sampling, confidence) = (Sampling::Random, self.confidence);
        Rules {
            method,
            sampling,
            revises: false,
            uses_surrogates: false,
            tolerance: 0.0,
            confidence,
        }
    }

    fn check_pilot(&self, pilot: &Pilot, source: &Source) -> Result<()> {
        let (own, models) = (pilot.models(), source.models.len());
        require!(
            own == models || own == 1,
            "the pilot has {own} models and the study {models}: run a new pilot"
        );
        Ok(())
    }
}

/// Gives a plan other counts, if the disagreements that the pilot may have missed call for them.
fn allow_for_jumps(
    plan: &mut Plan,
    forecast: &Forecast,
    costs: &[f64],
    goal: Goal,
    least: impl Fn(&[usize]) -> u64,
) -> Result<()> {
    let slot = |group: &crate::plan::Group| {
        let (models, least) = (ModelSet::of(&group.models), Some(least(&group.models)));
        Slot { models, stream: group.stream(), samples: 0, least }
    };
    let allocation = Allocation {
        forecast,
        method: plan.method,
        costs,
        slots: plan.groups.iter().map(slot).collect(),
    };
    let within = |cost: f64| allocation.round(&allocation.relax(Limit::Cost(cost)), Some(cost));
    let meeting = goal
        .rmse()
        .map(|rmse| allocation.round(&allocation.relax(Limit::Variance(rmse * rmse)), None));
    let is_affordable =
        |counts: &Vec<f64>| goal.budget().is_none_or(|most| allocation.extra_cost(counts) <= most);
    let counts =
        meeting.filter(is_affordable).unwrap_or_else(|| within(goal.budget().unwrap_or(plan.cost)));
    let present = Vec::from_iter(plan.groups.iter().map(|group| group.samples as f64));
    if MATERIAL * allocation.variance(&counts) < allocation.variance(&present) {
        check_counts(&counts)?;
        plan.cost = allocation.extra_cost(&counts);
        plan.groups.iter_mut().zip(counts).for_each(|(group, count)| group.samples = count as u64);
    }
    Ok(())
}

/// Checks a plan that may have been edited or read from a file.
fn check_plan(plan: &Plan, pilot: &Pilot) -> Result<()> {
    for (index, group) in plan.groups.iter().enumerate() {
        let models = &group.models;
        require!(
            models.is_sorted_by(|a, b| a < b) && models.last().is_some_and(|&m| m < pilot.models()),
            "the group {models:?} must list some of the pilot's {} models in ascending order",
            pilot.models()
        );
        require!(
            group.samples > 0 && plan.groups[..index].iter().all(|other| other.models != *models),
            "the group {models:?} must appear once in the plan, with at least one sample"
        );
    }
    require!(
        Weighting::of(plan, pilot.costs()).fits(),
        "the plan's groups do not fit its method, or none has the high-fidelity model: plan again"
    );
    check_counts(&plan.groups.iter().map(|group| group.samples as f64).collect::<Vec<_>>())
}
