//! Operator inference.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use numpy::ndarray::Array3;
use numpy::{IntoPyArray, PyArray3, PyReadonlyArray1};
use pyo3::prelude::*;
use rom::Save;
use rom::opinf::{Batch, Block, Inference, Model, Regularisation, Stencil, Term, Trajectory};

use super::attempt;
use crate::arrays::{Matrix, Owned, optional, owned, view};
use crate::errors::{invalid, of_rom};

const TERMS: [(&str, Term); 6] = [
    ("constant", Term::Constant),
    ("linear", Term::Linear),
    ("quadratic", Term::Quadratic),
    ("cubic", Term::Cubic),
    ("input", Term::Input),
    ("bilinear", Term::Bilinear),
];

fn term(name: &str) -> PyResult<Term> {
    let known = TERMS.iter().find(|(known, _)| *known == name).map(|&(_, term)| term);
    known.ok_or_else(|| invalid(format!("{name:?} is not one of {:?}", TERMS.map(|it| it.0))))
}

/// A term's name, and the parameter that multiplies it.
type Named = (String, Option<usize>);

fn block((name, parameter): &Named) -> PyResult<Block> {
    term(name).map(|term| parameter.map_or(term.into(), |index| term.times(index)))
}

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Solution<'py> {
    times: PyReadonlyArray1<'py, f64>,
    states: Matrix<'py>,
    inputs: Option<Matrix<'py>>,
    parameters: Vec<f64>,
    derivatives: Option<Matrix<'py>>,
}

fn trajectories<'a>(solutions: &'a [Solution<'_>]) -> PyResult<Vec<Trajectory<'a>>> {
    let trajectory = |it: &'a Solution<'_>| {
        let mut trajectory = Trajectory::new(it.times.as_slice()?, view(&it.states)?);
        if let Some(inputs) = optional(&it.inputs)? {
            trajectory = trajectory.with_inputs(inputs);
        }
        if let Some(derivatives) = optional(&it.derivatives)? {
            trajectory = trajectory.with_derivatives(derivatives);
        }
        Ok(trajectory.with_parameters(&it.parameters))
    };
    solutions.iter().map(trajectory).collect()
}

/// The keyword arguments of `OperatorInference.fit`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct FitSettings {
    terms: Vec<Named>,
    discrete: bool,
    regularisation: Option<Lambda>,
    penalties: BTreeMap<String, f64>,
    stencil: String,
    order: usize,
    horizon: f64,
    interpolated: bool,
    bounded: Option<f64>,
}

#[derive(FromPyObject)]
enum Lambda {
    Among(Vec<f64>),
    Fixed(f64),
}

impl FitSettings {
    fn read(self) -> PyResult<Inference> {
        let blocks = self.terms.iter().map(block).collect::<PyResult<Vec<_>>>()?;
        let form = if self.discrete { Inference::discrete } else { Inference::continuous };
        let stencil = match &*self.stencil {
            "nearest" => Stencil::Nearest,
            "central" => Stencil::Central,
            "backward" => Stencil::Backward,
            "forward" => Stencil::Forward,
            _ => return Err(invalid("`stencil` is nearest, central, backward or forward")),
        };
        let regularisation = match self.regularisation {
            Some(Lambda::Among(values)) => Regularisation::Among(values),
            Some(Lambda::Fixed(value)) => Regularisation::Fixed(value),
            None => Regularisation::Automatic,
        };
        let mut inference = form(blocks).stencil(stencil(self.order));
        inference = inference.regularisation(regularisation).horizon(self.horizon);
        for (name, weight) in self.penalties {
            inference = inference.penalty(term(&name)?, weight);
        }
        if self.interpolated {
            inference = inference.interpolated();
        }
        Ok(self.bounded.into_iter().fold(inference, Inference::bounded))
    }
}

/// The arguments of `OperatorInference.predict`.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Samples<'py> {
    initial: Matrix<'py>,
    times: Vec<f64>,
    parameters: Option<Matrix<'py>>,
    inputs: Option<Matrix<'py>>,
    input_function: Option<Py<PyAny>>,
    tolerance: Option<f64>,
    absolute_tolerance: Option<f64>,
    longest_step: Option<f64>,
    breakpoints: Vec<f64>,
    extrapolate: bool,
    strict: bool,
}

