//! Bounded and discrete inputs, with every kind of points and statistic.

use mfmc::Distribution::*;
use mfmc::{
    Distribution, Error, Goal, Input, Inputs, Model, RareEvents, Sampling, Statistic, Stream,
    Study, Surrogate,
};

use crate::ensembles::*;

const INF: f64 = f64::INFINITY;
const MEASURED: [f64; 5] = [4.0, 1.0, 2.5, 1.0, 9.0];
/// The effect of each category, which is not monotone in its number.
const EFFECTS: [f64; 3] = [1.0, -2.0, 4.0];

#[test]
fn bounded_quantiles_are_right_far_in_a_tail() {
    // At the probabilities 10⁻⁹, 0.3 and 1 − 10⁻⁹, from mpmath with 60 digits.
    #[rustfmt::skip]
    let references = [
        (Normal { mean: 1.0, std_dev: 2.0 }, [101.0, INF],
            [101.00000000003999, 101.01426028182652, 101.82519741653095]),
        (LogNormal { log_mean: 0.0, log_std_dev: 0.1 }, [100.0, INF],
            [100.00000000021704, 100.07743797925299, 104.57783892040237]),
        (LogNormal { log_mean: 1.0, log_std_dev: 2.0 }, [0.0, 5.0],
            [1.4373584807918997e-05, 0.4556106557434148, 4.999999983727988]),
        (Gamma { shape: 3.0, scale: 2.0 }, [2000.0, INF],
            [2000.000000002004, 2000.7147777589607, 2041.5286571164631]),
        (Gamma { shape: 200.0, scale: 1.0 }, [0.0, 0.5],
            [0.45067496170547355, 0.49699167118380794, 0.4999999999974938]),
        (Gamma { shape: 0.5, scale: 1.0 }, [0.25, 3.0],
            [0.25000000052936217, 0.45532530991364917, 2.999999971315101]),
        (Gamma { shape: 2.0, scale: 1.0 }, [7.0, 7.000001],
            [7.000000000000001, 7.00000029999991, 7.000000999999999]),
        (Weibull { shape: 2.0, scale: 3.0 }, [120.0, INF],
            [120.0000000000375, 120.01337456506857, 120.77462230446865]),
        (Weibull { shape: 50.0, scale: 1.0 }, [0.0, 1e-08],
            [6.60693448007596e-09, 9.762081409977837e-09, 9.9999999998e-09]),
        (Gumbel { location: 1.0, scale: 2.0 }, [2001.0, INF],
            [2001.000000002, 2001.7133498878775, 2042.4465317304566]),
        (Gumbel { location: 0.0, scale: 1.0 }, [-9.0, -8.0],
            [-8.006927828301158, -8.000403806340106, -8.000000000000336]),
        (Beta { alpha: 2.0, beta: 500.0, lower: 0.0, upper: 1.0 }, [0.9, 1.0],
            [0.9000000000002001, 0.9000713253544644, 0.9040607987544825]),
        (Beta { alpha: 0.5, beta: 0.5, lower: 1.0, upper: 3.0 }, [1.5, 2.75],
            [1.5000000011878931, 1.8881341189869798, 2.7499999990927315]),
        (Triangular { lower: 0.0, mode: 1.0, upper: 4.0 }, [0.5, 2.0],
            [0.5000000024166666, 0.9874208829065749, 1.9999999981875]),
        (Triangular { lower: 0.0, mode: 1.0, upper: 4.0 }, [3.5, 4.0],
            [3.50000000025, 3.581669986732962, 3.999984188611923]),
        (Uniform { lower: 0.0, upper: 4.0 }, [3.0, INF], [3.000000001, 3.3, 3.999999999]),
    ];
    for (distribution, [lower, upper], quantiles) in references {
        for (p, expected) in [1e-9, 0.3, 1.0 - 1e-9].into_iter().zip(quantiles) {
            let found = distribution.between(lower, upper).quantile(p);
            assert!((found / expected - 1.0).abs() < 1e-12, "{distribution:?} at {p}: {found}");
        }
    }
    let median = LogUniform { lower: 1.0, upper: 1e6 }.between(-INF, 100.0).quantile(0.5);
    assert!((median - 10.0).abs() < 1e-13);
}

#[test]
fn infinite_bounds_change_nothing() {
    for distribution in [
        TruncatedNormal { mean: 1.0, std_dev: 2.0, lower: 2.0, upper: 5.0 },
        LogNormal { log_mean: -3.0, log_std_dev: 2.0 },
        Triangular { lower: 1.0, mode: 1.0, upper: 2.0 },
        Triangular { lower: 1.0, mode: 2.0, upper: 2.0 },
        Beta { alpha: 0.1, beta: 1e6, lower: 0.0, upper: 2.0 },
        Gamma { shape: 1e12, scale: 0.3 },
        Gamma { shape: 0.2, scale: 0.3 },
        Weibull { shape: 0.7, scale: 2.0 },
        Gumbel { location: 100.0, scale: 2.0 },
    ] {
        for p in [1e-30, 1e-6, 0.4, 0.999] {
            let ratio = distribution.between(-INF, INF).quantile(p) / distribution.quantile(p);
            assert!((ratio - 1.0).abs() < 1e-10, "{distribution:?} at {p}: {ratio}");
        }
    }
}

