//! The pilot: a few samples on which every model has run.

use crate::allocation::{ModelSet, check_costs};
use crate::covariance::Covariance;
use crate::error::{Result, require};
use crate::guard::{Guard, Spread, first_unusable};
use crate::points::Design;

/// The outputs of every model on the same samples, with the models' costs.
///
/// It decides the plan, the weights, and what stands in for a diverged output.
#[derive(Clone, Debug, PartialEq)]
pub struct Pilot {
    samples: usize,
    points: Design,
    costs: Vec<f64>,
    known_means: Vec<Option<Vec<f64>>>,
    /// Each model's outputs as it gave them, by point, then sample, then output.
    raw: Vec<Vec<f64>>,
    /// The same, with the diverged ones replaced.
    runs: Vec<Vec<f64>>,
    guards: Vec<Guard>,
    failures: Vec<u64>,
}

impl Pilot {
    /// A pilot that has been run elsewhere, from each model's outputs on the same samples.
    ///
    /// A model's outputs have a row for each sample, with NaN where it diverged. If a study is to
    /// enlarge the pilot, its samples should be the first of [`Stream::PILOT`](crate::Stream::PILOT)
    /// or independent of it.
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
        Ok(Self::new(outputs, samples, Design::default(), costs.to_vec(), vec![None; costs.len()]))
    }

    pub(crate) fn new(
        raw: Vec<Vec<f64>>,
        samples: usize,
        points: Design,
        costs: Vec<f64>,
        known_means: Vec<Option<Vec<f64>>>,
    ) -> Self {
        let outputs = raw[0].len() / (samples * points.count());
        let spreads: Vec<_> =
            raw.iter().map(|runs| Spread::of_each(&runs[..samples * outputs], outputs)).collect();
        let guards: Vec<_> = spreads.iter().map(|own| Guard::new(own, &spreads[0])).collect();
        let mut runs = raw.clone();
        let repair = |(model, runs): (usize, &mut Vec<f64>)| {
            if model == 0 || known_means[model].is_some() { 0 } else { guards[model].repair(runs) }
        };
        let failures = runs.iter_mut().enumerate().map(repair).collect();
        Self { samples, points, costs, known_means, raw, runs, guards, failures }
    }

    /// The pilot with `samples` further samples, whose outputs are laid out like its own.
    pub(crate) fn extended(self, more: &[Vec<f64>], samples: usize) -> Self {
        let join = |(old, new): (&Vec<f64>, &Vec<f64>)| {
            let points = self.points.count();
            let blocks =
                old.chunks_exact(old.len() / points).zip(new.chunks_exact(new.len() / points));
            blocks.flat_map(|(old, new)| old.iter().chain(new)).copied().collect()
        };
        let raw = self.raw.iter().zip(more).map(join).collect();
        Self::new(raw, self.samples + samples, self.points, self.costs, self.known_means)
    }

    /// The pilot with the means that the models declare.
    pub(crate) fn with_known_means(self, known_means: &[Option<Vec<f64>>]) -> Result<Self> {
        let known_means = &known_means[..self.models()];
        if self.known_means == known_means {
            return Ok(self);
        }
        for (model, mean) in known_means.iter().enumerate() {
            require!(
                mean.is_none() || first_unusable(&self.raw[model]).is_none(),
                "model {model} failed in the pilot, so its declared mean cannot hold: remove it"
            );
        }
        Ok(Self::new(self.raw, self.samples, self.points, self.costs, known_means.to_vec()))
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
        self.runs_per_model() as f64 * self.costs.iter().sum::<f64>()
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
        let column = self.runs[model][output..].iter().step_by(self.outputs());
        column.take(self.samples).copied().collect()
    }

    /// The sample covariance of the models, for one output.
    pub fn covariance(&self, output: usize) -> Covariance {
        Covariance::from_columns((0..self.models()).map(|m| self.values(m, output)).collect())
    }

    pub(crate) fn runs_per_model(&self) -> usize {
        self.samples * self.points.count()
    }

    pub(crate) fn points(&self) -> &Design {
        &self.points
    }

    /// A model's outputs at these points, which are the pilot's own or the first of them.
    pub(crate) fn runs(&self, model: usize, points: &Design) -> &[f64] {
        &self.runs[model][..points.count() * self.samples * self.outputs()]
    }

    /// The guard of a model whose outputs may be replaced.
    pub(crate) fn guard(&self, model: usize) -> Option<&Guard> {
        (model > 0 && self.known_means[model].is_none()).then(|| &self.guards[model])
    }

    pub(crate) fn known_mean(&self, model: usize, output: usize) -> Option<f64> {
        self.known_means[model].as_ref().map(|means| means[output])
    }

    pub(crate) fn known_means(&self) -> ModelSet {
        (0..self.models()).filter(|&model| self.known_means[model].is_some()).collect()
    }
}

pub(crate) fn check_size(samples: usize) -> Result<()> {
    require!(samples >= 2, "a pilot needs at least 2 samples, not {samples}");
    Ok(())
}
