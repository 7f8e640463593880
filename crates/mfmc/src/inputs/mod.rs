//! The random inputs of a study: their distributions, as inverse CDFs, and the copula that ties them.

mod atoms;
mod bounded;
mod copula;
mod distribution;
mod input;
mod log_concave;
mod marginal;
mod proposal;
mod special;
mod version1;

use std::sync::Arc;

use copula::Copula;
pub use distribution::Distribution;
pub use input::Input;
pub(crate) use marginal::Marginal;
use proposal::Proposals;
pub(crate) use proposal::{Component, Proposal};
pub(crate) use special::normal_quantiles;

use crate::error::{Error, Result, require};

/// The most inputs that a study may have.
const MAX_INPUTS: usize = 50_000;

/// The joint distribution of the inputs.
#[derive(Clone, Debug, PartialEq)]
pub struct Inputs {
    distributions: Vec<Input>,
    /// A run of equal distributions shares one.
    pub(crate) marginals: Vec<Arc<Marginal>>,
    pub(crate) copula: Option<Copula>,
    pub(crate) proposals: Proposals,
}

impl Inputs {
    /// Independent inputs, from a list of [`Distribution`]s or of [`Input`]s.
    ///
    /// # Errors
    /// [`Error::Distribution`] for parameters out of range or values that can overflow, and
    /// [`Error::Invalid`] unless there are 1 to 50,000 inputs.
    pub fn new(distributions: impl IntoIterator<Item: Into<Input>>) -> Result<Self> {
        let distributions: Vec<Input> = distributions.into_iter().map(Into::into).collect();
        let count = distributions.len();
        require!((1..=MAX_INPUTS).contains(&count), "give 1 to {MAX_INPUTS} inputs, not {count}");
        for (input, distribution) in distributions.iter().enumerate() {
            if let Some(reason) = distribution.fault() {
                return Err(Error::Distribution { input, reason });
            }
        }
        let shared = |run: &[_]| std::iter::repeat_n(Arc::new(Marginal::new(&run[0])), run.len());
        let marginals = distributions.chunk_by(|a, b| a == b).flat_map(shared).collect();
        Ok(Self { distributions, marginals, copula: None, proposals: Proposals::default() })
    }

    /// Ties the inputs together by a Gaussian copula, and keeps each one's distribution.
    ///
    /// `correlation` holds the rows of the correlation matrix of the inputs' normal scores. For
    /// normal inputs that is their own correlation.
    ///
    /// # Errors
    /// [`Error::Matrix`] unless it is a correlation matrix with a row for each input, and those of
    /// [`correlated_pairs`](Self::correlated_pairs).
    pub fn correlated(self, correlation: &[Vec<f64>]) -> Result<Self> {
        let pairs = copula::pairs_of(correlation, self.dimension())?;
        self.correlated_pairs(&pairs)
    }

    /// As [`correlated`](Self::correlated), from the entries that are not zero: two inputs, which
    /// count from 0, and their correlation.
    ///
    /// Time and memory go by the squares of the sizes of the blocks that the pairs link.
    ///
    /// # Errors
    /// [`Error::Matrix`] unless the pairs are distinct and form a correlation matrix, and
    /// [`Error::Invalid`] for a block of over 10,000 inputs.
    pub fn correlated_pairs(self, pairs: &[(usize, usize, f64)]) -> Result<Self> {
        Ok(Self { copula: Copula::new(self.dimension(), pairs)?, ..self })
    }

    /// The number of inputs.
    pub fn dimension(&self) -> usize {
        self.distributions.len()
    }

    /// The distribution of each input.
    pub fn distributions(&self) -> &[Input] {
        &self.distributions
    }

    /// Whether the inputs depend on each other.
    pub fn is_correlated(&self) -> bool {
        self.copula.is_some()
    }

    /// Whether some input has a short list of values, and more than one.
    pub(crate) fn has_discrete(&self) -> bool {
        self.marginals
            .iter()
            .any(|it| it.atoms.as_ref().is_some_and(|it| it.iter().nth(1).is_some()))
    }

    /// Turns independent normal scores into one sample of the inputs.
    pub(crate) fn at_scores(&self, row: &mut [f64]) {
        if let Some(copula) = &self.copula {
            copula.couple(row, |_, score| score);
        }
        for (score, marginal) in row.iter_mut().zip(&self.marginals) {
            *score = marginal.at_score(*score);
        }
    }
}
