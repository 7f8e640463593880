//! Plans against the peers' plans, closed forms and exhaustive search.

use mfmc::{Covariance, Goal, Method, MfmcOptimum, Paid, Pilot, Plan, Planner, Stream};
use serde::Deserialize;

use crate::ensembles::{monomial_covariance, unit_inputs};

/// A problem with the least variance among the valid integer allocations of PyApprox 2.0.0,
/// MXMCPy 367c7de and BLUEST 9cc1cde, and that of an integer search over nested MFMC.
#[derive(Deserialize)]
struct Case {
    name: String,
    costs: Vec<f64>,
    budget: f64,
    best_peer: f64,
    best_nested: f64,
    covariance: Vec<Vec<f64>>,
}

fn cases() -> Vec<Case> {
    serde_json::from_str(include_str!("allocations.json")).unwrap()
}

fn planner(method: Method, min_samples: u64) -> Planner {
    Planner { method, min_samples, ..Planner::default() }
}

#[track_caller]
fn assert_valid(plan: &Plan, costs: &[f64], budget: f64) {
    let cost: f64 = costs.iter().enumerate().map(|(m, cost)| plan.samples(m) as f64 * cost).sum();
    assert!(cost <= budget * (1.0 + 1e-14) && (cost - plan.cost).abs() <= 1e-14 * cost, "{plan:?}");
    let group_costs = plan.groups.iter().map(|g| g.models.iter().map(|&m| costs[m]).sum::<f64>());
    assert!(budget - cost < group_costs.fold(f64::INFINITY, f64::min), "budget is left: {plan:?}");
    for model in 0..costs.len() {
        let terms = plan.groups.iter().flat_map(|group| group.models.iter().zip(&group.weights));
        let total: f64 = terms.filter(|(m, _)| **m == model).map(|(_, weight)| weight).sum();
        assert!((total - f64::from(model == 0)).abs() < 1e-12, "biased: {plan:?}");
        assert_eq!(plan.samples(model) == 0, plan.left_out.iter().any(|l| l.model == model));
    }
}

/// Models that are noisier copies of each other, at falling costs.
fn random_problem(seed: u64, models: usize) -> (Covariance, Vec<f64>) {
    let draws = unit_inputs(3).draw(seed, Stream::training(0), 0..models as u64);
    let (mut loadings, mut costs) = (vec![vec![0.0; models]; models], vec![1.0; models]);
    loadings[0][0] = 1.0;
    for (i, draw) in draws.chunks(3).enumerate().skip(1) {
        loadings[i] = loadings[i - 1 - usize::from(i > 1 && draw[2] < 0.3)].clone();
        loadings[i][i] = 0.6 * 30f64.powf(-draw[0]);
        costs[i] = costs[i - 1] * 0.7 * 20f64.powf(-draw[1] * (4.0 / models as f64).min(1.0));
    }
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum();
    let row = |a: &Vec<f64>| loadings.iter().map(|b| dot(a, b)).collect();
    (Covariance::new(&loadings.iter().map(row).collect::<Vec<_>>()).unwrap(), costs)
}

#[test]
fn matches_the_best_peer_on_every_reference_problem() {
    for case in cases() {
        let (covariance, goal) =
            (Covariance::new(&case.covariance).unwrap(), Goal::Budget(case.budget));
        let best = case.best_peer.min(case.best_nested);
        for (method, bar) in [(Method::Auto, best), (Method::Mfmc, case.best_nested)] {
            let plan = planner(method, 1).plan(&covariance, &case.costs, goal).unwrap();
            assert_valid(&plan, &case.costs, case.budget);
            let ratio = plan.variance / bar;
            assert!(ratio <= 1.001, "{}, {method:?}: {ratio} times the best", case.name);
        }
    }
}

