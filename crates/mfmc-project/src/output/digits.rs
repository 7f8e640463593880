//! An estimate to as many digits as its error supports.

use mfmc::Estimate;
use report::{Cell, number};

/// The most digits below the first of a statistic's scale. Nobody acts on more, and the files have all.
const DEPTH: f64 = 7.0;
/// The digits of an estimate that has no error to go by.
const PLAIN: usize = 6;

/// An estimate, and the decimal place at which it is cut: that of its standard error's second digit.
pub(super) struct Rounded {
    estimate: Estimate,
    place: f64,
}

impl Rounded {
    /// `scale` is the size of the differences that matter, such as the output's standard deviation.
    pub(super) fn new(estimate: Estimate, scale: f64) -> Self {
        let place = estimate.std_error.log10().floor() - 1.0;
        Self { estimate, place: place.max(scale.abs().log10().floor() - DEPTH) }
    }

    pub(super) fn cell(&self) -> Cell {
        let (value, digits) = self.cut(self.estimate.estimate);
        Cell::Rounded(value, digits)
    }

    pub(super) fn value(&self) -> String {
        self.text(self.estimate.estimate)
    }

    /// Whether the whole interval is too short to show.
    pub(super) fn is_settled(&self) -> bool {
        self.estimate.interval.is_some_and(|[low, high]| high - low < 10_f64.powf(self.place))
    }

    pub(super) fn interval(&self) -> String {
        match self.estimate.interval {
            None => "none".into(),
            Some(_) if self.is_settled() => "within the last digit".into(),
            Some([low, high]) => format!("{} to {}", self.text(low), self.text(high)),
        }
    }

    fn text(&self, value: f64) -> String {
        let (value, digits) = self.cut(value);
        number(value, digits)
    }

    fn cut(&self, value: f64) -> (f64, usize) {
        let digits = value.abs().log10().floor() - self.place + 1.0;
        match digits {
            _ if !digits.is_finite() => (value, PLAIN),
            ..0.0 => (0.0, 1),
            _ => (value, digits.clamp(1.0, 15.0) as usize),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_error_decides_the_digits_until_they_are_of_no_use() {
        for (estimate, std_error, scale, value, interval) in [
            (53.878_952_4, 2e-3, 6.0, "53.8790", "53.8750 to 53.8830"),
            (1e9 + 0.125, 0.01, 0.5, "1.000000000125e9", "1.000000000105e9 to 1.000000000145e9"),
            (2.5, 2e-13, 3.3, "2.5000000", "within the last digit"),
            (-2e-15, 1e-13, 1.0, "0", "within the last digit"),
            (3.2e-20, 1e-21, 1e-20, "3.20e-20", "3.00e-20 to 3.40e-20"),
            (0.0, 0.0, 0.0, "0", "0 to 0"),
        ] {
            let ends = [estimate - 2.0 * std_error, estimate + 2.0 * std_error];
            let shown = Rounded::new(Estimate { estimate, std_error, interval: Some(ends) }, scale);
            assert_eq!([shown.value(), shown.interval()], [value, interval]);
        }
    }
}
