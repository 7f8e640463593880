//! The polynomials that are orthonormal under the distribution of one input.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::inputs::{Distribution, Input, Marginal};

/// The highest degree in one input.
const MAX_DEGREE: usize = 32;
/// The step of the tanh-sinh rule.
const STEP: f64 = 1.0 / 64.0;
/// The number of steps after which the rule's nodes are within rounding of the ends.
const REACH: i32 = 200;
/// The largest mean that a polynomial may have under the rule with twice the step.
const MEAN_TOLERANCE: f64 = 1e-9;
/// The same for a discrete input. A fit can be exact there, and then this bias is all its error.
const DISCRETE_TOLERANCE: f64 = 1e-12;

/// The polynomials ψ₀ = 1, ψ₁, ψ₂, … of one input, with E\[ψⱼ ψₖ\] = δⱼₖ.
///
/// They are Legendre's for a uniform input and Hermite's for a normal one. For log-normal and
/// log-uniform inputs they are polynomials of the logarithm. An input with n values has at most n of
/// them, which then span every function of it, so the order of categories does not matter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Polynomials {
    logarithmic: bool,
    pub(super) steps: Vec<Step>,
}

/// One step of the recurrence ψₖ₊₁ = `scale` (x − `centre`) ψₖ − `back` ψₖ₋₁.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Step {
    centre: f64,
    scale: f64,
    back: f64,
}

impl Step {
    #[inline(always)]
    pub(super) fn next(self, x: f64, current: f64, previous: f64) -> f64 {
        self.scale * (x - self.centre) * current - self.back * previous
    }
}

/// A node of the quadrature, with the latest two polynomials there.
struct Node {
    x: f64,
    weight: f64,
    /// 2 on every other node and 0 on the rest, which gives the rule with twice the step. It is 1
    /// on the values of a discrete input, whose sum is exact.
    coarsening: f64,
    current: f64,
    previous: f64,
}

impl Polynomials {
    /// Finds the recurrence by Stieltjes's procedure on a quadrature of the distribution (Gautschi,
    /// Orthogonal Polynomials, 2004). It ends before the first degree whose mean of zero a second
    /// quadrature does not confirm, or for a discrete input that rounding has spoilt.
    pub(super) fn of(marginal: &Marginal) -> Self {
        use Distribution::{LogNormal, LogUniform};
        if let (&Input::Integer { lower, upper }, None) = (&marginal.input, &marginal.atoms) {
            return Self::of_integers(lower, upper);
        }
        let distribution = marginal.input.distribution();
        let logarithmic = matches!(distribution, Some(LogNormal { .. } | LogUniform { .. }));
        let mut family = Self { logarithmic, steps: Vec::new() };
        let mut nodes = family.quadrature(marginal);
        // Sums about the median keep their digits for a narrow distribution far from zero.
        let median = family.argument(marginal.quantile(0.5));
        let mut last_norm = 0.0;
        while family.steps.len() < MAX_DEGREE.min(nodes.len() - 1) {
            let centre = median + mean(&nodes, |node| (node.x - median) * node.current.powi(2));
            let monic = Step { centre, scale: 1.0, back: last_norm };
            let square = |node: &Node| monic.next(node.x, node.current, node.previous).powi(2);
            let norm = mean(&nodes, square).sqrt();
            let step = Step { centre, scale: norm.recip(), back: last_norm / norm };
            for node in &mut nodes {
                let next = step.next(node.x, node.current, node.previous);
                (node.previous, node.current) = (node.current, next);
            }
            // A discrete input's norm vanishes at values that differ only by rounding.
            let (tolerance, scale) = match marginal.atoms {
                Some(_) => (DISCRETE_TOLERANCE, family.steps.first().unwrap_or(&step).scale),
                None => (MEAN_TOLERANCE, step.scale),
            };
            let rounding = 16.0 * f64::EPSILON * (centre * scale).abs();
            let doubt = mean(&nodes, |node| node.coarsening * node.current).abs();
            if doubt.is_nan() || doubt > tolerance + rounding {
                break;
            }
            family.steps.push(step);
            last_norm = norm;
        }
        family
    }

    /// The discrete Chebyshev polynomials of n integers, whose norms rise by the square roots of
    /// k² (n² − k²) / (4 (4k² − 1)). The recurrence is stable for degrees k up to about √n.
    fn of_integers(lower: i64, upper: i64) -> Self {
        let (centre, n) = (0.5 * (lower + upper) as f64, (upper - lower + 1) as f64);
        let norm = |k: f64| 0.5 * k * ((n * n - k * k) / (4.0 * k * k - 1.0).abs()).sqrt();
        let step = |k: f64| Step { centre, scale: norm(k).recip(), back: norm(k - 1.0) / norm(k) };
        Self { logarithmic: false, steps: (1..=MAX_DEGREE).map(|k| step(k as f64)).collect() }
    }

    pub(super) fn up_to(&self, degree: usize) -> Self {
        Self { logarithmic: self.logarithmic, steps: self.steps[..degree].to_vec() }
    }

    /// What the polynomials are evaluated at, for a value of the input.
    #[inline(always)]
    pub(super) fn argument(&self, value: f64) -> f64 {
        if self.logarithmic { value.ln() } else { value }
    }

