//! Models that release 0.1.0 saved still open, and give the values that they gave then.
//!
//! That release wrote all of the folder `version-1`, with the calls below behind `values.json`.
//! Never write those files again: a new format gets a folder of its own.

use std::collections::BTreeMap;

use rom::faer::{Mat, MatRef};
use rom::opinf::{Batch, Model};
use rom::pde_solvers::{Control, DormandPrince};
use rom::{
    Complex64, ConservingNls, Deim, Focusing, ParameterDeim, Pod, PodDeim, Pointwise, Save, Scalar,
};

use crate::common::{assert_close, scalar};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/rom/version-1");

fn load<M: Save>(name: &str) -> M {
    M::load(format!("{FOLDER}/{name}.rom")).unwrap()
}

fn probe<T: Scalar>(rows: usize) -> Mat<T> {
    Mat::from_fn(rows, 1, |row, _| scalar(0.5 * (row as f64).cos(), 0.3 * (row as f64).sin()))
}

fn parts<T: Scalar>(column: MatRef<'_, T>) -> Vec<f64> {
    bytemuck::cast_slice(column.to_owned().col_as_slice(0)).to_vec()
}

fn pod<T: Scalar>(name: &str) -> Vec<f64> {
    let pod: Pod<T> = load(name);
    let coordinates = pod.compress(probe(pod.basis().nrows()).as_ref()).unwrap();
    let state = pod.reconstruct(coordinates.as_ref()).unwrap();
    [pod.singular_values(), &parts(state.as_ref())].concat()
}

fn deim<T: Scalar>(name: &str) -> Vec<f64> {
    let deim: Deim<T> = load(name);
    let whole = deim.interpolate(probe(deim.points().len()).as_ref()).unwrap();
    [vec![deim.amplification()], parts(whole.as_ref())].concat()
}

fn parameter_deim(name: &str) -> Vec<f64> {
    let model: ParameterDeim = load(name);
    [0.0, 0.37, 1.0].map(|parameter| model.predict(parameter).unwrap()).into()
}

/// F(y) = −y³, u(t) = sin t, and 1.5 times the linear operator.
struct Cubic;

impl Pointwise<f64> for Cubic {
    fn nonlinear(&self, _node: usize, value: &mut [f64]) {
        value[0] = -value[0].powi(3);
    }

    fn input(&self, time: f64, input: &mut [f64]) {
        input[0] = time.sin();
    }

    fn linear_factor(&self) -> f64 {
        1.5
    }
}

fn pod_deim<T: Scalar>(name: &str, terms: impl Pointwise<f64>) -> Vec<f64> {
    let model: PodDeim<T> = load(name);
    let mut state = parts(probe::<T>(model.pod().basis().nrows()).as_ref());
    let mut solver = model.solver(terms, DormandPrince::new(Control::tolerance(1e-12)));
    solver.solve(&mut state, &[0.0, 0.5]).unwrap().check(0).unwrap();
    state
}

fn conserving(name: &str) -> Vec<f64> {
    let mut state = parts(probe::<Complex64>(16).as_ref());
    let mut solver = load::<ConservingNls>(name).solver(0.05).unwrap();
    solver.solve(&mut state, &[0.0, 0.5]).unwrap().check(0).unwrap();
    state
}

fn inferred(name: &str, inputs: usize) -> Vec<f64> {
    let model: Model = load(name);
    let (initial, inputs, parameters) = (probe(2), probe(inputs), Mat::full(1, 1, 1.3));
    let batch = Batch::new(initial.as_ref()).with_parameters(parameters.as_ref());
    let batch = batch.with_inputs(inputs.as_ref()).with_tolerance(1e-12);
    let prediction = model.predict(&batch, &[0.0, 0.5]).unwrap();
    [vec![model.lambda()], parts(prediction.final_states())].concat()
}

fn values(name: &str) -> Vec<f64> {
    match name {
        "pod" | "weighted-pod" => pod::<f64>(name),
        "complex-pod" => pod::<Complex64>(name),
        "deim" => deim::<f64>(name),
        "complex-deim" => deim::<Complex64>(name),
        "parameter-deim" => parameter_deim(name),
        "pod-deim" => pod_deim::<f64>(name, Cubic),
        "complex-pod-deim" => pod_deim::<Complex64>(name, Focusing),
        "conserving-nls" => conserving(name),
        "affine-inference" => inferred(name, 1),
        _ => inferred(name, 0),
    }
}

#[test]
fn every_kind_of_model_from_version_1_gives_its_values() {
    let text = std::fs::read_to_string(format!("{FOLDER}/values.json")).unwrap();
    let expected: BTreeMap<String, Vec<f64>> = serde_json::from_str(&text).unwrap();
    assert_eq!(expected.len(), 13);
    for (name, expected) in expected {
        assert_close(&values(&name), &expected, 1e-9);
    }
}
