//! The covariance of each pair of outputs.

use super::estimand::{Assessment, Estimand, Means};
use super::feature::{Feature, Features, MEAN, View};
use super::results::{Estimate, OutputResults};
use crate::error::{Result, require};
use crate::points::Design;

/// The most outputs, as the work for a sample grows with their square.
const MAX_OUTPUTS: usize = 200;

/// E x y − E x E y, for each other output y.
pub(super) struct Covariances {
    products: Vec<usize>,
}

/// x times the value of another output.
struct Product(usize);

impl Feature for Product {
    fn fill(&self, view: View, values: &mut [f64]) {
        let pairs = view.at(Design::A).iter().zip(view.columns.at(self.0, Design::A));
        values.iter_mut().zip(pairs).for_each(|(value, (x, y))| *value = x * y);
    }
}

impl Covariances {
    pub(super) fn new(outputs: usize, features: &mut Features) -> Result<Self> {
        require!(
            outputs <= MAX_OUTPUTS,
            "a covariance takes at most {MAX_OUTPUTS} outputs, not {outputs}: choose some of them"
        );
        Ok(Self { products: (0..outputs).map(|other| features.add(Product(other))).collect() })
    }
}

impl Estimand for Covariances {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let x = means.expect(MEAN);
        let with = |(other, &product): (usize, &usize)| {
            let (y, product) = (means.expect_of(other, MEAN), means.expect(product));
            // As for the variance, the covariance of the two means makes their product unbiased.
            let [sum, difference] =
                [1.0, -1.0].map(|sign| means.sampling_variance(&x.clone().with_error(sign, &y)));
            let value = product.value - x.value * y.value + 0.25 * (sum - difference);
            let error = product.map(value, 1.0).with_error(-y.value, &x).with_error(-x.value, &y);
            Assessment::new(means, error, 1)
        };
        self.products.iter().enumerate().map(with).collect()
    }

    fn record(&self, estimates: &[Estimate], output: &mut OutputResults) {
        output.covariances = estimates.to_vec();
    }
}