#[test]
fn a_log_normal_has_the_mean_and_spread_that_it_is_given() {
    let LogNormal { log_mean, log_std_dev } = Distribution::log_normal(200.0, 30.0) else {
        panic!("it is log-normal");
    };
    let mean = (log_mean + 0.5 * log_std_dev.powi(2)).exp();
    assert!((mean - 200.0).abs() < 1e-11);
    assert!((mean * log_std_dev.powi(2).exp_m1().sqrt() - 30.0).abs() < 1e-11);
}

#[test]
fn discrete_values_come_with_their_probabilities_alone_and_in_a_copula() {
    for (input, expected) in [
        (Input::Constant { value: 2.5 }, vec![(2.5, 1.0)]),
        (Input::Integer { lower: -1, upper: 1 }, [-1.0, 0.0, 1.0].map(|x| (x, 1.0 / 3.0)).into()),
        (Input::categorical(&[0.0, 7.0, 0.0, 3.0, 0.0]), vec![(1.0, 0.7), (3.0, 0.3)]),
        (Input::empirical(&MEASURED), vec![(1.0, 0.4), (2.5, 0.2), (4.0, 0.2), (9.0, 0.2)]),
    ] {
        let normal = Normal { mean: 0.0, std_dev: 1.0 };
        let independent = Inputs::new([normal.into(), input.clone()]).unwrap();
        let coupled = independent.clone().correlated_pairs(&[(0, 1, 0.8)]).unwrap();
        for inputs in [independent, coupled] {
            for (sampling, tolerance) in [(Sampling::Random, 0.015), (Sampling::Sobol, 0.003)] {
                let rows = inputs.draw(1, Stream::PILOT.with(sampling), 0..16_384);
                let count = |value| rows.chunks(2).filter(|row| row[1] == value).count() as f64;
                assert_eq!(expected.iter().map(|it| count(it.0)).sum::<f64>(), 16_384.0);
                for &(value, probability) in &expected {
                    let share = count(value) / 16_384.0;
                    assert!((share - probability).abs() < tolerance, "{input:?}: {share}");
                }
                let covariance = rows.chunks(2).map(|z| z[0] * z[1]).sum::<f64>() / 16_384.0;
                assert_eq!(covariance > 0.3, inputs.is_correlated() && expected.len() > 1);
            }
        }
    }
}

#[test]
fn impossible_inputs_are_refused() {
    let gumbel = Gumbel { location: 0.0, scale: 1.0 };
    for input in [
        Input::Constant { value: f64::NAN },
        Input::Integer { lower: 2, upper: 1 },
        Input::Integer { lower: i64::MIN, upper: 0 },
        Input::categorical(&[]),
        Input::categorical(&[0.0, 0.0]),
        Input::categorical(&[2.0, -1.0]),
        Input::empirical(&[1.0, INF]),
        Input::Discrete { values: [1.0].into(), weights: [1.0, 1.0].into() },
        gumbel.between(2.0, 1.0),
        gumbel.between(f64::NAN, 1.0),
        gumbel.between(-INF, -800.0),
        Gamma { shape: 1.0, scale: 1.0 }.between(-2.0, -1.0),
        Distribution::log_normal(-1.0, 1.0).into(),
        Distribution::log_normal(1.0, -1.0).into(),
    ] {
        let error = Inputs::new([&input]);
        assert!(matches!(error, Err(Error::Distribution { input: 0, .. })), "{input:?}");
    }
}

/// One input of each kind. The last is exponential, shifted by 1,000.
fn mixed() -> Inputs {
    Inputs::new([
        Input::Constant { value: 3.0 },
        Input::Integer { lower: 1, upper: 6 },
        Input::categorical(&[0.5, 0.3, 0.2]),
        Input::empirical(&MEASURED),
        Weibull { shape: 1.0, scale: 1.0 }.between(1000.0, INF),
    ])
    .unwrap()
}

fn additive(z: &[f64]) -> f64 {
    z[0] * z[1].sqrt() + EFFECTS[z[2] as usize] + z[3].ln() + (z[4] - 1000.0)
}

