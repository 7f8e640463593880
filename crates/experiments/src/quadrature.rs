//! Statistics of a case with few inputs, by tensor-product quadrature.

use std::f64::consts::PI;

use mfmc::{Covariance, Distribution, Input, Model};
use serde::Serialize;

use crate::full::evaluate;
use crate::{Case, Result};

/// How many standard deviations a rule for a normal input reaches to each side. A probability of
/// 2e-9 lies beyond.
pub(crate) const REACH: f64 = 6.0;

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
/// # Errors
/// If the model fails.
///
/// # Panics
/// Unless there is a positive, even count for each input.
pub fn moments(case: Case, nodes: &[usize]) -> Result<Moments> {
    let grid = Grid::new(case.inputs().distributions(), nodes);
    Ok(grid.moments(&grid.evaluate(&case.model())?))
}

/// The points of a tensor-product rule, with the last input varying fastest.
///
/// The nodes are those of Gauss and Legendre. A normal input gets half of them on each side of its
/// mean, since the Schrödinger outputs have a kink near an offset of zero.
pub(crate) struct Grid {
    /// The number of nodes along each input.
    nodes: Vec<usize>,
    samples: Vec<f64>,
    weights: Vec<f64>,
}

impl Grid {
    pub(crate) fn new(inputs: &[Input], nodes: &[usize]) -> Self {
        let usable = nodes.iter().all(|&count| count > 0 && count.is_multiple_of(2));
        assert!(usable && nodes.len() == inputs.len(), "give an even count for each input");
        let rules: Vec<Rule> = inputs.iter().zip(nodes).map(|(input, &n)| rule(input, n)).collect();
        let mut grid = Self { nodes: nodes.to_vec(), samples: Vec::new(), weights: Vec::new() };
        for point in 0..nodes.iter().product() {
            let entry = |input: usize| rules[input][grid.place(point, input)];
            let entries: Rule = (0..nodes.len()).map(entry).collect();
            grid.samples.extend(entries.iter().map(|(node, _)| node));
            grid.weights.push(entries.iter().map(|(_, weight)| weight).product());
        }
        grid
    }

    /// The output of `model` at each point.
    pub(crate) fn evaluate(&self, model: &dyn Model) -> Result<Vec<f64>> {
        evaluate(model, &self.samples, self.nodes.len())
    }

    /// The statistics of a model with these `outputs` at the points.
    pub(crate) fn moments(&self, outputs: &[f64]) -> Moments {
        let mean = self.mean(outputs.iter().copied());
        // The variance of the output's mean within classes of points.
        let explained = |class: &dyn Fn(usize) -> usize| -> f64 {
            let mut classes = vec![(0.0, 0.0); outputs.len()];
            for (point, (output, weight)) in outputs.iter().zip(&self.weights).enumerate() {
                let (sum, mass) = &mut classes[class(point)];
                *sum += weight * (output - mean);
                *mass += weight;
            }
            classes.iter().filter(|(_, mass)| *mass > 0.0).map(|(sum, mass)| sum * sum / mass).sum()
        };
        let variance = explained(&|point| point);
        let main = |input| explained(&|point| self.place(point, input)) / variance;
        let total = |input| {
            let others = |point| point - self.place(point, input) * self.stride(input);
            1.0 - explained(&others) / variance
        };
        let inputs = || 0..self.nodes.len();
        let (main, total) = (inputs().map(main).collect(), inputs().map(total).collect());
        Moments { mean, variance, main, total }
    }

    /// The covariance of models, from a column of outputs for each.
    pub(crate) fn covariance(&self, columns: &[Vec<f64>]) -> Result<Covariance> {
        let centre = |column: &Vec<f64>| -> Vec<f64> {
            let mean = self.mean(column.iter().copied());
            column.iter().map(|output| output - mean).collect()
        };
        let centred: Vec<_> = columns.iter().map(centre).collect();
        let entry = |a: &[f64], b: &[f64]| self.mean(a.iter().zip(b).map(|(a, b)| a * b));
        let row = |a: &Vec<f64>| centred.iter().map(|b| entry(a, b)).collect();
        Ok(Covariance::new(&centred.iter().map(row).collect::<Vec<_>>())?)
    }

    fn mean(&self, values: impl Iterator<Item = f64>) -> f64 {
        values.zip(&self.weights).map(|(value, weight)| value * weight).sum()
    }

    fn stride(&self, input: usize) -> usize {
        self.nodes[input + 1..].iter().product()
    }

    /// Which of the nodes along `input` a point has.
    fn place(&self, point: usize, input: usize) -> usize {
        point / self.stride(input) % self.nodes[input]
    }
}

fn rule(distribution: &Input, count: usize) -> Rule {
    let node = |index: usize| match *distribution {
        Input::Continuous(Distribution::Normal { mean, std_dev }) => {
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
        let grid = Grid::new(&inputs.map(Input::from), &[32, 4]);
        let found = grid.moments(&grid.evaluate(&model).unwrap());
        let found = [vec![found.mean, found.variance], found.main, found.total].concat();
        for (found, exact) in found.into_iter().zip([2.0, 5.0 / 3.0, 0.6, 0.2, 0.8, 0.4]) {
            assert!((found - exact).abs() < 1e-5, "{found} is not {exact}");
        }
    }

    #[test]
    fn a_covariance_counts_an_error_that_samples_would_miss() {
        // An error of 1,000 beyond 4.5, which has the probability 3.398e-6.
        let grid = Grid::new(&[Distribution::Normal { mean: 0.0, std_dev: 1.0 }.into()], &[4000]);
        let exact = grid.evaluate(&|z: &[f64]| z[0]).unwrap();
        let wild = grid.evaluate(&|z: &[f64]| z[0] + 1e3 * f64::from(z[0] > 4.5)).unwrap();
        let covariance = grid.covariance(&[exact, wild]).unwrap();
        let error = covariance.variance(0) + covariance.variance(1) - 2.0 * covariance.get(0, 1);
        assert!((error / 3.398 - 1.0).abs() < 0.02, "{error}");
    }
}
