//! The greedy choice of terms, stopped by the error on samples that are held out.

use std::collections::HashSet;

use faer::{Mat, MatRef};

use super::design::Design;
use super::polynomials::Polynomials;
use super::regression::Regression;
use super::term::Term;

/// The most terms of a surrogate.
const MAX_TERMS: usize = 1024;
/// One sample in so many is held out.
const HELD_OUT: usize = 5;
/// The number of rounds without a better error that ends the search.
const PATIENCE: usize = 4;
/// The part of the best error that a round must go below to count as better.
const PROGRESS: f64 = 0.99;

/// Terms with their coefficients, and their mean squared error on held-out samples.
pub(super) struct Selected {
    pub(super) terms: Vec<Term>,
    pub(super) coefficients: Mat<f64>,
    pub(super) error: f64,
}

/// A search for the terms that explain `values`, which have a row for each sample.
pub(super) struct Search<'a> {
    pub(super) families: &'a [Polynomials],
    pub(super) design: Design<'a>,
    pub(super) values: MatRef<'a, f64>,
    pub(super) max_inflation: f64,
}

impl Search<'_> {
    /// Adds terms in rounds until the held-out error is within `tolerance` or stops falling, and
    /// then fits the best round's terms to all the samples.
    pub(super) fn run(mut self, tolerance: f64) -> Selected {
        let samples = self.values.nrows();
        let fitted = samples - samples.div_ceil(HELD_OUT);
        let most = MAX_TERMS.min(fitted / 2);
        let mut regression = Regression::new(fitted, self.max_inflation);
        let mut offered = vec![Term::default()];
        let mut tried = HashSet::new();
        let (mut best_count, mut error, mut idle_rounds) = (1, f64::INFINITY, 0);
        while !offered.is_empty() {
            regression.extend(&self.design, &offered);
            tried.extend(offered);
            let terms = &regression.terms;
            let coefficients = regression.solve(&self.design, self.values);
            let residuals = self.design.residuals(terms, coefficients.as_ref(), self.values);
            let (residuals, held_out) = residuals.split_at_row(fitted);
            idle_rounds += 1;
            if mean_square(held_out) < PROGRESS * error {
                (best_count, error, idle_rounds) = (terms.len(), mean_square(held_out), 0);
            }
            if error <= tolerance || idle_rounds == PATIENCE {
                break;
            }
            let neighbours = self.neighbours(terms, coefficients.as_ref(), &tried);
            offered = self.by_promise(neighbours, residuals);
            offered.truncate((terms.len() / 3).max(2).min(most - terms.len()));
        }
        let mut refit = Regression::new(samples, self.max_inflation);
        refit.extend(&self.design, &regression.terms[..best_count]);
        let coefficients = refit.solve(&self.design, self.values);
        Selected { terms: refit.terms, coefficients, error }
    }

    /// The untried terms just above those in use, from the weightiest down, and then the products of
    /// two inputs. A step of two degrees lets the search pass the gaps of an even or odd function.
    fn neighbours(
        &self,
        terms: &[Term],
        coefficients: MatRef<f64>,
        tried: &HashSet<Term>,
    ) -> Vec<Term> {
        let inputs = self.families.len();
        let weight = |i: usize| if i == 0 { f64::MAX } else { coefficients.row(i).norm_l2() };
        let mut parents = descending(terms.to_vec(), weight);
        let varying = (0..inputs).filter(|&input| !self.families[input].steps.is_empty());
        parents.extend(varying.map(|input| Term::default().raised(input, 1)));

        let enough = 2 * inputs + self.values.nrows().clamp(256, 4096);
        let (mut neighbours, mut seen) = (Vec::new(), HashSet::new());
        for parent in &parents {
            for (input, family) in self.families.iter().enumerate() {
                let degree = parent.degree(input);
                let stride = if degree > 0 || parent.0.len() <= 1 { 2 } else { 1 };
                let rises = 1..=stride.min(family.steps.len().saturating_sub(degree));
                let raised = rises.map(|rise| parent.raised(input, rise));
                neighbours.extend(raised.filter(|t| !tried.contains(t) && seen.insert(t.clone())));
            }
            if neighbours.len() >= enough {
                break;
            }
        }
        neighbours
    }

    /// Orders terms by t² − 2 ln m, where t is a term's t statistic against the residuals and m the
    /// number of terms as simple as it. Among m useless terms the largest t² is about 2 ln m.
    fn by_promise(&mut self, terms: Vec<Term>, residuals: MatRef<f64>) -> Vec<Term> {
        self.design.prepare(&terms);
        let projection = self.design.project(&terms, residuals);
        let noise = mean_square(residuals) / residuals.nrows() as f64;
        let promise = |(i, term): (usize, &Term)| {
            let explained = projection.row(i).squared_norm_l2() / self.design.mean_square(term);
            explained - 2.0 * noise * term.complexity(self.families.len())
        };
        let promises: Vec<f64> = terms.iter().enumerate().map(promise).collect();
        descending(terms, |i| promises[i])
    }
}

/// The terms, from the greatest to the least value of a key of their indices.
fn descending(terms: Vec<Term>, key: impl Fn(usize) -> f64) -> Vec<Term> {
    let mut keyed: Vec<_> = terms.into_iter().enumerate().map(|(i, term)| (key(i), term)).collect();
    keyed.sort_by(|a, b| b.0.total_cmp(&a.0));
    keyed.into_iter().map(|(_, term)| term).collect()
}

/// The mean over the rows of the sum of squares.
pub(super) fn mean_square(values: MatRef<f64>) -> f64 {
    values.squared_norm_l2() / values.nrows() as f64
}
