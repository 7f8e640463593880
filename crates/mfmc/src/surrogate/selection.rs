//! The greedy choice of terms: orthogonal least squares, stopped by an information criterion.

use std::collections::HashSet;

use super::polynomials::Polynomials;
use super::regression::{Novelty, Regression};
use super::table::Table;
use super::term::Term;
use crate::linalg::long_dot;

/// The number of rounds without a better criterion that ends the search. Some functions gain
/// nothing from a term until its neighbour is taken too.
const PATIENCE: usize = 3;
/// The degrees by which a term's neighbours lie above it. Two pass the gaps of an even or odd function.
const STRIDE: usize = 2;
/// The inflation beyond which a term is lost in the rounding of the others.
const MAX_INFLATION: f64 = 1e8;
/// The relative squared error that is only rounding.
const ROUNDING: f64 = 1e-26;
/// The most inputs whose products are all tried from the start, as their number is the square.
const PAIRED_INPUTS: usize = 24;

/// A search for the terms that explain some outputs, each beside its own regressors.
pub(super) struct Search<'a> {
    pub(super) families: &'a [Polynomials],
    pub(super) table: Table<'a>,
    /// Centred columns: each output, followed by its regressors.
    pub(super) residuals: Vec<f64>,
    /// Their variances.
    pub(super) variances: Vec<f64>,
    /// The number of columns of one output.
    pub(super) width: usize,
    pub(super) most_terms: usize,
    /// The part of the variance that need not be explained.
    pub(super) tolerance: f64,
    /// Whether the terms are orthonormal under the inputs' distribution.
    pub(super) is_orthonormal: bool,
    /// The summed inflation of the functions taken.
    pub(super) inflation: f64,
}

/// The terms that a search has chosen.
pub(super) struct Selection {
    pub(super) regression: Regression,
    pub(super) criterion: f64,
    /// The error to expect with them, over that with the regressors alone.
    pub(super) left: f64,
}

