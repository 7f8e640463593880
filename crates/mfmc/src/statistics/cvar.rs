//! The conditional value at risk: the mean of the values above a quantile.

use super::estimand::{Assessment, Estimand, Means};
use super::feature::{Feature, Tail, View};
use super::quantile::Inverse;
use super::results::{Estimate, OutputResults, Quantile};

/// q + E (y − q)₊ / (1 − p) at the quantile q (Rockafellar and Uryasev 2000). That is the least
/// value over all q, so the quantile's own error does not enter to first order.
pub(super) struct Cvar(pub(super) Inverse);

/// How far the output is above a threshold, or 0.
struct Excess(f64);

impl Feature for Excess {
    fn fill(&self, view: View, values: &mut [f64]) {
        values.iter_mut().zip(view.excesses(self.0)).for_each(|(value, x)| *value = x.max(0.0));
    }

    fn tail(&self) -> Option<Tail> {
        Some(Tail { threshold: self.0, is_step: false })
    }
}

impl Estimand for Cvar {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let (quantile, cell) = self.0.locate(means);
        let (threshold, mass) = (self.0.edge(means, cell as f64), 1.0 - self.0.probability);
        let mut excess = means.expect_in_tail(&Excess(threshold));
        // The second-order term is half the product of the errors of the quantile and of its rank.
        let rank_error = means.estimate(&quantile.error).std_error;
        excess.unseen = excess.unseen.hypot(0.5 * rank_error * quantile.estimate.std_error);
        let value = threshold + excess.value / mass;
        let mut cvar = Assessment::new(means, excess.map(value, mass.recip()), 1);
        if quantile.estimate.interval.is_none() {
            (cvar.estimate.interval, cvar.resolution) = (None, quantile.resolution);
        }
        vec![cvar]
    }

    fn record(&self, estimates: &[Estimate], output: &mut OutputResults) {
        output.cvars.push(Quantile { probability: self.0.probability, value: estimates[0] });
    }
}