#[test]
fn blue_is_never_worse_than_another_method() {
    for seed in 0..60 {
        let (covariance, costs) = random_problem(seed, 2 + seed as usize % 11);
        let (budget, floor) = ([7.0, 40.0, 1000.0][seed as usize % 3], [1, 5][seed as usize % 2]);
        let variance = |method| {
            let plan =
                planner(method, floor).plan(&covariance, &costs, Goal::Budget(budget)).unwrap();
            assert_valid(&plan, &costs, budget);
            assert!(plan.groups.iter().all(|group| group.samples >= floor));
            plan.variance
        };
        let [blue, mfmc, mlmc, mc] =
            [Method::Blue, Method::Mfmc, Method::Mlmc, Method::Mc].map(variance);
        assert!(blue <= 1.001 * mfmc.min(mlmc), "seed {seed}: {blue}, {mfmc}, {mlmc}");
        assert!(mfmc.max(mlmc) <= mc * (1.0 + 1e-9), "seed {seed}");
    }
}

#[test]
fn two_models_match_an_exhaustive_search() {
    for seed in 0..200 {
        let (covariance, costs) = random_problem(seed, 2);
        let budget = 2.0 + 0.37 * seed as f64;
        let explained = covariance.correlation(0, 1).powi(2);
        // Eq. 6 with the best coefficient, for each count of the high-fidelity model.
        let nested = |fine: u32| {
            let coarse = ((budget - f64::from(fine)) / costs[1]).floor().max(f64::from(fine));
            (1.0 - explained) / f64::from(fine) + explained / coarse
        };
        let best = (1..=budget as u32).map(nested).fold(f64::INFINITY, f64::min);
        let plan =
            planner(Method::Blue, 1).plan(&covariance, &costs, Goal::Budget(budget)).unwrap();
        assert!(plan.variance <= 1.0001 * best, "seed {seed}: {plan:?} against {best}");
    }
}

#[test]
fn a_target_costs_what_a_budget_needs_to_reach_it() {
    for seed in 0..40 {
        let (covariance, costs) = random_problem(seed, 2 + seed as usize % 5);
        let planner = planner([Method::Auto, Method::Mfmc, Method::Mlmc][seed as usize % 3], 5);
        let bought = planner.plan(&covariance, &costs, Goal::Budget(300.0)).unwrap();
        let target = 1.0001 * bought.variance.sqrt();
        let plan = planner.plan(&covariance, &costs, Goal::Rmse(target)).unwrap();
        assert!(plan.variance <= target * target * (1.0 + 1e-9), "seed {seed}");
        assert!((plan.cost / bought.cost - 1.0).abs() < 0.005, "seed {seed}: {}", plan.cost);
    }
}

#[test]
fn mfmc_follows_the_papers_equations() {
    // The paper's Tables 1 and 2, at its largest budget.
    let (rho, variances, costs) = (0.9989, [214.1663f64, 214.31], [480.0, 3.0]);
    let shared = rho * (variances[0] * variances[1]).sqrt();
    let covariance =
        Covariance::new(&[vec![variances[0], shared], vec![shared, variances[1]]]).unwrap();
    let optimum = MfmcOptimum::new(&covariance, &costs, &[0, 1], 1e5).unwrap();
    assert_eq!(optimum.samples.iter().map(|m| *m as u64).collect::<Vec<_>>(), [77, 20914]);
    assert!(optimum.ordered && (optimum.plain_variance / optimum.variance - 63.0).abs() < 0.5);

    let plan = planner(Method::Mfmc, 1).plan(&covariance, &costs, Goal::Budget(1e5)).unwrap();
    let (fine, coarse, alpha) =
        (plan.samples(0) as f64, plan.samples(1) as f64, covariance.alpha(1));
    assert!((alpha - shared / variances[1]).abs() < 1e-14);
    let equation_6 = variances[0] / fine
        + (1.0 / fine - 1.0 / coarse) * (alpha * alpha * variances[1] - 2.0 * alpha * shared);
    assert!((plan.variance / equation_6 - 1.0).abs() < 1e-10);
    assert!((1.0..1.001).contains(&(plan.variance / optimum.variance)));

    let too_dear = MfmcOptimum::new(&covariance, &[1.0, 500.0], &[0, 1], 1e5).unwrap();
    assert!(!too_dear.ordered);
}

