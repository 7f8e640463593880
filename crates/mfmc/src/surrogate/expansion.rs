//! A sum of terms with their coefficients, as it is stored.

use serde::{Deserialize, Serialize};

use super::polynomials::Polynomials;
use super::term::Term;
use crate::error::{Result, require};

/// The version of the serialised form.
const FORMAT_VERSION: u32 = 1;

/// A polynomial for each output. It is not yet checked when it has just been read.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Expansion {
    version: u32,
    /// Whether the inputs are independent, so that the terms are orthonormal.
    pub(crate) independent: bool,
    pub(super) error: f64,
    /// Each input's polynomials, up to the highest degree in use.
    pub(super) families: Vec<Polynomials>,
    /// The terms, the constant first.
    pub(super) terms: Vec<Term>,
    /// A row for each term, with a coefficient for each output.
    pub(crate) coefficients: Vec<f64>,
}

impl Expansion {
    pub(super) fn new(
        families: &[Polynomials],
        independent: bool,
        terms: Vec<Term>,
        coefficients: Vec<f64>,
    ) -> Self {
        let mut degrees = vec![0; families.len()];
        for factor in terms.iter().flat_map(|term| &term.0) {
            degrees[factor.input] = factor.degree.max(degrees[factor.input]);
        }
        let families = families.iter().zip(degrees).map(|(of, degree)| of.up_to(degree)).collect();
        Self { version: FORMAT_VERSION, independent, error: 0.0, families, terms, coefficients }
    }

    pub(super) fn outputs(&self) -> usize {
        self.coefficients.len() / self.terms.len()
    }

    /// Adds another expansion in the same inputs, with a factor for each output.
    pub(crate) fn add(&mut self, factors: &[f64], other: &Self) {
        let outputs = factors.len();
        for (term, theirs) in other.terms.iter().zip(other.coefficients.chunks_exact(outputs)) {
            let place = self.terms.iter().position(|own| own == term).unwrap_or_else(|| {
                self.terms.push(term.clone());
                self.coefficients.resize(self.terms.len() * outputs, 0.0);
                self.terms.len() - 1
            });
            let each = self.coefficients[place * outputs..].iter_mut().zip(theirs).zip(factors);
            each.for_each(|((ours, theirs), factor)| *ours += factor * theirs);
        }
        for (ours, theirs) in self.families.iter_mut().zip(&other.families) {
            if theirs.steps.len() > ours.steps.len() {
                ours.clone_from(theirs);
            }
        }
    }

    /// The jackknife's mean squared error in each output, from fits that each leave out one fold.
    pub(crate) fn jackknife(folds: &[Self]) -> Vec<f64> {
        let Some(first) = folds.first().filter(|first| first.independent) else {
            return Vec::new();
        };
        let (count, outputs) = (folds.len() as f64, first.outputs());
        let mut mean = first.clone();
        mean.coefficients.fill(0.0);
        folds.iter().for_each(|fold| mean.add(&vec![count.recip(); outputs], fold));
        let mut sums = vec![0.0; outputs];
        for fold in folds {
            let mut difference = mean.clone();
            difference.add(&vec![-1.0; outputs], fold);
            for (place, coefficient) in difference.coefficients.iter().enumerate() {
                sums[place % outputs] += coefficient * coefficient * (count - 1.0) / count;
            }
        }
        sums
    }

    /// The variance of one output that lies in the terms whose inputs pass a test.
    pub(crate) fn variance(&self, output: usize, test: &dyn Fn(&[usize]) -> bool) -> f64 {
        let mut inputs = Vec::new();
        let each =
            self.terms.iter().zip(self.coefficients[output..].iter().step_by(self.outputs()));
        let part = |(term, coefficient): (&Term, &f64)| {
            inputs.splice(.., term.0.iter().map(|factor| factor.input));
            f64::from(test(&inputs)) * coefficient * coefficient
        };
        each.skip(1).map(part).sum()
    }

    pub(super) fn check(&self) -> Result<()> {
        let Self { version, families, terms, coefficients, .. } = self;
        require!(
            *version == FORMAT_VERSION,
            "the surrogate has format version {version}, and this release reads {FORMAT_VERSION}"
        );
        let degrees = |input: usize| 1..=families.get(input).map_or(0, |family| family.steps.len());
        let is_product = |term: &Term| {
            !term.0.is_empty()
                && term.0.is_sorted_by(|a, b| a.input < b.input)
                && term.0.iter().all(|factor| degrees(factor.input).contains(&factor.degree))
        };
        require!(
            !families.is_empty()
                && terms.first() == Some(&Term::default())
                && terms[1..].iter().all(is_product)
                && !coefficients.is_empty()
                && coefficients.len().is_multiple_of(terms.len()),
            "the surrogate's terms do not fit its polynomials and coefficients: fit it again"
        );
        Ok(())
    }
}
