//! A problem with an input, whose code writes only what is not zero.

use mfmc::Model;
use mfmc_pde::{Error, Problem, Training};
use pde_solvers::{
    Assembled, Control, Discretisation, DormandPrince, Lanes, Real, Result, Rosenbrock, Solver,
    Terms,
};
use rom::opinf::{Inference, Term};

const CONTROL: Control = Control::tolerance(1e-9);

/// y₀′ = −r y₀ + h u(t) and y₁′ = 0, with the decay in F. The random inputs are r and h.
#[derive(Clone)]
struct Driven<V> {
    rate: V,
    height: V,
    signal: fn(f64) -> f64,
}

impl<V: Real> Terms for Driven<V> {
    type Value = V;

    fn nonlinear(&self, node: usize, values: &[V], out: &mut [V]) {
        if node == 0 {
            out[0] -= self.rate * values[0];
        }
    }

    fn coefficient(&self, _operator: usize) -> V {
        self.rate
    }

    fn input(&self, time: V, input: &mut [V]) {
        input[0] += time.map(self.signal) * self.height;
    }
}

/// From y = (1, 0) until t = 10, with this u. The output is y₀ + y₁.
#[derive(Clone)]
struct Lag(fn(f64) -> f64);

fn discretisation() -> Discretisation {
    Discretisation::new(2, 1).unwrap().with_input(1, [(0, 0, 1.0)]).unwrap()
}

impl Problem for Lag {
    type Value = Lanes;
    type Terms<V: Real> = Driven<V>;

    fn inputs(&self) -> usize {
        2
    }

    fn dimension(&self) -> usize {
        2
    }

    fn final_time(&self) -> f64 {
        10.0
    }

    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) -> Driven<V> {
        state[0] += V::splat(1.0);
        Driven { rate: inputs[0], height: inputs[1], signal: self.0 }
    }

    fn output<V: Real>(&self, _inputs: &[V], state: &[V], outputs: &mut [V]) {
        outputs[0] += state[0] + state[1];
    }

    fn solver(&self) -> Result<impl Solver<Value = Lanes, Terms = Driven<Lanes>> + Send> {
        let terms = Driven { rate: Lanes::ZERO, height: Lanes::ZERO, signal: self.0 };
        Ok((Assembled::new(&discretisation(), terms), Rosenbrock::new(CONTROL)))
    }
}

const TRAINING: [f64; 8] = [0.05, 0.5, 0.1, 2.0, 0.15, 1.5, 0.2, 0.7];

/// Requires the `exact` output for r = 0.1 and h = 1, in each of several packs.
fn check(model: &dyn Model, exact: f64) {
    let mut outputs = [0.0; 20];
    model.evaluator()(&[0.1, 1.0].repeat(20), &mut outputs).unwrap();
    assert!(outputs.iter().all(|output| (output - exact).abs() < 1e-4), "{outputs:?}");
}

#[test]
fn the_full_and_the_projected_model_see_a_pulse() {
    let problem = Lag(|time| f64::from((4.0..4.3).contains(&time)) / 0.3);
    let training = Training::new(&problem, &TRAINING, 5).unwrap();
    check(
        &training.pod_deim(&discretisation(), (2, 2), DormandPrince::new(CONTROL)).unwrap(),
        0.9250,
    );
    check(&problem.model(), 0.9250);
}

#[test]
fn the_inferred_model_follows_the_input_and_a_rate_in_f_or_refuses() {
    let training = Training::new(&Lag(f64::cos), &TRAINING, 200).unwrap();
    let infer = |terms: &[_]| {
        training.inferred(&discretisation(), 2, &Inference::continuous(terms.to_vec()), 1e-8)
    };
    let decay = (-1_f64).exp();
    let exact = decay + (0.1 * (10_f64.cos() - decay) + 10_f64.sin()) / 1.01;
    check(&infer(&[Term::Linear.times(0), Term::Input.into()]).unwrap(), exact);
    assert!(matches!(
        infer(&[Term::Linear.times(0), Term::Constant.into()]),
        Err(Error::UnseenInput)
    ));
}
