//! Least squares on a growing set of terms, which refuses those that the samples cannot pin down.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};

use super::design::Design;
use super::term::Term;

/// The terms taken so far, with the Gram–Schmidt process that makes them orthonormal on the samples.
pub(super) struct Regression {
    pub(super) terms: Vec<Term>,
    /// The upper triangular W with Wᵀ (Ψᵀ Ψ / n) W = I. Column j holds the coefficients of the
    /// j-th function that is orthonormal on the samples.
    whitening: Mat<f64>,
    /// The number of samples that are fitted: the design's first.
    samples: usize,
    /// The largest squared length of a column of W.
    ///
    /// The terms are orthonormal under the inputs' distribution, so this is the true mean square of
    /// a function whose mean square on the samples is 1. A large one lives where no sample is.
    max_inflation: f64,
}

impl Regression {
    pub(super) fn new(samples: usize, max_inflation: f64) -> Self {
        Self { terms: Vec::new(), whitening: Mat::new(), samples, max_inflation }
    }

    /// Takes each of the `offered` terms that keeps the fit stable.
    pub(super) fn extend(&mut self, design: &Design, offered: &[Term]) {
        let known = self.terms.len();
        let all = [&self.terms[..], offered].concat();
        let gram = design.gram(&all, known, self.samples);
        self.whitening.resize_with(all.len(), all.len(), |_, _| 0.0);
        let mut taken: Vec<usize> = (0..known).collect();
        for (column, term) in offered.iter().enumerate() {
            let overlaps = Mat::from_fn(taken.len(), 1, |i, _| gram[(taken[i], column)]);
            if self.take(term, overlaps.as_ref(), gram[(known + column, column)]) {
                taken.push(known + column);
            }
        }
    }

    /// Adds a term, given its mean products with the others and with itself, if it is stable.
    fn take(&mut self, term: &Term, overlaps: MatRef<f64>, mean_square: f64) -> bool {
        let count = self.terms.len();
        let components = product(self.whitening().transpose(), overlaps);
        let explained = product(self.whitening(), components.as_ref());
        let novel = mean_square - components.squared_norm_l2();
        let stable = novel * self.max_inflation > 1.0 + explained.squared_norm_l2();
        if stable {
            let scale = novel.sqrt().recip();
            (0..count).for_each(|i| self.whitening[(i, count)] = -scale * explained[(i, 0)]);
            self.whitening[(count, count)] = scale;
            self.terms.push(term.clone());
        }
        stable
    }

    /// The least-squares coefficients of each column of `values`, with a row for each term.
    pub(super) fn solve(&self, design: &Design, values: MatRef<f64>) -> Mat<f64> {
        let projection = design.project(&self.terms, values.subrows(0, self.samples));
        let components = product(self.whitening().transpose(), projection.as_ref());
        product(self.whitening(), components.as_ref())
    }

    fn whitening(&self) -> MatRef<'_, f64> {
        self.whitening.get(..self.terms.len(), ..self.terms.len())
    }
}

fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut product = Mat::zeros(left.nrows(), right.ncols());
    matmul(&mut product, Accum::Replace, left, right, 1.0, Par::Seq);
    product
}
