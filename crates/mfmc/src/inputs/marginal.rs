//! The inverse CDF of one input.
//!
//! A quantile is named by both the probability p below it and q above it, so that the upper tail
//! keeps as many digits as the lower.

use std::f64::consts::SQRT_2;
use std::fmt;
use std::sync::OnceLock;

use super::atoms::Atoms;
use super::distribution::Distribution::{self, *};
use super::input::Input::{self, Continuous};
use super::log_concave::Table;
use super::special::{exp, ln, minus_ln, normal_quantiles};
use super::{bounded, version1};

/// The least tail that an input's table serves. Scrambled points stop at 10⁻¹⁶.
const TABLE_TAIL: f64 = 1e-20;

/// The most values of an integer input that are listed as atoms.
const MAX_LISTED: i64 = 1024;

impl Distribution {
    /// The value that the input stays below with this probability, which lies in (0, 1).
    ///
    /// It is NaN if the parameters are out of range.
    pub fn quantile(&self, probability: f64) -> f64 {
        Input::from(self).quantile(probability)
    }
}

impl Input {
    /// The value that the input does not pass with this probability, which lies in (0, 1).
    ///
    /// It is NaN if the parameters are out of range.
    pub fn quantile(&self, probability: f64) -> f64 {
        if self.fault().is_some() { f64::NAN } else { Marginal::new(self).quantile(probability) }
    }
}

/// A valid input, with what its inverse CDF computes once and then keeps.
pub(crate) struct Marginal {
    pub(crate) input: Input,
    /// The values of a discrete input, unless they are a long range of integers.
    pub(crate) atoms: Option<Atoms>,
    table: OnceLock<bounded::Quantile>,
    version1: OnceLock<Option<version1::Quantile>>,
}

impl Marginal {
    pub(crate) fn new(input: &Input) -> Self {
        let atoms = match *input {
            Input::Constant { value } => Some(Atoms::new([(value, 1.0)].into_iter())),
            Input::Integer { lower, upper } if upper - lower < MAX_LISTED => {
                Some(Atoms::new((lower..=upper).map(|value| (value as f64, 1.0))))
            }
            Input::Discrete { ref values, ref weights } => {
                Some(Atoms::new(values.iter().copied().zip(weights.iter().copied())))
            }
            _ => None,
        };
        Self { input: input.clone(), atoms, table: OnceLock::new(), version1: OnceLock::new() }
    }

    /// The probability at which a continuous input's quantile function has a kink, or else 1.
    pub(crate) fn kink(&self) -> f64 {
        match self.input {
            Continuous(Triangular { lower, mode, upper }) => (mode - lower) / (upper - lower),
            Input::Bounded {
                distribution: Triangular { lower, mode, upper },
                lower: a,
                upper: b,
            } => {
                let [rising, falling] = bounded::triangle(lower, mode, upper, [a, b]);
                rising / (rising + falling)
            }
            _ => 1.0,
        }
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
        match self.input {
            Continuous(Normal { mean, std_dev }) => mean + std_dev * score,
            Continuous(LogNormal { log_mean, log_std_dev }) => exp(log_mean + log_std_dev * score),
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
        let Continuous(distribution) = self.input else { return exact(p) };
        let kept = self.version1.get_or_init(|| version1::quantile(distribution, exact));
        kept.as_ref().map_or_else(|| exact(p), |quantile| quantile(p))
    }

    /// The same for [`at_score`](Self::at_score).
    pub(crate) fn random_at_score(&self, score: f64) -> f64 {
        match self.input {
            Continuous(Normal { .. }) => self.at_score(score),
            Continuous(LogNormal { log_mean, log_std_dev }) => {
                (log_mean + log_std_dev * score).exp()
            }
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
        let distribution = match (&self.input, &self.atoms) {
            (&Continuous(distribution), _) => distribution,
            (&Input::Integer { lower, upper }, _) => {
                let count = (upper - lower + 1) as f64;
                return each!(p => lower as f64 + (count * p).floor().min(count - 1.0));
            }
            (_, Some(atoms)) => return each!(p => atoms.quantile(p, above(p))),
            (_, None) => return each!(p => self.tabulated(p, above(p))),
        };
        match distribution {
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
            return self.tabulate(p.min(q))(p, q);
        }
        self.table.get_or_init(|| self.tabulate(TABLE_TAIL))(p, q)
    }

    fn tabulate(&self, tail: f64) -> bounded::Quantile {
        match self.input {
            Continuous(distribution) => {
                let table = Table::new(distribution, tail);
                Box::new(move |p, q| table.quantile(p, q))
            }
            Input::Bounded { distribution, lower, upper } => {
                bounded::quantile(distribution, [lower, upper], tail)
            }
            _ => unreachable!("a discrete input has no table"),
        }
    }
}

impl PartialEq for Marginal {
    fn eq(&self, other: &Self) -> bool {
        self.input == other.input
    }
}

impl fmt::Debug for Marginal {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.input.fmt(formatter)
    }
}
