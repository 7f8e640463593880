//! What is asked of both sides: a statistic of one of the audit's problems, at a budget.

use experiments::audit::{Kind, Problem, Reference};
use mfmc::{Goal, Statistic, Study};

use super::score::Replicate;

/// The budgets of the mean, in high-fidelity runs. The other questions have the middle two.
pub(super) const BUDGETS: [u32; 4] = [30, 100, 1000, 10_000];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Question {
    Mean,
    RareEvent,
    Indices,
}

impl Question {
    /// The statistic's name in the references.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::RareEvent => "exceedance",
            Self::Indices => "sobol",
        }
    }

    pub(super) fn budgets(self) -> &'static [u32] {
        if self == Self::Mean { &BUDGETS } else { &BUDGETS[1..3] }
    }

    fn is_asked_of(self, problem: &Problem) -> bool {
        match self {
            Self::Mean => problem.kind == Kind::Smooth,
            Self::RareEvent => problem.kind == Kind::Rare,
            Self::Indices => matches!(problem.name, "ishigami" | "borehole"),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Task<'a> {
    pub(super) problem: &'a Problem,
    pub(super) question: Question,
    pub(super) reference: &'static Reference,
    pub(super) budget: u32,
}

impl<'a> Task<'a> {
    pub(super) fn all(problems: &'a [Problem]) -> Vec<Self> {
        let mut tasks = Vec::new();
        for question in [Question::Mean, Question::RareEvent, Question::Indices] {
            for problem in problems.iter().filter(|problem| question.is_asked_of(problem)) {
                for reference in problem.references(question.name()) {
                    let at = |&budget| Self { problem, question, reference, budget };
                    tasks.extend(question.budgets().iter().map(at));
                }
            }
        }
        tasks
    }

    /// The declared cost of each model.
    pub(super) fn costs(&self) -> Vec<f64> {
        let costs = self.problem.models.iter().map(|model| model.info().cost);
        costs.map(|cost| cost.expect("the audit declares its costs")).collect()
    }

    /// The unit of the errors: the standard deviation, the probability, or for indices 1.
    pub(super) fn unit(&self) -> f64 {
        match self.question {
            Question::Mean => self.reference.truths[0].plain_variance.sqrt(),
            Question::RareEvent => self.reference.truths[0].value,
            Question::Indices => 1.0,
        }
    }

    /// One study of ours, with the defaults. It has no credit for budget that it leaves.
    pub(super) fn ours(&self, seed: u64) -> mfmc::Result<Replicate> {
        let statistic = match self.question {
            Question::Mean => Statistic::Mean,
            Question::RareEvent => Statistic::Exceedance(self.reference.argument),
            Question::Indices => Statistic::Sobol,
        };
        let study = Study { seed, statistics: vec![statistic], ..Study::new(&self.problem.inputs) };
        let results = study.run(&self.problem.runner()?, Goal::Budget(self.budget.into()))?;
        let output = &results.outputs[0];
        let estimates = match self.question {
            Question::Mean => vec![output.mean],
            Question::RareEvent => vec![output.exceedances[0].probability],
            Question::Indices => output.sobol.iter().flat_map(|it| [it.main, it.total]).collect(),
        };
        let estimates = estimates.iter().map(|it| (it.estimate, it.interval)).collect();
        Ok(Replicate { estimates, spent: 1.0 })
    }
}
