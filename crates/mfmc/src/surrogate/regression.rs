//! Least squares on a growing set of terms, by the Gram–Schmidt process on the samples.

use faer::linalg::matmul::matmul;
use faer::{Accum, MatMut, MatRef, Par};

use super::term::Term;
use crate::linalg::{add_scaled, cholesky, long_dot, solve};

/// The prior standard deviation of a slope, in standard deviations of the output over those of its
/// regressor. It is wide, and acts only once the terms have explained nearly all of a regressor.
const SLOPE_PRIOR: f64 = 3.0;

/// The inflation that a function can have by the chance of few samples alone.
const CHANCE_INFLATION: f64 = 10.0;

/// The terms taken so far, and functions that span them and are orthonormal on the samples.
pub(super) struct Regression {
    pub(super) terms: Vec<Term>,
    samples: usize,
    /// Each function's values at the samples, one function after another.
    functions: Vec<f64>,
    /// Each function's coefficients of the terms up to its own.
    coefficients: Vec<Vec<f64>>,
}

/// A term, less what the terms taken explain of it.
pub(super) struct Novelty {
    pub(super) term: Term,
    pub(super) values: Vec<f64>,
    /// Its coefficients of the terms taken. Its own is 1.
    coefficients: Vec<f64>,
}

impl Novelty {
    /// Its true mean square, for orthonormal terms, over that on the samples, where its sum of
    /// squares is `length`. If that is large, it lives where no sample is.
    pub(super) fn inflation(&self, length: f64) -> f64 {
        (1.0 + long_dot(&self.coefficients, &self.coefficients)) * self.values.len() as f64 / length
    }
}

impl Regression {
    /// The regression on a constant.
    pub(super) fn new(samples: usize) -> Self {
        let (terms, coefficients) = (vec![Term::default()], vec![vec![1.0]]);
        Self { terms, samples, functions: vec![1.0; samples], coefficients }
    }

    pub(super) fn truncate(&mut self, terms: usize) {
        self.terms.truncate(terms);
        self.functions.truncate(terms * self.samples);
        self.coefficients.truncate(terms);
    }

    /// Turns columns of values into their residuals, and returns each one's part along each function.
    pub(super) fn project(&self, columns: &mut [f64]) -> Vec<Vec<f64>> {
        let (n, count) = (self.samples, self.terms.len());
        let width = columns.len() / n;
        let functions = MatRef::from_column_major_slice(&self.functions, n, count);
        let mut columns = MatMut::from_column_major_slice_mut(columns, n, width);
        let mut all = vec![0.0; count * width];
        let mut parts = MatMut::from_column_major_slice_mut(&mut all, count, width);
        matmul(&mut parts, Accum::Add, functions.transpose(), &columns, 1.0 / n as f64, Par::Seq);
        matmul(&mut columns, Accum::Add, functions, &parts, -1.0, Par::Seq);
        all.chunks_exact(count).map(Vec::from).collect()
    }

    /// The coefficient of each term, from the parts along the functions.
    pub(super) fn in_terms(&self, parts: &[f64]) -> Vec<f64> {
        let mut sums = vec![0.0; parts.len()];
        parts
            .iter()
            .zip(&self.coefficients)
            .for_each(|(&part, of)| add_scaled(&mut sums, part, of));
        sums
    }

    /// The mean square that a fit with these parts has where no sample is, and nothing confirms it.
    pub(super) fn unsampled(&self, parts: &[f64]) -> f64 {
        let each = parts.iter().zip(&self.coefficients);
        each.map(|(part, of)| part * part * (long_dot(of, of) - CHANCE_INFLATION).max(0.0)).sum()
    }

    /// By how much the most inflated function is more so than by chance.
    pub(super) fn inflation(&self) -> f64 {
        self.coefficients.iter().map(|of| long_dot(of, of) - CHANCE_INFLATION).fold(0.0, f64::max)
    }

    /// What is new in each of some terms, from the columns of their values.
    pub(super) fn novelties(&self, terms: Vec<Term>, mut columns: Vec<f64>) -> Vec<Novelty> {
        let each =
            self.project(&mut columns).into_iter().map(|parts| self.in_terms(&parts)).zip(terms);
        let novelty = |((mut coefficients, term), values): ((Vec<f64>, Term), &[f64])| {
            coefficients.iter_mut().for_each(|coefficient| *coefficient = -*coefficient);
            Novelty { term, values: values.to_vec(), coefficients }
        };
        each.zip(columns.chunks_exact(self.samples)).map(novelty).collect()
    }

    /// Takes a term, and removes what it explains from other novelties and from residuals.
    pub(super) fn take(
        &mut self,
        mut taken: Novelty,
        others: &mut [Novelty],
        residuals: &mut [f64],
    ) {
        let n = self.samples as f64;
        let scale = (n / long_dot(&taken.values, &taken.values)).sqrt();
        taken.coefficients.push(1.0);
        taken.values.iter_mut().chain(&mut taken.coefficients).for_each(|value| *value *= scale);
        let remove = |values: &mut [f64]| {
            let part = -long_dot(values, &taken.values) / n;
            add_scaled(values, part, &taken.values);
            part
        };
        for other in others {
            other.coefficients.push(0.0);
            add_scaled(&mut other.coefficients, remove(&mut other.values), &taken.coefficients);
        }
        residuals.chunks_exact_mut(self.samples).for_each(|column| _ = remove(column));
        self.functions.extend(taken.values);
        self.coefficients.push(taken.coefficients);
        self.terms.push(taken.term);
    }

    /// Regresses the first of some columns of residuals on the others, whose `variances` were these
    /// before any term was taken. Writes what is left, and returns the slopes.
    pub(super) fn slopes(&self, columns: &[f64], variances: &[f64], left: &mut [f64]) -> Vec<f64> {
        let (output, regressors) = columns.split_at(self.samples);
        let regressors = Vec::from_iter(regressors.chunks_exact(self.samples));
        let order = regressors.len();
        let pair = |place: usize| long_dot(regressors[place / order], regressors[place % order]);
        let gram = Vec::from_iter((0..order * order).map(pair));
        let (mut slopes, mut noise) = (Vec::new(), f64::EPSILON.powi(2));
        left.copy_from_slice(output);
        // The first pass finds the noise, which sets the ridge of the second.
        for _ in 0..2.min(2 * order) {
            let mut factor = gram.clone();
            for (diagonal, variance) in factor.iter_mut().step_by(order + 1).zip(&variances[1..]) {
                *diagonal += noise * variance / SLOPE_PRIOR.powi(2) + f64::MIN_POSITIVE;
            }
            cholesky(&mut factor, order);
            slopes = regressors.iter().map(|column| long_dot(column, output)).collect();
            solve(&factor, &mut slopes);
            left.copy_from_slice(output);
            slopes.iter().zip(&regressors).for_each(|(slope, of)| add_scaled(left, -slope, of));
            noise = noise.max(long_dot(left, left) / self.samples as f64 / variances[0]);
        }
        slopes
    }
}
