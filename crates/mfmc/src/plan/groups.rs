//! A plan, as plain data.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::blue::{Blue, PerModel};
use super::chain;
use super::goal::by_cost;
use crate::covariance::Covariance;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::points::REPLICATES;

/// How groups and weights are chosen. Every method selects the models that it uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// [`Blue`](Self::Blue), with an allowance for the noise of the pilot. Its choices include
    /// the groups of all other methods.
    #[default]
    Auto,
    /// The multilevel best linear unbiased estimator (Schaden and Ullmann 2020): any groups, with
    /// the best weights for the covariance as given.
    Blue,
    /// Multi-fidelity Monte Carlo (Peherstorfer, Willcox and Gunzburger 2016): nested samples, with
    /// a control variate for each model.
    Mfmc,
    /// Multilevel Monte Carlo (Giles 2008): differences of models that are neighbours in cost.
    Mlmc,
    /// Plain Monte Carlo on the high-fidelity model.
    Mc,
}

/// Models that run on the same samples.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Group {
    /// The models' indices, in ascending order.
    pub models: Vec<usize>,
    /// The number of samples.
    pub samples: u64,
    /// The weight of each model's mean over these samples.
    pub weights: Vec<f64>,
}

impl Group {
    /// The stream of the group's independent random samples.
    pub fn stream(&self) -> Stream {
        Stream::production(ModelSet::of(&self.models))
    }
}

/// What to run, and how to combine it.
///
/// The estimate of the mean is the sum of weight × mean over all groups and their models, with a
/// known mean subtracted first. Groups are independent. The weights of model 0 add up to 1, and
/// those of any other whose mean is not known to 0, which makes the estimate unbiased.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// The method that gives the weights.
    pub method: Method,
    /// The groups.
    pub groups: Vec<Group>,
    /// The cost of all the groups' runs.
    pub cost: f64,
    /// The predicted variance of the estimate.
    pub variance: f64,
    /// The models that no group uses, each with the reason.
    pub left_out: Vec<LeftOut>,
}

impl Plan {
    /// The number of samples on which a model runs: the paper's m.
    pub fn samples(&self, model: usize) -> u64 {
        let groups = self.groups.iter().filter(|group| group.models.contains(&model));
        groups.map(|group| group.samples).sum()
    }

    /// The variance of the mean, with these weights, if the models have this covariance.
    ///
    /// It is Σ wᵀ C w / m over the groups. For MFMC that is the paper's eq. 6.
    ///
    /// # Panics
    /// If the plan uses a model that the covariance lacks.
    pub fn variance_under(&self, covariance: &Covariance) -> f64 {
        let share = |group: &Group| {
            covariance.variance_of_sum(&group.models, &group.weights) / group.samples as f64
        };
        self.groups.iter().map(share).sum()
    }

    /// Sets the weights, and the variance, to those for the mean under this covariance.
    pub(crate) fn weigh(&mut self, covariance: &Covariance, costs: &[f64], known_means: ModelSet) {
        let weights = Weighting::of(self, costs).weights(covariance, known_means);
        for (group, weights) in self.groups.iter_mut().zip(weights) {
            group.weights = weights;
        }
        self.variance = self.variance_under(covariance);
    }
}

/// A model that a plan does not use.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LeftOut {
    /// The model's index.
    pub model: usize,
    /// Why not.
    pub reason: Reason,
}

/// Why a plan does not use a model. It displays as a clause, such as "its output is constant".
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    /// The method or the list of models rules it out.
    Excluded,
    /// The budget does not pay for a pilot.
    NoPilot,
    /// Its output does not vary, or it always failed.
    Constant,
    /// The high-fidelity output does not vary, so there is nothing to explain.
    NoVariance,
    /// It carries the same information as a model in use.
    Duplicate {
        /// That model's index.
        of: usize,
    },
    /// Even on its own it would not repay its cost (the paper's eq. 12).
    TooWeak {
        /// Its correlation with the high-fidelity model.
        correlation: f64,
        /// Its cost over that of the high-fidelity model.
        relative_cost: f64,
    },
    /// It could help, but not enough for its cost beside the groups in use, at this goal.
    Outdone,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Excluded => write!(f, "the method or the list of models excludes it"),
            Self::NoPilot => write!(f, "the budget is too small to pay for a pilot"),
            Self::Constant => write!(f, "its output is constant, or it always failed"),
            Self::NoVariance => write!(f, "the high-fidelity output does not vary"),
            Self::Duplicate { of } => write!(f, "it duplicates model {of}"),
            Self::TooWeak { correlation, relative_cost } => write!(
                f,
                "a correlation of {correlation:.3} is too weak for {relative_cost:.2e} of the \
                 high-fidelity cost"
            ),
            Self::Outdone => write!(f, "the same cost does more in the models that are used"),
        }
    }
}

