//! Promising lists of groups, from the convex problem in which any group may have any real count.

use super::blue::System;
use super::counts::Limit;
use super::groups::Method;
use super::problem::Problem;
use crate::ids::ModelSet;

/// Up to this many models, every group is tried.
pub(super) const EXHAUSTIVE_MODELS: usize = 8;
/// With more models, the number of groups that join the pool in a round. Twice as many stay in it.
const POOL: usize = 150;
/// The steps of the relaxation over one pool.
const STEPS: usize = 60;

/// Groups, each with its real count.
pub(super) type Sampled = Vec<(ModelSet, f64)>;

/// Lists of groups to start a search from.
pub(super) fn seeds(problem: &Problem) -> [Sampled; 3] {
    let mut relaxed = solve(problem);
    relaxed.sort_by(|a, b| b.1.total_cmp(&a.1));
    // A count below the floor may be better raised to it, or dropped.
    [(1, 0.5), (1, 0.02), (2, 0.5)]
        .map(|(per_leader, part)| gather(problem, &relaxed, per_leader, part * problem.floor))
}

/// Gathers the samples that the relaxation spreads over many similar groups.
///
/// A group's leader is its dearest model. Each leader's samples go to its `per_leader` first
/// groups, which are kept if they then have more than `least`. One high-fidelity group always is.
fn gather(problem: &Problem, relaxed: &Sampled, per_leader: usize, least: f64) -> Sampled {
    let order = problem.blue.order;
    let leader = |group: ModelSet| order.iter().rfind(|&&model| group.contains(model));
    let mut seed = Sampled::new();
    for model in order {
        let led = || relaxed.iter().filter(|(group, _)| leader(*group) == Some(model));
        let total: f64 = led().map(|(_, count)| count).sum();
        let kept: f64 = led().take(per_leader).map(|(_, count)| count).sum();
        for (rank, &(group, count)) in led().take(per_leader).enumerate() {
            let count = count * total / kept;
            if count > least || (*model == 0 && rank == 0) {
                seed.push((group, count));
            }
        }
    }
    seed
}

/// The relaxation over every group or, for many models, over a pool that is renewed by price.
fn solve(problem: &Problem) -> Sampled {
    let models = problem.candidates;
    if models.len() <= EXHAUSTIVE_MODELS {
        let steps = if problem.blue.is_noisy { STEPS } else { 3 * STEPS };
        return iterate(problem, models.subsets().collect(), &[], steps);
    }
    // The first pool holds every run of models that are neighbours in cost.
    let order = problem.by_rising_cost(models);
    let runs = (1..=order.len()).flat_map(|length| order.windows(length).map(ModelSet::of));
    let mut relaxed = iterate(problem, runs.collect(), &[], STEPS);
    let spending = |&(group, count): &(ModelSet, f64)| count * problem.cost(group);
    for _ in 0..models.len() / 2 {
        let mut pool = best_additions(problem, &relaxed, POOL);
        pool.extend(models.iter().map(|model| ModelSet::of(&[model])));
        pool.extend(relaxed.iter().map(|(group, _)| group));
        relaxed = iterate(problem, pool, &relaxed, STEPS);
        relaxed.sort_by(|a, b| spending(b).total_cmp(&spending(a)));
        relaxed.truncate(2 * POOL);
    }
    relaxed
}

/// Takes steps m_g ← m_g √(gain_g / cost_g), rescaled to the limit, from the counts in `start`.
fn iterate(
    problem: &Problem,
    pool: Vec<ModelSet>,
    start: &[(ModelSet, f64)],
    steps: usize,
) -> Sampled {
    let mut groups = problem.complete(pool);
    if let Limit::Cost(budget) = problem.limit {
        groups.retain(|&group| problem.floor * problem.cost(group) <= budget);
    }
    // The groups that are new to the pool start with a tenth of the spending between them.
    let spent: f64 = start.iter().map(|&(group, count)| count * problem.cost(group)).sum();
    let fresh = if start.is_empty() { 1.0 } else { 0.1 * spent / groups.len() as f64 };
    let initial = |&group: &ModelSet| count_in(start, group).unwrap_or(fresh / problem.cost(group));
    let mut counts: Vec<f64> = groups.iter().map(initial).collect();
    let mut design = problem.design(Method::Blue, &groups);
    let mut demands = vec![0.0; groups.len()];
    for _ in 0..steps {
        design.demands(&counts, &mut demands);
        // The groups with the high-fidelity model share one floor, by their demands.
        let high = |g: usize| if groups[g].contains(0) { demands[g] } else { 0.0 };
        let per_demand = problem.floor / (0..groups.len()).map(high).sum::<f64>();
        for (g, lower) in design.lower.iter_mut().enumerate() {
            *lower = problem.paid_for(groups[g]).max(per_demand * high(g));
        }
        design.fill(&demands, 0, &mut counts);
    }
    groups.into_iter().zip(counts).filter(|(_, count)| *count > 1e-9).collect()
}

pub(super) fn count_in(sampled: &[(ModelSet, f64)], group: ModelSet) -> Option<f64> {
    sampled.iter().find(|entry| entry.0 == group).map(|entry| entry.1)
}

/// The unused groups in which a unit of cost would lower the variance most.
pub(super) fn best_additions(
    problem: &Problem,
    sampled: &[(ModelSet, f64)],
    wanted: usize,
) -> Vec<ModelSet> {
    let (groups, counts): (Vec<_>, Vec<_>) = sampled.iter().copied().unzip();
    let informations: Vec<_> = groups.iter().map(|&group| problem.information(group)).collect();
    let y = System::new(problem.costs.len(), &informations, &counts).multipliers();
    // A model that no group samples has no price: one group alone would learn nothing from it.
    let unsampled = problem.candidates.without(ModelSet::union(&groups));
    let models = problem.candidates.without(unsampled.without(problem.blue.known_means));
    let mut others: Vec<ModelSet> = if models.len() <= EXHAUSTIVE_MODELS {
        models.subsets().collect()
    } else {
        groups.iter().flat_map(|group| models.iter().map(|model| group.toggled(model))).collect()
    };
    others.sort_unstable();
    others.dedup();
    others.retain(|group| !group.is_empty() && !groups.contains(group));
    let price = |group: ModelSet| problem.information(group).gain(&y) / problem.cost(group);
    let mut priced: Vec<_> = others.into_iter().map(|group| (group, price(group))).collect();
    priced.sort_by(|a, b| b.1.total_cmp(&a.1));
    priced.into_iter().take(wanted).map(|(group, _)| group).collect()
}