impl Search<'_> {
    /// Each round screens a pool of terms by their correlation with the errors, and chooses among
    /// the best by what is new in them. The neighbours of a chosen term join the pool.
    ///
    /// The criterion is n ln of the error to expect on new samples, RSS (n + I) / (n − p)², where I is
    /// the summed inflation (Chapelle, Vapnik and Bengio 2002). To that each term adds 2 ln m if it is
    /// one of m as simple: the largest t² among m useless terms (Foster and George 1994).
    pub(super) fn run(mut self) -> Selection {
        let (n, inputs) = (self.residuals.len() / self.variances.len(), self.families.len());
        let mut regression = Regression::new(n);
        let mut errors = vec![0.0; self.residuals.len() / self.width];
        let mut squares = self.errors(&regression, &mut errors);
        let (first, regressors) = (errors.len() as f64, self.width - 1);
        let fit = |squares: f64, terms: usize, inflation: f64| {
            let freedom = n.saturating_sub(terms + regressors).max(1) as f64;
            n as f64
                * (squares.max(ROUNDING * first) * (n as f64 + inflation) / (freedom * freedom))
                    .ln()
        };
        let mut pool = self.first_terms();
        let mut seen: HashSet<Term> = pool.iter().cloned().collect();
        let (mut best, mut best_count, mut penalty, mut idle) = (fit(squares, 1, 0.0), 1, 0.0, 0);
        let start = best;
        let (most_terms, enough) = (self.most_terms, self.tolerance.max(ROUNDING) * first);
        let goes_on = move |squares: f64, terms: usize| squares > enough && terms < most_terms;
        while idle < PATIENCE && !pool.is_empty() && goes_on(squares, regression.terms.len()) {
            idle += 1;
            let known = regression.terms.len();
            let mut shortlist = self.shortlist(&mut pool, &regression, &errors, squares);
            while goes_on(squares, regression.terms.len()) {
                let Some(place) = self.most_promising(&mut shortlist, &errors, squares) else {
                    break;
                };
                let taken = shortlist.swap_remove(place);
                penalty += 2.0 * taken.term.complexity(inputs);
                self.inflation +=
                    self.excess(taken.inflation(long_dot(&taken.values, &taken.values)));
                let neighbours = self.neighbours(&taken.term, STRIDE);
                pool.extend(neighbours.filter(|term| seen.insert(term.clone())));
                regression.take(taken, &mut shortlist, &mut self.residuals);
                squares = self.errors(&regression, &mut errors);
                let criterion = fit(squares, regression.terms.len(), self.inflation) + penalty;
                if criterion < best {
                    (best, best_count, idle) = (criterion, regression.terms.len(), 0);
                } else if regression.terms.len() > best_count.max(known) {
                    break;
                }
            }
            pool.extend(shortlist.into_iter().map(|novelty| novelty.term));
            if idle == 1 {
                // The way to a term that matters may lead through one that does not.
                let first = regression.terms.iter().take(PAIRED_INPUTS.pow(2) / inputs / 2);
                let further = first.flat_map(|term| self.neighbours(term, 2 * STRIDE));
                pool.extend(further.filter(|term| seen.insert(term.clone())));
            }
        }
        regression.truncate(best_count);
        Selection { regression, criterion: best, left: ((best - start) / n as f64).exp() }
    }

    /// Writes each output's errors in its own standard deviations, and returns their sum of squares.
    fn errors(&self, regression: &Regression, errors: &mut [f64]) -> f64 {
        let n = self.residuals.len() / self.variances.len();
        let outputs = self.residuals.chunks(n * self.width).zip(self.variances.chunks(self.width));
        for ((columns, variances), errors) in outputs.zip(errors.chunks_mut(n)) {
            regression.slopes(columns, variances, errors);
            let scale = variances[0].sqrt().recip();
            errors.iter_mut().for_each(|error| *error *= scale);
        }
        long_dot(errors, errors)
    }

    /// The first degrees of each input, and the products of two.
    fn first_terms(&self) -> Vec<Term> {
        let singles = Vec::from_iter(self.neighbours(&Term::default(), STRIDE));
        let mut terms = singles.clone();
        if self.families.len() <= PAIRED_INPUTS {
            for single in &singles {
                let own = single.0[0];
                let is_first = |term: &Term| match term.0[..] {
                    [only] => own.degree == 2 && only.degree > 2,
                    [a, b] => a == own && a.degree + b.degree == 2,
                    _ => false,
                };
                terms.extend(self.neighbours(single, STRIDE).filter(is_first));
            }
        }
        terms
    }

    /// The terms that are at most so many degrees above one, in one input.
    fn neighbours(&self, term: &Term, stride: usize) -> impl Iterator<Item = Term> {
        self.families.iter().enumerate().flat_map(move |(input, family)| {
            let room = family.steps.len().saturating_sub(term.degree(input));
            (1..=room.min(stride)).map(move |rise| term.raised(input, rise))
        })
    }

    /// The part of an inflation that is more than a stable term's, if the terms can tell.
    fn excess(&self, inflation: f64) -> f64 {
        if self.is_orthonormal { (inflation - 1.0).max(0.0) } else { 0.0 }
    }

    /// About what a term with these values, whose sum of squares is `length`, takes off the criterion.
    fn promise(
        &self,
        term: &Term,
        (values, length): (&[f64], f64),
        errors: &[f64],
        squares: f64,
    ) -> f64 {
        let each = errors.chunks_exact(values.len()).map(|errors| long_dot(values, errors).powi(2));
        let left = (1.0 - each.sum::<f64>() / length / squares).max(f64::EPSILON);
        -(values.len() as f64) * left.ln() - 2.0 * term.complexity(self.families.len())
    }

    /// Takes the most promising terms out of the pool, and drops the least if it has grown large.
    fn shortlist(
        &mut self,
        pool: &mut Vec<Term>,
        regression: &Regression,
        errors: &[f64],
        squares: f64,
    ) -> Vec<Novelty> {
        let n = self.residuals.len() / self.variances.len();
        let mut values = vec![0.0; n];
        let mut ranked = Vec::with_capacity(pool.len());
        for term in pool.drain(..) {
            self.table.fill(&term, &mut values);
            let length = long_dot(&values, &values).max(n as f64);
            ranked.push((self.promise(&term, (&values, length), errors, squares), term));
        }
        ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
        // These sizes trade the number of rounds against the work of each.
        ranked.truncate(2 * self.families.len() + n.clamp(256, 4096));
        let mut ranked = ranked.into_iter().map(|(_, term)| term);
        let terms = Vec::from_iter(ranked.by_ref().take(regression.terms.len().clamp(16, 96)));
        pool.extend(ranked);
        let mut columns = vec![0.0; n * terms.len()];
        for (term, values) in terms.iter().zip(columns.chunks_exact_mut(n)) {
            self.table.fill(term, values);
        }
        regression.novelties(terms, columns)
    }

    /// Drops the terms that are nothing new, and finds the best of the others.
    fn most_promising(
        &self,
        list: &mut Vec<Novelty>,
        errors: &[f64],
        squares: f64,
    ) -> Option<usize> {
        let mut promises = Vec::with_capacity(list.len());
        list.retain(|novelty| {
            let Novelty { term, values, .. } = novelty;
            let length = long_dot(values, values);
            let (inflation, n) = (novelty.inflation(length), values.len() as f64);
            let cost = n * (self.excess(inflation) / (n + self.inflation)).ln_1p();
            let is_stable = inflation < MAX_INFLATION;
            promises.extend(
                is_stable.then(|| self.promise(term, (values, length), errors, squares) - cost),
            );
            is_stable
        });
        (0..promises.len()).max_by(|&a, &b| promises[a].total_cmp(&promises[b]))
    }
}
