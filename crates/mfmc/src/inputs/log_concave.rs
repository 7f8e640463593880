//! The quantiles of the gamma, beta and truncated normal distributions, at any parameters.
//!
//! In a suitable variable t each has a log-concave density, with its mode at 0 and the value 1 there.
//! That is cut into panels on which a Chebyshev series holds it to rounding. The series' integrals
//! give the CDF, and Newton's method inverts it. No two large numbers are ever subtracted, which is
//! where the incomplete gamma and beta functions and differences of the normal CDF lose their digits.

use std::f64::consts::PI;
use std::sync::LazyLock;

use super::distribution::Distribution;
use super::special::{exp, ln, polynomial};

/// The number of terms of a panel's density.
const TERMS: usize = 20;
/// The most that the density's logarithm falls on a panel, so that its low end keeps 14 digits.
const MAX_FALL: f64 = 4.0;
/// How far the density's logarithm is followed beyond that of the least tail: −ln 10⁻¹⁶.
const MARGIN: f64 = 37.0;
/// The factor on all masses, which keeps the farthest tail of the narrowest density from underflow.
const MASS_SCALE: f64 = 1e100;

/// Tₖ at the Chebyshev nodes, a row for each k. Row 1 holds the nodes themselves.
static CHEBYSHEV: LazyLock<[[f64; TERMS]; TERMS]> = LazyLock::new(|| {
    let angle =
        |k: usize, j: usize| (k * (2 * j + 1) % (4 * TERMS)) as f64 * PI / (2 * TERMS) as f64;
    std::array::from_fn(|k| std::array::from_fn(|j| libm::cos(angle(k, j))))
});

pub(super) struct Table {
    /// The input at a value of t.
    value: Box<dyn Fn(f64) -> f64 + Send + Sync>,
    panels: Vec<Panel>,
    mass: f64,
}

struct Panel {
    start: f64,
    width: f64,
    /// The density in s, which runs from −1 to 1 over the panel, as a polynomial.
    density: [f64; TERMS],
    /// Its integral from 0, over s.
    integral: [f64; TERMS],
    /// The change of the density's logarithm over the panel.
    rise: f64,
    mass: f64,
    /// The masses of all the panels before this one, and after it.
    below: f64,
    above: f64,
}

impl Table {
    /// A table for the quantiles that have at least the probability `tail` on either side.
    pub(super) fn new(distribution: Distribution, tail: f64) -> Self {
        let unbounded = [f64::NEG_INFINITY, f64::INFINITY];
        match distribution {
            // t is the logarithm, less that of the mean.
            Distribution::Gamma { shape, scale } => {
                let value = move |t| scale * (shape * exp(t));
                Self::of(|t| -shape * exp_remainder(t), unbounded, tail, value)
            }
            // t is the logit, less that of the mean μ = 1 − ν.
            Distribution::Beta { alpha, beta, lower, upper } => {
                let (mu, nu) = (alpha / (alpha + beta), beta / (alpha + beta));
                let ln_density = |t| beta_ln_density(alpha + beta, [mu, nu], t);
                let shift = ln(beta / alpha);
                let value = move |t| (lower + (upper - lower) / (1.0 + exp(shift - t))).min(upper);
                Self::of(ln_density, unbounded, tail, value)
            }
            // t is the distance from the mode, in a unit near the distribution's own spread.
            Distribution::TruncatedNormal { mean, std_dev, lower, upper } => {
                let mode = mean.clamp(lower, upper);
                let score = (mode - mean) / std_dev;
                let unit =
                    (std_dev / score.abs().max(1.0)).min(upper - lower).max(f64::MIN_POSITIVE);
                let ln_density =
                    |t: f64| -t * (unit / std_dev) * (score + 0.5 * t * (unit / std_dev));
                let bounds = [lower, upper].map(|bound| (bound - mode) / unit);
                Self::of(ln_density, bounds, tail, move |t| (mode + unit * t).clamp(lower, upper))
            }
            _ => unreachable!("the other distributions have closed forms"),
        }
    }

    /// Lays panels from the mode to each bound, or until what is left is nothing beside `tail`.
    pub(super) fn of(
        ln_density: impl Fn(f64) -> f64,
        bounds: [f64; 2],
        tail: f64,
        value: impl Fn(f64) -> f64 + Send + Sync + 'static,
    ) -> Self {
        let (depth, mut panels) = (MARGIN - ln(tail), Vec::new());
        for bound in bounds {
            let (mut t, mut step) = (0.0, 1f64.copysign(bound));
            while t != bound && ln_density(t) > -depth {
                let end = (t + step).clamp(bounds[0], bounds[1]);
                if let Some(panel) = Panel::fit(&ln_density, t.min(end), t.max(end)) {
                    panels.push(panel);
                    (t, step) = (end, 1.5 * step);
                } else {
                    step /= 2.0;
                }
            }
        }
        panels.sort_by(|a, b| a.start.total_cmp(&b.start));
        let (mut below, mut above) = (0.0, 0.0);
        panels.iter_mut().for_each(|panel| (panel.below, below) = (below, below + panel.mass));
        panels
            .iter_mut()
            .rev()
            .for_each(|panel| (panel.above, above) = (above, above + panel.mass));
        Self { value: Box::new(value), panels, mass: below }
    }

