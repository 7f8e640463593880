//! The models and the size of a study's pilot.

use super::settings::Study;
use crate::error::{Error, Result};
use crate::ids::{ModelSet, Sampling};
use crate::model::ModelInfo;
use crate::plan::{BUDGET_SLACK, Goal, Method, by_cost};
use crate::points::REPLICATES;

/// The smallest pilot: a sample for each replicate.
const SMALLEST: usize = REPLICATES;
/// The largest. It shows which models are of use, and production goes on to teach the weights.
const LARGEST: usize = 256;
/// The pilot for a target error, which no fewer samples are believed to meet.
const FOR_TARGET: usize = 32;
/// The most of a budget that the cheap models may take of the smallest pilot. If they prove useless,
/// the error is then at most 1.15 times that without them.
const AT_RISK: f64 = 0.25;

impl Study<'_> {
    /// The models that the method and the planner's list allow.
    pub(super) fn allowed(&self, models: usize) -> Result<ModelSet> {
        Ok(match &self.planner.models {
            _ if self.planner.method == Method::Mc => ModelSet::HIGH_FIDELITY,
            Some(listed) => {
                ModelSet::union(&[ModelSet::checked(listed, models)?, ModelSet::HIGH_FIDELITY])
            }
            None => (0..models).collect(),
        })
    }

    /// The groups that are paid for, among these models.
    pub(super) fn paid_groups(&self, models: usize) -> Result<Vec<(ModelSet, u64)>> {
        let allowed = self.allowed(models)?;
        let mut groups = Vec::new();
        for (group, samples) in &self.planner.paid.groups {
            let group = ModelSet::checked(group, models)?;
            if *samples > 0 && !group.is_empty() && group.without(allowed).is_empty() {
                groups.push((group, *samples));
            }
        }
        Ok(groups)
    }

    /// The models and samples of the pilot, where a sample takes so many `runs`.
    pub(super) fn opening(
        &self,
        models: &[ModelInfo],
        runs: usize,
        sampling: Sampling,
        goal: Goal,
    ) -> Result<(ModelSet, usize)> {
        let (allowed, paid) = (self.allowed(models.len())?, self.paid_groups(models.len())?);
        let has_target = self.has_target(goal)?;
        let fewest = self.planner.paid.pilot.max(2);
        let even = |size: usize| if sampling == Sampling::Sobol { 1 << size.ilog2() } else { size };
        // A regression on all the cheap models needs three samples more than there are models.
        let enough = |set: ModelSet| (set.len() + 3).max(SMALLEST);
        let costs = models.iter().map(|model| Some(model.cost? * runs as f64));
        let (Some(budget), Some(costs)) = (goal.budget(), costs.collect::<Option<Vec<f64>>>())
        else {
            // Until the costs are measured, nothing says how much of a budget a pilot takes.
            let usual = if goal.budget().is_some() { 0 } else { FOR_TARGET };
            return Ok((
                allowed,
                self.pilot_size.unwrap_or(enough(allowed).max(usual)).max(fewest),
            ));
        };
        let cost = |set: ModelSet| set.iter().map(|model| costs[model]).sum::<f64>();
        // On scrambled points the pilot is the start of a group, which may be paid for.
        let total = |set: ModelSet, size: usize| {
            let is_own = |group: ModelSet| sampling == Sampling::Sobol && group == set;
            let beyond = |&(group, samples): &(ModelSet, u64)| {
                samples.saturating_sub(if is_own(group) { size as u64 } else { 0 }) as f64
                    * cost(group)
            };
            size as f64 * cost(set) + paid.iter().map(beyond).sum::<f64>()
        };
        let fits = |&(set, size): &(ModelSet, usize)| total(set, size) <= budget * BUDGET_SLACK;

        let needed = ModelSet::union(&Vec::from_iter(
            paid.iter().map(|group| group.0).chain([ModelSet::HIGH_FIDELITY]),
        ));
        let mut chosen = needed;
        for model in by_cost(&costs).into_iter().filter(|&m| allowed.without(needed).contains(m)) {
            let larger = chosen.toggled(model);
            if SMALLEST as f64 * cost(larger.without(needed)) <= AT_RISK * budget
                && fits(&(larger, SMALLEST))
            {
                chosen = larger;
            }
        }
        // A pilot of n costs n, and makes a production of N dearer by about 4 N / n.
        let affordable = budget / cost(chosen);
        let most = if has_target { FOR_TARGET } else { LARGEST };
        let best =
            even(((2.0 * affordable.sqrt()) as usize).clamp(SMALLEST, most)).max(enough(chosen));
        // Plain sampling that has no room for a second group of that size needs no second round.
        let is_all = chosen == ModelSet::HIGH_FIDELITY && affordable < 2.0 * SMALLEST as f64;
        let best = if is_all { 2 * SMALLEST } else { best };
        let least = fewest.max(SMALLEST.min(self.planner.min_samples as usize));
        let options: Vec<_> = match self.pilot_size {
            Some(size) => vec![(allowed, size.max(fewest))],
            None => [chosen, needed]
                .into_iter()
                .flat_map(|set| (least..=best.max(least)).rev().map(move |n| (set, n)))
                .collect(),
        };
        let &(set, size) = options.last().expect("there is an option");
        let least = total(set, size).max(self.planner.min_samples as f64 * costs[0]);
        let found = options.into_iter().find(fits).filter(|_| least <= budget * BUDGET_SLACK);
        found.ok_or(Error::BudgetTooSmall { budget, least })
    }
}
