//! The loop's rounds, checks and stops.

use std::sync::atomic::{AtomicUsize, Ordering};

use mfmc::{
    Candidate, Error, Goal, Model, ModelInfo, Models, OnFailure, Request, Runner, Statistic, Study,
};

use crate::ensembles::*;

struct Counting<'a>(Models<'a>, AtomicUsize);

impl Runner for Counting<'_> {
    fn models(&self) -> Vec<ModelInfo> {
        self.0.models()
    }

    fn prepare(&self, _: &[Request]) -> mfmc::Result<()> {
        self.1.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }

    fn outputs(&self) -> usize {
        self.0.outputs()
    }

    fn fetch(&self, request: &Request, inputs: &[f64], outputs: &mut [f64]) -> mfmc::Result<()> {
        self.0.fetch(request, inputs, outputs)
    }

    fn measured_cost(&self, _: usize, _: &dyn Fn(usize) -> Vec<f64>) -> mfmc::Result<f64> {
        unreachable!("the costs are declared")
    }
}

#[test]
fn a_budget_takes_up_to_three_rounds_after_the_pilot_or_one_without_revision() {
    let (inputs, models) = (ishigami_inputs(), ishigami());
    for (revise, rounds) in [(true, 3..=4), (false, 2..=2)] {
        let runner = Counting(all(&models), AtomicUsize::new(0));
        let study = Study { revise, pilot_size: Some(16), ..random(&inputs) };
        assert!(study.run(&runner, Goal::Budget(300.0)).unwrap().cost > 299.0);
        assert!(rounds.contains(&runner.1.into_inner()));
    }
}

#[test]
fn far_out_cheap_values_count_only_if_the_high_fidelity_model_has_them_too() {
    let inputs = unit_inputs(2);
    let spiky = |z: &[f64]| z[0] + 1e7 * f64::from(z[1] > 0.998);
    for study in [Study::new(&inputs), random(&inputs)] {
        let (cheap, goal) = (spiky.with_cost(0.01), Goal::Budget(2000.0));
        let real = run(&study, &[&spiky.with_cost(1.0), &cheap], goal).unwrap();
        assert_close(real.outputs[0].mean, 20_000.5, 2e4);
        let blown_up = run(&study, &[&monomial(1, 1.0), &cheap], goal).unwrap();
        assert_close(blown_up.outputs[0].mean, 0.5, 2e-3);
        assert!(real.models[1].failures == 0 && blown_up.models[1].failures > 0);
    }
}

#[test]
fn with_both_goals_the_budget_holds_and_the_results_say_which_was_reached() {
    let (inputs, constant) = (unit_inputs(1), (|_: &[f64]| 2.0).with_cost(1.0));
    let (study, line) = (random(&inputs), monomial(1, 1.0));
    let cases: [(&dyn Model, f64, bool); 3] =
        [(&line, 0.05, true), (&line, 1e-12, false), (&constant, 0.1, false)];
    for (model, rmse, is_met) in cases {
        let results = run(&study, &[model], Goal::Both { rmse, budget: 300.0 }).unwrap();
        assert_eq!((results.target_met, results.cost > 290.0), (Some(is_met), !is_met));
        assert!(results.cost <= 300.0);
    }
}

#[test]
fn a_quantile_in_a_gap_is_out_of_reach() {
    let inputs = unit_inputs(1);
    let study = Study { statistics: vec![Statistic::Quantile(0.5)], ..random(&inputs) };
    let step = (|z: &[f64]| f64::from(z[0] > 0.5)).with_cost(1.0);
    assert!(matches!(run(&study, &[&step], Goal::Rmse(0.01)), Err(Error::OutOfReach(_))));
}

