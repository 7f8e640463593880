//! What is asked of each problem, and the bounds that the answers must keep.

use mfmc::{Estimate, Goal, Results, Statistic};

use super::problem::{Kind, Problem, Reference};

/// A statistic: its name in the references, how to ask for it, and where an output's estimates are.
pub(super) struct Measure {
    pub(super) name: &'static str,
    pub(super) ask: fn(f64) -> Statistic,
    pub(super) read: fn(&Results, usize) -> Vec<Estimate>,
}

#[rustfmt::skip]
pub(super) const MEASURES: &[Measure] = &[
    Measure { name: "mean", ask: |_| Statistic::Mean, read: |it, k| vec![it.outputs[k].mean] },
    Measure { name: "variance", ask: |_| Statistic::Variance,
        read: |it, k| vec![it.outputs[k].variance] },
    Measure { name: "exceedance", ask: Statistic::Exceedance,
        read: |it, k| it.outputs[k].exceedances.iter().map(|it| it.probability).collect() },
    Measure { name: "quantile", ask: Statistic::Quantile,
        read: |it, k| it.outputs[k].quantiles.iter().map(|it| it.value).collect() },
    Measure { name: "sobol", ask: |_| Statistic::Sobol,
        read: |it, k| it.outputs[k].sobol.iter().flat_map(|it| [it.main, it.total]).collect() },
    Measure { name: "below", ask: Statistic::Below,
        read: |it, k| it.outputs[k].below.iter().map(|it| it.probability).collect() },
    Measure { name: "cvar", ask: Statistic::Cvar,
        read: |it, k| it.outputs[k].cvars.iter().map(|it| it.value).collect() },
    Measure { name: "skewness", ask: |_| Statistic::Skewness,
        read: |it, k| it.outputs[k].skewness.into_iter().collect() },
    Measure { name: "kurtosis", ask: |_| Statistic::Kurtosis,
        read: |it, k| it.outputs[k].kurtosis.into_iter().collect() },
    Measure { name: "covariance", ask: |_| Statistic::Covariance,
        read: |it, k| it.outputs[k].covariances.clone() },
];

/// Replicated studies of one statistic of one output.
pub(super) struct Trial<'a> {
    pub(super) problem: &'a Problem,
    pub(super) measure: &'static Measure,
    pub(super) reference: &'static Reference,
    pub(super) goal: Goal,
}

/// What a trial must meet. A bound that does not apply is infinite.
pub(super) struct Bounds {
    pub(super) coverage: f64,
    pub(super) rmse: f64,
    pub(super) bias_over_rmse: f64,
    pub(super) half_width_over_plain: f64,
    pub(super) half_width_over_rmse: f64,
    pub(super) cost: f64,
}

impl<'a> Trial<'a> {
    pub(super) fn all(problem: &'a Problem) -> Vec<Self> {
        let mut trials = Vec::new();
        for measure in MEASURES {
            for reference in problem.references(measure.name) {
                let goals = goals(problem, reference).into_iter();
                trials.extend(goals.map(|goal| Self { problem, measure, reference, goal }));
            }
        }
        trials
    }

    pub(super) fn budget(&self) -> Option<f64> {
        if let Goal::Budget(budget) = self.goal { Some(budget) } else { None }
    }

    /// Plain Monte Carlo's RMSE at this cost.
    pub(super) fn plain_rmse(&self, cost: f64) -> f64 {
        let truths = &self.reference.truths;
        (truths.iter().map(|it| it.plain_variance).sum::<f64>() / truths.len() as f64 / cost).sqrt()
    }

    /// Whether the quick audit runs it: each problem's mean once, and a little of all else.
    pub(super) fn is_quick(&self) -> bool {
        let Problem { name, budget, .. } = *self.problem;
        let is_typical = self.budget() == Some(budget.unwrap_or(100.0));
        let has_all = matches!(name, "ishigami" | "moved-step" | "four-branch");
        name == "hinge" || is_typical && (has_all || self.measure.name == "mean")
    }

    pub(super) fn bounds(&self, is_random: bool) -> Bounds {
        let (Problem { name, kind, budget: hard_at, .. }, statistic) =
            (self.problem, self.measure.name);
        let only = |applies: bool, bound: f64| if applies { bound } else { f64::INFINITY };
        let rmse = match self.goal {
            Goal::Rmse(target) => 1.15 * target,
            Goal::Both { .. } | Goal::Targets => unreachable!("a trial has a budget or a target"),
            Goal::Budget(budget) => {
                let by_budget = |at_100, at_1000| if budget < 1000.0 { at_100 } else { at_1000 };
                match (*name, statistic) {
                    ("ishigami" | "borehole", "sobol") if !is_random => by_budget(5e-3, 6e-4),
                    ("plane" | "four-branch", _) => {
                        by_budget(0.2, 0.06) * self.reference.truths[0].value
                    }
                    _ => 1.2 * self.plain_rmse(budget),
                }
            }
        };
        let few_runs = if *kind == Kind::Tail { 200.0 } else { 100.0 };
        let is_lenient = *kind == Kind::Rare || self.budget().is_some_and(|it| it < few_runs);
        let is_hard = self.budget().is_some() && self.budget() == *hard_at;
        let is_mean = statistic == "mean" && self.budget().is_some();
        let is_tame_tail =
            matches!((*name, statistic), ("ishigami" | "monomials", "exceedance" | "quantile"));
        Bounds {
            coverage: match (is_lenient && !is_hard, is_random && is_mean && *kind == Kind::Smooth)
            {
                (true, _) => 0.9,
                (false, true) => 0.93,
                (false, false) => 0.92,
            },
            rmse,
            bias_over_rmse: only(is_mean, 0.1),
            half_width_over_plain: only(is_mean && is_hard, 2.0),
            half_width_over_rmse: only(is_tame_tail, 3.5),
            // Twice what plain Monte Carlo needs.
            cost: self.budget().unwrap_or(only(*name == "edge", 200_000.0)),
        }
    }
}

fn goals(problem: &Problem, reference: &Reference) -> Vec<Goal> {
    let is_mean = reference.statistic == "mean";
    let hard_at = problem.budget.unwrap_or(1000.0);
    let budgets = match problem.kind {
        Kind::Target => return vec![Goal::Rmse(if is_mean { 2e-4 } else { 1e-4 })],
        Kind::Rare if problem.name == "two-branch" => vec![1000.0],
        Kind::Smooth if is_mean => vec![20.0, 30.0, 100.0, 1000.0, 10_000.0],
        Kind::Smooth | Kind::Rare => vec![100.0, 1000.0],
        // At a small budget no method can know of a tail that none of its runs has met.
        Kind::Tail if is_mean && problem.name == "spike" => vec![hard_at, 10_000.0],
        Kind::Tail if is_mean => vec![100.0, hard_at, 10_000.0],
        _ if is_mean => vec![20.0, 100.0, hard_at, 10_000.0],
        _ => vec![hard_at],
    };
    // The errors that plain Monte Carlo has after so many runs.
    let runs: &[f64] = match problem.kind {
        Kind::Smooth if is_mean => &[100.0, 10_000.0],
        Kind::Jump | Kind::Tail | Kind::Cheap if is_mean => &[10_000.0],
        _ if problem.name == "ishigami" && reference.truths.len() == 1 => &[10_000.0],
        _ => &[],
    };
    let target = |runs: &f64| Goal::Rmse((reference.truths[0].plain_variance / runs).sqrt());
    budgets.into_iter().map(Goal::Budget).chain(runs.iter().map(target)).collect()
}
