//! The distributions against their CDFs, and the copula.

use mfmc::{Distribution, Error, Goal, Inputs, Sampling, Statistic, Stream, Study};
use statrs::distribution::{self as reference, ContinuousCDF};

use crate::ensembles::{moments, monomial, run, unit_inputs};

type Cdf = Box<dyn Fn(f64) -> f64>;

fn cdf(reference: impl ContinuousCDF<f64, f64> + 'static) -> Cdf {
    Box::new(move |x| reference.cdf(x))
}

/// Each kind of distribution, with its CDF from statrs or in closed form.
fn catalogue() -> Vec<(Distribution, Cdf)> {
    use Distribution::*;
    let tail = |x: f64| reference::Normal::standard().sf((x - 1.0) / 2.0);
    let truncated = |lower: f64, upper: f64| -> (Distribution, Cdf) {
        let cdf = move |x| (tail(lower) - tail(x)) / (tail(lower) - tail(upper));
        (TruncatedNormal { mean: 1.0, std_dev: 2.0, lower, upper }, Box::new(cdf))
    };
    let beta = reference::Beta::new(2.0, 5.0).unwrap();
    vec![
        (Uniform { lower: -1.0, upper: 3.0 }, cdf(reference::Uniform::new(-1.0, 3.0).unwrap())),
        (Normal { mean: 1.0, std_dev: 2.0 }, cdf(reference::Normal::new(1.0, 2.0).unwrap())),
        truncated(0.0, 2.5),
        truncated(21.0, f64::INFINITY),
        (
            LogNormal { log_mean: 0.5, log_std_dev: 1.5 },
            cdf(reference::LogNormal::new(0.5, 1.5).unwrap()),
        ),
        (LogUniform { lower: 0.01, upper: 100.0 }, Box::new(|x| (x.log10() + 2.0) / 4.0)),
        (
            Triangular { lower: 0.0, mode: 1.0, upper: 4.0 },
            cdf(reference::Triangular::new(0.0, 4.0, 1.0).unwrap()),
        ),
        (
            Beta { alpha: 2.0, beta: 5.0, lower: 1.0, upper: 3.0 },
            Box::new(move |x| beta.cdf((x - 1.0) / 2.0)),
        ),
        (Beta { alpha: 0.1, beta: 1.0, lower: 0.0, upper: 1.0 }, Box::new(|x| x.powf(0.1))),
        (
            Gamma { shape: 0.5, scale: 2.0 },
            Box::new(|x| statrs::function::erf::erf((x / 2.0).sqrt())),
        ),
        (Gamma { shape: 300.0, scale: 0.5 }, cdf(reference::Gamma::new(300.0, 2.0).unwrap())),
        (Weibull { shape: 1.5, scale: 2.0 }, cdf(reference::Weibull::new(1.5, 2.0).unwrap())),
        (Gumbel { location: 1.0, scale: 2.0 }, cdf(reference::Gumbel::new(1.0, 2.0).unwrap())),
    ]
}

/// Asserts that a sample passes Kolmogorov's test at the level 10⁻⁴.
#[track_caller]
fn assert_follows(mut values: Vec<f64>, cdf: &Cdf, name: &Distribution) {
    values.sort_by(f64::total_cmp);
    let n = values.len() as f64;
    let gaps = values.iter().enumerate().map(|(i, &x)| (cdf(x) - (i as f64 + 0.5) / n).abs());
    assert!(gaps.fold(0.0, f64::max) * n.sqrt() < 2.23, "{name:?}");
}

fn column(rows: &[f64], index: usize, width: usize) -> Vec<f64> {
    rows[index..].iter().step_by(width).copied().collect()
}

fn correlation(a: &[f64], b: &[f64]) -> f64 {
    let sums: Vec<f64> = a.iter().zip(b).map(|(a, b)| a + b).collect();
    let (a, b) = (moments(a).1, moments(b).1);
    (moments(&sums).1 - a - b) / (2.0 * (a * b).sqrt())
}

#[test]
fn samples_follow_their_distribution_alone_and_in_a_copula() {
    for (distribution, cdf) in catalogue() {
        let independent = Inputs::new([distribution; 2]).unwrap();
        let coupled = independent.clone().correlated(&[vec![1.0, -0.6], vec![-0.6, 1.0]]).unwrap();
        // Spearman's correlation under a Gaussian copula is (6/π) arcsin(ρ/2).
        for (inputs, expected) in [(independent, 0.0), (coupled, -0.5819)] {
            for sampling in [Sampling::Random, Sampling::Sobol] {
                let rows = inputs.draw(1, Stream::PILOT.with(sampling), 0..20_000);
                assert_follows(column(&rows, 1, 2), &cdf, &distribution);
                let ranks: Vec<f64> = rows.iter().map(|&x| cdf(x)).collect();
                let spearman = correlation(&column(&ranks, 0, 2), &column(&ranks, 1, 2));
                assert!((spearman - expected).abs() < 0.03, "{distribution:?}: {spearman}");
            }
        }
    }
}

