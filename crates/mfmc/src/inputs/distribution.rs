//! The distributions of single inputs.

use std::f64::consts::SQRT_2;

use rand::RngExt;
use rand_distr::{Beta, Gamma, Open01, StandardNormal};

use serde::{Deserialize, Serialize};
use statrs::function::erf::{erfc, erfc_inv};

use super::inverse::{beta_quantile, gamma_quantile};
use super::stream::Sequence;

/// The distribution of one input.
///
/// It is stored with its name in the key `distribution`, as in `distribution = "log-normal"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "distribution", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Distribution {
    /// Uniform on an interval.
    Uniform {
        /// The least value.
        lower: f64,
        /// The greatest value.
        upper: f64,
    },
    /// Normal.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        std_dev: f64,
    },
    /// Normal, restricted to an interval. Either bound may be infinite.
    TruncatedNormal {
        /// The mean before truncation.
        mean: f64,
        /// The standard deviation before truncation.
        std_dev: f64,
        /// The least value.
        lower: f64,
        /// The greatest value.
        upper: f64,
    },
    /// Positive, with a normal natural logarithm.
    LogNormal {
        /// The mean of the logarithm.
        log_mean: f64,
        /// The standard deviation of the logarithm.
        log_std_dev: f64,
    },
    /// Positive, with a uniform logarithm.
    LogUniform {
        /// The least value.
        lower: f64,
        /// The greatest value.
        upper: f64,
    },
    /// A density that rises linearly to a peak and falls again.
    Triangular {
        /// The least value.
        lower: f64,
        /// The peak.
        mode: f64,
        /// The greatest value.
        upper: f64,
    },
    /// Density ∝ (x − lower)^(α − 1) (upper − x)^(β − 1).
    Beta {
        /// α.
        alpha: f64,
        /// β.
        beta: f64,
        /// The least value: 0 if a file gives none.
        #[serde(default)]
        lower: f64,
        /// The greatest value: 1 if a file gives none.
        #[serde(default = "one")]
        upper: f64,
    },
    /// Density ∝ x^(shape − 1) exp(−x / scale).
    Gamma {
        /// The shape.
        shape: f64,
        /// The scale, which is the inverse of the rate.
        scale: f64,
    },
    /// P(X > x) = exp(−(x / scale)^shape).
    Weibull {
        /// The shape.
        shape: f64,
        /// The scale.
        scale: f64,
    },
    /// The distribution of maxima: P(X ≤ x) = exp(−exp(−(x − location) / scale)).
    Gumbel {
        /// The mode.
        location: f64,
        /// The scale.
        scale: f64,
    },
}

fn one() -> f64 {
    1.0
}

impl Distribution {
    /// The value that the input stays below with this probability, which lies in (0, 1).
    pub fn quantile(&self, probability: f64) -> f64 {
        let p = probability;
        match *self {
            Self::Uniform { lower, upper } => lower + (upper - lower) * p,
            Self::Normal { .. } | Self::LogNormal { .. } => self.at_score(normal_quantile(p)),
            Self::TruncatedNormal { mean, std_dev, lower, upper } => {
                let window = Window::new((lower - mean) / std_dev, (upper - mean) / std_dev);
                (mean + std_dev * window.quantile(p)).clamp(lower, upper)
            }
            Self::LogUniform { lower, upper } => lower * (upper / lower).powf(p),
            Self::Triangular { lower, mode, upper } => {
                let (width, peak) = (upper - lower, (mode - lower) / (upper - lower));
                if p < peak {
                    lower + width * (p * peak).sqrt()
                } else {
                    upper - width * ((1.0 - p) * (1.0 - peak)).sqrt()
                }
            }
            Self::Beta { alpha, beta, lower, upper } => {
                lower + (upper - lower) * beta_quantile(alpha, beta, p)
            }
            Self::Gamma { shape, scale } => scale * gamma_quantile(shape, p),
            Self::Weibull { shape, scale } => scale * (-(-p).ln_1p()).powf(shape.recip()),
            Self::Gumbel { location, scale } => location - scale * (-p.ln()).ln(),
        }
    }

    /// The value at the same quantile as a standard normal `score`.
    pub(super) fn at_score(&self, score: f64) -> f64 {
        match *self {
            Self::Normal { mean, std_dev } => mean + std_dev * score,
            Self::LogNormal { log_mean, log_std_dev } => (log_mean + log_std_dev * score).exp(),
            _ => self.quantile(normal_cdf(score).min(1.0 - f64::EPSILON)),
        }
    }

