//! The choice of the groups that go on, and of their counts, in the light of the samples so far.

use std::collections::HashSet;

use crate::estimate::Samples;
use crate::ids::{ModelSet, Sampling};
use crate::plan::{Allocation, Forecast, Limit, Method, Slot, by_cost};
use crate::points::REPLICATES;

/// The factor by which a change of groups must promise to do better. A forecast is no more exact.
const IMPROVEMENT: f64 = 1.02;

/// The samples that are enough for a cheap group to look for rare values.
const MAX_EXPLORED: f64 = 2048.0;
/// The samples that show what a cheap model's surrogate can do, which no forecast does, and how many
/// times the cost of exploring they may take.
const TAUGHT: f64 = 64.0;
const TEACHING: f64 = 2.5;

/// The samples of a group that still give an interval.
const FEWEST: u64 = 2;

/// The groups that go on, all the groups, and their real counts.
pub(super) type Choice<'a> = (Vec<ModelSet>, Allocation<'a>, Vec<f64>);

/// A study's samples, with what they forecast.
pub(super) struct Revision<'a> {
    pub(super) samples: &'a Samples<'a>,
    pub(super) forecast: &'a Forecast,
    /// The cost of one sample of each model.
    pub(super) costs: &'a [f64],
    pub(super) min_samples: u64,
    /// Whether groups must grow until their variances can be believed.
    pub(super) settles: bool,
    /// The cost that the cheap groups share at least, to look for values that few samples miss.
    pub(super) explored: f64,
}

impl<'a> Revision<'a> {
    /// The series that count, of which those of the `open` groups may grow. Missing ones are added.
    pub(super) fn allocation(&self, open: &[ModelSet]) -> Allocation<'a> {
        let rules = self.samples.rules;
        let mut slots = self.samples.slots();
        let order = by_cost(self.costs);
        for &models in open {
            let stream = self.samples.pilot.stream.of_group(models);
            let place = slots.iter().position(|slot| slot.stream == stream).unwrap_or_else(|| {
                slots.push(Slot { models, stream, samples: 0, least: None });
                slots.len() - 1
            });
            let leader =
                order.iter().rfind(|&&model| models.contains(model)).expect("it has a model");
            let elsewhere =
                slots.iter().filter(|it| it.stream != stream && it.models.contains(*leader));
            let elsewhere: u64 = elsewhere.map(|slot| slot.samples).sum();
            let lacking = self.forecast.trends[*leader].least.saturating_sub(elsewhere);
            let mut settled = if self.settles { lacking } else { 0 };
            if *leader > 0 {
                let cost: f64 = models.iter().map(|model| self.costs[model]).sum();
                let explored = self.explored / (open.len() - 1).max(1) as f64 / cost;
                let taught = f64::from(rules.uses_surrogates) * (TEACHING * explored).min(TAUGHT);
                settled = settled.max(explored.clamp(taught, MAX_EXPLORED) as u64);
            }
            let whole = if rules.sampling == Sampling::Sobol
                && slots[place].samples == 0
                && self.min_samples > FEWEST
            {
                REPLICATES as u64
            } else {
                0
            };
            slots[place].least = Some(self.min_samples.max(settled).max(whole));
        }
        Allocation { forecast: self.forecast, method: rules.method, costs: self.costs, slots }
    }

    /// The lists of groups worth comparing: those that are open, the `ideals` for the models'
    /// own covariance, a mixture that keeps the high-fidelity samples in one net, and plain sampling.
    pub(super) fn lists(
        &self,
        open: &[ModelSet],
        ideals: Vec<Vec<ModelSet>>,
    ) -> Vec<Vec<ModelSet>> {
        let mut lists = vec![open.to_vec()];
        if matches!(self.samples.rules.method, Method::Mfmc | Method::Mlmc) {
            return lists;
        }
        let (has_ideal, used) = (!ideals.is_empty(), ModelSet::union(&ideals.concat()));
        for ideal in ideals {
            let dear = open.iter().filter(|group| group.contains(0));
            lists.push(
                dear.chain(ideal.iter().filter(|group| !group.contains(0))).copied().collect(),
            );
            // The high-fidelity samples that there are may be all that the budget has room for.
            let cheap = Vec::from_iter(ideal.iter().copied().filter(|group| !group.contains(0)));
            lists.extend((!cheap.is_empty() && !self.settles).then_some(cheap));
            // A model that the pilot shows no use for runs no further.
            let pilot = self.samples.pilot.piloted();
            lists.retain(|list| {
                self.samples.series.len() > 1 || !list.contains(&pilot) || pilot == used
            });
            lists.push(ideal);
        }
        // What a surrogate leaves is forecast with the cheap models as its regressors.
        if !has_ideal || !self.samples.rules.uses_surrogates {
            lists.push(vec![ModelSet::HIGH_FIDELITY]);
        }
        let mut seen = HashSet::new();
        lists.retain(|list| seen.insert(list.clone()));
        lists
    }

    /// The same with the least demands, for a budget that cannot pay for more.
    pub(super) fn frugal(&self) -> Self {
        Self { min_samples: self.min_samples.min(FEWEST), settles: false, explored: 0.0, ..*self }
    }

    /// The list that does best within a limit, with its real counts. There is none if no list's
    /// least counts can be paid for.
    pub(super) fn best(&self, lists: Vec<Vec<ModelSet>>, limit: Limit) -> Option<Choice<'a>> {
        let mut best: Option<(f64, Choice)> = None;
        for list in lists {
            let allocation = self.allocation(&list);
            if matches!(limit, Limit::Cost(extra) if allocation.extra_cost(&allocation.lower()) > extra)
            {
                continue;
            }
            let counts = allocation.relax(limit);
            let score = match limit {
                Limit::Cost(_) => allocation.variance(&counts),
                Limit::Variance(_) => allocation.extra_cost(&counts),
            };
            // A list that adds no high-fidelity sample escapes their least share, so it comes last.
            let score =
                if allocation.open_high_fidelity().is_some() { score } else { f64::MAX / 2.0 };
            if best.as_ref().is_none_or(|best| IMPROVEMENT * score < best.0) {
                best = Some((score, (list, allocation, counts)));
            }
        }
        best.map(|(_, choice)| choice)
    }
}
