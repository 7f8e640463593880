//! The choice of groups, sample counts and weights that meets a goal best.
//!
//! `search` chooses the groups, starting from `relaxation` and moving among `neighbours`; `counts`
//! gives them samples; `blue` and `chain` give them weights.

mod blue;
mod chain;
mod counts;
mod neighbours;
mod paid;
mod paper;
mod plan;
mod problem;
mod relaxation;
mod search;

use std::collections::BTreeMap;

pub(crate) use crate::ids::{MAX_MODELS, ModelSet};
use blue::Blue;
use counts::Limit;
pub(crate) use counts::top_up;
pub use paid::Paid;
pub use paper::MfmcOptimum;
pub(crate) use plan::Weighting;
pub use plan::{Group, LeftOut, Method, Plan, Reason};
use problem::Problem;
use serde::{Deserialize, Serialize};

use crate::covariance::Covariance;
use crate::error::{Error, Result, require};

/// The most samples in a group. Counts are exact in an `f64` up to 9e15.
pub(crate) const MAX_SAMPLES: f64 = 1e15;
/// The factor on a budget that lets a plan spend exactly all of it, despite rounding.
pub(crate) const BUDGET_SLACK: f64 = 1.0 + 8.0 * f64::EPSILON;

/// When to stop sampling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The least variance for this cost, in the units of the models' costs.
    Budget(f64),
    /// The least cost for this standard error. In a [`Study`](crate::Study) it bounds every
    /// estimate of the first statistic, for every output.
    Rmse(f64),
}

impl Goal {
    pub(crate) fn check(self) -> Result<()> {
        let (name, value) = match self {
            Self::Budget(budget) => ("budget", budget),
            Self::Rmse(rmse) => ("target error", rmse),
        };
        require!(
            value > 0.0 && value.is_finite(),
            "the {name} must be positive and finite, not {value}"
        );
        Ok(())
    }
}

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
        let known_means = ModelSet::checked(known_means, costs.len())?;
        require!(!known_means.contains(0), "the high-fidelity model cannot have a known mean");
        let order = by_cost(costs);
        let pilot = covariance.samples().filter(|_| self.method == Method::Auto);
        let problem =
            self.problem(Blue { covariance, order: &order, known_means, pilot }, costs, goal)?;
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
                Goal::Budget(budget) => Limit::Cost(budget / costs[0] * BUDGET_SLACK),
                Goal::Rmse(rmse) => Limit::Variance((rmse / covariance.variance(0).sqrt()).powi(2)),
            },
            // A pilot's own error is far above what a long search would gain.
            tolerance: if blue.pilot.is_some() { 2e-3 } else { 5e-5 },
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

/// The cost of one sample of a group.
pub(crate) fn group_cost(models: &[usize], costs: &[f64]) -> f64 {
    models.iter().filter_map(|&model| costs.get(model)).sum()
}

pub(crate) fn check_costs(costs: &[f64], models: usize) -> Result<()> {
    require!((1..=MAX_MODELS).contains(&models), "give 1 to {MAX_MODELS} models, not {models}");
    require!(
        costs.len() == models,
        "there are {} costs for {models} models: give one each",
        costs.len()
    );
    for (model, &cost) in costs.iter().enumerate() {
        require!(
            cost > 0.0 && cost.is_finite(),
            "the cost of model {model} must be positive and finite, not {cost}"
        );
    }
    Ok(())
}

pub(crate) fn check_counts(counts: &[f64]) -> Result<()> {
    if counts.iter().all(|&count| count <= MAX_SAMPLES) { Ok(()) } else { Err(too_many_samples()) }
}

fn too_many_samples() -> Error {
    Error::OutOfReach("it takes more than 1e15 samples; lower the budget or raise the target error")
}

fn check_problem(covariance: &Covariance, costs: &[f64], goal: Goal) -> Result<()> {
    check_costs(costs, covariance.models())?;
    goal.check()
}

/// The models from the cheapest up, with the high-fidelity one last whatever its cost.
fn by_cost(costs: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (1..costs.len()).rev().collect();
    order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    order.push(0);
    order
}