#[test]
fn paid_samples_are_lower_bounds() {
    let (covariance, costs) = (monomial_covariance(&[5.0, 4.0, 3.0]), [1.0, 0.1, 0.01]);
    let groups = vec![(vec![0], 30), (vec![0, 2], 7), (vec![1], 100)];
    for method in [Method::Auto, Method::Mfmc, Method::Mlmc, Method::Mc] {
        let paid = Paid { pilot: 0, groups: groups.clone() };
        let planner = Planner { method, paid, ..Planner::default() };
        let plan = planner.plan(&covariance, &costs, Goal::Budget(100.0)).unwrap();
        assert_valid(&plan, &costs, 100.0);
        for (models, samples) in &groups {
            assert!(plan.groups.iter().any(|g| g.models == *models && g.samples >= *samples));
        }
    }
}

#[test]
fn a_known_mean_is_a_plain_control_variate() {
    let (covariance, costs) = (monomial_covariance(&[5.0, 4.0]), [1.0, 0.25]);
    let goal = Goal::Budget(100.0);
    let plan = Planner::default().plan_with_known_means(&covariance, &costs, &[1], goal).unwrap();
    assert_eq!((plan.samples(0), plan.samples(1)), (80, 80));
    let residual = covariance.variance(0) * (1.0 - covariance.correlation(0, 1).powi(2));
    assert!((plan.variance * 80.0 / residual - 1.0).abs() < 1e-9);
}

#[test]
fn a_known_mean_is_never_sampled_for() {
    let (covariance, planner) = (monomial_covariance(&[5.0, 4.0, 3.0]), Planner::default());
    for goal in [Goal::Budget(100.5), Goal::Rmse(1e-3)] {
        let plan =
            planner.plan_with_known_means(&covariance, &[1.0, 0.1, 1e-13], &[2], goal).unwrap();
        assert!(plan.groups.iter().all(|group| group.models != [2]), "{plan:?}");
    }
}

#[test]
fn a_plan_survives_serialisation() {
    let covariance = monomial_covariance(&[5.0, 4.0, 0.01]);
    let plan = Planner::default().plan(&covariance, &[1.0, 0.1, 2.0], Goal::Budget(100.0)).unwrap();
    assert_eq!(serde_json::from_str::<Plan>(&serde_json::to_string(&plan).unwrap()).unwrap(), plan);
}

#[test]
fn degenerate_pilots_and_extreme_costs_give_valid_plans() {
    let methods = [Method::Auto, Method::Blue, Method::Mfmc, Method::Mlmc];
    for seed in 0..240 {
        // Few samples make the covariance singular, and each third model repeats an earlier one.
        let (models, samples) = (1 + seed as usize % 11, 2 + seed as usize % 13);
        let draw =
            |stream: usize| unit_inputs(1).draw(seed, Stream::training(stream as u32), 0..15);
        let column = |model: usize| {
            let source = if model % 3 == 2 { model / 2 } else { model };
            let noise = 10f64.powf(-9.0 * draw(100)[source]);
            draw(0).iter().zip(draw(source)).map(|(z, e)| z + noise * e).take(samples).collect()
        };
        let costs: Vec<f64> = draw(101)[..models].iter().map(|u| 10f64.powf(-8.0 * u)).collect();
        let pilot =
            Pilot::from_outputs((0..models).map(column).collect(), samples, &costs).unwrap();
        let (covariance, planner) = (pilot.covariance(0), planner(methods[seed as usize % 4], 1));

        let budget = costs[0] * 10f64.powf(4.0 * draw(102)[0]);
        let plan = planner.plan(&covariance, &costs, Goal::Budget(budget)).unwrap();
        assert_valid(&plan, &costs, budget);
        let plain = covariance.variance(0) / (budget / costs[0]).floor();
        assert!(plan.variance > 0.0 && plan.variance <= plain * 1.001, "seed {seed}: {plan:?}");

        let plan = planner.plan(&covariance, &costs, Goal::Rmse(1e-3)).unwrap();
        assert!(plan.variance <= 1.001e-6, "seed {seed}: {plan:?}");
    }
}
