//! Discrete inputs, whose steps no polynomial misses, and whose rare values no sample may meet.

use mfmc::{Distribution, Goal, Input, Inputs, Method, Model, Planner, Statistic, Study};

use crate::ensembles::*;

const UNIT: Distribution = Distribution::Uniform { lower: 0.0, upper: 1.0 };

/// How many of 100 intervals hold the truth.
fn covering(study: &Study, model: fn(&[f64]) -> f64, goal: Goal, truth: f64) -> usize {
    let covers = |&seed: &u64| {
        let results =
            run(&Study { seed, ..study.clone() }, &[&model.with_cost(1.0)], goal).unwrap();
        let output = &results.outputs[0];
        output.exceedances.first().map_or(output.mean, |it| it.probability).covers(truth)
    };
    (0..100).filter(covers).count()
}

#[test]
fn a_category_that_no_sample_meets_widens_the_interval() {
    let inputs = Inputs::new([UNIT.into(), Input::categorical(&[0.998, 0.002])]).unwrap();
    let model = |z: &[f64]| z[0] + 1000.0 * z[1];
    for (study, goal) in [
        (Study::new(&inputs), Goal::Budget(100.0)),
        (Study::new(&inputs), Goal::Rmse(1.0)),
        (random(&inputs), Goal::Budget(100.0)),
    ] {
        assert!(covering(&study, model, goal, 2.5) >= 90, "{goal:?}");
    }
}

#[test]
fn scrambles_that_agree_on_a_category_are_not_believed() {
    let inputs = Inputs::new([Input::categorical(&[0.505, 0.495])]).unwrap();
    let study = Study {
        planner: Planner { method: Method::Mc, ..Planner::default() },
        ..Study::new(&inputs)
    };
    assert!(covering(&study, |z| z[0], Goal::Budget(64.0), 0.495) >= 90);
}

#[test]
fn nor_are_the_free_points_of_an_exact_surrogate() {
    let inputs = unit_inputs(1);
    let study = Study { statistics: vec![Statistic::Exceedance(0.50002)], ..Study::new(&inputs) };
    assert!(covering(&study, |z| z[0], Goal::Budget(100.0), 0.49998) >= 90);
}
