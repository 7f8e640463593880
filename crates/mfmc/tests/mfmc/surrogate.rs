//! The regression surrogate: its accuracy, its exact mean, and its stored form.

use mfmc::{Distribution, Inputs, Model, Stream, Surrogate};

use crate::ensembles::{ishigami_inputs, moments, unit_inputs};

const NORMAL: Distribution = Distribution::Normal { mean: 0.0, std_dev: 1.0 };

fn fit(inputs: &Inputs, samples: u64, model: impl Fn(&[f64]) -> f64) -> Surrogate {
    let rows = inputs.draw(0, Stream::training(0), 0..samples);
    let outputs: Vec<f64> = rows.chunks(inputs.dimension()).map(model).collect();
    Surrogate::fit(inputs, &rows, &outputs).unwrap()
}

/// The mean squared error on fresh samples, over the model's variance.
fn error(surrogate: &Surrogate, inputs: &Inputs, model: impl Fn(&[f64]) -> f64) -> f64 {
    let rows = inputs.draw(0, Stream::PILOT, 0..2000);
    let truth: Vec<f64> = rows.chunks(inputs.dimension()).map(model).collect();
    let predicted = surrogate.predict(&rows).unwrap();
    let squares: f64 = predicted.iter().zip(&truth).map(|(a, b)| (a - b).powi(2)).sum();
    squares / truth.len() as f64 / moments(&truth).1
}

#[test]
fn the_mean_is_exact_for_every_distribution() {
    use Distribution::*;
    let pi = std::f64::consts::PI;
    let euler = 0.577_215_664_901_532_9;
    // The second moment of the input, or of its logarithm.
    let cases = [
        (Uniform { lower: 1.0, upper: 4.0 }, 7.0),
        (Normal { mean: 2.0, std_dev: 3.0 }, 13.0),
        (TruncatedNormal { mean: 0.0, std_dev: 2.0, lower: 0.0, upper: f64::INFINITY }, 4.0),
        (LogNormal { log_mean: 1.0, log_std_dev: 2.0 }, 5.0),
        (LogUniform { lower: 1.0, upper: 3f64.exp() }, 3.0),
        (Triangular { lower: 0.0, mode: 1.0, upper: 3.0 }, 13.0 / 6.0),
        (Triangular { lower: 0.0, mode: 0.0, upper: 1.0 }, 1.0 / 6.0),
        (Beta { alpha: 0.5, beta: 2.0, lower: 0.0, upper: 1.0 }, 3.0 / 35.0),
        (Gamma { shape: 3.0, scale: 2.0 }, 48.0),
        (Weibull { shape: 2.0, scale: 3.0 }, 9.0),
        (Gumbel { location: 0.0, scale: 1.0 }, pi * pi / 6.0 + euler * euler),
    ];
    for (distribution, moment) in cases {
        let logarithmic = matches!(distribution, LogNormal { .. } | LogUniform { .. });
        let square = |z: &[f64]| if logarithmic { z[0].ln() } else { z[0] }.powi(2);
        let mean = fit(&Inputs::new([distribution]).unwrap(), 2000, square).mean().unwrap()[0];
        assert!((mean / moment - 1.0).abs() < 1e-8, "{distribution:?}: {mean}");
    }
}

#[test]
fn a_poor_surrogate_still_knows_its_own_mean() {
    let inputs = Inputs::new([NORMAL]).unwrap();
    let surrogate = fit(&inputs, 3000, |z| (2.0 * z[0]).sin().abs() + z[0].abs());
    assert!(surrogate.terms() > 2 && surrogate.error() > 1e-3);
    let nodes: Vec<f64> = (-150..=150).map(|i| 0.1 * f64::from(i)).collect();
    let weight = |x: f64| 0.1 * (-0.5 * x * x).exp() / std::f64::consts::TAU.sqrt();
    let values = surrogate.predict(&nodes).unwrap();
    let integral: f64 = nodes.iter().zip(values).map(|(&x, value)| weight(x) * value).sum();
    assert!((integral - surrogate.mean().unwrap()[0]).abs() < 1e-9);
}

#[test]
fn it_converges_on_ishigami_across_the_gaps_of_odd_and_even_terms() {
    let model = |z: &[f64]| z[0].sin() * (1.0 + 0.1 * z[2].powi(4)) + 5.0 * z[1].sin().powi(2);
    let surrogate = fit(&ishigami_inputs(), 1000, model);
    assert!(error(&surrogate, &ishigami_inputs(), model) < 1e-10);
    assert!((surrogate.mean().unwrap()[0] - 2.5).abs() < 1e-5);
}

#[test]
fn it_finds_a_few_terms_among_two_hundred_inputs() {
    let inputs = Inputs::new(vec![NORMAL; 200]).unwrap();
    let model = |z: &[f64]| z[3] + 0.5 * z[150] * z[150] + 0.7 * z[3] * z[199] - 0.1 * z[77];
    let surrogate = fit(&inputs, 300, model);
    assert!(error(&surrogate, &inputs, model) < 1e-20);
    assert!(surrogate.terms() < 30);
}

