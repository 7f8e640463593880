//! Goals for each output, relative errors, and the errors on the way.

use mfmc::{Distribution, Goal, Inputs, Model, OutputGoal, Statistic, Study, batch};

use crate::ensembles::*;

/// A rough output of about a million, with the mean 1.5e6, and one of a thousandth, uniform on [0, 0.001].
fn in_two_units() -> impl Model {
    let model = batch(2, || {
        |inputs: &[f64], outputs: &mut [f64]| {
            for (z, row) in inputs.chunks_exact(2).zip(outputs.chunks_exact_mut(2)) {
                row.copy_from_slice(&[1e6 * (1.0 + (1e4 * z[0]).fract()), 1e-3 * z[1]]);
            }
            Ok(())
        }
    });
    model.with_cost(1.0)
}

fn tail_of_the_second() -> OutputGoal {
    let statistics = vec![Statistic::Exceedance(7e-4)];
    OutputGoal { output: 1, statistics, relative_error: Some(0.02), ..OutputGoal::default() }
}

#[test]
fn outputs_in_different_units_meet_their_own_targets() {
    let inputs = unit_inputs(2);
    let study = Study { outputs: vec![tail_of_the_second()], ..Study::new(&inputs) };
    let results = run(&study, &[&in_two_units()], Goal::Rmse(1e4)).unwrap();
    let [first, second] = &results.outputs[..] else { panic!() };
    assert_close(first.mean, 1.5e6, 1e4);
    assert_close(second.exceedances[0].probability, 0.3, 0.02 * 0.32);
    assert!(first.exceedances.is_empty() && results.target_met == Some(true));
    // Plain Monte Carlo needs 830 runs for the first, and 5,800 for the second.
    assert!(results.cost < 5800.0, "{}", results.cost);
}

#[test]
fn a_relative_error_does_not_depend_on_units() {
    let inputs = unit_inputs(1);
    let study = Study { relative_error: Some(0.01), ..Study::new(&inputs) };
    let costs = [1.0, -1024.0].map(|unit| {
        let model = (move |z: &[f64]| unit * (1e4 * z[0]).fract()).with_cost(1.0);
        let results = run(&study, &[&model], Goal::Targets).unwrap();
        let mean = results.outputs[0].mean;
        assert_close(mean, 0.5 * unit, 0.01 * mean.estimate.abs());
        results.cost
    });
    assert_eq!(costs[0], costs[1]);
}

#[test]
fn a_budget_is_spent_in_full_only_for_outputs_with_no_target() {
    let inputs = unit_inputs(2);
    let some = Study { outputs: vec![tail_of_the_second()], ..Study::new(&inputs) };
    let all = Study { relative_error: Some(0.02), ..some.clone() };
    let [some, all] =
        [some, all].map(|it| run(&it, &[&in_two_units()], Goal::Budget(2e4)).unwrap());
    assert!((1.8e4..=2e4).contains(&some.cost) && all.cost < 5800.0, "{} {}", some.cost, all.cost);
    assert_eq!([some.target_met, all.target_met], [Some(true); 2]);
}

#[test]
fn a_rare_event_meets_a_relative_error_beside_another_target() {
    let inputs = Inputs::new([Distribution::Normal { mean: 0.0, std_dev: 1.0 }; 2]).unwrap();
    let copy = batch(2, || {
        |inputs: &[f64], outputs: &mut [f64]| {
            outputs.copy_from_slice(inputs);
            Ok(())
        }
    });
    let tail = OutputGoal { statistics: vec![Statistic::Exceedance(4.0)], ..tail_of_the_second() };
    let study = Study { outputs: vec![tail], ..Study::new(&inputs) };
    let results = run(&study, &[&copy.with_cost(1.0)], Goal::Rmse(1e-3)).unwrap();
    assert_close(results.outputs[0].mean, 0.0, 1e-3);
    assert_eq!(results.target_met, Some(true));
    assert_close(results.outputs[1].exceedances[0].probability, 3.167e-5, 0.021 * 3.167e-5);
    assert!(results.cost < 2e4, "{}", results.cost);
}

#[test]
fn the_relative_error_of_zero_is_not_met() {
    let inputs = unit_inputs(1);
    let study = Study { relative_error: Some(0.1), ..Study::new(&inputs) };
    let model = (|z: &[f64]| (1e7 * z[0]).fract() - 0.5).with_cost(1.0);
    assert_eq!(run(&study, &[&model], Goal::Budget(2000.0)).unwrap().target_met, Some(false));
}

#[test]
fn goals_that_cannot_hold_are_refused() {
    let inputs = unit_inputs(2);
    let third = OutputGoal { output: 2, ..tail_of_the_second() };
    let percent = OutputGoal { relative_error: Some(5.0), ..tail_of_the_second() };
    for (outputs, words) in [
        (vec![], "no target"),
        (vec![third], "goals for output 2"),
        (vec![percent], "0.05 for 5%"),
        (vec![tail_of_the_second(); 2], "twice"),
    ] {
        let study = Study { outputs, ..Study::new(&inputs) };
        let message = run(&study, &[&in_two_units()], Goal::Targets).unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn the_history_leads_to_the_results() {
    let inputs = ishigami_inputs();
    let results = Study::new(&inputs).run(&all(&ishigami()), Goal::Budget(200.0)).unwrap();
    let [first, .., last] = &results.history[..] else { panic!("{:?}", results.history) };
    assert!(results.history.is_sorted_by(|a, b| a.cost < b.cost));
    assert_eq!((last.cost, last.std_errors[0]), (results.cost, results.outputs[0].mean.std_error));
    assert!(first.std_errors[0] > 10.0 * last.std_errors[0]);
}
