//! The groups that a study would choose afresh, for the models' own covariance.

use super::job::Job;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::plan::{Forecast, Goal, Method, Paid, Plan, Planner};

/// The cost that a target is taken to allow when groups are chosen, in that spent so far.
const HORIZON: f64 = 64.0;

fn groups(plan: &Plan) -> Vec<ModelSet> {
    plan.groups.iter().map(|group| ModelSet::of(&group.models)).collect()
}

impl Job<'_> {
    /// Lists of groups for the revision to compare. A chain that is under way has none.
    pub(super) fn ideals(&mut self, forecast: &Forecast, costs: &[f64]) -> Vec<Vec<ModelSet>> {
        let rules = self.samples.rules;
        if self.samples.pilot.models() == 1 || !matches!(rules.method, Method::Blue | Method::Auto)
        {
            return Vec::new();
        }
        let budget = self.goal.budget().unwrap_or(HORIZON * self.spent());
        let (study, known) = (self.study, forecast.known_means);
        let plan = |method: Method, models: ModelSet, known: ModelSet| {
            let models = Some(models.iter().collect());
            let planner =
                Planner { method, models, paid: Paid::default(), ..study.planner.clone() };
            let known = Vec::from_iter(known.iter());
            planner.plan_with_known_means(&forecast.raw, costs, &known, Goal::Budget(budget)).ok()
        };
        let all = self.samples.pilot.piloted();
        let Some(best) = plan(study.planner.method, all, known) else { return Vec::new() };
        self.left_out.clone_from(&best.left_out);
        if matches!(best.method, Method::Mfmc | Method::Mlmc) {
            self.begin_chain(&best, budget);
            return vec![groups(&best)];
        }
        // Scrambled points gain most in few, large groups, which a nested chain has.
        let may_chain =
            best.method == Method::Auto && rules.sampling == Sampling::Sobol && known.is_empty();
        let chain = may_chain.then(|| plan(Method::Mfmc, all, known)).flatten();
        let lists: Vec<_> = chain
            .iter()
            .filter(|it| it.method == Method::Mfmc)
            .chain([&best])
            .map(groups)
            .collect();

        // Surrogates make the cheap models' means cheaper than their covariance shows. So models that
        // would help with known means are tried, if they pay by the rule for two models. Two coarse
        // grids often help only together.
        let cheap = |set: ModelSet| set.without(ModelSet::HIGH_FIDELITY);
        let sampled = lists[0].iter().copied().filter(|group| !group.contains(0));
        let used = ModelSet::union(&Vec::from_iter(sampled.chain([ModelSet::HIGH_FIDELITY])));
        if rules.uses_surrogates
            && self.rounds == 0
            && used != all
            && let [Some(usual), Some(helped)] =
                [used, all].map(|set| plan(study.planner.method, set, cheap(set)))
        {
            let error = |plan: &Plan| {
                let cheap = cheap(ModelSet::union(&groups(plan)));
                let cost: f64 = cheap.iter().map(|model| costs[model]).sum();
                (plan.variance * budget / forecast.raw.variance(0)).sqrt() + cost.sqrt()
            };
            let group = ModelSet::union(&groups(&helped));
            if !group.without(used).is_empty() && error(&helped) < error(&usual) {
                return vec![vec![group, cheap(group)]];
            }
        }
        lists
    }

    /// A chain has no place for other samples, so the pilot must be a small loss or its first group.
    fn begin_chain(&mut self, chain: &Plan, budget: f64) {
        let groups = groups(chain);
        let is_fresh = self.rounds == 0
            && self.samples.series.len() == 1
            && self.study.planner.paid.sampling().is_none();
        let is_small = 3.0 * self.samples.pilot.cost() <= budget && !self.study.reuse_pilot;
        let pilot = &mut self.samples.series[0];
        let is_first = pilot.stream == Stream::production(groups[0]).with(Sampling::Sobol);
        if is_fresh && (is_first || is_small) {
            (pilot.is_counted, self.samples.rules.method, self.open) =
                (is_first, chain.method, groups);
        }
    }
}
