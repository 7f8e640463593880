//! High-fidelity runs from before a study. They teach its surrogate, and are never samples.
//!
//! A polynomial is fitted to them alone, and becomes one more regressor. That cannot bias an estimate,
//! however wrong the runs are, provided that they are independent of the study's samples. So rows
//! that lie on the study's own streams are left out.

use std::sync::Arc;

use crate::covariance::first_unusable;
use crate::error::{Result, require};
use crate::ids::Stream;
use crate::inputs::{Inputs, Marginal};
use crate::surrogate::Basis;

/// The relative differences of a number from itself, once it is saved by a spreadsheet or printed
/// with six digits.
const SAVED: f64 = 1e-13;
const PRINTED: f64 = 1e-5;
/// The most that such a difference may be of the range of an input, and still tell samples apart.
const NARROW: f64 = 1e-3;
/// The normal score beyond which no sample lies.
const FARTHEST: f64 = 8.0;

/// Runs of the high-fidelity model, a row after another.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Runs {
    /// A value for each input in each row.
    pub inputs: Vec<f64>,
    /// A value for each output in each row. A row with NaN is left out.
    pub outputs: Vec<f64>,
}

/// The rows that may teach: each one's inputs and outputs.
#[derive(Default)]
pub(super) struct Earlier<'a> {
    pub(super) rows: Vec<(&'a [f64], &'a [f64])>,
    /// The streams that they are known not to lie on.
    pub(super) cleared: Vec<Stream>,
}

impl<'a> Earlier<'a> {
    /// The runs that succeeded, at inputs that the study could draw.
    pub(super) fn new(runs: &'a Runs, inputs: &Inputs, outputs: usize) -> Result<Self> {
        let dimension = inputs.dimension();
        let count = runs.inputs.len() / dimension;
        require!(
            runs.inputs.len() == count * dimension && runs.outputs.len() == count * outputs,
            "each earlier run needs {dimension} inputs and {outputs} outputs, but there are {} and {}",
            runs.inputs.len(),
            runs.outputs.len()
        );
        let range = |marginal: &Arc<Marginal>| {
            let [low, high] = [-FARTHEST, FARTHEST].map(|score| marginal.at_score(score));
            let margin = SAVED * (high - low + high.abs());
            low - margin..=high + margin
        };
        let (ranges, basis) =
            (Vec::from_iter(inputs.marginals.iter().map(range)), Basis::new(inputs));
        let is_possible = |row: &[f64]| {
            row.iter().zip(&ranges).all(|(value, range)| range.contains(value)) && basis.admits(row)
        };
        let rows = runs.inputs.chunks_exact(dimension).zip(runs.outputs.chunks_exact(outputs));
        let rows = rows.filter(|row| is_possible(row.0) && first_unusable(row.1).is_none());
        Ok(Self { rows: rows.collect(), cleared: Vec::new() })
    }

    /// Leaves out the rows that are among some samples, or that share the value of a continuous input
    /// with one, as Saltelli's points do.
    pub(super) fn leave_out(&mut self, samples: &[f64], dimension: usize) {
        let sorted = |input: usize| {
            let mut rows = Vec::from_iter(samples.chunks_exact(dimension));
            rows.sort_unstable_by(|a, b| a[input].total_cmp(&b[input]));
            rows
        };
        let (mut ranges, mut most_distinct) = (Vec::new(), (0, 0));
        for input in 0..dimension {
            let rows = sorted(input);
            let distinct = rows.chunk_by(|a, b| a[input] == b[input]).count();
            if distinct == rows.len() {
                self.rows.retain(|row| near(&rows, input, row.0[input], SAVED).is_empty());
            }
            ranges.push(rows[rows.len() - 1][input] - rows[0][input]);
            most_distinct = most_distinct.max((distinct, input));
        }
        let (key, rows) = (most_distinct.1, sorted(most_distinct.1));
        let is_same = |((a, b), range): ((&f64, &f64), &f64)| {
            (a - b).abs() <= (PRINTED * a.abs()).min(NARROW * range)
        };
        self.rows.retain(|(own, _)| {
            let is_own = |sample: &&[f64]| own.iter().zip(*sample).zip(&ranges).all(is_same);
            !near(&rows, key, own[key], PRINTED).iter().any(is_own)
        });
    }
}

/// The rows, sorted by an input, in which it is within a relative distance of a value.
fn near<'r>(rows: &'r [&'r [f64]], input: usize, value: f64, part: f64) -> &'r [&'r [f64]] {
    let start = rows.partition_point(|row| row[input] < value - part * value.abs());
    &rows[start..rows.partition_point(|row| row[input] <= value + part * value.abs())]
}
