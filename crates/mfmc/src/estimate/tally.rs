//! Running sums over samples, whose size does not depend on how many there are.

use super::outliers::Outliers;
use crate::linalg::{add_scaled, long_sum};
use crate::points::Design;
use crate::statistics::{Columns, Feature, Features, Frame, View};

/// The sums over one unit of a series' samples.
///
/// Each of its models has a column, and then each of their surrogates. Weights come later, so a
/// revision of them needs no sample again.
#[derive(Clone, Default)]
pub(crate) struct Tally {
    pub(crate) samples: u64,
    /// By column, then output, then slot: each feature, each cell's count, and the overflow.
    pub(super) sums: Vec<f64>,
    /// What the far-out values add to those sums if they are true. It is empty if there are none.
    pub(super) far_out: Vec<f64>,
    /// By model.
    pub(super) outliers: Vec<Outliers>,
}

/// The workspace for adding batches to tallies.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(super) columns: Columns,
    pub(super) values: Vec<f64>,
    pub(super) repaired: Vec<f64>,
    /// Each model's runs in the batch, followed by each surrogate's: by point, sample and output.
    pub(crate) runs: Vec<Vec<f64>>,
}

impl Tally {
    pub(crate) fn merge(&mut self, other: Self) {
        if self.samples == 0 {
            return *self = other;
        }
        self.samples += other.samples;
        add_scaled(&mut self.sums, 1.0, &other.sums);
        self.far_out.resize(self.far_out.len().max(other.far_out.len()), 0.0);
        add_scaled(&mut self.far_out, 1.0, &other.far_out);
        self.outliers.iter_mut().zip(&other.outliers).for_each(|(ours, theirs)| ours.merge(theirs));
    }
}

/// The number of sums for one output of one column.
pub(super) fn slots(features: &Features) -> usize {
    features.list.len() + features.cells + usize::from(features.cells > 0)
}

/// Writes a feature's values. If the model may have failed, a failed run counts as 0.
pub(super) fn fill(feature: &dyn Feature, view: View, may_fail: bool, values: &mut Vec<f64>) {
    values.resize(view.columns.samples, 0.0);
    feature.fill(view, values);
    if feature.tail().is_some() {
        values.iter_mut().zip(&view.columns.ratios).for_each(|(value, ratio)| *value *= ratio);
    }
    if may_fail {
        let each = values.iter_mut().zip(view.at(Design::A));
        each.filter(|(_, x)| x.is_nan()).for_each(|(value, _)| *value = 0.0);
    }
}

/// Adds `factor` times the slots of the scratch's columns to `sums`.
pub(super) fn add_columns(
    features: &Features,
    [frames, high_fidelity]: [&[Frame]; 2],
    may_fail: bool,
    (columns, values): (&Columns, &mut Vec<f64>),
    factor: f64,
    sums: &mut [f64],
) {
    let (listed, cells) = (features.list.len(), features.cells);
    for (output, sums) in sums.chunks_exact_mut(slots(features)).enumerate() {
        let frame = &frames[output];
        let view = View { columns, output, frame, high_fidelity: &high_fidelity[output] };
        for (feature, sum) in features.list.iter().zip(&mut *sums) {
            fill(&**feature, view, may_fail, values);
            *sum += factor * long_sum(values);
        }
        if cells == 0 {
            continue;
        }
        let last = frame.edge(cells as f64 - 1.5, cells);
        for (sample, &x) in view.at(Design::A).iter().enumerate().filter(|(_, x)| !x.is_nan()) {
            let (cell, factor) = (frame.cell(x, cells), factor * columns.ratio(sample));
            sums[listed + cell] += factor;
            // The last cell has no upper edge, so how far its values lie beyond its middle is kept.
            if cell + 1 == cells {
                sums[listed + cells] += factor * frame.sign * (x - last);
            }
        }
    }
}
