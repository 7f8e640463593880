//! Predictions against closed forms and a plain integrator, on each route that a model can take.

use rom::faer::{Mat, mat};
use rom::opinf::{Batch, Inference, Model, Term, Trajectory};

use super::{
    EXACT, assert_close, damped, diagonal, even_times, every_term, known, random, rate, row,
    solutions,
};

/// Classical Runge–Kutta from t = 0 to 1.
fn runge_kutta(
    slope: impl Fn(f64, &[f64]) -> Mat<f64>,
    mut state: Mat<f64>,
    steps: u32,
) -> Mat<f64> {
    let h = 1.0 / f64::from(steps);
    for time in (0..steps).map(|step| h * f64::from(step)) {
        let at = |offset: f64, direction: &Mat<f64>| {
            slope(time + offset, (&state + offset * direction).col_as_slice(0))
        };
        let first = at(0.0, &state);
        let second = at(h / 2.0, &first);
        let third = at(h / 2.0, &second);
        state += h / 6.0 * (at(h, &third) + first + 2.0 * (second + third));
    }
    state
}

#[test]
fn every_term_matches_a_plain_integrator_whatever_the_stiffness() {
    let mild = diagonal(&[-1.0, -2.0, -3.0]);
    let decaying = mat![[-1.0, 0.0, 0.0], [300.0, -200.0, 0.0], [0.0, 100.0, -900.0]];
    let spinning = mat![[-1.0, 0.0, 0.0], [50.0, -300.0, 400.0], [0.0, -400.0, -300.0]];
    let drive = |time: f64| [(3.0 * time).sin(), 1.0 - time];
    let function = |_, time, out: &mut [f64]| out.copy_from_slice(&drive(time));
    for stiff_part in [mild, decaying, spinning] {
        let mut operators = every_term();
        operators[1].1 += stiff_part;
        let operators = operators.each_ref().map(|(term, operator)| (*term, operator));
        let initial = random(3, 1, 1);
        let slope = |time, state: &[f64]| rate(&operators, state, &drive(time));
        let expected = runge_kutta(slope, initial.clone(), 4000);
        let batch = Batch::new(initial.as_ref()).with_input_function(&function);
        for (steps, tolerance) in [(1, 1e-5), (1, 1e-9), (50, 1e-9)] {
            let times = even_times(1.0, steps);
            let found =
                known(&operators).predict(&batch.with_tolerance(tolerance), &times).unwrap();
            assert_close(found.final_states(), expected.as_ref(), 10.0 * tolerance);
        }
    }
}

#[test]
fn each_sample_has_its_own_state_parameter_and_input() {
    // dq/dt = −μ k q + u relaxes to u / (μ k). A k of 1e7 is beyond any explicit method.
    let (initial, inputs) = (random(1, 21, 1), random(1, 21, 2));
    let parameters = Mat::from_fn(1, 21, |_, sample| 0.5 + 0.05 * sample as f64);
    for k in [1.0, 1e7] {
        let (linear, input) = (mat![[-k]], mat![[k]]);
        let blocks =
            [(Term::Linear.times(0), linear.as_ref()), (Term::Input.into(), input.as_ref())];
        let model = Model::from_operators(&blocks, &[[0.5, 1.5]]).unwrap();
        let batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
        let times = [0.0, 1.0 / k, 2.0];
        for (sample, found) in
            solutions(&model, batch.with_inputs(inputs.as_ref()), &times).iter().enumerate()
        {
            let mu = parameters[(0, sample)];
            let rest = inputs[(0, sample)] / mu;
            let exact = times.map(|t| rest + (initial[(0, sample)] - rest) * (-mu * k * t).exp());
            assert_close(found.as_ref(), row(&exact).as_ref(), 1e-11);
        }
    }
}

#[test]
fn stiffness_in_the_nonlinear_term_is_found_too() {
    // dq/dt = k (1 − q²) from 0 is tanh(k t), which takes about k explicit steps.
    let k = row(&[0.5, 1e8, 2.0]);
    let (one, minus_one) = (mat![[1.0]], mat![[-1.0]]);
    let blocks =
        [(Term::Constant.times(0), one.as_ref()), (Term::Quadratic.times(0), minus_one.as_ref())];
    let model = Model::from_operators(&blocks, &[[0.0, 1e8]]).unwrap();
    let initial = Mat::zeros(1, 3);
    let batch = Batch::new(initial.as_ref()).with_parameters(k.as_ref());
    let found = model.predict(&batch, &[0.0, 1.0]).unwrap();
    assert_close(found.final_states(), row(&[0.5, 1e8, 2.0].map(f64::tanh)).as_ref(), 1e-6);
}

