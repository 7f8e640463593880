//! The rule, frozen by the pilot, for outputs at which a model has diverged.

use crate::covariance::is_rounding;

/// The largest usable output. Fourth powers of outputs must not overflow.
const LARGEST: f64 = 1e70;
/// How many times further from its median than the pilot suggests an output may lie.
const REACH: f64 = 1e4;

/// The usable range of each output of one model.
///
/// Replacing the outputs beyond it by the median is a fixed function of the input. It makes another
/// low-fidelity model of this one, and leaves every estimate unbiased.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Guard {
    pub(crate) medians: Vec<f64>,
    reaches: Vec<f64>,
}

/// The median of an output, and the median and the greatest distance from it.
pub(crate) struct Spread {
    median: f64,
    typical: f64,
    greatest: f64,
}

impl Spread {
    /// The spread of each output's usable values, from rows of `outputs` values.
    pub(crate) fn of_each(rows: &[f64], outputs: usize) -> Vec<Self> {
        let column = |output: usize| rows[output..].iter().step_by(outputs).copied();
        (0..outputs)
            .map(|output| Self::new(column(output).filter(|&x| is_usable(x)).collect()))
            .collect()
    }

    fn new(mut values: Vec<f64>) -> Self {
        let centre = median(&mut values);
        values.iter_mut().for_each(|value| *value = (*value - centre).abs());
        let greatest = values.iter().copied().fold(0.0, f64::max);
        Self { median: centre, typical: median(&mut values), greatest }
    }
}

impl Guard {
    /// The guard of a model with these spreads.
    ///
    /// The model's typical spread, which a few blow-ups do not move, is widened by as much as the
    /// high-fidelity model's tails are heavy.
    pub(crate) fn new(spreads: &[Spread], high_fidelity: &[Spread]) -> Self {
        let reach = |(own, high): (&Spread, &Spread)| {
            if is_rounding(own.typical, own.median) {
                return LARGEST;
            }
            (REACH * own.typical * (high.greatest / high.typical)).min(LARGEST)
        };
        Self {
            medians: spreads.iter().map(|spread| spread.median).collect(),
            reaches: spreads.iter().zip(high_fidelity).map(reach).collect(),
        }
    }

    /// Replaces the outputs that are out of range, and returns the number of rows that had any.
    pub(crate) fn repair(&self, rows: &mut [f64]) -> u64 {
        if let ([median], [reach]) = (&self.medians[..], &self.reaches[..]) {
            return rows.iter_mut().map(|value| u64::from(repair(value, *median, *reach))).sum();
        }
        let repair_row = |row: &mut [f64]| {
            let ranges = self.medians.iter().zip(&self.reaches);
            let repaired = row.iter_mut().zip(ranges).map(|(x, (&m, &reach))| repair(x, m, reach));
            u64::from(repaired.fold(false, |any, this| any | this))
        };
        rows.chunks_exact_mut(self.medians.len()).map(repair_row).sum()
    }
}

fn repair(value: &mut f64, median: f64, reach: f64) -> bool {
    let in_range = (*value - median).abs() <= reach;
    *value = if in_range { *value } else { median };
    !in_range
}

fn is_usable(value: f64) -> bool {
    value.abs() <= LARGEST
}

/// The position of the first value that is NaN, infinite or too large to compute with.
pub(crate) fn first_unusable(values: &[f64]) -> Option<usize> {
    // The first pass has no branch, so it runs in SIMD lanes.
    let all_usable = values.iter().fold(true, |all, &value| all & is_usable(value));
    if all_usable { None } else { values.iter().position(|&value| !is_usable(value)) }
}

/// The upper median, or 0 for no values.
fn median(values: &mut [f64]) -> f64 {
    if values.is_empty() {
        0.0
    } else {
        *values.select_nth_unstable_by(values.len() / 2, f64::total_cmp).1
    }
}
