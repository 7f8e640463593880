//! The planner: the groups, counts and weights that meet a goal best, for independent samples.

use std::collections::BTreeMap;

use super::blue::Blue;
use super::counts::Limit;
use super::goal::{
    BUDGET_SLACK, Goal, by_cost, check_counts, check_problem, group_cost, too_many_samples,
};
use super::groups::{Group, LeftOut, Method, Plan, Reason};
use super::paid::Paid;
use super::problem::Problem;
use super::search;
use crate::covariance::Covariance;
use crate::error::{Error, Result, require};
use crate::ids::ModelSet;

/// The rules that a plan must follow.
#[derive(Clone, Debug, PartialEq)]
pub struct Planner {
    /// The method.
    pub method: Method,
    /// The fewest samples of a group in use: 5 by default. A group of one gives no interval.
    pub min_samples: u64,
    /// The low-fidelity models to choose from, or `None` for all. Model 0 is always used.
    pub models: Option<Vec<usize>>,
    /// Samples to build on. With any, every method takes the best weights for its groups.
    pub paid: Paid,
}

impl Default for Planner {
    fn default() -> Self {
        Self { method: Method::Auto, min_samples: 5, models: None, paid: Paid::default() }
    }
}

impl Planner {
    /// The plan for the mean of model 0, from the models' covariance and the cost of a run of each.
    ///
    /// # Errors
    /// [`Error::BudgetTooSmall`] with the least budget that would do, [`Error::OutOfReach`] beyond
    /// 10¹⁵ samples in a group, and [`Error::Invalid`] for a bad cost, goal or index, or more than
    /// 32 models.
    pub fn plan(&self, covariance: &Covariance, costs: &[f64], goal: Goal) -> Result<Plan> {
        self.plan_with_known_means(covariance, costs, &[], goal)
    }

    /// As [`plan`](Self::plan), where the means of the models in `known_means` are known exactly.
    ///
    /// Only [`Method::Auto`] and [`Method::Blue`] make use of that.
    ///
    /// # Errors
    /// Those of [`plan`](Self::plan).
    pub fn plan_with_known_means(
        &self,
        covariance: &Covariance,
        costs: &[f64],
        known_means: &[usize],
        goal: Goal,
    ) -> Result<Plan> {
        check_problem(covariance, costs, goal)?;
        if let Goal::Both { rmse, budget } = goal {
            let plan = |goal| self.plan_with_known_means(covariance, costs, known_means, goal);
            let enough = plan(Goal::Rmse(rmse)).ok().filter(|plan| plan.cost <= budget);
            return enough.map_or_else(|| plan(Goal::Budget(budget)), Ok);
        }
        let known_means = ModelSet::checked(known_means, costs.len())?;
        require!(!known_means.contains(0), "the high-fidelity model cannot have a known mean");
        let order = by_cost(costs);
        let is_noisy = covariance.samples(0).is_some() && self.method == Method::Auto;
        let problem =
            self.problem(Blue { covariance, order: &order, known_means, is_noisy }, costs, goal)?;
        let best = search::best(&problem, self.method).ok_or_else(|| self.failure(costs, goal))?;
        let counts = best.solution.counts;
        check_counts(&counts)?;
        let is_plain = best.groups == [ModelSet::HIGH_FIDELITY];
        let method = if is_plain { Method::Mc } else { problem.weighting(self.method) };
        let unused = (0..costs.len()).filter(|&m| !ModelSet::union(&best.groups).contains(m));
        let explain = |model| LeftOut { model, reason: self.reason(&problem, &best.groups, model) };
        let left_out = unused.map(explain).collect();
        let group = |(models, count): (&ModelSet, f64)| Group {
            models: models.iter().collect(),
            samples: count as u64,
            weights: Vec::new(),
        };
        let groups: Vec<_> = best.groups.iter().zip(counts).map(group).collect();
        let cost = groups.iter().map(|g| g.samples as f64 * group_cost(&g.models, costs)).sum();
        let mut plan = Plan { method, groups, cost, variance: 0.0, left_out };
        plan.weigh(covariance, costs, known_means);
        Ok(plan)
    }

    /// The cost of the smallest valid plan: what is paid for, and the high-fidelity floor.
    pub(crate) fn least_cost(&self, costs: &[f64]) -> f64 {
        let paid = || self.paid.groups.iter().filter(|(_, samples)| *samples > 0);
        let cost = |(models, samples): &(Vec<usize>, u64)| {
            self.min_samples.max(*samples) as f64 * group_cost(models, costs)
        };
        let covered = paid().any(|(models, _)| models.contains(&0));
        paid().map(cost).sum::<f64>()
            + if covered { 0.0 } else { self.min_samples as f64 * costs[0] }
    }

    fn failure(&self, costs: &[f64], goal: Goal) -> Error {
        match goal {
            Goal::Budget(budget) if budget < self.least_cost(costs) => {
                Error::BudgetTooSmall { budget, least: self.least_cost(costs) }
            }
            _ => too_many_samples(),
        }
    }

    fn problem<'a>(&self, blue: Blue<'a>, costs: &[f64], goal: Goal) -> Result<Problem<'a>> {
        require!(self.min_samples > 0, "the least number of samples of a group must be at least 1");
        let allowed = match &self.models {
            Some(models) => ModelSet::checked(models, costs.len())?,
            None => (0..costs.len()).collect(),
        };
        let covariance = blue.covariance;
        let varies = |m: usize| covariance.variance(m) > 0.0 && covariance.variance(0) > 0.0;
        let mut paid = BTreeMap::new();
        for (models, samples) in self.paid.groups.iter().filter(|(_, samples)| *samples > 0) {
            paid.insert(ModelSet::checked(models, costs.len())?, *samples as f64);
        }
        Ok(Problem {
            blue,
            costs: costs.iter().map(|cost| cost / costs[0]).collect(),
            candidates: allowed.iter().filter(|&model| varies(model)).chain([0]).collect(),
            paid,
            floor: self.min_samples as f64,
            limit: match goal {
                Goal::Budget(budget) | Goal::Both { budget, .. } => {
                    Limit::Cost(budget / costs[0] * BUDGET_SLACK)
                }
                Goal::Rmse(rmse) => Limit::Variance((rmse / covariance.variance(0).sqrt()).powi(2)),
                Goal::Targets => {
                    return Err(Error::Invalid(
                        "a planner needs a budget or a target error".into(),
                    ));
                }
            },
            // A pilot's own error is far above what a long search would gain.
            tolerance: if blue.is_noisy { 2e-3 } else { 5e-5 },
            informations: Default::default(),
        })
    }

    fn reason(&self, problem: &Problem, groups: &[ModelSet], model: usize) -> Reason {
        let covariance = problem.blue.covariance;
        let listed = self.models.as_ref().is_none_or(|models| models.contains(&model));
        let is_twin = |&other: &usize| covariance.correlation(model, other).abs() > 1.0 - 1e-9;
        let twin = ModelSet::union(groups).iter().skip(1).find(is_twin);
        let (correlation, relative_cost) = (covariance.correlation(0, model), problem.costs[model]);
        let explained = correlation * correlation;
        if self.method == Method::Mc || !listed {
            Reason::Excluded
        } else if covariance.variance(0) == 0.0 {
            Reason::NoVariance
        } else if covariance.variance(model) == 0.0 {
            Reason::Constant
        } else if let Some(of) = twin {
            Reason::Duplicate { of }
        } else if (1.0 - explained).sqrt() + (relative_cost * explained).sqrt() >= 1.0 {
            Reason::TooWeak { correlation, relative_cost }
        } else {
            Reason::Outdone
        }
    }
}
