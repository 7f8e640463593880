//! The random inputs of a study, and how samples of them are drawn.

mod distribution;
mod inverse;
mod points;
mod stream;

use std::ops::Range;

pub use distribution::Distribution;
pub(crate) use points::Points;
use stream::Sequence;
pub use stream::Stream;

use crate::covariance::Covariance;
use crate::error::{Error, Result, require};
use crate::linalg::{cholesky, dot};

/// The most inputs that a study may have.
const MAX_INPUTS: usize = 50_000;
/// The number of values filled at a time, which keeps the strided writes in the cache.
const TILE: usize = 4096;

/// The joint distribution of the inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    distributions: Vec<Distribution>,
    /// The Cholesky factor of the copula's correlation matrix.
    copula: Option<Vec<f64>>,
}

impl Inputs {
    /// Independent inputs.
    ///
    /// # Errors
    /// [`Error::Distribution`] for parameters out of range, and [`Error::Invalid`] unless there are
    /// 1 to 50,000 inputs.
    pub fn new(distributions: impl Into<Vec<Distribution>>) -> Result<Self> {
        let distributions = distributions.into();
        let count = distributions.len();
        require!((1..=MAX_INPUTS).contains(&count), "give 1 to {MAX_INPUTS} inputs, not {count}");
        for (input, distribution) in distributions.iter().enumerate() {
            if let Some(reason) = distribution.fault() {
                return Err(Error::Distribution { input, reason });
            }
        }
        Ok(Self { distributions, copula: None })
    }

    /// Ties the inputs together by a Gaussian copula, and keeps each one's distribution.
    ///
    /// `correlation` holds the rows of the correlation matrix of the inputs' normal scores. For
    /// normal inputs that is their own correlation.
    ///
    /// # Errors
    /// [`Error::Matrix`] unless it is a correlation matrix with a row for each input.
    pub fn correlated(mut self, correlation: &[Vec<f64>]) -> Result<Self> {
        let (order, dimension) = (correlation.len(), self.dimension());
        if order != dimension {
            return Err(Error::Matrix(format!("it has {order} rows for {dimension} inputs")));
        }
        let checked = Covariance::new(correlation)?;
        if let Some(row) = (0..order).find(|&i| (correlation[i][i] - 1.0).abs() > 1e-9) {
            return Err(Error::Matrix(format!("the diagonal entry of row {} is not 1", row + 1)));
        }
        let independent = (0..order).all(|i| (0..i).all(|j| checked.correlation(i, j) == 0.0));
        self.copula = (!independent).then(|| {
            let mut factor = checked.with_ridge(checked.ridged(0, 0) - 1.0);
            cholesky(&mut factor, order);
            factor
        });
        Ok(self)
    }

    /// The number of inputs.
    pub fn dimension(&self) -> usize {
        self.distributions.len()
    }

    /// The distribution of each input.
    pub fn distributions(&self) -> &[Distribution] {
        &self.distributions
    }

    /// Whether the inputs depend on each other.
    pub fn is_correlated(&self) -> bool {
        self.copula.is_some()
    }

    /// The samples of a stream with these indices, one row each.
    ///
    /// A sample depends only on the seed, the stream and its index.
    pub fn draw(&self, seed: u64, stream: Stream, indices: Range<u64>) -> Vec<f64> {
        let samples = indices.end.saturating_sub(indices.start) as usize;
        let mut rows = vec![0.0; samples * self.dimension()];
        self.fill(seed, stream, indices.start, &mut rows);
        rows
    }

    /// Fills `rows` with the samples from index `first` on.
    pub(crate) fn fill(&self, seed: u64, stream: Stream, first: u64, rows: &mut [f64]) {
        const SCORE: Distribution = Distribution::Normal { mean: 0.0, std_dev: 1.0 };
        let dimension = self.dimension();
        let tile_rows = (TILE / dimension).max(64);
        let tiles = rows.chunks_mut(tile_rows * dimension);
        for (tile, first) in tiles.zip((first..).step_by(tile_rows)) {
            for (input, distribution) in self.distributions.iter().enumerate() {
                let drawn = if self.is_correlated() { &SCORE } else { distribution };
                let slots = tile.chunks_exact_mut(dimension).map(|row| &mut row[input]);
                drawn.fill(Sequence::new(seed, stream, input), first, slots);
            }
            if let Some(factor) = &self.copula {
                tile.chunks_exact_mut(dimension).for_each(|row| self.couple(factor, row));
            }
        }
    }

    /// Turns independent normal scores into one sample of the inputs.
    pub(crate) fn at_scores(&self, scores: &mut [f64]) {
        if let Some(factor) = &self.copula {
            return self.couple(factor, scores);
        }
        for (score, distribution) in scores.iter_mut().zip(&self.distributions) {
            *score = distribution.at_score(*score);
        }
    }

    /// Turns independent normal scores into one sample of the correlated inputs.
    fn couple(&self, factor: &[f64], scores: &mut [f64]) {
        for (input, mixture) in factor.chunks_exact(scores.len()).enumerate().rev() {
            scores[input] = self.distributions[input].at_score(dot(&scores[..=input], mixture));
        }
    }
}
