//! The form of a model: its terms, and the features that their operators multiply.

use std::ops::Range;

use pde_solvers::{Lanes, Real};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A fit keeps several square matrices with a row for each feature.
const MOST_FEATURES: usize = 20_000;

/// A kind of term, by what its operator multiplies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Term {
    /// c, which multiplies 1.
    Constant,
    /// A q.
    Linear,
    /// H q², where q² lists the qᵢqⱼ with i ≥ j: q₁q₁, q₂q₁, q₂q₂, q₃q₁, …
    Quadratic,
    /// G q³, where q³ lists the qᵢqⱼqₖ with i ≥ j ≥ k: q₁q₁q₁, q₂q₁q₁, q₂q₂q₁, q₂q₂q₂, …
    Cubic,
    /// B u.
    Input,
    /// N (u ⊗ q), which lists u₁q₁, u₁q₂, …, u₂q₁, …
    Bilinear,
}

impl Term {
    /// This term multiplied by the parameter with the given index, from 0.
    pub const fn times(self, parameter: usize) -> Block {
        Block { term: self, parameter: Some(parameter) }
    }
}

/// One operator of a model: a [`Term`], alone or [times a parameter](Term::times).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Block {
    pub(super) term: Term,
    pub(super) parameter: Option<usize>,
}

impl From<Term> for Block {
    fn from(term: Term) -> Self {
        Self { term, parameter: None }
    }
}

impl Block {
    /// The factor θ(μ) in front of this block.
    pub(super) fn coefficient(self, parameters: &[f64]) -> f64 {
        self.parameter.map_or(1.0, |index| parameters[index])
    }
}

/// The blocks of a model, whose operators stand side by side in one matrix, and its sizes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Form {
    pub(super) blocks: Vec<Block>,
    pub(super) rank: usize,
    pub(super) inputs: usize,
}

impl Form {
    /// Requires a form that uses each block once, and no more than `parameters` parameters.
    pub(super) fn check(&self, parameters: usize) -> Result<()> {
        if self.blocks.is_empty() {
            return Err(Error::invalid("the number of terms", 0, "at least 1"));
        }
        if !(1..=MOST_FEATURES).contains(&self.rank) {
            let expected = format!("from 1 to {MOST_FEATURES}; compress the states first");
            return Err(Error::invalid("the length of a state", self.rank, expected));
        }
        if self.inputs > MOST_FEATURES {
            let expected = format!("at most {MOST_FEATURES}");
            return Err(Error::invalid("the number of inputs", self.inputs, expected));
        }
        for (position, block) in self.blocks.iter().enumerate() {
            if self.blocks[..position].contains(block) {
                return Err(Error::invalid("a term", format!("{:?} twice", block.term), "unique"));
            }
            if let Some(index) = block.parameter.filter(|&index| index >= parameters) {
                let expected = format!("below the number of parameters, {parameters}");
                return Err(Error::invalid("the index of a term's parameter", index, expected));
            }
        }
        if (self.has(Term::Input) || self.has(Term::Bilinear)) != (self.inputs > 0) {
            let expected = "positive with an input or bilinear term, and 0 without";
            return Err(Error::invalid("the number of inputs", self.inputs, expected));
        }
        if self.features() > MOST_FEATURES {
            let expected = format!("at most {MOST_FEATURES}; lower the rank or drop a term");
            return Err(Error::invalid("the number of features", self.features(), expected));
        }
        Ok(())
    }

    pub(super) fn has(&self, term: Term) -> bool {
        self.blocks.iter().any(|block| block.term == term)
    }

    /// The number of columns of an operator for `term`.
    #[inline(always)]
    pub(super) fn width(&self, term: Term) -> usize {
        let rank = self.rank;
        match term {
            Term::Constant => 1,
            Term::Linear => rank,
            Term::Quadratic => rank * (rank + 1) / 2,
            Term::Cubic => rank * (rank + 1) * (rank + 2) / 6,
            Term::Input => self.inputs,
            Term::Bilinear => self.inputs * rank,
        }
    }

    /// The number of columns of all operators together.
    pub(super) fn features(&self) -> usize {
        self.blocks.iter().map(|block| self.width(block.term)).sum()
    }

    /// Each block with its columns.
    pub(super) fn columns(&self) -> impl Iterator<Item = (Block, Range<usize>)> {
        self.blocks.iter().scan(0, |start, &block| {
            let columns = *start..*start + self.width(block.term);
            *start = columns.end;
            Some((block, columns))
        })
    }

    /// The blocks of one kind, with their columns.
    pub(super) fn columns_of(&self, term: Term) -> impl Iterator<Item = (Block, Range<usize>)> {
        self.columns().filter(move |(block, _)| block.term == term)
    }

    /// Writes the features, in the order of the operators' columns.
    #[inline(always)]
    pub(super) fn fill(
        &self,
        state: &[Lanes],
        inputs: &[Lanes],
        parameters: &[Lanes],
        features: &mut [Lanes],
    ) {
        let mut rest = features;
        for block in &self.blocks {
            let theta = block.parameter.map_or(Lanes::splat(1.0), |index| parameters[index]);
            match block.term {
                Term::Constant => rest = append(rest, theta, &[Lanes::splat(1.0)]),
                Term::Linear => rest = append(rest, theta, state),
                Term::Quadratic => rest = append_products(rest, theta, state),
                Term::Cubic => {
                    for (i, &entry) in state.iter().enumerate() {
                        rest = append_products(rest, theta * entry, &state[..=i]);
                    }
                }
                Term::Input => rest = append(rest, theta, inputs),
                Term::Bilinear => {
                    for &input in inputs {
                        rest = append(rest, theta * input, state);
                    }
                }
            }
        }
    }
}

/// Writes `factor` times `values` at the start of `features`, and returns the rest.
#[inline(always)]
fn append<'a>(features: &'a mut [Lanes], factor: Lanes, values: &[Lanes]) -> &'a mut [Lanes] {
    let (start, rest) = features.split_at_mut(values.len());
    for (feature, &value) in start.iter_mut().zip(values) {
        *feature = factor * value;
    }
    rest
}

/// Like [`append`], for the distinct products of two entries of `state`.
#[inline(always)]
fn append_products<'a>(
    mut rest: &'a mut [Lanes],
    factor: Lanes,
    state: &[Lanes],
) -> &'a mut [Lanes] {
    for (i, &entry) in state.iter().enumerate() {
        rest = append(rest, factor * entry, &state[..=i]);
    }
    rest
}
