//! The faults that users of other estimators meet, and bad input of every kind.

use mfmc::{
    Covariance, Error, Goal, Method, MfmcOptimum, Model, Models, Pilot, Plan, Planner, Reason,
    Statistic, Study, batch,
};

use crate::ensembles::*;

fn two_models(correlation: f64) -> Covariance {
    Covariance::new(&[vec![1.0, correlation], vec![correlation, 1.0]]).unwrap()
}

fn reason(plan: &Plan, model: usize) -> Option<Reason> {
    plan.left_out.iter().find(|left| left.model == model).map(|left| left.reason)
}

#[test]
fn a_nan_from_the_high_fidelity_model_names_the_model_and_the_input() {
    let inputs = unit_inputs(2);
    let fine =
        (|z: &[f64]| if z[1] > 0.999 { f64::NAN } else { z[0] }).named("fine").with_cost(1.0);
    for statistic in [Statistic::Mean, Statistic::Sobol] {
        let study = Study { statistics: vec![statistic], ..Study::new(&inputs) };
        // The error also ends a run that would otherwise take days.
        let error = run(&study, &[&fine], Goal::Budget(1e14)).unwrap_err();
        assert!(error.to_string().contains("\"fine\""), "{error}");
        assert!(matches!(error, Error::NotFinite { input, .. } if input[1] > 0.999));
    }
}

#[test]
fn nothing_stands_in_for_a_model_with_a_known_mean() {
    let inputs = unit_inputs(1);
    let cheap = (|z: &[f64]| (z[0] - 0.5).ln()).with_cost(0.01).with_mean([0.5]);
    let error = run(&Study::new(&inputs), &[&monomial(2, 1.0), &cheap], Goal::Budget(500.0));
    assert!(matches!(error, Err(Error::NotFinite { .. })));
}

#[test]
fn a_fatal_error_stops_the_study_with_its_text() {
    let inputs = unit_inputs(1);
    let crashing =
        batch(1, || |_: &[f64], _: &mut [f64]| Err("licence expired".into())).named("coarse");
    let error = run(&Study::new(&inputs), &[&monomial(2, 1.0), &crashing], Goal::Rmse(0.1));
    assert_eq!(error.unwrap_err().to_string(), "model \"coarse\" failed: licence expired");
}

#[test]
fn a_constant_output_has_a_mean_and_no_indices() {
    let inputs = unit_inputs(2);
    let statistics = vec![Statistic::Sobol, Statistic::Quantile(0.5), Statistic::Exceedance(5.0)];
    let study = Study { statistics, ..Study::new(&inputs) };
    for (value, jitter) in [(0.7, 0.0), (0.7, 1.0), (0.0, 0.0)] {
        // With jitter, it varies in its last bit.
        let constant = move |z: &[f64]| (value + jitter * z[0]) - jitter * z[0];
        for goal in [Goal::Budget(400.0), Goal::Rmse(0.01)] {
            let results =
                run(&study, &[&constant.with_cost(1.0), &monomial(1, 0.01)], goal).unwrap();
            let output = &results.outputs[0];
            assert!((output.mean.estimate - value).abs() < 1e-15 && output.mean.std_error < 1e-15);
            assert!(output.no_variance && output.sobol.is_empty() && output.gain.is_none());
            assert!((output.quantiles[0].value.estimate - value).abs() < 1e-15);
            assert_eq!(output.exceedances[0].probability.estimate, 0.0);
            assert_eq!(reason(&results.plan, 1), Some(Reason::NoVariance));
        }
    }
}

#[test]
fn a_near_perfect_model_leaves_a_high_fidelity_sample_and_some_variance() {
    for correlation in [1.0 - 1e-10, 1.0] {
        for method in [Method::Auto, Method::Mfmc, Method::Mlmc] {
            let planner = Planner { method, min_samples: 1, ..Planner::default() };
            let plan =
                planner.plan(&two_models(correlation), &[1.0, 0.01], Goal::Budget(100.0)).unwrap();
            assert_eq!(plan.samples(0), 1);
            assert!((plan.variance * 9900.0 - 1.0).abs() < 1e-3, "{plan:?}");
        }
    }
}

