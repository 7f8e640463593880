//! Piecewise cubic interpolation of a vector-valued function of one variable.

use faer::MatRef;
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A piecewise cubic through given vectors. Beyond its knots it continues its end pieces.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spline {
    knots: Vec<f64>,
    /// For each interval and then each entry, the coefficients in powers of `x - knot`.
    pieces: Vec<[f64; 4]>,
    width: usize,
}

impl Spline {
    /// The not-a-knot cubic spline through `values`, which has one column for each knot.
    ///
    /// The third derivative is continuous at the second and the last but one knot (de Boor,
    /// *A Practical Guide to Splines*, chapter IV). One, two and three knots give a constant, a
    /// line and a parabola.
    pub(crate) fn fit(knots: &[f64], values: MatRef<'_, f64>) -> Result<Self> {
        Self::hermite(knots, values, |gaps, secants| {
            slopes(gaps, secants).windows(2).map(|ends| [ends[0], ends[1]]).collect()
        })
    }

    /// The straight lines between `values`.
    pub(crate) fn linear(knots: &[f64], values: MatRef<'_, f64>) -> Result<Self> {
        Self::hermite(knots, values, |_, secants| secants.iter().map(|&slope| [slope; 2]).collect())
    }

    /// `end_slopes` gives the slopes at both ends of each interval, from their lengths and secants.
    fn hermite(
        knots: &[f64],
        values: MatRef<'_, f64>,
        end_slopes: fn(&[f64], &[f64]) -> Vec<[f64; 2]>,
    ) -> Result<Self> {
        let increasing = knots.windows(2).all(|pair| pair[0] < pair[1]);
        let finite = knots.iter().all(|knot| knot.is_finite());
        if knots.is_empty() || knots.len() != values.ncols() || !increasing || !finite {
            return Err(Error::Knots);
        }
        let width = values.nrows();
        let gaps: Vec<f64> = knots.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let mut pieces = vec![[0.0; 4]; gaps.len().max(1) * width];
        for (entry, row) in values.row_iter().enumerate() {
            let secants: Vec<f64> =
                gaps.iter().enumerate().map(|(k, gap)| (row[k + 1] - row[k]) / gap).collect();
            pieces[entry][0] = row[0];
            for (k, [start, end]) in end_slopes(&gaps, &secants).into_iter().enumerate() {
                let bend = (start + end - 2.0 * secants[k]) / gaps[k];
                let curvature = (secants[k] - start) / gaps[k] - bend;
                pieces[k * width + entry] = [row[k], start, curvature, bend / gaps[k]];
            }
        }
        Ok(Self { knots: knots.to_vec(), pieces, width })
    }

    /// The number of entries in a value.
    pub(crate) fn width(&self) -> usize {
        self.width
    }

    /// The first and the last knot.
    pub(crate) fn range(&self) -> [f64; 2] {
        [self.knots[0], self.knots[self.knots.len() - 1]]
    }

    /// Whether the sizes agree and the knots are in order, which a loaded spline must show before it is used.
    pub(crate) fn is_consistent(&self) -> bool {
        let intervals = self.knots.len().saturating_sub(1).max(1);
        !self.knots.is_empty()
            && self.knots.is_sorted()
            && intervals.checked_mul(self.width) == Some(self.pieces.len())
    }

    /// The entries of the value at `x`.
    #[inline]
    pub(crate) fn at(&self, x: f64) -> impl Iterator<Item = f64> + '_ {
        let interval = self.interval(x);
        let offset = x - self.knots[interval];
        let pieces = &self.pieces[interval * self.width..][..self.width];
        pieces.iter().map(move |[a, b, c, d]| a + offset * (b + offset * (c + offset * d)))
    }

    #[inline]
    fn interval(&self, x: f64) -> usize {
        let inner = self.knots.get(1..self.knots.len() - 1).unwrap_or_default();
        // Knots are often evenly spaced, and then no search is needed.
        let [first, last] = self.range();
        let guess = ((x - first) / (last - first) * (inner.len() + 1) as f64) as usize;
        let guess = guess.min(inner.len());
        if self.knots[guess] <= x && inner.get(guess).is_none_or(|&next| x < next) {
            return guess;
        }
        inner.partition_point(|&knot| knot <= x)
    }
}

