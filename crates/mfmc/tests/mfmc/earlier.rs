//! Runs from before a study, which teach its surrogate.

use std::sync::Mutex;

use mfmc::{Distribution, Goal, Inputs, Model, Results, Runs, Statistic, Stream, Study};

use crate::ensembles::*;

fn model(z: &[f64]) -> f64 {
    (z[0] + z[1] * z[2] + 0.5 * z[3]).exp()
}

/// (e − 1) · 2 (√e − 1) · Σ 1 / (k · k!).
const MEAN: f64 = 1.718_281_828_459_045 * 1.297_442_541_400_256_4 * 1.317_902_151_454_404;

fn runs(inputs: &Inputs, count: u64, model: impl Fn(&[f64]) -> f64) -> Runs {
    let inputs = inputs.draw(u64::MAX, Stream::training(0), 0..count);
    Runs { outputs: inputs.chunks(4).map(model).collect(), inputs }
}

fn taught(inputs: &Inputs, seed: u64, earlier_runs: Option<Runs>) -> Results {
    let study = Study { seed, earlier_runs, ..Study::new(inputs) };
    run(&study, &[&model.with_cost(1.0)], Goal::Budget(40.0)).unwrap()
}

#[test]
fn earlier_runs_shrink_the_error_and_wrong_ones_do_not_bias_it() {
    let inputs = unit_inputs(4);
    let (right, wrong) = (runs(&inputs, 200, model), runs(&inputs, 200, |z| 7.0 + model(z) * z[1]));
    let [alone, right, _] = [None, Some(right), Some(wrong)].map(|earlier| {
        let means = (0..60).map(|seed| taught(&inputs, seed, earlier.clone()).outputs[0].mean);
        let means = Vec::from_iter(means);
        assert!(means.iter().filter(|mean| mean.covers(MEAN)).count() >= 54);
        let estimates = Vec::from_iter(means.iter().map(|mean| mean.estimate));
        assert_unbiased("the mean", &estimates, MEAN);
        moments(&estimates).1.sqrt()
    });
    assert!(30.0 * right < alone, "{right} against {alone}");
}

#[test]
fn the_studys_own_runs_are_left_out() {
    let (inputs, seen) = (unit_inputs(4), Mutex::new(Runs::default()));
    let noting = |z: &[f64]| {
        let mut seen = seen.lock().unwrap();
        seen.inputs.extend(z);
        seen.outputs.push(model(z));
        model(z)
    };
    for (statistic, digits) in [(Statistic::Mean, 17), (Statistic::Mean, 6), (Statistic::Sobol, 15)]
    {
        let larger = Study { statistics: vec![statistic], ..Study::new(&inputs) };
        run(&larger, &[&noting.with_cost(1.0)], Goal::Budget(300.0)).unwrap();
        let mut own = std::mem::take(&mut *seen.lock().unwrap());
        own.inputs.iter_mut().for_each(|z| *z = format!("{z:.0$e}", digits - 1).parse().unwrap());
        // What stays is the two checks of the extremes, and Saltelli's independent points.
        let most = if digits == 15 { 300 / 6 + 2 } else { 2 };
        assert!(
            own.outputs.len() > 270 && taught(&inputs, 0, Some(own.clone())).earlier_runs <= most
        );
        assert!(taught(&inputs, 1, Some(own)).earlier_runs > 270);
    }
}

#[test]
fn runs_of_the_same_seed_under_other_distributions_are_left_out() {
    let inputs = unit_inputs(4);
    let wider = Inputs::new([Distribution::Uniform { lower: -0.01, upper: 1.02 }; 4]).unwrap();
    let seen = Mutex::new(Runs::default());
    let noting = |z: &[f64]| {
        let mut seen = seen.lock().unwrap();
        seen.inputs.extend(z);
        seen.outputs.push(model(z));
        model(z)
    };
    // One thread keeps the runs in their order.
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| run(&Study::new(&wider), &[&noting.with_cost(1.0)], Goal::Budget(20.0)))
        .unwrap();
    let own = seen.into_inner().unwrap();
    assert!(taught(&inputs, 0, Some(own.clone())).earlier_runs <= 2);
    assert!(taught(&inputs, 1, Some(own)).earlier_runs >= 14);
}

#[test]
fn failed_runs_and_impossible_inputs_are_left_out_and_a_wrong_shape_is_refused() {
    let inputs = unit_inputs(4);
    let mut earlier = runs(&inputs, 50, model);
    (earlier.outputs[0], earlier.inputs[4], earlier.inputs[8]) = (f64::NAN, 1.5, 1.0);
    assert_eq!(taught(&inputs, 0, Some(earlier.clone())).earlier_runs, 48);
    earlier.outputs.pop();
    let study = Study { earlier_runs: Some(earlier), ..Study::new(&inputs) };
    let error = run(&study, &[&model.with_cost(1.0)], Goal::Budget(40.0)).unwrap_err();
    assert!(error.to_string().contains("4 inputs and 1 outputs"), "{error}");
}

#[test]
fn rows_of_discrete_inputs_teach_though_samples_equal_them() {
    let inputs = Inputs::new(vec![mfmc::Input::Integer { lower: 0, upper: 2 }; 4]).unwrap();
    assert_eq!(taught(&inputs, 0, Some(runs(&inputs, 300, model))).earlier_runs, 300);
}
