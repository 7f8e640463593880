//! The Burgers solver as a model.

use mfmc::{Evaluator, Model};
use pde_solvers::{Burgers, BurgersParameters, LANES, Result};
use rayon::prelude::*;

use crate::{Case, Output};

/// The Burgers solver on a case's inputs. Change `problem` for a coarser model.
#[derive(Debug, Clone)]
pub struct BurgersModel {
    /// The case that gives the inputs their meaning.
    pub case: Case,
    /// The grid and the tolerance.
    pub problem: Burgers,
    /// What a sample returns.
    pub output: Output,
}

impl BurgersModel {
    /// The case's high-fidelity model.
    pub fn new(case: Case) -> Self {
        Self { case, problem: Burgers::default(), output: Output::Integral }
    }

    /// The output for a final state on all the nodes: its integral over the left half. Over the
    /// whole domain it would vanish, since the paper's solution is antisymmetric.
    pub fn integral(&self, state: &[f64]) -> f64 {
        self.problem.integral(state, 0.5 * self.problem.length)
    }
}

impl Model for BurgersModel {
    fn evaluator(&self) -> Evaluator<'_> {
        let (mut solver, mut samples) = (self.problem.solver(), Vec::new());
        Box::new(move |inputs, outputs| {
            let solver = solver.as_mut().map_err(|error| error.clone())?;
            let rows = inputs.chunks_exact(self.case.dimension());
            samples.clear();
            samples.extend(rows.map(|row| self.case.burgers_parameters(row)));
            solver.solve(&samples, |index, state| {
                let row = &mut outputs[index * self.outputs()..][..self.outputs()];
                match (state, self.output) {
                    (Ok(state), Output::Integral) => row[0] = self.integral(state),
                    (Ok(state), Output::Field) => row.copy_from_slice(state),
                    (Err(_), _) => row.fill(f64::NAN),
                }
            });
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
    let model = BurgersModel::new(Case::Burgers3);
    let mut outputs = vec![Ok(0.0); rows.len()];
    rows.par_chunks(LANES).zip(outputs.par_chunks_mut(LANES)).for_each_init(
        || model.problem.solver().expect("the default problem is valid"),
        |solver, (rows, outputs)| {
            let samples: Vec<BurgersParameters> =
                rows.iter().map(|row| model.case.burgers_parameters(row)).collect();
            solver
                .solve(&samples, |i, state| outputs[i] = state.map(|state| model.integral(state)));
        },
    );
    outputs
}
