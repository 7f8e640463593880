//! The range, fixed by the pilot, beyond which a model's outputs may be a divergence.

use crate::covariance::{LARGEST, is_rounding, is_usable};

/// How many times further from its median than the pilot suggests an output must lie to be taken for
/// a divergence with no further evidence.
const REACH: f64 = 1e4;

/// The usual range of each output of one model.
///
/// Replacing the outputs beyond it by the median is a fixed function of the input. It makes another
/// low-fidelity model of this one, and leaves every estimate unbiased.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Guard {
    pub(super) medians: Vec<f64>,
    pub(super) reaches: Vec<f64>,
    /// The greatest distance of each output from its median in the pilot.
    pub(super) extents: Vec<f64>,
}

/// The median of an output, and the median and the greatest distance from it.
pub(super) struct Spread {
    median: f64,
    typical: f64,
    greatest: f64,
}

impl Spread {
    /// The spread of each output's usable values, from rows of `outputs` values.
    pub(super) fn of_each(rows: &[f64], outputs: usize) -> Vec<Self> {
        let column = |output: usize| rows.iter().skip(output).step_by(outputs).copied();
        (0..outputs).map(|output| Self::new(column(output).filter(|&x| is_usable(x)))).collect()
    }

    fn new(values: impl Iterator<Item = f64>) -> Self {
        let mut values = Vec::from_iter(values);
        let centre = median(&mut values);
        values.iter_mut().for_each(|value| *value = (*value - centre).abs());
        let greatest = values.iter().copied().fold(0.0, f64::max);
        if is_rounding(median(&mut values), centre) {
            // Most values are the same, so the others set the scale.
            values.retain(|&distance| !is_rounding(distance, centre));
        }
        Self { median: centre, typical: median(&mut values), greatest }
    }
}

impl Guard {
    /// The guard of a model with these spreads.
    ///
    /// The model's typical spread, which a few blow-ups do not move, is widened by as much as the
    /// high-fidelity model's tails are heavy.
    pub(super) fn new(spreads: &[Spread], high_fidelity: &[Spread]) -> Self {
        let reach = |(own, high): (&Spread, &Spread)| {
            let reach = REACH * own.typical * (high.greatest / high.typical);
            if reach > 0.0 { reach.min(LARGEST) } else { LARGEST }
        };
        Self {
            medians: spreads.iter().map(|spread| spread.median).collect(),
            reaches: spreads.iter().zip(high_fidelity).map(reach).collect(),
            extents: spreads.iter().map(|spread| spread.greatest).collect(),
        }
    }

    /// The guard that lets every number pass.
    pub(super) fn open(&self) -> Self {
        Self { reaches: vec![LARGEST; self.reaches.len()], ..self.clone() }
    }

    /// The guard whose reach is so many times shorter.
    pub(super) fn narrowed(&self, factor: f64) -> Self {
        let narrow = |&reach: &f64| if reach < LARGEST { reach / factor } else { reach };
        Self { reaches: self.reaches.iter().map(narrow).collect(), ..self.clone() }
    }

    /// A value's distance from the median, over the reach.
    pub(super) fn ratio(&self, value: f64, output: usize) -> f64 {
        (value - self.medians[output]).abs() / self.reaches[output]
    }

    pub(super) fn repaired(&self, value: f64, output: usize) -> f64 {
        let median = self.medians[output];
        if (value - median).abs() <= self.reaches[output] { value } else { median }
    }

    /// Whether every output of these rows is in range. It has no branch, and so runs in SIMD lanes.
    pub(super) fn passes(&self, rows: &[f64]) -> bool {
        if let ([median], [reach]) = (&self.medians[..], &self.reaches[..]) {
            return rows.iter().fold(true, |all, value| all & ((value - median).abs() <= *reach));
        }
        rows.chunks_exact(self.medians.len()).all(|row| {
            let each = row.iter().zip(self.medians.iter().zip(&self.reaches));
            each.fold(true, |all, (value, (median, reach))| {
                all & ((value - median).abs() <= *reach)
            })
        })
    }

    /// Replaces the outputs that are out of range, and returns the number of rows that had any.
    pub(super) fn repair(&self, rows: &mut [f64]) -> u64 {
        let repair = |row: &mut [f64]| {
            row.iter_mut().enumerate().for_each(|(at, value)| *value = self.repaired(*value, at));
        };
        rows.chunks_exact_mut(self.medians.len())
            .filter(|row| !self.passes(row))
            .map(repair)
            .count() as u64
    }
}

/// The upper median, or 0 for no values.
fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() {
        0.0
    } else {
        *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
    }
}
