//! Skewness and kurtosis: the third and fourth standardised moments.

use super::estimand::{Assessment, Estimand, Means};
use super::feature::{Features, MEAN, Power, SQUARE};
use super::results::{Estimate, OutputResults};
use super::variance;

/// E (x − E x)ᵏ / σᵏ.
pub(super) struct Shape {
    /// The places of x, x², … xᵏ.
    powers: Vec<usize>,
}

impl Shape {
    pub(super) fn new(order: i32, features: &mut Features) -> Self {
        let higher = (3..=order).map(|power| features.add(Power(power)));
        Self { powers: [MEAN, SQUARE].into_iter().chain(higher).collect() }
    }
}

impl Estimand for Shape {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let variance = variance::of(means);
        if variance.value <= 0.0 || variance::is_none(means, variance.value) {
            return Vec::new();
        }
        let raw = Vec::from_iter(self.powers.iter().map(|&power| means.expect(power)));
        let (order, shift) = (raw.len(), -raw[0].value);
        // The central moment of order k is Σⱼ C(k, j) E xʲ (−E x)ᵏ⁻ʲ.
        let factor = |k: usize, j: usize| {
            let choices: f64 = (0..j).map(|i| (k - i) as f64 / (i + 1) as f64).product();
            choices * shift.powi((k - j) as i32)
        };
        let central =
            |k| factor(k, 0) + (1..=k).map(|j| factor(k, j) * raw[j - 1].value).sum::<f64>();
        let mut moment = raw[order - 1].clone().map(central(order), 1.0);
        for j in 1..order {
            let through_centre = if j == 1 { order as f64 * central(order - 1) } else { 0.0 };
            moment = moment.with_error(factor(order, j) - through_centre, &raw[j - 1]);
        }
        let (half, value) = (order as f64 / 2.0, variance.value);
        let scale = variance.map(value.powf(half), half * value.powf(half - 1.0));
        vec![Assessment::new(means, moment.over(&scale), means.independent_points())]
    }

    fn record(&self, estimates: &[Estimate], output: &mut OutputResults) {
        let slot = if self.powers.len() == 3 { &mut output.skewness } else { &mut output.kurtosis };
        *slot = estimates.first().copied();
    }
}