/// A method's rule for the weights of fixed groups, which applies to any covariance.
pub(crate) struct Weighting {
    method: Method,
    pub(crate) groups: Vec<ModelSet>,
    counts: Vec<f64>,
    order: Vec<usize>,
}

impl Weighting {
    /// For groups with their counts.
    ///
    /// On scrambled points a large group is worth more than its count, and pooling it with a small
    /// one would spoil that. Their variance is taken to fall as 1/n², halfway through its range.
    pub(crate) fn new(
        method: Method,
        groups: impl Iterator<Item = (ModelSet, f64, Sampling)>,
        costs: &[f64],
    ) -> Self {
        let worth = |(models, count, sampling): (ModelSet, f64, Sampling)| match sampling {
            Sampling::Random => (models, count),
            Sampling::Sobol => (models, count * (count / REPLICATES as f64).max(1.0)),
        };
        let (groups, counts) = groups.map(worth).unzip();
        Self { method, groups, counts, order: by_cost(costs) }
    }

    pub(crate) fn of(plan: &Plan, costs: &[f64]) -> Self {
        let each = |g: &Group| (ModelSet::of(&g.models), g.samples as f64, Sampling::Random);
        Self::new(plan.method, plan.groups.iter().map(each), costs)
    }

    /// Takes out the cheap models that only one group has. Nothing tells their means, so they have
    /// no weight, and a regression is better without them.
    pub(crate) fn pruned(mut self, known_means: ModelSet) -> Self {
        let all = self.groups.clone();
        let is_of_use = |&model: &usize| {
            let groups = all.iter().filter(|group| group.contains(model)).count();
            model == 0 || groups > 1 || known_means.contains(model)
        };
        for group in &mut self.groups {
            let kept: ModelSet = group.iter().filter(is_of_use).collect();
            *group = if kept.is_empty() { *group } else { kept };
        }
        self
    }

    /// The dearest model of a group, which the others are regressors for.
    pub(crate) fn leader(&self, group: usize) -> usize {
        self.order.iter().copied().rfind(|&model| self.groups[group].contains(model)).unwrap_or(0)
    }

    /// Whether the groups are those that the method's weights are defined for.
    pub(crate) fn fits(&self) -> bool {
        let chain = chain::chain_of(&self.groups);
        match self.method {
            Method::Mfmc => {
                chain.first() == Some(&0) && chain::nested_groups(&chain) == self.groups
            }
            Method::Mlmc => chain.first() == Some(&0) && chain::level_groups(&chain) == self.groups,
            _ => ModelSet::union(&self.groups).contains(0),
        }
    }

    /// The weights of each group's models, in ascending order of the models.
    pub(crate) fn weights(&self, covariance: &Covariance, known_means: ModelSet) -> Vec<Vec<f64>> {
        let chain = || chain::chain_of(&self.groups);
        let weights = match self.method {
            Method::Mfmc => chain::nested_weights(covariance, &chain(), &self.counts),
            Method::Mlmc => chain::level_weights(&chain()),
            Method::Auto | Method::Blue | Method::Mc => self.best_weights(covariance, known_means),
        };
        let of_group = |(group, weights): (&ModelSet, PerModel)| {
            group.iter().map(|model| weights[model]).collect()
        };
        self.groups.iter().zip(weights).map(of_group).collect()
    }

    fn best_weights(&self, covariance: &Covariance, known_means: ModelSet) -> Vec<PerModel> {
        let is_noisy = self.method == Method::Auto;
        let blue = Blue { covariance, order: &self.order, known_means, is_noisy };
        let mut weights = blue.weights(&self.groups, &self.counts);
        for group in &mut weights {
            for (model, weight) in group.iter_mut().enumerate().take(covariance.models()) {
                *weight *= covariance.inverse_scale(model);
            }
        }
        weights
    }
}
