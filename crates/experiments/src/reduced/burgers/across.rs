//! The paper's f² and f³: DEIM across the viscosity, which takes no time steps.

use faer::Mat;
use mfmc::{Evaluator, Model, ModelInfo};
use rom::{ParameterDeim, Rank};

use super::{ReducedBurgers, VISCOSITIES};
use crate::{BurgersModel, Case, Result};

/// The intervals of the training grid of viscosities.
const INTERVALS: u32 = 63;
/// The number of viscosities that DEIM picks.
const POINTS: usize = 5;

/// A model of the `burgers` case that interpolates the outputs at a few viscosities.
#[derive(Debug, Clone)]
pub struct ViscosityDeim {
    name: &'static str,
    deim: ParameterDeim,
}

impl ViscosityDeim {
    /// The paper's f², from the final states of the full model.
    pub fn of_full_model() -> Result<Self> {
        let samples: Vec<_> =
            grid().iter().map(|&mu| Case::Burgers.burgers_parameters(&[mu])).collect();
        let mut states = Vec::new();
        let mut solver = BurgersModel::new(Case::Burgers).problem.solver()?;
        solver.solve(&samples, |_, state| states.push(state.map(<[f64]>::to_vec)));
        Self::fit("DEIM", &states.into_iter().collect::<Result<Vec<_>, _>>()?)
    }

    /// The paper's f³, from the final states of `reduced`.
    pub fn of_reduced_model(reduced: &ReducedBurgers) -> Result<Self> {
        let times = [0.0, BurgersModel::new(Case::Burgers).problem.final_time];
        let state = |&mu: &f64| {
            Ok(reduced.profiles(Case::Burgers.burgers_parameters(&[mu]), &times)?.remove(1))
        };
        Self::fit(
            "operator inference and DEIM",
            &grid().iter().map(state).collect::<Result<Vec<_>>>()?,
        )
    }

    fn fit(name: &'static str, states: &[Vec<f64>]) -> Result<Self> {
        let full = BurgersModel::new(Case::Burgers);
        let matrix = Mat::from_fn(full.problem.nodes, states.len(), |node, k| states[k][node]);
        let output = |k: usize| full.integral(&states[k]);
        let deim = ParameterDeim::fit(&grid(), matrix.as_ref(), Rank::Exactly(POINTS), output)?;
        Ok(Self { name, deim })
    }
}

fn grid() -> Vec<f64> {
    let [least, most] = VISCOSITIES;
    let shares = (0..=INTERVALS).map(|k| f64::from(k) / f64::from(INTERVALS));
    shares.map(|share| (1.0 - share) * least + share * most).collect()
}

impl Model for ViscosityDeim {
    fn evaluator(&self) -> Evaluator<'_> {
        Box::new(|viscosities, outputs| {
            self.deim.predict_batch(viscosities, outputs)?;
            Ok(())
        })
    }

    fn info(&self) -> ModelInfo {
        ModelInfo { name: Some(self.name.into()), ..ModelInfo::default() }
    }
}
