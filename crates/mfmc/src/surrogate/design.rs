//! The values of terms at the training samples, made a block at a time so that memory stays small.

use faer::linalg::matmul::matmul;
use faer::{Accum, Mat, MatRef, Par};
use rayon::prelude::*;

use super::polynomials::Polynomials;
use super::term::Term;
use crate::linalg::dot;

/// The number of samples in a block.
const BLOCK_ROWS: usize = 256;
/// The number of terms that one thread takes at a time.
const BLOCK_TERMS: usize = 128;

/// The matrix Ψ, with a row for each sample and a column for each term that is asked for.
pub(super) struct Design<'a> {
    families: &'a [Polynomials],
    /// Each input's argument at each sample.
    arguments: Vec<Vec<f64>>,
    /// The polynomials at each sample, by input and then by degree from 0.
    columns: Vec<Vec<Vec<f64>>>,
    /// The mean square of each of those columns.
    mean_squares: Vec<Vec<f64>>,
}

impl<'a> Design<'a> {
    pub(super) fn new(families: &'a [Polynomials], samples: &[&[f64]]) -> Self {
        let column = |(input, family): (usize, &Polynomials)| {
            samples.iter().map(|sample| family.argument(sample[input])).collect()
        };
        let arguments = families.iter().enumerate().map(column).collect();
        let columns = vec![vec![vec![1.0; samples.len()]]; families.len()];
        Self { families, arguments, columns, mean_squares: vec![vec![1.0]; families.len()] }
    }

    /// Evaluates the polynomials that these terms are the first to need.
    pub(super) fn prepare(&mut self, terms: &[Term]) {
        for factor in terms.iter().flat_map(|term| &term.0) {
            let (arguments, columns) =
                (&self.arguments[factor.input], &mut self.columns[factor.input]);
            for degree in columns.len() - 1..factor.degree {
                let step = self.families[factor.input].steps[degree];
                // The first step gives no weight to the polynomial before it.
                let (current, previous) = (&columns[degree], &columns[degree.saturating_sub(1)]);
                let next = |i: usize| step.next(arguments[i], current[i], previous[i]);
                let column: Vec<f64> = (0..arguments.len()).map(next).collect();
                self.mean_squares[factor.input].push(dot(&column, &column) / column.len() as f64);
                columns.push(column);
            }
        }
    }

    /// About the mean square of a term on the samples, and at least its true one of 1.
    pub(super) fn mean_square(&self, term: &Term) -> f64 {
        term.0
            .iter()
            .map(|factor| self.mean_squares[factor.input][factor.degree].max(1.0))
            .product()
    }

    /// Ψᵀ `values` / n, for values at the first n samples.
    pub(super) fn project(&self, terms: &[Term], values: MatRef<f64>) -> Mat<f64> {
        let samples = values.nrows();
        let mut projection = Mat::zeros(terms.len(), values.ncols());
        let mut parts = Vec::new();
        let mut rest = projection.as_mut();
        for terms in terms.chunks(BLOCK_TERMS) {
            let (part, below) = rest.split_at_row_mut(terms.len());
            parts.push((terms, part));
            rest = below;
        }
        parts.into_par_iter().for_each(|(terms, mut part)| {
            self.for_each_block(terms, samples, |first, block| {
                let values = values.subrows(first, block.nrows());
                let scale = 1.0 / samples as f64;
                matmul(&mut part, Accum::Add, block.transpose(), values, scale, Par::Seq);
            });
        });
        projection
    }

    /// The columns of Ψᵀ Ψ / n that belong to the terms from `first_new` on, over n samples.
    pub(super) fn gram(&self, terms: &[Term], first_new: usize, samples: usize) -> Mat<f64> {
        let mut gram = Mat::zeros(terms.len(), terms.len() - first_new);
        self.for_each_block(terms, samples, |_, block| {
            let new = block.get(.., first_new..);
            matmul(&mut gram, Accum::Add, block.transpose(), new, 1.0 / samples as f64, Par::Seq);
        });
        gram
    }

    /// `values` − Ψ `coefficients`, at all the samples.
    pub(super) fn residuals(
        &self,
        terms: &[Term],
        coefficients: MatRef<f64>,
        values: MatRef<f64>,
    ) -> Mat<f64> {
        let mut residuals = values.to_owned();
        self.for_each_block(terms, values.nrows(), |first, block| {
            let rows = residuals.subrows_mut(first, block.nrows());
            matmul(rows, Accum::Add, block, coefficients, -1.0, Par::Seq);
        });
        residuals
    }

    /// Calls `visit` with the first row and the entries of each block of the first rows of Ψ.
    fn for_each_block(
        &self,
        terms: &[Term],
        samples: usize,
        mut visit: impl FnMut(usize, MatRef<f64>),
    ) {
        let mut block = Mat::zeros(BLOCK_ROWS.min(samples), terms.len());
        for first in (0..samples).step_by(BLOCK_ROWS) {
            let height = BLOCK_ROWS.min(samples - first);
            for (index, term) in terms.iter().enumerate() {
                let column = &mut block.col_as_slice_mut(index)[..height];
                column.fill(1.0);
                for factor in &term.0 {
                    let values = &self.columns[factor.input][factor.degree][first..];
                    column.iter_mut().zip(values).for_each(|(entry, value)| *entry *= value);
                }
            }
            visit(first, block.subrows(0, height));
        }
    }
}
