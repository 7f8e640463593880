//! The mistakes and hard cases that users of operator inference meet.

use rom::faer::{Mat, mat};
use rom::opinf::{Batch, Inference, Model, Regularisation, Stencil, Term, Trajectory};
use rom::{Error, Result, Save};

use super::{
    EXACT, LINEAR_AND_QUADRATIC, assert_close, damped, even_times, known, random, row, solutions,
    trajectories,
};
use crate::files::check_saving;

#[test]
fn stencils_trim_states_and_inputs_together_and_stay_within_a_trajectory() {
    // Parabolas, which these stencils differentiate exactly, with u = dq/dt + 2 q.
    let clocks = [vec![0.0, 0.1, 0.4, 0.5, 0.9, 1.0], vec![0.0, 0.3, 0.5, 1.2, 1.3]];
    let sets = [(&clocks[0], 1.0), (&clocks[1], -40.0)].map(|(times, size)| {
        let states: Vec<f64> = times.iter().map(|t| size * (1.0 + t * t)).collect();
        let inputs: Vec<f64> =
            times.iter().zip(&states).map(|(t, q)| 2.0 * (size * t + q)).collect();
        (times, row(&states), row(&inputs))
    });
    let data =
        sets.each_ref().map(|(t, q, u)| Trajectory::new(t, q.as_ref()).with_inputs(u.as_ref()));
    for stencil in
        [Stencil::Backward(2), Stencil::Forward(3), Stencil::Central(2), Stencil::Nearest(4)]
    {
        let inference = Inference::continuous([Term::Linear, Term::Input]).stencil(stencil);
        let model = inference.regularisation(EXACT).fit(&data).unwrap();
        assert_close(model.operator(Term::Linear).unwrap(), mat![[-2.0]].as_ref(), 1e-11);
        assert_close(model.operator(Term::Input).unwrap(), mat![[1.0]].as_ref(), 1e-11);
    }
}

#[test]
fn a_blow_up_gives_its_time_and_spares_the_other_samples() {
    // dq/dt = q² blows up at t = 1 / q(0).
    let model = known(&[(Term::Quadratic, &mat![[1.0]])]);
    let initial = row(&[0.25, 2.0, -1.0]);
    let batch = Batch::new(initial.as_ref());
    for times in [even_times(1.0, 3), even_times(1.0, 33)] {
        let error = model.predict(&batch, &times).unwrap_err();
        assert!(matches!(error, Error::Diverged { time } if (time - 0.5).abs() < 1e-4), "{error}");

        let prediction = model.predict_each(&batch, &times).unwrap();
        assert!(matches!(prediction.failures(), [(1, Error::Diverged { .. })]));
        let ends = prediction.final_states();
        assert!(ends[(0, 1)].is_nan());
        assert_close(
            row(&[ends[(0, 0)], ends[(0, 2)]]).as_ref(),
            row(&[1.0 / 3.0, -0.5]).as_ref(),
            1e-6,
        );
        assert!((prediction.states(1).unwrap()[(0, (times.len() - 1) / 3)] - 6.0).abs() < 1e-3);
    }
}

#[test]
fn steady_growth_of_a_learned_model_is_divergence_too() {
    let times = even_times(1.0, 50);
    let states = [row(&times.iter().map(|t| (t - 1.0).exp()).collect::<Vec<_>>())];
    for inference in [Inference::continuous([Term::Linear]), Inference::discrete([Term::Linear])] {
        let model = inference.fit(&trajectories(&times, &states)).unwrap();
        let error = model.predict(&Batch::new(mat![[1.0]].as_ref()), &[0.0, 50.0]).unwrap_err();
        let expected = 1e6_f64.ln();
        assert!(
            matches!(error, Error::Diverged { time } if (time - expected).abs() < 0.05),
            "{error}"
        );
    }
}

