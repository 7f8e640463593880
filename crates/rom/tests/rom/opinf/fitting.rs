//! Known operators are recovered from their own data.

use rom::faer::Mat;
use rom::opinf::{Batch, Inference, Stencil, Term, Trajectory};

use super::{
    EXACT, LINEAR_AND_QUADRATIC, assert_close, damped, even_times, every_term, known, random, rate,
    solutions, trajectories,
};

#[test]
fn every_kind_of_term_is_recovered_from_more_rows_than_one_fold_holds() {
    let operators = every_term();
    let operators = operators.each_ref().map(|(term, operator)| (*term, operator));
    let (states, inputs, times) = (random(3, 2501, 1), random(2, 2501, 2), even_times(1.0, 2500));
    let mut slopes = Mat::zeros(3, times.len());
    for k in 0..times.len() {
        let slope = rate(&operators, states.col_as_slice(k), inputs.col_as_slice(k));
        slopes.col_mut(k).copy_from(slope.col(0));
    }
    let data = Trajectory::new(&times, states.as_ref()).with_inputs(inputs.as_ref());
    let inference = Inference::continuous(operators.map(|(term, _)| term)).regularisation(EXACT);
    let model = inference.fit(&[data.with_derivatives(slopes.as_ref())]).unwrap();
    for (term, operator) in operators {
        assert_close(model.operator(term).unwrap(), operator.as_ref(), 1e-12);
    }
}

#[test]
fn several_trajectories_on_uneven_times_give_the_operators() {
    let truth = damped();
    let times: Vec<f64> = even_times(1.0, 150).iter().map(|s| s + s * s).collect();
    let states = solutions(&truth, Batch::new(random(3, 9, 3).as_ref()), &times);
    let inference = Inference::continuous(LINEAR_AND_QUADRATIC).stencil(Stencil::Nearest(6));
    let model = inference.fit(&trajectories(&times, &states)).unwrap();
    for term in LINEAR_AND_QUADRATIC {
        assert_close(model.operator(term).unwrap(), truth.operator(term).unwrap(), 1e-5);
    }
}

#[test]
fn the_default_fit_does_not_depend_on_units() {
    let times = even_times(2.0, 40);
    let states = solutions(&damped(), Batch::new(random(3, 4, 3).as_ref()), &times);
    let noisy: Vec<_> = (0..4).map(|k| &states[k] + 1e-3 * random(3, 41, k as u64)).collect();
    let predict_in = |unit: f64, second: f64| {
        let scaled: Vec<_> = noisy.iter().map(|states| unit * states).collect();
        let times: Vec<f64> = times.iter().map(|time| second * time).collect();
        let inference = Inference::continuous(LINEAR_AND_QUADRATIC);
        let model = inference.fit(&trajectories(&times, &scaled)).unwrap();
        solutions(&model, Batch::new((unit * random(3, 1, 7)).as_ref()), &times).remove(0) / unit
    };
    for (unit, second) in [(1e-12, 1.0), (1e12, 1e-9), (1.0, 1e9)] {
        assert_close(predict_in(unit, second).as_ref(), predict_in(1.0, 1.0).as_ref(), 1e-8);
    }
}

#[test]
fn features_that_the_data_leave_open_get_the_least_norm() {
    // The two inputs are always equal, and the second state is always zero.
    let times = even_times(1.0, 1500);
    let states = Mat::from_fn(3, times.len(), |i, k| [times[k].sin(), 0.0, times[k].exp()][i]);
    let inputs = Mat::from_fn(2, times.len(), |_, k| times[k].cos());
    let data = Trajectory::new(&times, states.as_ref()).with_inputs(inputs.as_ref());
    let inference = Inference::continuous([Term::Input, Term::Linear]).regularisation(EXACT);
    let model = inference.fit(&[data]).unwrap();
    let input = Mat::from_fn(3, 2, |i, _| if i == 0 { 0.5 } else { 0.0 });
    let linear = super::diagonal(&[0.0, 0.0, 1.0]);
    assert_close(model.operator(Term::Input).unwrap(), input.as_ref(), 1e-8);
    assert_close(model.operator(Term::Linear).unwrap(), linear.as_ref(), 1e-8);
}

#[test]
fn far_fewer_states_than_features_are_fitted_exactly() {
    let (times, states, slopes) = (even_times(1.0, 9), random(80, 10, 1), random(80, 10, 2));
    let data = Trajectory::new(&times, states.as_ref()).with_derivatives(slopes.as_ref());
    let model =
        Inference::continuous([Term::Quadratic]).regularisation(EXACT).fit(&[data]).unwrap();
    let quadratic = model.operator(Term::Quadratic).unwrap().to_owned();
    let found = rate(&[(Term::Quadratic, &quadratic)], states.col_as_slice(3), &[]);
    assert_close(found.as_ref(), slopes.subcols(3, 1), 1e-12);
}

#[test]
fn a_discrete_model_predicts_whole_steps_of_its_map() {
    let truth = known(&[(Term::Linear, &damped().operator(Term::Linear).unwrap().to_owned())]);
    let times = even_times(3.0, 30);
    let states = solutions(&truth, Batch::new(random(3, 2, 3).as_ref()), &times);
    let model = Inference::discrete([Term::Linear]).fit(&trajectories(&times, &states)).unwrap();

    let initial = random(3, 1, 4);
    let (batch, later) = (Batch::new(initial.as_ref()), [1.0, 1.1, 1.7, 5.0]);
    let found = solutions(&model, batch, &later).remove(0);
    assert_close(found.as_ref(), solutions(&truth, batch, &later)[0].as_ref(), 1e-8);
    assert!(model.predict(&batch, &[0.0, 0.25]).unwrap_err().to_string().contains("whole steps"));
}

#[test]
fn the_search_follows_inputs_that_vary() {
    let linear = damped().operator(Term::Linear).unwrap().to_owned();
    let truth = known(&[(Term::Linear, &linear), (Term::Input, &random(3, 1, 5))]);
    let drive = |sample: usize, time: f64| ((sample + 2) as f64 * time).sin();
    let function = |sample, time, out: &mut [f64]| out[0] = drive(sample, time);
    let (initial, times) = (random(3, 2, 6), even_times(4.0, 400));
    let states =
        solutions(&truth, Batch::new(initial.as_ref()).with_input_function(&function), &times);
    let inputs = [0, 1].map(|sample| Mat::from_fn(1, times.len(), |_, k| drive(sample, times[k])));
    let data =
        [0, 1].map(|k| Trajectory::new(&times, states[k].as_ref()).with_inputs(inputs[k].as_ref()));
    let model = Inference::continuous([Term::Linear, Term::Input]).horizon(3.0).fit(&data).unwrap();
    assert_close(model.operator(Term::Linear).unwrap(), linear.as_ref(), 1e-5);
}
