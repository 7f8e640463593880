//! The distributions of single inputs, and the rules for their parameters.

use serde::{Deserialize, Serialize};

/// A normal score that no sample reaches: its tail holds 10⁻⁴⁴.
const FARTHEST_SCORE: f64 = 14.0;
/// The shapes whose ratios and products are all normal numbers.
const SHAPES: std::ops::RangeInclusive<f64> = 1e-150..=1e150;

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
    /// Whether its kind has two ends. A truncated normal need not.
    pub(crate) fn is_bounded(&self) -> bool {
        matches!(
            self,
            Self::Uniform { .. }
                | Self::LogUniform { .. }
                | Self::Triangular { .. }
                | Self::Beta { .. }
        )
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
                mean.is_finite()
                    && positive(std_dev)
                    && lower < upper
                    && (mean.clamp(lower, upper) - mean).abs() / std_dev < *SHAPES.end(),
                "mean must be finite, std_dev positive, and lower < upper within 1e150 std_dev of mean",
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
                SHAPES.contains(&alpha) && SHAPES.contains(&beta) && positive(upper - lower),
                "alpha and beta must be positive (1e-150 to 1e150), and lower < upper",
            ),
            Self::Gamma { shape, scale } | Self::Weibull { shape, scale } => (
                SHAPES.contains(&shape) && positive(scale),
                "shape and scale must be positive (shape from 1e-150 to 1e150)",
            ),
            Self::Gumbel { location, scale } => (
                location.is_finite() && positive(scale),
                "location must be finite, and scale positive",
            ),
        };
        if valid { self.overflow() } else { Some(rule) }
    }

    /// What to change, if the farthest values are beyond the range of `f64`.
    fn overflow(&self) -> Option<&'static str> {
        // Minus the logarithm of the tail beyond the farthest score, rounded up.
        let (score, depth) = (FARTHEST_SCORE, FARTHEST_SCORE.powi(2) / 2.0 + 4.0);
        let (farthest, advice) = match *self {
            Self::Normal { mean, std_dev } => {
                (mean.abs() + score * std_dev, "its values can overflow: lower std_dev")
            }
            Self::TruncatedNormal { mean, std_dev, lower, upper } => {
                let farthest = mean.clamp(lower, upper).abs() + score * std_dev;
                (farthest.min(upper - lower), "its values can overflow: lower std_dev")
            }
            Self::LogNormal { log_mean, .. } if log_mean.abs().exp().is_infinite() => (
                f64::INFINITY,
                "its values overflow or vanish: log_mean is the mean of the natural logarithm, \
                 not of the input",
            ),
            Self::LogNormal { log_mean, log_std_dev } => (
                (log_mean.abs() + score * log_std_dev).exp(),
                "its values can overflow or vanish: log_mean and log_std_dev are those of the \
                 natural logarithm, not of the input",
            ),
            Self::Gamma { shape, scale } => (
                scale * (shape + score * shape.sqrt() + depth),
                "its values can overflow: lower shape or scale",
            ),
            Self::Weibull { shape, scale } => (
                scale * depth.powf(shape.recip()),
                "its values can overflow: raise shape or lower scale",
            ),
            Self::Gumbel { location, scale } => {
                (location.abs() + depth * scale, "its values can overflow: lower scale")
            }
            _ => return None,
        };
        farthest.is_infinite().then_some(advice)
    }
}
