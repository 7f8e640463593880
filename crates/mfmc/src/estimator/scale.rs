//! A rank scale for one model's output, on which models agree even if their values do not.

/// The most order statistics of the pilot that a scale rests on.
const KNOTS: usize = 17;
/// The length of each tail in positions. It reaches sinh(12), or 80,000, mean gaps between knots.
const TAIL: f64 = 12.0;

/// An increasing map between values and positions in [0, 1], fixed by the pilot.
///
/// It is linear between equally spaced order statistics, and grows exponentially beyond them. Two
/// models' values at one position have about the same rank, so their indicators mostly agree.
pub(crate) struct Scale {
    knots: Vec<f64>,
    gap: f64,
}

impl Scale {
    /// The scale of at least two values.
    pub(crate) fn new(mut values: Vec<f64>) -> Self {
        values.sort_unstable_by(f64::total_cmp);
        let (last, gaps) = (values.len() - 1, values.len().min(KNOTS) - 1);
        let knots = (0..=gaps).map(|i| values[i * last / gaps]).collect();
        Self { knots, gap: ((values[last] - values[0]) / gaps as f64).max(f64::MIN_POSITIVE) }
    }

    fn last(&self) -> usize {
        self.knots.len() - 1
    }

    fn length(&self) -> f64 {
        self.last() as f64 + 2.0 * TAIL
    }

    /// The least position whose value is at least `value`. It leaves [0, 1] beyond the tails.
    pub(crate) fn position(&self, value: f64) -> f64 {
        let (knots, last) = (&self.knots, self.last());
        let rank = match knots.iter().filter(|&&knot| knot < value).count() {
            0 => ((value - knots[0]) / self.gap).asinh(),
            i if i > last => last as f64 + ((value - knots[last]) / self.gap).asinh(),
            i => (i - 1) as f64 + (value - knots[i - 1]) / (knots[i] - knots[i - 1]),
        };
        (rank + TAIL) / self.length()
    }

    /// The value at a position.
    pub(crate) fn value(&self, position: f64) -> f64 {
        let (knots, last) = (&self.knots, self.last());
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
}