    /// Fills one input's slots, for the samples from `first` on.
    pub(super) fn fill<'a>(
        &self,
        sequence: Sequence,
        first: u64,
        slots: impl Iterator<Item = &'a mut f64>,
    ) {
        let column = Column { sequence, first, slots };
        match *self {
            Self::Uniform { lower, upper } => {
                column.fill(|rng| lower + (upper - lower) * rng.sample::<f64, _>(Open01));
            }
            Self::Normal { mean, std_dev } => {
                column.fill(|rng| mean + std_dev * rng.sample::<f64, _>(StandardNormal));
            }
            Self::LogNormal { .. } => column.fill(|rng| self.at_score(rng.sample(StandardNormal))),
            Self::TruncatedNormal { mean, std_dev, lower, upper } => {
                let window = Window::new((lower - mean) / std_dev, (upper - mean) / std_dev);
                column.fill(|rng| {
                    (mean + std_dev * window.quantile(rng.sample(Open01))).clamp(lower, upper)
                });
            }
            Self::Beta { alpha, beta, lower, upper } => {
                let unit = Beta::new(alpha, beta).expect("the parameters were checked");
                column.fill(|rng| lower + (upper - lower) * rng.sample(unit));
            }
            Self::Gamma { shape, scale } => {
                let gamma = Gamma::new(shape, scale).expect("the parameters were checked");
                column.fill(|rng| rng.sample(gamma));
            }
            _ => column.fill(|rng| self.quantile(rng.sample(Open01))),
        }
    }

    /// The rule that the parameters break, if they break one.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let (valid, rule) = match *self {
            Self::Uniform { lower, upper } => {
                (positive(upper - lower), "lower and upper must be finite, with lower < upper")
            }
            Self::Normal { mean, std_dev } => {
                (mean.is_finite() && positive(std_dev), "mean must be finite, and std_dev positive")
            }
            Self::TruncatedNormal { mean, std_dev, lower, upper } => (
                Window::new((lower - mean) / std_dev, (upper - mean) / std_dev).has_mass()
                    && positive(std_dev),
                "std_dev must be positive, and lower < upper must reach within 35 std_dev of mean",
            ),
            Self::LogNormal { log_mean, log_std_dev } => (
                log_mean.is_finite() && positive(log_std_dev),
                "log_mean must be finite, and log_std_dev positive",
            ),
            Self::LogUniform { lower, upper } => (
                positive(lower) && positive(upper / lower - 1.0),
                "the bounds must be finite, with 0 < lower < upper",
            ),
            Self::Triangular { lower, mode, upper } => (
                positive(upper - lower) && (lower..=upper).contains(&mode),
                "the bounds must be finite, with lower < upper and mode between them",
            ),
            Self::Beta { alpha, beta, lower, upper } => (
                positive(alpha) && positive(beta) && positive(upper - lower),
                "alpha and beta must be positive, and lower < upper",
            ),
            Self::Gamma { shape, scale } | Self::Weibull { shape, scale } => {
                (positive(shape) && positive(scale), "shape and scale must be positive")
            }
            Self::Gumbel { location, scale } => (
                location.is_finite() && positive(scale),
                "location must be finite, and scale positive",
            ),
        };
        (!valid).then_some(rule)
    }
}

/// The places of one input in a batch, with the random numbers that fill them.
struct Column<I> {
    sequence: Sequence,
    first: u64,
    slots: I,
}

impl<'a, I: Iterator<Item = &'a mut f64>> Column<I> {
    fn fill(self, draw: impl Fn(&mut Sequence) -> f64) {
        for (slot, sample) in self.slots.zip(self.first..) {
            *slot = draw(&mut self.sequence.at(sample));
        }
    }
}

/// An interval of the standard normal, mirrored if need be into the lower tail, where the CDF
/// keeps its digits.
struct Window {
    sign: f64,
    start: f64,
    end: f64,
}

impl Window {
    fn new(lower: f64, upper: f64) -> Self {
        let sign = if lower > 0.0 { -1.0 } else { 1.0 };
        Self { sign, start: normal_cdf(sign * lower), end: normal_cdf(sign * upper) }
    }

    fn has_mass(&self) -> bool {
        self.sign * (self.end - self.start) > 1e-280
    }

    fn quantile(&self, p: f64) -> f64 {
        self.sign * normal_quantile(self.start * (1.0 - p) + self.end * p)
    }
}

fn normal_cdf(score: f64) -> f64 {
    0.5 * erfc(-score / SQRT_2)
}

fn normal_quantile(probability: f64) -> f64 {
    -SQRT_2 * erfc_inv(2.0 * probability)
}
