//! Reference statistics of a case with few inputs, by tensor-product quadrature.

use std::f64::consts::PI;

use mfmc::{Distribution, Model};
use serde::Serialize;

use crate::full::evaluate;
use crate::{Case, Result};

/// How many standard deviations a rule for a normal input reaches to each side.
const REACH: f64 = 5.5;

/// The statistics of a model's output.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Moments {
    /// The mean.
    pub mean: f64,
    /// The variance.
    pub variance: f64,
    /// The main Sobol index of each input.
    pub main: Vec<f64>,
    /// The total Sobol index of each input.
    pub total: Vec<f64>,
}

/// Nodes with weights that add up to 1.
type Rule = Vec<(f64, f64)>;

/// The statistics of the case's full model, with `nodes[i]` nodes along input i.
///
/// The nodes are those of Gauss and Legendre. A normal input gets half of them on each side of its
/// mean, since the Schrödinger outputs have a kink near an offset of zero.
///
/// # Errors
/// If the model fails.
///
/// # Panics
/// Unless there is a positive, even count for each input.
pub fn moments(case: Case, nodes: &[usize]) -> Result<Moments> {
    let usable = nodes.iter().all(|&count| count > 0 && count.is_multiple_of(2));
    assert!(usable && nodes.len() == case.dimension(), "give an even count for each input");
    integrate(&case.model(), case.inputs().distributions(), nodes)
}

fn integrate(model: &dyn Model, inputs: &[Distribution], nodes: &[usize]) -> Result<Moments> {
    let rules: Vec<Rule> = inputs.iter().zip(nodes).map(|(input, &n)| rule(input, n)).collect();
    let points: usize = nodes.iter().product();
    // The last input varies fastest.
    let stride = |input: usize| nodes[input + 1..].iter().product::<usize>();
    let place = |point: usize, input: usize| point / stride(input) % nodes[input];
    let entries = |point| (0..nodes.len()).map(move |input| (input, place(point, input)));

    let samples: Vec<f64> = (0..points).flat_map(entries).map(|(i, j)| rules[i][j].0).collect();
    let weights: Vec<f64> =
        (0..points).map(|point| entries(point).map(|(i, j)| rules[i][j].1).product()).collect();
    let outputs = evaluate(model, &samples, nodes.len())?;
    let mean: f64 = outputs.iter().zip(&weights).map(|(output, weight)| output * weight).sum();

    // The variance of the output's mean within classes of points.
    let explained = |class: &dyn Fn(usize) -> usize| -> f64 {
        let mut classes = vec![(0.0, 0.0); points];
        for (point, (output, weight)) in outputs.iter().zip(&weights).enumerate() {
            let (sum, mass) = &mut classes[class(point)];
            *sum += weight * (output - mean);
            *mass += weight;
        }
        classes.iter().filter(|(_, mass)| *mass > 0.0).map(|(sum, mass)| sum * sum / mass).sum()
    };
    let variance = explained(&|point| point);
    let main = |input| explained(&|point| place(point, input)) / variance;
    let total =
        |input| 1.0 - explained(&|point| point - place(point, input) * stride(input)) / variance;
    let (main, total) =
        ((0..nodes.len()).map(main).collect(), (0..nodes.len()).map(total).collect());
    Ok(Moments { mean, variance, main, total })
}

fn rule(distribution: &Distribution, count: usize) -> Rule {
    let node = |index: usize| match *distribution {
        Distribution::Normal { mean, std_dev } => {
            let (z, weight) = gauss_legendre(index / 2, count / 2);
            let z = 0.5 * (1.0 + z) * if index.is_multiple_of(2) { REACH } else { -REACH };
            (mean + std_dev * z, weight * (-0.5 * z * z).exp())
        }
        _ => {
            let (z, weight) = gauss_legendre(index, count);
            (distribution.quantile(0.5 * (1.0 + z)), weight)
        }
    };
    let nodes: Rule = (0..count).map(node).collect();
    let total: f64 = nodes.iter().map(|(_, weight)| weight).sum();
    nodes.into_iter().map(|(node, weight)| (node, weight / total)).collect()
}

/// A root z of the Legendre polynomial Pₙ by Newton's method, and its weight 2 / ((1 − z²) Pₙ′²).
fn gauss_legendre(index: usize, count: usize) -> (f64, f64) {
    let n = count as f64;
    let (mut z, mut slope) = (-(PI * (index as f64 + 0.75) / (n + 0.5)).cos(), 1.0);
    for _ in 0..8 {
        let (mut previous, mut value) = (1.0, z);
        for degree in (2..=count).map(|degree| degree as f64) {
            let next = ((2.0 * degree - 1.0) * z * value - (degree - 1.0) * previous) / degree;
            (previous, value) = (value, next);
        }
        slope = n * (z * value - previous) / (z * z - 1.0);
        z -= value / slope;
    }
    (z, 2.0 / ((1.0 - z * z) * slope * slope))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polynomial_has_its_exact_statistics() {
        // With x standard normal and y uniform on [−1, 1], x + y + xy has the parts 1, 1/3 and 1/3.
        let inputs = [
            Distribution::Normal { mean: 0.0, std_dev: 1.0 },
            Distribution::Uniform { lower: -1.0, upper: 1.0 },
        ];
        let model = |z: &[f64]| 2.0 + z[0] + z[1] + z[0] * z[1];
        let found = integrate(&model, &inputs, &[28, 4]).unwrap();
        let found = [vec![found.mean, found.variance], found.main, found.total].concat();
        for (found, exact) in found.into_iter().zip([2.0, 5.0 / 3.0, 0.6, 0.2, 0.8, 0.4]) {
            assert!((found - exact).abs() < 1e-5, "{found} is not {exact}");
        }
    }
}
