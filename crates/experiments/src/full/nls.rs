//! The Schrödinger solver as a model, and the initial waves of its cases.

use std::f64::consts::TAU;

use mfmc::{Evaluator, Model};
use pde_solvers::{Complex64, Lanes, Nls, NlsSolver, Real, Result, simd};
use rayon::prelude::*;

use crate::case::FIELD_MODES;
use crate::{Case, Output};

/// The standard deviation of the random field at any point.
const FIELD_STD_DEV: f64 = 0.02;

/// The most steps that a sample of the paper's case takes. Large offsets are chaotic: no number of
/// steps makes a single output converge there, and more steps hardly change the statistics.
const CHAOTIC_STEPS: f64 = 200.0;

/// Turns a case's inputs into the wave at t = 0.
#[derive(Debug, Clone)]
pub struct InitialWaves {
    case: Case,
    problem: Nls,
    /// What each input of the random field adds at the nodes: sⱼ cos kⱼx, then sⱼ sin kⱼx.
    shapes: Vec<Vec<f64>>,
}

impl InitialWaves {
    /// The waves of `case` on the grid of `problem`.
    pub fn new(case: Case, problem: &Nls) -> Self {
        let modes = if case == Case::NlsField { FIELD_MODES } else { 0 };
        let numbers = (1..=modes).map(|j| TAU * j as f64 / problem.length);
        let spectrum: Vec<_> = numbers.map(|k| (k, (-0.25 * k * k).exp())).collect();
        let norm = spectrum.iter().map(|(_, weight)| weight * weight).sum::<f64>().sqrt();

        let mut shapes = Vec::new();
        for wave in [f64::cos, f64::sin] {
            for &(k, weight) in &spectrum {
                let size = FIELD_STD_DEV * weight / norm;
                shapes.push(problem.positions().map(|x| size * wave(k * x)).collect());
            }
        }
        Self { case, problem: problem.clone(), shapes }
    }

    /// The wave for one sample of the case's inputs.
    ///
    /// # Errors
    /// If a parameter is not finite, or the width is not positive.
    pub fn wave(&self, sample: &[f64]) -> Result<Vec<Complex64>> {
        let [offset, amplitude, width] = self.case.parameters(sample);
        let mut wave = self.problem.soliton(offset, amplitude, width)?;
        for (shape, coefficient) in self.shapes.iter().zip(sample) {
            wave.iter_mut().zip(shape).for_each(|(u, value)| u.re += coefficient * value);
        }
        Ok(wave)
    }

    /// Writes the waves of up to a pack of `samples`, one to a lane. Spare lanes repeat the
    /// last. The exponentials in sech form a geometric series along the grid, so it takes only two.
    pub(crate) fn fill_lanes(&self, samples: &[f64], wave: &mut [[Lanes; 2]]) {
        let dimension = self.case.dimension();
        let last = samples.len() / dimension - 1;
        let row = |lane: usize| &samples[lane.min(last) * dimension..][..dimension];
        let [offset, amplitude, width] =
            [0, 1, 2].map(|index| Lanes::from_fn(|lane| self.case.parameters(row(lane))[index]));
        let ratio = width.map(|width| (self.problem.spacing() / width).exp());
        let mut rising = width.map(|width| (-0.5 * self.problem.length / width).exp());
        simd(
            #[inline(always)]
            || {
                for value in wave.iter_mut() {
                    let sech = (rising + rising) / (rising * rising + 1.0);
                    *value = [amplitude.mul_add(sech, offset), Lanes::ZERO];
                    rising = rising * ratio;
                }
                for (input, shape) in self.shapes.iter().enumerate() {
                    let coefficient = Lanes::from_fn(|lane| row(lane)[input]);
                    for ([real, _], &value) in wave.iter_mut().zip(shape) {
                        *real = coefficient.mul_add(Lanes::splat(value), *real);
                    }
                }
            },
        );
    }

    fn solve(&self, solver: &mut NlsSolver, sample: &[f64]) -> Result<Vec<Complex64>> {
        let mut wave = self.wave(sample)?;
        solver.solve(&mut wave)?;
        Ok(wave)
    }
}

/// The Schrödinger solver on a case's inputs. Change `problem` for a coarser model.
#[derive(Debug, Clone)]
pub struct NlsModel {
    /// The case that gives the inputs their meaning.
    pub case: Case,
    /// The grid and the steps.
    pub problem: Nls,
    /// What a sample returns.
    pub output: Output,
}

impl NlsModel {
    /// The case's high-fidelity model.
    pub fn new(case: Case) -> Self {
        let mut problem = Nls::default();
        if case == Case::Nls {
            problem.min_step = problem.final_time / CHAOTIC_STEPS;
        }
        Self { case, problem, output: Output::Integral }
    }
}

impl Model for NlsModel {
    fn evaluator(&self) -> Evaluator<'_> {
        let mut solver = self.problem.solver();
        let waves = InitialWaves::new(self.case, &self.problem);
        Box::new(move |inputs, outputs| {
            let solver = solver.as_mut().map_err(|error| error.clone())?;
            let samples = inputs.chunks_exact(self.case.dimension());
            for (sample, row) in samples.zip(outputs.chunks_exact_mut(self.outputs())) {
                match (waves.solve(solver, sample), self.output) {
                    (Ok(wave), Output::Integral) => row[0] = self.problem.integral(&wave),
                    (Ok(wave), Output::Field) => {
                        row.iter_mut().zip(wave).for_each(|(value, u)| *value = u.norm());
                    }
                    (Err(_), _) => row.fill(f64::NAN),
                }
            }
            Ok(())
        })
    }

    fn outputs(&self) -> usize {
        match self.output {
            Output::Integral => 1,
            Output::Field => self.problem.nodes,
        }
    }
}

pub(super) fn solve(rows: &[[f64; 3]]) -> Vec<Result<f64>> {
    let problem = Nls::default();
    let waves = InitialWaves::new(Case::Nls3, &problem);
    rows.par_iter()
        .map_init(
            || problem.solver().expect("the default problem is valid"),
            |solver, row| Ok(problem.integral(&waves.solve(solver, row)?)),
        )
        .collect()
}
