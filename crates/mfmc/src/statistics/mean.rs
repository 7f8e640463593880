//! The mean.

use super::estimand::{Assessment, Estimand, Means};
use super::feature::MEAN;

/// The centre plus E x.
pub(super) struct Mean;

impl Estimand for Mean {
    fn assess(&self, means: &dyn Means) -> Vec<Assessment> {
        let shift = means.expect(MEAN);
        let value = means.frame().centre + shift.value;
        vec![Assessment::new(means, shift.map(value, 1.0), means.independent_points())]
    }
}
