//! One input of any kind: continuous, bounded or discrete.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::bounded;
use super::distribution::Distribution;

/// The largest size of an integer input. Doubles and spreadsheets hold all up to it.
const MAX_INTEGER: u64 = 999_999_999_999_999;

/// What one input is drawn from. A [`Distribution`] converts into it.
///
/// ```
/// use mfmc::{Distribution, Input, Inputs, Stream};
///
/// let inputs = Inputs::new([
///     Input::from(Distribution::log_normal(210e9, 10e9)),
///     Distribution::Gumbel { location: 30.0, scale: 5.0 }.between(0.0, 80.0),
///     Input::Constant { value: 9.81 },
///     Input::Integer { lower: 2, upper: 6 },
///     Input::categorical(&[0.7, 0.2, 0.1]),
///     Input::empirical(&[12.1, 11.8, 12.6, 12.0]),
/// ])?;
/// let sample = inputs.draw(0, Stream::PILOT, 0..1);
/// assert!(["steel", "brass", "oak"].get(sample[4] as usize).is_some());
/// # Ok::<(), mfmc::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Input {
    /// A continuous distribution.
    Continuous(Distribution),
    /// A continuous distribution, given that its value lies between two bounds.
    Bounded {
        /// The distribution without the bounds.
        distribution: Distribution,
        /// The least value, which may be −∞.
        lower: f64,
        /// The greatest value, which may be ∞.
        upper: f64,
    },
    /// Always the same.
    Constant {
        /// The value.
        value: f64,
    },
    /// Whole numbers that are all as likely.
    Integer {
        /// The least.
        lower: i64,
        /// The greatest, which is among them.
        upper: i64,
    },
    /// One of a list of values.
    Discrete {
        /// The values, in any order. One that comes twice has the sum of its weights.
        #[serde(serialize_with = "as_slice")]
        values: Arc<[f64]>,
        /// What their probabilities are proportional to.
        #[serde(serialize_with = "as_slice")]
        weights: Arc<[f64]>,
    },
}

fn as_slice<S: Serializer>(values: &[f64], to: S) -> Result<S::Ok, S::Error> {
    to.collect_seq(values)
}

impl Input {
    /// One of several categories, with probabilities in proportion to `weights`. Its value is the
    /// category's number, from 0.
    pub fn categorical(weights: &[f64]) -> Self {
        let values = (0..weights.len()).map(|category| category as f64).collect();
        Self::Discrete { values, weights: weights.into() }
    }

    /// One of some measured values, all as likely. Nothing is drawn between or beyond them.
    pub fn empirical(values: &[f64]) -> Self {
        Self::Discrete { values: values.into(), weights: vec![1.0; values.len()].into() }
    }

    /// The continuous distribution that it is, or that it bounds.
    pub(crate) fn distribution(&self) -> Option<Distribution> {
        match *self {
            Self::Continuous(distribution) | Self::Bounded { distribution, .. } => {
                Some(distribution)
            }
            _ => None,
        }
    }

    /// Whether its kind has no tail. Wide bounds leave one, and a list may hold rare values.
    pub(crate) fn is_bounded(&self) -> bool {
        matches!(self, Self::Constant { .. } | Self::Integer { .. })
            || self.distribution().is_some_and(|it| it.is_bounded())
    }

    /// The rule that the parameters break, if they break one.
    pub(super) fn fault(&self) -> Option<&'static str> {
        let unless = |valid: bool, rule| (!valid).then_some(rule);
        match *self {
            Self::Continuous(distribution) => distribution.fault(),
            Self::Bounded { distribution, lower, upper } => {
                distribution.fault().or_else(|| bounded::fault(distribution, [lower, upper]))
            }
            Self::Constant { value } => unless(value.is_finite(), "value must be finite"),
            Self::Integer { lower, upper } => unless(
                lower <= upper && lower.unsigned_abs().max(upper.unsigned_abs()) <= MAX_INTEGER,
                "lower must not be above upper, and each may have up to 15 digits",
            ),
            Self::Discrete { ref values, ref weights } => {
                let total: f64 = weights.iter().sum();
                let are_finite = !values.is_empty() && values.iter().all(|it| it.is_finite());
                let are_odds = weights.iter().all(|&it| it >= 0.0) && total.is_normal();
                unless(are_finite, "it needs at least one value, and all must be finite")
                    .or(unless(values.len() == weights.len(), "give one weight for each value"))
                    .or(unless(are_odds, "weights must be finite, not negative, and not all 0"))
            }
        }
    }
}

impl Distribution {
    /// The log-normal distribution whose values have this mean and standard deviation.
    pub fn log_normal(mean: f64, std_dev: f64) -> Self {
        let variance = libm::log1p((std_dev / mean).powi(2));
        Self::LogNormal {
            log_mean: libm::log(mean) - 0.5 * variance,
            log_std_dev: variance.sqrt().copysign(std_dev),
        }
    }

    /// The distribution given that its value lies between two bounds. Either may be infinite.
    pub fn between(self, lower: f64, upper: f64) -> Input {
        Input::Bounded { distribution: self, lower, upper }
    }
}

impl From<Distribution> for Input {
    fn from(distribution: Distribution) -> Self {
        Self::Continuous(distribution)
    }
}

impl<T: Clone + Into<Input>> From<&T> for Input {
    fn from(input: &T) -> Self {
        input.clone().into()
    }
}
