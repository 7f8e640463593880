//! The Burgers cases as problems.

use mfmc_pde::Problem;
use pde_solvers::{Burgers, Lanes, Real, Result, Solver};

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
    pub fn integral<V: Real>(&self, state: &[V]) -> V {
        self.problem.integral(state, 0.5 * self.problem.length)
    }

    /// Why the solver gives no output for a `sample`.
    pub(super) fn check(&self, sample: &[f64]) -> Result<()> {
        let mut outcome = Ok(());
        let samples = [self.case.burgers_parameters(sample)];
        self.problem.solver()?.solve(&samples, |_, state| outcome = state.map(drop));
        outcome
    }
}

impl Problem for BurgersModel {
    type Value = Lanes;
    type Terms<V: Real> = [V; 3];

    fn inputs(&self) -> usize {
        self.case.dimension()
    }

    fn outputs(&self) -> usize {
        self.output.count(self.problem.nodes)
    }

    fn dimension(&self) -> usize {
        self.problem.nodes - 2
    }

    fn final_time(&self) -> f64 {
        self.problem.final_time
    }

    #[inline(always)]
    fn set_up<V: Real>(&self, inputs: &[V], state: &mut [V]) -> [V; 3] {
        for (value, &initial) in state.iter_mut().zip(self.problem.initial.iter().flatten()) {
            *value = V::splat(initial);
        }
        self.case.parameters(inputs)
    }

    fn output<V: Real>(&self, inputs: &[V], state: &[V], outputs: &mut [V]) {
        let [_, left, right] = self.case.parameters(inputs);
        let profile = [&[left], state, &[right]].concat();
        match self.output {
            Output::Integral => outputs[0] = self.integral(&profile),
            Output::Field => outputs.copy_from_slice(&profile),
        }
    }

    fn solver(&self) -> Result<impl Solver<Value = Lanes, Terms = [Lanes; 3]> + Send> {
        self.problem.solver()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::full::evaluate;

    #[test]
    fn the_model_starts_from_the_problems_initial_state() {
        let mut model = BurgersModel::new(Case::Burgers);
        model.problem.initial = Some(vec![0.5; 127]);
        let (sample, mut expected) = (model.case.burgers_parameters(&[0.1]), 0.0);
        let mut solver = model.problem.solver().unwrap();
        solver.solve(&[sample], |_, state| expected = model.integral(state.unwrap()));
        assert!(expected > 0.35);
        assert_eq!(evaluate(&model, &[0.1], 1).unwrap(), [expected]);
    }
}
