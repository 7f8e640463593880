//! Properties of every study: the same bits on any threads, no sample dropped, and no units.

use std::sync::atomic::{AtomicU64, Ordering};

use mfmc::{Covariance, Goal, Method, Model, Plan, Planner, Results, Statistic, Stream, Study};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::ensembles::*;

fn statistics() -> impl Strategy<Value = Statistic> {
    prop::sample::select(vec![
        Statistic::Mean,
        Statistic::Variance,
        Statistic::Sobol,
        Statistic::Quantile(0.7),
    ])
}

fn methods() -> impl Strategy<Value = Planner> {
    let all = vec![Method::Auto, Method::Blue, Method::Mfmc, Method::Mlmc, Method::Mc];
    prop::sample::select(all).prop_map(|method| Planner { method, ..Planner::default() })
}

/// Three models of two inputs, with outputs `shift + scale × f` and costs times `price`.
fn ensemble(shift: f64, scale: f64, price: f64) -> [impl Model; 3] {
    [(1.0, 3, 1.0), (0.9, 3, 0.07), (1.3, 1, 0.003)].map(|(a, power, cost)| {
        let model = move |z: &[f64]| shift + scale * (a * z[0] * z[1] + z[1].powi(power) + z[0]);
        model.with_cost(price * cost)
    })
}

fn decisions(plan: &Plan) -> Vec<(Vec<usize>, u64)> {
    plan.groups.iter().map(|group| (group.models.clone(), group.samples)).collect()
}

fn on_threads(threads: usize, job: impl FnOnce() -> Results + Send) -> Results {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_number_of_threads_gives_the_same_bits(
        seed: u64,
        statistic in statistics(),
        planner in methods(),
        goal in prop_oneof![(50.0..3000.0).prop_map(Goal::Budget), (0.005..0.05).prop_map(Goal::Rmse)],
    ) {
        let (inputs, models) = (unit_inputs(2), ensemble(0.0, 1.0, 1.0));
        let study = Study { seed, statistics: vec![statistic], planner, ..Study::new(&inputs) };
        let [one, two, five] = [1, 2, 5].map(|threads| {
            serde_json::to_string(&on_threads(threads, || study.run(&all(&models), goal).unwrap())).unwrap()
        });
        prop_assert!(one == two && one == five);
    }

    #[test]
    fn a_sample_does_not_depend_on_its_batch(seed: u64, first in 0..1u64 << 40, before in 0..3000u64) {
        let normal = mfmc::Distribution::Normal { mean: 0.0, std_dev: 1.0 };
        let inputs = mfmc::Inputs::new([normal, mfmc::Distribution::Gamma { shape: 0.5, scale: 1.0 }]).unwrap();
        let index = first + before;
        let batch = inputs.draw(seed, Stream::PILOT, first..index + 7);
        let alone = inputs.draw(seed, Stream::PILOT, index..index + 1);
        prop_assert_eq!(&batch[2 * before as usize..][..2], &alone[..]);
    }

    #[test]
    fn a_diverged_run_counts_as_the_pilots_median(
        seed: u64,
        edge in 0.97..0.999,
        garbage in prop::sample::select(vec![f64::NAN, f64::INFINITY, -1e300, 1e20]),
    ) {
        let (inputs, fine) = (unit_inputs(2), monomial(3, 1.0));
        let study = Study { seed, ..Study::new(&inputs) };
        let (runs, failures) = (AtomicU64::new(0), AtomicU64::new(0));
        let cheap = |stand_in: f64| {
            let (runs, failures) = (&runs, &failures);
            let model = move |z: &[f64]| {
                runs.fetch_add(1, Ordering::Relaxed);
                failures.fetch_add(u64::from(z[1] > edge), Ordering::Relaxed);
                if z[1] > edge { stand_in } else { z[0] * z[0] }
            };
            model.with_cost(0.01)
        };
        let (faulty, goal) = (cheap(garbage), Goal::Budget(300.0));
        let diverged = run(&study, &[&fine, &faulty], goal).unwrap();
        prop_assert_eq!(diverged.models[1].evaluations, runs.load(Ordering::Relaxed));
        prop_assert_eq!(diverged.models[1].failures, failures.load(Ordering::Relaxed));
        prop_assert!(diverged.plan.samples(1) > 0);

        let models = mfmc::Models::new(&[&fine, &faulty]).unwrap();
        let pilot = study.pilot(&models, 30).unwrap();
        let (plan, patched) = (study.plan(&pilot, goal).unwrap(), cheap(pilot.medians(1)[0]));
        let mean = |models: &mfmc::Models| {
            study.execute(models, &pilot, &plan).unwrap().outputs[0].mean.estimate
        };
        let (diverged, replaced) = (mean(&models), mean(&mfmc::Models::new(&[&fine, &patched]).unwrap()));
        prop_assert!((replaced - diverged).abs() < 1e-14);
    }

    #[test]
    fn units_change_no_decision(
        seed: u64,
        statistic in statistics(),
        planner in methods(),
        budget in 100.0..1000.0,
    ) {
        let inputs = unit_inputs(2);
        let study = Study { seed, statistics: vec![statistic], planner, ..random(&inputs) };
        let run = |shift, scale, price: f64| {
            study.run(&all(&ensemble(shift, scale, price)), Goal::Budget(price * budget)).unwrap()
        };
        let plain = run(0.0, 1.0, 1.0);
        let changes = [(1e6, 1.0, 1.0), (0.0, 1e12, 1e-12), (0.0, 1e-12, 1e12), (0.0, -1.0, 1.0)];
        // Turning the output over asks for another quantile.
        let is_symmetric = !matches!(study.statistics[0], Statistic::Quantile(_));
        for (shift, scale, price) in changes.into_iter().filter(|it| is_symmetric || it.1 > 0.0) {
            let changed = run(shift, scale, price);
            prop_assert_eq!(decisions(&changed.plan), decisions(&plain.plan));
            prop_assert_eq!(changed.pilot.samples(), plain.pilot.samples());
            let (ours, theirs) = (changed.outputs[0].mean, plain.outputs[0].mean);
            prop_assert!(((ours.estimate - shift) / scale - theirs.estimate).abs() < 1e-7);
            prop_assert!((ours.std_error / scale.abs() / theirs.std_error - 1.0).abs() < 1e-6);
        }
    }

    #[test]
    fn a_scaled_covariance_gives_the_same_plan(
        planner in methods(),
        budget in (10..1000).prop_map(f64::from),
        scale in prop::sample::select(vec![1e-24, 1e-12, 1e12, 1e24]),
    ) {
        let (exact, costs) = (monomial_covariance(&[5.0, 4.0, 3.0, 2.0, 1.0]), [1.0, 0.1, 0.01, 1e-3, 1e-4]);
        let row = |i: usize| (0..5).map(|j| scale * exact.get(i, j)).collect();
        let scaled = Covariance::new(&(0..5).map(row).collect::<Vec<_>>()).unwrap();
        let plain = planner.plan(&exact, &costs, Goal::Budget(budget)).unwrap();
        let changed = planner.plan(&scaled, &costs.map(|c| c / scale), Goal::Budget(budget / scale)).unwrap();
        prop_assert_eq!(decisions(&changed), decisions(&plain));
    }
}
