//! Tests of the audit itself: that its references are the models', and that its bounds can fail.

use mfmc::{Distribution, Estimate, Goal, Stream};

use super::score::{Replicate, Row, mean};
use super::trials::Trial;
use super::{Problem, ishigami, problems};

const SAMPLES: u64 = 100_000;

/// The high-fidelity model's outputs on random samples, with no estimator in between.
fn sample(problem: &Problem, output: usize) -> Vec<f64> {
    let (model, inputs) = (&problem.models[0], problem.inputs.draw(0, Stream::PILOT, 0..SAMPLES));
    let mut outputs = vec![0.0; SAMPLES as usize * model.outputs()];
    model.evaluator()(&inputs, &mut outputs).unwrap();
    outputs.into_iter().skip(output).step_by(model.outputs()).collect()
}

#[test]
fn the_references_are_those_of_the_models() {
    for problem in problems() {
        assert!(!Trial::all(&problem).is_empty(), "{}", problem.name);
        for output in 0..problem.models[0].outputs() {
            let values = sample(&problem, output);
            let centre = mean(values.iter().copied());
            let all =
                ["mean", "variance", "exceedance", "quantile"].map(|it| problem.references(it));
            for reference in all.into_iter().flatten().filter(|it| it.output == output) {
                let (truth, argument) = (&reference.truths[0], reference.argument);
                let found = match &reference.statistic[..] {
                    "mean" => centre,
                    "variance" => mean(values.iter().map(|y| (y - centre).powi(2))),
                    "exceedance" => mean(values.iter().map(|&y| f64::from(y > argument))),
                    _ => {
                        let rank = (argument * SAMPLES as f64) as usize;
                        *values.clone().select_nth_unstable_by(rank, f64::total_cmp).1
                    }
                };
                let error = (truth.plain_variance / SAMPLES as f64).sqrt();
                assert!((found - truth.value).abs() < 4.0 * error, "{found}: {reference:?}");
            }
        }
    }
}

#[test]
fn ishigamis_references_agree_with_the_closed_forms() {
    let (problem, pi) = (ishigami(), std::f64::consts::PI);
    // The variances of the terms in z₁ alone, in z₂ alone, and in z₁ with z₃.
    let first = 0.5 * (1.0 + 0.1 * pi.powi(4) / 5.0).powi(2);
    let (second, joint) = (25.0 / 8.0, 0.01 * pi.powi(8) * 8.0 / 225.0);
    let variance = first + second + joint;
    let indices = [first, first + joint, second, second, 0.0, joint].map(|part| part / variance);
    for (name, exact) in [("mean", &[2.5][..]), ("variance", &[variance]), ("sobol", &indices)] {
        let truths = &problem.references(name).next().unwrap().truths;
        assert!(truths.iter().zip(exact).all(|(it, exact)| (it.value - exact).abs() < 1e-12));
    }
}

#[test]
fn each_bound_catches_its_fault() {
    let problem = problems().into_iter().find(|it| it.name == "step").unwrap();
    let trial = Trial::all(&problem).into_iter().find(|it| it.goal == Goal::Budget(500.0)).unwrap();
    // Normal errors, whose scale, bias and half-width are in plain Monte Carlo's standard errors.
    let faults = |[scale, bias, half_width]: [f64; 3], cost: f64, rounds: usize| {
        let plain = trial.plain_rmse(500.0);
        let errors = Distribution::Normal { mean: bias * plain, std_dev: scale * plain };
        let replicate = |seed: u32| {
            let estimate = 0.53 + errors.quantile((f64::from(seed) + 0.5) / 1000.0);
            let interval = Some([-1.0, 1.0].map(|side| estimate + side * half_width * plain));
            Replicate {
                estimates: vec![Estimate { estimate, std_error: plain, interval }],
                cost,
                rounds,
            }
        };
        Row::new(&trial, &(0..1000).map(replicate).collect::<Vec<_>>(), false).faults.join(", ")
    };
    let plain = [1.0, 0.0, 1.96];
    assert_eq!(faults(plain, 500.0, 4), "");
    assert_eq!(faults([1.0, 0.0, 1.55], 500.0, 4), "coverage");
    assert_eq!(faults([1.35, 0.0, 2.7], 500.0, 4), "RMSE");
    assert_eq!(faults([1.0, 0.25, 1.96], 500.0, 4), "bias");
    assert_eq!(faults([1.0, 0.0, 4.0], 500.0, 4), "width");
    assert_eq!(faults(plain, 500.0, 5), "rounds");
    assert_eq!(faults(plain, 501.0, 4), "overspent");
    assert_eq!(faults(plain, 440.0, 4), "underspent");
}

#[test]
fn the_quick_audit_passes() {
    // A study with surrogates takes ten times as long.
    for (random, seeds) in [(true, 200), (false, 30)] {
        let args = super::Args { quick: true, random, seeds: Some(seeds), ..Default::default() };
        let mut text = Vec::new();
        let has_passed = super::run(&args, &mut text).unwrap();
        assert!(has_passed, "{}", String::from_utf8_lossy(&text));
    }
}
