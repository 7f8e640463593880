//! The statistics that a study can estimate.

use serde::{Deserialize, Serialize};

/// A statistic of each output of the high-fidelity model.
///
/// It is stored as `"mean"`, `"std-dev"` or `{ quantile = 0.95 }`, for example.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Statistic {
    /// The mean.
    Mean,
    /// The variance.
    Variance,
    /// The standard deviation.
    StdDev,
    /// The main and total Sobol index of each input. With d inputs, a sample takes d + 2 runs.
    Sobol,
    /// The main and total Sobol index of each of these groups of inputs, which count from 0.
    SobolGroups(Vec<Vec<usize>>),
    /// The probability that the output is greater than this value.
    Exceedance(f64),
    /// The value that the output stays below with this probability.
    Quantile(f64),
}