#[test]
fn a_tiny_budget_gives_an_estimate_or_the_least_budget() {
    let error = Planner::default().plan(&two_models(0.9), &[2.0, 0.01], Goal::Budget(9.0));
    assert!(matches!(error, Err(Error::BudgetTooSmall { least: 10.0, .. })));

    let (inputs, models) = (ishigami_inputs(), ishigami());
    for statistic in [Statistic::Mean, Statistic::Sobol] {
        for (pilot_size, reuse_pilot) in [(None, false), (Some(12), false), (Some(12), true)] {
            let study = Study {
                statistics: vec![statistic.clone()],
                pilot_size,
                reuse_pilot,
                ..Study::new(&inputs)
            };
            let Err(Error::BudgetTooSmall { least, .. }) =
                study.run(&all(&models), Goal::Budget(0.5))
            else {
                panic!("half a run is not enough");
            };
            for budget in (0..40).map(|step| least * 1.05f64.powi(step)) {
                let results = study.run(&all(&models), Goal::Budget(budget)).unwrap();
                assert!(results.cost <= budget * (1.0 + 1e-14) && results.plan.samples(0) >= 5);
            }
        }
    }
}

#[test]
fn a_model_that_a_small_budget_has_no_room_for_costs_nothing_and_switches_no_other_off() {
    let (inputs, [fine, good, poor]) = (ishigami_inputs(), ishigami());
    let dear = (|z: &[f64]| z[0]).with_cost(0.9);
    for study in [Study::new(&inputs), random(&inputs)] {
        let results = run(&study, &[&fine, &dear, &good, &poor], Goal::Budget(20.0)).unwrap();
        assert_eq!(
            (results.models[1].evaluations, reason(&results.plan, 1)),
            (0, Some(Reason::NoPilot))
        );
        assert!(
            results.plan.samples(0) >= 8 && results.plan.samples(2) + results.plan.samples(3) > 100
        );
    }
}

#[test]
fn a_declared_mean_that_the_models_own_runs_refute_is_an_error() {
    let inputs = unit_inputs(1);
    for (declared, is_refuted) in [(5.0, true), (0.6, true), (0.5, false)] {
        let cheap = monomial(1, 0.01).with_mean([declared]).named("line");
        let result = run(&Study::new(&inputs), &[&monomial(2, 1.0), &cheap], Goal::Budget(2000.0));
        let message = result.err().map(|error| error.to_string());
        assert_eq!(message.is_some_and(|it| it.contains("\"line\" declares the mean")), is_refuted);
    }
}

#[test]
fn a_matrix_that_is_no_covariance_is_refused_with_the_reason() {
    let refusal = |rows: &[Vec<f64>]| Covariance::new(rows).unwrap_err().to_string();
    let indefinite = [vec![1.0, 0.9, 0.9], vec![0.9, 1.0, -0.9], vec![0.9, -0.9, 1.0]];
    assert!(refusal(&indefinite).contains("not positive semi-definite"));
    assert!(
        refusal(&[vec![1e-12, 2e-12], vec![2e-12, 1e-12]]).contains("not positive semi-definite")
    );
    assert!(refusal(&[vec![1.0, 0.1], vec![0.1, 0.0]]).contains("not positive semi-definite"));
    assert!(refusal(&[vec![1.0, 0.5], vec![0.4, 1.0]]).contains("not symmetric"));
    assert!(refusal(&[vec![1.0, 0.5]]).contains("square"));
    assert!(refusal(&[vec![f64::NAN]]).contains("finite"));
    assert!(refusal(&[vec![-1.0]]).contains("negative variance"));
}