#[test]
fn inputs_are_asked_for_only_within_the_span() {
    let function = |sample: usize, time: f64, out: &mut [f64]| {
        assert!(sample < 3 && (0.0..=1.0).contains(&time), "sample {sample} at {time}");
        out[0] = time.sqrt();
    };
    let initial = random(2, 3, 1);
    let batch = Batch::new(initial.as_ref()).with_input_function(&function);
    let spinning = mat![[-300.0, 400.0], [-400.0, -300.0]];
    for linear in [diagonal(&[-1.0, -2.0]), diagonal(&[-1.0, -1e3]), spinning] {
        let model = known(&[(Term::Linear, &linear), (Term::Input, &mat![[1.0], [1.0]])]);
        model.predict(&batch, &even_times(1.0, 5)).unwrap();
    }
}

#[test]
fn a_jump_in_the_input_is_resolved() {
    let function = |_, time: f64, out: &mut [f64]| out[0] = if time < 0.7 { 0.0 } else { 1.0 };
    let model =
        known(&[(Term::Linear, &diagonal(&[-1.0, -1e3])), (Term::Input, &mat![[1.0], [1e3]])]);
    let initial = mat![[1.0], [1.0]];
    let batch = Batch::new(initial.as_ref()).with_input_function(&function);
    let exact = mat![[(-1.0_f64).exp() + 1.0 - (-0.3_f64).exp()], [1.0]];
    assert_close(model.predict(&batch, &[0.0, 1.0]).unwrap().final_states(), exact.as_ref(), 1e-5);
}

#[test]
fn interpolated_operators_predict_between_their_parameters() {
    // The rates are cubic in μ, which the spline reproduces.
    for stiffness in [1.0, 1e4] {
        let linear = |mu: f64| mat![[-1.0 - mu.powi(3), mu], [0.5, -stiffness * (1.0 + mu)]];
        let (states, times) = (random(2, 5, 1), even_times(1.0, 4));
        let sets = [0.0, 0.9, 0.3, 0.5, 1.0].map(|mu| ([mu], linear(mu) * &states));
        let data = sets.each_ref().map(|(mu, slopes)| {
            Trajectory::new(&times, states.as_ref())
                .with_derivatives(slopes.as_ref())
                .with_parameters(mu)
        });
        let inference = Inference::continuous([Term::Linear]).interpolated().regularisation(EXACT);
        let (model, parameters) = (inference.fit(&data).unwrap(), row(&[0.1, 0.45, 0.8]));
        let initial = states.subcols(0, 3);
        let found =
            solutions(&model, Batch::new(initial).with_parameters(parameters.as_ref()), &times);
        for (sample, found) in found.iter().enumerate() {
            let truth = known(&[(Term::Linear, &linear(parameters[(0, sample)]))]);
            let expected = solutions(&truth, Batch::new(initial.subcols(sample, 1)), &times);
            assert_close(found.as_ref(), expected[0].as_ref(), 1e-9);
        }
    }
}

#[test]
fn a_sample_gets_the_same_bits_in_any_batch() {
    let (model, initial) = (damped(), random(3, 19, 1));
    for times in [even_times(2.0, 1), even_times(2.0, 40), even_times(100.0, 1)] {
        let together = model.predict(&Batch::new(initial.as_ref()), &times).unwrap();
        for sample in 0..initial.ncols() {
            let alone = model.predict(&Batch::new(initial.subcols(sample, 1)), &times).unwrap();
            assert_eq!(alone.states(0), together.states(sample));
        }
    }
}

#[test]
fn an_empty_batch_a_single_time_and_a_state_at_rest_are_valid() {
    let (model, initial) = (damped(), random(3, 2, 1));
    let none = model.predict(&Batch::new(initial.subcols(0, 0)), &[0.0, 1.0]).unwrap();
    assert_eq!(none.final_states().shape(), (3, 0));
    let unmoved = model.predict(&Batch::new(initial.as_ref()), &[3.0]).unwrap();
    assert_eq!(unmoved.final_states(), initial.as_ref());
    let rest = Mat::zeros(3, 1);
    for end in [1.0, 100.0] {
        let resting = model.predict(&Batch::new(rest.as_ref()), &[0.0, end]).unwrap();
        assert_eq!(resting.final_states(), rest.as_ref());
    }
}
