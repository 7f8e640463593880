//! The statistics as users ask for them and get them.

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
    /// E (y − μ)³ / σ³.
    Skewness,
    /// E (y − μ)⁴ / σ⁴, which is 3 for a normal output.
    Kurtosis,
    /// The covariance with every output, of which there may be 200.
    Covariance,
    /// The main and total Sobol index of each input. With d inputs, a sample takes d + 2 runs.
    Sobol,
    /// The main and total Sobol index of each of these groups of inputs, which count from 0.
    SobolGroups(Vec<Vec<usize>>),
    /// The probability that the output is greater than this value.
    Exceedance(f64),
    /// The probability that the output is less than this value.
    Below(f64),
    /// The value that the output stays below with this probability.
    Quantile(f64),
    /// The conditional value at risk: the mean of the output above its quantile at this probability.
    Cvar(f64),
}

/// An estimate with its uncertainty.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    /// The estimate.
    pub estimate: f64,
    /// Its standard error, from the samples themselves. A group of one sample adds the variance
    /// that the pilot predicts. It is infinite for a quantile that has no interval.
    pub std_error: f64,
    /// The confidence interval, at 95% by default. There is none if a group has only one sample, or for a
    /// quantile that is too far in the tail for the samples to bound it.
    pub interval: Option<[f64; 2]>,
}

impl Estimate {
    /// Whether there is an interval, and it holds `value`.
    pub fn covers(&self, value: f64) -> bool {
        self.interval.is_some_and(|[low, high]| (low..=high).contains(&value))
    }

    /// The estimate and its interval, moved into the range of possible values.
    pub(crate) fn clipped(self, least: f64, most: f64) -> Self {
        let clip = |value: f64| value.clamp(least, most);
        Self { estimate: clip(self.estimate), interval: self.interval.map(|b| b.map(clip)), ..self }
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

/// The probability that an output is beyond a threshold.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Exceedance {
    /// The threshold.
    pub threshold: f64,
    /// The probability.
    pub probability: Estimate,
}

/// A quantile of an output, or its mean above that quantile.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Quantile {
    /// The probability.
    pub probability: f64,
    /// The value.
    pub value: Estimate,
}

/// What a study saved on one statistic.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gain {
    /// The statistic.
    pub statistic: Statistic,
    /// The cost at which plain Monte Carlo for this statistic alone would have the same standard
    /// error, over the study's whole cost. There is none for a constant output.
    pub gain: Option<f64>,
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
    /// The probabilities of values below a threshold, in the order asked for.
    #[serde(default)]
    pub below: Vec<Exceedance>,
    /// The conditional values at risk, in the order asked for.
    #[serde(default)]
    pub cvars: Vec<Quantile>,
    /// The skewness, if it is asked for and the output varies.
    pub skewness: Option<Estimate>,
    /// The kurtosis, likewise.
    pub kurtosis: Option<Estimate>,
    /// The covariance with each output, if it is asked for.
    #[serde(default)]
    pub covariances: Vec<Estimate>,
    /// The [gain](Gain::gain) for the mean.
    pub gain: Option<f64>,
    /// The gain for each statistic asked for.
    #[serde(default)]
    pub gains: Vec<Gain>,
}

impl OutputResults {
    /// The largest standard error among the numbers of its first statistic.
    pub(crate) fn first_std_error(&self) -> f64 {
        let numbers = match self.gains[0].statistic {
            Statistic::Mean => vec![self.mean],
            Statistic::Variance => vec![self.variance],
            Statistic::StdDev => vec![self.std_dev],
            Statistic::Skewness => Vec::from_iter(self.skewness),
            Statistic::Kurtosis => Vec::from_iter(self.kurtosis),
            Statistic::Covariance => self.covariances.clone(),
            Statistic::Sobol | Statistic::SobolGroups(_) => {
                self.sobol.iter().flat_map(|it| [it.main, it.total]).collect()
            }
            Statistic::Exceedance(_) => vec![self.exceedances[0].probability],
            Statistic::Below(_) => vec![self.below[0].probability],
            Statistic::Quantile(_) => vec![self.quantiles[0].value],
            Statistic::Cvar(_) => vec![self.cvars[0].value],
        };
        numbers.iter().map(|it| it.std_error).fold(0.0, f64::max)
    }

    pub(super) fn new(moments: [Estimate; 3], no_variance: bool, gain: Option<f64>) -> Self {
        let [mean, variance, std_dev] = moments;
        Self {
            mean,
            variance,
            std_dev,
            no_variance,
            sobol: Vec::new(),
            exceedances: Vec::new(),
            quantiles: Vec::new(),
            below: Vec::new(),
            cvars: Vec::new(),
            skewness: None,
            kurtosis: None,
            covariances: Vec::new(),
            gain,
            gains: Vec::new(),
        }
    }
}