#[test]
fn lambda_is_chosen_for_stability() {
    // The data follow dq/dt = q² for a time of 1, and the exact model blows up at t = 2.
    let times = even_times(1.0, 100);
    let states = [Mat::from_fn(1, times.len(), |_, k| 1.0 / (2.0 - times[k]))];
    let (data, batch) = (trajectories(&times, &states), Batch::new(states[0].subcols(0, 1)));
    let inference = Inference::continuous(LINEAR_AND_QUADRATIC);
    let exact = inference.fit(&data).unwrap();
    assert!(matches!(exact.predict(&batch, &[0.0, 2.2]), Err(Error::Diverged { .. })));

    let inference = inference.horizon(2.2);
    let stable = inference.fit(&data).unwrap();
    assert!(stable.lambda() > exact.lambda());
    assert!(stable.predict(&batch, &[0.0, 2.2]).unwrap().final_states()[(0, 0)] < 5.0);
    assert_close(solutions(&stable, batch, &times)[0].as_ref(), states[0].as_ref(), 0.05);

    let refused = inference.regularisation(Regularisation::Among(vec![0.0, 1e-6])).fit(&data);
    assert!(matches!(refused, Err(Error::NoStableModel { largest: 1e-6 })));
}

/// Fits decay at each of `rates`, with the rate as the parameter.
fn fit_decay(inference: Inference, rates: &[f64]) -> Model {
    let times = even_times(1.0, 20);
    let decay = |rate: &f64| Mat::from_fn(1, times.len(), |_, k| (-rate * times[k]).exp());
    let states: Vec<_> = rates.iter().map(decay).collect();
    let data = trajectories(&times, &states).into_iter().zip(rates.chunks(1));
    inference.fit(&data.map(|(data, rate)| data.with_parameters(rate)).collect::<Vec<_>>()).unwrap()
}

#[test]
fn a_parameter_outside_the_training_range_is_reported() {
    let (initial, parameters) = (row(&[1.0; 4]), row(&[1.0, 2.5, 2.0, 0.5]));
    let batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
    let affine = Inference::continuous([Term::Linear.times(0)]);
    for inference in [affine, Inference::continuous([Term::Linear]).interpolated()] {
        let model = fit_decay(inference, &[1.0, 2.0]);
        assert_eq!(model.parameter_ranges(), [[1.0, 2.0]]);
        let refused = model.predict_each(&batch, &[0.0, 1.0]);
        assert!(matches!(refused, Err(Error::Extrapolation { value: 2.5, .. })));
        assert!(matches!(
            model.operator_at(Term::Linear, &[0.5]),
            Err(Error::Extrapolation { .. })
        ));

        let prediction = model.predict(&batch.allow_extrapolation(), &[0.0, 1.0]).unwrap();
        assert_eq!(prediction.extrapolated(), [1, 3]);
        let exact = row(&[-1.0, -2.5, -2.0, -0.5].map(f64::exp));
        assert_close(prediction.final_states(), exact.as_ref(), 1e-4);
    }
}

