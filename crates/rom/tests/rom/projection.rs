//! Projection models against the full systems that they reduce.

use rom::faer::{Mat, MatRef};
use rom::pde_solvers::{
    Burgers, Composition, Control, DormandPrince, ExponentialAdams, Integrator, Lanes, Nls, Real,
    Splitting, System, snapshots,
};
use rom::{
    Complex64, ConservingNls, Deim, Error, Focusing, Galerkin, Pod, PodDeim, PodOptions, Pointwise,
    Rank, Scalar, Selection,
};

use crate::common::assert_close;

const NODES: usize = 30;

fn integrator<V: Real>() -> DormandPrince<V> {
    DormandPrince::new(Control::tolerance(1e-9))
}

fn times(end: f64) -> Vec<f64> {
    (0..=40).map(|k| end * f64::from(k) / 40.0).collect()
}

fn columns<T: Scalar>(values: &[T], rows: usize) -> Mat<T> {
    MatRef::from_column_major_slice(values, rows, values.len() / rows).to_owned()
}

/// A user's own equation: dy/dt = κ Δy + c(x) y² + sin(3t), which blows up from a large state.
#[derive(Clone)]
struct Reaction<V> {
    diffusivity: V,
}

impl<V: Real> Pointwise<V> for Reaction<V> {
    fn nonlinear(&self, node: usize, value: &mut [V]) {
        value[0] = value[0] * value[0] * (1.0 + node as f64 / NODES as f64);
    }

    fn input(&self, time: V, input: &mut [V]) {
        input[0] = (time * 3.0).map(f64::sin);
    }

    fn linear_factor(&self) -> V {
        self.diffusivity
    }
}

impl System for Reaction<f64> {
    type Value = f64;

    fn dimension(&self) -> usize {
        NODES
    }

    fn add_linear(&mut self, state: &[f64], out: &mut [f64]) {
        for (i, out) in out.iter_mut().enumerate() {
            let neighbours = state[(i + 1) % NODES] + state[(i + NODES - 1) % NODES];
            *out += 20.0 * self.diffusivity * (neighbours - 2.0 * state[i]);
        }
    }

    fn add_nonlinear(&mut self, state: &[f64], out: &mut [f64]) {
        for (node, out) in out.iter_mut().enumerate() {
            let mut value = [state[node]];
            self.nonlinear(node, &mut value);
            *out += value[0];
        }
    }

    fn add_input(&mut self, time: f64, out: &mut [f64]) {
        out.iter_mut().for_each(|out| *out += (3.0 * time).sin());
    }
}

fn bump(height: f64) -> Vec<f64> {
    (0..NODES).map(|i| height * (-(i as f64 / 5.0 - 3.0).powi(2)).exp()).collect()
}

/// The states and the nonlinear terms of one trajectory.
fn react(height: f64, diffusivity: f64) -> [Vec<f64>; 2] {
    let mut system = Reaction { diffusivity };
    let run = snapshots(&mut integrator(), &mut system, &mut bump(height), &times(0.5));
    let run = run.unwrap().remove(0);
    [run.states, run.nonlinear]
}

pub(crate) fn reaction_model(rank: usize, options: &PodOptions) -> PodDeim {
    let runs = [react(0.3, 0.5), react(0.3, 1.5), react(0.9, 0.5), react(0.9, 1.5)];
    let gather = |part: usize| columns(&runs.each_ref().map(|run| &run[part][..]).concat(), NODES);
    let pod = Pod::fit_with(gather(0).as_ref(), Rank::Exactly(rank), options).unwrap();
    let terms = Pod::fit(gather(1).as_ref(), Rank::Exactly(rank)).unwrap();
    let deim = Deim::fit(terms.basis(), Selection::Oversampled { points: rank + 3 }).unwrap();
    let model = PodDeim::fit(&pod, &deim, &mut Reaction { diffusivity: 1.0 }).unwrap();
    model.with_input(Mat::full(NODES, 1, 1.0).as_ref()).unwrap()
}