#[test]
fn odd_models_do_no_harm_and_are_explained() {
    let inputs = unit_inputs(2);
    let useless = (|z: &[f64]| z[1]).with_cost(0.3);
    let negative = (|z: &[f64]| -z[0].powi(4)).with_cost(0.02);
    let duplicate = monomial(4, 0.05);
    let broken = (|_: &[f64]| f64::NAN).with_cost(0.001);
    let fine = monomial(5, 1.0);
    let models = Models::new(&[&fine, &useless, &broken, &duplicate, &negative]).unwrap();
    let study = Study { pilot_size: Some(100), ..Study::new(&inputs) };
    let results = study.run(&models, Goal::Budget(2000.0)).unwrap();
    assert!(matches!(reason(&results.plan, 1), Some(Reason::TooWeak { .. })));
    assert_eq!(reason(&results.plan, 2), Some(Reason::Constant));
    assert_eq!(reason(&results.plan, 3), Some(Reason::Duplicate { of: 4 }));
    assert_eq!(results.models[2].failures, 100);
    assert_close(results.outputs[0].mean, 1.0 / 6.0, 2e-3);
    assert!(results.outputs[0].gain.unwrap() > 10.0);
}

#[test]
fn the_order_of_the_cheap_models_does_not_matter() {
    for method in [Method::Auto, Method::Mfmc, Method::Mlmc] {
        let variance = |powers: &[f64], costs: &[f64]| {
            let planner = Planner { method, ..Planner::default() };
            planner.plan(&monomial_covariance(powers), costs, Goal::Budget(300.0)).unwrap().variance
        };
        let ordered = variance(&[5.0, 4.0, 3.0, 1.0], &[1.0, 0.1, 0.01, 0.001]);
        let shuffled = variance(&[5.0, 1.0, 4.0, 3.0], &[1.0, 0.001, 0.1, 0.01]);
        assert!((ordered / shuffled - 1.0).abs() < 1e-4);
    }
}

#[test]
fn a_pilot_larger_than_the_best_count_gives_a_plan_and_is_charged_in_full() {
    let inputs = unit_inputs(2);
    let useless = (|z: &[f64]| z[1]).with_cost(0.5);
    for reuse_pilot in [false, true] {
        let study = Study { pilot_size: Some(100), reuse_pilot, ..random(&inputs) };
        let results =
            run(&study, &[&monomial(5, 1.0), &monomial(4, 0.1), &useless], Goal::Budget(200.0))
                .unwrap();
        assert_eq!(results.models[2].evaluations, 100);
        let spent: f64 =
            results.models.iter().map(|m| m.evaluations as f64 * m.cost.unwrap()).sum();
        assert!((199.0..200.0 + 1e-9).contains(&spent) && (spent - results.cost).abs() < 1e-9);
        assert_close(results.outputs[0].mean, 1.0 / 6.0, 0.03);
    }
}

#[test]
fn intervals_cover_after_a_pilot_of_ten() {
    let (inputs, models) =
        (unit_inputs(1), [monomial(5, 1.0), monomial(4, 0.1), monomial(3, 0.01)]);
    let models = all(&models);
    let covers = |&seed: &u64| {
        let study = Study { seed, pilot_size: Some(10), ..random(&inputs) };
        study.run(&models, Goal::Budget(60.0)).unwrap().outputs[0].mean.covers(1.0 / 6.0)
    };
    let covered = (0..1000).filter(covers).count();
    assert!((930..=985).contains(&covered), "{covered} of 1000");
}

#[test]
fn an_exceedance_that_only_the_high_fidelity_model_reaches_is_found() {
    let inputs = unit_inputs(1);
    let (fine, capped) = (monomial(1, 1.0), (|z: &[f64]| z[0].min(0.95)).with_cost(0.01));
    let covers = |&seed: &u64| {
        let statistics = vec![Statistic::Exceedance(0.97)];
        let study = Study { seed, statistics, pilot_size: Some(10), ..Study::new(&inputs) };
        let results = run(&study, &[&fine, &capped], Goal::Budget(300.0)).unwrap();
        let probability = results.outputs[0].exceedances[0].probability;
        assert!(probability.std_error < 0.03, "{probability:?}");
        probability.covers(0.03)
    };
    assert!((0..500).filter(covers).count() >= 460);
}

