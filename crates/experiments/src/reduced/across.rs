//! DEIM across a case's one random input, which takes no time steps: the paper's f² and f³.

use faer::MatRef;
use mfmc::{Evaluator, Model};
use rom::{ParameterDeim, Rank};

use super::burgers::{ReducedBurgers, VISCOSITIES};
use crate::full::evaluate;
use crate::quadrature::REACH;
use crate::{BurgersModel, Case, NlsModel, Output, Result};

/// The values of the input that a model is trained on, and the number that DEIM picks.
#[derive(Clone, Copy)]
struct Design {
    range: [f64; 2],
    intervals: u32,
    points: usize,
}

const VISCOSITY: Design = Design { range: VISCOSITIES, intervals: 64, points: 5 };
/// As far as quadrature reaches. Large offsets are chaotic, so their states compress poorly.
const OFFSET: Design = Design { range: [-REACH, REACH], intervals: 96, points: 72 };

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
        Self::across_viscosity(&evaluate(&fields, &VISCOSITY.grid(), 1)?)
    }

    /// The paper's f³ of the case `burgers`, from the final states of `reduced`.
    ///
    /// # Errors
    /// If a solve fails.
    pub fn of_reduced_burgers(reduced: &ReducedBurgers) -> Result<Self> {
        let times = [0.0, BurgersModel::new(Case::Burgers).problem.final_time];
        let mut states = Vec::new();
        for viscosity in VISCOSITY.grid() {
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
        let states = evaluate(&fields, &OFFSET.grid(), 1)?;
        let spacing = NlsModel::new(Case::Nls).problem.spacing();
        Self::fit(OFFSET, &states, |state| spacing * state.iter().sum::<f64>())
    }

    fn across_viscosity(states: &[f64]) -> Result<Self> {
        let full = BurgersModel::new(Case::Burgers);
        Self::fit(VISCOSITY, states, |state| full.integral(state))
    }

    /// `states` holds the state at each value of the grid, one after another.
    fn fit(design: Design, states: &[f64], output: impl Fn(&[f64]) -> f64) -> Result<Self> {
        let grid = design.grid();
        let nodes = states.len() / grid.len();
        let matrix = MatRef::from_column_major_slice(states, nodes, grid.len());
        let output = |index: usize| output(&states[index * nodes..][..nodes]);
        Ok(Self(ParameterDeim::fit(&grid, matrix, Rank::Exactly(design.points), output)?))
    }
}

impl Design {
    fn grid(self) -> Vec<f64> {
        let [least, most] = self.range;
        let shares = (0..=self.intervals).map(|k| f64::from(k) / f64::from(self.intervals));
        shares.map(|share| (1.0 - share) * least + share * most).collect()
    }
}

impl Model for InputDeim {
    fn evaluator(&self) -> Evaluator<'_> {
        Box::new(|inputs, outputs| {
            // A continued cubic soon grows far beyond anything in the data, so the ends are held.
            let [lower, upper] = self.0.range();
            let held: Vec<f64> = inputs.iter().map(|input| input.clamp(lower, upper)).collect();
            self.0.predict_batch(&held, outputs)?;
            Ok(())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::quadrature::Grid;

    #[test]
    fn the_schroedinger_model_holds_in_the_tails() {
        let model = InputDeim::of_nls().unwrap();
        let outputs = evaluate(&model, &[4.5, -1e3, 1e3], 1).unwrap();
        assert!((outputs[0] / 158.0 - 1.0).abs() < 0.05, "{outputs:?}");
        assert!(outputs[1..].iter().all(|output| (150.0..250.0).contains(output)), "{outputs:?}");

        let grid = Grid::new(Case::Nls.inputs().distributions(), &[200]);
        let columns = [&Case::Nls.model() as &dyn Model, &model].map(|m| grid.evaluate(m).unwrap());
        let unexplained = 1.0 - grid.covariance(&columns).unwrap().correlation(0, 1).powi(2);
        assert!(unexplained < 1.0 / 600.0, "{unexplained}");
    }
}
