//! Rare events, which switch a study to importance sampling.

use mfmc::{Distribution, Goal, Inputs, Model, RareEvents, Statistic, Study};

use crate::ensembles::*;

/// 1 − Φ(4), and the normal density at 4 over it.
const TAIL: f64 = 3.167_124_183_311_992e-5;
const TAIL_MEAN: f64 = 4.225_607_144_489_471;

fn scores() -> Inputs {
    Inputs::new([Distribution::Normal { mean: 0.0, std_dev: 1.0 }; 2]).unwrap()
}

fn diagonal(z: &[f64]) -> f64 {
    (z[0] + z[1]) / 2f64.sqrt()
}

#[test]
fn every_statistic_of_a_far_tail_matches_its_closed_form() {
    let (inputs, fine) = (scores(), diagonal.with_cost(1.0));
    let cheap = (|z: &[f64]| 0.9 * diagonal(z) + 0.3 * z[0].sin()).with_cost(0.001);
    let statistics = vec![
        Statistic::Exceedance(4.0),
        Statistic::Below(-4.0),
        Statistic::Quantile(TAIL),
        Statistic::Cvar(1.0 - TAIL),
    ];
    let study = Study { statistics, ..Study::new(&inputs) };
    for models in [&[&fine as &dyn Model][..], &[&fine, &cheap]] {
        let results = run(&study, models, Goal::Budget(2000.0)).unwrap();
        let output = &results.outputs[0];
        assert_close(output.exceedances[0].probability, TAIL, 0.1 * TAIL);
        assert_close(output.below[0].probability, TAIL, 0.1 * TAIL);
        assert_close(output.quantiles[0].value, -4.0, 0.05);
        assert_close(output.cvars[0].value, TAIL_MEAN, 0.05);
        assert!(
            matches!(results.rare_events, Some(RareEvents::Shifted { could_miss }) if could_miss < TAIL)
        );
        let spent: f64 =
            results.models.iter().map(|it| it.evaluations as f64 * it.cost.unwrap()).sum();
        assert!((1800.0..2000.001).contains(&spent) && (spent - results.cost).abs() < 1e-6);
    }
}

#[test]
fn a_rare_event_meets_a_target() {
    let inputs = scores();
    let study = Study { statistics: vec![Statistic::Exceedance(4.0)], ..Study::new(&inputs) };
    let results = run(&study, &[&diagonal.with_cost(1.0)], Goal::Rmse(0.02 * TAIL)).unwrap();
    assert_close(results.outputs[0].exceedances[0].probability, TAIL, 0.02 * TAIL);
    assert!(results.cost < 1e4, "plain Monte Carlo takes 8e7 runs, and this {}", results.cost);
}

#[test]
fn a_model_that_fails_at_shifted_points_leaves_an_unshifted_study() {
    let inputs = scores();
    let fragile = |z: &[f64]| if diagonal(z).abs() > 4.5 { f64::NAN } else { diagonal(z) };
    let study = Study { statistics: vec![Statistic::Exceedance(4.0)], ..Study::new(&inputs) };
    let results = run(&study, &[&fragile.with_cost(1.0)], Goal::Budget(500.0)).unwrap();
    assert_eq!(results.rare_events, Some(RareEvents::ModelFailed));
    assert!(results.outputs[0].exceedances[0].probability.covers(TAIL));
    assert!((450.0..=500.0).contains(&results.cost));
}

#[test]
fn a_region_that_cannot_be_placed_among_many_inputs_widens_the_interval() {
    let inputs = Inputs::new([Distribution::Normal { mean: 0.0, std_dev: 1.0 }; 50]).unwrap();
    let fine = (|z: &[f64]| z[0] + if z[1] < -3.7 { 10.0 } else { 0.0 }).with_cost(1.0);
    let cheap = (|z: &[f64]| z[0]).with_cost(0.001);
    for seed in 0..3 {
        let statistics = vec![Statistic::Exceedance(3.7)];
        let study = Study { seed, statistics, ..Study::new(&inputs) };
        let results = run(&study, &[&fine, &cheap], Goal::Budget(1000.0)).unwrap();
        let probability = results.outputs[0].exceedances[0].probability;
        // Twice 1 − Φ(3.7).
        assert!(probability.covers(2.156e-4), "{probability:?}");
    }
}