#[test]
fn a_noisy_index_has_its_interval_and_a_flag() {
    let (inputs, [fine, ..]) = (ishigami_inputs(), ishigami());
    let study = Study { statistics: vec![Statistic::Sobol], ..Study::new(&inputs) };
    let results = run(&study, &[&fine], Goal::Budget(30.0)).unwrap();
    assert!(results.outputs[0].sobol.iter().all(|s| s.noisy && s.main.interval.is_some()));
}

#[test]
fn a_pilot_or_plan_of_another_design_is_refused() {
    let (inputs, models) = (ishigami_inputs(), ishigami());
    let (study, runner) = (Study::new(&inputs), all(&models));
    let pilot = study.pilot(&runner, 20).unwrap();
    let plan = study.plan(&pilot, Goal::Budget(100.0)).unwrap();
    let sobol = Study { statistics: vec![Statistic::Sobol], ..study.clone() };
    assert!(sobol.execute(&runner, &pilot, &plan).is_err());
    assert!(study.execute(&all(&models[..2]), &pilot, &plan).is_err());
    let edits: [fn(&mut Plan); 5] = [
        |plan| plan.groups[0].models.push(40),
        |plan| plan.groups[0].samples = 0,
        |plan| drop(plan.groups.remove(0)),
        |plan| plan.groups.push(plan.groups[1].clone()),
        |plan| plan.groups.clear(),
    ];
    for edit in edits {
        let mut edited = plan.clone();
        edit(&mut edited);
        assert!(matches!(study.execute(&runner, &pilot, &edited), Err(Error::Invalid(_))));
    }
}

#[test]
fn bad_settings_are_errors() {
    let (covariance, planner) = (two_models(0.9), Planner::default());
    for bad in [0.0, -1.0, f64::NAN, f64::INFINITY] {
        assert!(planner.plan(&covariance, &[1.0, bad], Goal::Budget(10.0)).is_err());
        assert!(planner.plan(&covariance, &[1.0, 0.1], Goal::Budget(bad)).is_err());
        assert!(planner.plan(&covariance, &[1.0, 0.1], Goal::Rmse(bad)).is_err());
    }
    for goal in [Goal::Rmse(1e-30), Goal::Rmse(1e-300), Goal::Budget(1e30), Goal::Budget(1e308)] {
        assert!(
            matches!(planner.plan(&covariance, &[1.0, 0.1], goal), Err(Error::OutOfReach(_))),
            "{goal:?}"
        );
    }
    assert!(planner.plan(&covariance, &[1.0], Goal::Budget(10.0)).is_err());
    assert!(MfmcOptimum::new(&covariance, &[1.0, 0.1], &[0, 99], 10.0).is_err());
    assert!(Pilot::from_outputs(vec![vec![1.0, f64::NAN]], 2, &[1.0]).is_err());
    assert!(Pilot::from_outputs(vec![vec![1.0, 2.0], vec![1.0]], 2, &[1.0, 0.1]).is_err());

    let inputs = unit_inputs(1);
    let statistics = [
        Statistic::Quantile(1.0),
        Statistic::Exceedance(f64::NAN),
        Statistic::SobolGroups(vec![vec![1]]),
        Statistic::SobolGroups(vec![vec![]]),
    ];
    for statistic in statistics {
        let study = Study { statistics: vec![statistic], ..Study::new(&inputs) };
        assert!(matches!(
            run(&study, &[&monomial(1, 1.0)], Goal::Budget(50.0)),
            Err(Error::Invalid(_))
        ));
    }
}

#[test]
fn a_quantile_target_that_the_grid_cannot_meet_ends_in_an_error() {
    let inputs = unit_inputs(1);
    let study = Study { statistics: vec![Statistic::Quantile(0.6)], ..Study::new(&inputs) };
    let atoms = (|z: &[f64]| (4.0 * z[0]).floor()).with_cost(1.0);
    assert!(matches!(run(&study, &[&atoms], Goal::Rmse(1e-6)), Err(Error::OutOfReach(_))));
}
