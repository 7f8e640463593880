//! Estimates that carry their own errors through functions, by the delta method.

use std::sync::Arc;

use crate::covariance::mean;
use crate::plan::Forecast;

/// An estimate, with the terms of its error.
#[derive(Clone)]
pub(crate) struct Uncertain {
    pub(crate) value: f64,
    /// What each independent unit of samples adds to the estimate, less what it should add.
    pub(crate) deviations: Vec<f64>,
    /// The standard deviation of errors that the samples cannot show.
    pub(crate) unseen: f64,
    /// The size of the rounding error.
    pub(crate) rounding: f64,
    /// What plain Monte Carlo would average, at the high-fidelity samples that are kept.
    pub(crate) plain: Vec<f64>,
    /// How the error would fall with more samples, judged by its first term.
    pub(crate) forecast: Arc<Forecast>,
}

impl Uncertain {
    /// f(self), given its value and derivative.
    pub(crate) fn map(mut self, value: f64, slope: f64) -> Self {
        self.deviations.iter_mut().chain(&mut self.plain).for_each(|term| *term *= slope);
        let (unseen, rounding) = (self.unseen * slope.abs(), self.rounding * slope.abs());
        Self { value, unseen, rounding, ..self }
    }

    /// Adds `slope` times the error of another estimate.
    pub(crate) fn with_error(mut self, slope: f64, other: &Self) -> Self {
        let ours = self.deviations.iter_mut().chain(&mut self.plain);
        let theirs = other.deviations.iter().chain(&other.plain);
        ours.zip(theirs).for_each(|(term, other)| *term += slope * other);
        let unseen = self.unseen.hypot(slope * other.unseen);
        Self { unseen, rounding: self.rounding + (slope * other.rounding).abs(), ..self }
    }

    /// The ratio to another estimate.
    pub(crate) fn over(self, other: &Self) -> Self {
        let ratio = self.value / other.value;
        self.map(ratio, other.value.recip()).with_error(-ratio / other.value, other)
    }

    /// The variance of one sample under plain Monte Carlo.
    pub(crate) fn plain_variance(&self) -> f64 {
        let centre = mean(&self.plain);
        let squares: f64 = self.plain.iter().map(|term| (term - centre).powi(2)).sum();
        squares / (self.plain.len() as f64 - 1.0).max(1.0)
    }
}
