//! The samples of one group: its first runs as they came, and tallies of the rest by replicate.

use std::ops::Range;

use super::outliers::Outliers;
use super::tally::Tally;
use crate::ids::{ModelSet, Sampling, Stream};
use crate::points::{REPLICATES, replicate_of};

/// The runs of some models on the first samples of a stream.
///
/// They fall into independent units: each kept sample is one, and so is each tally.
pub(crate) struct Series {
    /// In ascending order.
    pub(crate) models: Vec<usize>,
    pub(crate) stream: Stream,
    /// The seed of its inputs, if they are known.
    pub(super) seed: Option<u64>,
    /// Whether it counts in the estimate, and whether weights are fitted to it.
    pub(crate) is_counted: bool,
    pub(crate) is_fitted: bool,
    /// Each model's first runs, by point, then sample, then output.
    pub(super) runs: Vec<Vec<f64>>,
    pub(crate) kept: usize,
    /// As many for each replicate, in turn. There are none until a sample is not kept.
    pub(crate) tallies: Vec<Tally>,
    /// Each model's, among the kept runs.
    pub(super) outliers: Vec<Outliers>,
}

impl Series {
    pub(crate) fn new(models: ModelSet, stream: Stream, seed: Option<u64>) -> Self {
        Self {
            models: models.iter().collect(),
            stream,
            seed,
            is_counted: true,
            is_fitted: true,
            runs: vec![Vec::new(); models.len()],
            kept: 0,
            tallies: Vec::new(),
            outliers: vec![Outliers::default(); models.len()],
        }
    }

    pub(crate) fn set(&self) -> ModelSet {
        ModelSet::of(&self.models)
    }

    pub(crate) fn samples(&self) -> u64 {
        self.kept as u64 + self.tallies.iter().map(|tally| tally.samples).sum::<u64>()
    }

    pub(super) fn is_scrambled(&self) -> bool {
        self.stream.sampling() == Sampling::Sobol
    }

    pub(super) fn member(&self, model: usize) -> Option<usize> {
        self.models.iter().position(|&member| member == model)
    }

    /// The replicate of each unit. Any split of independent samples will do, so theirs is even.
    pub(super) fn replicates(&self) -> Vec<usize> {
        let kept = (0..self.kept).map(|index| match self.is_scrambled() {
            true => replicate_of(index as u64).0,
            false => index % REPLICATES,
        });
        let each = self.tallies.len() / REPLICATES;
        let used = self.tallies.iter().enumerate().filter(|(_, tally)| tally.samples > 0);
        kept.chain(used.map(|(unit, _)| unit / each)).collect()
    }

    /// The tallies that have samples.
    pub(super) fn used_tallies(&self) -> impl Iterator<Item = &Tally> {
        self.tallies.iter().filter(|tally| tally.samples > 0)
    }

    /// The stretches of some indices that belong to each tally. Every run of a replicate is cut
    /// into equal parts, one for each of its tallies.
    pub(crate) fn stretches(&self, indices: Range<u64>) -> Vec<Vec<Range<u64>>> {
        let each = self.tallies.len() / REPLICATES;
        let (mut stretches, mut start) = (vec![Vec::new(); self.tallies.len()], indices.start);
        while start < indices.end {
            let (replicate, end) = replicate_of(start);
            let run = 1 << (start / REPLICATES as u64).max(1).ilog2();
            let length = (run / each as u64).max(1);
            let part = (start + run - end) / length;
            let stop = (end - run + (part + 1) * length).min(indices.end);
            stretches[replicate * each + part as usize].push(start..stop);
            start = stop;
        }
        stretches
    }
}

/// Joins two lists of runs that are each laid out by point.
pub(super) fn join(old: &[f64], new: &[f64], points: usize) -> Vec<f64> {
    let block =
        |runs: &[f64], point: usize| point * runs.len() / points..(point + 1) * runs.len() / points;
    let each = |point| old[block(old, point)].iter().chain(&new[block(new, point)]);
    (0..points).flat_map(each).copied().collect()
}