#[test]
fn a_study_that_goes_on_past_failures_gives_their_probability_and_the_rest_given_success() {
    let inputs = unit_inputs(1);
    let statistics = vec![Statistic::Mean, Statistic::Quantile(0.5)];
    let study = Study { on_failure: OnFailure::Continue, statistics, ..Study::new(&inputs) };
    for edge in [0.8, 0.03] {
        let fragile = (|z: &[f64]| if z[0] > edge { f64::NAN } else { z[0] }).with_cost(1.0);
        let results = run(&study, &[&fragile], Goal::Budget(4000.0)).unwrap();
        assert_close(results.outputs[0].mean, edge / 2.0, 0.01);
        assert_close(results.outputs[0].quantiles[0].value, edge / 2.0, 0.02);
        let failure = results.failure.unwrap();
        assert_close(failure.probability, 1.0 - edge, 0.01);
        assert!(failure.inputs.len() > 500 && failure.inputs.iter().all(|z| z[0] > edge));
    }
    let broken = (|_: &[f64]| f64::NAN).with_cost(1.0);
    let error = run(&study, &[&broken], Goal::Rmse(0.1)).unwrap_err();
    assert!(error.to_string().contains("failed at every input"), "{error}");
}

#[test]
fn trained_models_serve_a_budget_and_any_statistic() {
    let inputs = unit_inputs(1);
    let study = Study { statistics: vec![Statistic::Variance], ..random(&inputs) };
    let candidate = Candidate::trained(4, 200.0, |_| Ok(vec![Box::new(monomial(4, 1e-2))]));
    let outcome = study.train(&[&monomial(5, 1.0)], vec![candidate], Goal::Budget(5000.0)).unwrap();
    let (results, runs) =
        (&outcome.results, |m: usize| outcome.results.models[m].evaluations as f64);
    assert!(outcome.trials[0].chosen && results.cost <= 5000.001);
    assert!((results.cost - 200.0 - runs(0) - 0.01 * runs(1)).abs() < 1e-6);
    assert_close(results.outputs[0].variance, 1.0 / 11.0 - 1.0 / 36.0, 1e-3);
}

#[test]
fn a_gain_is_what_plain_monte_carlo_for_that_statistic_would_cost() {
    let (inputs, [fine, ..]) = (ishigami_inputs(), ishigami());
    let study = Study { statistics: vec![Statistic::Sobol, Statistic::Mean], ..random(&inputs) };
    let output = &run(&study, &[&fine], Goal::Budget(5e4)).unwrap().outputs[0];
    let [indices, mean] = [0, 1].map(|place| output.gains[place].gain.unwrap());
    // Only two of a sample's five runs count towards the mean.
    assert!((indices - 1.0).abs() < 0.2 && (mean - 0.4).abs() < 0.04, "{indices}, {mean}");
}

#[test]
fn a_budget_is_never_passed_for_the_sake_of_a_groups_least_size() {
    let inputs = unit_inputs(2);
    let (fine, capped) =
        ((|z: &[f64]| z[0].powf(-0.3)).with_cost(1.0), |z: &[f64]| z[0].powf(-0.3).min(3.0));
    let (capped, useless) = (capped.with_cost(0.01), (|z: &[f64]| z[1]).with_cost(0.3));
    for (seed, goal) in (0..20).flat_map(|seed| {
        [(seed, Goal::Budget(12.0)), (seed, Goal::Both { rmse: 1e-4, budget: 150.0 })]
    }) {
        let budget = if goal == Goal::Budget(12.0) { 12.0 } else { 150.0 };
        for study in [Study::new(&inputs), random(&inputs)] {
            let cost =
                run(&Study { seed, ..study }, &[&fine, &capped, &useless], goal).unwrap().cost;
            assert!((0.8 * budget..budget + 1e-9).contains(&cost), "{cost} of {budget}");
        }
    }
}

#[test]
fn scrambled_intervals_hold_for_one_model_with_a_singular_edge() {
    let (inputs, model) = (unit_inputs(1), (|z: &[f64]| z[0].powf(-0.25)).with_cost(1.0));
    let covers = |&seed: &u64| {
        let results = run(&Study { seed, ..Study::new(&inputs) }, &[&model], Goal::Budget(100.0));
        results.unwrap().outputs[0].mean.covers(4.0 / 3.0)
    };
    assert!((0..200).filter(covers).count() >= 184);
}
