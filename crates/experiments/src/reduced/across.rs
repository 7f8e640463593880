//! DEIM across a case's one random input, which takes no time steps: the paper's f² and f³.

use faer::MatRef;
use mfmc::{Evaluator, Model};
use rom::{ParameterDeim, Rank};

use super::burgers::{ReducedBurgers, VISCOSITIES};
use crate::full::evaluate;
use crate::{BurgersModel, Case, NlsModel, Output, Result};

/// The intervals of a training grid.
const INTERVALS: u32 = 64;
/// The number of viscosities that DEIM picks.
const VISCOSITY_POINTS: usize = 5;
/// The number of offsets that DEIM picks. Large ones are chaotic, so their states compress poorly.
const OFFSET_POINTS: usize = 40;
/// The range of the training offsets, in which all but 6e-5 of the samples lie.
const OFFSETS: [f64; 2] = [-4.0, 4.0];

/// A model that interpolates the outputs at a few values of the input.
#[derive(Debug, Clone)]
pub struct InputDeim(ParameterDeim);

impl InputDeim {
    /// The paper's f² of the case `burgers`, from the final states of the full model.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn of_burgers() -> Result<Self> {
        let fields = Case::Burgers.model().with_output(Output::Field);
        Self::across_viscosity(&evaluate(&fields, &grid(VISCOSITIES), 1)?)
    }

    /// The paper's f³ of the case `burgers`, from the final states of `reduced`.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn of_reduced_burgers(reduced: &ReducedBurgers) -> Result<Self> {
        let times = [0.0, BurgersModel::new(Case::Burgers).problem.final_time];
        let mut states = Vec::new();
        for viscosity in grid(VISCOSITIES) {
            let sample = Case::Burgers.burgers_parameters(&[viscosity]);
            states.extend(reduced.profiles(sample, &times)?.remove(1));
        }
        Self::across_viscosity(&states)
    }

    /// The same kind of model for the case `nls`, from |u| at the final time.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn of_nls() -> Result<Self> {
        let fields = Case::Nls.model().with_output(Output::Field);
        let states = evaluate(&fields, &grid(OFFSETS), 1)?;
        let spacing = NlsModel::new(Case::Nls).problem.spacing();
        Self::fit(OFFSETS, &states, OFFSET_POINTS, |state| spacing * state.iter().sum::<f64>())
    }

    fn across_viscosity(states: &[f64]) -> Result<Self> {
        let full = BurgersModel::new(Case::Burgers);
        Self::fit(VISCOSITIES, states, VISCOSITY_POINTS, |state| full.integral(state))
    }

    /// `states` holds the state at each value of the grid, one after another.
    fn fit(
        range: [f64; 2],
        states: &[f64],
        points: usize,
        output: impl Fn(&[f64]) -> f64,
    ) -> Result<Self> {
        let grid = grid(range);
        let nodes = states.len() / grid.len();
        let matrix = MatRef::from_column_major_slice(states, nodes, grid.len());
        let output = |index: usize| output(&states[index * nodes..][..nodes]);
        Ok(Self(ParameterDeim::fit(&grid, matrix, Rank::Exactly(points), output)?))
    }
}

fn grid([least, most]: [f64; 2]) -> Vec<f64> {
    let shares = (0..=INTERVALS).map(|k| f64::from(k) / f64::from(INTERVALS));
    shares.map(|share| (1.0 - share) * least + share * most).collect()
}

impl Model for InputDeim {
    fn evaluator(&self) -> Evaluator<'_> {
        Box::new(|inputs, outputs| {
            self.0.predict_batch(inputs, outputs)?;
            Ok(())
        })
    }
}
