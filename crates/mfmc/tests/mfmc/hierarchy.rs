//! The automatic hierarchy: what it spends, and whether its errors are real.

use std::cell::RefCell;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use mfmc::{Candidate, Distribution, Error, Estimate, Hierarchy, Inputs, Model, Outcome, batch};
use rayon::prelude::*;

use crate::ensembles::{moments, unit_inputs};

/// The declared seconds of a full run.
const COST: f64 = 1e-3;
const NORMAL: Distribution = Distribution::Normal { mean: 0.0, std_dev: 1.0 };

/// A model that no polynomial follows. On a uniform input its mean is 0.5, and its variance 1/12.
fn rough(z: &[f64]) -> f64 {
    (1000.0 * z[0]).fract()
}

fn mean(outcome: &Outcome) -> Estimate {
    outcome.results.outputs[0].mean
}

/// The estimate with no candidates, and the runs of the model that it takes, training included.
fn counted(inputs: &Inputs, model: fn(&[f64]) -> f64, rmse: f64, seed: u64) -> (Estimate, u64) {
    let runs = AtomicU64::new(0);
    let counting = |z: &[f64]| {
        runs.fetch_add(1, Ordering::Relaxed);
        model(z)
    };
    let hierarchy = Hierarchy { seed, ..Hierarchy::new(inputs, counting.with_cost(COST)) };
    (mean(&hierarchy.run(rmse).unwrap()), runs.into_inner())
}

/// Checks the RMSE and the coverage over 200 seeds, and returns the mean number of runs.
fn check_errors(inputs: &Inputs, model: fn(&[f64]) -> f64, truth: f64, rmse: f64) -> f64 {
    let all: Vec<_> = (0..200).into_par_iter().map(|s| counted(inputs, model, rmse, s)).collect();
    let errors: Vec<f64> = all.iter().map(|(mean, _)| (mean.estimate - truth) / rmse).collect();
    let (bias, variance) = moments(&errors);
    assert!(bias.abs() < 0.3 && variance + bias * bias < 1.25 * 1.25, "{bias}, {variance}");
    let covered = all.iter().filter(|(mean, _)| mean.covers(truth)).count();
    assert!(covered >= 180, "{covered} of 200");
    assert!(all.iter().all(|(mean, _)| mean.std_error <= rmse));
    all.iter().map(|&(_, runs)| runs as f64).sum::<f64>() / 200.0
}

#[test]
fn errors_are_real_where_polynomials_fail_in_the_tails() {
    let inputs = Inputs::new([NORMAL]).unwrap();
    // Plain Monte Carlo needs 15,000 runs for the first, and 9,000 for the second.
    let runs = check_errors(&inputs, |z| (2.0 * z[0]).cos() + z[0], (-2f64).exp(), 1e-2);
    assert!(runs < 750.0, "{runs}");
    assert!(check_errors(&inputs, |z| (0.5 * z[0]).exp(), 0.125f64.exp(), 6.4e-3) < 450.0);
}

#[test]
fn errors_are_real_with_a_kink_or_a_jump() {
    check_errors(&unit_inputs(2), |z| (z[0] - z[1]).abs(), 1.0 / 3.0, 3e-3);
    // In one seed of five, the first 16 runs of this model are all the same.
    check_errors(&unit_inputs(1), |z| f64::from(z[0] < 0.1), 0.1, 1e-2);
}

#[test]
fn a_loose_target_costs_at_most_twice_plain_monte_carlo() {
    let rmse = (1.0 / 12.0 / 100.0_f64).sqrt();
    let runs = check_errors(&unit_inputs(1), rough, 0.5, rmse);
    assert!(runs < 200.0, "{runs}");
}

#[test]
fn a_close_cheap_model_shortens_even_a_loose_target() {
    let (inputs, rmse) = (unit_inputs(2), (1.0 / 12.0 / 150.0_f64).sqrt());
    let outcome = |seed| {
        let mut hierarchy = Hierarchy { seed, ..Hierarchy::new(&inputs, rough.with_cost(COST)) };
        let close = |z: &[f64]| rough(z) + 0.03 * z[1].powi(8);
        hierarchy.candidates.push(Candidate::ready(close.with_cost(0.05 * COST)));
        hierarchy.run(rmse).unwrap()
    };
    let outcomes: Vec<_> = (0..200).into_par_iter().map(outcome).collect();
    // Plain Monte Carlo takes 150 runs. The model jumps, so some must rule out that the two differ.
    let runs = outcomes.iter().map(|outcome| outcome.results.cost / COST).sum::<f64>() / 200.0;
    assert!(runs < 130.0, "{runs}");
    assert!(outcomes.iter().filter(|outcome| mean(outcome).covers(0.5)).count() >= 180);
}

#[test]
fn little_is_wasted_where_nothing_helps() {
    let rmse = (1.0 / 12.0 / 20_000.0_f64).sqrt();
    let runs: u64 = (0..10).map(|seed| counted(&unit_inputs(1), rough, rmse, seed).1).sum();
    assert!(runs < 10 * 30_000, "{runs}");
}

