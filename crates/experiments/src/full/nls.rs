//! The Schrödinger cases as problems.

use std::f64::consts::TAU;

use bytemuck::cast_slice_mut;
use mfmc_pde::Problem;
use pde_solvers::{Complex64, Nls, Real, Result, Solver};

use super::circle;
use crate::case::FIELD_MODES;
use crate::{Case, Output};

/// The standard deviation of the random field at any point.
const FIELD_STD_DEV: f64 = 0.02;

/// The most steps that a sample of the paper's case takes. Large offsets are chaotic: no number of
/// steps makes a single output converge there, and more steps hardly change the statistics.
const CHAOTIC_STEPS: f64 = 200.0;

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

    /// The wave at t = 0 for one sample of the case's inputs.
    pub fn wave(&self, sample: &[f64]) -> Vec<Complex64> {
        let mut wave = vec![Complex64::ZERO; self.problem.nodes];
        self.set_up::<f64>(sample, cast_slice_mut(&mut wave));
        wave
    }

    /// Why the solver gives no output for a `sample`.
    pub(super) fn check(&self, sample: &[f64]) -> Result<()> {
        let [offset, amplitude, width] = self.case.parameters(sample);
        self.problem.soliton(offset, amplitude, width)?;
        self.problem.solver()?.solve(&mut self.wave(sample)).map(drop)
    }

    /// Adds Σⱼ sⱼ (aⱼ cos kⱼx + bⱼ sin kⱼx), where `inputs` holds the aⱼ and then the bⱼ.
    #[inline(always)]
    fn add_field<V: Real>(&self, inputs: &[V], wave: &mut [[V; 2]]) {
        let weight = |j: usize| (-0.25 * (TAU * j as f64 / self.problem.length).powi(2)).exp();
        let norm = (1..=FIELD_MODES).map(|j| weight(j).powi(2)).sum::<f64>().sqrt();
        let (nodes, circle) = (wave.len(), circle(wave.len()));
        for j in 1..=FIELD_MODES {
            // The grid starts half a period before x = 0.
            let size = FIELD_STD_DEV * weight(j) / norm * if j % 2 == 0 { 1.0 } else { -1.0 };
            let (a, b) = (inputs[j - 1] * size, inputs[FIELD_MODES + j - 1] * size);
            let (mut place, stride) = (0, j % nodes);
            for [real, _] in wave.iter_mut() {
                let [cosine, sine] = circle[place];
                *real += a * cosine + b * sine;
                place += stride;
                place -= if place >= nodes { nodes } else { 0 };
            }
        }
    }
}

impl Problem for NlsModel {
    type Value = f64;
    type Terms<V: Real> = ();

    fn inputs(&self) -> usize {
        self.case.dimension()
    }

    fn outputs(&self) -> usize {
        self.output.count(self.problem.nodes)
    }

    fn dimension(&self) -> usize {
        2 * self.problem.nodes
    }

    fn final_time(&self) -> f64 {
        self.problem.final_time
    }

    #[inline(always)]
    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) {
        let wave = state.as_chunks_mut().0;
        self.problem.write_soliton(self.case.parameters(inputs), wave);
        if self.case == Case::NlsField {
            self.add_field(inputs, wave);
        }
    }

    #[inline(always)]
    fn output<V: Real>(&self, _inputs: &[V], state: &[V], outputs: &mut [V]) {
        let wave = state.as_chunks().0;
        if self.output == Output::Integral {
            outputs[0] = self.problem.integral_of_parts(wave);
            return;
        }
        for (modulus, &[real, imaginary]) in outputs.iter_mut().zip(wave) {
            *modulus = (real * real + imaginary * imaginary).sqrt();
        }
    }

    fn solver(&self) -> Result<impl Solver<Value = f64, Terms = ()> + Send> {
        self.problem.solver()
    }
}
