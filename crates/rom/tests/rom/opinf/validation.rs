//! The search for λ, judged on parameters and trajectories that it has not seen.

use rom::Error;
use rom::faer::{Mat, mat};
use rom::opinf::{Batch, Inference, Regularisation, Term, Trajectory};

use super::{LINEAR_AND_QUADRATIC, damped, even_times, known, random, solutions, trajectories};

/// q₁′ = 1 − μq₁ + q₂(q₂ − q₁)/2 and q₂′ = −2μq₂ + q₁(q₁ − q₂)/2, from (1, 0.3).
fn spiral(mu: f64, times: &[f64]) -> Mat<f64> {
    let model = known(&[
        (Term::Constant, &mat![[1.0], [0.0]]),
        (Term::Linear, &mat![[-mu, 0.0], [0.0, -2.0 * mu]]),
        (Term::Quadratic, &mat![[0.0, -0.5, 0.5], [0.5, -0.5, 0.0]]),
    ]);
    solutions(&model, Batch::new(mat![[1.0], [0.3]].as_ref()), times).remove(0)
}

#[test]
fn an_interpolated_model_predicts_between_its_parameters() {
    let times = even_times(4.0, 20);
    assert!((spiral(1.5, &times).subcols(20, 1) - mat![[0.6545], [0.0645]]).norm_max() < 1e-4);
    let inference = Inference::continuous([Term::Constant, Term::Linear, Term::Quadratic]);
    for values in
        [&[0.2, 0.5, 1.0, 2.0][..], &[0.2, 1.0, 2.0], &[0.3, 0.6, 0.9, 1.3, 1.7, 2.2], &[1.0, 2.0]]
    {
        let states: Vec<_> = values.iter().map(|&mu| spiral(mu, &times)).collect();
        let data = trajectories(&times, &states).into_iter().zip(values.chunks(1));
        let data: Vec<_> = data.map(|(data, mu)| data.with_parameters(mu)).collect();
        let model = inference.clone().interpolated().fit(&data).unwrap();
        for mu in [1.2, 1.5, 1.8] {
            let (exact, mu) = (spiral(mu, &times), mat![[mu]]);
            let batch = Batch::new(exact.subcols(0, 1)).with_parameters(mu.as_ref());
            let found = model.predict_each(&batch, &times).unwrap();
            let error = (found.final_states() - exact.subcols(20, 1)).norm_l2();
            assert!(error < 0.07 * exact.col(20).norm_l2(), "{values:?} at {mu:?}: {error}");
        }
    }
}

#[test]
fn validation_trajectories_choose_the_lambda_that_predicts_them_best() {
    let times = even_times(2.0, 12);
    let clean = solutions(&damped(), Batch::new(random(3, 5, 3).as_ref()), &times);
    let noisy = &clean[0] + 1e-3 * random(3, 13, 0);
    let (training, unseen) = ([Trajectory::new(&times, noisy.as_ref())], &clean[1..]);
    let inference = |lambdas| Inference::continuous(LINEAR_AND_QUADRATIC).regularisation(lambdas);
    let misfit = |&lambda: &f64| -> f64 {
        let model = inference(Regularisation::Fixed(lambda)).fit(&training).unwrap();
        let distance =
            |states: &Mat<f64>| match model.predict(&Batch::new(states.subcols(0, 1)), &times) {
                Ok(found) => (found.states(0).unwrap() - states).squared_norm_l2(),
                Err(_) => f64::INFINITY,
            };
        unseen.iter().map(distance).sum()
    };
    let lambdas = vec![1e-6, 1e-4, 1e-2, 1e-1, 1.0, 10.0];
    let best = *lambdas.iter().min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap();
    let search = inference(Regularisation::Among(lambdas));
    let validated = search.fit_validated(&training, &trajectories(&times, unseen)).unwrap();
    assert_eq!(validated.lambda(), best);
    // States at rest favour the model that does least.
    let resting = [Mat::full(3, 13, 0.5)];
    let validated = search.fit_validated(&training, &trajectories(&times, &resting)).unwrap();
    assert!(best < 1.0 && validated.lambda() == 10.0);

    let too_short = [Trajectory::new(&times, noisy.subrows(0, 2))];
    assert!(search.fit_validated(&training, &too_short).is_err());
}

#[test]
fn validation_that_no_model_passes_is_an_error() {
    // q′ = q² − q decays from ½, and blows up from 3.
    let (times, logistic) =
        (even_times(2.0, 20), [(Term::Linear, &mat![[-1.0]]), (Term::Quadratic, &mat![[1.0]])]);
    let states = solutions(&known(&logistic), Batch::new(mat![[0.5]].as_ref()), &times);
    let (training, high) = (trajectories(&times, &states), [Mat::full(1, 21, 3.0)]);
    let search = Regularisation::Among(vec![1e-8, 1e-6]);
    let continuous = Inference::continuous(LINEAR_AND_QUADRATIC).regularisation(search);
    let refused = continuous.fit_validated(&training, &trajectories(&times, &high));
    assert!(matches!(refused, Err(Error::NoStableModel { .. })), "{refused:?}");

    let other_steps = even_times(2.7, 20);
    let discrete = Inference::discrete(LINEAR_AND_QUADRATIC);
    let refused = discrete.fit_validated(&training, &trajectories(&other_steps, &states));
    assert!(refused.unwrap_err().to_string().contains("whole steps"));
}
