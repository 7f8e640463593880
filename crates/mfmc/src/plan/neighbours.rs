//! The small changes to a list of groups that the search tries.

use super::problem::Problem;
use super::relaxation::{Sampled, best_additions};
use crate::ids::ModelSet;

/// The lists that differ from one in order of falling cost by a group, or by a model.
pub(super) fn all(problem: &Problem, sampled: &Sampled) -> Vec<Sampled> {
    let mut lists = with_a_group_changed(problem, sampled);
    lists.extend(with_a_model_changed(problem, sampled));
    // At a small budget it can pay to share the dearest group's few samples with a part of it.
    let dearest = sampled[0].0;
    let parts = dearest.iter().map(|model| dearest.toggled(model));
    let added = best_additions(problem, sampled, 3).into_iter().chain(parts);
    lists.extend(added.map(|group| with_group(problem, sampled.clone(), group)));
    lists
}

/// Each group dropped, or with one model more or less.
fn with_a_group_changed(problem: &Problem, sampled: &Sampled) -> Vec<Sampled> {
    let mut lists = Vec::new();
    for (index, (group, _)) in sampled.iter().enumerate() {
        let toggled = problem.candidates.iter().map(|model| group.toggled(model));
        for changed in toggled.chain([ModelSet::default()]) {
            let mut list = sampled.clone();
            list[index].0 = changed;
            lists.push(list);
        }
    }
    lists
}

/// Each model taken out of all groups, swapped for an unused one, or brought in.
fn with_a_model_changed(problem: &Problem, sampled: &Sampled) -> Vec<Sampled> {
    let used: ModelSet = sampled.iter().flat_map(|(group, _)| group.iter()).collect();
    let unused = problem.candidates.without(used);
    let toggled_in = |chosen: &dyn Fn(ModelSet) -> bool, models: &[usize]| -> Sampled {
        let toggle = |group: ModelSet| models.iter().copied().fold(group, ModelSet::toggled);
        sampled.iter().map(|&(g, count)| (if chosen(g) { toggle(g) } else { g }, count)).collect()
    };
    let mut lists = Vec::new();
    for model in used.iter().skip(1) {
        let has_it = |group: ModelSet| group.contains(model);
        lists.push(toggled_in(&has_it, &[model]));
        lists.extend(unused.iter().map(|other| toggled_in(&has_it, &[model, other])));
    }
    // A new model joins the dearer groups, and leads a copy of the next cheaper one.
    for model in unused.iter() {
        let is_dearer = |group: ModelSet| problem.cost(group) > problem.costs[model];
        let next = sampled.iter().map(|entry| entry.0).find(|&group| !is_dearer(group));
        let led = next.unwrap_or_default().toggled(model);
        lists.push(with_group(problem, toggled_in(&is_dearer, &[model]), led));
    }
    lists
}

/// Adds a group, which starts with some of the samples of the one that is nearest in cost.
fn with_group(problem: &Problem, mut sampled: Sampled, group: ModelSet) -> Sampled {
    let nearest = sampled.iter().rfind(|entry| problem.cost(entry.0) >= problem.cost(group));
    let count = 0.3 * nearest.unwrap_or(&sampled[0]).1;
    sampled.push((group, count));
    sampled
}