impl Samples<'_> {
    fn batch(&self) -> PyResult<Batch<'_>> {
        let mut batch = Batch::new(view(&self.initial)?).with_breakpoints(&self.breakpoints);
        batch = optional(&self.parameters)?.into_iter().fold(batch, Batch::with_parameters);
        batch = optional(&self.inputs)?.into_iter().fold(batch, Batch::with_inputs);
        batch = self.tolerance.into_iter().fold(batch, Batch::with_tolerance);
        batch = self.absolute_tolerance.into_iter().fold(batch, Batch::with_absolute_tolerance);
        batch = self.longest_step.into_iter().fold(batch, Batch::with_longest_step);
        Ok(if self.extrapolate { batch.allow_extrapolation() } else { batch })
    }
}

/// Asks a Python function for a sample's inputs at a time.
fn ask(function: &Py<PyAny>, sample: usize, time: f64, inputs: &mut [f64]) -> PyResult<()> {
    let given: Vec<f64> = Python::attach(|py| function.bind(py).call1((sample, time))?.extract())?;
    if given.len() != inputs.len() {
        let (given, wanted) = (given.len(), inputs.len());
        return Err(invalid(format!("`inputs` gave {given} values, and the model has {wanted}")));
    }
    inputs.copy_from_slice(&given);
    Ok(())
}

#[pyclass(frozen, module = "mfmc._native")]
pub(super) struct Inferred(Model);

saved_methods!(Inferred {
    #[staticmethod]
    fn fit(
        py: Python<'_>,
        training: Vec<Solution<'_>>,
        validation: Vec<Solution<'_>>,
        settings: FitSettings,
    ) -> PyResult<Self> {
        let (training, validation) = (trajectories(&training)?, trajectories(&validation)?);
        let inference = settings.read()?;
        attempt(py, || inference.fit_validated(&training, &validation)).map(Self)
    }

    #[staticmethod]
    fn from_operators(operators: Vec<(Named, Matrix<'_>)>, ranges: Vec<[f64; 2]>) -> PyResult<Self> {
        let operators = operators.iter().map(|(name, matrix)| Ok((block(name)?, view(matrix)?)));
        Model::from_operators(&operators.collect::<PyResult<Vec<_>>>()?, &ranges)
            .map(Self)
            .map_err(of_rom)
    }

    fn rank(&self) -> usize {
        self.0.rank()
    }

    fn regularisation(&self) -> f64 {
        self.0.lambda()
    }

    fn operator<'py>(&self, py: Python<'py>, name: &str, at: Vec<f64>) -> PyResult<Owned<'py>> {
        Ok(owned(py, self.0.operator_at(term(name)?, &at).map_err(of_rom)?.as_ref()))
    }

    /// The states by sample, then time, then coordinate.
    fn predict<'py>(&self, samples: Samples<'py>) -> PyResult<Bound<'py, PyArray3<f64>>> {
        let (py, function, raised) = (samples.initial.py(), &samples.input_function, OnceLock::new());
        let inputs = |sample: usize, time: f64, inputs: &mut [f64]| {
            // NaN ends a sample, so an exception soon ends them all.
            inputs.fill(f64::NAN);
            if let Some(function) = function.as_ref().filter(|_| raised.get().is_none()) {
                drop(ask(function, sample, time, inputs).map_err(|error| raised.set(error)));
            }
        };
        let mut batch = samples.batch()?;
        if function.is_some() {
            batch = batch.with_input_function(&inputs);
        }
        let predict = if samples.strict { Model::predict } else { Model::predict_each };
        let times = &samples.times;
        let prediction = attempt(py, || predict(&self.0, &batch, times));
        let prediction = raised.into_inner().map_or(prediction, Err)?;
        let shape = (view(&samples.initial)?.ncols(), times.len(), self.0.rank());
        let values = prediction.into_states();
        Ok(Array3::from_shape_vec(shape, values).expect("the sizes agree").into_pyarray(py))
    }
});
