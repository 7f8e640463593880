//! A study's decisions before production: how large a pilot to run, and what plan it leads to.

use rayon::prelude::*;

use crate::allocation::{BUDGET_SLACK, Goal, Group, LeftOut, Method, Plan, Planner, Reason};
use crate::covariance::Covariance;
use crate::error::{Error, Result, require};
use crate::estimator::{Estimator, Layout, OUTPUTS_PER_TASK, Survey};
use crate::model::ModelInfo;
use crate::pilot::Pilot;
use crate::source::Source;
use crate::statistic::Statistic;
use crate::study::Study;

/// The size of the first pilot, when no budget and costs say more.
const FIRST_PILOT: usize = 16;
/// The largest first pilot. A larger one waits until the plan shows that it pays.
const LARGEST_FIRST_PILOT: usize = 64;
/// The largest part of a budget that goes to the pilot.
const PILOT_SHARE: f64 = 1.0 / 3.0;
/// The most values of one model that the pilot grows to.
const PILOT_VALUES: usize = 1 << 18;

/// A study with its layout.
pub(crate) struct Planning<'a> {
    study: &'a Study<'a>,
    layout: &'a Layout,
    /// The number of runs in a sample.
    runs: f64,
}

impl<'a> Planning<'a> {
    pub(crate) fn new(study: &'a Study<'a>, layout: &'a Layout) -> Self {
        Self { study, layout, runs: layout.points.count() as f64 }
    }

    /// Whether the pilot's samples count in the estimate. With one model there are no weights to
    /// fit, so they always do.
    pub(crate) fn reuses(&self, pilot: &Pilot) -> bool {
        self.study.reuse_pilot || pilot.models() == 1
    }

    pub(crate) fn check(&self, pilot: &Pilot, models: usize) -> Result<()> {
        require!(
            pilot.models() == models || pilot.models() == 1,
            "the pilot has {} models and the study {models}: run a new pilot",
            pilot.models()
        );
        require!(
            self.layout.points.factors.is_empty() || *pilot.points() == self.layout.points,
            "the pilot was not run for these Sobol indices: run a new one with them"
        );
        Ok(())
    }

    /// The number of models and of samples in the first pilot.
    pub(crate) fn first_pilot(&self, models: &[ModelInfo], goal: Goal) -> Result<(usize, usize)> {
        let Study { planner, pilot_size, .. } = self.study;
        let count = if planner.method == Method::Mc { 1 } else { models.len() };
        let declared = models[..count].iter().map(|model| Some(model.cost? * self.runs));
        let (Goal::Budget(budget), Some(costs)) = (goal, declared.collect::<Option<Vec<_>>>())
        else {
            // Until the costs are measured, nothing says how much of a budget a pilot takes.
            let unpriced = matches!(goal, Goal::Budget(_));
            let samples = if unpriced { FIRST_PILOT / 2 } else { FIRST_PILOT.max(2 * count + 4) };
            return Ok((count, pilot_size.unwrap_or(samples.max(self.fewest_samples(count)))));
        };
        let chosen = pilot_size.map(|samples| (count, samples));
        let (count, samples) = chosen.unwrap_or_else(|| self.affordable_pilot(&costs, budget));
        self.check_budget(&costs[..count], samples, budget)?;
        Ok((count, samples))
    }

    /// The smallest pilot that supports a regression on all the cheap models, and wastes no run.
    fn fewest_samples(&self, models: usize) -> usize {
        (models + 3).max(self.study.planner.paid.pilot)
    }

    /// The first pilot for a budget. If that is too small, the pilot starts plain Monte Carlo.
    fn affordable_pilot(&self, costs: &[f64], budget: f64) -> (usize, usize) {
        let (models, paid) = (costs.len(), &self.study.planner.paid);
        let affordable = budget / costs.iter().sum::<f64>();
        let has_begun = paid.groups.iter().any(|(models, _)| models != &[0]);
        if models > 1 && (has_begun || PILOT_SHARE * affordable >= (models + 3) as f64) {
            let best = best_pilot_size(2, affordable).max(10.0).min(PILOT_SHARE * affordable);
            return (
                models,
                (best as usize).min(LARGEST_FIRST_PILOT).max(self.fewest_samples(models)),
            );
        }
        let fresh = if paid.groups.is_empty() { budget * BUDGET_SLACK / costs[0] } else { 0.0 };
        (1, (fresh as usize).clamp(2, LARGEST_FIRST_PILOT).max(paid.pilot))
    }

    fn check_budget(&self, costs: &[f64], samples: usize, budget: f64) -> Result<()> {
        let least = self.least_budget(costs, samples);
        if budget * BUDGET_SLACK < least {
            Err(Error::BudgetTooSmall { budget, least })
        } else {
            Ok(())
        }
    }

    /// The cost of a pilot and the smallest plan after it, from the cost of a sample of each model.
    fn least_budget(&self, costs: &[f64], samples: usize) -> f64 {
        let reuses = self.study.reuse_pilot || costs.len() == 1;
        let pilot = if reuses { 0.0 } else { samples as f64 * costs.iter().sum::<f64>() };
        pilot + self.planner(reuses.then_some((costs.len(), samples))).least_cost(costs)
    }

    /// The study's planner, with a reused pilot of so many models and samples as paid for.
    fn planner(&self, reused: Option<(usize, usize)>) -> Planner {
        let mut planner = self.study.planner.clone();
        if let Some((models, samples)) = reused {
            *planner.paid.samples_mut((0..models).collect()) += samples as u64;
            if models == 1 {
                planner.models = None;
                planner.paid.groups.retain(|(models, _)| models == &[0]);
            }
        }
        planner
    }