#[test]
fn a_users_system_converges_with_the_rank() {
    let weights = Some((0..NODES).map(|i| 1.0 + i as f64).collect());
    let exact = columns(&react(0.6, 0.8)[0], NODES);
    for options in
        [PodOptions::default(), PodOptions { weights, centre: true, ..PodOptions::default() }]
    {
        for (rank, tolerance) in [(6, 1e-2), (15, 1e-5)] {
            let (model, full) = (reaction_model(rank, &options), Reaction { diffusivity: 0.8 });
            let mut galerkin = Galerkin::solver(model.pod(), full.clone(), integrator()).unwrap();
            let mut pod_deim = model.solver(full, integrator());
            let initial = exact.subcols(0, 1);
            let predictions = [
                galerkin.predict(initial, &times(0.5), |_, _| {}),
                pod_deim.predict(initial, &times(0.5), |_, _| {}),
            ];
            for prediction in predictions {
                let error = (prediction.unwrap().remove(0).unwrap() - &exact).norm_max();
                assert!(error < tolerance, "rank {rank}: {error}");
            }
        }
    }
}

#[test]
fn a_diverged_sample_gives_its_time_and_spares_its_neighbours() {
    let model = reaction_model(10, &PodOptions::default());
    let height = |sample| if sample == 2 { 10.0 } else { 0.3 + 0.05 * sample as f64 };
    let diffusivity = |sample: usize| 0.5 + 0.1 * sample as f64;
    let initial = Mat::from_fn(NODES, 11, |node, sample| bump(height(sample))[node]);
    let mut solver = model.solver(Reaction { diffusivity: Lanes::ZERO }, integrator());
    let together = solver.predict(initial.as_ref(), &times(0.5), |system, samples| {
        let diffusivity = Lanes::from_fn(|lane| diffusivity(samples.start + lane));
        system.set_terms(Reaction { diffusivity });
    });
    for (sample, result) in together.unwrap().into_iter().enumerate() {
        if sample == 2 {
            assert!(matches!(result, Err(Error::Diverged { time }) if (0.05..0.1).contains(&time)));
            continue;
        }
        let mut alone = model.solver(Reaction { diffusivity: diffusivity(sample) }, integrator());
        let mut state = bump(height(sample));
        alone.solve(&mut state, &times(0.5)).unwrap().check(0).unwrap();
        assert_eq!(result.unwrap().col_as_slice(40), state);
    }
}

#[test]
fn stiff_diffusion_takes_few_exponential_steps() {
    let (model, stiff) =
        (reaction_model(12, &PodOptions::default()), Reaction { diffusivity: 3e3 });
    let (mut explicit, mut exponential) = (bump(0.5), bump(0.5));
    let slow = model.solver(stiff.clone(), integrator()).solve(&mut explicit, &[0.0, 0.5]).unwrap();
    let mut solver = model.solver(stiff, ExponentialAdams::new(Control::tolerance(1e-9)));
    let fast = solver.solve(&mut exponential, &[0.0, 0.5]).unwrap();
    assert_close(&exponential, &explicit, 1e-6);
    assert!(30 * fast.steps(0) < slow.steps(0), "{fast:?} {slow:?}");
}

#[test]
fn galerkin_projection_follows_burgers() {
    let problem = Burgers { nodes: 33, ..Burgers::default() };
    let system = |viscosity| {
        let mut system = problem.system::<f64>().unwrap();
        system.set(viscosity, 1.0, -1.0);
        system
    };
    let run = |viscosity| {
        let run = snapshots(&mut integrator(), &mut system(viscosity), &mut [0.0; 31], &times(0.2));
        run.unwrap().remove(0).states
    };
    let training = columns(&[run(0.1), run(0.3)].concat(), 31);
    let pod = Pod::fit(training.as_ref(), Rank::Exactly(8)).unwrap();
    let mut solver = Galerkin::solver(&pod, system(0.2), integrator()).unwrap();
    let mut state = [0.0; 31];
    solver.solve(&mut state, &[0.0, 0.2]).unwrap().check(0).unwrap();
    assert_close(&state, &run(0.2)[40 * 31..], 1e-4);
}

fn nls() -> Nls {
    Nls { nodes: 128, length: 20.0, ..Nls::default() }
}

/// The states and the nonlinear terms of waves with these offsets.
fn waves(offsets: &[f64]) -> [Mat<Complex64>; 2] {
    let (mut states, mut terms) = (Vec::new(), Vec::new());
    for &offset in offsets {
        let initial = nls().soliton(offset, 1.5, 1.0).unwrap();
        let run = nls().solver().unwrap().snapshots(&initial, &times(1.0)).unwrap();
        states.extend(run.states);
        terms.extend(run.nonlinear);
    }
    [columns(&states, 128), columns(&terms, 128)]
}