#[test]
fn every_fitted_model_round_trips_even_with_one_parameter_value() {
    let plain = Inference::continuous(LINEAR_AND_QUADRATIC);
    let kinds = [
        Inference::continuous([Term::Linear.into(), Term::Linear.times(0)]),
        Inference::discrete([Term::Linear]).interpolated(),
        plain.clone().interpolated(),
        plain.clone().interpolated().bounded(0.1),
        plain,
    ];
    let (initial, parameters) = (mat![[0.7]], mat![[1.5]]);
    let batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
    for rates in [&[1.5][..], &[1.0, 2.0, 1.0, 1.2, 3.0]] {
        for inference in kinds.clone() {
            let model = fit_decay(inference, rates);
            check_saving(&model, |edited| drop(edited.predict(&batch, &[0.0, 0.5])));
            let loaded = Model::from_bytes(&model.to_bytes().unwrap()).unwrap();
            assert_eq!(
                solutions(&loaded, batch, &[0.0, 0.5]),
                solutions(&model, batch, &[0.0, 0.5])
            );
        }
    }
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(outcome: Result<T>, cause: &str) {
    let message = outcome.unwrap_err().to_string();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn bad_training_data_name_their_fault() {
    let (times, states, zeros) = (even_times(1.0, 9), random(2, 10, 1), Mat::zeros(2, 10));
    let good = Trajectory::new(&times, states.as_ref());
    let fit = |data: &[Trajectory<'_>]| Inference::continuous([Term::Linear]).fit(data);
    let mut holed = states.clone();
    holed[(1, 4)] = f64::NAN;
    assert_refused(fit(&[]), "trajectories");
    assert_refused(
        fit(&[Trajectory::new(&times, holed.as_ref())]),
        "row 1, column 4 of the states",
    );
    assert_refused(fit(&[Trajectory::new(&times, states.transpose())]), "one column for each time");
    assert_refused(fit(&[Trajectory::new(&times, zeros.as_ref())]), "zero");
    assert_refused(fit(&[Trajectory::new(&[0.0; 10], states.as_ref())]), "later than");
    assert_refused(
        fit(&[good, Trajectory::new(&times, states.subrows(0, 1))]),
        "length of a state",
    );
    assert_refused(fit(&[good, good.with_parameters(&[1.0])]), "number of parameters");
    assert_refused(fit(&[good.with_inputs(states.as_ref())]), "number of inputs");
    assert_refused(fit(&[good.with_derivatives(states.subcols(0, 9))]), "derivatives");

    let uneven = Trajectory::new(&[0.0, 1.0, 3.0], states.subcols(0, 3));
    assert_refused(Inference::discrete([Term::Linear]).fit(&[uneven]), "time step");
    let unreduced = random(500, 10, 1);
    let data = [Trajectory::new(&times, unreduced.as_ref())];
    assert_refused(Inference::continuous([Term::Quadratic]).fit(&data), "lower the rank");
}

#[test]
fn bad_settings_name_their_fault() {
    let (times, states) = (even_times(1.0, 9), random(2, 10, 1));
    let data = [-1.0, 1.0].map(|mu| [mu, 0.0]);
    let data =
        data.each_ref().map(|mu| Trajectory::new(&times, states.as_ref()).with_parameters(mu));
    let linear = || Inference::continuous([Term::Linear]);
    for (inference, cause) in [
        (Inference::continuous([Term::Linear, Term::Linear]), "twice"),
        (Inference::continuous([Term::Input]), "number of inputs"),
        (Inference::continuous([Term::Linear.times(2)]), "index"),
        (Inference::continuous([Term::Linear.times(0)]).bounded(0.1), "across 0"),
        (Inference::continuous([Term::Linear, Term::Cubic]).bounded(0.0), "no cubic"),
        (Inference::discrete([Term::Linear]).bounded(0.0), "continuous"),
        (linear().regularisation(Regularisation::Fixed(f64::NAN)), "λ"),
        (linear().regularisation(Regularisation::Among(Vec::new())), "λ"),
        (linear().penalty(Term::Linear, 0.0), "weight"),
        (linear().horizon(0.5), "horizon"),
        (linear().interpolated(), "interpolated parameters"),
    ] {
        assert_refused(inference.fit(&data), cause);
    }
}

#[test]
fn bad_batches_name_their_fault() {
    let (model, initial) = (damped(), random(3, 2, 1));
    let (good, times) = (Batch::new(initial.as_ref()), [0.0, 1.0]);
    assert_refused(model.predict(&Batch::new(initial.transpose()), &times), "initial state");
    assert_refused(
        model.predict(&Batch::new((f64::NAN * &initial).as_ref()), &times),
        "not finite",
    );
    assert_refused(model.predict(&good.with_inputs(initial.as_ref()), &times), "inputs");
    assert_refused(model.predict(&good.with_parameters(initial.as_ref()), &times), "parameters");
    assert_refused(model.predict(&good.with_tolerance(0.0), &times), "tolerance");
    assert_refused(model.predict(&good, &[1.0, 0.0]), "later than");
    assert_refused(model.predict(&good, &[]), "times");
}
