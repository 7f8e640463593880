//! High-fidelity runs from before a study. They teach its surrogate, and are never samples.
//!
//! A polynomial is fitted to them alone, and becomes one more regressor. That cannot bias an estimate,
//! however wrong the runs are, provided that they are independent of the study's samples. So rows
//! that lie on the study's own streams are left out.

use std::cmp::Ordering;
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
/// The rises and falls that two independent sequences share by chance less than once in a billion.
const IN_STEP: usize = 48;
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

/// The rows of some runs, each one's inputs and outputs, and which of them may teach.
#[derive(Default)]
pub(super) struct Earlier<'a> {
    rows: Vec<(&'a [f64], &'a [f64])>,
    may_teach: Vec<bool>,
    /// The streams that those are known not to lie on.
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
            let margin = SAVED * (high - low) + PRINTED * low.abs().min(high.abs());
            low - margin..=high + margin
        };
        let (ranges, basis) =
            (Vec::from_iter(inputs.marginals.iter().map(range)), Basis::new(inputs));
        let is_possible = |row: &[f64]| {
            row.iter().zip(&ranges).all(|(value, range)| range.contains(value)) && basis.admits(row)
        };
        let rows = runs.inputs.chunks_exact(dimension).zip(runs.outputs.chunks_exact(outputs));
        let rows = Vec::from_iter(rows);
        let may_teach =
            rows.iter().map(|row| is_possible(row.0) && first_unusable(row.1).is_none());
        Ok(Self { may_teach: may_teach.collect(), rows, cleared: Vec::new() })
    }

    /// The rows that may teach.
    pub(super) fn rows(&self) -> Vec<(&'a [f64], &'a [f64])> {
        self.rows
            .iter()
            .zip(&self.may_teach)
            .filter(|(_, may)| **may)
            .map(|(row, _)| *row)
            .collect()
    }

    fn leave_out_if(&mut self, test: impl Fn(&[f64]) -> bool) {
        self.rows
            .iter()
            .zip(&mut self.may_teach)
            .for_each(|(row, may)| *may = *may && !test(row.0));
    }

    /// Leaves out the rows that are among a stream's first samples, or that share the value of a
    /// continuous input with one, as Saltelli's points do.
    pub(super) fn leave_out(&mut self, samples: &[&[f64]]) {
        let sorted = |input: usize| {
            let mut rows = samples.to_vec();
            rows.sort_unstable_by(|a, b| a[input].total_cmp(&b[input]));
            rows
        };
        let (mut continuous, mut varying) = (Vec::new(), Vec::new());
        for input in 0..samples[0].len() {
            let rows = sorted(input);
            let distinct = rows.chunk_by(|a, b| a[input] == b[input]).count();
            if distinct == rows.len() {
                self.leave_out_if(|row| !near(&rows, input, row[input], SAVED).is_empty());
                continuous.push(input);
            }
            varying.extend((distinct > 1).then_some(input));
        }
        // Discrete samples equal other seeds' rows by chance, so only their order tells.
        let Some(&key) = continuous.first() else {
            return self.leave_out_in_step(samples, &varying, |ours, theirs| ours == theirs);
        };
        let rows = sorted(key);
        self.leave_out_if(|own| {
            let is_same = |(&a, &b): (&f64, &f64)| {
                a == b || (a - b).abs() <= PRINTED * a.abs() && is_rounded(a)
            };
            near(&rows, key, own[key], PRINTED)
                .iter()
                .any(|sample| own.iter().zip(*sample).all(is_same))
        });
        self.leave_out_in_step(samples, &continuous, |ours, theirs| ours == theirs || ours.is_eq());
    }

    /// Leaves out the rows that rise and fall in step with the samples in some inputs. They come from
    /// the same seed, perhaps under other distributions.
    fn leave_out_in_step(
        &mut self,
        samples: &[&[f64]],
        inputs: &[usize],
        agree: fn(Ordering, Ordering) -> bool,
    ) {
        let mut start = 0;
        while start < self.rows.len() && !inputs.is_empty() {
            let ours = self.rows[start..].array_windows().map(|[a, b]| [a.0, b.0]);
            let steps = ours.zip(samples.array_windows()).take_while(|([a, b], [c, d])| {
                inputs.iter().all(|&i| agree(a[i].total_cmp(&b[i]), c[i].total_cmp(&d[i])))
            });
            let steps = steps.count();
            if steps * inputs.len() >= IN_STEP {
                self.may_teach[start..=start + steps].fill(false);
                start += steps;
            }
            start += 1;
        }
    }
}

/// Whether a number has lost digits, to printing or to single precision.
fn is_rounded(value: f64) -> bool {
    f64::from(value as f32) == value || format!("{value:.13e}").parse() == Ok(value)
}

/// The rows, sorted by an input, in which it is within a relative distance of a value.
fn near<'r>(rows: &'r [&'r [f64]], input: usize, value: f64, part: f64) -> &'r [&'r [f64]] {
    let start = rows.partition_point(|row| row[input] < value - part * value.abs());
    &rows[start..rows.partition_point(|row| row[input] <= value + part * value.abs())]
}