    /// Enlarges the pilot while that pays, and returns it with the plan for the rest of the goal.
    pub(crate) fn settle(
        &self,
        source: &Source,
        mut pilot: Pilot,
        goal: Goal,
    ) -> Result<(Pilot, Plan)> {
        loop {
            let mut plan = self.plan(&pilot, self.rest(&pilot, goal)?)?;
            if let Some(samples) = self.larger_pilot(&pilot, &plan, goal) {
                pilot = source.grow(pilot, samples)?;
                continue;
            }
            let excluded = self.study.planner.method == Method::Mc;
            let reason = if excluded { Reason::Excluded } else { Reason::NoPilot };
            let unpiloted = pilot.models()..source.models.len();
            plan.left_out.extend(unpiloted.map(|model| LeftOut { model, reason }));
            return Ok((pilot, plan));
        }
    }

    fn sample_costs(&self, pilot: &Pilot) -> Vec<f64> {
        pilot.costs().iter().map(|cost| cost * self.runs).collect()
    }

    /// What is left of a goal after the pilot.
    fn rest(&self, pilot: &Pilot, goal: Goal) -> Result<Goal> {
        let Goal::Budget(budget) = goal else { return Ok(goal) };
        self.check_budget(&self.sample_costs(pilot), pilot.samples(), budget)?;
        if self.reuses(pilot) {
            return Ok(goal);
        }
        let smallest = self.study.planner.least_cost(&self.sample_costs(pilot));
        Ok(Goal::Budget((budget - pilot.cost()).max(smallest)))
    }

    /// The size to enlarge the pilot to, if that is worth another round.
    fn larger_pilot(&self, pilot: &Pilot, plan: &Plan, goal: Goal) -> Option<usize> {
        let can_grow = self.study.pilot_size.is_none() && *pilot.points() == self.layout.points;
        if !can_grow || pilot.models() == 1 {
            return None;
        }
        let costs = self.sample_costs(pilot);
        let affordable = plan.cost / costs.iter().sum::<f64>();
        let used = pilot.models() - plan.left_out.len();
        let most = (PILOT_VALUES / (pilot.outputs() * self.layout.points.count()))
            .max(LARGEST_FIRST_PILOT);
        let samples =
            (best_pilot_size(used, affordable) as usize).min(16 * pilot.samples()).min(most);
        let fits = match goal {
            Goal::Budget(budget) => self.least_budget(&costs, samples) <= budget,
            Goal::Rmse(_) => true,
        };
        (fits && 2 * samples >= 3 * pilot.samples()).then_some(samples)
    }

    pub(crate) fn plan(&self, pilot: &Pilot, goal: Goal) -> Result<Plan> {
        let all = &self.study.statistics[..];
        let statistics = if let Goal::Rmse(_) = goal { &all[..1] } else { all };
        let outputs = (0..pilot.outputs()).into_par_iter().with_min_len(OUTPUTS_PER_TASK);
        let each: Vec<Covariance> = outputs
            .map(|output| Survey::new(pilot, self.layout, output).pooled(self.layout, statistics))
            .collect();
        let pooled = Covariance::pooled(&each.iter().map(|part| (1.0, part)).collect::<Vec<_>>());
        let goal = match goal {
            Goal::Rmse(target) => Goal::Rmse((target / self.spread(pilot)).min(f64::MAX)),
            budget => budget,
        };
        let only_means = statistics.iter().all(|statistic| *statistic == Statistic::Mean);
        let known: Vec<usize> = pilot.known_means().iter().filter(|_| only_means).collect();
        let planner = self.planner(self.reuses(pilot).then_some((pilot.models(), pilot.samples())));
        let mut plan =
            planner.plan_with_known_means(&pooled, &self.sample_costs(pilot), &known, goal)?;
        let means = &Survey::new(pilot, self.layout, 0).features[0];
        plan.weigh(means, pilot.costs(), pilot.known_means());
        Ok(plan)
    }

    /// The standard error of the first statistic under plain Monte Carlo, times √samples.
    fn spread(&self, pilot: &Pilot) -> f64 {
        let group = Group { models: vec![0], samples: pilot.samples() as u64, weights: vec![1.0] };
        let plain = Plan {
            method: Method::Mc,
            groups: vec![group],
            cost: 0.0,
            variance: 0.0,
            left_out: vec![],
        };
        let estimator = Estimator::new(self.layout, pilot, &plain, None);
        let mut tally = estimator.empty_tally(0);
        estimator.add_pilot(0, pilot, &mut tally);
        let spread = |statistic: &Statistic| {
            let shortfall = estimator.shortfall(std::slice::from_ref(&tally), statistic);
            shortfall.map_or(0.0, |s| s.std_error * (pilot.samples() as f64).sqrt())
        };
        // A quantile that the pilot cannot bound starts from the output's own spread.
        Some(spread(&self.study.statistics[0]))
            .filter(|s| s.is_finite())
            .unwrap_or_else(|| spread(&Statistic::Mean))
    }
}

/// The pilot size n that minimises n + N (1 + κ / n): its own cost, plus that of a production worth
/// N pilot samples which the pilot's noise makes dearer. Each model in use adds about 2 to κ, for
/// the errors of its weight and of its count.
fn best_pilot_size(models_in_use: usize, production: f64) -> f64 {
    (2.0 * models_in_use as f64 * production).sqrt()
}
