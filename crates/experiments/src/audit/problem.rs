//! A problem: inputs, and models of one quantity whose true statistics are known.

use std::sync::LazyLock;

use mfmc::{Distribution, Inputs, Model, Models};
use serde::{Deserialize, Serialize};

/// What makes a problem hard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// Nothing: these measure the gains.
    Smooth,
    /// A jump or a kink, which the cheap models have elsewhere.
    Jump,
    /// Rare large values.
    Tail,
    /// Cheap models that diverge, mislead or are of no use.
    Cheap,
    /// Several outputs.
    Outputs,
    /// A target error for an output that is nearly always the same.
    Target,
    /// A rare event.
    Rare,
}

/// Models of one quantity, with the true statistics of the first.
pub struct Problem {
    /// The name.
    pub name: &'static str,
    /// What makes it hard.
    pub kind: Kind,
    /// The random inputs.
    pub inputs: Inputs,
    /// The high-fidelity model at cost 1, and then the others with their declared costs.
    pub models: Vec<Box<dyn Model>>,
    /// The budget at which its difficulty shows, if it has one.
    pub(super) budget: Option<f64>,
}

/// The true value of a statistic of one output, from `references.py`.
#[derive(Debug, Deserialize)]
pub struct Reference {
    problem: String,
    /// The output's index.
    pub output: usize,
    /// The statistic's name.
    pub statistic: String,
    /// Its threshold or probability, if it takes one.
    pub argument: f64,
    /// One value, or for Sobol indices each input's main index and then its total one.
    pub truths: Vec<Truth>,
}

/// A true value.
#[derive(Debug, Deserialize)]
pub struct Truth {
    /// The value.
    pub value: f64,
    /// Its error.
    pub error: f64,
    /// Plain Monte Carlo's variance times its number of runs.
    pub plain_variance: f64,
}

impl Problem {
    pub(super) fn new(
        name: &'static str,
        kind: Kind,
        inputs: impl Into<Vec<Distribution>>,
    ) -> Self {
        let inputs = Inputs::new(inputs.into()).expect("the problems' inputs are valid");
        Self { name, kind, inputs, models: Vec::new(), budget: None }
    }

    pub(super) fn model(self, cost: f64, model: impl Fn(&[f64]) -> f64 + Sync + 'static) -> Self {
        self.with(model.with_cost(cost))
    }

    pub(super) fn with(mut self, model: impl Model + 'static) -> Self {
        self.models.push(Box::new(model));
        self
    }

    pub(super) fn hard_at(self, budget: f64) -> Self {
        Self { budget: Some(budget), ..self }
    }

    /// The models, ready to run.
    pub fn runner(&self) -> mfmc::Result<Models<'_>> {
        Models::new(&self.models.iter().map(Box::as_ref).collect::<Vec<_>>())
    }

    /// The references that there are for a statistic, one for each output.
    pub fn references(&self, statistic: &str) -> impl Iterator<Item = &'static Reference> {
        static ALL: LazyLock<Vec<Reference>> = LazyLock::new(|| {
            serde_json::from_str(include_str!("references.json")).expect("the references are valid")
        });
        ALL.iter().filter(move |it| it.problem == self.name && it.statistic == statistic)
    }
}

pub(super) const UNIT: Distribution = uniform((0.0, 1.0));
pub(super) const SCORE: Distribution = normal((0.0, 1.0));

pub(super) const fn uniform((lower, upper): (f64, f64)) -> Distribution {
    Distribution::Uniform { lower, upper }
}

pub(super) const fn normal((mean, std_dev): (f64, f64)) -> Distribution {
    Distribution::Normal { mean, std_dev }
}

/// A sample's inputs, to be given names.
pub(super) fn named<const N: usize>(z: &[f64]) -> [f64; N] {
    z.try_into().expect("a sample has a value for each input")
}

/// The increments of a Brownian motion over equal steps on [0, 1], from standard normal scores.
pub(super) fn increments(scores: &[f64], steps: usize) -> impl Iterator<Item = f64> {
    let scale = (scores.len() as f64).sqrt().recip();
    scores.chunks_exact(scores.len() / steps).map(move |step| scale * step.iter().sum::<f64>())
}