/// The mean and the variance of each input's part of `additive`.
fn parts() -> [(f64, f64); 5] {
    let of = |values: &[f64], weights: &[f64]| {
        let moment =
            |power| values.iter().zip(weights).map(|(x, w)| w * x.powi(power)).sum::<f64>();
        (moment(1), moment(2) - moment(1).powi(2))
    };
    let dice = Vec::from_iter((1..=6).map(|face| 3.0 * f64::from(face).sqrt()));
    let (effects, logarithms) = (of(&EFFECTS, &[0.5, 0.3, 0.2]), MEASURED.map(f64::ln));
    [(0.0, 0.0), of(&dice, &[1.0 / 6.0; 6]), effects, of(&logarithms, &[0.2; 5]), (1.0, 1.0)]
}

#[test]
fn a_surrogate_of_every_kind_has_the_exact_mean() {
    let inputs = mixed();
    let samples = inputs.draw(0, Stream::training(0), 0..400);
    let outputs = Vec::from_iter(samples.chunks(5).map(additive));
    let mean = Surrogate::fit(&inputs, &samples, &outputs).unwrap().mean().unwrap()[0];
    assert!((mean - parts().iter().map(|part| part.0).sum::<f64>()).abs() < 1e-10, "{mean}");
}

#[test]
fn sobol_indices_of_every_kind_match_their_closed_forms() {
    let (inputs, variance) = (mixed(), parts().iter().map(|part| part.1).sum::<f64>());
    for (sampling, largest_error) in [(Sampling::Sobol, 0.005), (Sampling::Random, 0.05)] {
        let study = Study { statistics: vec![Statistic::Sobol], sampling, ..Study::new(&inputs) };
        let results = run(&study, &[&additive.with_cost(1.0)], Goal::Budget(10_000.0)).unwrap();
        for (indices, (_, part)) in results.outputs[0].sobol.iter().zip(parts()) {
            for index in [indices.main, indices.total] {
                let miss = (index.estimate - part / variance).abs();
                assert!(miss < 4.0 * index.std_error + 1e-9, "{sampling:?}: {indices:?}");
                assert!(index.std_error < largest_error, "{sampling:?}: {indices:?}");
            }
        }
    }
}

#[test]
fn intervals_hold_with_discrete_inputs() {
    let few = Inputs::new([Input::categorical(&[0.47, 0.53])]).unwrap();
    let rough = |z: &[f64]| (3.0 * z[1] * z[3]).sin() * EFFECTS[z[2] as usize] + z[4];
    let angles = (1..=6).flat_map(|face| MEASURED.map(|x| 3.0 * f64::from(face) * x));
    let rough_mean = angles.map(f64::sin).sum::<f64>() / 30.0 * parts()[2].0 + 1001.0;
    let cases: [(&Inputs, &dyn Model, f64); 3] = [
        (&few, &monomial(1, 1.0), 0.53),
        (&mixed(), &additive.with_cost(1.0), parts().iter().map(|part| part.0).sum()),
        (&mixed(), &rough.with_cost(1.0), rough_mean),
    ];
    for (inputs, model, truth) in cases {
        for surrogate in [Some(true), Some(false)] {
            let mean = |seed| {
                let study = Study { seed, surrogate, ..Study::new(inputs) };
                run(&study, &[model], Goal::Budget(128.0)).unwrap().outputs[0].mean
            };
            let covered = (0..100).filter(|&seed| mean(seed).covers(truth)).count();
            assert!(covered >= 88, "{truth} with {surrogate:?}: {covered} of 100");
        }
    }
}

#[test]
fn a_rare_event_may_need_a_rare_category() {
    let inputs = Inputs::new([
        Input::categorical(&[0.9, 0.09, 0.01]),
        Weibull { shape: 1.0, scale: 1.0 }.between(2.0, 30.0),
        Input::Constant { value: 1.0 },
    ])
    .unwrap();
    let load = |z: &[f64]| (z[2] + z[0]) * z[1];
    let tail = |x: f64| ((2.0 - x).exp() - (-28f64).exp()) / -(-28f64).exp_m1();
    let truth = 0.9 * tail(24.0) + 0.09 * tail(12.0) + 0.01 * tail(8.0);
    let study = Study { statistics: vec![Statistic::Exceedance(24.0)], ..Study::new(&inputs) };
    let results = run(&study, &[&load.with_cost(1.0)], Goal::Budget(2000.0)).unwrap();
    assert!(matches!(results.rare_events, Some(RareEvents::Shifted { .. })));
    assert_close(results.outputs[0].exceedances[0].probability, truth, 0.15 * truth);
}

#[test]
fn constants_alone_give_a_constant() {
    let inputs = Inputs::new([Input::Constant { value: 3.0 }]).unwrap();
    let results = run(&Study::new(&inputs), &[&monomial(2, 1.0)], Goal::Budget(100.0)).unwrap();
    assert_eq!(results.outputs[0].mean.estimate, 9.0);
}
