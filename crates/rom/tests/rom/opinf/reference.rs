//! Agreement with the operators that the Python package opinf infers.

use rom::faer::{Mat, mat};
use rom::opinf::{Batch, Inference, Model, Regularisation, Stencil, Term, Trajectory};
use serde_json::Value;

use super::{EXACT, assert_close, diagonal, even_times, known, solutions};

const FORM: [Term; 3] = [Term::Linear, Term::Quadratic, Term::Input];
const NAMES: [&str; 3] = ["A", "H", "B"];
const VISCOSITIES: [f64; 5] = [0.1, 0.3, 0.6, 0.8, 1.0];

fn reference(case: &str) -> Value {
    serde_json::from_str::<Value>(include_str!("reference.json")).unwrap()[case].take()
}

fn expected(case: &str, name: &str) -> Mat<f64> {
    let rows: Vec<Vec<f64>> = serde_json::from_value(reference(case)[name].take()).unwrap();
    Mat::from_fn(rows.len(), rows[0].len(), |i, j| rows[i][j])
}

#[track_caller]
fn assert_operators(model: &Model, parameters: &[f64], case: &str, tolerance: f64) {
    for (term, name) in FORM.into_iter().zip(NAMES) {
        let operator = model.operator_at(term, parameters).unwrap();
        assert_close(operator.as_ref(), expected(case, name).as_ref(), tolerance);
    }
}

/// A matrix from a function of its row and column, both counted from 1.
fn tabulate(rows: usize, columns: usize, entry: impl Fn(f64, f64) -> f64) -> Mat<f64> {
    Mat::from_fn(rows, columns, |i, k| entry(i as f64 + 1.0, k as f64 + 1.0))
}

/// States, inputs and derivatives that no model fits exactly.
fn waves(rank: usize, count: usize) -> [Mat<f64>; 3] {
    let wave = |i: f64, k: f64| (0.7 * (i + 1.0).sqrt() * k + i).sin();
    [
        tabulate(rank, count, |i, k| wave(i, k) / i),
        tabulate(1, count, |l, k| (0.37 * 0.7 * (l + 6.0).sqrt() * k).cos()),
        tabulate(rank, count, |i, k| (wave(i, k) + 0.5 * (0.11 * i * k).cos()).tanh()),
    ]
}

#[test]
fn plain_uniform_and_blockwise_penalties() {
    let ([states, inputs, slopes], times) = (waves(3, 60), even_times(1.0, 59));
    let data = Trajectory::new(&times, states.as_ref()).with_inputs(inputs.as_ref());
    let data = [data.with_derivatives(slopes.as_ref())];
    for (case, lambda, weight) in [("plain", 0.0, 1.0), ("l2", 0.5, 1.0), ("block", 0.5, 10.0)] {
        let inference = Inference::continuous(FORM).regularisation(Regularisation::Fixed(lambda));
        let model = inference.penalty(Term::Quadratic, weight).fit(&data).unwrap();
        assert_operators(&model, &[], case, 1e-10);
    }
}

fn fit_parametric(inference: Inference) -> Model {
    let ([states, inputs, slopes], times) = (waves(2, 40), even_times(1.0, 39));
    let sets =
        VISCOSITIES.map(|mu| ([mu], (1.0 + mu) * &states, (-mu).exp() * &slopes - mu * &states));
    let data = sets.each_ref().map(|(mu, states, slopes)| {
        let trajectory = Trajectory::new(&times, states.as_ref()).with_inputs(inputs.as_ref());
        trajectory.with_derivatives(slopes.as_ref()).with_parameters(mu)
    });
    inference.regularisation(EXACT).fit(&data).unwrap()
}

#[test]
fn an_affine_parameter() {
    let blocks =
        [Term::Linear.into(), Term::Linear.times(0), Term::Quadratic.into(), Term::Input.into()];
    let model = fit_parametric(Inference::continuous(blocks));
    for (block, name) in blocks.into_iter().zip(["A0", "A1", "H", "B"]) {
        assert_close(model.operator(block).unwrap(), expected("affine", name).as_ref(), 1e-10);
    }
}

#[test]
fn an_interpolated_parameter() {
    let model = fit_parametric(Inference::continuous(FORM).interpolated());
    assert_operators(&model, &[0.45], "interpolated", 1e-10);
}

#[test]
fn a_driven_trajectory_in_continuous_and_discrete_time() {
    let linear = tabulate(3, 3, |i, j| (i + 2.0 * j).sin() / 2.0) - diagonal(&[1.0, 2.0, 3.0]);
    let quadratic = tabulate(3, 6, |i, c| (i * c).cos() / 4.0);
    let input = tabulate(3, 1, |i, _| 1.0 / i);
    let truth =
        known(&[(Term::Linear, &linear), (Term::Quadratic, &quadratic), (Term::Input, &input)]);
    let drive = |time: f64| (3.0 * time).sin() + (7.0 * time).cos();
    let function = |_, time, out: &mut [f64]| out[0] = drive(time);
    let (initial, times) = (mat![[-1.0], [1.0], [-1.0]], even_times(4.0, 400));
    let batch = Batch::new(initial.as_ref()).with_input_function(&function);
    let states = solutions(&truth, batch, &times).remove(0);

    let end: Vec<f64> = serde_json::from_value(reference("final_state")).unwrap();
    assert_close(states.subcols(400, 1), super::row(&end).transpose(), 1e-10);

    let inputs = Mat::from_fn(1, times.len(), |_, k| drive(times[k]));
    let data = [Trajectory::new(&times, states.as_ref()).with_inputs(inputs.as_ref())];
    let continuous = Inference::continuous(FORM).stencil(Stencil::Backward(1));
    for (case, inference) in [("continuous", continuous), ("discrete", Inference::discrete(FORM))] {
        let model = inference.regularisation(Regularisation::Fixed(0.01)).fit(&data).unwrap();
        assert_operators(&model, &[], case, 1e-7);
    }
}
