//! The full solvers as models of a case's inputs.

mod burgers;
mod nls;

pub use burgers::BurgersModel;
use mfmc::{Evaluator, Model, ModelInfo, Models, Request, Runner, Stream};
pub use nls::{InitialWaves, NlsModel};

use crate::{Equation, Result};

/// What a full model returns for a sample.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Output {
    /// The case's integral of the final state.
    Integral,
    /// The final state at every node: |u| for the Schrödinger equation.
    Field,
}

/// The full model of either equation. A sample that it cannot solve gives NaN.
#[derive(Debug, Clone)]
pub enum FullModel {
    /// A Schrödinger case.
    Nls(NlsModel),
    /// A Burgers case.
    Burgers(BurgersModel),
}

impl FullModel {
    /// The same model with another output.
    pub fn with_output(mut self, output: Output) -> Self {
        match &mut self {
            Self::Nls(model) => model.output = output,
            Self::Burgers(model) => model.output = output,
        }
        self
    }

    fn inner(&self) -> &dyn Model {
        match self {
            Self::Nls(model) => model,
            Self::Burgers(model) => model,
        }
    }
}

impl Model for FullModel {
    fn evaluator(&self) -> Evaluator<'_> {
        self.inner().evaluator()
    }

    fn outputs(&self) -> usize {
        self.inner().outputs()
    }

    fn info(&self) -> ModelInfo {
        ModelInfo { name: Some("full model".into()), ..ModelInfo::default() }
    }
}

impl Equation {
    /// Solves the full model for each row of parameters, on all threads.
    pub fn solve(self, rows: &[[f64; 3]]) -> Vec<pde_solvers::Result<f64>> {
        match self {
            Self::Nls => nls::solve(rows),
            Self::Burgers => burgers::solve(rows),
        }
    }
}

/// A model's outputs for rows of `dimension` inputs, computed on all threads.
pub(crate) fn evaluate(model: &dyn Model, inputs: &[f64], dimension: usize) -> Result<Vec<f64>> {
    let samples = inputs.len() / dimension;
    let mut outputs = vec![0.0; samples * model.outputs()];
    let request = Request { model: 0, stream: Stream::PILOT, indices: 0..samples as u64 };
    Models::new(&[model])?.fetch(&request, inputs, &mut outputs)?;
    Ok(outputs)
}
