//! The fit of an expansion to samples of a model, with other models as further regressors.

use std::sync::Arc;

use super::expansion::Expansion;
use super::polynomials::Polynomials;
use super::regression::Regression;
use super::selection::Search;
use super::table::Table;
use crate::covariance::{is_rounding, mean};
use crate::inputs::Inputs;
use crate::linalg::{add_scaled, long_dot};

/// The most inputs of a surrogate.
pub(crate) const MAX_INPUTS: usize = 1000;
/// The most outputs that have a say in the choice of terms, which all share. It bounds the work.
const VOTERS: usize = 8;
/// The samples below which further searches are quick, and often find more.
const FEW_SAMPLES: usize = 160;
/// The part of a difference between models that polynomials leave if it is rough.
pub(crate) const ROUGH: f64 = 0.1;

/// The part of the variance that a fit must miss for its values beyond the samples to be all in doubt.
const POOR_FIT: f64 = 1e-3;

/// The polynomials of each input.
pub(crate) struct Basis {
    pub(super) families: Vec<Polynomials>,
    independent: bool,
    /// The mean squared error at which a fit takes no more terms: 0 at first.
    pub(crate) tolerance: f64,
}

/// A model, as an expansion plus multiples of its regressors.
pub(crate) struct Fit {
    pub(crate) expansion: Expansion,
    /// By regressor, then output.
    pub(crate) slopes: Vec<Vec<f64>>,
    /// The mean square of each output's expansion that lies beyond the samples and is in doubt.
    pub(crate) unsampled: Vec<f64>,
    /// What the fit leaves of each output on its own samples, over what the regressors alone leave.
    pub(crate) roughness: Vec<f64>,
}

impl Basis {
    pub(crate) fn new(inputs: &Inputs) -> Self {
        // A run of equal distributions shares the work.
        let runs = inputs.marginals.chunk_by(Arc::ptr_eq);
        let families = runs.flat_map(|run| vec![Polynomials::of(&run[0]); run.len()]).collect();
        Self { families, independent: !inputs.is_correlated(), tolerance: 0.0 }
    }

    /// Whether the polynomials have a value at a sample.
    pub(crate) fn admits(&self, sample: &[f64]) -> bool {
        self.families.iter().zip(sample).all(|(family, &value)| family.argument(value).is_finite())
    }

    /// Fits `columns`, which hold each output at the `samples`, followed by that of each regressor.
    pub(crate) fn fit(
        &self,
        samples: &[&[f64]],
        mut columns: Vec<f64>,
        regressors: usize,
        most_terms: usize,
    ) -> Fit {
        let (n, width) = (samples.len(), regressors + 1);
        let (mut centres, mut variances) = (Vec::new(), Vec::new());
        for column in columns.chunks_exact_mut(n) {
            let centre = mean(column);
            column.iter_mut().for_each(|value| *value -= centre);
            if is_rounding((long_dot(column, column) / n as f64).sqrt(), centre) {
                column.fill(0.0);
            }
            centres.push(centre);
            variances.push(long_dot(column, column) / n as f64);
        }
        let mut left = vec![0.0; n];
        let alone = |(columns, variances): (&[f64], &[f64])| {
            Regression::new(n).slopes(columns, variances, &mut left);
            long_dot(&left, &left) / n as f64 / variances[0]
        };
        let mut roughness =
            Vec::from_iter(columns.chunks(n * width).zip(variances.chunks(width)).map(alone));
        let regression = self.select(samples, &columns, &variances, width, most_terms);

        let (mut parts, outputs) = (regression.project(&mut columns), variances.len() / width);
        parts.iter_mut().zip(centres).for_each(|(part, centre)| part[0] += centre);
        let mut coefficients = vec![0.0; regression.terms.len() * outputs];
        let mut slopes = vec![vec![0.0; outputs]; regressors];
        let mut unsampled = vec![0.0; outputs];
        for (output, parts) in parts.chunks_exact_mut(width).enumerate() {
            let (own, others) = parts.split_first_mut().expect("an output has a column");
            let columns = &columns[output * width * n..][..width * n];
            let found =
                regression.slopes(columns, &variances[output * width..][..width], &mut left);
            for ((slope, other), slopes) in found.into_iter().zip(others).zip(&mut slopes) {
                add_scaled(own, -slope, other);
                slopes[output] = slope;
            }
            let slots = coefficients[output..].iter_mut().step_by(outputs);
            slots.zip(regression.in_terms(own)).for_each(|(slot, coefficient)| *slot = coefficient);
            let miss = long_dot(&left, &left) / n as f64 / variances[output * width];

            roughness[output] = (miss / roughness[output]).max(0.0);
            let doubt =
                if self.independent && miss > 0.0 { (miss / POOR_FIT).min(1.0) } else { 0.0 };
            // The first term left out is about as large as the residual, and more inflated than any taken.
            let left_out = miss.max(0.0) * variances[output * width] * regression.inflation();
            unsampled[output] =
                doubt * regression.unsampled(own) + f64::from(self.independent) * left_out;
        }
        let expansion =
            Expansion::new(&self.families, self.independent, regression.terms, coefficients);
        Fit { expansion, slopes, unsampled, roughness }
    }

    /// Chooses the terms, for some evenly spaced outputs that vary.
    fn select(
        &self,
        samples: &[&[f64]],
        columns: &[f64],
        variances: &[f64],
        width: usize,
        most_terms: usize,
    ) -> Regression {
        let outputs = columns.chunks(samples.len() * width).zip(variances.chunks(width));
        let varying = Vec::from_iter(outputs.filter(|(_, variances)| variances[0] > 0.0));
        if varying.is_empty() {
            return Regression::new(samples.len());
        }
        let voters = || varying.iter().rev().step_by(varying.len().div_ceil(VOTERS));
        let (n, largest) = (samples.len(), varying.iter().map(|it| it.1[0]).fold(0.0, f64::max));
        let search = |width: usize| Search {
            families: &self.families,
            table: Table::new(&self.families, samples),
            residuals: voters().flat_map(|voter| &voter.0[..width * n]).copied().collect(),
            variances: voters().flat_map(|voter| &voter.1[..width]).copied().collect(),
            width,
            most_terms: most_terms.min(n / 2),
            tolerance: self.tolerance / largest,
            is_orthonormal: self.independent,
            inflation: 0.0,
        };
        // Regressors can hide terms from a greedy search. On few samples a sum of several passes for
        // some, and one with rough errors hides that the model itself is smooth.
        let first = search(width).run();
        let has_few = width > 2 && n < FEW_SAMPLES;
        let is_rough = width > 1 && n >= FEW_SAMPLES && first.left > ROUGH;
        let fewer = has_few.then_some(2).into_iter().chain((has_few || is_rough).then_some(1));
        let all = [first].into_iter().chain(fewer.map(|width| search(width).run()));
        all.min_by(|a, b| a.criterion.total_cmp(&b.criterion))
            .expect("there is a search")
            .regression
    }
}
