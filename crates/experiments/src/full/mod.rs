//! The full solvers as models of a case's inputs.

mod burgers;
mod burgers2d;
mod nls;

use std::f64::consts::TAU;

pub use burgers::BurgersModel;
pub use burgers2d::Burgers2dModel;
pub(crate) use burgers2d::FIELD_SIDE;
use mfmc::{Evaluator, Model, ModelInfo};
pub use nls::NlsModel;
use pde_solvers::Real;
use rayon::prelude::*;

use crate::{Equation, Error, Result};

/// What a full model returns for a sample.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Output {
    /// The case's integral of the final state.
    #[default]
    Integral,
    /// The final state at every node: |u| for the Schrödinger equation, and in two dimensions the
    /// speed at 64 × 64 of the nodes.
    Field,
}

impl Output {
    fn count(self, nodes: usize) -> usize {
        if self == Self::Field { nodes } else { 1 }
    }
}

/// The cosine and the sine of so many equally spaced angles, from 0.
#[inline(always)]
fn circle(count: usize) -> Vec<[f64; 2]> {
    let mut circle = vec![[0.0; 2]; count];
    for (index, [cosine, sine]) in circle.iter_mut().enumerate() {
        (*sine, *cosine) = (TAU / count as f64 * index as f64).sine_cosine();
    }
    circle
}

macro_rules! run_the_full_solver {
    ($($problem:ty),*) => {$(
        impl Model for $problem {
            fn evaluator(&self) -> Evaluator<'_> {
                mfmc_pde::full_evaluator(self)
            }

            fn outputs(&self) -> usize {
                mfmc_pde::Problem::outputs(self)
            }
        }
    )*};
}
run_the_full_solver!(NlsModel, BurgersModel, Burgers2dModel);

/// The full model of any equation. A sample that it cannot solve gives NaN.
#[derive(Debug, Clone)]
pub enum FullModel {
    /// A Schrödinger case.
    Nls(NlsModel),
    /// A Burgers case.
    Burgers(BurgersModel),
    /// The two-dimensional Burgers case.
    Burgers2d(Burgers2dModel),
}

impl FullModel {
    /// The same model with another output.
    pub fn with_output(mut self, output: Output) -> Self {
        match &mut self {
            Self::Nls(model) => model.output = output,
            Self::Burgers(model) => model.output = output,
            Self::Burgers2d(model) => model.output = output,
        }
        self
    }

    /// The same model with so many nodes along each axis.
    pub fn with_nodes(mut self, nodes: usize) -> Self {
        match &mut self {
            Self::Nls(model) => model.problem.nodes = nodes,
            Self::Burgers(model) => model.problem.nodes = nodes,
            Self::Burgers2d(model) => model.problem.grid.side = nodes,
        }
        self
    }

    fn inner(&self) -> &dyn Model {
        match self {
            Self::Nls(model) => model,
            Self::Burgers(model) => model,
            Self::Burgers2d(model) => model,
        }
    }

    /// Why a `sample` gives no output.
    fn check(&self, sample: &[f64]) -> pde_solvers::Result<()> {
        match self {
            Self::Nls(model) => model.check(sample),
            Self::Burgers(model) => model.check(sample),
            Self::Burgers2d(model) => model.check(sample),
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
    ///
    /// # Errors
    /// If the values do not make whole rows. A row that cannot be solved has an error of its own.
    pub fn solve(self, rows: &[f64]) -> Result<Vec<pde_solvers::Result<f64>>> {
        let (model, width) = (self.model(), self.parameter_names().len());
        let outputs = evaluate(&model, rows, width)?;
        let explained = |(&output, row): (&f64, &[f64])| match output.is_nan() {
            true => model.check(row).map(|()| output),
            false => Ok(output),
        };
        Ok(outputs.par_iter().zip(rows.par_chunks(width)).map(explained).collect())
    }
}

/// A model's outputs for rows of `dimension` inputs, computed on all threads.
pub(crate) fn evaluate(model: &dyn Model, inputs: &[f64], dimension: usize) -> Result<Vec<f64>> {
    /// Several shares for each thread even out their work.
    const SHARES: usize = 4;
    let (samples, width) = (inputs.len().div_ceil(dimension), model.outputs());
    let share = samples.div_ceil(SHARES * rayon::current_num_threads()).max(1);
    let mut outputs = vec![0.0; samples * width];
    let shares = inputs.par_chunks(share * dimension).zip(outputs.par_chunks_mut(share * width));
    let run = |evaluator: &mut Evaluator, (inputs, outputs)| evaluator(inputs, outputs);
    shares.try_for_each_init(|| model.evaluator(), run).map_err(Error::Model)?;
    Ok(outputs)
}