pub(crate) fn nls_models(rank: usize) -> (PodDeim<Complex64>, ConservingNls) {
    let [states, terms] = waves(&[-0.1, -0.03, 0.03, 0.1]);
    let pod = Pod::fit(states.as_ref(), Rank::Exactly(rank)).unwrap();
    let terms = Pod::fit(terms.as_ref(), Rank::Exactly(rank)).unwrap();
    let deim = Deim::fit(terms.basis(), Selection::Greedy).unwrap();
    let real = Pod::fit_real(states.as_ref(), Rank::Exactly(rank)).unwrap();
    (
        PodDeim::fit(&pod, &deim, &mut nls().system().unwrap()).unwrap(),
        ConservingNls::fit(&nls(), &real, states.as_ref(), 2 * rank).unwrap(),
    )
}

#[test]
fn complex_models_follow_the_schrodinger_equation() {
    let [exact, _] = waves(&[0.06]);
    let (initial, times) = (exact.subcols(0, 1), times(1.0));
    for (rank, tolerance) in [(8, 3e-2), (24, 1e-4)] {
        let (pod_deim, conserving) = nls_models(rank);
        let galerkin = Galerkin::solver(pod_deim.pod(), nls().system().unwrap(), integrator());
        let predictions = [
            galerkin.unwrap().predict(initial, &times, |_, _| {}),
            pod_deim.solver(Focusing, integrator::<Lanes>()).predict(initial, &times, |_, _| {}),
            conserving.solver::<Lanes>(0.0125).unwrap().predict(initial, &times, |_, _| {}),
        ];
        for (model, prediction) in predictions.into_iter().enumerate() {
            let error = (prediction.unwrap().remove(0).unwrap() - &exact).norm_max();
            assert!(error < tolerance, "model {model}, rank {rank}: {error}");
        }
    }
}

#[test]
fn mass_is_conserved_at_any_step_far_from_the_training_data() {
    let offsets = [-1e3, -4.0, 0.0, 0.5, 30.0];
    let initial = columns(&offsets.map(|z| nls().soliton(z, 2.0, 1.0).unwrap()).concat(), 128);
    for rank in [1, 3, 20] {
        for step in [0.01, 5.0] {
            let mut solver = nls_models(rank).1.solver::<Lanes>(step).unwrap();
            for states in solver.predict(initial.as_ref(), &[0.0, 10.0], |_, _| {}).unwrap() {
                let states = states.unwrap();
                assert!((states.col(1).norm_l2() / states.col(0).norm_l2() - 1.0).abs() < 1e-11);
            }
        }
    }
}

#[test]
fn splitting_converges_to_the_conserving_equations() {
    let model = nls_models(6).1;
    let start = [3.0, 0.0, -1.0, 0.5, 0.0, 2.0, 1.0, 1.0, 0.0, -2.0, 0.5, 0.0];
    let system = |step| model.solver::<f64>(step).unwrap().system_mut().clone();
    let mut exact = start;
    let outcome = integrator().integrate(&mut system(1.0), &mut exact, &[0.0, 0.5], |_, _| {});
    outcome.unwrap().check(0).unwrap();
    let mass = |state: &[f64]| state.iter().map(|part| part * part).sum::<f64>();
    assert!((mass(&exact) / mass(&start) - 1.0).abs() < 1e-7);

    let error = |step| {
        let (mut state, mut splitting) = (start, Splitting::new(Composition::FOURTH_ORDER, 9999));
        let outcome = splitting.integrate(&mut system(step), &mut state, &[0.0, 0.5], |_, _| {});
        outcome.unwrap().check(0).unwrap();
        state.iter().zip(exact).map(|(found, exact)| (found - exact).abs()).fold(0.0, f64::max)
    };
    assert!(((error(2e-3) / error(1e-3)).log2() - 1.0).abs() < 0.1);
}

#[test]
fn sizes_that_do_not_fit_are_refused() {
    let (pod_deim, conserving) = nls_models(3);
    let other = Nls { nodes: 64, ..nls() };
    let galerkin = Galerkin::solver(pod_deim.pod(), other.system().unwrap(), integrator());
    assert!(matches!(galerkin, Err(Error::Shape { .. })));
    let outcome = conserving.solver(0.1).unwrap().solve(&mut [0.0; 128], &[0.0, 1.0]);
    assert!(matches!(outcome, Err(Error::Shape { expected: 256, found: 128, .. })));
    assert!(conserving.solver::<f64>(0.0).is_err());
}
