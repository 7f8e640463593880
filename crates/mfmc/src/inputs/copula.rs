//! The Gaussian copula, as a Cholesky factor for each block of inputs that correlations link.

use std::collections::{BTreeMap, BTreeSet};

use crate::error::{Error, Result, require};
use crate::linalg::cholesky;

/// What is first added to the diagonal, so that a singular matrix has a factor.
const RIDGE: f64 = 1e-12;
/// How far a correlation matrix may be from symmetric and semi-definite through rounding.
const ROUNDING: f64 = 1e-7;
/// The most inputs in a block, whose factor then takes 800 MB.
const MAX_BLOCK: usize = 10_000;

/// Two inputs and their correlation.
type Pair = (usize, usize, f64);

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Copula {
    /// Each block's inputs in ascending order, and its factor.
    blocks: Vec<(Vec<usize>, Vec<f64>)>,
    /// Whether each input is in a block.
    pub(crate) tied: Vec<bool>,
    /// The factor of an input that is in no block: 1, but for the ridge.
    pub(crate) lone_factor: f64,
}

impl Copula {
    /// `None` if every correlation is zero.
    pub(super) fn new(dimension: usize, pairs: &[Pair]) -> Result<Option<Self>> {
        check(dimension, pairs)?;
        let (blocks, mut tied) = (linked(dimension, pairs), vec![false; dimension]);
        for (inputs, _) in &blocks {
            let size = inputs.len();
            require!(size <= MAX_BLOCK, "correlations may link {MAX_BLOCK} inputs, not {size}");
            inputs.iter().for_each(|&input| tied[input] = true);
        }
        let mut ridge = RIDGE;
        while let Some(row) = blocks.iter().find_map(|block| factor(block, 1.0 + ridge / 2.0).1) {
            ridge *= 10.0;
            if ridge > ROUNDING {
                return Err(Error::Matrix(format!(
                    "it is not positive semi-definite, as its first {} rows give some combination \
                     a negative variance",
                    row + 1
                )));
            }
        }
        let factored = |block: &Block| (block.0.clone(), factor(block, 1.0 + ridge).0);
        let blocks: Vec<_> = blocks.iter().map(factored).collect();
        Ok((!blocks.is_empty()).then(|| Self { blocks, tied, lone_factor: (1.0 + ridge).sqrt() }))
    }

    /// Replaces the independent score of each tied input with `value(input, correlated score)`.
    pub(crate) fn couple(&self, row: &mut [f64], value: impl Fn(usize, f64) -> f64) {
        for (inputs, factor) in &self.blocks {
            for (i, weights) in factor.chunks_exact(inputs.len()).enumerate().rev() {
                let terms = inputs[..=i].iter().zip(weights).map(|(&j, weight)| row[j] * weight);
                row[inputs[i]] = value(inputs[i], terms.sum());
            }
        }
    }
}

/// Inputs in ascending order, and the pairs among them.
type Block = (Vec<usize>, Vec<Pair>);

/// The connected components of the graph of correlations, by union-find.
fn linked(dimension: usize, pairs: &[Pair]) -> Vec<Block> {
    fn root(parents: &mut [usize], mut input: usize) -> usize {
        while parents[input] != input {
            parents[input] = parents[parents[input]];
            input = parents[input];
        }
        input
    }
    let links = || pairs.iter().filter(|pair| pair.2 != 0.0);
    let mut parents: Vec<usize> = (0..dimension).collect();
    for &(i, j, _) in links() {
        let first = root(&mut parents, i);
        parents[first] = root(&mut parents, j);
    }
    let mut blocks = BTreeMap::<usize, Block>::new();
    links().for_each(|&pair| blocks.entry(root(&mut parents, pair.0)).or_default().1.push(pair));
    for input in 0..dimension {
        blocks.entry(root(&mut parents, input)).and_modify(|block| block.0.push(input));
    }
    let mut blocks: Vec<Block> = blocks.into_values().collect();
    blocks.sort_by_key(|block| block.0[0]);
    blocks
}

/// A block's Cholesky factor, and the first input at which it is not positive definite.
fn factor((inputs, pairs): &Block, diagonal: f64) -> (Vec<f64>, Option<usize>) {
    let order = inputs.len();
    let mut matrix = vec![0.0; order * order];
    matrix.iter_mut().step_by(order + 1).for_each(|entry| *entry = diagonal);
    let place = |input: usize| inputs.partition_point(|&other| other < input);
    for &(i, j, correlation) in pairs {
        matrix[place(i.max(j)) * order + place(i.min(j))] = correlation.clamp(-1.0, 1.0);
    }
    let failure = cholesky(&mut matrix, order).map(|row| inputs[row]);
    (matrix, failure)
}

fn check(dimension: usize, pairs: &[Pair]) -> Result<()> {
    let mut seen = BTreeSet::new();
    for &(i, j, correlation) in pairs {
        let fault = if i == j || i.max(j) >= dimension {
            &format!("are not two of the {dimension} inputs")
        } else if !seen.insert((i.min(j), i.max(j))) {
            "have two correlations"
        } else if correlation.is_nan() || correlation.abs() > 1.0 + ROUNDING {
            &format!("have the correlation {correlation}, which is not between -1 and 1")
        } else {
            continue;
        };
        return Err(Error::Matrix(format!("inputs {i} and {j}, counting from 0, {fault}")));
    }
    Ok(())
}

/// The entries below the diagonal of a correlation matrix that are not zero.
pub(super) fn pairs_of(rows: &[Vec<f64>], dimension: usize) -> Result<Vec<Pair>> {
    let refuse = |fault| Err(Error::Matrix(fault));
    if rows.len() != dimension || rows.iter().any(|row| row.len() != dimension) {
        return refuse(format!("it needs {dimension} rows and columns, one for each input"));
    }
    let mut pairs = Vec::new();
    for (i, row) in rows.iter().enumerate() {
        if row[i].is_nan() || (row[i] - 1.0).abs() > 1e-9 {
            return refuse(format!("the diagonal entry of row {} is not 1", i + 1));
        }
        for (j, other) in rows[..i].iter().enumerate() {
            if (row[j] - other[i]).abs() > ROUNDING {
                return refuse(format!("it is not symmetric in row {}, column {}", i + 1, j + 1));
            }
            let correlation = (0.5 * row[j] + 0.5 * other[i]) / row[i].sqrt() / other[j].sqrt();
            pairs.extend((correlation != 0.0).then_some((i, j, correlation)));
        }
    }
    Ok(pairs)
}
