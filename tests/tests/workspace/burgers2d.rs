//! The two-dimensional Burgers case against converged values, and against the continuum.

use experiments::{Burgers2dModel, Equation};
use mfmc::Model;

/// The viscosity and the twelve coefficients.
const ROWS: [[f64; 13]; 3] = [
    [0.02, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
    [0.01, 0.5, -1.2, 0.3, 0.8, -0.7, 1.1, 0.2, -0.4, 1.5, -0.6, 0.9, -1.3],
    [0.027, -1.4, 0.6, 1.0, -0.3, 0.4, -0.9, 1.7, 0.1, -0.8, 1.2, -0.5, 0.7],
];
/// Their outputs on 256 × 256 nodes, by classical Runge–Kutta steps that are converged to 3e-12.
const CONVERGED: [f64; 3] = [0.18076570380094273, 0.23517298676586043, 0.13408555516364865];
/// Those of the continuum, by the Cole–Hopf transform and quadrature of the heat kernel.
const CONTINUUM: [f64; 3] = [0.1806897819556385, 0.23490719364683432, 0.13405784756846695];

fn solve(side: usize, row: &[f64]) -> f64 {
    let mut output = [0.0];
    Burgers2dModel::default().with_side(side).evaluator()(row, &mut output).unwrap();
    output[0]
}

#[test]
fn outputs_are_converged_in_time_and_approach_the_continuum_at_second_order() {
    let outputs = Equation::Burgers2d.solve(ROWS.as_flattened()).unwrap();
    for (index, fine) in outputs.into_iter().map(Result::unwrap).enumerate() {
        assert!((fine / CONVERGED[index] - 1.0).abs() < 1e-6, "row {index}: {fine}");
        let ratio = (solve(128, &ROWS[index]) - CONTINUUM[index]) / (fine - CONTINUUM[index]);
        assert!((ratio.log2() - 2.0).abs() < 0.05, "row {index}: {ratio}");
    }
}

#[test]
fn a_bad_viscosity_is_named() {
    let mut row = ROWS[0];
    row[0] = -0.01;
    let error = Equation::Burgers2d.solve(&row).unwrap().remove(0).unwrap_err();
    assert!(error.to_string().contains("viscosity must be positive"));
}
