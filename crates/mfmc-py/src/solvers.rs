//! The built-in solvers, called directly.

use clap::ValueEnum;
use experiments::{Equation, Output};
use mfmc::Model;
use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyUntypedArrayMethods};
use pyo3::prelude::*;
use rayon::prelude::*;

use crate::arrays::{Matrix, Owned};
use crate::errors::invalid;
use crate::threads::compute;

/// The samples that a solver advances together, in SIMD lanes.
const PACK: usize = rom::pde_solvers::LANES;

pub(crate) fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(parameters, module)?)?;
    module.add_function(wrap_pyfunction!(solve, module)?)
}

fn parse(name: &str) -> PyResult<Equation> {
    Equation::from_str(name, true).map_err(|_| {
        let known = Equation::value_variants().iter().filter_map(ValueEnum::to_possible_value);
        let known = Vec::from_iter(known.map(|it| it.get_name().to_owned()));
        invalid(format!("{name:?} is not built in; choose from {known:?}"))
    })
}

/// The name and the default of each of an equation's parameters.
#[pyfunction]
fn parameters(equation: &str) -> PyResult<Vec<(&'static str, f64)>> {
    let equation = parse(equation)?;
    let defaults = equation.default_parameters().iter().copied();
    Ok(equation.parameter_names().iter().copied().zip(defaults).collect())
}

/// A row of outputs for each row of all the parameters: the integral, or the final `field`.
#[pyfunction]
fn solve<'py>(
    rows: Matrix<'py>,
    equation: &str,
    nodes: Option<usize>,
    field: bool,
) -> PyResult<Owned<'py>> {
    let equation = parse(equation)?;
    let mut model =
        equation.model().with_output(if field { Output::Field } else { Output::Integral });
    if let Some(nodes) = nodes {
        model = model.with_nodes(nodes);
    }
    // A grid that the solver refuses must not size the outputs.
    model.evaluator()(&[], &mut []).map_err(invalid)?;
    let (inputs, dimension) = (rows.as_slice()?, equation.parameter_names().len());
    let shape = (rows.shape()[0], model.outputs());
    let mut outputs = vec![0.0; shape.0 * shape.1];
    let packs = inputs.par_chunks(PACK * dimension).zip(outputs.par_chunks_mut(PACK * shape.1));
    let run = |evaluator: &mut mfmc::Evaluator<'_>, (inputs, outputs)| evaluator(inputs, outputs);
    compute(rows.py(), || packs.try_for_each_init(|| model.evaluator(), run))?.map_err(invalid)?;
    Ok(Array2::from_shape_vec(shape, outputs).expect("the sizes agree").into_pyarray(rows.py()))
}
