//! The models of a problem whose solution is known.

use std::f64::consts::{PI, TAU};

use mfmc::Model;
use mfmc_pde::{Error, Problem, Training};
use pde_solvers::{
    Assembled, Control, Discretisation, DormandPrince, Lanes, PeriodicSquare, Real, Result, Solver,
    Terms,
};
use rom::opinf::{Inference, Term};

const CONTROL: Control = Control::tolerance(1e-9);

/// uₜ = κ Δu − u, which is linear.
#[derive(Clone, Default)]
struct Cooling<V>(V);

impl<V: Real> Terms for Cooling<V> {
    type Value = V;

    fn nonlinear(&self, _node: usize, _values: &[V], _out: &mut [V]) {}

    fn coefficient(&self, operator: usize) -> V {
        [self.0, V::splat(1.0)][operator]
    }
}

/// The inputs are κ and the size of u = cos 2πx. The outputs are u at the origin, and the size.
#[derive(Clone)]
struct Heat(PeriodicSquare);

impl Heat {
    fn discretisation(&self) -> Result<Discretisation> {
        let decay = (0..self.0.nodes()).map(|node| (node, node, -1.0));
        Discretisation::new(self.0.nodes(), 1)?
            .with_operator(self.0.laplacian(0))?
            .with_operator(decay)
    }
}

impl Problem for Heat {
    type Value = Lanes;
    type Terms<V: Real> = Cooling<V>;

    fn inputs(&self) -> usize {
        2
    }

    fn outputs(&self) -> usize {
        2
    }

    fn dimension(&self) -> usize {
        self.0.nodes()
    }

    fn final_time(&self) -> f64 {
        1.0
    }

    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) -> Cooling<V> {
        for (node, value) in state.iter_mut().enumerate() {
            *value = inputs[1] * (TAU * self.0.position(node)[0]).cos();
        }
        Cooling(inputs[0])
    }

    fn output<V: Real>(&self, inputs: &[V], state: &[V], outputs: &mut [V]) {
        outputs.copy_from_slice(&[state[0], inputs[1]]);
    }

    fn solver(&self) -> Result<impl Solver<Value = Lanes, Terms = Cooling<Lanes>> + Send> {
        let system = Assembled::new(&self.discretisation()?, Cooling::default());
        Ok((system, DormandPrince::new(CONTROL)))
    }
}

/// Rows whose diffusivities are in no order.
fn samples(count: u32) -> Vec<f64> {
    let row = |k: u32| [0.01 + 0.04 * (0.618 * f64::from(k)).fract(), 1.0 + 0.1 * f64::from(k)];
    (0..count).flat_map(row).collect()
}

fn run(model: &dyn Model, samples: &[f64]) -> Vec<f64> {
    let mut outputs = vec![0.0; samples.len()];
    model.evaluator()(samples, &mut outputs).unwrap();
    outputs
}

#[test]
fn full_coarse_and_reduced_models_give_each_row_its_exact_output() {
    let (fine, coarse) = (Heat(PeriodicSquare { side: 8 }), Heat(PeriodicSquare { side: 4 }));
    let training = Training::new(&fine, &samples(10), 80).unwrap();
    let full = fine.discretisation().unwrap();
    let projected = training.pod_deim(&full, (3, 3), DormandPrince::new(CONTROL)).unwrap();
    let inference = Inference::continuous([Term::Linear.into(), Term::Linear.times(0)]);
    let inferred = training.inferred(&full, 3, &inference, 1e-9).unwrap();

    let models: [(&dyn Model, f64); 4] =
        [(&fine.model(), 8.0), (&coarse.model(), 4.0), (&projected, 8.0), (&inferred, 8.0)];
    let samples = samples(21);
    for (model, side) in models {
        for (row, outputs) in samples.chunks(2).zip(run(model, &samples).chunks(2)) {
            let rate = 1.0 + row[0] * (2.0 * side * (PI / side).sin()).powi(2);
            assert!((outputs[0] - row[1] * (-rate).exp()).abs() < 1e-6, "{:?}", model.info());
            assert_eq!(outputs[1], row[1]);
        }
        let outputs = run(model, &[0.02, f64::NAN, 0.02, 1.0, f64::NAN, 1.0]);
        assert!(
            outputs.iter().map(|output| output.is_nan()).eq([true, true, false, false, true, true])
        );
    }
}

#[test]
fn a_failed_sample_is_nan_and_bad_input_is_named() {
    let (problem, rows) = (Heat(PeriodicSquare { side: 4 }), [0.02, 1.0, -1e3, 2.0]);
    let outputs = run(&problem.clone().model(), &rows);
    assert!(outputs[0].is_finite() && outputs[2].is_nan() && outputs[3].is_nan(), "{outputs:?}");
    let Err(Error::Training { inputs, reason }) = Training::new(&problem, &rows, 4) else {
        panic!("the second sample blows up");
    };
    assert!(
        inputs == rows[2..] && matches!(reason, pde_solvers::Error::Diverged { .. }),
        "{reason}"
    );
    for rows in [&[][..], &rows[..3]] {
        assert!(matches!(Training::new(&problem, rows, 4), Err(Error::Inputs { .. })));
    }
    assert!(Training::new(&problem, &rows[..2], 0).is_err());
    assert!(problem.model().evaluator()(&rows, &mut [0.0; 2]).is_err());
    assert!(Heat(PeriodicSquare { side: 0 }).model().evaluator()(&rows, &mut [0.0; 4]).is_err());
}