#[test]
fn quantiles_invert_the_cdf_far_into_the_lower_tail() {
    for (distribution, cdf) in catalogue() {
        let starts_at_zero = matches!(
            distribution,
            Distribution::Gamma { .. } | Distribution::Beta { lower: 0.0, .. }
        );
        let far = starts_at_zero.then_some([1e-14, 1e-8]).into_iter().flatten();
        for p in far.chain([1e-4, 0.05, 0.5, 0.9, 1.0 - 1e-9]) {
            let reached = cdf(distribution.quantile(p));
            assert!((reached / p - 1.0).abs() < 1e-6, "{distribution:?} at {p}: {reached}");
        }
    }
}

/// Distributions at extreme parameters, with their quantiles from mpmath at 60 digits.
fn references() -> Vec<(Distribution, [f64; 7])> {
    serde_json::from_str(include_str!("quantiles.json")).unwrap()
}

#[test]
fn quantiles_have_twelve_digits_at_any_parameters() {
    let probabilities = [1e-15, 1e-4, 0.3, 0.5, 0.9, 1.0 - 1e-9, 1f64.next_down()];
    for (distribution, quantiles) in references() {
        for (p, exact) in probabilities.into_iter().zip(quantiles) {
            let value = distribution.quantile(p);
            assert!(
                (value - exact).abs() <= 1e-12 * exact.abs(),
                "{distribution:?}, {p}: {value:e}"
            );
        }
    }
}

#[test]
fn normal_quantiles_have_fifteen_digits() {
    let from_mpmath = [
        (1e-300, -37.0470962993612),
        (1e-30, -11.464024688443615),
        (1.3e-11, -6.667611456510741),
        (1.5e-11, -6.646570887477113),
        (1e-05, -4.264890793922825),
        (0.0749, -1.4402382675279637),
        (0.0751, -1.43882539275254),
        (0.4999, -0.00025066283008800747),
        (0.93, 1.475791028179171),
        (0.999999999999, 7.0344869100478356),
    ];
    for (p, exact) in from_mpmath {
        let score = Distribution::Normal { mean: 0.0, std_dev: 1.0 }.quantile(p);
        assert!((score / exact - 1.0).abs() < 1e-15, "{p}: {score}");
    }
}

#[test]
fn random_samples_are_right_at_any_parameters() {
    for (distribution, quantiles) in references().into_iter().filter(|(_, it)| it[2] > 0.0) {
        let independent = Inputs::new([distribution; 2]).unwrap();
        let coupled = independent.clone().correlated_pairs(&[(0, 1, 0.5)]).unwrap();
        for inputs in [independent, coupled] {
            let values = column(&inputs.draw(1, Stream::PILOT, 0..4000), 1, 2);
            for (p, quantile) in [(0.3, quantiles[2]), (0.5, quantiles[3])] {
                let share = values.iter().filter(|&&x| x < quantile).count() as f64 / 4000.0;
                // Four standard errors.
                assert!((share - p).abs() < 0.032, "{distribution:?}: {share} below {quantile}");
            }
        }
    }
}

#[test]
fn quantiles_rise_at_the_limits_of_the_parameters() {
    use Distribution::*;
    let sizes = [1e-150, 1e-17, 1e-3, 1.0, 1e9, 1e40, 1e150];
    for (a, b) in sizes.into_iter().flat_map(|a| sizes.map(|b| (a, b))) {
        let beta = Beta { alpha: a, beta: b, lower: 0.0, upper: 1.0 };
        let truncated = TruncatedNormal { mean: -1e-9, std_dev: a, lower: 0.0, upper: b };
        for distribution in [beta, Gamma { shape: a, scale: b }, truncated] {
            let values = [1e-300, 1e-9, 0.4, 0.6, 1.0 - 1e-9].map(|p| distribution.quantile(p));
            assert!(values.is_sorted() && values[4].is_finite(), "{distribution:?}: {values:?}");
        }
    }
}

#[test]
fn values_that_can_overflow_are_blamed_on_their_key() {
    use Distribution::*;
    let cases = [
        (LogNormal { log_mean: 2100.0, log_std_dev: 0.1 }, "log_mean is the mean of the natural"),
        (LogNormal { log_mean: -2100.0, log_std_dev: 0.1 }, "log_mean is the mean of the natural"),
        (LogNormal { log_mean: 7.0, log_std_dev: 200.0 }, "log_std_dev"),
        (Normal { mean: 0.0, std_dev: 1e308 }, "std_dev"),
        (
            TruncatedNormal { mean: 0.0, std_dev: 1e308, lower: 0.0, upper: f64::INFINITY },
            "std_dev",
        ),
        (Gamma { shape: 1e10, scale: 1e300 }, "scale"),
        (Weibull { shape: 1e-3, scale: 1.0 }, "shape"),
        (Gumbel { location: 0.0, scale: 1e307 }, "scale"),
    ];
    for (distribution, key) in cases {
        let message = Inputs::new([distribution]).unwrap_err().to_string();
        assert!(["input 0", "overflow", key].iter().all(|it| message.contains(it)), "{message}");
    }
}

