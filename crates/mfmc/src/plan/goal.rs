//! Goals, costs, and their limits.

use serde::{Deserialize, Serialize};

use crate::covariance::Covariance;
use crate::error::{Error, Result, require};
use crate::ids::MAX_MODELS;

/// The most samples in a group. Counts are exact in an `f64` up to 9e15.
pub(super) const MAX_SAMPLES: f64 = 1e15;
/// The factor on a budget that lets a plan spend exactly all of it, despite rounding.
pub(crate) const BUDGET_SLACK: f64 = 1.0 + 8.0 * f64::EPSILON;

/// When to stop sampling.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The least variance for this cost, in the units of the models' costs.
    Budget(f64),
    /// The least cost for this standard error. In a [`Study`](crate::Study) it bounds every
    /// estimate of the first statistic, for every output that has no target of its own.
    Rmse(f64),
    /// Whichever of the two is reached first.
    Both {
        /// The standard error to reach.
        rmse: f64,
        /// The most to spend on it.
        budget: f64,
    },
    /// The least cost for the targets that a [`Study`](crate::Study) holds itself: its
    /// `relative_error`, and those of its `outputs`. These also count beside any other goal.
    Targets,
}

impl Goal {
    pub(crate) fn budget(self) -> Option<f64> {
        match self {
            Self::Budget(budget) | Self::Both { budget, .. } => Some(budget),
            Self::Rmse(_) | Self::Targets => None,
        }
    }

    pub(crate) fn rmse(self) -> Option<f64> {
        match self {
            Self::Rmse(rmse) | Self::Both { rmse, .. } => Some(rmse),
            Self::Budget(_) | Self::Targets => None,
        }
    }

    pub(crate) fn check(self) -> Result<()> {
        for (name, value) in [("budget", self.budget()), ("target error", self.rmse())] {
            let value = value.unwrap_or(1.0);
            require!(
                value > 0.0 && value.is_finite(),
                "the {name} must be positive and finite, not {value}"
            );
        }
        Ok(())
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

pub(super) fn too_many_samples() -> Error {
    Error::OutOfReach("it takes more than 1e15 samples; lower the budget or raise the target error")
}

pub(super) fn check_problem(covariance: &Covariance, costs: &[f64], goal: Goal) -> Result<()> {
    check_costs(costs, covariance.models())?;
    goal.check()
}

/// The models from the cheapest up, with the high-fidelity one last whatever its cost.
pub(crate) fn by_cost(costs: &[f64]) -> Vec<usize> {
    let mut order: Vec<usize> = (1..costs.len()).rev().collect();
    order.sort_by(|&a, &b| costs[a].total_cmp(&costs[b]));
    order.push(0);
    order
}
