//! Products of polynomials of single inputs.

use serde::{Deserialize, Serialize};

/// The polynomial of one degree, from 1 up, in one input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Factor {
    pub(super) input: usize,
    pub(super) degree: usize,
}

/// A product of factors, in ascending order of their inputs. The empty product is the constant 1.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Term(pub(super) Vec<Factor>);

impl Term {
    /// The degree in one input.
    pub(super) fn degree(&self, input: usize) -> usize {
        self.0.iter().find(|factor| factor.input == input).map_or(0, |factor| factor.degree)
    }

    /// The term with its degree in one input raised by `rise`.
    pub(super) fn raised(&self, input: usize, rise: usize) -> Self {
        let mut factors = self.0.clone();
        match factors.binary_search_by_key(&input, |factor| factor.input) {
            Ok(place) => factors[place].degree += rise,
            Err(place) => factors.insert(place, Factor { input, degree: rise }),
        }
        Self(factors)
    }

    /// About the logarithm of the number of terms that are as simple as this one.
    pub(super) fn complexity(&self, inputs: usize) -> f64 {
        self.0.iter().map(|factor| ((inputs * factor.degree) as f64).ln()).sum()
    }
}