#[test]
fn a_correlated_pair_among_many_inputs_needs_no_dense_matrix() {
    const COUNT: usize = 50_000;
    let inputs =
        Inputs::new(vec![Distribution::Normal { mean: 0.0, std_dev: 1.0 }; COUNT]).unwrap();
    let coupled = inputs.clone().correlated_pairs(&[(COUNT - 1, 3, 0.6)]).unwrap();
    let [mut scores, values] = [inputs, coupled].map(|it| it.draw(0, Stream::PILOT, 0..1));
    scores[COUNT - 1] = 0.6 * scores[3] + 0.8 * scores[COUNT - 1];
    assert!(scores.iter().zip(values).all(|(score, value)| (score - value).abs() < 1e-10));
}

#[test]
fn pairs_that_form_no_correlation_matrix_are_refused() {
    let cases: [(&[_], _); 6] = [
        (&[(1, 1, 0.5)], "not two of"),
        (&[(0, 4, 0.5)], "not two of"),
        (&[(0, 1, 0.5), (1, 0, 0.5)], "two correlations"),
        (&[(0, 1, 1.5)], "between -1 and 1"),
        (&[(0, 1, f64::NAN)], "between -1 and 1"),
        (&[(0, 2, 0.9), (2, 3, 0.9), (0, 3, -0.9)], "first 4 rows"),
    ];
    for (pairs, cause) in cases {
        let message = unit_inputs(4).correlated_pairs(pairs).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!(unit_inputs(2).correlated(&[vec![1.0, 0.5], vec![0.4, 1.0]]).is_err());
}

#[test]
fn neighbouring_samples_streams_and_seeds_are_uncorrelated() {
    let inputs = unit_inputs(1);
    let draw = |seed, stream, first: u64| inputs.draw(seed, stream, first..first + 200_000);
    let base = draw(0, Stream::training(0), 0);
    let others = [
        draw(1, Stream::training(0), 0),
        draw(0, Stream::training(1), 0),
        draw(0, Stream::PILOT, 0),
    ];
    for other in others.into_iter().chain([1, 2, 1024].map(|lag| draw(0, Stream::training(0), lag)))
    {
        assert!(correlation(&base, &other).abs() < 0.01);
    }
}

#[test]
fn bad_parameters_are_refused() {
    use Distribution::*;
    let bad = [
        Uniform { lower: 1.0, upper: 1.0 },
        Uniform { lower: 0.0, upper: f64::INFINITY },
        Normal { mean: f64::NAN, std_dev: 1.0 },
        TruncatedNormal { mean: 0.0, std_dev: 1.0, lower: 2.0, upper: 1.0 },
        TruncatedNormal { mean: 0.0, std_dev: 1.0, lower: 1e200, upper: 1e201 },
        TruncatedNormal { mean: f64::NAN, std_dev: 0.0, lower: 0.0, upper: 1.0 },
        LogNormal { log_mean: 0.0, log_std_dev: -1.0 },
        LogUniform { lower: 0.0, upper: 1.0 },
        Triangular { lower: 0.0, mode: 2.0, upper: 1.0 },
        Beta { alpha: 0.0, beta: 1.0, lower: 0.0, upper: 1.0 },
        Gamma { shape: 1.0, scale: 0.0 },
        Gumbel { location: 0.0, scale: f64::NAN },
    ];
    for distribution in bad {
        let error = Inputs::new([Uniform { lower: 0.0, upper: 1.0 }, distribution]);
        assert!(matches!(error, Err(Error::Distribution { input: 1, .. })), "{distribution:?}");
    }
    assert!(unit_inputs(2).correlated(&[vec![2.0, 0.5], vec![0.5, 2.0]]).is_err());
    assert!(unit_inputs(2).correlated(&[vec![1.0]]).is_err());
}

#[test]
fn sobol_indices_of_correlated_inputs_are_refused() {
    let attempt = |correlation: f64| {
        let inputs =
            unit_inputs(2).correlated(&[vec![1.0, correlation], vec![correlation, 1.0]]).unwrap();
        let study = Study { statistics: vec![Statistic::Sobol], ..Study::new(&inputs) };
        run(&study, &[&monomial(1, 1.0)], Goal::Budget(100.0))
    };
    assert!(matches!(attempt(0.5), Err(Error::CorrelatedSobol)));
    assert!(attempt(0.0).is_ok());
}

#[test]
fn a_distribution_is_read_by_its_name() {
    let read = |text: &str| serde_json::from_str::<Distribution>(text);
    let log_uniform = read(r#"{"distribution": "log-uniform", "lower": 1, "upper": 2.5}"#);
    assert_eq!(log_uniform.unwrap(), Distribution::LogUniform { lower: 1.0, upper: 2.5 });
    assert!(read(r#"{"distribution": "beta", "alpha": 1, "beta": 2, "uper": 3}"#).is_err());
}
