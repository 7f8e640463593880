//! Each statistic against closed forms, and its bias over replicates.

use mfmc::{Goal, Method, Model, Models, Planner, Results, Statistic, Study, batch};

use rayon::prelude::*;

use crate::ensembles::*;

#[test]
fn ishigami_matches_its_closed_forms() {
    let (inputs, models) = (ishigami_inputs(), ishigami());
    let statistics = vec![Statistic::Sobol, Statistic::SobolGroups(vec![vec![2, 0]])];
    let study = Study { statistics, ..random(&inputs) };
    let results = study.run(&all(&models), Goal::Budget(5000.0)).unwrap();
    let output = &results.outputs[0];
    assert_close(output.mean, 2.5, 0.02);
    assert_close(output.variance, ISHIGAMI_VARIANCE, 0.15);
    assert_close(output.std_dev, ISHIGAMI_VARIANCE.sqrt(), 0.02);
    for (input, indices) in output.sobol[..3].iter().enumerate() {
        assert_close(indices.main, ISHIGAMI_MAIN[input], 0.01);
        assert_close(indices.total, ISHIGAMI_TOTAL[input], 0.01);
        assert!(!indices.noisy);
    }
    assert_eq!(output.sobol[3].inputs, [0, 2]);
    assert_close(output.sobol[3].main, 1.0 - ISHIGAMI_TOTAL[1], 0.01);
    let spent = results.models.iter().map(|model| model.evaluations as f64 * model.cost.unwrap());
    assert!((spent.sum::<f64>() - results.cost).abs() < 1e-9);
    assert!((4999.0..5000.0 + 1e-9).contains(&results.cost));
}

#[test]
fn tails_match_their_closed_forms_and_beat_plain_sampling() {
    let inputs = unit_inputs(1);
    let falling = (|z: &[f64]| 7.0 - 300.0 * z[0].powi(4)).with_cost(0.01);
    let statistics =
        vec![Statistic::Exceedance(0.5), Statistic::Quantile(0.5), Statistic::Quantile(0.95)];
    let study = Study { statistics, ..Study::new(&inputs) };
    let results = run(&study, &[&monomial(5, 1.0), &falling], Goal::Budget(4000.0)).unwrap();
    let output = &results.outputs[0];
    let probability = 1.0 - 0.5f64.powf(0.2);
    let plain_error = (probability * (1.0 - probability) / 4000.0).sqrt();
    assert_close(output.exceedances[0].probability, probability, 0.5 * plain_error);
    for quantile in &output.quantiles {
        let p = quantile.probability;
        let plain_error = 5.0 * p.powi(4) * (p * (1.0 - p) / 4000.0).sqrt();
        assert_close(quantile.value, p.powi(5), 0.7 * plain_error);
    }
}

#[test]
fn a_quantile_beyond_the_samples_has_no_interval() {
    let inputs = unit_inputs(1);
    let study = Study { statistics: vec![Statistic::Quantile(0.9999)], ..random(&inputs) };
    let results = run(&study, &[&monomial(1, 1.0)], Goal::Budget(100.0)).unwrap();
    assert_eq!(results.outputs[0].quantiles[0].value.interval, None);
}

#[test]
fn a_field_has_the_statistics_of_each_output() {
    let field = |extra: i32, cost: f64| {
        let model = batch(40, move || {
            move |inputs: &[f64], outputs: &mut [f64]| {
                for (z, row) in inputs.iter().zip(outputs.chunks_exact_mut(40)) {
                    row.iter_mut().zip(0..).for_each(|(x, power)| *x = z.powi(power + extra));
                }
                Ok(())
            }
        });
        model.with_cost(cost)
    };
    let inputs = unit_inputs(1);
    let results = run(&Study::new(&inputs), &[&field(0, 1.0), &field(1, 0.01)], Goal::Rmse(2e-3));
    let outputs = results.unwrap().outputs;
    assert!(outputs[0].no_variance && outputs[0].mean.estimate == 1.0);
    for (power, output) in outputs.iter().enumerate().skip(1) {
        assert_close(output.mean, 1.0 / (power + 1) as f64, 2e-3);
    }
}

#[test]
fn each_statistic_meets_a_target() {
    let (inputs, models) = (ishigami_inputs(), ishigami());
    let error = |first: Statistic, target: f64, pick: fn(&mfmc::OutputResults) -> f64| {
        let study = Study { statistics: vec![first], ..random(&inputs) };
        let error = pick(&study.run(&all(&models), Goal::Rmse(target)).unwrap().outputs[0]);
        assert!((0.4 * target..=target).contains(&error), "{:?}: {error}", study.statistics);
    };
    error(Statistic::Mean, 0.02, |output| output.mean.std_error);
    error(Statistic::Variance, 0.2, |output| output.variance.std_error);
    error(Statistic::StdDev, 0.03, |output| output.std_dev.std_error);
    error(Statistic::Sobol, 0.02, |output| output.sobol[0].total.std_error);
    error(Statistic::Exceedance(8.0), 0.003, |output| output.exceedances[0].probability.std_error);
    error(Statistic::Quantile(0.99), 0.2, |output| output.quantiles[0].value.std_error);
}

