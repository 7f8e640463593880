//! The choice of groups: a best-first search in which relaxed counts bound the integer ones.

use std::collections::HashSet;

use super::counts::Solution;
use super::groups::Method;
use super::neighbours;
use super::problem::{Problem, sort_key};
use super::relaxation::{self, EXHAUSTIVE_MODELS, Sampled, count_in};
use crate::ids::ModelSet;

/// The most lists of groups that one search rounds.
const ROUNDINGS: usize = 24;
/// The most lists that it varies without their having improved on the best.
const FRUITLESS_VARIATIONS: usize = 3;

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

/// The best groups and integer counts for `method`.
///
/// Plain Monte Carlo is always among the candidates, so the result is never worse than it.
pub(super) fn best(problem: &Problem, method: Method) -> Option<Candidate> {
    let weighting = problem.weighting(method);
    let mut search = Search { problem, weighting, seen: HashSet::new(), open: vec![], best: None };
    search.consider(problem.complete(problem.paid.keys().copied().collect()), &[]);
    search.consider(problem.chain(method, ModelSet::HIGH_FIDELITY), &[]);
    search.run(|_, _| ());
    match method {
        Method::Mc => {}
        Method::Mfmc | Method::Mlmc => search.choose_chain(method),
        Method::Auto | Method::Blue => {
            for chain in [Method::Mfmc, Method::Mlmc] {
                if let Some(classical) = best(problem, chain) {
                    search.adopt(&classical.sampled());
                }
            }
            relaxation::seeds(problem).iter().for_each(|seed| search.consider_sampled(seed));
            search.run(Search::vary_groups);
        }
    }
    search.best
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
        let initial = |g: usize| {
            let equal_spending = design.lower[0] * design.costs[0] / design.costs[g];
            count_in(start, groups[g]).unwrap_or(equal_spending).max(design.lower[g])
        };
        let counts = (0..groups.len()).map(initial).collect();
        if let Some(solution) = design.relax(counts, 0, self.bar()) {
            self.open.push(Candidate { groups, solution });
        }
    }

    fn consider_sampled(&mut self, sampled: &[(ModelSet, f64)]) {
        let groups = sampled.iter().map(|(group, _)| *group).collect();
        self.consider(self.problem.complete(groups), sampled);
    }

    /// Takes another method's integer counts as a plan to beat, and its groups as ones to vary.
    fn adopt(&mut self, sampled: &[(ModelSet, f64)]) {
        let groups = self.problem.complete(sampled.iter().map(|(group, _)| *group).collect());
        let counts: Vec<f64> =
            groups.iter().filter_map(|&group| count_in(sampled, group)).collect();
        let score = self.problem.design(self.weighting, &groups).score(&counts);
        self.consider(groups.clone(), sampled);
        if score < self.best_score() {
            self.best = Some(Candidate { groups, solution: Solution { counts, score } });
        }
    }

    /// Rounds the most promising candidate and lets `vary` add its neighbours, until none is left.
    fn run(&mut self, vary: impl Fn(&mut Self, &Candidate)) {
        let mut fruitless = 0;
        for _ in 0..ROUNDINGS {
            let bar = self.bar();
            self.open.retain(|candidate| candidate.solution.score < bar);
            let score = |&index: &usize| sort_key(self.open[index].solution.score);
            let Some(index) = (0..self.open.len()).min_by_key(score) else { return };
            let candidate = self.open.remove(index);
            let design = self.problem.design(self.weighting, &candidate.groups);
            let rounded = design.round(candidate.solution.clone(), self.best_score());

            let improves = rounded.as_ref().is_some_and(|rounded| rounded.score < bar);
            fruitless += usize::from(!improves);
            if let Some(solution) = rounded {
                self.best = Some(Candidate { groups: candidate.groups.clone(), solution });
            }
            if improves || fruitless <= FRUITLESS_VARIATIONS {
                vary(self, &candidate);
            }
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
                let varied = models.toggled(first);
                search.consider(problem.chain(method, varied), &[]);
                for second in cheap.iter().take_while(|&second| second < first) {
                    search.consider(problem.chain(method, varied.toggled(second)), &[]);
                }
            }
        };
        vary(self, ModelSet::HIGH_FIDELITY);
        self.run(|search, candidate| vary(search, ModelSet::union(&candidate.groups)));
    }

    fn vary_groups(&mut self, candidate: &Candidate) {
        for neighbour in neighbours::all(self.problem, &candidate.sampled()) {
            self.consider_sampled(&neighbour);
        }
    }
}
