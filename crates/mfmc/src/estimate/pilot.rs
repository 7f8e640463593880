//! The pilot: a few samples on which every model has run.

use super::guard::{Guard, Spread};
use crate::covariance::{Covariance, first_unusable};
use crate::error::{Result, require};
use crate::ids::{ModelSet, Stream};
use crate::plan::check_costs;
use crate::points::Design;

/// The outputs of every model on the same samples, with the models' costs.
///
/// It decides the first plan, and what stands in for a diverged output.
#[derive(Clone, Debug, PartialEq)]
pub struct Pilot {
    samples: usize,
    pub(crate) design: Design,
    pub(crate) stream: Stream,
    /// The seed of its inputs, unless it was run elsewhere.
    pub(crate) seed: Option<u64>,
    pub(crate) costs: Vec<f64>,
    pub(crate) known_means: Vec<Option<Vec<f64>>>,
    /// Each model's outputs as it gave them, by point, then sample, then output. There are none of a
    /// model that the budget had no room for.
    pub(crate) runs: Vec<Vec<f64>>,
    guards: Vec<Guard>,
    failures: Vec<u64>,
}

impl Pilot {
    /// A pilot that has been run elsewhere, from each model's outputs on the same samples.
    ///
    /// A model's outputs have a row for each sample, with NaN where it diverged. The
    /// samples must be independent draws of the inputs, such as the first of [`Stream::PILOT`].
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) for fewer than two samples, outputs of unequal
    /// length, a bad cost, or a high-fidelity output that is not finite.
    pub fn from_outputs(outputs: Vec<Vec<f64>>, samples: usize, costs: &[f64]) -> Result<Self> {
        check_costs(costs, outputs.len())?;
        check_size(samples)?;
        let length = outputs[0].len();
        require!(
            length > 0
                && length.is_multiple_of(samples)
                && outputs.iter().all(|o| o.len() == length),
            "every model needs the same number of outputs for each of the {samples} pilot samples"
        );
        let unusable =
            first_unusable(&outputs[0]).map(|position| position / (length / samples) + 1);
        require!(
            unusable.is_none(),
            "the high-fidelity model has no finite output for pilot sample {}; dropping the sample \
             would bias the plan, so fix the model or narrow the inputs",
            unusable.unwrap_or_default()
        );
        Ok(Self::new(outputs, samples, Design::default(), costs.to_vec()))
    }

    pub(crate) fn new(
        runs: Vec<Vec<f64>>,
        samples: usize,
        design: Design,
        costs: Vec<f64>,
    ) -> Self {
        let outputs = runs[0].len() / (samples * design.count());
        let at_first_point = |runs: &Vec<f64>| {
            Spread::of_each(runs.get(..samples * outputs).unwrap_or_default(), outputs)
        };
        let spreads = Vec::from_iter(runs.iter().map(at_first_point));
        let guards = Vec::from_iter(spreads.iter().map(|own| Guard::new(own, &spreads[0])));
        let diverged = |(runs, guard): (&Vec<f64>, &Guard)| guard.repair(&mut runs.clone());
        let failures = runs.iter().zip(&guards).map(diverged).collect();
        let (stream, known_means) = (Stream::PILOT, vec![None; costs.len()]);
        Self { samples, design, stream, seed: None, costs, known_means, runs, guards, failures }
    }

    /// The pilot with the means that the models declare. Nothing stands in for such a model.
    pub(crate) fn with_known_means(mut self, known_means: Vec<Option<Vec<f64>>>) -> Result<Self> {
        self.known_means = known_means;
        self.known_means.truncate(self.models());
        for model in self.known().iter() {
            require!(
                first_unusable(&self.runs[model]).is_none(),
                "model {model} failed in the pilot, so its declared mean cannot hold: remove it"
            );
            (self.guards[model], self.failures[model]) = (self.guards[model].open(), 0);
        }
        Ok(self)
    }

    /// The pilot with other costs, such as those of an earlier run.
    ///
    /// # Errors
    /// [`Error::Invalid`](crate::Error::Invalid) unless each model has a positive cost.
    pub fn with_costs(mut self, costs: &[f64]) -> Result<Self> {
        check_costs(costs, self.models())?;
        self.costs = costs.to_vec();
        Ok(self)
    }

    /// The number of samples.
    pub fn samples(&self) -> usize {
        self.samples
    }

    /// The number of models. It is 1 in a study that runs the high-fidelity model alone.
    pub fn models(&self) -> usize {
        self.costs.len()
    }

    /// The number of outputs of a run.
    pub fn outputs(&self) -> usize {
        self.guards[0].medians.len()
    }

    /// The cost of one run of each model.
    pub fn costs(&self) -> &[f64] {
        &self.costs
    }

    /// The cost of all the pilot's runs.
    pub fn cost(&self) -> f64 {
        let each = self.piloted().iter().map(|model| self.costs[model]);
        (self.samples * self.design.count()) as f64 * each.sum::<f64>()
    }

    /// The number of runs of each model that diverged.
    pub fn failures(&self) -> &[u64] {
        &self.failures
    }

    /// The median of each output of a model, which stands in where it diverges.
    pub fn medians(&self, model: usize) -> &[f64] {
        &self.guards[model].medians
    }

    /// One output of one model at each sample, with the median where it diverged.
    pub fn values(&self, model: usize, output: usize) -> Vec<f64> {
        let column = self.runs[model].iter().skip(output).step_by(self.outputs()).copied();
        let column = column.chain(std::iter::repeat(f64::NAN)).take(self.samples);
        column.map(|value| self.guards[model].repaired(value, output)).collect()
    }

    /// The sample covariance of the models, for one output.
    pub fn covariance(&self, output: usize) -> Covariance {
        Covariance::from_columns((0..self.models()).map(|m| self.values(m, output)).collect())
    }

    pub(crate) fn guards(&self) -> &[Guard] {
        &self.guards
    }

    /// The models that have run.
    pub(crate) fn piloted(&self) -> ModelSet {
        (0..self.models()).filter(|&model| !self.runs[model].is_empty()).collect()
    }

    /// The models whose means are known.
    pub(crate) fn known(&self) -> ModelSet {
        (0..self.models()).filter(|&model| self.known_means[model].is_some()).collect()
    }
}

pub(crate) fn check_size(samples: usize) -> Result<()> {
    require!(samples >= 2, "a pilot needs at least 2 samples, not {samples}");
    Ok(())
}
