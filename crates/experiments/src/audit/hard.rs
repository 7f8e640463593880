//! The problems on which intervals tend to fail. A cheap model with no source is our own.

use std::f64::consts::{PI, SQRT_2};

use mfmc::{Distribution, Model, batch};

use super::problem::Kind::{Cheap, Jump, Outputs, Rare, Tail, Target};
use super::problem::{Problem, SCORE, UNIT, increments, named, normal, uniform};

pub(super) fn problems() -> Vec<Problem> {
    [jumps(), tails(), poor_cheap_models(), vec![cantilever()], rare_events()]
        .into_iter()
        .flatten()
        .collect()
}

fn above(value: f64, edge: f64) -> f64 {
    f64::from(value > edge)
}

/// The sum of normal scores, scaled to be one itself.
fn diagonal(z: &[f64]) -> f64 {
    z.iter().sum::<f64>() / (z.len() as f64).sqrt()
}

fn jumps() -> Vec<Problem> {
    let digital = |steps: usize| {
        move |z: &[f64]| {
            above(
                increments(z, steps).map(|dw| 1.0 + 0.05 / steps as f64 + 0.2 * dw).product(),
                1.0,
            )
        }
    };
    let exponent = |z: &[f64]| z[0] + 0.8 * z[1] + 0.6 * z[2];
    let peak = |[a, b, c]: [f64; 3]| {
        move |z: &[f64]| {
            (-4.0 * (z[0] - a).abs() - 3.0 * (z[1] - b).abs() - 2.0 * (z[2] - c).abs()).exp()
        }
    };
    vec![
        Problem::new("step", Jump, [UNIT])
            .model(1.0, |z| above(z[0], 0.47))
            .model(0.02, |z| above(z[0], 0.49))
            .hard_at(500.0),
        Problem::new("moved-step", Jump, [UNIT; 2])
            .model(1.0, |z| z[0] + above(z[1], 0.47))
            .model(0.02, |z| z[0] + above(z[1], 0.49))
            .hard_at(500.0),
        // A digital option by Euler's method (Giles 2008).
        Problem::new("digital", Jump, [SCORE; 16])
            .model(1.0, digital(16))
            .model(0.25, digital(4))
            .model(0.0625, digital(1))
            .hard_at(1000.0),
        // A jump across all the axes, which the cheap model tilts.
        Problem::new("oblique-step", Jump, [SCORE; 4])
            .model(1.0, |z| diagonal(z) + 2.0 * above(diagonal(z), 0.3))
            .model(0.02, |z| diagonal(z) + 2.0 * above(diagonal(z) + 0.05 * z[0], 0.33))
            .hard_at(500.0),
        // A jump of a twelfth of the standard deviation, which is all that the models differ in.
        Problem::new("small-step", Jump, [UNIT; 2])
            .model(1.0, |z| (z[0] + z[1]).exp() + 0.1 * above(z[1], 0.63))
            .model(0.02, |z| (z[0] + z[1]).exp() + 0.1 * above(z[1], 0.65))
            .hard_at(500.0),
        // Genz's discontinuous family (1984). The cheap model differs in the smooth part too.
        Problem::new("genz-step", Jump, [UNIT; 3])
            .model(1.0, move |z| exponent(z).exp() * above(0.37, z[0]) * above(0.71, z[1]))
            .model(0.02, move |z| {
                (1.0 + exponent(z) / 4.0).powi(4) * above(0.38, z[0]) * above(0.7, z[1])
            })
            .hard_at(500.0),
        // Genz's continuous family (1984).
        Problem::new("genz-kink", Jump, [UNIT; 3])
            .model(1.0, peak([0.3, 0.55, 0.8]))
            .model(0.02, peak([0.32, 0.53, 0.85]))
            .hard_at(300.0),
    ]
}