/// The spline's first derivative at each knot, from the intervals' lengths and secant slopes.
fn slopes(gaps: &[f64], secants: &[f64]) -> Vec<f64> {
    match *secants {
        [] => vec![0.0],
        [secant] => vec![secant; 2],
        [left, right] => {
            let middle = (gaps[1] * left + gaps[0] * right) / (gaps[0] + gaps[1]);
            vec![2.0 * left - middle, middle, 2.0 * right - middle]
        }
        _ => solve_tridiagonal(continuity_equations(gaps, secants)),
    }
}

/// One equation of a tridiagonal system.
struct Equation {
    below: f64,
    diagonal: f64,
    above: f64,
    right: f64,
}

fn continuity_equations(gaps: &[f64], secants: &[f64]) -> Vec<Equation> {
    let end = |outer: usize, inner: usize| {
        let span = gaps[outer] + gaps[inner];
        let right = (gaps[outer] + 2.0 * span) * gaps[inner] * secants[outer]
            + gaps[outer].powi(2) * secants[inner];
        Equation { below: span, diagonal: gaps[inner], above: span, right: right / span }
    };
    let last = gaps.len() - 1;
    let interior = (0..last).map(|k| Equation {
        below: gaps[k + 1],
        diagonal: 2.0 * (gaps[k] + gaps[k + 1]),
        above: gaps[k],
        right: 3.0 * (gaps[k + 1] * secants[k] + gaps[k] * secants[k + 1]),
    });
    [end(0, 1)].into_iter().chain(interior).chain([end(last, last - 1)]).collect()
}

/// The Thomas algorithm. The first equation's `below` and the last one's `above` are ignored.
fn solve_tridiagonal(mut equations: Vec<Equation>) -> Vec<f64> {
    for k in 1..equations.len() {
        let factor = equations[k].below / equations[k - 1].diagonal;
        equations[k].diagonal -= factor * equations[k - 1].above;
        equations[k].right -= factor * equations[k - 1].right;
    }
    let mut solution = vec![0.0; equations.len()];
    let mut next = 0.0;
    for (unknown, equation) in solution.iter_mut().zip(&equations).rev() {
        next = (equation.right - equation.above * next) / equation.diagonal;
        *unknown = next;
    }
    solution
}

#[cfg(test)]
mod tests {
    use faer::Mat;

    use super::*;

    const KNOTS: [f64; 6] = [-1.0, -0.7, 0.1, 0.2, 1.5, 2.0];

    fn through(knots: &[f64], function: impl Fn(f64) -> f64) -> Result<Spline> {
        Spline::fit(knots, Mat::from_fn(1, knots.len(), |_, k| function(knots[k])).as_ref())
    }

    #[test]
    fn polynomials_are_reproduced_inside_and_outside_the_knots() {
        for count in 1..=KNOTS.len() {
            let polynomial = |x: f64| (x - 0.3).powi((count as i32 - 1).min(3)) + 2.0;
            let spline = through(&KNOTS[..count], polynomial).unwrap();
            assert!(spline.is_consistent());
            for x in (-15..25).map(|k| f64::from(k) / 10.0) {
                assert!((spline.at(x).sum::<f64>() - polynomial(x)).abs() < 1e-11, "{count} {x}");
            }
        }
    }

    #[test]
    fn the_error_is_of_fourth_order_on_uneven_knots() {
        let error = |intervals: u32| {
            let knots: Vec<f64> =
                (0..=intervals).map(|k| (f64::from(k) / f64::from(intervals)).exp()).collect();
            let spline = through(&knots, f64::ln).unwrap();
            let points = (0..1700).map(|k| 1.0 + f64::from(k) / 1000.0);
            points.map(|x| (spline.at(x).sum::<f64>() - x.ln()).abs()).fold(0.0, f64::max)
        };
        assert!(((error(20) / error(40)).log2() - 4.0).abs() < 0.2);
    }

    #[test]
    fn bad_knots_are_refused() {
        for knots in [&[][..], &[0.0, 0.0], &[1.0, 0.0], &[f64::NAN], &[0.0, f64::INFINITY]] {
            assert!(matches!(through(knots, |_| 1.0), Err(Error::Knots)));
        }
    }
}
