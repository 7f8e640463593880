//! Pulses, jumps and ramps of an input function, on each integrator that a model can get.

use rom::faer::{Mat, mat};
use rom::opinf::{Batch, Model, Term};

use super::{even_times, known};

/// q₁′ = −q₁ / 10 + u, beside two states at rest that make the model mild, diagonally stiff or
/// otherwise stiff.
fn models() -> [Model; 3] {
    [(-1.0, 0.0), (-1e4, 0.0), (-300.0, 400.0)].map(|(decay, spin)| {
        let linear = mat![[-0.1, 0.0, 0.0], [0.0, decay, spin], [0.0, -spin, decay]];
        known(&[(Term::Linear, &linear), (Term::Input, &mat![[1.0], [0.0], [0.0]])])
    })
}

#[track_caller]
fn check(
    initial: f64,
    input: impl Fn(f64) -> f64 + Sync,
    settings: impl Fn(Batch<'_>) -> Batch<'_>,
    steps: &[u32],
    exact: f64,
) {
    let initial = Mat::from_fn(3, 1, |row, _| if row == 0 { initial } else { 0.0 });
    let function = |_, time, out: &mut [f64]| out[0] = input(time);
    let batch = settings(Batch::new(initial.as_ref()).with_input_function(&function));
    for (number, model) in models().iter().enumerate() {
        for &steps in steps {
            let prediction = model.predict(&batch, &even_times(10.0, steps)).unwrap();
            let found = prediction.final_states()[(0, 0)];
            assert!((found / exact - 1.0).abs() < 3e-5, "model {number}, {steps} times: {found}");
        }
    }
}

/// A pulse of unit area at t = 4.
fn pulse(length: f64) -> impl Fn(f64) -> f64 {
    move |time| f64::from((4.0..4.0 + length).contains(&time)) / length
}

#[test]
fn a_pulse_is_not_stepped_over() {
    let exact =
        |length: f64| (-1_f64).exp() + (-0.6_f64).exp() * (0.1 * length).exp_m1() * 10.0 / length;
    assert!((exact(0.3) - 0.9250).abs() < 5e-5);
    check(1.0, pulse(0.3), |batch| batch, &[1, 10, 1000], exact(0.3));
    check(1.0, pulse(0.01), |batch| batch, &[1000], exact(0.01));
    check(1.0, pulse(0.01), |batch| batch.with_longest_step(0.01), &[1], exact(0.01));
    check(1.0, pulse(1e-6), |batch| batch.with_breakpoints(&[4.0, 4.000001]), &[1, 7], exact(1e-6));
}

#[test]
fn an_input_may_start_while_the_state_is_at_rest() {
    let (step, steps) = (|time: f64| f64::from(time >= 1.0), [1, 10, 33]);
    check(0.0, step, |batch| batch, &steps, 5.9343);
    check(0.0, step, |batch| batch.with_absolute_tolerance(1e-9), &steps, 5.9343);
    check(0.0, |time| 1e-20 * step(time), |batch| batch.with_tolerance(1e-13), &steps, 5.9343e-20);
    check(0.0, |time| (time - 1.0).max(0.0), |batch| batch, &steps, 90.0 - 59.343);
}

#[test]
fn bad_settings_of_the_steps_are_refused() {
    let (model, initial) = (&models()[0], Mat::zeros(3, 1));
    let good = Batch::new(initial.as_ref()).with_inputs(initial.subrows(0, 1));
    for (batch, cause) in [
        (good.with_absolute_tolerance(0.0), "absolute tolerance"),
        (good.with_longest_step(f64::NAN), "longest step"),
        (good.with_breakpoints(&[2.0, 1.0]), "breakpoints"),
    ] {
        assert!(model.predict(&batch, &[0.0, 1.0]).unwrap_err().to_string().contains(cause));
    }
}

#[test]
fn samples_in_any_order_of_the_parameter_keep_their_own_inputs_and_failures() {
    // q′ = μ q + u. The input is written only while it is on, and one rate overflows.
    let one = mat![[1.0]];
    let operators = [(Term::Linear.times(0), one.as_ref()), (Term::Input.into(), one.as_ref())];
    let model = Model::from_operators(&operators, &[[-2.0, 400.0]]).unwrap();
    let rate =
        |k: usize| if k % 9 == 3 { 400.0 - k as f64 } else { -0.1 * (1 + k * 7 % 19) as f64 };
    let (initial, rates) = (Mat::zeros(1, 19), Mat::from_fn(1, 19, |_, k| rate(k)));
    let input = |sample: usize, time: f64, out: &mut [f64]| {
        if time < 1.0 {
            out[0] = 1.0 + sample as f64;
        }
    };
    let batch = Batch::new(initial.as_ref()).with_parameters(rates.as_ref());
    let prediction = model.predict_each(&batch.with_input_function(&input), &[0.0, 2.0]).unwrap();
    assert!(prediction.failures().iter().map(|failure| failure.0).eq([3, 12]));
    for k in (0..19).filter(|k| k % 9 != 3) {
        let exact = (1.0 + k as f64) * rate(k).exp_m1() / rate(k) * rate(k).exp();
        assert!((prediction.final_states()[(0, k)] / exact - 1.0).abs() < 1e-4, "{k}");
    }
}

#[test]
fn no_rate_lets_an_undeclared_jump_slip_past_the_error_estimate() {
    let one = mat![[1.0]];
    let operators = [(Term::Linear.times(0), one.as_ref()), (Term::Input.into(), one.as_ref())];
    let model = Model::from_operators(&operators, &[[-3.0, 0.0]]).unwrap();
    let (rate, end) = (|k: usize| -0.1 - 0.005 * k as f64, |k: usize| 1.0 + 0.01 * (k % 4) as f64);
    let (initial, rates) = (Mat::zeros(1, 500), Mat::from_fn(1, 500, |_, k| rate(k)));
    let input = |k: usize, time: f64, out: &mut [f64]| out[0] = f64::from(time < end(k));
    let batch = Batch::new(initial.as_ref()).with_parameters(rates.as_ref());
    let prediction = model.predict(&batch.with_input_function(&input), &[0.0, 2.0]).unwrap();
    for (k, found) in prediction.final_states().row(0).iter().enumerate() {
        let exact = (rate(k) * end(k)).exp_m1() / rate(k) * (rate(k) * (2.0 - end(k))).exp();
        assert!((found / exact - 1.0).abs() < 1e-5, "{k}: {found} is not {exact}");
    }
}