    /// A discrete input's values, or else the tanh-sinh rule in the probability, on each piece where
    /// the quantile function is smooth.
    fn quadrature(&self, marginal: &Marginal) -> Vec<Node> {
        if let Some(atoms) = &marginal.atoms {
            let node =
                |(x, weight)| Node { x, weight, coarsening: 1.0, current: 1.0, previous: 0.0 };
            return atoms.iter().map(node).collect();
        }
        let (mut nodes, kink) = (Vec::new(), marginal.kink());
        for (start, width) in [(0.0, kink), (kink, 1.0 - kink)] {
            for index in (-REACH..=REACH).filter(|_| width > 0.0) {
                let t = f64::from(index) * STEP;
                let odds = (PI * t.sinh()).exp();
                let probability = (start + width * odds / (1.0 + odds)).min(1.0 - f64::EPSILON);
                nodes.push(Node {
                    x: self.argument(marginal.quantile(probability)),
                    weight: width * STEP * PI * t.cosh() * odds / (1.0 + odds).powi(2),
                    coarsening: if index % 2 == 0 { 2.0 } else { 0.0 },
                    current: 1.0,
                    previous: 0.0,
                });
            }
        }
        nodes
    }
}

fn mean(nodes: &[Node], value: impl Fn(&Node) -> f64) -> f64 {
    nodes.iter().map(|node| node.weight * value(node)).sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The number of polynomials, and how far they are from orthonormal under weighted values.
    fn check(input: &Input, points: &[(f64, f64)]) -> (usize, f64) {
        let family = Polynomials::of(&Marginal::new(input));
        let size = family.steps.len() + 1;
        let total: f64 = points.iter().map(|point| point.1).sum();
        let mut gram = vec![0.0; size * size];
        for &(value, weight) in points {
            let mut values = vec![1.0];
            for (k, step) in family.steps.iter().enumerate() {
                let x = family.argument(value);
                values.push(step.next(x, values[k], values[k.saturating_sub(1)]));
            }
            for (place, sum) in gram.iter_mut().enumerate() {
                *sum += weight / total * values[place / size] * values[place % size];
            }
        }
        let error = |(place, sum): (usize, &f64)| (sum - f64::from(place % (size + 1) == 0)).abs();
        (size, gram.iter().enumerate().map(error).fold(0.0, f64::max))
    }

    #[test]
    fn discrete_inputs_have_orthonormal_polynomials() {
        let alike = |values: &[f64]| Vec::from_iter(values.iter().map(|&value| (value, 1.0)));
        for (lower, upper, least) in
            [(7, 7, 1), (0, 1, 2), (1, 6, 6), (0, 32, 20), (1, 1024, 33), (-900, 900, 33)]
        {
            let values = Vec::from_iter((lower..=upper).map(|value| value as f64));
            let (size, error) = check(&Input::Integer { lower, upper }, &alike(&values));
            assert!(size >= least && error < 1e-10, "{lower} to {upper}: {size}, {error}");
        }
        let outlier = Vec::from_iter((0..500).map(|i| f64::from(i).sin()).chain([1e3]));
        let narrow = Vec::from_iter((0..50).map(|i| 10.0 + 1e-3 * f64::from(i).sin()));
        for (values, least) in
            [(&[2.5; 3][..], 1), (&[0.3, 0.1 + 0.2, 1.0], 2), (&outlier, 3), (&narrow, 10)]
        {
            let (size, error) = check(&Input::empirical(values), &alike(values));
            assert!(size >= least && error < 1e-8, "{:?}: {size}, {error}", &values[..3]);
        }
        let weights = [5.0, 0.0, 1e-4, 2.0, 1.0];
        let points = Vec::from_iter((0..5).map(f64::from).zip(weights));
        let (size, error) = check(&Input::categorical(&weights), &points);
        assert!(size == 4 && error < 1e-12, "{size}, {error}");
    }

    #[test]
    fn bounded_inputs_have_orthonormal_polynomials() {
        use Distribution::*;
        type Density = fn(f64) -> f64;
        let cases: [(_, _, _, Density); 4] = [
            (Gamma { shape: 3.0, scale: 1.0 }, 900.0, 904.0, |x| x * x * (900.0 - x).exp()),
            (Gumbel { location: 0.0, scale: 1.0 }, -1.0, 3.0, |x| (-x - (-x).exp()).exp()),
            (Triangular { lower: 0.0, mode: 1.0, upper: 2.0 }, 0.5, 1.5, |x| x.min(2.0 - x)),
            (LogNormal { log_mean: 0.0, log_std_dev: 1.0 }, 1.0, 2.0, |x| {
                (-0.5 * x.ln().powi(2)).exp() / x
            }),
        ];
        for (distribution, lower, upper, density) in cases {
            // Simpson's rule.
            const STEPS: u32 = 40_000;
            let point = |i: u32| {
                let x = lower + (upper - lower) * f64::from(i) / f64::from(STEPS);
                let factor = if i.is_multiple_of(STEPS) { 1 } else { 2 + 2 * (i % 2) };
                (x, f64::from(factor) * density(x))
            };
            let points = Vec::from_iter((0..=STEPS).map(point));
            let (size, error) = check(&distribution.between(lower, upper), &points);
            assert!(size > 20 && error < 1e-6, "{distribution:?}: {size}, {error}");
        }
    }
}
