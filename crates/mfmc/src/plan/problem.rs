//! An allocation problem, free of units, and the designs that its lists of groups give.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use super::blue::{Blue, Information};
use super::chain;
use super::counts::{Design, Limit, Scheme};
use super::groups::Method;
use crate::ids::ModelSet;

/// A choice of groups to make.
pub(super) struct Problem<'a> {
    pub(super) blue: Blue<'a>,
    /// Each model's cost, over that of the high-fidelity one.
    pub(super) costs: Vec<f64>,
    /// The models that may be used.
    pub(super) candidates: ModelSet,
    pub(super) paid: BTreeMap<ModelSet, f64>,
    /// The least count of a group in use.
    pub(super) floor: f64,
    pub(super) limit: Limit,
    pub(super) tolerance: f64,
    pub(super) informations: RefCell<HashMap<ModelSet, Rc<Information>>>,
}

impl Problem<'_> {
    pub(super) fn cost(&self, group: ModelSet) -> f64 {
        group.iter().map(|model| self.costs[model]).sum()
    }

    pub(super) fn information(&self, group: ModelSet) -> Rc<Information> {
        let mut cache = self.informations.borrow_mut();
        Rc::clone(cache.entry(group).or_insert_with(|| Rc::new(self.blue.information(group))))
    }

    /// The groups with those already paid for, each once, from the dearest to the cheapest.
    pub(super) fn complete(&self, mut groups: Vec<ModelSet>) -> Vec<ModelSet> {
        // A group tells nothing unless it has a model whose mean is unknown.
        groups.retain(|group| !group.without(self.blue.known_means).is_empty());
        groups.extend(self.paid.keys());

        groups.sort_by_cached_key(|&g| (std::cmp::Reverse(sort_key(self.cost(g))), g));
        groups.dedup();
        groups
    }

    /// The models from the cheapest up, with the high-fidelity one last.
    pub(super) fn by_rising_cost(&self, models: ModelSet) -> Vec<usize> {
        self.blue.order.iter().copied().filter(|&model| models.contains(model)).collect()
    }

    /// The method whose weights a plan by `method` takes. Groups that are paid for need not fit a
    /// chain, and only the best weights are defined for any groups.
    pub(super) fn weighting(&self, method: Method) -> Method {
        if method == Method::Auto || self.paid.is_empty() { method } else { Method::Blue }
    }

    /// The groups in which `method` samples these models.
    pub(super) fn chain(&self, method: Method, models: ModelSet) -> Vec<ModelSet> {
        let groups = if method == Method::Mlmc {
            let mut levels = self.by_rising_cost(models);
            levels.reverse();
            chain::level_groups(&levels)
        } else {
            chain::nested_groups(&chain::by_correlation(self.blue.covariance, models))
        };
        if self.paid.is_empty() { groups } else { self.complete(groups) }
    }

    /// The problem of the counts of these groups, under the weights of `method`.
    pub(super) fn design(&self, method: Method, groups: &[ModelSet]) -> Design {
        let covariance = self.blue.covariance;
        let scheme = match method {
            Method::Mfmc => Scheme::Nested {
                steps: chain::explained_steps(covariance, &chain::chain_of(groups)),
            },
            Method::Mlmc => Scheme::Fixed {
                variances: chain::level_variances(covariance, &chain::chain_of(groups)),
            },
            Method::Auto | Method::Blue | Method::Mc => Scheme::Best {
                models: covariance.models(),
                informations: groups.iter().map(|&group| self.information(group)).collect(),
            },
        };
        Design {
            scheme,
            costs: groups.iter().map(|&group| self.cost(group)).collect(),
            lower: groups.iter().map(|&group| self.paid_for(group).max(self.floor)).collect(),
            limit: self.limit,
            tolerance: self.tolerance,
        }
    }

    pub(super) fn paid_for(&self, group: ModelSet) -> f64 {
        self.paid.get(&group).copied().unwrap_or(0.0)
    }
}

/// A key that sorts positive numbers. Single precision makes equal ones tie in any units.
pub(super) fn sort_key(value: f64) -> u32 {
    (value as f32).to_bits()
}
