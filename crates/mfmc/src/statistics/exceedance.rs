//! The probability that an output is above a threshold, or below it.

use super::estimand::{Assessment, Estimand, Means};
use super::feature::{Feature, Features, Tail, View};
use super::results::{Estimate, Exceedance, OutputResults};

/// Whether the output is strictly on one side of a threshold.
#[derive(Clone, Copy)]
pub(super) struct Indicator {
    pub(super) threshold: f64,
    /// 1 for above, and −1 for below.
    pub(super) side: f64,
}

impl Feature for Indicator {
    fn fill(&self, view: View, values: &mut [f64]) {
        let each = values.iter_mut().zip(view.excesses(self.threshold));
        each.for_each(|(value, excess)| *value = f64::from(self.side * excess > 0.0));
    }

    fn tail(&self) -> Option<Tail> {
        Some(Tail { threshold: self.threshold, is_step: true })
    }
}

/// The mean of an indicator, clipped to [0, 1].
pub(super) struct Probability {
    indicator: Indicator,
    place: usize,
}

impl Probability {
    pub(super) fn new(threshold: f64, side: f64, features: &mut Features) -> Self {
        let indicator = Indicator { threshold, side };
        Self { indicator, place: features.add(indicator) }
    }
}

impl Estimand for Probability {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let mut part = Assessment::new(means, means.expect(self.place), 1);
        part.estimate = part.estimate.clipped(0.0, 1.0);
        part.plain_variance = part.estimate.estimate * (1.0 - part.estimate.estimate);
        vec![part]
    }

    fn record(&self, estimates: &[Estimate], output: &mut OutputResults) {
        let Indicator { threshold, side } = self.indicator;
        let list = if side > 0.0 { &mut output.exceedances } else { &mut output.below };
        list.push(Exceedance { threshold, probability: estimates[0] });
    }
}
