//! Confidence intervals for a sum of independent groups' means.

use statrs::distribution::{ContinuousCDF, StudentsT};

use crate::results::Estimate;

/// The standard normal quantile of a two-sided 95% interval.
const NORMAL_QUANTILE: f64 = 1.959_963_984_540_054;

/// One group's part in the error of an estimate.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Share {
    /// The variance of the group's mean.
    pub(crate) variance: f64,
    /// The degrees of freedom of that variance: 0 if the samples cannot tell it.
    pub(crate) freedom: f64,
    /// The skewness of the group's mean.
    pub(crate) skewness: f64,
}

/// An estimate, with each group's part in its error.
#[derive(Clone, Debug)]
pub(crate) struct Uncertain {
    pub(crate) value: f64,
    pub(crate) shares: Vec<Share>,
}

impl Uncertain {
    pub(crate) fn variance(&self) -> f64 {
        self.shares.iter().map(|share| share.variance).sum()
    }

    /// Student's t for 95%, with the degrees of freedom of Welch and Satterthwaite:
    /// (Σ v_g)² / Σ (v_g² / ν_g).
    pub(crate) fn multiplier(&self) -> Option<f64> {
        if self.shares.iter().any(|share| share.freedom <= 0.0) {
            return None;
        }
        let total = self.variance().max(f64::MIN_POSITIVE);
        let inverse = self.shares.iter().map(|s| (s.variance / total).powi(2) / s.freedom).sum();
        Some(student_quantile(inverse))
    }

    /// The t interval, lengthened on the side of the longer tail.
    ///
    /// Samples that miss a long tail underestimate both the mean and its error. The lengthening is
    /// the Edgeworth term γ (2 z² + 1) / 6 of the studentised mean (Hall 1992).
    pub(crate) fn estimate(&self) -> Estimate {
        let (estimate, std_error) = (self.value, self.variance().sqrt());
        let total = self.variance().max(f64::MIN_POSITIVE);
        let part = |share: &Share| share.skewness * (share.variance / total).powf(1.5);
        let skewness: f64 = self.shares.iter().map(part).sum();
        let shift = skewness * (2.0 * NORMAL_QUANTILE * NORMAL_QUANTILE + 1.0) / 6.0;
        let bounds = |t: f64| [shift.min(0.0) - t, shift.max(0.0) + t];
        let interval = self.multiplier().map(|t| bounds(t).map(|b| estimate + b * std_error));
        Estimate { estimate, std_error, interval }
    }
}

/// The 97.5% quantile of Student's t, from the inverse of its degrees of freedom.
fn student_quantile(inverse: f64) -> f64 {
    if inverse > 0.05 {
        let student = StudentsT::new(0.0, 1.0, inverse.recip()).expect("the freedom is positive");
        return student.inverse_cdf(0.975);
    }
    // Fisher's series (Abramowitz and Stegun 26.7.5) is right to five digits from 20 degrees on.
    let (z, z2) = (NORMAL_QUANTILE, NORMAL_QUANTILE * NORMAL_QUANTILE);
    let first = (z2 + 1.0) / 4.0;
    let second = ((5.0 * z2 + 16.0) * z2 + 3.0) / 96.0;
    let third = (((3.0 * z2 + 19.0) * z2 + 17.0) * z2 - 15.0) / 384.0;
    z * (1.0 + inverse * (first + inverse * (second + inverse * third)))
}
