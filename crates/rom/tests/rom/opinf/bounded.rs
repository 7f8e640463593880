//! Models that are bounded by construction.

use rom::faer::{Mat, Side, mat};
use rom::opinf::{Batch, Block, Inference, Model, Regularisation, Term, Trajectory};

use super::{
    EXACT, LINEAR_AND_QUADRATIC, assert_close, even_times, known, random, rate, solutions,
    trajectories,
};

const RANK: usize = 5;

/// Fits pure noise, at three values of the parameter.
fn fit_noise(inference: &Inference, count: usize) -> Model {
    let times = even_times(1.0, count as u32 - 1);
    let sets = [1_u64, 2, 3]
        .map(|k| ([k as f64 - 2.0], random(RANK, count, k), 5.0 * random(RANK, count, 9 + k)));
    let data = sets.each_ref().map(|(mu, states, slopes)| {
        Trajectory::new(&times, states.as_ref())
            .with_derivatives(slopes.as_ref())
            .with_parameters(mu)
    });
    inference.fit(&data).unwrap()
}

/// The greatest qᵀA q over unit vectors.
fn growth_rate(model: &Model, mu: f64) -> f64 {
    let linear = model.operator_at(Term::Linear, &[mu]).unwrap();
    (&linear + linear.transpose()).self_adjoint_eigenvalues(Side::Lower).unwrap()[RANK - 1] / 2.0
}

#[test]
fn the_bounds_hold_over_the_whole_range_whatever_the_data() {
    let affine: [Block; 4] = [
        Term::Linear.into(),
        Term::Linear.times(0),
        Term::Quadratic.into(),
        Term::Quadratic.times(0),
    ];
    let forms =
        [Inference::continuous(affine), Inference::continuous(LINEAR_AND_QUADRATIC).interpolated()];
    for form in forms {
        assert!(growth_rate(&fit_noise(&form.clone().regularisation(EXACT), 40), 1.0) > 0.0);
        // Six states are too few to determine the operators.
        for (count, regularisation) in [(40, EXACT), (6, EXACT), (40, Regularisation::Automatic)] {
            let model = fit_noise(&form.clone().regularisation(regularisation).bounded(0.1), count);
            for mu in [-1.0, -0.6, 0.0, 0.3, 1.0] {
                assert!(growth_rate(&model, mu) < -0.1 + 1e-12);
                let (quadratic, state) =
                    (model.operator_at(Term::Quadratic, &[mu]).unwrap(), random(RANK, 1, 4));
                let push = rate(&[(Term::Quadratic, &quadratic)], state.col_as_slice(0), &[]);
                assert!((state.transpose() * push).norm_max() < 1e-13 * quadratic.norm_l2());
            }
            let (initial, parameters) = (10.0 * random(RANK, 8, 5), random(1, 8, 6));
            let batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
            let prediction = model.predict(&batch, &[0.0, 2.0]).unwrap();
            for (end, start) in prediction.final_states().col_iter().zip(initial.col_iter()) {
                assert!(end.norm_l2() < (1e-5 + (-0.2_f64).exp()) * start.norm_l2());
            }
        }
    }
}

#[test]
fn a_system_that_is_bounded_is_recovered() {
    // The Lorenz system's quadratic term, with a dissipative linear one.
    let linear = mat![[-1.0, 2.0, 0.0], [-1.5, -1.0, 0.0], [0.0, 0.0, -0.5]];
    let mut quadratic = Mat::zeros(3, 6);
    (quadratic[(1, 3)], quadratic[(2, 1)]) = (-1.0, 1.0);
    let truth = known(&[(Term::Linear, &linear), (Term::Quadratic, &quadratic)]);
    let times = even_times(2.0, 200);
    let states = solutions(&truth, Batch::new(random(3, 5, 1).as_ref()), &times);
    let inference = Inference::continuous(LINEAR_AND_QUADRATIC).bounded(0.0);
    let model = inference.fit(&trajectories(&times, &states)).unwrap();
    assert_close(model.operator(Term::Linear).unwrap(), linear.as_ref(), 1e-5);
    assert_close(model.operator(Term::Quadratic).unwrap(), quadratic.as_ref(), 1e-5);
}

#[test]
fn the_other_operators_make_up_for_the_bounds() {
    // For one state the bounds leave dq/dt = c − q, whose best c is the mean of dq/dt + q.
    let (states, times) = (mat![[1.0, 2.0, 3.0, 6.0]], even_times(1.0, 3));
    let data = Trajectory::new(&times, states.as_ref()).with_derivatives(states.as_ref());
    let inference = Inference::continuous([Term::Constant, Term::Linear, Term::Quadratic]);
    let model = inference.regularisation(EXACT).bounded(1.0).fit(&[data]).unwrap();
    assert_close(model.operator(Term::Quadratic).unwrap(), mat![[0.0]].as_ref(), 0.0);
    assert_close(model.operator(Term::Linear).unwrap(), mat![[-1.0]].as_ref(), 2e-3);
    assert_close(model.operator(Term::Constant).unwrap(), mat![[6.0]].as_ref(), 6e-3);
}