fn tails() -> Vec<Problem> {
    let spike = |z: &[f64]| z[0] + 1e5 * above(z[1], 0.998);
    let column = |load: usize| {
        move |z: &[f64]| {
            let [width, depth, force, _, yield_stress] = named(z);
            let strength = width * depth * yield_stress;
            1.0 - 4.0 * z[load] / (depth * strength) - (force / strength).powi(2)
        }
    };
    let column_inputs = [
        uniform((5.0, 15.0)),
        uniform((15.0, 25.0)),
        normal((500.0, 100.0)),
        normal((2000.0, 400.0)),
        Distribution::LogNormal { log_mean: 5.0, log_std_dev: 0.5 },
    ];
    vec![
        Problem::new("spike", Tail, [UNIT; 2]).model(1.0, spike).model(0.01, spike).hard_at(2000.0),
        Problem::new("ramp", Tail, [SCORE])
            .model(1.0, |z| (z[0] - 1.5).max(0.0))
            .model(0.02, |z| (z[0] - 1.6).max(0.0))
            .hard_at(500.0),
        // Geometric Brownian motion at unit volatility, and four steps of Euler's method (Giles 2008).
        Problem::new("log-normal", Tail, [SCORE; 4])
            .model(1.0, |z| (diagonal(z) - 0.5).exp())
            .model(0.05, |z| increments(z, 4).map(|dw| 1.0 + dw).product())
            .hard_at(1000.0),
        // A singular corner (Owen 2006) with no fourth moment, which the cheap model rounds off.
        Problem::new("pareto", Tail, [UNIT])
            .model(1.0, |z| z[0].powf(-0.3))
            .model(0.02, |z| (z[0] + 0.002).powf(-0.3))
            .hard_at(1000.0),
        // A short column, whose cheap model has the force in place of the moment (Ng and Eldred 2012).
        Problem::new("short-column", Tail, column_inputs)
            .model(1.0, column(3))
            .model(0.05, column(2))
            .hard_at(1000.0),
    ]
}

fn poor_cheap_models() -> Vec<Problem> {
    let friedman = |z: &[f64]| {
        10.0 * (PI * z[0] * z[1]).sin() + 20.0 * (z[2] - 0.5).powi(2) + 10.0 * z[3] + 5.0 * z[4]
    };
    let bowl = |z: &[f64]| z[0] + 0.3 * z[1] * z[1];
    vec![
        // y' = −y³, on which Euler's method blows up from 2.3% of the starts (Hutzenthaler, Jentzen
        // and Kloeden 2011).
        Problem::new("diverging", Cheap, [normal((1.0, 1.5))])
            .model(1.0, |z| z[0] / (1.0 + 2.0 * z[0] * z[0]).sqrt())
            .model(0.02, |z| (0..8).fold(z[0], |y, _| y - y.powi(3) / 8.0))
            .hard_at(500.0),
        // Friedman's function (1991), beside a dear model of its idle input, noise and a constant.
        Problem::new("useless", Cheap, [UNIT; 6])
            .model(1.0, friedman)
            .model(0.3, |z| z[5])
            .model(0.05, |z| (1e4 * z[0]).sin())
            .model(0.01, |_| 1.0)
            .hard_at(200.0),
        // The cheap model is exact but for 2% of the inputs, where it has the wrong sign.
        Problem::new("misleading", Cheap, [SCORE; 2])
            .model(1.0, bowl)
            .model(0.01, move |z| if z[0] > 2.05 { -bowl(z) } else { bowl(z) })
            .hard_at(500.0),
    ]
}

/// A beam's stress and deflection (Wu et al. 2001), and the same without the sideways load.
fn cantilever() -> Problem {
    let model = |sideways: f64| {
        batch(2, move || {
            move |inputs: &[f64], outputs: &mut [f64]| {
                for (z, row) in inputs.chunks_exact(3).zip(outputs.chunks_exact_mut(2)) {
                    let (modulus, x, y) = (z[0], sideways * z[1], z[2]);
                    row[0] = 37.5 * y + 18.75 * x;
                    row[1] = 5e5 / modulus * ((y / 4.0).powi(2) + (x / 16.0).powi(2)).sqrt();
                }
                Ok(())
            }
        })
    };
    let inputs = [(2.9e7, 1.45e6), (500.0, 100.0), (1000.0, 100.0)].map(normal);
    Problem::new("cantilever", Outputs, inputs)
        .with(model(1.0).with_cost(1.0))
        .with(model(0.0).with_cost(0.05))
        .hard_at(300.0)
}

fn rare_events() -> Vec<Problem> {
    let branches = |curvature: f64, reach: f64| {
        move |z: &[f64]| {
            let (p, q) = ((z[0] + z[1]).abs(), (z[0] - z[1]).abs());
            (p / SQRT_2 - 3.0 - curvature * q * q).max(q - reach / SQRT_2)
        }
    };
    vec![
        Problem::new("hinge", Target, [UNIT]).model(1.0, |z| (z[0] - 0.95).max(0.0)),
        Problem::new("edge", Target, [UNIT]).model(1.0, |z| z[0]),
        Problem::new("plane", Rare, [SCORE; 10])
            .model(1.0, diagonal)
            .model(0.001, |z| 0.9 * diagonal(z) + 0.3 * z[0].sin()),
        // A series system (Waarts 2000).
        Problem::new("four-branch", Rare, [SCORE; 2])
            .model(1.0, branches(0.1, 7.0))
            .model(0.001, branches(0.05, 7.0)),
        // The same, with a cheap model that lacks two of the branches.
        Problem::new("two-branch", Rare, [SCORE; 2])
            .model(1.0, branches(0.1, 7.0))
            .model(0.001, branches(0.05, f64::INFINITY)),
    ]
}
