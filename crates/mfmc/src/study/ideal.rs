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
        let plan = |method: Method, known: ModelSet| {
            let planner = Planner { method, paid: Paid::default(), ..study.planner.clone() };
            let known = Vec::from_iter(known.iter());
            planner.plan_with_known_means(&forecast.raw, costs, &known, Goal::Budget(budget)).ok()
        };
        let Some(best) = plan(study.planner.method, known) else { return Vec::new() };
        self.left_out.clone_from(&best.left_out);
        if matches!(best.method, Method::Mfmc | Method::Mlmc) {
            self.begin_chain(&best, budget);
        } else if best.method == Method::Mc && rules.uses_surrogates && self.rounds == 0 {
            // Surrogates make the cheap models' means cheaper than their covariance shows. So those
            // that would help with known means are tried, if they pay by the rule for two models.
            let cheap = self.samples.pilot.piloted().without(ModelSet::HIGH_FIDELITY);
            if let Some(helped) = plan(study.planner.method, cheap) {
                let group = ModelSet::union(&groups(&helped));
                let cheap = group.without(ModelSet::HIGH_FIDELITY);
                let cost: f64 = cheap.iter().map(|model| costs[model] / costs[0]).sum();
                if !cheap.is_empty() && (helped.variance / best.variance).sqrt() + cost.sqrt() < 1.0
                {
                    return vec![vec![group, cheap]];
                }
            }
        } else if best.method == Method::Auto
            && rules.sampling == Sampling::Sobol
            && known.is_empty()
        {
            // Scrambled points gain most in few, large groups, which a nested chain has.
            let chain = plan(Method::Mfmc, known).filter(|chain| chain.method == Method::Mfmc);
            return chain.iter().chain([&best]).map(groups).collect();
        }
        vec![groups(&best)]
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