    pub(super) fn quantile(&self, p: f64, q: f64) -> f64 {
        let (below, above) = (p * self.mass, q * self.mass);
        let is_before =
            |it: &Panel| if p < q { it.below + it.mass < below } else { it.above > above };
        let panel = &self.panels[self.panels.partition_point(is_before)];
        let within = if p < q { below - panel.below } else { panel.mass - (above - panel.above) };
        (self.value)(panel.invert(within))
    }
}

impl Panel {
    /// `None` if the panel is too wide for the series.
    fn fit(ln_density: impl Fn(f64) -> f64, start: f64, end: f64) -> Option<Self> {
        let (width, first, last) = (end - start, ln_density(start), ln_density(end));
        let (fall, top) = ((first - last).abs(), first.max(last));
        if fall > MAX_FALL {
            return None;
        }
        let values = CHEBYSHEV[1].map(|s| exp(ln_density(start + 0.5 * width * (s + 1.0)) - top));
        let sum = |row: [f64; TERMS]| row.iter().zip(values).map(|(a, b)| a * b).sum::<f64>();
        let series = CHEBYSHEV.map(|row| sum(row) * 2.0 / TERMS as f64);
        // The rounding of the logarithm, and that of t times the logarithm's slope.
        let rounding = 16.0 * f64::EPSILON * (1.0 - top + fall * (start / width).abs());
        if series[TERMS - 2].abs() + series[TERMS - 1].abs() > rounding {
            return None;
        }
        let density = in_powers(series).map(|term| 0.5 * width * MASS_SCALE * exp(top) * term);
        let integral = std::array::from_fn(|k| density[k] / (k + 1) as f64);
        let mass = polynomial(&integral, 1.0) + polynomial(&integral, -1.0);
        let rise = last - first;
        Some(Self { start, width, density, integral, rise, mass, below: 0.0, above: 0.0 })
    }

    /// The t that has this much of the panel's mass before it.
    fn invert(&self, mass: f64) -> f64 {
        // The start is exact for an exponential density, or a flat one.
        let (share, is_flat) = (mass / self.mass, self.rise.abs() < 1e-3);
        let part = ln(1.0 + share * (exp(self.rise) - 1.0)) / self.rise;
        let mut s = 2.0 * if is_flat { share } else { part } - 1.0;
        let target = mass - polynomial(&self.integral, -1.0);
        // The CDF is convex or concave, so the steps converge, as a rule in three.
        for _ in 0..20 {
            let step = (target - s * polynomial(&self.integral, s)) / polynomial(&self.density, s);
            s = (s + step).clamp(-1.0, 1.0);
            if step.abs() < 1e-8 {
                break;
            }
        }
        self.start + 0.5 * self.width * (s + 1.0)
    }
}

/// A Chebyshev series (its first term doubled) in powers, by Clenshaw's recurrence on polynomials.
///
/// The terms fall so fast that this costs no digits.
fn in_powers(series: [f64; TERMS]) -> [f64; TERMS] {
    let mut sums = [[0.0; TERMS]; 3];
    for term in series.into_iter().rev() {
        let [last, before, _] = sums;
        let next =
            std::array::from_fn(|k| if k == 0 { term } else { 2.0 * last[k - 1] } - before[k]);
        sums = [next, last, before];
    }
    std::array::from_fn(|k| 0.5 * (sums[0][k] - sums[2][k]))
}

/// −(α + β) ln(ν exp(−μt) + μ exp(νt)), of whose two terms one is all that counts far out.
pub(super) fn beta_ln_density(sum: f64, [mu, nu]: [f64; 2], t: f64) -> f64 {
    let near = libm::log1p(nu * exp_remainder(-mu * t) + mu * exp_remainder(nu * t));
    let far = (ln(nu) - mu * t).max(ln(mu) + nu * t);
    -sum * if near.is_finite() { near } else { far }
}

/// eˣ − 1 − x, by its series where that difference would cancel.
pub(super) fn exp_remainder(x: f64) -> f64 {
    if x.abs() > 1.0 {
        return exp(x) - 1.0 - x;
    }
    0.5 * x * x * (3..20).rfold(1.0, |sum, k| 1.0 + x / f64::from(k) * sum)
}
