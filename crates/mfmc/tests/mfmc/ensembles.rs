//! Models with known statistics, and helpers that the tests share.

use std::f64::consts::PI;

use mfmc::{Covariance, Distribution, Goal, Inputs, Model, Models, Results, Study};

pub(crate) const ISHIGAMI_VARIANCE: f64 = 10.844_587_94;
pub(crate) const ISHIGAMI_MAIN: [f64; 3] = [0.400_742_57, 0.288_162_17, 0.0];
pub(crate) const ISHIGAMI_TOTAL: [f64; 3] = [0.711_837_83, 0.288_162_17, 0.311_095_26];

pub(crate) fn unit_inputs(dimension: usize) -> Inputs {
    Inputs::new(vec![Distribution::Uniform { lower: 0.0, upper: 1.0 }; dimension]).unwrap()
}

pub(crate) fn ishigami_inputs() -> Inputs {
    Inputs::new([Distribution::Uniform { lower: -PI, upper: PI }; 3]).unwrap()
}

/// The three models of Qian et al. (2018). The first has the mean 2.5.
pub(crate) fn ishigami() -> [impl Model; 3] {
    [(5.0, 0.1, 4, 1.0), (4.75, 0.1, 4, 0.05), (3.0, 0.9, 2, 0.001)].map(|(a, b, power, cost)| {
        let model =
            move |z: &[f64]| z[0].sin() * (1.0 + b * z[2].powi(power)) + a * z[1].sin().powi(2);
        model.with_cost(cost)
    })
}

/// z^power of the first input.
pub(crate) fn monomial(power: i32, cost: f64) -> impl Model {
    (move |z: &[f64]| z[0].powi(power)).with_cost(cost)
}

/// The covariance of monomials of a uniform input.
pub(crate) fn monomial_covariance(powers: &[f64]) -> Covariance {
    let entry = |a: f64, b: f64| 1.0 / (a + b + 1.0) - 1.0 / ((a + 1.0) * (b + 1.0));
    let row = |&a: &f64| powers.iter().map(|&b| entry(a, b)).collect();
    Covariance::new(&powers.iter().map(row).collect::<Vec<_>>()).unwrap()
}

pub(crate) fn all<M: Model>(models: &[M]) -> Models<'_> {
    Models::new(&models.iter().map(|model| model as &dyn Model).collect::<Vec<_>>()).unwrap()
}

/// A study on independent random samples, which has no surrogate.
pub(crate) fn random(inputs: &Inputs) -> Study<'_> {
    Study { sampling: mfmc::Sampling::Random, ..Study::new(inputs) }
}

pub(crate) fn run(study: &Study, models: &[&dyn Model], goal: Goal) -> mfmc::Result<Results> {
    study.run(&Models::new(models)?, goal)
}

/// The mean and the variance of a sample.
pub(crate) fn moments(values: &[f64]) -> (f64, f64) {
    let n = values.len() as f64;
    let mean = values.iter().sum::<f64>() / n;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (n - 1.0))
}

/// Asserts that the mean of replicates is within four of its standard errors of the truth.
#[track_caller]
pub(crate) fn assert_unbiased(name: &str, replicates: &[f64], truth: f64) {
    let (mean, variance) = moments(replicates);
    let error = (variance / replicates.len() as f64).sqrt();
    assert!((mean - truth).abs() < 4.0 * error, "{name}: {mean} ± {error}, not {truth}");
}

/// Asserts that an estimate is within four standard errors of the truth, and that they are small.
#[track_caller]
pub(crate) fn assert_close(estimate: mfmc::Estimate, truth: f64, largest_error: f64) {
    assert!(estimate.std_error < largest_error, "{estimate:?}");
    assert!((estimate.estimate - truth).abs() <= 4.0 * estimate.std_error, "{estimate:?}: {truth}");
}
