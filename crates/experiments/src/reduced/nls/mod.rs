//! Reduced models of the Schrödinger cases.

#[cfg(test)]
mod tests;
mod training;

use faer::Mat;
use mfmc::{Evaluator, Model, ModelInfo};
use pde_solvers::{Complex64, Control, DormandPrince, Integrator, Lanes, System};
use rom::{ConservingNls, Focusing, PodDeim, ReducedSolver};
pub use training::{NlsTraining, Size};

use crate::{NlsModel, Output, Result};

/// The most steps that a POD-DEIM sample may try before it counts as diverged.
const MAX_STEPS: usize = 2000;

/// A reduced model as a model of its case's inputs. A sample that diverges gives NaN.
#[derive(Debug, Clone)]
pub struct ReducedNls {
    /// The model that it stands in for, whose case and output it shares.
    full: NlsModel,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    PodDeim { model: Box<PodDeim<Complex64>>, control: Control },
    Conserving { model: ConservingNls, step: f64 },
}

impl ReducedNls {
    /// The same model with another output.
    pub fn with_output(mut self, output: Output) -> Self {
        self.full.output = output;
        self
    }

    /// The reconstructed wave of one sample, with a column for each of `times`.
    ///
    /// # Errors
    /// If the times are not valid, or the model diverges.
    pub fn trajectory(&self, sample: &[f64], times: &[f64]) -> Result<Mat<Complex64>> {
        let wave = self.full.wave(sample);
        let initial = faer::ColRef::from_slice(&wave).as_mat();
        let mut trajectories = match &self.kind {
            Kind::PodDeim { model, control } => {
                let mut solver = model.solver(Focusing, DormandPrince::<Lanes>::new(*control));
                solver.predict(initial, times, |_, _| {})?
            }
            Kind::Conserving { model, step } => {
                model.solver::<Lanes>(*step)?.predict(initial, times, |_, _| {})?
            }
        };
        Ok(trajectories.remove(0)?)
    }

    fn evaluator_with<S, I>(&self, mut solver: ReducedSolver<S, I>) -> Evaluator<'_>
    where
        S: System<Value = Lanes> + Send + 'static,
        I: Integrator<S> + Send + 'static,
    {
        let times = [0.0, self.full.problem.final_time];
        mfmc_pde::evaluator(&self.full, move |(), state| {
            Ok(solver.solve(state, &times).map(drop)?)
        })
    }
}

impl Model for ReducedNls {
    fn evaluator(&self) -> Evaluator<'_> {
        match &self.kind {
            Kind::PodDeim { model, control } => {
                self.evaluator_with(model.solver(Focusing, DormandPrince::new(*control)))
            }
            Kind::Conserving { model, step } => {
                self.evaluator_with(model.solver(*step).expect("training checked the step"))
            }
        }
    }

    fn outputs(&self) -> usize {
        self.full.outputs()
    }

    fn info(&self) -> ModelInfo {
        let (kind, rank, points) = match &self.kind {
            Kind::PodDeim { model, .. } => ("POD-DEIM", model.pod().rank(), model.points()),
            Kind::Conserving { model, .. } => ("conserving POD", model.rank(), model.points()),
        };
        let name = format!("{kind}, {rank} modes, {} points", points.len());
        ModelInfo { name: Some(name), ..ModelInfo::default() }
    }
}
