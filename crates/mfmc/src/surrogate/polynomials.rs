//! The polynomials that are orthonormal under the distribution of one input.

use std::f64::consts::PI;

use serde::{Deserialize, Serialize};

use crate::inputs::{Distribution, Marginal};

/// The highest degree in one input.
const MAX_DEGREE: usize = 32;
/// The step of the tanh-sinh rule.
const STEP: f64 = 1.0 / 64.0;
/// The number of steps after which the rule's nodes are within rounding of the ends.
const REACH: i32 = 200;
/// The largest mean that a polynomial may have under the rule with twice the step.
const MEAN_TOLERANCE: f64 = 1e-9;

/// The polynomials ψ₀ = 1, ψ₁, ψ₂, … of one input, with E\[ψⱼ ψₖ\] = δⱼₖ.
///
/// They are Legendre's for a uniform input and Hermite's for a normal one. For log-normal and
/// log-uniform inputs they are polynomials of the logarithm.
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
    /// 2 on every other node and 0 on the rest, which gives the rule with twice the step.
    coarsening: f64,
    current: f64,
    previous: f64,
}

impl Polynomials {
    /// Finds the recurrence by Stieltjes's procedure on a quadrature of the distribution (Gautschi,
    /// Orthogonal Polynomials, 2004). It ends before the first degree whose mean of zero a second
    /// quadrature does not confirm.
    pub(super) fn of(distribution: &Distribution) -> Self {
        use Distribution::{LogNormal, LogUniform};
        let logarithmic = matches!(distribution, LogNormal { .. } | LogUniform { .. });
        let mut family = Self { logarithmic, steps: Vec::new() };
        let mut nodes = family.quadrature(distribution);
        // Sums about the median keep their digits for a narrow distribution far from zero.
        let median = family.argument(distribution.quantile(0.5));
        let mut last_norm = 0.0;
        while family.steps.len() < MAX_DEGREE {
            let centre = median + mean(&nodes, |node| (node.x - median) * node.current.powi(2));
            let monic = Step { centre, scale: 1.0, back: last_norm };
            let square = |node: &Node| monic.next(node.x, node.current, node.previous).powi(2);
            let norm = mean(&nodes, square).sqrt();
            let step = Step { centre, scale: norm.recip(), back: last_norm / norm };
            for node in &mut nodes {
                let next = step.next(node.x, node.current, node.previous);
                (node.previous, node.current) = (node.current, next);
            }
            let rounding = 16.0 * f64::EPSILON * (centre / norm).abs();
            let doubt = mean(&nodes, |node| node.coarsening * node.current).abs();
            if doubt.is_nan() || doubt > MEAN_TOLERANCE + rounding {
                break;
            }
            family.steps.push(step);
            last_norm = norm;
        }
        family
    }

    pub(super) fn up_to(&self, degree: usize) -> Self {
        Self { logarithmic: self.logarithmic, steps: self.steps[..degree].to_vec() }
    }

    /// What the polynomials are evaluated at, for a value of the input.
    #[inline(always)]
    pub(super) fn argument(&self, value: f64) -> f64 {
        if self.logarithmic { value.ln() } else { value }
    }

    /// The tanh-sinh rule in the probability, on each piece where the quantile function is smooth.
    fn quadrature(&self, distribution: &Distribution) -> Vec<Node> {
        let kink = match *distribution {
            Distribution::Triangular { lower, mode, upper } => (mode - lower) / (upper - lower),
            _ => 1.0,
        };
        let (mut nodes, marginal) = (Vec::new(), Marginal::new(*distribution));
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
