//! Reduced models of the Schrödinger cases.

#[cfg(test)]
mod tests;
mod training;

use faer::Mat;
use mfmc::{Evaluator, Model, ModelInfo};
use pde_solvers::{
    Complex64, Control, DormandPrince, Integrator, LANES, Lanes, Real, System, simd,
};
use rom::{ConservingNls, Focusing, PodDeim, ReducedSolver};
pub use training::{NlsTraining, Size};

use crate::{InitialWaves, NlsModel, Output, Result};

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
    /// If the sample or the times are not valid, or the model diverges.
    pub fn trajectory(&self, sample: &[f64], times: &[f64]) -> Result<Mat<Complex64>> {
        let wave = InitialWaves::new(self.full.case, &self.full.problem).wave(sample)?;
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
        let NlsModel { case, problem, .. } = &self.full;
        let waves = InitialWaves::new(*case, problem);
        let mut wave = vec![[Lanes::ZERO; 2]; problem.nodes];
        let (dimension, width) = (case.dimension(), self.outputs());
        let (mut samples, mut rows) = (Vec::new(), vec![0.0; LANES * width]);
        Box::new(move |inputs, outputs| {
            // A pack waits for its slowest lane, and like offsets take like numbers of steps.
            let mut order: Vec<usize> = (0..inputs.len() / dimension).collect();
            order.sort_by(|a, b| inputs[a * dimension].total_cmp(&inputs[b * dimension]));
            for pack in order.chunks(LANES) {
                samples.clear();
                samples.extend(pack.iter().flat_map(|row| &inputs[row * dimension..][..dimension]));
                waves.fill_lanes(&samples, &mut wave);
                // A sample that failed is NaN by now, which is all that the estimator needs.
                let _ = solver.solve(wave.as_flattened_mut(), &[0.0, problem.final_time])?;
                self.write_outputs(&wave, &mut rows);
                for (row, values) in pack.iter().zip(rows.chunks(width)) {
                    outputs[row * width..][..width].copy_from_slice(values);
                }
            }
            Ok(())
        })
    }

    /// Writes a row of outputs for each lane.
    fn write_outputs(&self, wave: &[[Lanes; 2]], rows: &mut [f64]) {
        simd(
            #[inline(always)]
            || match self.full.output {
                Output::Integral => {
                    let mut sum = Lanes::ZERO;
                    for value in wave {
                        sum += modulus(value);
                    }
                    rows.copy_from_slice(&(sum * self.full.problem.spacing()).0);
                }
                Output::Field => {
                    for (node, value) in wave.iter().enumerate() {
                        let column = rows[node..].iter_mut().step_by(wave.len());
                        column.zip(modulus(value).0).for_each(|(slot, value)| *slot = value);
                    }
                }
            },
        );
    }
}

#[inline(always)]
fn modulus(&[real, imaginary]: &[Lanes; 2]) -> Lanes {
    real.mul_add(real, imaginary * imaginary).sqrt()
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
