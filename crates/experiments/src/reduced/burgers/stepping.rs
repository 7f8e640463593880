//! A reduced Burgers model that steps in time.

use faer::{Mat, MatRef};
use mfmc::{Evaluator, Model, ModelInfo};
use pde_solvers::{BurgersParameters, LANES};
use rom::Pod;
use rom::opinf::{self, Batch, Prediction};

use crate::{BurgersModel, Case, Result};

/// A reduced model of a Burgers case, from [`Training`](super::Training).
#[derive(Debug, Clone)]
pub struct ReducedBurgers {
    /// The error allowed in a time step. It starts at a value that suits the rank.
    pub tolerance: f64,
    full: BurgersModel,
    name: String,
    pod: Pod,
    dynamics: opinf::Model,
    /// What the left boundary value, and then each mode, adds to the output.
    shares: (f64, Vec<f64>),
}

/// u = (μ·left, μ·right, left², right²).
pub(super) fn boundary_inputs(sample: &BurgersParameters) -> [f64; 4] {
    let BurgersParameters { viscosity, left, right } = *sample;
    [viscosity * left, viscosity * right, left * left, right * right]
}

/// The values on all the nodes.
fn profile<'a>(left: f64, interior: impl Iterator<Item = &'a f64>, right: f64) -> Vec<f64> {
    [left].into_iter().chain(interior.copied()).chain([right]).collect()
}

impl ReducedBurgers {
    pub(super) fn new(case: Case, method: &str, pod: Pod, dynamics: opinf::Model) -> Self {
        let full = BurgersModel::new(case);
        let boundary = full.integral(&profile(1.0, vec![0.0; pod.basis().nrows()].iter(), 0.0));
        let modes =
            pod.basis().col_iter().map(|mode| full.integral(&profile(0.0, mode.iter(), 0.0)));
        Self {
            tolerance: 0.1_f64.powf(1.0 + pod.rank() as f64 / 5.0),
            name: format!("{method}, rank {}", pod.rank()),
            shares: (boundary, modes.collect()),
            full,
            pod,
            dynamics,
        }
    }

    /// The solution for `sample` on all the nodes, at each of `times`, which start at 0.
    pub fn profiles(&self, sample: BurgersParameters, times: &[f64]) -> Result<Vec<Vec<f64>>> {
        sample.validate()?;
        let prediction = self.predict(&[sample], times)?;
        let coordinates = prediction.states(0).expect("the batch has one sample");
        let states = self.pod.reconstruct(coordinates)?;
        Ok(states
            .col_iter()
            .map(|state| profile(sample.left, state.iter(), sample.right))
            .collect())
    }

    fn evaluate(&self, inputs: &[f64], outputs: &mut [f64]) -> rom::Result<()> {
        let case = self.full.case;
        let rows = inputs.chunks_exact(case.dimension());
        let samples: Vec<_> = rows.map(|row| case.burgers_parameters(row)).collect();
        let prediction = self.predict(&samples, &[0.0, self.full.problem.final_time])?;
        let (boundary, modes) = &self.shares;
        let ends = prediction.final_states().col_iter().zip(&samples);
        for (output, (state, sample)) in outputs.iter_mut().zip(ends) {
            let interior: f64 = state.iter().zip(modes).map(|(q, share)| q * share).sum();
            *output = boundary * sample.left + interior;
        }
        Ok(())
    }

    fn predict(&self, samples: &[BurgersParameters], times: &[f64]) -> rom::Result<Prediction> {
        let rest = MatRef::from_repeated_ref(&0.0, self.pod.rank(), samples.len());
        let viscosities = Mat::from_fn(1, samples.len(), |_, k| samples[k].viscosity);
        let inputs = Mat::from_fn(4, samples.len(), |i, k| boundary_inputs(&samples[k])[i]);
        let batch =
            Batch::new(rest).with_parameters(viscosities.as_ref()).with_inputs(inputs.as_ref());
        self.dynamics.predict_each(&batch.with_tolerance(self.tolerance), times)
    }
}

impl Model for ReducedBurgers {
    fn evaluator(&self) -> Evaluator<'_> {
        Box::new(|inputs, outputs| {
            // One pack at a time stays on this thread, so the measured cost is that of one core.
            let packs = inputs.chunks(LANES * self.full.case.dimension());
            for (inputs, outputs) in packs.zip(outputs.chunks_mut(LANES)) {
                self.evaluate(inputs, outputs)?;
            }
            Ok(())
        })
    }

    fn info(&self) -> ModelInfo {
        ModelInfo { name: Some(self.name.clone()), ..ModelInfo::default() }
    }
}
