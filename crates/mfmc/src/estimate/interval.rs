//! Confidence intervals for a sum of independent groups' means.

use std::f64::consts::SQRT_2;

use statrs::distribution::{ContinuousCDF, StudentsT};
use statrs::function::erf::erfc_inv;

use crate::statistics::Estimate;

/// The level of an interval, unless another is asked for.
pub(crate) const CONFIDENCE: f64 = 0.95;

/// One group's part in the error of an estimate.
#[derive(Clone, Copy, Debug)]
pub(super) struct Share {
    pub(super) variance: f64,
    /// The degrees of freedom of that variance: 0 if the samples cannot tell it.
    pub(super) freedom: f64,
    skewness: f64,
}

impl Share {
    /// From the deviations of independent units, whose squares add up to the variance.
    ///
    /// If a few of them make up most of it, it is as uncertain as that of a few normal samples. So
    /// the degrees of freedom are Satterthwaite's, 2 / (the relative variance of the variance).
    pub(super) fn of(deviations: &[f64]) -> Self {
        let units = deviations.len() as f64;
        let variance: f64 = deviations.iter().map(|deviation| deviation * deviation).sum();
        let scale = variance.max(f64::MIN_POSITIVE).sqrt().recip();
        let (mut skewness, mut fourth) = (0.0, 0.0);
        for deviation in deviations.iter().map(|deviation| deviation * scale) {
            let square = deviation * deviation;
            (skewness, fourth) = (skewness + square * deviation, fourth + square * square);
        }
        let freedom = (2.0 / (fourth - units.recip()).max(0.0)).min(units - 1.0);
        Self { variance, freedom, skewness }
    }
}

/// Student's t interval, with the degrees of freedom of Welch and Satterthwaite, lengthened on the
/// side of the longer tail. `further` is a variance that is not estimated from the samples.
///
/// Samples that miss a long tail underestimate both the mean and its error. The lengthening is the
/// Edgeworth term γ (2 z² + 1) / 6 of the studentised mean (Hall 1992).
pub(super) fn estimate(estimate: f64, shares: &[Share], further: f64, confidence: f64) -> Estimate {
    let variance = further + shares.iter().map(|share| share.variance).sum::<f64>();
    let part = |share: &Share| share.variance / variance.max(f64::MIN_POSITIVE);
    let inverse_freedom = shares.iter().map(|share| part(share).powi(2) / share.freedom).sum();
    let skewness: f64 = shares.iter().map(|share| share.skewness * part(share).powf(1.5)).sum();
    let (z, std_error) = (normal_score(confidence), variance.sqrt());
    let interval = shares.iter().all(|share| share.freedom > 0.0).then(|| {
        let t = student_score(confidence, inverse_freedom);
        let shift = skewness * (2.0 * z * z + 1.0) / 6.0;
        [shift.min(0.0) - t, shift.max(0.0) + t].map(|bound| estimate + bound * std_error)
    });
    Estimate { estimate, std_error, interval }
}

/// The half-width of a standard normal's central interval.
pub(super) fn normal_score(confidence: f64) -> f64 {
    SQRT_2 * erfc_inv(1.0 - confidence)
}

/// The same for Student's t, from the inverse of its degrees of freedom.
fn student_score(confidence: f64, inverse: f64) -> f64 {
    let z = normal_score(confidence);
    let z2 = z * z;
    if z2 * inverse > 1.0 {
        let student = StudentsT::new(0.0, 1.0, inverse.recip()).expect("the freedom is positive");
        return student.inverse_cdf(0.5 + 0.5 * confidence);
    }
    // Fisher's series (Abramowitz and Stegun 26.7.5) is then right to three digits, and far quicker.
    let first = (z2 + 1.0) / 4.0;
    let second = ((5.0 * z2 + 16.0) * z2 + 3.0) / 96.0;
    let third = (((3.0 * z2 + 19.0) * z2 + 17.0) * z2 - 15.0) / 384.0;
    z * (1.0 + inverse * (first + inverse * (second + inverse * third)))
}
