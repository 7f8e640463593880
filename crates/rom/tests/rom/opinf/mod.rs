//! Operator inference, and the known systems that its tests learn.

mod bounded;
mod faults;
mod fitting;
mod inputs;
mod prediction;
mod reference;
mod validation;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use rom::faer::{Mat, MatRef};
use rom::opinf::{Batch, Model, Regularisation, Term, Trajectory};

const EXACT: Regularisation = Regularisation::Fixed(0.0);
const LINEAR_AND_QUADRATIC: [Term; 2] = [Term::Linear, Term::Quadratic];

/// Entries uniform in (−1, 1).
fn random(rows: usize, columns: usize, seed: u64) -> Mat<f64> {
    let mut generator = Xoshiro256PlusPlus::seed_from_u64(seed);
    Mat::from_fn(rows, columns, |_, _| generator.random_range(-1.0..1.0))
}

fn row(values: &[f64]) -> Mat<f64> {
    Mat::from_fn(1, values.len(), |_, column| values[column])
}

fn diagonal(values: &[f64]) -> Mat<f64> {
    Mat::from_fn(values.len(), values.len(), |i, j| if i == j { values[i] } else { 0.0 })
}

fn even_times(end: f64, steps: u32) -> Vec<f64> {
    (0..=steps).map(|k| end * f64::from(k) / f64::from(steps)).collect()
}

#[track_caller]
fn assert_close(found: MatRef<'_, f64>, expected: MatRef<'_, f64>, tolerance: f64) {
    let difference = found - expected;
    assert!(difference.is_all_finite(), "{found:?}");
    assert!(difference.norm_max() <= tolerance, "off by {:e}", difference.norm_max());
}

/// The model with these operators and no parameters.
fn known(operators: &[(Term, &Mat<f64>)]) -> Model {
    let blocks: Vec<_> =
        operators.iter().map(|&(term, matrix)| (term.into(), matrix.as_ref())).collect();
    Model::from_operators(&blocks, &[]).unwrap()
}

/// A stable model of rank 3 with a linear and a quadratic term.
fn damped() -> Model {
    let linear = 0.4 * random(3, 3, 1) + diagonal(&[-1.0, -2.0, -3.0]);
    known(&[(Term::Linear, &linear), (Term::Quadratic, &(0.4 * random(3, 6, 2)))])
}

/// Each sample's states, to about eleven digits.
fn solutions(model: &Model, batch: Batch<'_>, times: &[f64]) -> Vec<Mat<f64>> {
    let prediction = model.predict(&batch.with_tolerance(1e-13), times).unwrap();
    (0..).map_while(|sample| Some(prediction.states(sample)?.to_owned())).collect()
}

fn trajectories<'a>(times: &'a [f64], states: &'a [Mat<f64>]) -> Vec<Trajectory<'a>> {
    states.iter().map(|states| Trajectory::new(times, states.as_ref())).collect()
}

/// The distinct products of `degree` entries of `state`, listed the slow and obvious way.
fn products(state: &[f64], degree: usize) -> Vec<f64> {
    if degree == 0 {
        return vec![1.0];
    }
    let with_last =
        |i: usize| products(&state[..=i], degree - 1).into_iter().map(move |p| p * state[i]);
    (0..state.len()).flat_map(with_last).collect()
}

/// The sum of the `operators`' terms at one state and input.
fn rate(operators: &[(Term, &Mat<f64>)], state: &[f64], inputs: &[f64]) -> Mat<f64> {
    let mut sum = Mat::zeros(state.len(), 1);
    for &(term, operator) in operators {
        let features = match term {
            Term::Constant => products(state, 0),
            Term::Linear => products(state, 1),
            Term::Quadratic => products(state, 2),
            Term::Cubic => products(state, 3),
            Term::Input => inputs.to_vec(),
            Term::Bilinear => {
                inputs.iter().flat_map(|u| state.iter().map(move |q| u * q)).collect()
            }
        };
        sum += operator * row(&features).transpose();
    }
    sum
}

/// Small random operators of every kind, for three states and two inputs.
fn every_term() -> [(Term, Mat<f64>); 6] {
    use Term::{Bilinear, Constant, Cubic, Input, Linear, Quadratic};
    [(Constant, 1), (Linear, 3), (Quadratic, 6), (Cubic, 10), (Input, 2), (Bilinear, 6)]
        .map(|(term, width)| (term, 0.3 * random(3, width, 10 + term as u64)))
}