#[test]
fn it_chooses_the_good_candidate_and_is_not_biased_by_the_bad() {
    let inputs = unit_inputs(2);
    let outcome = |seed| {
        let close = |z: &[f64]| 3.0 + rough(z) + 0.01 * z[1];
        let diverging = |z: &[f64]| if z[1] < 0.3 { f64::NAN } else { 1.0 - rough(z) };
        let candidates = vec![
            Candidate::ready((|z: &[f64]| z[1]).named("useless").with_cost(0.1 * COST)),
            Candidate::ready(diverging.named("diverging").with_cost(1e-4 * COST)),
            Candidate::trained(4, 4.0, |_| Err("no stable model".into())),
            Candidate::trained(4, 4.0, move |_| {
                Ok(vec![Box::new(close.named("close").with_cost(0.01 * COST))])
            }),
        ];
        let hierarchy = Hierarchy::new(&inputs, rough.with_cost(COST));
        Hierarchy { candidates, seed, ..hierarchy }.run(3e-3).unwrap()
    };
    let first = outcome(0);
    let chosen = |name: &str| first.trials.iter().find(|trial| trial.name == name).unwrap().chosen;
    assert!(chosen("close") && !chosen("useless"));
    assert_eq!(first.failures, ["no stable model"]);
    assert!(first.results.models[0].evaluations < 1000, "{:?}", first.results.models);

    let means: Vec<f64> = (0..50).into_par_iter().map(|s| mean(&outcome(s)).estimate).collect();
    assert!((moments(&means).0 - 0.5).abs() < 3.5 * 3e-3 / 50f64.sqrt());
}

#[test]
fn a_candidate_is_trained_only_if_the_target_pays_for_it_and_on_samples_of_its_own() {
    let (inputs, seen) = (unit_inputs(1), Mutex::new(Vec::new()));
    let training_rows = |rmse| {
        let rows = RefCell::new(Vec::new());
        let recording = |z: &[f64]| {
            seen.lock().unwrap().push(z[0].to_bits());
            rough(z)
        };
        let mut hierarchy = Hierarchy::new(&inputs, recording.with_cost(COST));
        hierarchy.candidates.push(Candidate::trained(10, 500.0, |given| {
            rows.borrow_mut().extend(given.iter().map(|z| z.to_bits()));
            Ok(Vec::new())
        }));
        seen.lock().unwrap().clear();
        hierarchy.run(rmse).unwrap();
        rows.take()
    };
    assert_eq!(training_rows(1e-2).len(), 0);
    let mut all = training_rows(2e-3);
    assert_eq!(all.len(), 10);
    all.extend(seen.lock().unwrap().iter());
    all.sort_unstable();
    assert!(all.windows(2).all(|pair| pair[0] != pair[1]), "an input was used twice");
}

#[test]
fn the_surrogate_learns_from_a_cheap_model() {
    let inputs = unit_inputs(10);
    let smooth = |z: &[f64]| z.iter().sum::<f64>().sin();
    let mut hierarchy = Hierarchy::new(&inputs, smooth.with_cost(1.0));
    let cheap = |z: &[f64]| smooth(z) + 1e-3 * rough(z);
    hierarchy.candidates.push(Candidate::ready(cheap.named("cheap").with_cost(1e-3)));
    let results = hierarchy.run(5e-4).unwrap().results;
    assert!(results.cost < 2000.0, "plain Monte Carlo takes a million: {:?}", results.models);
    let exact = 5f64.sin() * (2.0 * 0.5f64.sin()).powi(10);
    assert!((results.outputs[0].mean.estimate - exact).abs() < 2e-3);
}

#[test]
fn every_output_of_correlated_inputs_meets_the_target() {
    let correlation = [vec![1.0, 0.6], vec![0.6, 1.0]];
    let inputs = Inputs::new([NORMAL; 2]).unwrap().correlated(&correlation).unwrap();
    let model = batch(3, || {
        |rows: &[f64], outputs: &mut [f64]| {
            for (z, row) in rows.chunks(2).zip(outputs.chunks_mut(3)) {
                row.copy_from_slice(&[z[0] * z[1], 4.0, (z[0] - z[1]).cos()]);
            }
            Ok(())
        }
    });
    let results = Hierarchy::new(&inputs, model.with_cost(COST)).run(3e-3).unwrap().results;
    for (output, exact) in results.outputs.iter().zip([0.6, 4.0, (-0.4f64).exp()]) {
        assert!(output.mean.std_error <= 3e-3 && (output.mean.estimate - exact).abs() < 1.2e-2);
    }
    assert!(results.models[0].evaluations < 3000);
}

#[test]
fn threads_change_no_bit() {
    let on = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| counted(&unit_inputs(6), |z| (z[0] * z[1] + z[5]).sqrt(), 3e-4, 7))
    };
    assert_eq!(on(1), on(3));
}

#[test]
fn a_failure_of_the_full_model_names_the_input() {
    let failing = |z: &[f64]| if z[0] > 0.999 { f64::NAN } else { rough(z) };
    let error = Hierarchy::new(&unit_inputs(1), failing.with_cost(COST)).run(1e-3).unwrap_err();
    assert!(matches!(error, Error::NotFinite { input, .. } if input[0] > 0.999));
}

#[test]
fn a_constant_model_and_a_target_out_of_reach_both_end() {
    let (constant, runs) = counted(&unit_inputs(1), |_| 2.0, 1e-9, 0);
    assert_eq!((constant.estimate, constant.std_error, runs), (2.0, 0.0, 512));
    let error = Hierarchy::new(&unit_inputs(1), rough).run(1e-300).unwrap_err();
    assert!(matches!(error, Error::OutOfReach(_)), "{error}");
}
