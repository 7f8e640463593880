//! Sampling to a target error, where the cheap model's error is heavy-tailed.

use mfmc::{Distribution, Estimate, Goal, Inputs, Model, Study};

use crate::ensembles::run;

const REPLICATES: u64 = 400;

/// The Taylor polynomial of `exp(z₀) + z₁`, whose error grows as z₀⁴.
fn taylor(z: &[f64]) -> f64 {
    1.0 + z[0] + z[0].powi(2) / 2.0 + z[0].powi(3) / 6.0 + z[1]
}

/// Asserts that the true error is near the target, and that nine intervals in ten hold the mean.
#[track_caller]
fn assert_honest(cheap: &dyn Model, target: f64) {
    let inputs = Inputs::new([Distribution::Normal { mean: 0.0, std_dev: 0.5 }; 2]).unwrap();
    let (fine, truth) = ((|z: &[f64]| z[0].exp() + z[1]).with_cost(1.0), 0.125f64.exp());
    let mean = |seed| {
        let study = Study { seed, ..Study::new(&inputs) };
        run(&study, &[&fine, cheap], Goal::Rmse(target)).unwrap().outputs[0].mean
    };
    let means: Vec<Estimate> = (0..REPLICATES).map(mean).collect();
    assert!(means.iter().all(|mean| mean.std_error <= target));
    let squares: f64 = means.iter().map(|mean| (mean.estimate - truth).powi(2)).sum();
    let rmse = (squares / REPLICATES as f64).sqrt();
    assert!(rmse < 1.25 * target, "{rmse}");
    let covered = means.iter().filter(|mean| mean.covers(truth)).count() as u64;
    assert!(10 * covered >= 9 * REPLICATES, "{covered}");
}

#[test]
fn a_pilot_that_misses_the_tail_does_not_stop_sampling_early() {
    assert_honest(&taylor.with_cost(0.001).with_mean([1.125]), 8e-4);
}

#[test]
fn a_rare_divergence_that_the_high_fidelity_samples_miss_still_counts() {
    let diverging = |z: &[f64]| if z[1] > 1.1 { f64::NAN } else { taylor(z) };
    assert_honest(&diverging.with_cost(0.01), 0.015);
}