#[test]
fn it_does_not_fit_noise() {
    let noise = |z: &[f64]| (1e9 * z[0]).fract();
    let surrogate = fit(&unit_inputs(5), 500, noise);
    assert!(surrogate.error() > 0.7 && error(&surrogate, &unit_inputs(5), noise) < 1.2);
}

#[test]
fn units_change_nothing() {
    let model = |x: f64| (3.0 * x).sin() + (x - 0.4).abs();
    let plain = fit(&unit_inputs(1), 300, |z| model(z[0]));
    for (scale, shift) in [(1e-12, 0.0), (1e12, 0.0), (1.0, 1e6)] {
        let uniform = Distribution::Uniform { lower: shift, upper: shift + scale };
        let inputs = Inputs::new([uniform]).unwrap();
        let scaled = fit(&inputs, 300, |z| shift + scale * model((z[0] - shift) / scale));
        assert_eq!(scaled.terms(), plain.terms());
        let mean = (scaled.mean().unwrap()[0] - shift) / scale;
        assert!((mean - plain.mean().unwrap()[0]).abs() < 1e-7);
    }
}

#[test]
fn correlated_inputs_are_fitted_without_a_mean() {
    let correlation = [vec![1.0, 0.95], vec![0.95, 1.0]];
    let inputs = Inputs::new([NORMAL; 2]).unwrap().correlated(&correlation).unwrap();
    let model = |z: &[f64]| z[0] * z[1] - z[1];
    let surrogate = fit(&inputs, 200, model);
    assert!(error(&surrogate, &inputs, model) < 1e-15);
    assert_eq!((surrogate.mean(), surrogate.info().mean), (None, None));
}

#[test]
fn several_outputs_are_fitted_and_diverged_samples_skipped() {
    let rows = unit_inputs(2).draw(0, Stream::training(0), 0..100);
    let mut outputs: Vec<f64> = rows.chunks(2).flat_map(|z| [z[0] * z[1], 7.0, z[1]]).collect();
    outputs[4] = f64::NAN;
    let surrogate = Surrogate::fit(&unit_inputs(2), &rows, &outputs).unwrap();
    for (mean, exact) in surrogate.mean().unwrap().iter().zip([0.25, 7.0, 0.5]) {
        assert!((mean - exact).abs() < 1e-12);
    }
    let together = surrogate.predict(&rows).unwrap();
    let alone: Vec<f64> = rows.chunks(2).flat_map(|z| surrogate.predict(z).unwrap()).collect();
    assert_eq!(together, alone);
    assert!((together[3] - outputs[3]).abs() < 1e-12 && (together[4] - 7.0).abs() < 1e-12);
}

#[test]
fn bad_data_is_refused_with_the_cause() {
    let refusal = |rows: &[f64], outputs: &[f64]| {
        Surrogate::fit(&unit_inputs(2), rows, outputs).unwrap_err().to_string()
    };
    assert!(refusal(&[0.5; 21], &[1.0; 10]).contains("rows of 2 inputs"));
    assert!(refusal(&[0.5; 20], &[1.0; 11]).contains("each of the 10 samples"));
    assert!(refusal(&[], &[1.0]).contains("each of the 0 samples"));
    assert!(refusal(&[f64::NAN; 20], &[1.0; 10]).contains("cannot take"));
    assert!(refusal(&[0.5; 20], &[f64::NAN; 10]).contains("needs 8 samples"));
    let constant = Surrogate::fit(&unit_inputs(2), &[0.5; 20], &[3.0; 10]).unwrap();
    assert_eq!((constant.terms(), constant.mean()), (1, Some(&[3.0][..])));
    assert!(constant.predict(&[0.5; 3]).is_err());
}

#[test]
fn it_round_trips_and_refuses_a_damaged_copy() {
    let surrogate = fit(&unit_inputs(2), 60, |z| z[0].exp() * z[1]);
    let text = serde_json::to_string(&surrogate).unwrap();
    assert_eq!(serde_json::from_str::<Surrogate>(&text).unwrap(), surrogate);

    let newer = text.replace("\"version\":1", "\"version\":2");
    let message = serde_json::from_str::<Surrogate>(&newer).unwrap_err().to_string();
    assert!(message.contains("format version 2"), "{message}");
    let mut refused = 0;
    for place in 0..text.len() {
        for byte in ["0", "9", ""] {
            let damaged = [&text[..place], byte, &text[place + 1..]].concat();
            match serde_json::from_str::<Surrogate>(&damaged) {
                Ok(loaded) => drop(loaded.predict(&[0.5; 2])),
                Err(_) => refused += 1,
            }
        }
    }
    assert!(refused > text.len());
}
