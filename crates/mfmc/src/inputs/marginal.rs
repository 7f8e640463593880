//! The inverse CDF of one input.
//!
//! A quantile is named by both the probability p below it and q above it, so that the upper tail
//! keeps as many digits as the lower.

use std::f64::consts::SQRT_2;
use std::fmt;
use std::sync::OnceLock;

use super::distribution::Distribution::{self, *};
use super::log_concave::Table;
use super::special::{exp, ln, minus_ln, normal_quantiles};
use super::version1;

/// The least tail that an input's table serves. Scrambled points stop at 10⁻¹⁶.
const TABLE_TAIL: f64 = 1e-20;

impl Distribution {
    /// The value that the input stays below with this probability, which lies in (0, 1).
    ///
    /// It is NaN if the parameters are out of range.
    pub fn quantile(&self, probability: f64) -> f64 {
        if self.fault().is_some() { f64::NAN } else { Marginal::new(*self).quantile(probability) }
    }
}

/// A valid distribution, with what its inverse CDF computes once and then keeps.
pub(crate) struct Marginal {
    pub(crate) distribution: Distribution,
    table: OnceLock<Table>,
    version1: OnceLock<Option<version1::Quantile>>,
}

impl Marginal {
    pub(crate) fn new(distribution: Distribution) -> Self {
        Self { distribution, table: OnceLock::new(), version1: OnceLock::new() }
    }

    pub(crate) fn quantile(&self, p: f64) -> f64 {
        self.between(p, 1.0 - p)
    }

    /// Replaces probabilities with their quantiles, in SIMD where there is a closed form.
    #[inline(always)]
    pub(crate) fn quantiles(&self, values: &mut [f64]) {
        self.invert(values, |p| 1.0 - p);
    }

    /// The value at the same quantile as a standard normal `score`.
    pub(crate) fn at_score(&self, score: f64) -> f64 {
        match self.distribution {
            Normal { mean, std_dev } => mean + std_dev * score,
            LogNormal { log_mean, log_std_dev } => exp(log_mean + log_std_dev * score),
            _ => {
                let tail = (0.5 * libm::erfc(score.abs() / SQRT_2)).max(f64::MIN_POSITIVE);
                let rest = (1.0 - tail).min(1f64.next_down());
                if score < 0.0 { self.between(tail, rest) } else { self.between(rest, tail) }
            }
        }
    }

    /// As [`quantile`](Self::quantile), with the last digits that random streams have always had.
    pub(crate) fn random_quantile(&self, p: f64) -> f64 {
        let exact = |p| self.quantile(p);
        let kept = self.version1.get_or_init(|| version1::quantile(self.distribution, exact));
        kept.as_ref().map_or_else(|| exact(p), |quantile| quantile(p))
    }

    /// The same for [`at_score`](Self::at_score).
    pub(crate) fn random_at_score(&self, score: f64) -> f64 {
        match self.distribution {
            Normal { .. } => self.at_score(score),
            LogNormal { log_mean, log_std_dev } => (log_mean + log_std_dev * score).exp(),
            _ => self.random_quantile(version1::normal_cdf(score).min(1.0 - f64::EPSILON)),
        }
    }

    fn between(&self, p: f64, q: f64) -> f64 {
        let mut value = [p];
        self.invert(&mut value, |_| q);
        value[0]
    }

    /// Replaces each p with its quantile. `above` gives its q.
    #[inline(always)]
    fn invert(&self, values: &mut [f64], above: impl Fn(f64) -> f64) {
        // A macro, since a closure might not be inlined, and would then lose the caller's SIMD.
        macro_rules! each {
            ($x:ident => $result:expr) => {
                for value in &mut *values {
                    let $x = *value;
                    *value = $result;
                }
            };
        }
        match self.distribution {
            Uniform { lower, upper } => each!(p => lower + (upper - lower) * p),
            Normal { mean, std_dev } => {
                normal_quantiles(values);
                each!(score => mean + std_dev * score);
            }
            LogNormal { log_mean, log_std_dev } => {
                normal_quantiles(values);
                each!(score => exp(log_mean + log_std_dev * score));
            }
            LogUniform { lower, upper } => {
                each!(p => (lower * exp(p * ln(upper / lower))).min(upper));
            }
            Triangular { lower, mode, upper } => {
                let (width, peak) = (upper - lower, (mode - lower) / (upper - lower));
                each!(p => if p < peak {
                    lower + width * (p * peak).sqrt()
                } else {
                    upper - width * (above(p) * (1.0 - peak)).sqrt()
                });
            }
            // Short loops let the CPU overlap their iterations.
            Weibull { shape, scale } => {
                each!(p => minus_ln(above(p), p));
                each!(depth => ln(depth) / shape);
                each!(logarithm => scale * exp(logarithm));
            }
            Gumbel { location, scale } => {
                each!(p => minus_ln(p, above(p)));
                each!(depth => location - scale * ln(depth));
            }
            TruncatedNormal { .. } | Beta { .. } | Gamma { .. } => {
                each!(p => self.tabulated(p, above(p)));
            }
        }
    }

    fn tabulated(&self, p: f64, q: f64) -> f64 {
        if p.min(q) < TABLE_TAIL {
            return Table::new(self.distribution, p.min(q)).quantile(p, q);
        }
        self.table.get_or_init(|| Table::new(self.distribution, TABLE_TAIL)).quantile(p, q)
    }
}

impl PartialEq for Marginal {
    fn eq(&self, other: &Self) -> bool {
        self.distribution == other.distribution
    }
}

impl fmt::Debug for Marginal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.distribution.fmt(formatter)
    }
}
