//! Cheap values beyond the guard, and whether the high-fidelity model shows them to be true.

use super::guard::Guard;
use crate::covariance::is_usable;
use crate::ids::Stream;

/// The factor in distance within which one check speaks for other far-out values.
const ALIKE: f64 = 10.0;

/// A run of a cheap model that lies beyond its guard.
#[derive(Clone, Debug)]
pub(crate) struct Suspect {
    pub(crate) stream: Stream,
    pub(crate) index: u64,
    /// The output that is furthest out, and its distance over the reach: infinite if it is NaN.
    pub(super) output: usize,
    pub(super) ratio: f64,
    /// The high-fidelity outputs at the same input, once they are known.
    pub(crate) high_fidelity: Option<Vec<f64>>,
}

impl Suspect {
    pub(super) fn is_at(&self, other: &Self) -> bool {
        (self.stream, self.index) == (other.stream, other.index)
    }

    /// Whether the high-fidelity output is far out too: at least halfway there, in logarithms.
    pub(super) fn is_confirmed(&self, guard: &Guard) -> bool {
        self.high_fidelity.as_ref().is_some_and(|row| {
            let distance = (row[self.output] - guard.medians[self.output]).abs();
            distance > guard.extents[self.output] * self.ratio.sqrt()
        })
    }
}

/// The runs of one model that lie beyond its guard.
#[derive(Clone, Debug, Default)]
pub(crate) struct Outliers {
    /// How many gave no number, and the first of those.
    pub(super) diverged: u64,
    first_diverged: Option<Suspect>,
    /// How many gave numbers, and the nearest and furthest of those.
    pub(super) far_out: u64,
    pub(super) nearest: Option<Suspect>,
    pub(super) furthest: Option<Suspect>,
}

impl Outliers {
    /// Adds the rows of a stream from the index `first` on, beside the high-fidelity rows if any.
    pub(super) fn scan(
        &mut self,
        guard: &Guard,
        (stream, first): (Stream, u64),
        rows: &[f64],
        high_fidelity: Option<&[f64]>,
    ) {
        let outputs = guard.medians.len();
        let beyond = rows.chunks_exact(outputs).enumerate().filter(|(_, row)| !guard.passes(row));
        for (place, row) in beyond {
            let ratio = |output: usize| match is_usable(row[output]) {
                true => guard.ratio(row[output], output),
                false => f64::INFINITY,
            };
            let output = (0..outputs).max_by(|&a, &b| ratio(a).total_cmp(&ratio(b))).unwrap_or(0);
            let high_fidelity = high_fidelity.map(|all| all[place * outputs..][..outputs].to_vec());
            let (index, ratio) = (first + place as u64, ratio(output));
            let suspect = Suspect { stream, index, output, ratio, high_fidelity };
            *(if ratio.is_finite() { &mut self.far_out } else { &mut self.diverged }) += 1;
            self.include(&suspect);
        }
    }

    fn include(&mut self, new: &Suspect) {
        if new.ratio.is_infinite() {
            self.first_diverged.get_or_insert_with(|| new.clone());
            return;
        }
        if self.nearest.as_ref().is_none_or(|old| new.ratio < old.ratio) {
            self.nearest = Some(new.clone());
        }
        if self.furthest.as_ref().is_none_or(|old| new.ratio > old.ratio) {
            self.furthest = Some(new.clone());
        }
    }

    pub(super) fn suspects(&self) -> impl Iterator<Item = &Suspect> {
        [&self.furthest, &self.first_diverged, &self.nearest].into_iter().flatten()
    }

    pub(super) fn merge(&mut self, other: &Self) {
        (self.diverged, self.far_out) =
            (self.diverged + other.diverged, self.far_out + other.far_out);
        other.suspects().for_each(|suspect| self.include(suspect));
    }
}

/// What all the series show of one model's outliers.
#[derive(Clone, Default)]
pub(super) struct Verdict {
    pub(super) outliers: Outliers,
    /// The suspects at which the high-fidelity model has run.
    pub(super) checked: Vec<Suspect>,
    /// Whether its far-out values count as they are. If not, the median stands in for them.
    pub(super) is_trusted: bool,
}

impl Verdict {
    /// Trusts the far-out values unless the furthest that has been checked is false, or some lie
    /// more than `tolerance` times beyond it, or beyond the reach.
    pub(super) fn review(&mut self, high_fidelity: &Guard, tolerance: f64) {
        let furthest = self.outliers.furthest.as_ref().map_or(0.0, |suspect| suspect.ratio);
        let finite = self.checked.iter().filter(|suspect| suspect.ratio.is_finite());
        self.is_trusted = match finite.max_by(|a, b| a.ratio.total_cmp(&b.ratio)) {
            Some(check) => check.is_confirmed(high_fidelity) && furthest <= tolerance * check.ratio,
            None => furthest <= tolerance,
        };
    }

    /// The suspects that are unlike any that has been checked, and unlike each other.
    pub(super) fn unchecked(&self) -> Vec<Suspect> {
        let is_like =
            |a: &Suspect, b: &Suspect| a.ratio.max(b.ratio) <= ALIKE * a.ratio.min(b.ratio);
        let mut open: Vec<Suspect> = Vec::new();
        for suspect in self.outliers.suspects() {
            if !self.checked.iter().chain(&open).any(|other| is_like(suspect, other)) {
                open.push(suspect.clone());
            }
        }
        open
    }

    /// The number of runs for which the median stands in.
    pub(super) fn failures(&self) -> u64 {
        self.outliers.diverged + if self.is_trusted { 0 } else { self.outliers.far_out }
    }
}