#[test]
fn a_nearly_exact_surrogate_with_a_known_mean_gives_its_full_gain() {
    let inputs = unit_inputs(1);
    let fine = (|z: &[f64]| 1e3 + z[0] + 1e-6 * z[0] * z[0]).with_cost(1.0);
    let surrogate = (|z: &[f64]| z[0]).with_cost(1e-4).with_mean([0.5]);
    let results = run(&Study::new(&inputs), &[&fine, &surrogate], Goal::Budget(1000.0)).unwrap();
    assert_close(results.outputs[0].mean, 1e3 + 0.5 + 1e-6 / 3.0, 4e-9);
}

/// Replicates of one plan for Ishigami, with a model that is poor and one that often diverges.
fn replicates(method: Method, statistic: Statistic, count: u64) -> Vec<Results> {
    let (inputs, [fine, good, _]) = (ishigami_inputs(), ishigami());
    let poor = (|z: &[f64]| 40.0 + z[0] + (3.0 * z[1]).cos()).with_cost(0.02);
    let diverging = batch(1, || {
        let mut evaluate = good.evaluator();
        move |inputs: &[f64], outputs: &mut [f64]| {
            evaluate(inputs, outputs)?;
            let rows = inputs.chunks(3).zip(outputs);
            rows.filter(|(z, _)| z[2] > 2.8)
                .for_each(|(z, x)| *x = if z[0] > 0.0 { f64::NAN } else { 1e40 });
            Ok(())
        }
    });
    let diverging = diverging.with_cost(0.05);
    let models = Models::new(&[&fine, &diverging, &poor]).unwrap();
    // Paid samples force the poor model into the plan.
    let groups = if method == Method::Auto { vec![(vec![0, 2], 5), (vec![2], 20)] } else { vec![] };
    let planner = Planner { method, paid: mfmc::Paid { pilot: 0, groups }, ..Planner::default() };
    let study = Study { statistics: vec![statistic], planner, ..Study::new(&inputs) };
    let pilot = study.pilot(&models, 60).unwrap();
    let plan = study.plan(&pilot, Goal::Budget(120.0)).unwrap();
    assert!(plan.samples(1) > 0, "{plan:?}");
    let replicate = |seed| Study { seed, ..study.clone() }.execute(&models, &pilot, &plan).unwrap();
    (0..count).into_par_iter().map(replicate).collect()
}

#[test]
fn estimates_are_unbiased_with_poor_and_diverging_models() {
    for (method, statistic) in [(Method::Auto, Statistic::Sobol), (Method::Mfmc, Statistic::Mean)] {
        let results = replicates(method, statistic, 2000);
        assert!(
            results
                .iter()
                .any(|replicate| replicate.models[1].failures > replicate.pilot.failures()[1])
        );
        let each = |pick: &dyn Fn(&mfmc::OutputResults) -> f64| -> Vec<f64> {
            results.iter().map(|replicate| pick(&replicate.outputs[0])).collect()
        };
        assert_unbiased("mean", &each(&|output| output.mean.estimate), 2.5);
        assert_unbiased("variance", &each(&|output| output.variance.estimate), ISHIGAMI_VARIANCE);
        for j in 0..results[0].outputs[0].sobol.len() {
            let main = each(&|output| output.sobol[j].main.estimate * output.variance.estimate);
            let total = each(&|output| output.sobol[j].total.estimate * output.variance.estimate);
            assert_unbiased("main", &main, ISHIGAMI_MAIN[j] * ISHIGAMI_VARIANCE);
            assert_unbiased("total", &total, ISHIGAMI_TOTAL[j] * ISHIGAMI_VARIANCE);
        }
    }
}

#[test]
fn the_variance_is_unbiased_at_five_samples_a_group() {
    let (inputs, models) = (unit_inputs(1), [monomial(2, 1.0), monomial(1, 0.1)]);
    let (study, models) = (Study::new(&inputs), all(&models));
    let pilot = study.pilot(&models, 10).unwrap();
    let mut plan = study.plan(&pilot, Goal::Budget(50.0)).unwrap();
    plan.groups.iter_mut().for_each(|group| group.samples = 5);
    let variance = |seed| {
        let results = Study { seed, ..study.clone() }.execute(&models, &pilot, &plan).unwrap();
        results.outputs[0].variance.estimate
    };
    assert_unbiased("variance", &(0..4000).map(variance).collect::<Vec<_>>(), 4.0 / 45.0);
}

#[test]
fn the_means_variance_is_the_predicted_one() {
    let (inputs, models) =
        (unit_inputs(1), [monomial(5, 1.0), monomial(4, 0.1), monomial(2, 0.02)]);
    let (models, exact) = (all(&models), monomial_covariance(&[5.0, 4.0, 2.0]));
    for method in [Method::Mfmc, Method::Mlmc, Method::Auto, Method::Mc] {
        let study =
            Study { planner: Planner { method, ..Planner::default() }, ..Study::new(&inputs) };
        let pilot = study.pilot(&models, 20).unwrap();
        let plan = study.plan(&pilot, Goal::Budget(60.0)).unwrap();
        let mean = |seed| {
            Study { seed, ..study.clone() }.execute(&models, &pilot, &plan).unwrap().outputs[0].mean
        };
        let means: Vec<_> = (0..1500).into_par_iter().map(mean).collect();
        let predicted = plan.variance_under(&exact);
        let squared_errors: Vec<_> =
            means.iter().map(|m| (m.estimate - 1.0 / 6.0).powi(2)).collect();
        assert_unbiased("squared error", &squared_errors, predicted);
        let reported: Vec<_> = means.iter().map(|mean| mean.std_error.powi(2)).collect();
        assert_unbiased("reported variance", &reported, predicted);
    }
}
