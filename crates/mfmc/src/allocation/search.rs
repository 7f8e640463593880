//! The choice of groups: a best-first search in which relaxed counts bound the integer ones.

use std::collections::HashSet;

use super::counts::Solution;
use super::plan::Method;
use super::problem::Problem;
use super::relaxation::{self, EXHAUSTIVE_MODELS, Sampled, count_in};
use super::set::ModelSet;

/// The most lists of groups that one search rounds and varies.
const EXPANSIONS: usize = 24;

/// A list of groups with counts.
pub(super) struct Candidate {
    pub(super) groups: Vec<ModelSet>,
    pub(super) solution: Solution,
}

impl Candidate {
    fn sampled(&self) -> Sampled {
        self.groups.iter().copied().zip(self.solution.counts.iter().copied()).collect()
    }
}

/// The best groups and integer counts for `method`, under the weights of `weighting`.
///
/// Plain Monte Carlo is always among the candidates, so the result is never worse than it.
pub(super) fn best(problem: &Problem, method: Method, weighting: Method) -> Option<Candidate> {
    let mut search = Search { problem, weighting, seen: HashSet::new(), open: vec![], best: None };
    search.consider(problem.complete(problem.paid.keys().copied().collect()), &[]);
    search.consider(problem.chain(method, ModelSet::HIGH_FIDELITY), &[]);
    search.run(|_, _| ());
    match method {
        Method::Mc => {}
        Method::Mfmc | Method::Mlmc => search.choose_chain(method),
        Method::Auto | Method::Blue => {
            if let Some(nested) = best(problem, Method::Mfmc, chain_weighting(problem)) {
                search.consider_sampled(&nested.sampled());
            }
            relaxation::seeds(problem).iter().for_each(|seed| search.consider_sampled(seed));
            search.run(Search::vary_groups);
        }
    }
    search.best
}

fn chain_weighting(problem: &Problem) -> Method {
    if problem.paid.is_empty() { Method::Mfmc } else { Method::Blue }
}

struct Search<'a> {
    problem: &'a Problem<'a>,
    weighting: Method,
    seen: HashSet<Vec<ModelSet>>,
    /// Relaxed candidates that may yet beat the best.
    open: Vec<Candidate>,
    best: Option<Candidate>,
}

impl Search<'_> {
    fn best_score(&self) -> f64 {
        self.best.as_ref().map_or(f64::INFINITY, |best| best.solution.score)
    }

    /// The score that a relaxed candidate must beat to be worth rounding.
    fn bar(&self) -> f64 {
        self.best_score() * (1.0 - self.problem.tolerance)
    }

    /// Relaxes a list of groups that is new, from the counts in `start` where it has them.
    fn consider(&mut self, groups: Vec<ModelSet>, start: &[(ModelSet, f64)]) {
        if !ModelSet::union(&groups).contains(0) || !self.seen.insert(groups.clone()) {
            return;
        }
        let design = self.problem.design(self.weighting, &groups);
        let guess = |g: usize| design.lower[0] * design.costs[0] / design.costs[g];
        let initial =
            |g: usize| count_in(start, groups[g]).unwrap_or(guess(g)).max(design.lower[g]);
        if let Some(solution) =
            design.relax((0..groups.len()).map(initial).collect(), 0, self.bar())
        {
            self.open.push(Candidate { groups, solution });
        }
    }

    fn consider_sampled(&mut self, sampled: &[(ModelSet, f64)]) {
        let groups = sampled.iter().map(|(group, _)| *group).collect();
        self.consider(self.problem.complete(groups), sampled);
    }

    /// Rounds the most promising candidate and lets `vary` add its neighbours, until none is left.
    fn run(&mut self, vary: impl Fn(&mut Self, &Candidate)) {
        for _ in 0..EXPANSIONS {
            let bar = self.bar();
            self.open.retain(|candidate| candidate.solution.score < bar);
            // Single precision makes equal scores tie in any units, and the first of them wins.
            let score = |i: &usize| (self.open[*i].solution.score as f32).to_bits();
            let Some(index) = (0..self.open.len()).min_by_key(score) else { return };
            let candidate = self.open.remove(index);
            let design = self.problem.design(self.weighting, &candidate.groups);
            if let Some(solution) = design.round(candidate.solution.clone(), self.best_score()) {
                self.best = Some(Candidate { groups: candidate.groups.clone(), solution });
            }
            vary(self, &candidate);
        }
    }

    /// Selects the models of a chain: among all subsets, or by adding, removing and swapping.
    fn choose_chain(&mut self, method: Method) {
        let problem = self.problem;
        let cheap = problem.candidates.without(ModelSet::HIGH_FIDELITY);
        if cheap.len() < EXHAUSTIVE_MODELS {
            for subset in cheap.subsets() {
                self.consider(problem.chain(method, subset.toggled(0)), &[]);
            }
            return self.run(|_, _| ());
        }
        let vary = |search: &mut Self, models: ModelSet| {
            for first in cheap.iter() {
                search.consider(problem.chain(method, models.toggled(first)), &[]);
                for second in cheap.iter().take_while(|&second| second < first) {
                    search.consider(
                        problem.chain(method, models.toggled(first).toggled(second)),
                        &[],
                    );
                }
            }
        };
        vary(self, ModelSet::HIGH_FIDELITY);
        self.run(|search, candidate| vary(search, ModelSet::union(&candidate.groups)));
    }

    /// Considers the lists that differ by one group, or by one model in one group or in all.
    fn vary_groups(&mut self, candidate: &Candidate) {
        let (problem, sampled) = (self.problem, candidate.sampled());
        for index in 0..sampled.len() {
            let mut varied = sampled.clone();
            for model in problem.candidates.iter() {
                varied[index].0 = sampled[index].0.toggled(model);
                self.consider_sampled(&varied);
            }
            varied.remove(index);
            self.consider_sampled(&varied);
        }
        for model in ModelSet::union(&candidate.groups).iter() {
            let without =
                |&(group, count): &(ModelSet, f64)| (group.without(ModelSet::of(&[model])), count);
            self.consider_sampled(&sampled.iter().map(without).collect::<Vec<_>>());
        }
        for group in relaxation::best_additions(problem, &sampled, 3) {
            // It starts with a part of the samples of the group that is nearest in cost.
            let cost = problem.cost(group);
            let nearest = sampled.iter().rfind(|entry| problem.cost(entry.0) >= cost);
            let count = 0.3 * nearest.unwrap_or(&sampled[0]).1;
            self.consider_sampled(&[&sampled[..], &[(group, count)]].concat());
        }
    }
}
