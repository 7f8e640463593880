//! What a study finds.

use serde::{Deserialize, Serialize};

use crate::allocation::{Paid, Plan};
use crate::pilot::Pilot;

/// An estimate with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The estimate.
    pub estimate: f64,
    /// Its standard error, from the samples themselves. A group of one sample adds the variance
    /// that the pilot predicts. It is infinite for a quantile that has no interval.
    pub std_error: f64,
    /// The 95% confidence interval. There is none if a group has only one sample, or for a
    /// quantile that is too far in the tail for the samples to bound it.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// Whether there is an interval, and it holds `value`.
    pub fn covers(&self, value: f64) -> bool {
        self.interval.is_some_and(|[low, high]| (low..=high).contains(&value))
    }
}

/// The shares of the variance that are due to an input, or a group of inputs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SobolIndices {
    /// The inputs' indices.
    pub inputs: Vec<usize>,
    /// The share that they explain alone.
    pub main: Estimate,
    /// The share that they take any part in.
    pub total: Estimate,
    /// Whether the samples are too few for these to mean much: a standard error is above 0.1, or
    /// that of the variance is above a quarter of it.
    pub noisy: bool,
}

/// The probability that an output is greater than a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exceedance {
    /// The threshold.
    pub threshold: f64,
    /// The probability.
    pub probability: Estimate,
}

/// The value that an output stays below with a given probability.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantile {
    /// The probability.
    pub probability: f64,
    /// The value.
    pub value: Estimate,
}

/// The statistics of one output. The first three come with every study.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputResults {
    /// The mean.
    pub mean: Estimate,
    /// The variance. It is unbiased, and so can be negative when it is very uncertain.
    pub variance: Estimate,
    /// The standard deviation.
    pub std_dev: Estimate,
    /// Whether the output is constant up to rounding. It then has no Sobol indices.
    pub no_variance: bool,
    /// The Sobol indices, in the order asked for.
    pub sobol: Vec<SobolIndices>,
    /// The exceedance probabilities, in the order asked for.
    pub exceedances: Vec<Exceedance>,
    /// The quantiles, in the order asked for.
    pub quantiles: Vec<Quantile>,
    /// The variance of the mean if the study's whole cost, pilot included, had gone to the
    /// high-fidelity model alone, over that of this mean. There is none for a constant output.
    pub gain: Option<f64>,
}

/// The work of one model, pilot included.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModelResults {
    /// The model's name.
    pub name: String,
    /// The number of runs.
    pub evaluations: u64,
    /// The number of runs that diverged, for which the pilot's median stood in.
    pub failures: u64,
    /// The cost of one run. There is none if it is not declared and the model never ran.
    pub cost: Option<f64>,
}

/// What a study finds, and what it took.
#[derive(Clone, Debug, Serialize)]
pub struct Results {
    /// The statistics of each output.
    pub outputs: Vec<OutputResults>,
    /// The work of each model.
    pub models: Vec<ModelResults>,
    /// The plan, with the counts that were run in the end.
    pub plan: Plan,
    /// The cost of all runs, pilot included.
    pub cost: f64,
    /// The samples drawn. As [`Planner::paid`](crate::Planner::paid) they let a later study with a
    /// further goal build on them.
    pub paid: Paid,
    /// The pilot. It is not serialised.
    #[serde(skip)]
    pub pilot: Pilot,
}
