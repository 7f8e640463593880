//! How one model's output is read: its centre, its direction, and a scale of ranks.

use crate::covariance::mean;

/// The most order statistics of the pilot that a scale rests on: its sixteenths.
const KNOTS: usize = 17;
/// The length of each tail in positions. It reaches sinh(12), or 80,000, mean gaps between knots.
const TAIL: f64 = 12.0;

/// What the pilot fixes for one output of one model. It changes no expectation.
///
/// The scale is an increasing map from `sign × (value − centre)` to positions in [0, 1]. It is
/// linear between order statistics, and logarithmic beyond them. Two models' values at one position
/// have about the same rank, so their indicators mostly agree even if their values do not.
pub(crate) struct Frame {
    /// The pilot's mean. Taking it off keeps the sums well scaled.
    pub(crate) centre: f64,
    /// −1 if the model falls as the high-fidelity one rises, and otherwise 1.
    pub(crate) sign: f64,
    knots: Vec<f64>,
    gap: f64,
}

impl Frame {
    /// The frame of at least two values, with a scale if it is to be `ranked`.
    pub(crate) fn new(mut values: Vec<f64>, sign: f64, ranked: bool) -> Self {
        let centre = mean(&values);
        if !ranked {
            return Self { centre, sign, knots: Vec::new(), gap: 0.0 };
        }
        values.iter_mut().for_each(|value| *value = sign * (*value - centre));
        values.sort_unstable_by(f64::total_cmp);
        let (last, gaps) = (values.len() - 1, values.len().min(KNOTS) - 1);
        let knots = (0..=gaps).map(|i| values[i * last / gaps]).collect();
        let gap = Some((values[last] - values[0]) / gaps as f64).filter(|&gap| gap > 0.0);
        Self { centre, sign, knots, gap: gap.unwrap_or(f64::MIN_POSITIVE) }
    }

    fn length(&self) -> f64 {
        (self.knots.len() - 1) as f64 + 2.0 * TAIL
    }

    /// The least position whose value is at least `value`. It leaves [0, 1] beyond the tails.
    pub(crate) fn position(&self, value: f64) -> f64 {
        let (knots, last) = (&self.knots, self.knots.len() - 1);
        let rank = match knots.iter().filter(|&&knot| knot < value).count() {
            0 => ((value - knots[0]) / self.gap).asinh(),
            i if i > last => last as f64 + ((value - knots[last]) / self.gap).asinh(),
            i => (i - 1) as f64 + (value - knots[i - 1]) / (knots[i] - knots[i - 1]),
        };
        (rank + TAIL) / self.length()
    }

    /// The value at a position.
    fn value(&self, position: f64) -> f64 {
        let (knots, last) = (&self.knots, self.knots.len() - 1);
        let rank = position * self.length() - TAIL;
        if rank <= 0.0 {
            knots[0] + self.gap * rank.sinh()
        } else if rank >= last as f64 {
            knots[last] + self.gap * (rank - last as f64).sinh()
        } else {
            let i = rank as usize;
            knots[i] + rank.fract() * (knots[i + 1] - knots[i])
        }
    }

    /// This model's value of `sign × x` at the rank of a threshold on the high-fidelity output.
    pub(super) fn matching(&self, high_fidelity: &Self, threshold: f64) -> f64 {
        let centred = threshold - high_fidelity.centre;
        if std::ptr::eq(self, high_fidelity) {
            centred
        } else {
            self.value(high_fidelity.position(centred))
        }
    }

    /// The first of so many cells whose upper edge is at x or above it. The last has no such edge.
    pub(crate) fn cell(&self, x: f64, cells: usize) -> usize {
        let last = cells - 1;
        last.saturating_sub(((1.0 - self.position(self.sign * x)) * last as f64) as usize)
    }

    /// The x at the upper edge of a cell. Half a cell less gives its middle.
    pub(crate) fn edge(&self, cell: f64, cells: usize) -> f64 {
        self.sign * self.value(cell / (cells - 1) as f64)
    }
}
